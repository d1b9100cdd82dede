//! What a tree or the index records about a file.

use git2::{IndexEntry, IndexTime, TreeEntry};
use serde::{Deserialize, Serialize};

use super::object_id::ObjectId;

/// What kind of file git records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileMode {
    /// A regular file.
    Plain,
    /// A regular file that may be run.
    Executable,
    /// A symlink, whose content is its target.
    Symlink,
    /// A submodule, whose id is that of a commit in another repository.
    Submodule,
}

impl FileMode {
    /// Whether it is neither a symlink nor a submodule.
    pub fn is_regular(self) -> bool {
        matches!(self, Self::Plain | Self::Executable)
    }

    /// The mode with these bits, which libgit2 has normalized. It is `None` for a folder.
    pub(super) fn from_bits(bits: u32) -> Option<Self> {
        let modes = [
            Self::Plain,
            Self::Executable,
            Self::Symlink,
            Self::Submodule,
        ];
        modes
            .into_iter()
            .find(|mode| u32::from(mode.to_libgit2()) == bits)
    }

    pub(super) fn to_libgit2(self) -> git2::FileMode {
        match self {
            Self::Plain => git2::FileMode::Blob,
            Self::Executable => git2::FileMode::BlobExecutable,
            Self::Symlink => git2::FileMode::Link,
            Self::Submodule => git2::FileMode::Commit,
        }
    }
}

/// A file in a tree or in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TreeFile {
    /// Its content.
    pub id: ObjectId,
    /// Its kind.
    pub mode: FileMode,
}

impl TreeFile {
    /// The file that an entry of a tree records. It is `None` for a folder.
    pub(super) fn of(entry: &TreeEntry<'_>) -> Option<Self> {
        Some(Self {
            id: ObjectId::from(entry.id()),
            mode: FileMode::from_bits(entry.filemode().cast_unsigned())?,
        })
    }

    /// An index entry that knows nothing of the file in the work tree.
    pub(super) fn index_entry(self, path: Vec<u8>) -> IndexEntry {
        IndexEntry {
            path,
            id: self.id.oid(),
            mode: self.mode.to_libgit2().into(),
            ctime: IndexTime::new(0, 0),
            mtime: IndexTime::new(0, 0),
            dev: 0,
            ino: 0,
            uid: 0,
            gid: 0,
            file_size: 0,
            flags: 0,
            flags_extended: 0,
        }
    }
}
