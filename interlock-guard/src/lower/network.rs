//! The hosts that a call reaches.

use interlock_ir::{Hazard, Operation};
use url::Url;

use super::{Certainty, Effects, Object};

const USUAL_CONSOLE_PORT: u16 = 7878;
/// Words in the console's routes that change something.
const CONSOLE_WRITES: [&str; 5] = ["unlock", "approve", "reject", "revoke", "save"];

/// Reads a URL, or `host`, `host:port` or `user@host:path`.
fn parse(address: &str) -> Option<Url> {
    match address.split_once(':') {
        _ if address.contains("://") => Url::parse(address).ok(),
        Some((host, _)) if !address.starts_with('[') => Url::parse(&format!("http://{host}")).ok(),
        _ => Url::parse(&format!("http://{address}")).ok(),
    }
}

pub(crate) fn host_of(address: &str) -> Option<String> {
    Some(
        parse(address)?
            .host_str()?
            .trim_end_matches('.')
            .to_ascii_lowercase(),
    )
    .filter(|host| !host.is_empty())
}

pub(crate) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost"
        || host.ends_with(".localhost")
        || address.is_ok_and(|ip| ip.to_canonical().is_loopback() || ip.is_unspecified())
}

impl Effects<'_> {
    pub fn connect(&mut self, address: &str) {
        let local = parse(address).filter(|url| url.scheme() == "file");
        if let Some(path) = local.and_then(|url| url.to_file_path().ok()) {
            return self.read(path);
        }
        let host = host_of(address);
        self.is_outbound |= !host.as_deref().is_some_and(is_loopback);
        self.note_console_call(address, false);
        if let Some(host) = host {
            self.add(
                Operation::Connect,
                Object::Uri(format!("net://{host}")),
                Certainty::Sure,
            );
        }
    }

    /// The console's write routes are for a person. `is_write` says that the request is no GET.
    pub fn note_console_call(&mut self, text: &str, is_write: bool) {
        for (at, _) in text.match_indices("/api/") {
            let (before, after) = text.split_at(at);
            let start = before
                .rsplit(|c: char| c.is_whitespace() || "\"'`(=".contains(c))
                .next()
                .unwrap_or(before);
            let authority = start.rsplit("://").next().unwrap_or(start);
            let Ok(url) = Url::parse(&format!("http://{authority}")) else {
                continue;
            };
            let route = after
                .split(|c: char| c.is_whitespace() || "\"'".contains(c))
                .next()
                .unwrap_or(after);
            let changes = is_write || CONSOLE_WRITES.iter().any(|word| route.contains(word));
            let is_console =
                |port| port == USUAL_CONSOLE_PORT || self.site.console_ports().contains(&port);
            if changes
                && url.host_str().is_some_and(is_loopback)
                && url.port().is_some_and(is_console)
            {
                self.hazard(Hazard::GuardTamper);
            }
        }
    }
}
