//! Secrets in a structured result that only their field's name gives away, as in `{"password": "…"}`.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::mask::MASK;
use super::secrets::Scanner;

/// A longer text is a document, and no setting's value.
const MAX_VALUE_BYTES: usize = 8 << 10;

/// Whether any field, however deep, is a secret by its name.
pub(super) fn has_secret(value: &Value, scanner: &Scanner) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_secret(item, scanner)),
        Value::Object(fields) => {
            !secrets_among(fields, scanner).is_empty()
                || fields.values().any(|field| has_secret(field, scanner))
        }
        _ => false,
    }
}

/// Puts a mask in the place of each such field's text.
pub(super) fn mask_secrets(value: &mut Value, scanner: &Scanner) {
    match value {
        Value::Array(items) => {
            for item in items {
                mask_secrets(item, scanner);
            }
        }
        Value::Object(fields) => {
            for (key, kind) in secrets_among(fields, scanner) {
                fields.insert(key, format!("{MASK}{kind}]").into());
            }
            for field in fields.values_mut() {
                mask_secrets(field, scanner);
            }
        }
        _ => {}
    }
}

/// The key and the kind of each field that the scanner would mask if the object were printed.
fn secrets_among(
    fields: &Map<String, Value>,
    scanner: &Scanner,
) -> Vec<(String, Cow<'static, str>)> {
    let mut secrets = Vec::new();
    for (key, field) in fields {
        if field
            .as_str()
            .is_none_or(|text| text.len() > MAX_VALUE_BYTES)
        {
            continue;
        }
        let start = format!("{{{}: ", Value::from(name_of(key, fields)));
        let printed = format!("{start}{field}}}");
        let inside_quotes = start.len() + 1..printed.len() - 2;
        let mut found = scanner.find(printed.as_bytes()).into_iter();
        if let Some(secret) = found.find(|secret| secret.range == inside_quotes) {
            secrets.push((key.clone(), secret.kind));
        }
    }
    secrets
}

/// In `{"name": "DB_PASSWORD", "value": "…"}` a field has its name from another.
fn name_of<'f>(key: &'f str, fields: &'f Map<String, Value>) -> &'f str {
    if !key.eq_ignore_ascii_case("value") {
        return key;
    }
    let mut names = ["name", "Name", "key", "Key"].into_iter();
    names
        .find_map(|name| fields.get(name)?.as_str())
        .unwrap_or(key)
}
