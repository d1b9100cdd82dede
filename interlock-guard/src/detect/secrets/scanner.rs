//! Finds secrets by value, by form and by context.

use std::borrow::Cow;
use std::ops::Range;

use super::{KnownValues, MaskingStream};
use crate::detect::MASK;

/// A secret in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// The value and nothing more.
    pub range: Range<usize>,
    /// The word in its mask.
    pub kind: Cow<'static, str>,
}

/// Finds secrets. The default one knows no values, and goes by form and context alone.
#[derive(Default)]
pub struct Scanner {
    known: KnownValues,
}

impl Scanner {
    /// A scanner that also finds these values.
    pub fn new(known: KnownValues) -> Self {
        Self { known }
    }

    /// The secrets in a text, sorted and disjoint.
    pub fn find(&self, text: &[u8]) -> Vec<Secret> {
        let mut found = Vec::new();
        let mut offset = 0;
        for chunk in text.utf8_chunks() {
            for (range, kind) in super::find(chunk.valid()) {
                found.push(Secret {
                    range: offset + range.start..offset + range.end,
                    kind: kind.into(),
                });
            }
            offset += chunk.valid().len() + chunk.invalid().len();
        }
        self.known.find(text, &mut found);
        found.sort_by_key(|secret| secret.range.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            if overlaps {
                kept.range.end = kept.range.end.max(next.range.end);
            }
            overlaps
        });
        found
    }

    /// Whether a text holds a secret.
    pub fn has_secret(&self, text: &[u8]) -> bool {
        !self.find(text).is_empty()
    }

    /// A text with a mask in the place of each secret.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let found = self.find(text.as_bytes());
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = Vec::new();
        write_masked(text.as_bytes(), &found, &mut masked);
        Cow::Owned(String::from_utf8_lossy(&masked).into_owned())
    }

    /// Masks a text that arrives in pieces.
    pub fn stream(&self) -> MaskingStream<'_> {
        MaskingStream::new(self)
    }
}

pub(super) fn write_masked(text: &[u8], found: &[Secret], out: &mut Vec<u8>) {
    let mut done = 0;
    for secret in found {
        out.extend_from_slice(&text[done..secret.range.start]);
        out.extend_from_slice(format!("{MASK}{}]", secret.kind).as_bytes());
        done = secret.range.end;
    }
    out.extend_from_slice(&text[done..]);
}
