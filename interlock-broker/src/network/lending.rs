//! Opens TLS to a host that a secret is lent to, and puts the real value into each request's authentication.
//!
//! Nothing else is changed. A host may well send a body or a URL back, and seldom such a header.

use std::convert::Infallible;
use std::error::Error;
use std::io::{self, Cursor};
use std::sync::{Arc, Mutex, OnceLock};

use base64ct::{Base64, Encoding};
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1::SendRequest;
use hyper::header::{CONTENT_TYPE, HOST, HeaderMap, HeaderValue};
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use rustc_hash::FxHashMap;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ServerConfig};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::authority::{self, Authority};
use super::dial::Route;
use super::forge::{self, BodyCheck};
use super::gateway::{Shared, locked};
use super::opening::host_of;
use crate::credentials::Loan;
use crate::supervision::Endpoint;
use crate::users_programs::UsersPrograms;

const AUTHENTICATION: [&str; 6] = [
    "authorization",
    "x-api-key",
    "api-key",
    "x-goog-api-key",
    "private-token",
    "x-auth-token",
];
/// A body that has to be read before it is sent may be this long.
const MAX_CHECKED_BYTES: usize = 4 << 20;

type Body = Either<Incoming, Full<Bytes>>;
type AnyError = Box<dyn Error + Send + Sync>;

pub(super) struct Lender {
    pub authority: Authority,
    loans: Vec<Loan>,
    programs: UsersPrograms,
    servers: Mutex<FxHashMap<String, Arc<ServerConfig>>>,
    client: OnceLock<Arc<ClientConfig>>,
}

impl Lender {
    pub(super) fn new(loans: Vec<Loan>, programs: UsersPrograms) -> io::Result<Self> {
        Ok(Self {
            authority: Authority::new()?,
            loans,
            programs,
            servers: Mutex::default(),
            client: OnceLock::new(),
        })
    }

    pub(super) fn loans_to<'l>(&'l self, to: &'l Endpoint) -> impl Iterator<Item = &'l Loan> {
        self.loans.iter().filter(|loan| {
            loan.hosts
                .iter()
                .any(|lent| lent.host == to.host && lent.port == to.port)
        })
    }

    fn server_for(&self, host: &str) -> io::Result<Arc<ServerConfig>> {
        let mut servers = locked(&self.servers);
        if !servers.contains_key(host) {
            servers.insert(host.into(), self.authority.server_for(host)?);
        }
        Ok(Arc::clone(&servers[host]))
    }
}

/// The header with `value` in place of `stand_in`, if that is its whole credential or one half of a login.
pub(super) fn swapped(
    header: &HeaderValue,
    stand_in: &str,
    value: &str,
) -> Option<Result<HeaderValue, hyper::http::Error>> {
    let text = header.to_str().ok()?.trim();
    let (scheme, credential) = text.split_at(text.rfind(' ').map_or(0, |at| at + 1));
    let credential = if credential == stand_in {
        value.into()
    } else if scheme.trim().eq_ignore_ascii_case("basic") {
        let login = String::from_utf8(Base64::decode_vec(credential).ok()?).ok()?;
        let login = match login.split_once(':')? {
            (user, password) if password == stand_in => format!("{user}:{value}"),
            (user, password) if user == stand_in => format!("{value}:{password}"),
            _ => return None,
        };
        Base64::encode_string(login.as_bytes())
    } else {
        return None;
    };
    Some(HeaderValue::try_from(format!("{scheme}{credential}")).map_err(Into::into))
}

fn holds(headers: &HeaderMap, loan: &Loan) -> bool {
    let mut values = AUTHENTICATION
        .iter()
        .flat_map(|name| headers.get_all(*name));
    values.any(|header| swapped(header, &loan.stand_in, "").is_some())
}

/// One client's connection, with the one to the real host that serves it.
struct Exchange {
    shared: Arc<Shared>,
    route: Route,
    upstream: tokio::sync::Mutex<Option<SendRequest<Body>>>,
}

/// `greeting` is what has been read from the client.
pub(super) async fn serve(shared: Arc<Shared>, client: TcpStream, greeting: Vec<u8>, route: Route) {
    let exchange = &Exchange {
        shared,
        route,
        upstream: Default::default(),
    };
    let (reader, writer) = client.into_split();
    let stream = tokio::io::join(Cursor::new(greeting).chain(reader), writer);
    let accepted = match exchange.lender().server_for(exchange.host()) {
        Ok(config) => TlsAcceptor::from(config).accept(stream).await,
        Err(error) => Err(error),
    };
    let stream = match accepted {
        Ok(stream) => TokioIo::new(stream),
        Err(error) => {
            let text = format!(
                "A program inside did not accept Interlock's certificate for {}, which a secret is lent to: {error}.",
                exchange.route.to
            );
            exchange.shared.note_refusal(text);
            return;
        }
    };
    let service =
        service_fn(|request| async move { Ok::<_, Infallible>(exchange.answer(request).await) });
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder
        .preserve_header_case(true)
        .auto_date_header(false)
        .half_close(false);
    // An error here means that the client has gone.
    _ = builder
        .serve_connection(stream, service)
        .with_upgrades()
        .await;
}

impl Exchange {
    fn lender(&self) -> &Lender {
        self.shared
            .lender
            .as_ref()
            .expect("only a lender's connection is opened")
    }

    fn host(&self) -> &str {
        self.route.to.host.trim_matches(['[', ']'])
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let to = &self.route.to;
        let (status, text) = match self.check(request).await {
            Err(why) => (StatusCode::FORBIDDEN, self.shared.refuse(to, why).await),
            Ok(request) => match self.forward(request).await {
                Ok(response) => return response,
                Err(error) => (
                    StatusCode::BAD_GATEWAY,
                    format!("Interlock could not reach {to}: {error}."),
                ),
            },
        };
        // This is the field that the clients of most APIs print.
        let body = serde_json::json!({"message": self.shared.note_refusal(text)}).to_string();
        let mut response = Response::new(Either::Right(body.into()));
        *response.status_mut() = status;
        response
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }

    /// The error is why the request may not be made.
    async fn check(&self, request: Request<Incoming>) -> Result<Request<Body>, String> {
        let to = &self.route.to;
        let (parts, body) = request.into_parts();
        let named = Vec::from_iter(
            parts
                .headers
                .get_all(HOST)
                .iter()
                .map(|value| value.to_str().map(host_of)),
        );
        if !matches!(&named[..], [Ok(name)] if *name == to.host) || parts.uri.authority().is_some()
        {
            return Err("a request there asks for another host".into());
        }
        let mut checks: Vec<BodyCheck> = Vec::new();
        for loan in self
            .lender()
            .loans_to(to)
            .filter(|loan| holds(&parts.headers, loan))
        {
            checks.extend(forge::check(loan.api_of(&to.host), &parts)?);
        }
        if checks.is_empty() {
            return Ok(Request::from_parts(parts, Either::Left(body)));
        }
        let read = Limited::new(body, MAX_CHECKED_BYTES).collect().await;
        let bytes = read
            .map_err(|_| "a request with a lent token is too long to check")?
            .to_bytes();
        checks.iter().try_for_each(|check| check(&bytes))?;
        Ok(Request::from_parts(parts, Either::Right(bytes.into())))
    }

    async fn forward(&self, mut request: Request<Body>) -> Result<Response<Body>, AnyError> {
        let to = &self.route.to;
        let mut lent = Vec::new();
        for loan in Vec::from_iter(
            self.lender()
                .loans_to(to)
                .filter(|loan| holds(request.headers(), loan)),
        ) {
            let (own, programs) = (loan.clone(), self.lender().programs.clone());
            let value = spawn_blocking(move || own.value(&programs).map(String::from)).await??;
            lent.push((loan.stand_in.as_str(), value));
        }
        for (name, header) in request.headers_mut() {
            if AUTHENTICATION.contains(&name.as_str())
                && let Some(real) = lent
                    .iter()
                    .find_map(|(stand_in, value)| swapped(header, stand_in, value))
            {
                *header = real?;
            }
        }
        let client_upgrade = hyper::upgrade::on(&mut request);
        let mut upstream = self.upstream.lock().await;
        let mut sender = match upstream.take() {
            Some(mut sender) => match sender.ready().await {
                Ok(()) => sender,
                Err(_) => self.connect().await?,
            },
            None => self.connect().await?,
        };
        let mut response = sender.send_request(request).await?;
        *upstream = Some(sender);
        for header in response.headers_mut().values_mut() {
            for (stand_in, value) in &lent {
                let text = String::from_utf8_lossy(header.as_bytes());
                if text.contains(value) {
                    *header = text.replace(value, stand_in).try_into()?;
                }
            }
        }
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let server_upgrade = hyper::upgrade::on(&mut response);
            tokio::spawn(async move {
                if let Ok((client, server)) = tokio::try_join!(client_upgrade, server_upgrade) {
                    // An error ends both sides, as it would without the broker.
                    _ = tokio::io::copy_bidirectional(
                        &mut TokioIo::new(client),
                        &mut TokioIo::new(server),
                    )
                    .await;
                }
            });
        }
        Ok(response.map(Either::Left))
    }

    async fn connect(&self) -> Result<SendRequest<Body>, AnyError> {
        let config = match self.lender().client.get() {
            Some(config) => config,
            None => {
                let loaded = spawn_blocking(authority::client).await?;
                self.lender().client.get_or_init(|| loaded)
            }
        };
        let (stream, _) = self.route.dial().await?;
        let name = ServerName::try_from(self.host().to_owned())?;
        let stream = TlsConnector::from(Arc::clone(config))
            .connect(name, stream)
            .await
            .map_err(|error| format!("{error}. If the host has a private certificate authority, the user can name it in SSL_CERT_FILE outside"))?;
        let mut builder = hyper::client::conn::http1::Builder::new();
        let (sender, connection) = builder
            .preserve_header_case(true)
            .handshake(TokioIo::new(stream))
            .await?;
        tokio::spawn(connection.with_upgrades());
        Ok(sender)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_credential_is_swapped() {
        let basic = |login: &str| format!("Basic {}", Base64::encode_string(login.as_bytes()));
        for (given, expected) in [
            ("fake".into(), Some("real".into())),
            ("Bearer fake".into(), Some("Bearer real".into())),
            ("token fake".into(), Some("token real".into())),
            (basic("me:fake"), Some(basic("me:real"))),
            (basic("fake:"), Some(basic("real:"))),
            ("Bearer fakes".into(), None),
            ("Bearer fake, other".into(), None),
            (basic("me:xfake"), None),
        ] {
            let found = swapped(&HeaderValue::try_from(&given).unwrap(), "fake", "real");
            assert_eq!(
                found.map(|header| header.unwrap().to_str().unwrap().to_owned()),
                expected,
                "{given}"
            );
        }
    }
}
