//! The one way to a file's content while a call is judged.
//!
//! A verdict that depended on the content of a file that the actor may not read would reveal that
//! content, one guess at a time.

use std::path::Path;

/// What a verdict may know of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// All of it, with U+FFFD in place of what is not UTF-8.
    Text(String),
    /// There is no regular file at that path.
    Absent,
    /// It is kept from the actor, cannot be read, or is too large. The caller must assume the worst.
    Unknown,
}

/// Gives the content of the files that the actor may read.
pub(crate) trait ContentGate {
    /// The content of the file at this absolute path.
    fn content(&self, file: &Path) -> Content;
}

/// A gate that opens no file.
pub(crate) struct NoContent;

impl ContentGate for NoContent {
    fn content(&self, _: &Path) -> Content {
        Content::Unknown
    }
}
