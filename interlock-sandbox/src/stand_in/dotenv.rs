//! The stand-in for a dotenv file: a line for each key, in the syntax that all loaders and shells share.

use interlock_host::secrets::looks::is_generated;
use interlock_host::secrets::quotes::quoted;

use super::value;

const QUOTES: [char; 3] = ['"', '\'', '`'];
const MAX_KEY_BYTES: usize = 100;

pub(super) fn mask(text: &str) -> String {
    let mut masked = String::new();
    // After a quote that never closes, any line may be a part of that value.
    let mut is_in_doubt = false;
    let mut rest = text;
    while !rest.is_empty() {
        let line = rest.split('\n').next().unwrap_or(rest);
        let Some(Assignment { export, key, value }) = assignment(line) else {
            rest = after_unquoted(rest);
            continue;
        };
        let from_value = &rest[line.len() - value.len()..];
        let written = match quoted(from_value) {
            Some(inner) => {
                let marks = inner.as_ptr().addr() - from_value.as_ptr().addr();
                rest = after_line(&from_value[marks + inner.len()..]);
                inner
            }
            None => {
                is_in_doubt |= value.starts_with(QUOTES);
                rest = after_unquoted(rest);
                without_comment(value)
            }
        };
        let shown = if is_in_doubt {
            value::replacement(written)
        } else {
            value::shown(key, written)
        };
        let quote = if value.starts_with('\'') && shown.contains('$') || shown.contains('"') {
            "'"
        } else if shown.contains([' ', '&', '*', '?', '[', '~']) {
            "\""
        } else {
            ""
        };
        masked += &format!("{export}{key}={quote}{shown}{quote}\n");
    }
    masked
}

struct Assignment<'t> {
    export: &'static str,
    key: &'t str,
    /// All of the line from the value on.
    value: &'t str,
}

fn assignment(line: &str) -> Option<Assignment<'_>> {
    let line = line.trim_start();
    let (export, line) = match line.strip_prefix("export") {
        Some(rest) if rest.starts_with([' ', '\t']) => ("export ", rest.trim_start()),
        _ => ("", line),
    };
    let at = line.find(['=', ':'])?;
    let (key, value) = (line[..at].trim_end(), &line[at + 1..]);
    let is_usual = !key.contains(|c: char| c.is_ascii_lowercase());
    // Node's loader also takes `KEY: value`.
    if line[at..].starts_with(':') && !(is_usual && value.starts_with([' ', '\t'])) {
        return None;
    }
    // The `=` may be the padding of base64.
    let is_padding = matches!(value.trim_end(), "" | "=")
        && !key.contains('_')
        && (!is_usual || key.contains(|c: char| c.is_ascii_digit()));
    let is_key = key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        && key.len() <= MAX_KEY_BYTES
        && !key
            .split(['_', '.', '-'])
            .any(|word| word.len() >= 16 && is_generated(word));
    // `KEY= # note` has no value, and `KEY=#x` may have one.
    let is_comment = value.starts_with([' ', '\t']) && value.trim_start().starts_with('#');
    let value = if is_comment { "" } else { value.trim_start() };
    (is_key && !is_padding).then_some(Assignment { export, key, value })
}

fn without_comment(value: &str) -> &str {
    let ends = [" #", "\t#"].map(|mark| value.find(mark).unwrap_or(value.len()));
    value[..ends[0].min(ends[1])].trim_end()
}

fn after_line(text: &str) -> &str {
    text.split_once('\n').map_or("", |(_, rest)| rest)
}

/// What follows this line, and the lines that a backslash or a PEM header makes a part of it.
fn after_unquoted(text: &str) -> &str {
    let line = text.split('\n').next().unwrap_or(text);
    if line.trim_start().starts_with('#') {
        return after_line(text);
    }
    if line.contains("-----BEGIN ")
        && let Some(end) = text.find("-----END ")
    {
        return after_line(&text[end..]);
    }
    let mut rest = text;
    while let Some((line, next)) = rest.split_once('\n')
        && line.ends_with('\\')
        && !next.split('=').next().is_some_and(is_usual_key)
    {
        rest = next;
    }
    after_line(rest)
}

/// A Windows folder may end with a backslash too, and the line after it then starts like this.
fn is_usual_key(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_uppercase() || c == '_')
}
