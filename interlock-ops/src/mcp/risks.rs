//! What is risky about how a server is started or reached.

use interlock_ir::named_enum;
use serde::Serialize;
use url::Url;

use crate::detect::{has_secret, mask_secrets};
use crate::lower::is_loopback;

/// Options of package runners and of `docker run` that take no value. The word after any other is not trusted to be a package.
const FLAGS: &[&str] = &[
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "--silent",
    "--bun",
    "--no-install",
    "--isolated",
    "--refresh",
    "--no-cache",
    "-i",
    "-t",
    "-it",
    "-d",
    "--rm",
    "--init",
    "--interactive",
    "--privileged",
    "--read-only",
    "--",
];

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

/// A definition with its values, which go no further than this file.
pub(super) struct Launch<'a> {
    pub words: Vec<String>,
    pub url: Option<&'a str>,
    pub env: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub others: Vec<(String, String)>,
}

fn origin(address: &str) -> String {
    let parsed = Url::parse(address).ok().filter(Url::has_host);
    let port = |url: &Url| {
        url.port()
            .map(|port| format!(":{port}"))
            .unwrap_or_default()
    };
    parsed.map_or("an address that is not shown".into(), |url| {
        format!(
            "{}://{}{}",
            url.scheme(),
            url.host_str().unwrap_or_default(),
            port(&url)
        )
    })
}

fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    name.trim_end_matches(".cmd").trim_end_matches(".exe")
}

impl Launch<'_> {
    /// The package or image that it fetches, with whether that is pinned.
    fn package(&self) -> Option<(String, bool)> {
        let words: Vec<_> = self
            .words
            .iter()
            .flat_map(|word| {
                if word.contains(' ') {
                    shlex::split(word).unwrap_or_default()
                } else {
                    vec![word.clone()]
                }
            })
            .collect();
        let at = words.iter().position(|word| {
            [
                "npx", "bunx", "pnpx", "uvx", "dlx", "pipx", "docker", "podman",
            ]
            .contains(&program_name(word))
        })?;
        let is_image = matches!(program_name(&words[at]), "docker" | "podman");
        let mut rest = words[at + 1..].iter().map(String::as_str);
        if is_image || program_name(&words[at]) == "pipx" {
            rest.find(|word| *word == "run")?;
        }
        let name = loop {
            match rest.next()? {
                "--from" | "--spec" | "--package" | "-p" if !is_image => break rest.next()?,
                word if word.starts_with("--package=") || word.starts_with("--from=") => {
                    break word.split_once('=')?.1;
                }
                word if word.starts_with('-') && !FLAGS.contains(&word) && !word.contains('=') => {
                    drop(rest.next())
                }
                word if word.starts_with('-') => {}
                word => break word,
            }
        };
        let version = name
            .rsplit('/')
            .next()?
            .get(1..)?
            .rsplit_once(['@', '=', ':', '#'])
            .map_or("", |(_, version)| version.trim_start_matches('v'));
        let is_digest = version.len() >= 40 && version.chars().all(|c| c.is_ascii_hexdigit());
        let is_exact = version.starts_with(|c: char| c.is_ascii_digit())
            && !name.contains(['^', '~', '>', '<', '*'])
            && !version.ends_with(".x");
        let is_pinned = is_digest
            || is_exact && (is_image || name.contains("==") || version.matches('.').count() >= 2)
            || name.starts_with(['.', '/']);
        Some((
            if name.contains("://") {
                origin(name)
            } else {
                mask_secrets(name)
            },
            is_pinned,
        ))
    }

    pub fn summary(&self) -> String {
        let program = self
            .words
            .first()
            .and_then(|word| program_name(word).split([' ', '=']).next())
            .unwrap_or_default();
        match (self.url, self.package()) {
            (Some(address), _) => origin(address),
            (None, Some((package, _))) => format!("{} {package}", mask_secrets(program)),
            (None, None) => mask_secrets(program),
        }
    }
}

/// Whether this name is given a credential itself, and not a reference to one.
fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_secret_name = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|word| {
            [
                "token",
                "secret",
                "password",
                "passwd",
                "apikey",
                "credential",
                "credentials",
            ]
            .iter()
            .any(|end| word.ends_with(end))
                || ["key", "pat", "pass", "auth", "authorization", "cookie"].contains(&word)
        });
    let names_a_place = ["file", "path", "var", "url", "dir", "type", "mode"]
        .iter()
        .any(|end| name.ends_with(end))
        || value.starts_with(['/', '~']);
    let is_reference = value.contains("${")
        || value.starts_with(['$', '%'])
        || value.contains(" $")
        || value.starts_with("op://");
    has_secret(value)
        || is_secret_name
            && !names_a_place
            && !is_reference
            && !["", "true", "false"].contains(&value)
}

pub(super) fn of(launch: &Launch<'_>) -> Vec<Risk> {
    let mut risks = Vec::new();
    if let Some((package, false)) = launch.package() {
        risks.push(Risk {
            kind: RiskKind::Unpinned,
            detail: format!("{package} has no exact version, so each start may run new code"),
        });
    }
    let texts = launch
        .url
        .into_iter()
        .chain(launch.words.iter().map(|word| {
            word.split_once("=http")
                .map_or(&**word, |(flag, _)| &word[flag.len() + 1..])
        }));
    let addresses: Vec<_> = texts
        .filter_map(|text| Url::parse(text).ok())
        .filter(Url::has_host)
        .collect();
    for address in addresses.iter().filter(|url| {
        matches!(url.scheme(), "http" | "ws") && !url.host_str().is_some_and(is_loopback)
    }) {
        risks.push(Risk {
            kind: RiskKind::PlainHttp,
            detail: format!("{} is not encrypted", origin(address.as_str())),
        });
    }

    let named = [
        ("the variable", &launch.env),
        ("the header", &launch.headers),
        ("the setting", &launch.others),
    ];
    let named = named
        .into_iter()
        .flat_map(|(what, pairs)| pairs.iter().map(move |(name, value)| (what, name, value)));
    let is_own = |name: &str| !["url", "httpUrl", "serverUrl", "command"].contains(&name);
    let mut places: Vec<_> = named
        .filter(|(_, name, value)| is_own(name) && is_credential(name, value))
        .map(|(what, name, _)| format!("{what} {name}"))
        .collect();
    let in_word = |word: &String| {
        word.split_once(['=', ':']).map_or_else(
            || has_secret(word),
            |(name, value)| is_credential(name, value.trim()),
        )
    };
    let in_pair = |pair: &[String]| {
        pair[0].starts_with("--")
            && !pair[0].contains('=')
            && !pair[1].starts_with('-')
            && is_credential(&pair[0], &pair[1])
    };
    places.extend(
        (launch.words.iter().any(in_word) || launch.words.windows(2).any(in_pair))
            .then(|| "an argument".into()),
    );
    let in_address = |url: &Url| {
        url.password()
            .is_some_and(|password| !password.starts_with('$'))
            || has_secret(url.as_str())
            || url
                .query_pairs()
                .any(|(name, value)| is_credential(&name, &value))
    };
    places.extend(
        addresses
            .iter()
            .any(in_address)
            .then(|| "the address".into()),
    );
    risks.extend(places.into_iter().map(|place| Risk {
        kind: RiskKind::InlineCredential,
        detail: format!("{place} holds a credential; refer to a variable instead"),
    }));
    risks
}
