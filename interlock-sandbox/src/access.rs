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

/// As [`Path::starts_with`], for two tidy absolute paths. Comparing bytes is many times quicker.
pub(crate) fn is_within(path: &Path, dir: &Path) -> bool {
    let [path, dir] = [path, dir].map(|path| path.as_os_str().as_encoded_bytes());
    let is_separator = |byte: &u8| std::path::is_separator((*byte).into());
    match path.strip_prefix(dir) {
        Some(rest) => rest.first().is_none_or(is_separator) || dir.last().is_some_and(is_separator),
        None => false,
    }
}

/// These paths in order, less each that lies beneath another.
pub fn outermost<P: AsRef<Path> + Ord>(paths: impl IntoIterator<Item = P>) -> Vec<P> {
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.sort_unstable();
    paths.dedup_by(|inner, outer| inner.as_ref().starts_with(outer.as_ref()));
    paths
}
