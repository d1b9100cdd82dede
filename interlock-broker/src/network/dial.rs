//! Connects to addresses that have been checked, or through the company's proxy.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::requests::ProxyForm;
use crate::supervision::Endpoint;

const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;
/// The next address is tried beside one that has not answered in this time.
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_REPLY_BYTES: usize = 16 << 10;

/// The way to one endpoint.
#[derive(Clone)]
pub(super) struct Route {
    pub to: Endpoint,
    /// There may be none if only the proxy can resolve the name.
    pub addresses: Vec<SocketAddr>,
    pub proxy: Option<Intercept>,
}

/// The proxy that the variables outside name for an endpoint.
pub(super) fn proxy_for(proxies: &Matcher, to: &Endpoint) -> Option<Intercept> {
    let through =
        |scheme: &str| proxies.intercept(&Uri::try_from(format!("{scheme}://{to}")).ok()?);
    match to.port {
        HTTP_PORT => through("http"),
        HTTPS_PORT => through("https"),
        _ => through("https").or_else(|| through("http")),
    }
}

impl Route {
    /// A stream that leads to the endpoint, or to a proxy that takes requests for it in this form.
    pub(super) async fn dial(&self) -> io::Result<(TcpStream, Option<ProxyForm>)> {
        let Some(proxy) = &self.proxy else {
            return Ok((first_to_answer(&self.addresses).await?, None));
        };
        let (Some("http"), Some(host)) = (proxy.uri().scheme_str(), proxy.uri().host()) else {
            return Err(io::Error::other("the proxy's URL must start with http://"));
        };
        let mut stream = TcpStream::connect(format!(
            "{host}:{}",
            proxy.uri().port_u16().unwrap_or(HTTP_PORT)
        ))
        .await?;
        stream.set_nodelay(true)?;
        let login = proxy
            .basic_auth()
            .map(|value| [b"Proxy-Authorization: ", value.as_bytes(), b"\r\n"].concat());
        let login = login.unwrap_or_default();
        if self.to.port == HTTP_PORT {
            let origin = format!("http://{}", self.to.host);
            return Ok((stream, Some(ProxyForm { origin, login })));
        }
        let request = format!("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", self.to);
        stream
            .write_all(&[request.as_bytes(), &login, b"\r\n"].concat())
            .await?;
        match read_status(&mut stream).await? {
            200..300 => Ok((stream, None)),
            // Most proxies tunnel to one port alone, and a database or an SSH server is reached directly.
            _ if self.to.port != HTTPS_PORT && !self.addresses.is_empty() => {
                Ok((first_to_answer(&self.addresses).await?, None))
            }
            status => Err(io::Error::other(format!("the proxy answered {status}"))),
        }
    }
}

/// It reads no byte past the reply, since the server may speak first.
async fn read_status(stream: &mut TcpStream) -> io::Result<u16> {
    let mut reply = Vec::new();
    while !reply.ends_with(b"\r\n\r\n") && reply.len() < MAX_REPLY_BYTES {
        reply.push(stream.read_u8().await?);
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(&reply).map_err(io::Error::other)?;
    response
        .code
        .ok_or_else(|| io::Error::other("the proxy gave no status"))
}

async fn first_to_answer(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut waiting = addresses.iter().copied();
    let mut attempts = JoinSet::new();
    let mut failure = io::Error::other("the name has no address");
    loop {
        if let Some(address) = waiting.next() {
            attempts.spawn(TcpStream::connect(address));
        }
        match timeout(HEAD_START, attempts.join_next()).await {
            Ok(Some(Ok(Ok(stream)))) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Some(Ok(Err(error)))) => failure = error,
            Ok(None | Some(Err(_))) => return Err(failure),
            Err(_) => {}
        }
    }
}
