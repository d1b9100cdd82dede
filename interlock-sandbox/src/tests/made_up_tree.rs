//! A tree of files that exists only as a list.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use interlock_host::paths::{RepoPath, normalize};
use interlock_host::sys::Inode;

use crate::file_tree::{FileKind, FileTree};

pub(super) const ROOT: &str = "/h/app";

struct Node {
    kind: FileKind,
    target: Option<PathBuf>,
    marks: Vec<String>,
}

pub(super) struct MadeUpTree(BTreeMap<PathBuf, Node>);

impl MadeUpTree {
    /// Each entry is a path from [`ROOT`], with a `/` after a folder, and then any of these:
    ///
    /// | Mark | Meaning |
    /// |---|---|
    /// | `-> TARGET` | A symlink |
    /// | `linked` | One of a file's two names. All such entries are the same file |
    /// | `unmerged` | Not on the default branch |
    /// | `unlistable` | A folder that can be entered, but not listed |
    /// | `closed` | A folder that can be neither |
    /// | `foreign` | Another user's |
    /// | `broken` | A folder whose listing fails for another reason |
    pub(super) fn new(entries: &[&str]) -> Self {
        let mut nodes = BTreeMap::new();
        for entry in ["./", "/tmp/"].iter().chain(entries) {
            let mut words = entry.split(' ');
            let written = words.next().unwrap();
            let marks: Vec<_> = words.map(String::from).collect();
            let target = match &marks[..] {
                [arrow, target] if arrow == "->" => Some(target.into()),
                _ => None,
            };
            let kind = match target {
                Some(_) => FileKind::Symlink,
                None if written.ends_with('/') => FileKind::Dir,
                None => FileKind::File,
            };
            let path = normalize(&Path::new(ROOT).join(written));
            for above in path.ancestors().skip(1) {
                let dir = Node {
                    kind: FileKind::Dir,
                    target: None,
                    marks: Vec::new(),
                };
                nodes.entry(above.to_owned()).or_insert(dir);
            }
            nodes.insert(
                path,
                Node {
                    kind,
                    target,
                    marks,
                },
            );
        }
        Self(nodes)
    }

    fn is(&self, path: &Path, mark: &str) -> bool {
        self.0
            .get(path)
            .is_some_and(|node| node.marks.iter().any(|own| own == mark))
    }

    /// The node at a path, with the symlinks among its folders followed.
    fn node(&self, path: &Path) -> io::Result<Option<&Node>> {
        let real = match (path.parent(), path.file_name()) {
            (Some(dir), Some(name)) => self.resolve(dir).join(name),
            _ => path.into(),
        };
        if real
            .ancestors()
            .skip(1)
            .any(|above| self.is(above, "closed"))
        {
            return Err(ErrorKind::PermissionDenied.into());
        }
        Ok(self.0.get(&real))
    }
}

impl FileTree for MadeUpTree {
    fn kind(&self, path: &Path) -> io::Result<Option<FileKind>> {
        Ok(self.node(path)?.map(|node| node.kind))
    }

    fn inode(&self, path: &Path) -> io::Result<Option<Inode>> {
        let links = if self.is(path, "linked") { 2 } else { 1 };
        Ok(self.node(path)?.map(|_| Inode {
            id: (0, links),
            links,
        }))
    }

    fn children(&self, dir: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        self.node(dir)?;
        let dir = self.resolve(dir);
        if self.is(&dir, "closed") || self.is(&dir, "unlistable") {
            return Err(ErrorKind::PermissionDenied.into());
        }
        if self.is(&dir, "broken") {
            return Err(io::Error::other("the disk failed"));
        }
        let inside = self
            .0
            .iter()
            .filter(|(path, _)| path.parent() == Some(&dir));
        Ok(inside
            .map(|(path, node)| (path.file_name().unwrap().into(), node.kind))
            .collect())
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.0.get(path)?.target.clone()
    }

    fn is_another_users(&self, path: &Path) -> bool {
        self.is(path, "foreign")
    }

    fn may_be_merged(&self, path: &RepoPath) -> bool {
        let path = Path::new(ROOT).join(path);
        self.0.contains_key(&path) && !self.is(&path, "unmerged")
    }
}
