//! Reading the JSON that agents send.

use interlock_host::files;
use serde_json::Value;

/// Every string in a value, however deep. Keys are not included.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let mut pending = vec![value];
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Value::String(text) => return Some(text.as_str()),
                Value::Array(items) => pending.extend(items.iter().rev()),
                Value::Object(fields) => pending.extend(fields.values().rev()),
                _ => {}
            }
        }
    })
}

/// The text under a key, unless it is empty.
pub(crate) fn text<'v>(object: &'v Value, key: &str) -> Option<&'v str> {
    object.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// A copy of the text under the first of these keys that has any.
pub(crate) fn first_text(object: &Value, keys: &[&str]) -> Option<String> {
    keys.iter()
        .find_map(|key| text(object, key))
        .map(Into::into)
}

/// Takes out the value under the first of these keys that has one.
pub(crate) fn take_first(object: &mut Value, keys: &[&str]) -> Option<Value> {
    keys.iter().find_map(|key| {
        let value = object.get_mut(key)?.take();
        (!value.is_null()).then_some(value)
    })
}

/// The object or array that a string spells, since some agents encode these twice. Any other value
/// is returned as it is.
pub(crate) fn decoded(value: Value) -> Value {
    match value.as_str().map(parse) {
        Some(Ok(inner @ (Value::Object(_) | Value::Array(_)))) => inner,
        _ => value,
    }
}

/// Reads JSON as JavaScript writes it. A text that is cut in the middle of an emoji ends in half of
/// a surrogate pair, which becomes U+FFFD here, as it does when the agent encodes that text.
pub(crate) fn parse(text: &str) -> serde_json::Result<Value> {
    files::from_json(text).or_else(|error| match without_lone_surrogates(text) {
        Some(mended) => files::from_json(&mended),
        None => Err(error),
    })
}

/// The text with the escape of each lone surrogate replaced, if it has any.
fn without_lone_surrogates(text: &str) -> Option<String> {
    const ESCAPE_BYTES: usize = r"\u0000".len();
    let unit_at = |at: usize| {
        let digits = text.get(at..at + ESCAPE_BYTES)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut mended = String::new();
    let mut copied = 0;
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if at < next {
            continue;
        }
        next = match (unit_at(at), unit_at(at + ESCAPE_BYTES)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at + 2 * ESCAPE_BYTES,
            (Some(0xd800..=0xdfff), _) => {
                mended.push_str(&text[copied..at]);
                mended.push_str(r"\ufffd");
                copied = at + ESCAPE_BYTES;
                copied
            }
            _ => at + 2,
        };
    }
    (copied > 0).then(|| mended + &text[copied..])
}
