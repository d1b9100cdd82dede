//! Secrets whose values are known, in any of their spellings: as they are, escaped for a URL or for
//! JSON, and in base64.

mod escapes;
mod index;
mod needle;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::escapes::{Depth, Escape};
use self::index::{HEAD_BYTES, Index};
use self::needle::{Match, Needle, follows_words, wrap_at};
use super::secret::Secret;
use crate::detect::mask::MASK;

/// The most bytes that one byte takes once it is escaped, as in `\\u0026`.
const MAX_ESCAPE_BYTES: usize = 7;
/// No mask's kind is longer.
const MAX_KIND_BYTES: usize = 64;

/// Values to mask wherever they appear. They live in memory alone.
#[derive(Default)]
pub struct KnownValues {
    /// The word in the mask of each value.
    kinds: Vec<String>,
    needles: Vec<Needle>,
    index: Option<Index>,
}

impl KnownValues {
    /// A shorter value would be found in other text by chance.
    pub const MIN_BYTES: usize = HEAD_BYTES;

    /// These values, each with the word for its mask. One that is too short is left out.
    pub fn new(values: impl IntoIterator<Item = (Vec<u8>, String)>) -> Self {
        let mut kinds = Vec::new();
        let mut needles = Vec::new();
        for (value, kind) in values {
            if value.len() >= Self::MIN_BYTES {
                Needle::add_all(&value, kinds.len(), &mut needles);
                kinds.push(kind);
            }
        }
        let index = (!needles.is_empty()).then(|| Index::new(&needles));
        Self {
            kinds,
            needles,
            index,
        }
    }

    /// Adds each place where a value appears, in any order.
    pub fn find(&self, text: &[u8], found: &mut Vec<Secret>) {
        self.candidates(text, &mut |start, needle| {
            if let Match::Whole(end) = needle.match_at(text, start)
                && !is_in_mask(text, start..end)
            {
                found.push(Secret {
                    range: needle.mask_range(text, start..end),
                    kind: self.kinds[needle.value].clone().into(),
                });
            }
        });
    }

    /// The start of the longest tail of a text that begins a value and does not complete it.
    pub fn unfinished_at(&self, text: &[u8]) -> Option<usize> {
        let longest = self.needles.iter().map(|needle| needle.bytes.len()).max()?;
        let mut earliest = text.len();
        let mut try_at = |start: usize, needle: &Needle| {
            let may_go_on = match needle.match_at(text, start) {
                Match::Whole(end) => {
                    needle.shares_end() && needle.mask_range(text, start..end).end == text.len()
                }
                Match::Unfinished => true,
                Match::No => false,
            };
            if may_go_on {
                earliest = earliest.min(needle.mask_start(text, start));
            }
        };
        let reach = text.len().saturating_sub(longest * MAX_ESCAPE_BYTES);
        self.candidates(&text[reach..], &mut |start, needle| {
            try_at(reach + start, needle);
        });
        // The index finds no head that is itself cut short.
        let near = text.len().saturating_sub(HEAD_BYTES * MAX_ESCAPE_BYTES);
        let is_plain = |byte: &u8| !matches!(byte, b'%' | b'\\' | b'\r' | b'\n');
        let mut plain_run = 0;
        for start in (near..text.len()).rev() {
            plain_run = if is_plain(&text[start]) {
                plain_run + 1
            } else {
                0
            };
            if plain_run >= HEAD_BYTES + MAX_ESCAPE_BYTES {
                break;
            }
            for needle in &self.needles {
                if needle.bytes[0] == text[start] || matches!(text[start], b'%' | b'\\') {
                    try_at(start, needle);
                }
            }
        }
        (earliest < text.len()).then_some(earliest)
    }

    /// Visits each place where a needle may start.
    fn candidates(&self, text: &[u8], visit: &mut dyn FnMut(usize, &Needle)) {
        let Some(index) = &self.index else { return };
        index.candidates(text, &mut |start, needle| {
            visit(start, &self.needles[needle]);
        });
        // An escape or a line break in a head hides it from the index, so each is mended first.
        let mut mended = Vec::new();
        for found in memchr::memchr3_iter(b'%', b'\\', b'\n', text) {
            let (at, depths): (_, &[Depth]) = match text[found..] {
                [b'\n', ..] if follows_words(text, found) => continue,
                [b'\n', ..] if text[..found].ends_with(b"\r") => (found - 1, &[Depth::Once]),
                [b'\\', b'"', ..] if !index.is_in_a_head(b'"') => continue,
                [b'%', b'2', b'5', ..] | [b'\\', b'\\', ..] => {
                    (found, &[Depth::Once, Depth::Twice])
                }
                _ => (found, &[Depth::Once]),
            };
            for &depth in depths {
                let may_be_in_head = wrap_at(text, at).is_some()
                    || Escape::at_start(&text[at..], depth)
                        .is_ok_and(|escape| index.is_in_a_head(escape.bytes()[0]));
                if !may_be_in_head {
                    continue;
                }
                let from = at.saturating_sub(HEAD_BYTES - 1);
                mended.clear();
                mended.extend_from_slice(&text[from..at]);
                push_unescaped_head(text, at, depth, &mut mended);
                index.candidates(&mended, &mut |start, needle| {
                    if from + start <= at {
                        visit(from + start, &self.needles[needle]);
                    }
                });
            }
        }
    }
}

/// Appends enough of a text from this place to finish any head, without its escapes and wraps.
fn push_unescaped_head(text: &[u8], mut at: usize, depth: Depth, out: &mut Vec<u8>) {
    let enough = out.len() + HEAD_BYTES;
    while out.len() < enough && at < text.len() {
        if let Some(width) = wrap_at(text, at) {
            at += width;
        } else if let Ok(escape) = Escape::at_start(&text[at..], depth) {
            out.extend_from_slice(escape.bytes());
            at += escape.width;
        } else {
            out.push(text[at]);
            at += 1;
        }
    }
}

/// Whether a match is part of a mask's kind, which must not be masked again.
fn is_in_mask(text: &[u8], matched: Range<usize>) -> bool {
    let is_in_kind = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'-';
    let before = text[..matched.start].iter().rev().take(MAX_KIND_BYTES);
    let kind_start = matched.start - before.take_while(is_in_kind).count();
    let kind = text[kind_start..].iter().take(MAX_KIND_BYTES);
    let kind_end = kind_start + kind.take_while(is_in_kind).count();
    text[..kind_start].ends_with(MASK.as_bytes())
        && kind_end >= matched.end
        && text.get(kind_end) == Some(&b']')
}
