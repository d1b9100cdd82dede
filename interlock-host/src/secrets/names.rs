//! What a setting's name says about its value.

/// How likely a name is to hold a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `DB_PASSWORD`: whatever it looks like.
    Secret,
    /// `CACHE_KEY`, `PASSWORD_POLICY`: unless it looks like a name.
    Suspect,
    /// `STRIPE`: only if it looks generated.
    Neutral,
    /// `DB_USER`, `TOKEN_URL`: no, though a secret may be part of it.
    Public,
}

/// The longest kind in a mask.
const MAX_KIND_BYTES: usize = 40;

/// The role of a name in any case and style.
pub fn role(name: &str) -> Role {
    let spaced = joined_words(name, ' ');
    let mut words: Vec<_> = spaced.split(' ').collect();
    while words.len() > 1 && words.last().is_some_and(|word| is_qualifier(word)) {
        words.pop();
    }
    match words[..] {
        [.., last] if names_secret(last) => Role::Secret,
        [.., "secret" | "key", "id"] => Role::Neutral,
        [.., last] if describes(last) => Role::Public,
        _ if words.iter().any(|word| is_published(word)) => Role::Public,
        [.., before, "key"] if names_secret(before) || is_kind_of_key(before) => Role::Secret,
        _ if words.iter().any(|word| is_secret_word(word)) => Role::Suspect,
        _ => Role::Neutral,
    }
}

/// Whether any word of a name speaks of a secret, whatever its [`role`].
pub fn mentions_secret(name: &str) -> bool {
    joined_words(name, ' ').split(' ').any(is_secret_word)
}

/// The word in the mask of a value with this name. A name that says nothing may be a secret itself.
pub fn kind(name: &str) -> String {
    let kind = joined_words(name, '-');
    match role(name) {
        Role::Secret | Role::Suspect if kind.len() <= MAX_KIND_BYTES => kind,
        _ => "known-secret".into(),
    }
}

/// The words of `dbPassword` or `DB_PASSWORD` in lower case, with this between them.
pub fn joined_words(name: &str, joint: char) -> String {
    let mut joined = String::with_capacity(name.len() + 4);
    let mut previous = b' ';
    for byte in name.bytes() {
        if byte.is_ascii_alphanumeric() {
            let starts_word = !previous.is_ascii_alphanumeric()
                || previous.is_ascii_lowercase() && byte.is_ascii_uppercase();
            if starts_word && !joined.is_empty() {
                joined.push(joint);
            }
            joined.push(byte.to_ascii_lowercase().into());
        }
        previous = byte;
    }
    joined
}

fn is_secret_word(word: &str) -> bool {
    names_secret(word) || hints_at_secret(word)
}

fn names_secret(word: &str) -> bool {
    const ENDINGS: [&str; 10] = [
        "password",
        "passwd",
        "passphrase",
        "passcode",
        "pass",
        "pwd",
        "secret",
        "token",
        "apikey",
        "secretkey",
    ];
    let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
    match word {
        "askpass" | "bypass" | "compass" | "oldpwd" => false,
        "pw" | "psk" | "pin" | "pat" | "salt" | "pepper" | "mnemonic" => true,
        _ => ENDINGS.iter().any(|ending| word.ends_with(ending)),
    }
}

#[rustfmt::skip]
fn hints_at_secret(word: &str) -> bool {
    word.ends_with("key") || matches!(
        word,
        "keys" | "secrets" | "tokens" | "passwords" | "auth" | "authorization" | "bearer" | "credential"
            | "credentials" | "creds" | "private" | "seed" | "cookie" | "sig" | "signature" | "jwt" | "webhook"
    )
}

#[rustfmt::skip]
fn is_kind_of_key(word: &str) -> bool {
    matches!(
        word,
        "api" | "app" | "access" | "account" | "admin" | "auth" | "private" | "master" | "encryption"
            | "signing" | "license" | "hmac" | "jwt"
    )
}

fn is_published(word: &str) -> bool {
    matches!(word, "public" | "publishable" | "certificate")
}

/// A last word that only tells one of several values from the others.
#[rustfmt::skip]
fn is_qualifier(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit()) || matches!(
        word,
        "prod" | "production" | "live" | "staging" | "stage" | "dev" | "development" | "test" | "local"
            | "old" | "new" | "previous" | "primary" | "secondary" | "base" | "b64" | "base64" | "value"
    )
}

/// A last word that makes the value a fact about something, such as where it is.
#[rustfmt::skip]
fn describes(word: &str) -> bool {
    matches!(
        word,
        "id" | "ids" | "name" | "user" | "username" | "login" | "email" | "db" | "database" | "schema"
            | "table" | "bucket" | "region" | "zone" | "project" | "profile" | "context" | "cluster"
            | "namespace" | "arn" | "host" | "hostname" | "hosts" | "server" | "domain" | "port" | "addr"
            | "address" | "url" | "uri" | "endpoint" | "origin" | "origins" | "issuer" | "audience"
            | "scope" | "scopes" | "file" | "path" | "dir" | "home" | "sock" | "socket" | "cmd" | "command"
            | "helper" | "opts" | "options" | "flags" | "type" | "mode" | "format" | "method" | "provider"
            | "backend" | "driver" | "algorithm" | "alg" | "hasher" | "scheme" | "header" | "prefix"
            | "pattern" | "regex" | "length" | "size" | "sku" | "limit" | "ttl" | "timeout" | "lifetime"
            | "expiry" | "expires" | "expiration" | "at" | "in" | "ms" | "seconds" | "enabled" | "version"
            | "release" | "commit" | "sha" | "branch" | "tag" | "image" | "model" | "deployment" | "env"
            | "lang" | "locale" | "tz" | "timezone" | "title" | "cert" | "fingerprint"
    )
}
