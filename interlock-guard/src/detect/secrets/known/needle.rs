//! One spelling of a known value, and whether a text has it at some place.

use std::ops::Range;

use base64ct::{Base64Unpadded, Encoding};

use super::escapes::{Depth, Escape, NoEscape};

/// A line break is taken to wrap base64 if this many of its characters come before it.
const WRAPPED_RUN: usize = 16;

/// Bytes to look for. Any of them but a letter or a digit may be escaped in the text.
pub(super) struct Needle {
    pub(super) bytes: Vec<u8>,
    /// The position of its value.
    pub(super) value: usize,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Plain,
    /// The characters that depend on the value alone. The one before and the one after may hold
    /// a few of its bits, with those of whatever was encoded beside it.
    Base64 {
        shares_start: bool,
        shares_end: bool,
    },
}

/// What a text has at the place where a needle may start. The fullest match is the greatest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    No,
    /// Its start, and then the text ends.
    Unfinished,
    /// All of it, up to here.
    Whole(usize),
}

impl Needle {
    /// Adds each spelling of the value at this position.
    pub(super) fn add_all(bytes: &[u8], value: usize, needles: &mut Vec<Self>) {
        let mut add = |bytes, form| needles.push(Self { bytes, value, form });
        add(bytes.to_vec(), Form::Plain);
        if bytes.contains(&b' ') {
            let as_in_forms = |&byte| if byte == b' ' { b'+' } else { byte };
            add(bytes.iter().map(as_in_forms).collect(), Form::Plain);
        }
        let padded = [&[0, 0], bytes].concat();
        for offset in 0..3_usize {
            let encoded = Base64Unpadded::encode_string(&padded[2 - offset..]);
            let end_bit = (offset + bytes.len()) * 8;
            let own = &encoded[(offset * 8).div_ceil(6)..end_bit / 6];
            let form = Form::Base64 {
                shares_start: offset > 0,
                shares_end: !end_bit.is_multiple_of(6),
            };
            add(own.into(), form);
            if memchr::memchr2(b'+', b'/', own.as_bytes()).is_some() {
                add(own.bytes().map(url_safe).collect(), form);
            }
        }
    }

    pub(super) fn match_at(&self, text: &[u8], start: usize) -> Match {
        // The value may itself hold what looks like an escape.
        let unescaped = if text[start..].starts_with(&self.bytes) {
            Match::Whole(start + self.bytes.len())
        } else if self.bytes.starts_with(&text[start..]) {
            Match::Unfinished
        } else {
            Match::No
        };
        unescaped
            .max(self.match_escaped(text, start, Depth::Once))
            .max(self.match_escaped(text, start, Depth::Twice))
    }

    fn match_escaped(&self, text: &[u8], start: usize, depth: Depth) -> Match {
        let mut at = start;
        let mut wanted = self.bytes.as_slice();
        while let Some(&next) = wanted.first() {
            let Some(&byte) = text.get(at) else {
                return Match::Unfinished;
            };
            if !next.is_ascii_alphanumeric() {
                match Escape::at_start(&text[at..], depth) {
                    Ok(escape) if wanted.starts_with(escape.bytes()) => {
                        at += escape.width;
                        wanted = &wanted[escape.bytes().len()..];
                        continue;
                    }
                    Err(NoEscape::CutShort) => return Match::Unfinished,
                    _ => {}
                }
            }
            if byte == next {
                at += 1;
                wanted = &wanted[1..];
            } else if self.form != Form::Plain
                && at > start
                && let Some(width) = wrap_at(text, at)
            {
                at += width;
            } else {
                return Match::No;
            }
        }
        Match::Whole(at)
    }

    /// Where the mask starts, for a match that starts here.
    pub(super) fn mask_start(&self, text: &[u8], start: usize) -> usize {
        match self.form {
            Form::Base64 {
                shares_start: true, ..
            } if text[..start].last().is_some_and(is_base64) => start - 1,
            _ => start,
        }
    }

    /// Whether the mask takes in what follows the match.
    pub(super) fn shares_end(&self) -> bool {
        matches!(self.form, Form::Base64 { shares_end, .. } if shares_end)
    }

    /// What the mask covers, for a whole match.
    pub(super) fn mask_range(&self, text: &[u8], matched: Range<usize>) -> Range<usize> {
        let mut end = matched.end;
        if self.shares_end() && text.get(end).is_some_and(is_base64) {
            end += 1;
            let padding = text[end..].iter().take(2).take_while(|byte| **byte == b'=');
            end += padding.count();
        }
        self.mask_start(text, matched.start)..end
    }
}

/// The width of the line break at this place, if it may wrap base64. It may be escaped, or cut short.
pub(super) fn wrap_at(text: &[u8], at: usize) -> Option<usize> {
    let width = match &text[at..] {
        [b'\\', b'r', b'\\', b'n', ..] => 4,
        [b'\r', b'\n', ..] | [b'\\', b'n', ..] => 2,
        [b'\n', ..] | [b'\r' | b'\\'] => 1,
        _ => return None,
    };
    let line_end = &text[at.saturating_sub(WRAPPED_RUN)..at];
    line_end.iter().rev().all(is_base64).then_some(width)
}

/// Whether a space comes shortly before this place, so that no base64 wraps there. That is so at
/// the end of most lines, and is quick to see.
#[inline(always)]
pub(super) fn follows_words(text: &[u8], at: usize) -> bool {
    let Some(line_end) = text[..at].last_chunk::<WRAPPED_RUN>() else {
        return false;
    };
    // Taking a one from each byte borrows from the top bit only where a byte was zero.
    const ONES: u128 = u128::MAX / 0xff;
    let spaces_zeroed = u128::from_le_bytes(*line_end) ^ (ONES * b' ' as u128);
    spaces_zeroed.wrapping_sub(ONES) & !spaces_zeroed & (ONES << 7) != 0
}

fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
}

fn url_safe(byte: u8) -> u8 {
    match byte {
        b'+' => b'-',
        b'/' => b'_',
        other => other,
    }
}
