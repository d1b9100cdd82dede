//! A finding.

use std::borrow::Cow;
use std::ops::Range;

use crate::detect::mask::MASK;

/// A secret in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// The value and nothing more.
    pub range: Range<usize>,
    /// The word in its mask.
    pub kind: Cow<'static, str>,
}

impl Secret {
    pub(super) fn new(range: Range<usize>, kind: &'static str) -> Self {
        Self {
            range,
            kind: kind.into(),
        }
    }

    pub(super) fn write_mask(&self, out: &mut Vec<u8>) {
        for part in [MASK, &self.kind, "]"] {
            out.extend_from_slice(part.as_bytes());
        }
    }
}
