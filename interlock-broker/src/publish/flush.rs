//! Waits until the files and folders of a publish are on disk.

use std::collections::hash_map::Entry;
use std::fs::File;
use std::io;

use cap_std::fs::Dir;
use interlock_host::files::FileError;
use interlock_host::sys;
use rustc_hash::FxHashMap;

use super::target::ReadyChange;

/// Syncing a file system waits for every other program's writes too, so a few files are synced one by one.
const MAX_SYNCED_SINGLY: usize = 32;

pub(super) enum Flusher {
    /// With the folders that the current batch changes.
    EachFile(Vec<Dir>),
    /// With a folder on each, by its device.
    FileSystems(FxHashMap<u64, File>),
}

impl Flusher {
    pub(super) fn for_count(files: usize) -> Self {
        if files > MAX_SYNCED_SINGLY && cfg!(target_os = "linux") {
            Self::FileSystems(FxHashMap::default())
        } else {
            Self::EachFile(Vec::new())
        }
    }

    /// Notes a folder whose entries change, before anything is written there.
    pub(super) fn add_dir(&mut self, dir: &Dir) -> io::Result<()> {
        match self {
            Self::EachFile(dirs) => dirs.push(dir.try_clone()?),
            Self::FileSystems(known) => {
                let handle = sys::lock_handle(dir)?;
                let (device, _) = sys::inode(&handle.metadata()?).id;
                if let Entry::Vacant(new) = known.entry(device) {
                    new.insert(handle);
                }
            }
        }
        Ok(())
    }

    /// Notes a copy in one of the folders.
    pub(super) fn add_copy(&self, change: &ReadyChange<'_>) -> Result<(), FileError> {
        match self {
            Self::EachFile(_) => change.sync_copy(),
            Self::FileSystems(_) => Ok(()),
        }
    }

    /// Waits for the copies, and for the changes of earlier batches.
    pub(super) fn flush(&self) -> io::Result<()> {
        match self {
            Self::EachFile(_) => Ok(()),
            Self::FileSystems(known) => known.values().try_for_each(sys::sync_file_system),
        }
    }

    /// A batch's changes have been applied.
    pub(super) fn end_batch(&mut self) -> io::Result<()> {
        match self {
            Self::EachFile(dirs) => dirs.drain(..).try_for_each(|dir| sys::sync_dir(&dir)),
            Self::FileSystems(_) => Ok(()),
        }
    }
}
