//! Noticing that a file has changed, without reading it.

use std::path::Path;

use crate::sys;

/// What changes whenever a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    inode: sys::Inode,
    length: u64,
    changed_at: (i64, i64),
}

impl FileStamp {
    /// The stamp of a file, or `None` if the file cannot be reached.
    pub fn of(path: &Path) -> Option<Self> {
        let found = path.metadata().ok()?;
        Some(Self {
            inode: sys::inode(&found),
            length: found.len(),
            changed_at: sys::changed_at(&found),
        })
    }
}
