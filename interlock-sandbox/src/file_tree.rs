//! All that planning may know about the files.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use interlock_host::paths::{PathKind, RealPath, RepoPath};
use interlock_host::sys::{self, Inode};
use rustc_hash::FxHashMap;

use crate::merges::Merges;

/// What is at a path, without following a symlink.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A folder.
    Dir,
    /// A symlink.
    Symlink,
    /// Anything else.
    File,
}

impl From<fs::FileType> for FileKind {
    fn from(found: fs::FileType) -> Self {
        if found.is_dir() {
            Self::Dir
        } else if found.is_symlink() {
            Self::Symlink
        } else {
            Self::File
        }
    }
}

impl From<FileKind> for PathKind {
    fn from(kind: FileKind) -> Self {
        match kind {
            FileKind::Dir => Self::Dir,
            FileKind::Symlink | FileKind::File => Self::File,
        }
    }
}

/// A tree of files. `None` and an empty list mean that nothing is there, and never that it cannot be seen.
pub(crate) trait FileTree {
    fn kind(&self, path: &Path) -> io::Result<Option<FileKind>>;

    fn inode(&self, path: &Path) -> io::Result<Option<Inode>>;

    fn children(&self, dir: &Path) -> io::Result<Vec<(OsString, FileKind)>>;

    /// Where a symlink leads. It is `None` for all that this user could not follow as one.
    fn link_target(&self, path: &Path) -> Option<PathBuf>;

    /// Whether a path is known to be another user's, so that this one cannot change its mode.
    fn is_another_users(&self, path: &Path) -> bool;

    /// Whether a path may be on the default branch. In doubt it is, which keeps it protected.
    fn may_be_merged(&self, path: &RepoPath) -> bool;

    /// An absolute path with every symlink followed.
    fn resolve(&self, path: &Path) -> RealPath {
        RealPath::resolve_with(path, |real| self.link_target(real))
    }
}

/// This host's files, for as long as one question takes.
pub(crate) struct Disk<'m> {
    merges: &'m Merges,
    /// Whether the default branch may have moved since `merges` read it.
    is_later: bool,
    /// One plan asks about the same folders many times.
    kinds: RefCell<FxHashMap<OsString, Option<FileKind>>>,
}

impl<'m> Disk<'m> {
    pub(crate) fn new(merges: &'m Merges) -> Self {
        Self {
            merges,
            is_later: false,
            kinds: RefCell::default(),
        }
    }

    /// The files in the middle of a run.
    pub(crate) fn later(merges: &'m Merges) -> Self {
        Self {
            is_later: true,
            ..Self::new(merges)
        }
    }
}

/// Turns the errors that mean "nothing is there" into `None`.
fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

impl FileTree for Disk<'_> {
    fn kind(&self, path: &Path) -> io::Result<Option<FileKind>> {
        if let Some(known) = self.kinds.borrow().get(path.as_os_str()) {
            return Ok(*known);
        }
        let kind = if_present(path.symlink_metadata())?.map(|found| found.file_type().into());
        self.kinds.borrow_mut().insert(path.into(), kind);
        Ok(kind)
    }

    fn inode(&self, path: &Path) -> io::Result<Option<Inode>> {
        Ok(if_present(path.symlink_metadata())?.map(|found| sys::inode(&found)))
    }

    fn children(&self, dir: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        let mut children = Vec::new();
        let Some(entries) = if_present(fs::read_dir(dir))? else {
            return Ok(children);
        };
        for entry in entries {
            // A build that is under way may remove a folder or a file while it is being listed.
            let Some(entry) = if_present(entry)? else {
                break;
            };
            if let Some(kind) = if_present(entry.file_type())? {
                children.push((entry.file_name(), kind.into()));
            }
        }
        Ok(children)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        match self.kind(path) {
            Ok(Some(FileKind::Symlink)) => path.read_link().ok(),
            _ => None,
        }
    }

    #[cfg(unix)]
    fn is_another_users(&self, path: &Path) -> bool {
        use std::os::unix::fs::MetadataExt;
        let user = nix::unistd::geteuid().as_raw();
        path.symlink_metadata()
            .is_ok_and(|found| found.uid() != user)
    }

    #[cfg(not(unix))]
    fn is_another_users(&self, _: &Path) -> bool {
        false
    }

    fn may_be_merged(&self, path: &RepoPath) -> bool {
        if self.is_later {
            self.merges.may_hold_now(path)
        } else {
            self.merges.may_hold(path)
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_disk_tells_what_is_absent_from_what_it_cannot_see() {
        let dir = tempfile::tempdir().unwrap();
        let at = |name: &str| dir.path().join(name);
        fs::create_dir_all(at("real/inner")).unwrap();
        fs::write(at("file"), "").unwrap();
        for (link, target) in [
            ("link", "real/inner"),
            ("dangling", "absent"),
            ("loop", "loop"),
        ] {
            std::os::unix::fs::symlink(target, at(link)).unwrap();
        }
        let merges = Merges::new(&RealPath::resolve(dir.path()));
        let disk = Disk::new(&merges);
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
            assert_eq!(disk.resolve(&path), RealPath::resolve(&path));
        }
        assert_eq!(disk.kind(&at("link")).unwrap(), Some(FileKind::Symlink));
        assert_eq!(disk.kind(&at("file/new")).unwrap(), None);
        assert_eq!(disk.children(&at("absent")).unwrap(), []);
        assert_eq!(
            disk.children(&at("real")).unwrap(),
            [("inner".into(), FileKind::Dir)]
        );
        assert!(disk.kind(&at("loop/new")).is_err());
        assert!(disk.children(&at("loop")).is_err());
    }
}
