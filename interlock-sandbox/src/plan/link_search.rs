//! Finds the protected files that have several hard links.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use interlock_host::files::IoContext;
use interlock_host::paths::AbsPath;
use rustc_hash::FxHashMap;

use super::path_access::Cause;
use crate::access::outermost;
use crate::error::{Refusal, SandboxError};
use crate::file_tree::{FileKind, FileTree};

/// A file with several names, and those of them that were found.
pub(crate) struct LinkedFile {
    pub links: u64,
    pub names: Vec<PathBuf>,
}

/// A search for the files that have several names.
pub(crate) struct LinkSearch<'s> {
    tree: &'s dyn FileTree,
    causes: &'s BTreeMap<AbsPath, Cause<'s>>,
    /// Each by its device and number.
    pub found: FxHashMap<(u64, u64), LinkedFile>,
}

impl<'s> LinkSearch<'s> {
    pub(crate) fn new(tree: &'s dyn FileTree, causes: &'s BTreeMap<AbsPath, Cause<'s>>) -> Self {
        Self {
            tree,
            causes,
            found: FxHashMap::default(),
        }
    }

    /// Searches all that Interlock or a rule names in particular.
    pub(crate) fn add_named(&mut self) -> Result<(), SandboxError> {
        let named = self.causes.iter().filter(|(_, cause)| cause.is_specific());
        for top in outermost(named.map(|(path, _)| path)) {
            self.add(top)?;
        }
        Ok(())
    }

    /// Searches at and beneath a path.
    pub(crate) fn add(&mut self, top: &Path) -> Result<(), SandboxError> {
        match self.tree.kind(top).doing("read", top)? {
            Some(FileKind::Dir) => {}
            Some(FileKind::File) => return Ok(self.add_file(top.into()).doing("read", top)?),
            Some(FileKind::Symlink) | None => return Ok(()),
        }
        let mut pending = vec![top.to_owned()];
        while let Some(dir) = pending.pop() {
            match self.add_entries(&dir, &mut pending) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    if !self.may_stay_closed(&dir) {
                        return Err(Refusal::Unlistable(dir).into());
                    }
                }
                added => added.doing("list", &dir)?,
            }
        }
        Ok(())
    }

    /// A closed folder counts as protected if it is hidden for that reason, or if it is another
    /// user's: this one can then neither open it up nor have linked to a file in it.
    fn may_stay_closed(&self, dir: &Path) -> bool {
        dir.ancestors()
            .any(|above| self.causes.get(above) == Some(&Cause::Unlistable))
            || self.tree.is_another_users(dir)
    }

    fn add_entries(&mut self, dir: &Path, pending: &mut Vec<PathBuf>) -> io::Result<()> {
        for (name, kind) in self.tree.children(dir)? {
            match kind {
                FileKind::Dir => pending.push(dir.join(name)),
                FileKind::File => self.add_file(dir.join(name))?,
                FileKind::Symlink => {}
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf) -> io::Result<()> {
        if let Some(inode) = self.tree.inode(&path)?
            && inode.links > 1
        {
            let new = LinkedFile {
                links: inode.links,
                names: Vec::new(),
            };
            self.found.entry(inode.id).or_insert(new).names.push(path);
        }
        Ok(())
    }
}
