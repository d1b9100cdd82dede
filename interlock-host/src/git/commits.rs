//! Commits and their files, read by id alone.
//!
//! Each object is checked against its id, and no ref, graft, replacement or setting has a say. So an
//! answer holds whatever has been done to the git folder.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use git2::{ObjectType, Oid};
use rustc_hash::FxHashMap;

use super::compare::TreeChange;
use super::error::{GitContext, GitError};
use super::names;
use super::object::TreeFile;
use super::object_database::ObjectDatabase;
use super::object_id::ObjectId;
use crate::paths::RepoPath;

const READ: &str = "read a git object";
/// The folders that have been read are forgotten once they have this many entries.
const MAX_CACHED_ENTRIES: usize = 500_000;
/// A few trees that name one another can stand for any number of paths.
const MAX_COMPARED_BYTES: usize = 256 << 20;

/// One commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// Its id.
    pub id: ObjectId,
    /// Its top folder.
    pub tree: ObjectId,
    /// The commits that it follows.
    pub parents: Vec<ObjectId>,
    /// When it says that it was made, in seconds.
    pub time: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TreeEntry {
    File(TreeFile),
    Dir(ObjectId),
}

impl TreeEntry {
    pub(super) fn file(self) -> Option<TreeFile> {
        match self {
            Self::File(file) => Some(file),
            Self::Dir(_) => None,
        }
    }

    pub(super) fn dir(self) -> Option<ObjectId> {
        match self {
            Self::File(_) => None,
            Self::Dir(id) => Some(id),
        }
    }
}

pub(super) type Listing = Arc<BTreeMap<Box<[u8]>, TreeEntry>>;

/// The commits of one repository. Unlike a [`Repo`](super::Repo), it can be handed to another thread.
pub struct Commits {
    pub(super) objects: ObjectDatabase,
    dirs: RefCell<FxHashMap<ObjectId, Listing>>,
    cached_entries: Cell<usize>,
}

impl Commits {
    /// The commits in a git folder.
    pub fn open(git_dir: &Path) -> Result<Self, GitError> {
        let objects = ObjectDatabase::open(git_dir)?;
        Ok(Self {
            objects: objects.ok_or_else(|| GitError::NotInRepository(git_dir.into()))?,
            dirs: RefCell::default(),
            cached_entries: Cell::new(0),
        })
    }

    /// The commit with this id, or the one that a tag with this id leads to.
    pub fn commit(&self, id: ObjectId) -> Result<Commit, GitError> {
        let object = self.objects.git.find_object(id.oid(), None);
        let commit = object.and_then(|object| object.peel_to_commit());
        let commit = commit.trying_to(READ)?;
        Ok(Commit {
            id: commit.id().into(),
            tree: commit.tree_id().into(),
            parents: commit.parent_ids().map(ObjectId::from).collect(),
            time: commit.time().seconds(),
        })
    }

    /// The id that a file with these bytes has in this repository.
    pub fn id_of_blob(&self, bytes: &[u8]) -> Result<ObjectId, GitError> {
        let id = Oid::hash_object_ext(ObjectType::Blob, bytes, self.objects.format);
        Ok(id.trying_to("hash a file")?.into())
    }

    /// The newest commit that two have in common.
    pub fn merge_base(&self, one: ObjectId, other: ObjectId) -> Result<Option<Commit>, GitError> {
        let base = self.objects.git.merge_base(one.oid(), other.oid());
        let base = base.if_found("find the merge base")?;
        base.map(|id| self.commit(id.into())).transpose()
    }

    /// The file at a path. `None` stands for the empty tree.
    pub fn file(
        &self,
        tree: Option<ObjectId>,
        path: &RepoPath,
    ) -> Result<Option<TreeFile>, GitError> {
        Ok(self.entry(tree, path)?.and_then(TreeEntry::file))
    }

    /// Whether a tree has a file or a folder at a path.
    pub fn contains(&self, tree: ObjectId, path: &RepoPath) -> Result<bool, GitError> {
        Ok(self.entry(Some(tree), path)?.is_some())
    }

    fn entry(
        &self,
        tree: Option<ObjectId>,
        path: &RepoPath,
    ) -> Result<Option<TreeEntry>, GitError> {
        let mut entry = tree.map(TreeEntry::Dir);
        for name in path.iter() {
            let Some(TreeEntry::Dir(dir)) = entry else {
                return Ok(None);
            };
            entry = self
                .listing(Some(dir))?
                .get(name.as_encoded_bytes())
                .copied();
        }
        Ok(entry)
    }

    /// The files that differ between two trees. `None` stands for the empty one.
    pub fn changes(
        &self,
        old: Option<ObjectId>,
        new: ObjectId,
    ) -> Result<Vec<TreeChange>, GitError> {
        let mut changes = Vec::new();
        let mut compared_bytes = 0;
        let mut pending = vec![(Vec::new(), old, Some(new))];
        while let Some((prefix, old, new)) = pending.pop() {
            let (old, new) = (self.listing(old)?, self.listing(new)?);
            let added = new.keys().filter(|name| !old.contains_key(*name));
            for name in old.keys().chain(added) {
                let pair = [old.get(name).copied(), new.get(name).copied()];
                if pair[0] == pair[1] {
                    continue;
                }
                let mut path = [&prefix[..], name].concat();
                compared_bytes += path.len() + size_of::<TreeChange>();
                if compared_bytes > MAX_COMPARED_BYTES {
                    return Err(GitError::Failed {
                        action: "compare the commits",
                        cause: "too many paths differ".into(),
                    });
                }
                let [old, new] = pair.map(|entry| entry?.file());
                if old != new {
                    let path = names::repo_path(&path)?;
                    changes.push(TreeChange { path, old, new });
                }
                let [old, new] = pair.map(|entry| entry?.dir());
                if old != new {
                    path.push(b'/');
                    pending.push((path, old, new));
                }
            }
        }
        Ok(changes)
    }

    pub(super) fn listing(&self, dir: Option<ObjectId>) -> Result<Listing, GitError> {
        let Some(id) = dir else {
            return Ok(Listing::default());
        };
        let mut dirs = self.dirs.borrow_mut();
        if let Some(known) = dirs.get(&id) {
            return Ok(Arc::clone(known));
        }
        let mut listing = BTreeMap::new();
        for entry in &self.objects.git.find_tree(id.oid()).trying_to(READ)? {
            let found =
                TreeFile::of(&entry).map_or(TreeEntry::Dir(entry.id().into()), TreeEntry::File);
            listing.insert(entry.name_bytes().into(), found);
        }
        if self.cached_entries.get() > MAX_CACHED_ENTRIES {
            dirs.clear();
            self.cached_entries.set(0);
        }
        self.cached_entries.update(|count| count + listing.len());
        Ok(Arc::clone(dirs.entry(id).or_insert(Arc::new(listing))))
    }
}
