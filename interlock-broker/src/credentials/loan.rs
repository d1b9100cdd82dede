//! A secret that is lent, and the hosts that it is lent to.

use std::fmt;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use interlock_agents::services::COPILOT_HOSTS;
use serde::{Serialize, Serializer};
use url::Url;

use crate::users_programs::{UsersPrograms, output_in_time};

const HTTPS_PORT: u16 = 443;
/// A key store may wait for a person to unlock it.
const GH_TIME_LIMIT: Duration = Duration::from_secs(60);

/// A port of a host that a secret is lent to. It is always spoken to over TLS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Borrower {
    /// In lower case.
    pub host: String,
    /// 443, unless another is named.
    pub port: u16,
}

/// A host that a secret cannot be lent to.
#[derive(Debug, thiserror::Error)]
#[error(
    "a secret cannot be lent to `{0}`; name one host in full, as in `api.example.org` or `api.example.org:8443`"
)]
pub struct BorrowerError(String);

impl Borrower {
    /// From `HOST` or `HOST:PORT`.
    pub fn parse(text: &str) -> Result<Self, BorrowerError> {
        let is_plain = !text.contains(['/', '*', '@', '?', '#', ',', '{']);
        let found = Self::of_url(&format!("https://{text}")).filter(|_| is_plain);
        found.ok_or_else(|| BorrowerError(text.into()))
    }

    /// The host of an `https` URL.
    pub(super) fn of_url(text: &str) -> Option<Self> {
        let url = Url::parse(text)
            .ok()
            .filter(|url| url.scheme() == "https")?;
        Some(Self {
            host: url.host_str()?.trim_end_matches('.').into(),
            port: url.port().unwrap_or(HTTPS_PORT),
        })
    }
}

impl fmt::Display for Borrower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            HTTPS_PORT => f.write_str(&self.host),
            port => write!(f, "{}:{port}", self.host),
        }
    }
}

impl Serialize for Borrower {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What a host offers to a secret, which says how it could be used to move a ref.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// GitHub's REST and GraphQL.
    GitHub,
    /// GitLab's.
    GitLab,
    /// Copilot's models, beside GitHub's MCP server.
    Copilot,
    /// Anything else.
    Other,
}

/// Where the real value comes from.
#[derive(Clone)]
pub(super) enum Source {
    Value(String),
    /// `gh auth token` for github.com. That is slow, so it is asked when the value is first needed.
    GhLogin(Arc<OnceLock<String>>),
}

/// One secret that is lent.
#[derive(Clone, Serialize)]
pub struct Loan {
    /// The variable that holds its stand-in.
    pub variable: String,
    /// Where the real value may go.
    pub hosts: Vec<Borrower>,
    #[serde(skip)]
    pub(super) source: Source,
    /// It is empty until a sandbox is equipped.
    #[serde(skip)]
    pub(crate) stand_in: String,
}

impl Loan {
    pub(super) fn new(variable: &str, hosts: Vec<Borrower>, source: Source) -> Self {
        Self {
            variable: variable.into(),
            hosts,
            source,
            stand_in: String::new(),
        }
    }

    /// What one of its hosts offers.
    pub fn api_of(&self, host: &str) -> Api {
        let says = |starts: &[&str], domain: &str| {
            starts.iter().any(|start| self.variable.starts_with(start))
                || host
                    .strip_suffix(domain)
                    .is_some_and(|rest| matches!(rest.chars().last(), None | Some('.')))
        };
        if COPILOT_HOSTS.contains(&host) {
            Api::Copilot
        } else if says(&["GH_", "GITHUB_"], "github.com") {
            Api::GitHub
        } else if says(&["GITLAB_", "GL_", "GLAB_"], "gitlab.com") {
            Api::GitLab
        } else {
            Api::Other
        }
    }

    /// The real value. It may have to wait for a program.
    #[cfg_attr(
        not(target_os = "linux"),
        allow(dead_code, reason = "no connection is carried on this system")
    )]
    pub(crate) fn value(&self, programs: &UsersPrograms) -> io::Result<&str> {
        let known = match &self.source {
            Source::Value(value) => return Ok(value),
            Source::GhLogin(known) => known,
        };
        if let Some(token) = known.get() {
            return Ok(token);
        }
        let mut command = programs.command("gh")?;
        command.args(["auth", "token", "--hostname", "github.com"]);
        let output = output_in_time(command, GH_TIME_LIMIT)?;
        match String::from_utf8_lossy(&output).trim() {
            "" => Err(io::Error::other("`gh auth token` gave no token")),
            token => Ok(known.get_or_init(|| token.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_borrower_is_one_host_in_full() {
        for (text, shown) in [
            ("API.example.org.", "api.example.org"),
            ("a.test:8443", "a.test:8443"),
            ("a.test:443", "a.test"),
        ] {
            assert_eq!(Borrower::parse(text).unwrap().to_string(), shown);
        }
        for text in [
            "",
            "*.example.org",
            "https://a.test",
            "a.test/v1",
            "u@a.test",
            "a.test:x",
        ] {
            assert!(Borrower::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_forge_is_known_by_the_variable_or_by_the_host() {
        let api = |variable, host| {
            Loan::new(variable, Vec::new(), Source::Value(String::new())).api_of(host)
        };
        assert_eq!(api("GH_ENTERPRISE_TOKEN", "git.corp.test"), Api::GitHub);
        assert_eq!(api("MY_PAT", "api.github.com"), Api::GitHub);
        assert_eq!(api("MY_PAT", "gitlab.com"), Api::GitLab);
        assert_eq!(api("GH_TOKEN", "api.githubcopilot.com"), Api::Copilot);
        assert_eq!(api("MY_PAT", "notgithub.com"), Api::Other);
    }
}
