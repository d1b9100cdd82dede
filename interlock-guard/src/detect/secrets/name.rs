//! What a name says about its value.

use super::text::{ends_with, is_one_of, words};

/// How sure a name makes it that its value is secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    /// A bare `key`, which maps and caches have too.
    Vague,
    /// As `SALT` or `routing_key`: a secret if the value is long and random.
    Possible,
    /// As `API_TOKEN`: a value that a program made.
    Secret,
    /// A value that a person may have chosen.
    Password,
}

impl Class {
    /// No shorter value is a secret, which rules out most at once.
    pub(super) fn shortest_value(self) -> usize {
        match self {
            Self::Password => 6,
            Self::Secret => 8,
            Self::Possible => 16,
            Self::Vague => 20,
        }
    }
}

/// Last words that leave a name's meaning as it is.
#[rustfmt::skip]
const NEUTRAL: &[&str] = &[
    "b", "base", "ci", "confirmation", "current", "data", "dev", "hex", "live", "local", "new", "old", "plain", "previous",
    "primary", "prod", "production", "raw", "secondary", "staging", "str", "string", "test", "text", "v", "val", "value",
];

/// Words after the keyword that make a name one for something about a secret.
#[rustfmt::skip]
const ABOUT: &[&str] = &[
    "account", "address", "alg", "algorithm", "alias", "arn", "at", "checksum", "cmd", "command", "count", "digest", "dir",
    "domain", "encrypted", "endpoint", "env", "error", "expiry", "field", "file", "fingerprint", "format", "hash", "hashed",
    "hint", "host", "id", "identifier", "ids", "index", "label", "len", "length", "location", "md", "method", "mint", "mode",
    "name", "names", "path", "pattern", "prefix", "provider", "pub", "public", "ref", "regex", "sha", "sid", "size", "sock",
    "thumbprint", "ttl", "type", "uid", "uri", "url", "user", "username", "uuid", "version",
];

/// Words before `key` or `token` that make it no secret.
#[rustfmt::skip]
const NOT_SECRET: &[&str] = &[
    "cache", "cancellation", "continuation", "cursor", "dedup", "foreign", "gpg", "host", "idempotency", "next", "object",
    "page", "pagination", "partition", "pub", "public", "publishable", "resume", "row", "site", "socket", "sort", "sync", "verifying", "websocket",
];

/// Words before `key` that make it a secret.
#[rustfmt::skip]
const KEY_KINDS: &[&str] = &[
    "access", "account", "admin", "api", "app", "application", "auth", "client", "consumer", "crypt", "deploy", "encryption",
    "hmac", "jwt", "licence", "license", "master", "priv", "private", "role", "secret", "service", "shared", "signing", "subscription",
];

#[rustfmt::skip]
const PASSWORDS: &[&str] = &[
    "adminpass", "dbpass", "dbpwd", "keypass", "masterauth", "mnemonic", "passcode", "pw", "pwd", "requirepass", "rootpass",
    "sshpass", "storepass",
];

pub(super) fn is_upper_case(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
}

pub(super) fn classify(name: &[u8]) -> Option<Class> {
    let mut class = None;
    let mut previous: &[u8] = b"";
    for word in words(name) {
        if word[0].is_ascii_digit() {
            continue;
        }
        if let Some(named) = classify_word(word, previous, name) {
            class = Some(named);
        } else if class.is_some() && !is_one_of(word, NEUTRAL) {
            // `API_KEY_GITHUB` may be a secret, and `API_KEY_FILE` is none.
            class = match class {
                Some(Class::Secret | Class::Password) if !is_one_of(word, ABOUT) => {
                    Some(Class::Possible)
                }
                _ => None,
            };
        }
        // Vault's AppRole calls its password a secret id.
        if previous.eq_ignore_ascii_case(b"secret")
            && word.eq_ignore_ascii_case(b"id")
            && is_upper_case(name)
        {
            class = Some(Class::Possible);
        }
        previous = word;
    }
    class
}

fn classify_word(word: &[u8], previous: &[u8], name: &[u8]) -> Option<Class> {
    if ends_with(word, "key") || word.eq_ignore_ascii_case(b"keys") {
        let stem = &word[..word
            .len()
            .saturating_sub(if ends_with(word, "s") { 4 } else { 3 })];
        return classify_key(if stem.is_empty() { previous } else { stem }, name);
    }
    if ends_with(word, "token") || word.eq_ignore_ascii_case(b"tokens") {
        return (!is_one_of(previous, NOT_SECRET)).then_some(Class::Secret);
    }
    let is_password = ends_with(word, "password")
        || ends_with(word, "passwd")
        || ends_with(word, "passphrase")
        || word.eq_ignore_ascii_case(b"pass")
        || is_one_of(word, PASSWORDS);
    if is_password {
        return (!is_one_of(
            previous,
            &[
                "hashed",
                "encrypted",
                "ask",
                "one",
                "two",
                "first",
                "second",
                "render",
            ],
        ))
        .then_some(Class::Password);
    }
    if ends_with(word, "secret") || is_one_of(word, &["authorization", "bearer", "pepper"]) {
        return Some(Class::Secret);
    }
    let possible = [
        "auth",
        "cookie",
        "credential",
        "credentials",
        "creds",
        "pat",
        "salt",
        "secrets",
    ];
    if word.eq_ignore_ascii_case(b"auth") && (previous.is_empty() || is_upper_case(name)) {
        return Some(Class::Secret);
    }
    is_one_of(word, &possible).then_some(Class::Possible)
}

fn classify_key(kind: &[u8], name: &[u8]) -> Option<Class> {
    if is_one_of(kind, KEY_KINDS) {
        Some(Class::Secret)
    } else if is_one_of(kind, NOT_SECRET) {
        None
    } else if kind.is_empty() {
        Some(Class::Vague)
    } else if words(name).any(|word| is_one_of(word, &["public", "pub"])) && !is_upper_case(name) {
        None
    } else {
        Some(Class::Possible)
    }
}
