//! What a confined command can do with a path.

use std::path::Path;

use serde::Serialize;

/// What a confined command can do with a path, in rising strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// Anything.
    Writable,
    /// Read it.
    ReadOnly,
    /// Nothing.
    Hidden,
}

/// These paths in order, less each that lies beneath another.
pub fn outermost<P: AsRef<Path> + Ord>(paths: impl IntoIterator<Item = P>) -> Vec<P> {
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.sort_unstable();
    paths.dedup_by(|inner, outer| inner.as_ref().starts_with(outer.as_ref()));
    paths
}
