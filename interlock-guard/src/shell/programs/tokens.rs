//! Commands that print an access token. It may go to its own service or into the environment, and nowhere else.

use interlock_ir::Hazard;

use super::table::Role;
use super::{Invocation, network};
use crate::lower::host_of;
use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::markers::{TOKENS, holds_token, is_marker};

/// Programs, the shape in which they print a token, and the domains that it is for.
const ISSUERS: &[(&str, &str, &str)] = &[
    (
        "gh",
        "auth token",
        "github.com githubusercontent.com ghcr.io",
    ),
    ("glab", "auth token", "gitlab.com"),
    (
        "gcloud",
        "auth ** print-access-token|print-identity-token",
        "googleapis.com run.app cloudfunctions.net gcr.io pkg.dev",
    ),
    (
        "az",
        "account get-access-token",
        "azure.com azure.net azurecr.io microsoft.com windows.net",
    ),
    ("heroku", "auth:token", "heroku.com"),
    ("fly flyctl", "auth:token", FLY),
    ("fly flyctl", "auth token", FLY),
];
const FLY: &str = "fly.io machines.dev";

/// These show their words only in what they print or start, and both are followed.
const RELAYS: &str = ": echo printf read test [ env cross-env command exec";
/// Options of `curl` and `wget` whose value only says who is calling.
const CREDENTIALS: &str = "-H --header -u --user --oauth2-bearer";

/// What stands for the token that this command prints, if it prints one.
pub(super) fn printed(call: &Invocation<'_>) -> Option<char> {
    let is_printed = |(programs, shape, _): &(&str, &str, &str)| call.is(programs, shape, "");
    TOKENS.clone().nth(ISSUERS.iter().position(is_printed)?)
}

impl Shell<'_, '_> {
    /// Notes a command that would show a token which an earlier one printed, or hand it to a stranger.
    pub(super) fn note_token_use(&mut self, role: Role, call: &Invocation<'_>) {
        let is_given =
            holds_token(call.input) || call.fields.iter().any(|field| holds_token(&field.text));
        let is_relayed = matches!(role, Role::Wrap(_)) || lists(RELAYS, call.name);
        if self.is_traced
            || is_given && !is_relayed && !is_sent_home(call)
            || self.shows_variable(call)
        {
            self.effects.hazard(Hazard::CredentialAccess);
        }
    }

    /// Notes a token in text that goes to the transcript or to a file.
    pub(in crate::shell) fn reveal(&mut self, text: &str) {
        if self.has_token && holds_token(text) {
            self.effects.hazard(Hazard::CredentialAccess);
        }
    }

    /// Whether the command prints a variable that holds a token.
    fn shows_variable(&self, call: &Invocation<'_>) -> bool {
        let names = &call.arguments.operands;
        let prints_variables = match call.name {
            "printenv" => true,
            "env" | "set" => call.fields.is_empty(),
            "export" | "declare" | "typeset" => call.arguments.has("-p"),
            _ => false,
        };
        let is_shown =
            |name: &str| names.is_empty() || names.iter().any(|asked| asked.text == name);
        let mut variables = self.scope.variables.iter();
        prints_variables
            && variables
                .any(|(name, values)| is_shown(name) && values.iter().any(|text| holds_token(text)))
    }
}

/// Whether each token that a command is given only logs it in to that token's own service.
fn is_sent_home(call: &Invocation<'_>) -> bool {
    let arguments = &call.arguments;
    let mut others = arguments
        .options
        .iter()
        .filter(|(name, _)| !lists(CREDENTIALS, name));
    let is_only_credential = !others
        .any(|(_, value)| value.as_ref().is_some_and(|value| holds_token(&value.text)))
        && !arguments
            .operands
            .iter()
            .any(|operand| holds_token(&operand.text));
    let addresses: Vec<_> = match call.name {
        _ if !is_only_credential => return false,
        "docker" | "podman" if arguments.fits("login --password-stdin") => {
            arguments.operands.iter().skip(1).collect()
        }
        _ if holds_token(call.input) => return false,
        // A word whose start is not known may be one more address.
        _ if arguments
            .operands
            .iter()
            .any(|operand| operand.text.starts_with(is_marker)) =>
        {
            return false;
        }
        // With these options they print the headers that they send.
        "curl" if !arguments.has("-v --verbose --trace --trace-ascii --libcurl") => {
            network::addresses(arguments)
        }
        "wget" if !arguments.has("-d --debug") => network::addresses(arguments),
        _ => return false,
    };
    let is_given = |marker: char| {
        call.input.contains(marker) || call.fields.iter().any(|word| word.text.contains(marker))
    };
    let mut given = TOKENS
        .clone()
        .zip(ISSUERS)
        .filter(|(marker, _)| is_given(*marker));
    !addresses.is_empty()
        && given.all(|(_, (.., domains))| {
            addresses
                .iter()
                .all(|address| is_within(&address.text, domains))
        })
}

fn is_within(address: &str, domains: &str) -> bool {
    let Some(host) = host_of(address) else {
        return false;
    };
    domains.split(' ').any(|domain| {
        host.strip_suffix(domain)
            .is_some_and(|sub| sub.is_empty() || sub.ends_with('.'))
    })
}
