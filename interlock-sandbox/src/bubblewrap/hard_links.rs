//! A second name for a protected file leads straight past its mount.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use interlock_host::files::IoContext;
use interlock_host::paths::AbsPath;
use rustc_hash::FxHashMap;

use super::mount_table::MountTable;
use crate::access::{Access, outermost};
use crate::error::{Refusal, SandboxError};
use crate::file_tree::{FileKind, FileTree};
use crate::plan::Cause;

/// A file with several names, and those of them that were found.
struct LinkedFile {
    links: u64,
    names: Vec<PathBuf>,
}

/// Refuses mounts under which a protected file may have a name that is less protected.
pub(super) fn check(
    table: &MountTable,
    causes: &BTreeMap<AbsPath, Cause<'_>>,
    tree: &dyn FileTree,
) -> Result<(), SandboxError> {
    let mut search = Search::new(tree, causes);
    let named = causes.iter().filter(|(_, cause)| cause.is_specific());
    for top in outermost(named.map(|(path, _)| path)) {
        search.add(top)?;
    }
    for LinkedFile { links, names } in search.found.values() {
        let Some(strictest) = names.iter().max_by_key(|name| table.access(name)) else {
            continue;
        };
        let access = table.access(strictest);
        let equally_protected = names
            .iter()
            .filter(|name| table.access(name) == access)
            .count();
        if access != Access::Writable && (equally_protected as u64) < *links {
            return Err(Refusal::HardLink(strictest.clone()).into());
        }
    }

    // Where only the default deny protects a file, links to a package store are common and harmless.
    // So only a second name in the work tree counts.
    if causes.values().any(|cause| *cause == Cause::DefaultDeny) {
        let mut search = Search::new(tree, causes);
        search.add(&table.root)?;
        let is_writable = |name: &&PathBuf| table.access(name) == Access::Writable;
        for LinkedFile { names, .. } in search.found.values() {
            if names.iter().any(|name| is_writable(&name))
                && let Some(protected) = names.iter().find(|name| !is_writable(name))
            {
                return Err(Refusal::HardLink(protected.clone()).into());
            }
        }
    }
    Ok(())
}

/// A search for the files that have several names.
struct Search<'s> {
    tree: &'s dyn FileTree,
    causes: &'s BTreeMap<AbsPath, Cause<'s>>,
    found: FxHashMap<(u64, u64), LinkedFile>,
}

impl<'s> Search<'s> {
    fn new(tree: &'s dyn FileTree, causes: &'s BTreeMap<AbsPath, Cause<'s>>) -> Self {
        Self {
            tree,
            causes,
            found: FxHashMap::default(),
        }
    }

    /// Searches at and beneath a path.
    fn add(&mut self, top: &Path) -> Result<(), SandboxError> {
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
