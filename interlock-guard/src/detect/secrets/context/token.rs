//! Where a value starts and ends.

use std::ops::Range;

use crate::detect::secrets::name::Class;
use crate::detect::secrets::text::{
    is_name_byte, is_quote, run_end, skip_blanks, skip_colours, starts_with, up_to,
};
use crate::detect::secrets::value::{SAMPLE, Syntax, is_secret};

/// What ends a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// A quote, after this many backslashes. JSON inside JSON has one.
    Quote(u8, usize),
    /// White space, or the punctuation before the next field.
    Word,
    /// As a word, or this byte: `&` in a query, `;` in a cookie, `<` in XML.
    WordOr(u8),
}

/// A value whose end has not been looked for yet.
#[derive(Clone, Copy)]
pub(super) struct Token {
    pub start: usize,
    pub ending: Ending,
}

impl Token {
    /// The value at `at`, inside its quotes if it has any.
    pub(super) fn at(line: &[u8], at: usize) -> Self {
        // Python, Rust and C# put a letter or a sign before some strings.
        let has_prefix = matches!(line[at..], [b'b' | b'u' | b'r' | b'@', b'"' | b'\'', ..]);
        let open = at + usize::from(has_prefix);
        let quote = run_end(up_to(line, open + 7), open, |byte| byte == b'\\');
        match line.get(quote) {
            Some(&byte) if is_quote(byte) => Self {
                start: skip_colours(line, quote + 1),
                ending: Ending::Quote(byte, quote - open),
            },
            _ => Self {
                start: at,
                ending: Ending::Word,
            },
        }
    }

    /// As [`Self::at`], inside what debug output wraps a string in: `Some("…")`, `[]string{"…"}`, `string(8) "…"`.
    pub(super) fn unwrapped(line: &[u8], at: usize) -> Option<Self> {
        let line = up_to(line, at + 64);
        let mut inner = at;
        for _ in 0..3 {
            let word = run_end(line, inner, |byte| {
                byte.is_ascii_alphabetic() || b"[]:".contains(&byte)
            });
            inner = match line.get(word) {
                Some(b'(') if line[inner..word] == *b"string" => {
                    skip_blanks(line, run_end(line, word, |byte| byte != b' '))
                }
                Some(b'(' | b'{') => word + 1,
                _ if line[inner..word] == *b"[" => skip_blanks(line, word),
                _ => return None,
            };
            let token = Self::at(line, inner);
            if token.is_quoted() {
                return Some(token);
            }
        }
        None
    }

    pub(super) fn is_quoted(self) -> bool {
        matches!(self.ending, Ending::Quote(..))
    }

    /// Steps over the scheme in a header's value, and says whether there was one.
    pub(super) fn skip_scheme(&mut self, line: &[u8]) -> bool {
        const SCHEMES: [&str; 10] = [
            "bearer ", "basic ", "token ", "bot ", "apikey ", "api-key ", "key ", "oauth ",
            "ssws ", "splunk ",
        ];
        let scheme = SCHEMES
            .iter()
            .find(|scheme| starts_with(&line[self.start..], scheme));
        self.start += scheme.map_or(0, |scheme| scheme.len());
        scheme.is_some()
    }

    /// The value's range if it is a secret. Only then is all of a long value read.
    pub(super) fn secret(self, line: &[u8], class: Class, syntax: Syntax) -> Option<Range<usize>> {
        let sample = self.start..self.end(up_to(line, self.start + 2 * SAMPLE));
        if !is_secret(&line[sample], class, syntax) {
            return None;
        }
        let end = self.end(line);
        let value = &line[self.start..end];
        // In binary data, a name and a few letters may meet by chance.
        let is_binary = !value.is_ascii()
            && std::str::from_utf8(up_to(value, 2 * SAMPLE))
                .is_err_and(|error| error.error_len().is_some());
        (!is_binary && !value.is_empty()).then_some(self.start..end)
    }

    pub(super) fn end(self, line: &[u8]) -> usize {
        match self.ending {
            Ending::Quote(quote, escapes) => quoted_end(line, self.start, quote, escapes),
            Ending::Word => word_end(line, self.start, b' '),
            Ending::WordOr(stop) => word_end(line, self.start, stop),
        }
    }
}

fn quoted_end(line: &[u8], start: usize, quote: u8, escapes: usize) -> usize {
    let mut backslashes = 0;
    for (at, &byte) in line.iter().enumerate().skip(start) {
        if byte == quote && (backslashes == escapes || backslashes % 2 == 0) {
            return at - backslashes.min(escapes);
        }
        if byte.is_ascii_control() {
            return at;
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    line.len()
}

fn word_end(line: &[u8], start: usize, stop: u8) -> usize {
    let mut end = start;
    // How many brackets the value has opened.
    let mut depth = 0_usize;
    while let Some(&byte) = line.get(end) {
        let rest = &line[end + 1..];
        let is_end = match byte {
            ..=b' ' | 0x7f | b'"' | b'`' => true,
            _ if byte == stop => true,
            // The text of an XML element has no fields.
            _ if stop == b'<' => false,
            b'\'' => !rest.first().is_some_and(u8::is_ascii_alphanumeric),
            b'\\' => matches!(
                rest.first(),
                None | Some(b'n' | b'r' | b't' | b'u' | b'"' | b'\\' | b' ')
            ),
            b'<' => rest.starts_with(b"/"),
            b',' | b';' => is_break(rest) || starts_field(rest),
            b'&' => starts_field(rest) || rest.starts_with(b"& "),
            b'(' | b'[' | b'{' => {
                depth += 1;
                false
            }
            b')' | b']' | b'}' if depth > 0 => {
                depth -= 1;
                false
            }
            b')' | b']' | b'}' => {
                let closers = run_end(up_to(rest, 8), 0, |byte| b")]},;".contains(&byte));
                is_break(&rest[closers..])
            }
            _ => false,
        };
        if is_end {
            break;
        }
        end += 1;
    }
    end
}

fn is_break(rest: &[u8]) -> bool {
    rest.first()
        .is_none_or(|&byte| byte <= b' ' || is_quote(byte))
}

/// Whether the next field starts here: `user=`, or `Initial Catalog=`.
fn starts_field(rest: &[u8]) -> bool {
    let end = run_end(up_to(rest, 32), 0, |byte| {
        is_name_byte(byte) && !byte.is_ascii_digit() || byte == b' '
    });
    end >= 2 && rest.get(end) == Some(&b'=')
}
