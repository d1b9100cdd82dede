//! Small HTTP servers, with or without TLS, that keep every request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub method: String,
    pub path: String,
    /// Their names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub(crate) fn header(&self, wanted: &str) -> &str {
        let found = self.headers.iter().find(|(name, _)| name == wanted);
        found.map_or("", |(_, value)| value)
    }
}

pub(crate) trait Stream: Read + Write {}
impl<S: Read + Write> Stream for S {}

/// Answers a request, and says whether the connection takes another.
pub(crate) type Handler = dyn Fn(&Request, &mut dyn Stream) -> io::Result<bool> + Send + Sync;

/// The requests that some servers have had.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<Request>>>);

impl Log {
    pub(crate) fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub(crate) fn take_paths(&self) -> Vec<String> {
        self.take()
            .into_iter()
            .map(|request| request.path)
            .collect()
    }
}

pub(crate) fn respond(
    stream: &mut dyn Stream,
    status: &str,
    headers: &str,
    body: &[u8],
) -> io::Result<bool> {
    let head = format!(
        "HTTP/1.1 {status}\r\n{headers}Content-Length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all(&[head.as_bytes(), body].concat())?;
    stream.flush().map(|()| true)
}

/// A certificate authority as PEM, and a server's settings with a certificate of its for these names.
#[allow(deprecated, reason = "a test's key exchange needs to outlast nothing")]
pub(crate) fn certify(names: &[&str]) -> (String, Arc<ServerConfig>) {
    let mut params = CertificateParams::default();
    params
        .distinguished_name
        .push(DnType::CommonName, "Test roots");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let (root_key, key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let pem = params.self_signed(&root_key).unwrap().pem();
    let own =
        CertificateParams::new(Vec::from_iter(names.iter().map(|name| name.to_string()))).unwrap();
    let certificate = own.signed_by(&key, &Issuer::new(params, root_key)).unwrap();
    let builder =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    (
        pem,
        builder
            .with_single_cert(vec![certificate.into()], key.into())
            .unwrap()
            .into(),
    )
}

/// Serves until the test ends, on threads that share the caller's network.
pub(crate) fn serve(
    listener: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    log: &Log,
    handler: Arc<Handler>,
) {
    rustix::net::listen(&listener, 4096).unwrap();
    let log = log.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (tls, log, handler) = (tls.clone(), log.clone(), Arc::clone(&handler));
            std::thread::spawn(move || match tls {
                None => converse(stream, &log, &*handler),
                Some(config) => {
                    let mut stream =
                        StreamOwned::new(ServerConnection::new(config).unwrap(), stream);
                    converse(&mut stream, &log, &*handler)?;
                    stream.conn.send_close_notify();
                    stream.flush()
                }
            });
        }
    });
}

fn converse(stream: impl Stream, log: &Log, handler: &Handler) -> io::Result<()> {
    // A handler may go on to read the stream itself.
    let mut stream = BufReader::with_capacity(1, stream);
    loop {
        let request = read_request(&mut stream)?;
        log.0.lock().unwrap().push(request.clone());
        if !handler(&request, stream.get_mut())? {
            return Ok(());
        }
    }
}

fn read_request(input: &mut impl BufRead) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if input.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let pair = |header: &httparse::Header<'_>| {
        (
            header.name.to_lowercase(),
            String::from_utf8_lossy(header.value).into_owned(),
        )
    };
    let mut request = Request {
        method: parsed.method.unwrap().into(),
        path: parsed.path.unwrap().into(),
        headers: parsed.headers.iter().map(pair).collect(),
        body: Vec::new(),
    };
    let length = request.header("content-length").parse().unwrap_or(0);
    input.take(length).read_to_end(&mut request.body)?;
    while request.header("transfer-encoding") == "chunked" {
        let mut line = String::new();
        input.read_line(&mut line)?;
        let size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        input.take(size).read_to_end(&mut request.body)?;
        input.read_line(&mut line)?;
        if size == 0 {
            break;
        }
    }
    Ok(request)
}
