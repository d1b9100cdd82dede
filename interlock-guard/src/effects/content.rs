//! The one way to a file's content while a call is judged.
//!
//! A verdict that depended on the content of a file that the actor may not read would reveal that
//! content, one guess at a time.

use std::path::Path;

use super::exposure::{Exposure, SecretFinder, Source};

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

    /// Whether nothing is at this path, as far as the actor may know.
    fn is_absent(&self, file: &Path) -> bool;

    /// The lines of a file of settings, each cut at its `=`. It is unknown if that would leave a
    /// value. A file that the actor may read once a person agrees counts too.
    fn keys(&self, file: &Path) -> Content;

    /// What printing a file would expose, if anything. Of a file that the actor may read only once
    /// a person agrees, this holds no more than its keys and its masked lines.
    fn exposure(&self, file: &Path, find: SecretFinder<'_>) -> Option<Exposure>;
}

/// A gate that opens no file.
pub(crate) struct NoContent;

impl ContentGate for NoContent {
    fn content(&self, _: &Path) -> Content {
        Content::Unknown
    }

    fn is_absent(&self, _: &Path) -> bool {
        false
    }

    fn keys(&self, _: &Path) -> Content {
        Content::Unknown
    }

    fn exposure(&self, file: &Path, _: SecretFinder<'_>) -> Option<Exposure> {
        Some(Exposure::opaque(Source::UncheckedFile(file.into())))
    }
}
