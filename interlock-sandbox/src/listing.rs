//! All that the planner may know about the files.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use interlock_host::git::Merged;
use interlock_host::project;
use interlock_host::sys::{self, Inode};

/// What is at a path, without following a symlink.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileKind {
    Folder,
    Symlink,
    /// Anything else.
    File,
}

impl From<fs::FileType> for FileKind {
    fn from(found: fs::FileType) -> Self {
        match (found.is_dir(), found.is_symlink()) {
            (true, _) => Self::Folder,
            (_, true) => Self::Symlink,
            _ => Self::File,
        }
    }
}

type Entry = Option<(FileKind, Inode)>;

/// The file system, with each path looked at once, although one plan asks about the same folders many times.
pub(super) struct Listing<'r> {
    /// The default branch. Without it every path counts as merged.
    merged: Option<Merged<'r>>,
    entries: RefCell<FxHashMap<OsString, Entry>>,
}

fn look_at(path: &Path) -> Entry {
    path.symlink_metadata()
        .ok()
        .map(|found| (found.file_type().into(), sys::inode(&found)))
}

impl<'r> Listing<'r> {
    pub fn new(merged: Option<Merged<'r>>) -> Self {
        Self {
            merged,
            entries: RefCell::default(),
        }
    }

    pub fn kind(&self, path: &Path) -> Option<FileKind> {
        let entry = *self
            .entries
            .borrow_mut()
            .entry(path.into())
            .or_insert_with(|| look_at(path));
        entry.map(|(kind, _)| kind)
    }

    /// This is asked once of every file in a protected tree, so the answer is not kept.
    pub fn inode(&self, path: &Path) -> Option<Inode> {
        let known = self.entries.borrow().get(path.as_os_str()).copied();
        known
            .unwrap_or_else(|| look_at(path))
            .map(|(_, inode)| inode)
    }

    pub fn children(&self, folder: &Path) -> Vec<(OsString, FileKind)> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?.into())))
            .collect()
    }

    /// A path with every symlink followed.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        project::resolve_with(path, |real| match self.kind(real)? {
            FileKind::Symlink => real.read_link().ok(),
            _ => None,
        })
    }

    /// Whether a path, from the root of a work tree, is on the default branch.
    pub fn is_merged(&self, relative: &Path) -> bool {
        self.merged
            .as_ref()
            .is_none_or(|merged| merged.contains(relative))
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
        for (link, target) in [
            ("link", "real/inner"),
            ("dangling", "absent"),
            ("loop", "loop"),
        ] {
            std::os::unix::fs::symlink(target, at(link)).unwrap();
        }
        let listing = Listing::new(None);
        for path in [
            "link",
            "link/new",
            "link/../inner",
            "dangling/new",
            "loop/new",
            "link",
        ]
        .map(at)
        {
            assert_eq!(listing.resolve(&path), project::resolve(&path));
            assert_eq!(
                listing.kind(&path).zip(listing.inode(&path)),
                look_at(&path)
            );
        }
    }
}
