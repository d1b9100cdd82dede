//! Asks one tree about many paths.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::path::Path;

use git2::{ObjectType, Oid, Tree};
use rustc_hash::FxHashMap;

use super::error::GitError;
use super::repo::Repo;

/// The names in a folder, with an id for each that is a folder too.
pub(super) type Names = FxHashMap<Box<[u8]>, Option<Oid>>;

pub(super) struct Lookup<'r> {
    pub repo: &'r Repo,
    pub root: Tree<'r>,
    dirs: Dirs,
}

/// The folders that have been read. libgit2 caches no large tree, and would read it again for each of its files.
#[derive(Default)]
pub(super) struct Dirs(RefCell<FxHashMap<Oid, Names>>);

impl<'r> Lookup<'r> {
    pub(super) fn new(repo: &'r Repo, root: Oid) -> Result<Self, GitError> {
        Ok(Self {
            repo,
            root: repo.tree(root)?,
            dirs: Dirs::default(),
        })
    }

    /// Whether the tree has a file or a folder at this path. Symlinks are not followed.
    pub(super) fn contains(&self, path: &Path) -> Result<bool, GitError> {
        self.dirs
            .contains(self.root.id(), path, |id| names_in(self.repo, id))
    }
}

impl Dirs {
    /// As [`Lookup::contains`], for the tree `root`. `read` lists a folder that is not known yet.
    pub(super) fn contains(
        &self,
        root: Oid,
        path: &Path,
        read: impl Fn(Oid) -> Result<Names, GitError>,
    ) -> Result<bool, GitError> {
        let mut dirs = self.0.borrow_mut();
        let mut dir = Some(root);
        for name in path {
            // Nothing is beneath a file.
            let Some(id) = dir else { return Ok(false) };
            let names = match dirs.entry(id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(read(id)?),
            };
            let Some(inner) = names.get(name.as_encoded_bytes()) else {
                return Ok(false);
            };
            dir = *inner;
        }
        Ok(true)
    }
}

pub(super) fn names_in(repo: &Repo, dir: Oid) -> Result<Names, GitError> {
    let mut names = Names::default();
    for entry in &repo.tree(dir)? {
        let is_dir = entry.kind() == Some(ObjectType::Tree);
        names.insert(entry.name_bytes().into(), is_dir.then(|| entry.id()));
    }
    Ok(names)
}
