//! The value that takes the place of an answer that could not be had.

use std::fmt;
use std::path::Path;

use interlock_host::git::GitError;

/// The most directory entries that are looked at beneath one folder.
pub(crate) const MAX_ENTRIES: usize = 30_000;

/// A fact that a verdict needs and that could not be read. Its text says what and why.
///
/// It must never be turned into an empty list, which would let the call pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Unknown(String);

impl Unknown {
    pub(crate) fn new(why: impl fmt::Display) -> Self {
        Self(why.to_string())
    }

    /// A walk through this folder has reached [`MAX_ENTRIES`].
    pub(crate) fn too_many_entries(dir: &Path) -> Self {
        Self(format!(
            "{} has more than {MAX_ENTRIES} entries",
            dir.display()
        ))
    }
}

impl From<GitError> for Unknown {
    fn from(error: GitError) -> Self {
        Self::new(error)
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
