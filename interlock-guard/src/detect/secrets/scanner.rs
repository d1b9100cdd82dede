//! Finds secrets by value, by form and by context.

use std::borrow::Cow;

use super::reader::{Input, Reader};
use super::{KnownValues, MaskingStream, Secret, colour};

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
        Reader::default().advance(text, Input::Complete, &mut found);
        self.known.find(text, &mut found);
        colour::find_interrupted(text, |line, found| self.known.find(line, found), &mut found);
        merged(found)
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
        Cow::Owned(replace(text, &found))
    }

    /// Masks a text that arrives in pieces.
    pub fn stream(&self) -> MaskingStream<'_> {
        MaskingStream::new(&self.known)
    }
}

/// Findings in order, with those that overlap joined under the kind of the first.
pub(super) fn merged(mut found: Vec<Secret>) -> Vec<Secret> {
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

/// A text with a mask in the place of each of some merged findings.
pub(super) fn replace(text: &str, found: &[Secret]) -> String {
    let mut masked = Vec::with_capacity(text.len());
    let mut done = 0;
    for secret in found {
        masked.extend_from_slice(&text.as_bytes()[done..secret.range.start]);
        secret.write_mask(&mut masked);
        done = secret.range.end;
    }
    masked.extend_from_slice(&text.as_bytes()[done..]);
    String::from_utf8_lossy(&masked).into_owned()
}
