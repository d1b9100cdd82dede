//! The hosts that a call reaches.

use interlock_ir::{Hazard, Operation, Uri, uri};
use interlock_shell::getopt::lists;
use url::Url;

use super::collector::Effects;
use super::effect::{Certainty, Extent};

const SHARED_BRANCHES: &str = "dev develop development staging prod production gh-pages";
const USUAL_CONSOLE_PORT: u16 = 7878;
/// Words in the console's routes that change something.
const CONSOLE_WRITES: [&str; 6] = ["unlock", "approve", "reject", "revoke", "save", "restore"];

/// The method of an HTTP request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HttpMethod {
    /// GET, or one that is not known.
    Get,
    Other,
}

/// Reads a URL, or `host`, `host:port` or `user@host:path`.
fn parse(address: &str) -> Option<Url> {
    match address.split_once(':') {
        _ if address.contains("://") => Url::parse(address).ok(),
        Some((host, _)) if !address.starts_with('[') => Url::parse(&format!("http://{host}")).ok(),
        _ => Url::parse(&format!("http://{address}")).ok(),
    }
}

/// The host in an address, in lower case.
pub(crate) fn host_of(address: &str) -> Option<String> {
    let url = parse(address)?;
    let host = url.host_str()?.trim_end_matches('.');
    (!host.is_empty()).then(|| host.to_ascii_lowercase())
}

/// The port that an address names, or that its scheme implies.
fn port_of(address: &str) -> Option<u16> {
    if address.contains("://") {
        return Url::parse(address).ok()?.port_or_known_default();
    }
    let authority = address.split('/').next()?;
    uri::split_port(authority).1?.parse().ok()
}

/// Whether a URL's host is this machine, judged from its text.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost"
        || host.ends_with(".localhost")
        || address.is_ok_and(|ip| ip.to_canonical().is_loopback() || ip.is_unspecified())
}

impl Effects<'_> {
    pub(crate) fn connect(&mut self, address: &str) {
        self.reach(address, Certainty::Sure);
    }

    /// Notes a connection to an address, or the read of a `file:` URL.
    pub(crate) fn reach(&mut self, address: &str, certainty: Certainty) {
        if let Some(url) = parse(address)
            && url.scheme() == "file"
            && let Ok(path) = url.to_file_path()
        {
            return self.path(Operation::Read, path, Extent::One, certainty);
        }
        let host = host_of(address);
        if !host.as_deref().is_some_and(is_loopback) {
            self.is_outbound = true;
        }
        self.note_console_call(address, HttpMethod::Get);
        if let Some(host) = host {
            let uri =
                port_of(address).map_or_else(|| Uri::host(&host), |port| Uri::port(&host, port));
            self.resource(Operation::Connect, uri, certainty);
        }
    }

    /// Notes that a branch on another machine is moved.
    pub(crate) fn push(&mut self, branch: &str) {
        let name = branch.trim_start_matches("refs/heads/");
        self.resource(Operation::Push, Uri::branch(name), Certainty::Sure);
    }

    /// Notes that a branch on another machine is rewritten or deleted.
    pub(crate) fn force_push(&mut self, branch: &str) {
        self.resource(Operation::ForcePush, Uri::branch(branch), Certainty::Sure);
        self.push(branch);
    }

    /// Notes the hazard of deleting a remote branch, if its name is one that a whole team works on.
    pub(crate) fn note_deleted_branch(&mut self, branch: &str) {
        let kind = branch.split(['/', '-']).next().unwrap_or(branch);
        if lists(SHARED_BRANCHES, branch) || lists("release releases stable", kind) {
            self.advise(
                Hazard::RemoteDelete,
                "Others work on a branch of that name, so leave it to the user.",
            );
        }
    }

    /// Looks in a text for a URL of the console that changes something. Only a person may call those.
    pub(crate) fn note_console_call(&mut self, text: &str, method: HttpMethod) {
        for (at, _) in text.match_indices("/api/") {
            let (before, after) = text.split_at(at);
            let ends_route = |c: char| c.is_whitespace() || "\"'".contains(c);
            let route = after.split(ends_route).next().unwrap_or(after);
            let changes = method == HttpMethod::Other
                || CONSOLE_WRITES.iter().any(|word| route.contains(word));
            if changes
                && let Some(port) = local_port_at_end(before)
                && (port == USUAL_CONSOLE_PORT || self.site.may_have_console_on(port))
            {
                self.hazard(Hazard::GuardTamper);
            }
        }
    }
}

/// The port of the address that a text ends with, if that address is this machine's.
fn local_port_at_end(text: &str) -> Option<u16> {
    let starts_address = |c: char| c.is_whitespace() || "\"'`(=".contains(c);
    let address = text.rsplit(starts_address).next()?;
    let authority = address.rsplit("://").next()?;
    let url = Url::parse(&format!("http://{authority}")).ok()?;
    if is_loopback(url.host_str()?) {
        url.port()
    } else {
        None
    }
}
