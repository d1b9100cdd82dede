//! What one path held at one moment.

use std::fmt;
use std::path::PathBuf;

use interlock_host::git::ObjectId;
use serde::{Deserialize, Serialize};

use super::objects::ContentId;
use super::tree_path::raw_bytes;

/// One version of a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Version {
    /// A file whose bytes the store has.
    Saved {
        /// Its bytes.
        content: ContentId,
        /// Its permission bits.
        mode: u32,
        /// Its length.
        size: u64,
    },
    /// A file whose bytes a commit has.
    Committed {
        /// Git's id for them.
        blob: ObjectId,
        /// Its permission bits.
        mode: u32,
        /// Its length in the work tree, where git may have changed its line ends.
        size: u64,
    },
    /// A symlink.
    Link {
        /// Where it leads.
        #[serde(with = "raw_bytes")]
        target: Vec<u8>,
    },
    /// A folder. Its entries have versions of their own.
    Dir {
        /// Its permission bits.
        mode: u32,
    },
    /// Something that could not be saved.
    Unsaved(UnsavedReason),
}

impl Version {
    /// The content that the store must keep for it.
    pub(super) fn content(&self) -> Option<ContentId> {
        match self {
            Self::Saved { content, .. } => Some(*content),
            _ => None,
        }
    }

    /// Whether it is a folder.
    pub fn is_dir(&self) -> bool {
        matches!(self, Self::Dir { .. })
    }
}

/// Why a file or a folder was not saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnsavedReason {
    /// It is over the limit for one file.
    TooLarge,
    /// Smaller files have used up the work tree's share of the store.
    NoRoom,
    /// The system does not let it be read.
    Unreadable,
    /// The scan ran out of time before it. The next one goes on.
    OutOfTime,
}

impl fmt::Display for UnsavedReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge => "too large",
            Self::NoRoom => "no room left for this project",
            Self::Unreadable => "unreadable",
            Self::OutOfTime => "not reached in time",
        })
    }
}

/// A file, or a folder with all that is in it, that a checkpoint does not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsaved {
    /// Its absolute path.
    pub path: PathBuf,
    /// Why.
    pub reason: UnsavedReason,
    /// Whether no earlier scan has reported it.
    pub is_news: bool,
}
