//! Asks one tree about many paths.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::path::Path;

use git2::{ObjectType, Oid, Repository, Tree};
use rustc_hash::FxHashMap;

/// The names in a folder, with an id for each that is a folder too.
type Names = FxHashMap<Box<[u8]>, Option<Oid>>;

pub(super) struct Lookup<'r> {
    git: &'r Repository,
    pub root: Tree<'r>,
    /// The library keeps no large folder, and would read it again for each of its files.
    folders: RefCell<FxHashMap<Oid, Names>>,
}

impl<'r> Lookup<'r> {
    pub fn new(git: &'r Repository, root: Tree<'r>) -> Self {
        Self {
            git,
            root,
            folders: RefCell::default(),
        }
    }

    /// Whether the tree is shown not to have this path. A folder that cannot be read shows nothing.
    pub fn lacks(&self, path: &Path) -> bool {
        let (mut folders, mut folder) = (self.folders.borrow_mut(), Some(self.root.id()));
        for name in path {
            // Nothing is beneath a file.
            let Some(id) = folder else { return true };
            let names = match folders.entry(id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => match self.git.find_tree(id) {
                    Ok(tree) => place.insert(names_in(&tree)),
                    Err(_) => return false,
                },
            };
            let Some(inner) = names.get(name.as_encoded_bytes()) else {
                return true;
            };
            folder = *inner;
        }
        false
    }
}

fn names_in(tree: &Tree<'_>) -> Names {
    let is_folder = |kind| kind == Some(ObjectType::Tree);
    tree.iter()
        .map(|entry| {
            (
                entry.name_bytes().into(),
                is_folder(entry.kind()).then(|| entry.id()),
            )
        })
        .collect()
}
