//! Measures a result, and cuts one that is too large without changing its shape.

use interlock_agents::strings;
use serde_json::Value;

const CUT: &str = "[cut by Interlock]";
/// A string this short is never cut. It is often the name of a type, which the agent checks.
const SHORT_BYTES: usize = 32;
/// An object with more fields than this is a table of data, and no record whose fields an agent checks.
const MAX_RECORD_FIELDS: usize = 64;

/// The bytes of a value's strings.
pub(super) fn size(value: &Value) -> usize {
    strings(value).map(str::len).sum()
}

/// Keeps as much of the value's start as fits in this many bytes.
pub(super) fn cut(value: &mut Value, max_bytes: usize) {
    let mut room = drop_items_until_short_strings_fit(value, max_bytes);
    cut_long_strings(value, &mut room);
}

/// Keeps only the value's short strings.
pub(super) fn withhold(value: &mut Value, max_bytes: usize) {
    drop_items_until_short_strings_fit(value, max_bytes);
    cut_long_strings(value, &mut 0);
}

/// Gives the room that is left once every string has its first [`SHORT_BYTES`].
fn drop_items_until_short_strings_fit(value: &mut Value, max_bytes: usize) -> usize {
    loop {
        let needed: usize = strings(value).map(|text| text.len().min(SHORT_BYTES)).sum();
        if needed <= max_bytes || !halve_collections(value) {
            return max_bytes.saturating_sub(needed);
        }
    }
}

/// Drops the second half of each list and table, and says whether there was any to drop.
fn halve_collections(value: &mut Value) -> bool {
    let mut has_dropped = false;
    match value {
        Value::Array(items) => {
            has_dropped = items.len() > 1;
            items.truncate(items.len().div_ceil(2));
            for item in items {
                has_dropped |= halve_collections(item);
            }
        }
        Value::Object(fields) => {
            if fields.len() > MAX_RECORD_FIELDS {
                let kept = fields.len() / 2;
                *fields = std::mem::take(fields).into_iter().take(kept).collect();
                has_dropped = true;
            }
            for field in fields.values_mut() {
                has_dropped |= halve_collections(field);
            }
        }
        _ => {}
    }
    has_dropped
}

fn cut_long_strings(value: &mut Value, room: &mut usize) {
    match value {
        Value::String(text) if text.len() > SHORT_BYTES => {
            if text.len() > room.saturating_add(SHORT_BYTES) {
                text.truncate(text.floor_char_boundary(*room));
                text.push_str(CUT);
            }
            *room = room.saturating_sub(text.len());
        }
        Value::Array(items) => {
            for item in items {
                cut_long_strings(item, room);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                cut_long_strings(field, room);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_is_cut_to_fit_however_its_text_is_spread() {
        let table: Value = (0..1_000).map(|row| (row.to_string(), "short")).collect();
        for content in [
            json!("long ".repeat(1_000)),
            json!(vec!["short"; 1_000]),
            table,
        ] {
            let mut result = json!({"type": "text", "content": content});
            cut(&mut result, 500);
            assert!((250..=500).contains(&size(&result)), "{result}");
            assert_eq!(result["type"], "text");
        }
    }
}
