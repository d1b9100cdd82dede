//! What is risky about how a server is started or reached.

use interlock_guard::detect::has_secret;
use interlock_guard::is_loopback;
use interlock_ir::named_enum;
use serde::Serialize;
use url::Url;

use super::launch::{Launch, origin};

/// A name holds a secret if one of its words ends in one of these, or is one of the next.
const SECRET_ENDINGS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "apikey",
    "credential",
    "credentials",
];
const SECRET_WORDS: &[&str] = &["key", "pat", "pass", "auth", "authorization", "cookie"];
/// A name that ends in one of these says where a secret is, or what kind it is.
const INDIRECT_ENDINGS: &[&str] = &["file", "path", "var", "url", "dir", "type", "mode"];

named_enum! {
    /// A kind of risk.
    pub enum RiskKind {
        /// It runs whatever version of a package or image is newest.
        Unpinned = "unpinned",
        /// Its traffic is not encrypted.
        PlainHttp = "plain-http",
        /// A credential is written in the file.
        InlineCredential = "inline-credential",
    }
}

/// One risk.
#[derive(Clone, Debug, Serialize)]
pub struct Risk {
    /// Its kind.
    pub kind: RiskKind,
    /// Where it is, and what to do.
    pub detail: String,
}

pub(super) fn of(launch: &Launch<'_>) -> Vec<Risk> {
    let mut risks = Vec::new();
    let mut add = |kind, detail| risks.push(Risk { kind, detail });
    if let Some(package) = launch.package()
        && !package.is_pinned
    {
        let name = package.name;
        let detail = format!("{name} has no exact version, so each start may run new code");
        add(RiskKind::Unpinned, detail);
    }
    let addresses = addresses(launch);
    for url in &addresses {
        if matches!(url.scheme(), "http" | "ws") && !url.host_str().is_some_and(is_loopback) {
            add(
                RiskKind::PlainHttp,
                format!("{} is not encrypted", origin(url.as_str())),
            );
        }
    }
    for place in credential_places(launch, &addresses) {
        let detail = format!("{place} holds a credential; refer to a variable instead");
        add(RiskKind::InlineCredential, detail);
    }
    risks
}

/// Its own address, and those among its arguments.
fn addresses(launch: &Launch<'_>) -> Vec<Url> {
    let values = launch.words.iter().map(|word| match word.find("=http") {
        Some(sign) => &word[sign + 1..],
        None => word,
    });
    let texts = launch.url.into_iter().chain(values);
    texts
        .filter_map(|text| Url::parse(text).ok())
        .filter(Url::has_host)
        .collect()
}

fn credential_places(launch: &Launch<'_>, addresses: &[Url]) -> Vec<String> {
    let mut places = Vec::new();
    for (what, pairs) in [
        ("the variable", &launch.env),
        ("the header", &launch.headers),
        ("the setting", &launch.others),
    ] {
        for (name, value) in pairs {
            if is_credential(name, value) {
                places.push(format!("{what} {name}"));
            }
        }
    }
    if is_in_arguments(&launch.words) {
        places.push("an argument".into());
    }
    if addresses.iter().any(is_in_address) {
        places.push("the address".into());
    }
    places
}

fn is_in_arguments(words: &[String]) -> bool {
    let is_in_one = words.iter().any(|word| match word.split_once(['=', ':']) {
        Some((name, value)) => is_credential(name, value.trim()),
        None => has_secret(word),
    });
    is_in_one
        || words.iter().zip(words.iter().skip(1)).any(|(flag, value)| {
            let is_flag = flag.starts_with("--") && !flag.contains('=');
            is_flag && !value.starts_with('-') && is_credential(flag, value)
        })
}

fn is_in_address(url: &Url) -> bool {
    url.password()
        .is_some_and(|password| !password.starts_with('$'))
        || has_secret(url.as_str())
        || url
            .query_pairs()
            .any(|(name, value)| is_credential(&name, &value))
}

/// Whether this name is given a credential itself, and not a reference to one.
fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_secret_name = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|word| {
            SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
        });
    let is_reference = INDIRECT_ENDINGS.iter().any(|end| name.ends_with(end))
        || value.starts_with(['/', '~', '$', '%'])
        || value.starts_with("op://")
        || value.contains("${")
        || value.contains(" $");
    let is_plain = matches!(value, "" | "true" | "false");
    has_secret(value) || is_secret_name && !is_reference && !is_plain
}
