//! Asks one tree about many paths.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::path::Path;

use git2::{ObjectType, Oid, Tree};
use rustc_hash::FxHashMap;

use super::error::GitError;
use super::repo::Repo;

/// The names in a folder, with an id for each that is a folder too.
type Names = FxHashMap<Box<[u8]>, Option<Oid>>;

pub(super) struct Lookup<'r> {
    pub repo: &'r Repo,
    pub root: Tree<'r>,
    /// libgit2 caches no large tree, and would read it again for each of its files.
    dirs: RefCell<FxHashMap<Oid, Names>>,
}

impl<'r> Lookup<'r> {
    pub(super) fn new(repo: &'r Repo, root: Oid) -> Result<Self, GitError> {
        Ok(Self {
            repo,
            root: repo.tree(root)?,
            dirs: RefCell::default(),
        })
    }

    /// Whether the tree has a file or a folder at this path. Symlinks are not followed.
    pub(super) fn contains(&self, path: &Path) -> Result<bool, GitError> {
        let mut dirs = self.dirs.borrow_mut();
        let mut dir = Some(self.root.id());
        for name in path {
            // Nothing is beneath a file.
            let Some(id) = dir else { return Ok(false) };
            let names = match dirs.entry(id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(names_in(&self.repo.tree(id)?)),
            };
            let Some(inner) = names.get(name.as_encoded_bytes()) else {
                return Ok(false);
            };
            dir = *inner;
        }
        Ok(true)
    }
}

fn names_in(tree: &Tree<'_>) -> Names {
    let mut names = Names::default();
    for entry in tree {
        let is_dir = entry.kind() == Some(ObjectType::Tree);
        names.insert(entry.name_bytes().into(), is_dir.then(|| entry.id()));
    }
    names
}
