//! Where the piece of Bash at the start of some text ends.

use super::is_name_character;

/// How far to look for the end of an expression, so that many unclosed ones stay cheap.
const LONGEST_EXPRESSION: usize = 256;
/// The characters that end an unquoted word.
pub(super) const ENDS_WORD: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];

/// The length of the quoted text at the start, with both of its quotes.
pub(super) fn quoted_length(text: &str, quote: u8, has_escapes: bool) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.as_bytes().get(at) {
        if byte == quote {
            return at + 1;
        }
        at += if has_escapes && byte == b'\\' { 2 } else { 1 };
    }
    text.len()
}

/// The bracketed text at the start, with its brackets, unless it is long.
fn group(text: &str, open: u8, close: u8) -> Option<&str> {
    let mut depth = 0;
    let end = text.bytes().take(LONGEST_EXPRESSION).position(|byte| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth == 0
    })?;
    text.get(..=end).filter(|group| group.as_bytes()[0] == open)
}

pub(super) fn runs_nothing(text: &str) -> bool {
    !["$(", "`", "<(", ">("]
        .iter()
        .any(|start| text.contains(start))
}

pub(super) fn inert_group(text: &str, open: u8, close: u8) -> Option<&str> {
    group(text, open, close).filter(|group| runs_nothing(group))
}

/// Whether the text starts with `((…))`. `((a) && (b))` is two subshells.
pub(super) fn starts_arithmetic(text: &str) -> bool {
    text.starts_with("((")
        && group(&text[1..], b'(', b')')
            .is_none_or(|inner| text[1 + inner.len()..].starts_with(')'))
}

/// The length of the patterns that start a branch of a `case`, with their `)`.
pub(super) fn patterns_length(text: &str) -> Option<usize> {
    let mut at = usize::from(text.starts_with('('));
    loop {
        at += match *text.as_bytes().get(at)? {
            b')' => return Some(at + 1),
            b'\n' | b';' => return None,
            b'(' => group(&text[at..], b'(', b')')?.len(),
            b'\\' => 2,
            quote @ (b'\'' | b'"') => quoted_length(&text[at..], quote, quote == b'"'),
            _ => 1,
        };
    }
}

pub(super) fn first_word(text: &str) -> &str {
    text.split(ENDS_WORD).next().unwrap_or(text)
}

/// The length of the `{name:offset…}` at the start.
pub(super) fn slice_length(text: &str) -> Option<usize> {
    let group = inert_group(text, b'{', b'}')?;
    let after_name = group[1..].trim_start_matches(is_name_character);
    (!after_name
        .strip_prefix(':')?
        .starts_with(['-', '=', '?', '+']))
    .then_some(group.len())
}
