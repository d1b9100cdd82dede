//! Finds and replaces text in a JSON value, keeping the value's shape.

use std::ops::Range;

use serde_json::{Map, Value};

pub use interlock_host::secrets::MASK;

/// Where in a text something was found, with the word that takes its place.
pub(super) type Found = (Range<usize>, &'static str);

/// Whether any string or key in a value passes a test.
pub(super) fn any_text(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, field)| test(key) || any_text(field, test)),
        _ => false,
    }
}

/// Replaces each string and key for which `edit` gives another.
pub(super) fn edit_texts(value: &mut Value, edit: &impl Fn(&str) -> Option<String>) {
    match value {
        Value::String(text) => {
            if let Some(edited) = edit(text) {
                *text = edited;
            }
        }
        Value::Array(items) => {
            for item in items {
                edit_texts(item, edit);
            }
        }
        Value::Object(fields) => *fields = edit_fields(std::mem::take(fields), edit),
        _ => {}
    }
}

fn edit_fields(
    fields: Map<String, Value>,
    edit: &impl Fn(&str) -> Option<String>,
) -> Map<String, Value> {
    let mut edited = Map::new();
    for (position, (key, mut field)) in fields.into_iter().enumerate() {
        edit_texts(&mut field, edit);
        let mut key = edit(&key).unwrap_or(key);
        // Two keys may be masked alike, and neither value must be lost.
        while edited.contains_key(&key) {
            key += &format!(" ({})", position + 1);
        }
        edited.insert(key, field);
    }
    edited
}

/// A text with a mask in the place of each finding.
pub(super) fn replace(text: &str, mut found: Vec<(Range<usize>, impl AsRef<str>)>) -> String {
    found.sort_by_key(|(range, _)| range.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for (range, label) in found {
        if range.start >= done {
            masked.extend([&text[done..range.start], MASK, label.as_ref(), "]"]);
        }
        done = done.max(range.end);
    }
    masked + &text[done..]
}
