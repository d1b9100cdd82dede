//! Reads which host a client's first bytes are meant for.

use rustls::server::Acceptor;

/// A greeting or a request's head may be this long.
const MAX_BYTES: usize = 128 << 10;
const MAX_HEADERS: usize = 256;
const MAX_METHOD_BYTES: usize = 32;

/// What the bytes so far are the start of.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Opening {
    /// It may yet be HTTP, but no server would act on it so far. So it can be passed on, in case a reply is due.
    Undecided,
    /// It is TLS or HTTP, and the name is still to come.
    Incomplete,
    Tls(Hello),
    Http(Head),
    /// A protocol that names no host, or none that is read here.
    Other,
    /// It is TLS or HTTP, and its name cannot be told.
    Malformed,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Hello {
    pub name: Option<String>,
    pub speaks_http1: bool,
}

/// The head of an HTTP/1 request.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Head {
    pub length: usize,
    /// Each host that it names, in lower case and without a port.
    pub names: Vec<String>,
    /// The length of its body, or `None` if that comes in chunks.
    pub body: Option<u64>,
    /// Whether another protocol may follow it.
    pub is_upgrade: bool,
}

pub(super) fn read(bytes: &[u8]) -> Opening {
    let opening = match bytes {
        [0x16] | [0x16, 3, ..] => read_tls(bytes),
        _ => read_text(bytes),
    };
    match opening {
        Opening::Undecided | Opening::Incomplete if bytes.len() > MAX_BYTES => Opening::Malformed,
        other => other,
    }
}

fn read_tls(mut bytes: &[u8]) -> Opening {
    let mut acceptor = Acceptor::default();
    while !bytes.is_empty() {
        match acceptor.read_tls(&mut bytes).map(|_| acceptor.accept()) {
            Ok(Ok(None)) => {}
            Ok(Ok(Some(accepted))) => {
                let hello = accepted.client_hello();
                return Opening::Tls(Hello {
                    name: hello.server_name().map(normal),
                    speaks_http1: hello
                        .alpn()
                        .is_none_or(|mut offered| offered.any(|name| name == b"http/1.1")),
                });
            }
            _ => return Opening::Malformed,
        }
    }
    Opening::Incomplete
}

/// Servers forgive much in a request's first line, so whatever one might take for HTTP counts as that.
fn read_text(bytes: &[u8]) -> Opening {
    let text = bytes.trim_ascii_start();
    let method = text
        .split(u8::is_ascii_whitespace)
        .next()
        .unwrap_or_default();
    if method.len() > MAX_METHOD_BYTES || !method.iter().all(u8::is_ascii_graphic) {
        return Opening::Other;
    }
    let Some(end) = text.iter().position(|byte| *byte == b'\n') else {
        return Opening::Undecided;
    };
    let line = text[..end].trim_ascii_end();
    let has_version = line
        .windows(6)
        .any(|part| part[0].is_ascii_whitespace() && part[1..].eq_ignore_ascii_case(b"HTTP/"));
    if !has_version || line == b"PRI * HTTP/2.0" {
        return Opening::Other;
    }
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    match request.parse(bytes) {
        Ok(httparse::Status::Partial) => Opening::Incomplete,
        Ok(httparse::Status::Complete(length)) => {
            head_of(&request, length).map_or(Opening::Malformed, Opening::Http)
        }
        Err(_) => Opening::Malformed,
    }
}

/// It is `None` if a server might find the body's end elsewhere.
fn head_of(request: &httparse::Request<'_, '_>, length: usize) -> Option<Head> {
    let values = |name: &str| -> Option<Vec<&str>> {
        let named = request
            .headers
            .iter()
            .filter(|header| header.name.eq_ignore_ascii_case(name));
        named
            .map(|header| str::from_utf8(header.value).ok().map(str::trim))
            .collect()
    };
    let body = match (
        &values("content-length")?[..],
        &values("transfer-encoding")?[..],
    ) {
        ([], []) => Some(0),
        ([digits], []) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            Some(digits.parse().ok()?)
        }
        ([], [coding]) if coding.eq_ignore_ascii_case("chunked") && request.version == Some(1) => {
            None
        }
        _ => return None,
    };
    let mut authorities = values("host")?;
    let target = request.path?;
    if !target.starts_with(['/', '*']) {
        let rest = target.split_once("://").map_or(target, |(_, rest)| rest);
        authorities.extend(rest.split(['/', '?']).next());
    }
    Some(Head {
        length,
        names: authorities.into_iter().map(host_of).collect(),
        body,
        is_upgrade: !values("upgrade")?.is_empty() || request.method == Some("CONNECT"),
    })
}

/// The host in `HOST` or `HOST:PORT`.
pub(super) fn host_of(authority: &str) -> String {
    match interlock_ir::uri::split_port(authority) {
        (host, Some(port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => normal(host),
        _ => normal(authority),
    }
}

fn normal(name: &str) -> String {
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}

#[cfg(test)]
pub(super) mod tests {
    use std::sync::Arc;

    use rustls::{ClientConnection, RootCertStore};

    use super::*;

    pub(in crate::network) fn hello(name: &'static str, fragment: Option<usize>) -> Vec<u8> {
        let mut config = crate::network::authority::client_trusting(RootCertStore::empty());
        config.max_fragment_size = fragment;
        let mut client = ClientConnection::new(Arc::new(config), name.try_into().unwrap()).unwrap();
        let mut bytes = Vec::new();
        while client.wants_write() {
            client.write_tls(&mut bytes).unwrap();
        }
        bytes
    }

    #[test]
    fn the_name_in_tls_is_found_however_it_is_cut_up() {
        for fragment in [None, Some(40)] {
            let bytes = hello("Good.test", fragment);
            for end in 1..bytes.len() {
                assert_eq!(read(&bytes[..end]), Opening::Incomplete, "{end}");
            }
            assert!(
                matches!(read(&bytes), Opening::Tls(Hello { name: Some(name), .. }) if name == "good.test")
            );
        }
    }

    #[test]
    fn every_host_in_a_request_is_found() {
        for (text, names) in [
            (
                "GET / HTTP/1.1\r\nhOST: Good.test.:80\r\n\r\n",
                &["good.test"][..],
            ),
            ("\r\nget / HTTP/1.0\n\n", &[]),
            (
                "GET http://bad.test/a HTTP/1.1\r\nHost: good.test\r\n\r\n",
                &["good.test", "bad.test"],
            ),
            (
                "GET / HTTP/1.1\r\nHost: good.test\r\nHost: [::1]:80\r\n\r\n",
                &["good.test", "[::1]"],
            ),
            ("CONNECT bad.test:443 HTTP/1.1\r\n\r\n", &["bad.test"]),
            (
                "GET / HTTP/1.1\r\nHost: good.test:x@bad.test\r\n\r\n",
                &["good.test:x@bad.test"],
            ),
        ] {
            assert!(
                matches!(read(text.as_bytes()), Opening::Http(head) if head.names == names),
                "{text}"
            );
        }
    }

    #[test]
    fn what_a_server_might_read_otherwise_is_refused_and_other_protocols_pass() {
        for (text, expected) in [
            ("GET\t/\tHTTP/1.1\r\n", Opening::Malformed),
            (" GET / http/1.1\r\n", Opening::Malformed),
            (
                "GET / HTTP/1.1\r\nHost : bad.test\r\n\r\n",
                Opening::Malformed,
            ),
            (
                "POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
                Opening::Malformed,
            ),
            (
                "POST / HTTP/1.1\r\nContent-Length: +1\r\n\r\n",
                Opening::Malformed,
            ),
            ("GET / HTTP/1.1\r\nHo", Opening::Incomplete),
            ("GET / HTTP/1.1", Opening::Undecided),
            ("x", Opening::Undecided),
            ("SSH-2.0-OpenSSH_9.2\r\n", Opening::Other),
            ("*1\r\n$4\r\nPING\r\n", Opening::Other),
            ("\0\0\0\x08", Opening::Other),
        ] {
            assert_eq!(read(text.as_bytes()), expected, "{text:?}");
        }
    }
}
