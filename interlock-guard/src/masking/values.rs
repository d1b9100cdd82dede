//! Picks the secrets out of named values, such as the password in a URL.

use base64ct::{Base64, Encoding};
use interlock_host::secrets::looks::{is_generated, is_name_like, is_ordinary, is_random};
use interlock_host::secrets::names::{Role, kind, role};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::detect::secrets::KnownValues;

/// How deep values may lie in one another, as a URL in JSON in a variable.
const MAX_NESTING: usize = 4;

/// Where values come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// It is full of ids and hashes, so a value's looks do not make it a secret.
    Environment,
    SecretFile,
}

/// The secrets of one file, or of the environment.
pub(super) struct Values {
    origin: Origin,
    /// Each with the word for its mask.
    secrets: Vec<(String, String)>,
    /// What is set under names such as `DB_USER`.
    public: Vec<String>,
    nesting: usize,
}

impl Values {
    pub(super) fn new(origin: Origin) -> Self {
        Self {
            origin,
            secrets: Vec::new(),
            public: Vec::new(),
            nesting: 0,
        }
    }

    /// Each secret with the word for its mask. A password that is also the name of the user or of
    /// the database is left out, since that name is everywhere.
    pub(super) fn into_secrets(mut self) -> Vec<(String, String)> {
        self.secrets
            .retain(|(value, _)| is_generated(value) || !self.public.contains(value));
        self.secrets
    }

    /// Takes what is secret in a setting's value.
    pub(super) fn add(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if value.len() < KnownValues::MIN_BYTES || self.nesting == MAX_NESTING {
            return;
        }
        self.nesting += 1;
        if value.starts_with(['{', '['])
            && let Ok(json) = serde_json::from_str(value)
        {
            self.add_json(name, &json);
        } else if value.contains("-----BEGIN ") {
            self.add_key_block(value);
        } else if is_url(value) {
            for url in value.split_whitespace() {
                self.add_url(name, url);
            }
        } else {
            self.add_text(name, value);
        }
        self.nesting -= 1;
    }

    /// Takes what is secret in each string of a document.
    pub(super) fn add_json(&mut self, name: &str, json: &Value) {
        match json {
            Value::String(text) => self.add(name, text),
            Value::Array(items) => {
                for item in items {
                    self.add_json(name, item);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.add_json(key, field);
                }
            }
            _ => {}
        }
    }

    /// Takes each line of a private key alone, so that it is found whatever starts and ends lines.
    pub(super) fn add_key_block(&mut self, text: &str) {
        let mut is_private = false;
        for line in text.lines().flat_map(|line| line.split("\\n")) {
            let line = line.trim().trim_end_matches("\\r");
            if line.contains("-----") {
                is_private = line.contains("-----BEGIN ") && line.contains("PRIVATE KEY");
            } else if is_private && line.len() >= KnownValues::MIN_BYTES && !line.contains(' ') {
                self.secrets.push((line.into(), "private-key".into()));
            }
        }
    }

    fn add_text(&mut self, name: &str, value: &str) {
        let role = role(name);
        if let Some(("Bearer" | "Basic" | "Token", token)) = value.split_once(' ') {
            return self.add_word("token", Role::Suspect, token);
        }
        self.add_word(name, role, value);
        if value.contains('\n') {
            for line in value.lines() {
                self.add_word(name, role, line.trim());
            }
        }
        // Connection strings and lists of options hold settings of their own.
        let separators = if value.contains(';') {
            &[';'][..]
        } else {
            &[' ', ',']
        };
        for part in value.split(separators) {
            if let Some((inner_name, inner)) = part.split_once('=')
                && self::role(inner_name) == Role::Secret
            {
                self.add(inner_name, inner.trim().trim_matches(['"', '\'']));
            }
        }
        if role == Role::Suspect {
            self.add_login(value);
        }
    }

    /// Takes the password of `USER:PASSWORD`, which Docker and npm keep in base64.
    fn add_login(&mut self, value: &str) {
        let decoded = Base64::decode_vec(value).map(String::from_utf8);
        let login = match &decoded {
            Ok(Ok(text)) => text,
            _ if is_name_like(value) => return,
            _ => value,
        };
        if let Some((_, password)) = login.split_once(':') {
            self.add_word("password", Role::Secret, password);
        }
    }

    fn add_url(&mut self, name: &str, url: &str) {
        let Some((_, rest)) = url.split_once("://") else {
            return;
        };
        let (login, place) = split_login(rest);
        match login.split_once(':') {
            Some((user, password)) => {
                self.public.push(user.into());
                self.add_url_part("password", Role::Secret, password);
                if is_random(user) {
                    self.add_url_part("token", Role::Secret, user);
                }
            }
            None if is_random(login) => self.add_url_part("token", Role::Secret, login),
            None => {}
        }
        let (path, query) = place.split_at(place.find(['?', ';']).unwrap_or(place.len()));
        // Webhooks and some services have their key in the path.
        let name = name.to_ascii_lowercase();
        if self.origin == Origin::SecretFile || name.contains("hook") {
            let is_key = |segment: &&str| is_random(segment) && !is_uuid(segment);
            if let Some(key) = path.split('/').skip(1).last().filter(is_key) {
                self.add_url_part("token", Role::Secret, key);
            }
        }
        for parameter in query.split(['?', '&', ';']) {
            if let Some((key, value)) = parameter.split_once('=')
                && let role @ (Role::Secret | Role::Suspect) = role(key)
            {
                self.add_url_part(key, role, value);
            }
        }
    }

    /// The escaped spelling of a value is found from the plain one, unless that is too short.
    fn add_url_part(&mut self, name: &str, role: Role, part: &str) {
        self.add_word(name, role, part);
        if let Ok(decoded) = percent_decode_str(part).decode_utf8()
            && decoded != part
        {
            self.add_word(name, role, &decoded);
        }
    }

    fn add_word(&mut self, name: &str, role: Role, value: &str) {
        if value.len() < KnownValues::MIN_BYTES {
            return;
        }
        let is_secret = match role {
            Role::Secret => true,
            Role::Suspect => !is_name_like(value),
            Role::Neutral => self.origin == Origin::SecretFile && is_generated(value),
            Role::Public => return self.public.push(value.into()),
        };
        if is_secret && !is_ordinary(value) {
            self.secrets.push((value.into(), kind(name)));
        }
    }
}

/// Whether a text starts with a scheme, such as `jdbc:postgresql://`.
pub(super) fn is_url(text: &str) -> bool {
    let is_in_scheme =
        |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "+.:-_".contains(c);
    text.trim_start_matches(is_in_scheme).starts_with("//") && text.contains("://")
}

/// The login of what follows a scheme, and the rest. People leave `@` and `/` in passwords unescaped.
fn split_login(rest: &str) -> (&str, &str) {
    let Some((login, place)) = rest.rsplit_once('@') else {
        return ("", rest);
    };
    let is_in_path = match login.split_once('/') {
        Some((host, _)) => host
            .rsplit_once(':')
            .is_none_or(|(_, port)| port.parse::<u16>().is_ok()),
        None => false,
    };
    if is_in_path {
        ("", rest)
    } else {
        (login, place)
    }
}

/// In a path it names a tenant or a record.
fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}
