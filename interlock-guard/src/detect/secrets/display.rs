//! Masks text for a person or a record. It may hide more than a secret, but never a command.

use std::ops::Range;

use serde_json::Value;

use super::randomness::is_random;
use super::scanner::{merged, replace};
use super::{Scanner, Secret};
use crate::detect::lazy_pattern::LazyPattern;
use crate::detect::mask::edit_texts;

/// Anything that is given as a password or a token, whatever its form. It is too loose to stop a call, and right for a preview.
/// It ends at a shell's operators, so that it hides no command from a reviewer.
static LABELLED: LazyPattern = LazyPattern::new(
    &[
        "oken",
        "OKEN",
        "ecret",
        "ECRET",
        "assw",
        "ASSW",
        "key",
        "Key",
        "KEY",
        "uthorization",
        "-u ",
        "--user ",
    ],
    r#"(?i)(?:(?:token|secret|passw(?:or)?d|[_?&-]key|apikey)["']?\s?[=:]\s?|--[\w-]*(?:token|secret|password|api-key) |authorization: (?:\w+ )?|(?:-u|--user) ["']?\w+:)["']?([^\s"'&;|`$\[][^\s"'&;|`]{3,})"#,
);

/// A text for a person or a record, with credentials masked, and anything that is labelled as one.
pub fn mask_secrets(text: &str) -> String {
    let mut found = Vec::new();
    for secret in Scanner::default().find(text.as_bytes()) {
        for range in inert_parts(text.as_bytes(), secret.range) {
            found.push(Secret {
                range,
                kind: secret.kind.clone(),
            });
        }
    }
    // A path or a URI often holds a word such as `key`, and nothing that could assign to it.
    if text.contains(['=', ' ']) || text.contains("\":") {
        for range in LABELLED.find(text) {
            found.push(Secret::new(range, "secret"));
        }
    }
    replace(text, &merged(found))
}

/// The parts of a secret that hide no command from a reviewer: the first, and after a shell's
/// operator or a space only those that are random.
fn inert_parts(text: &[u8], secret: Range<usize>) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = secret.start;
    for part in text[secret.clone()].split(|byte| b";&|`()<> ".contains(byte)) {
        if !part.is_empty()
            && (start == secret.start || is_random(part) && !part.starts_with(b"./"))
        {
            parts.push(start..start + part.len());
        }
        start += part.len() + 1;
    }
    parts
}

/// A value with each of its strings and keys masked as by [`mask_secrets`].
pub fn masked_value(value: &Value) -> Value {
    let mut masked = value.clone();
    edit_texts(&mut masked, &|text| Some(mask_secrets(text)));
    masked
}
