//! Where the piece of Bash at the start of some text ends.

use crate::text::is_name_character;

/// How far to look for the end of an expression, so that many unclosed ones stay cheap.
const MAX_EXPRESSION_BYTES: usize = 256;
/// The characters that end an unquoted word.
pub(super) const ENDS_WORD: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];

/// Whether a backslash keeps the character after it from closing a quote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Backslash {
    Escapes,
    IsText,
}

/// The length of the quoted text at the start, with both of its quotes.
pub(super) fn quoted_length(text: &str, quote: u8, backslash: Backslash) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.as_bytes().get(at) {
        if byte == quote {
            return at + 1;
        }
        let escapes = backslash == Backslash::Escapes && byte == b'\\';
        at += if escapes { 2 } else { 1 };
    }
    text.len()
}

/// The bracketed text at the start, with its brackets, unless it is long.
fn group(text: &str, open: u8, close: u8) -> Option<&str> {
    if text.as_bytes().first() != Some(&open) {
        return None;
    }
    let mut depth = 0;
    for (at, byte) in text.bytes().take(MAX_EXPRESSION_BYTES).enumerate() {
        depth += i32::from(byte == open) - i32::from(byte == close);
        if depth == 0 {
            return Some(&text[..=at]);
        }
    }
    None
}

pub(super) fn runs_nothing(text: &str) -> bool {
    !["$(", "`", "<(", ">("]
        .iter()
        .any(|start| text.contains(start))
}

/// The bracketed text at the start, if it is short and runs no command.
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
            b'\'' => quoted_length(&text[at..], b'\'', Backslash::IsText),
            b'"' => quoted_length(&text[at..], b'"', Backslash::Escapes),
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
    let is_slice = !after_name
        .strip_prefix(':')?
        .starts_with(['-', '=', '?', '+']);
    is_slice.then_some(group.len())
}

/// The length of the here-document's marker at the start, with its quotes.
pub(super) fn marker_length(text: &str) -> usize {
    let mut length = 0;
    while let Some(&byte) = text.as_bytes().get(length) {
        length += match byte {
            b'\'' | b'"' => quoted_length(&text[length..], byte, Backslash::IsText),
            _ if ENDS_WORD.contains(&char::from(byte)) => break,
            _ => 1,
        };
    }
    length
}
