//! All that the planner may know about the files.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::git::Merged;
use crate::project;
use crate::sys::{self, Inode};

/// What is at a path, without following a symlink.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A folder.
    Folder,
    /// A symlink.
    Symlink,
    /// Anything else.
    File,
}

/// A directory listing.
pub trait Listing {
    /// What is at a path.
    fn entry(&self, path: &Path) -> Option<(FileKind, Inode)>;
    /// What is in a folder.
    fn children(&self, folder: &Path) -> Vec<(OsString, FileKind)>;
    /// A path with every symlink followed.
    fn resolve(&self, path: &Path) -> PathBuf;
    /// Whether a path, from the root of a work tree, is on the default branch.
    fn is_merged(&self, relative: &Path) -> bool;
}

/// The file system as it is.
pub struct RealFiles<'r> {
    /// The default branch. Without it every path counts as merged.
    pub merged: Option<Merged<'r>>,
}

fn kind_of(found: fs::FileType) -> FileKind {
    match (found.is_dir(), found.is_symlink()) {
        (true, _) => FileKind::Folder,
        (_, true) => FileKind::Symlink,
        _ => FileKind::File,
    }
}

impl Listing for RealFiles<'_> {
    fn entry(&self, path: &Path) -> Option<(FileKind, Inode)> {
        path.symlink_metadata().ok().map(|found| (kind_of(found.file_type()), sys::inode(&found)))
    }

    fn children(&self, folder: &Path) -> Vec<(OsString, FileKind)> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.file_name(), kind_of(entry.file_type().ok()?)))).collect()
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        project::resolve(path)
    }

    fn is_merged(&self, relative: &Path) -> bool {
        self.merged.as_ref().is_none_or(|merged| merged.contains(relative))
    }
}

/// The file system, with each path looked at once, although one plan asks about the same folders many times.
pub(super) struct Remembered<'r> {
    listing: RealFiles<'r>,
    entries: RefCell<FxHashMap<OsString, Option<(FileKind, Inode)>>>,
}

impl<'r> Remembered<'r> {
    pub fn new(listing: RealFiles<'r>) -> Self {
        Self { listing, entries: RefCell::default() }
    }
}

impl Listing for Remembered<'_> {
    fn entry(&self, path: &Path) -> Option<(FileKind, Inode)> {
        *self.entries.borrow_mut().entry(path.into()).or_insert_with(|| self.listing.entry(path))
    }

    fn children(&self, folder: &Path) -> Vec<(OsString, FileKind)> {
        self.listing.children(folder)
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        project::resolve_with(path, |real| match self.entry(real)? {
            (FileKind::Symlink, _) => real.read_link().ok(),
            _ => None,
        })
    }

    fn is_merged(&self, relative: &Path) -> bool {
        self.listing.is_merged(relative)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn remembering_changes_no_answer() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::create_dir_all(at("real/inner")).unwrap();
        for (link, target) in [("link", "real/inner"), ("dangling", "absent"), ("loop", "loop")] {
            std::os::unix::fs::symlink(target, at(link)).unwrap();
        }
        let (plain, remembered) = (RealFiles { merged: None }, Remembered::new(RealFiles { merged: None }));
        for path in ["link", "link/new", "link/../inner", "dangling/new", "loop/new", "link"].map(at) {
            assert_eq!(remembered.resolve(&path), plain.resolve(&path));
            assert_eq!(remembered.entry(&path).map(|(kind, _)| kind), plain.entry(&path).map(|(kind, _)| kind));
        }
    }
}
