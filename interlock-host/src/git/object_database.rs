//! A repository's objects, one by one. They can be read after its work tree has gone.

use std::path::Path;

use git2::{ErrorCode, ObjectFormat, ObjectType, Odb, Repository};
use serde::{Deserialize, Serialize};

use super::error::{GitContext, GitError};
use super::object::{FileMode, TreeFile};
use super::object_id::ObjectId;
use super::repo::Repo;

const READ: &str = "read a git object";

/// What an object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ObjectKind {
    /// A file's content.
    Blob,
    /// A folder's entries.
    Tree,
    /// A commit.
    Commit,
}

/// The objects of one repository, with no refs, no index and no work tree.
pub struct ObjectDatabase {
    pub(super) git: Repository,
    pub(super) format: ObjectFormat,
}

impl Repo {
    /// Its objects.
    pub fn objects(&self) -> Result<ObjectDatabase, GitError> {
        ObjectDatabase::at(
            &self.git.commondir().join("objects"),
            self.git.object_format(),
        )
    }
}

impl ObjectDatabase {
    /// The objects in a git folder, or `None` if there are none there.
    pub fn open(git_dir: &Path) -> Result<Option<Self>, GitError> {
        let objects = git_dir.join("objects");
        if !objects.is_dir() {
            return Ok(None);
        }
        let config = git2::Config::open(&git_dir.join("config")).trying_to(READ)?;
        let format = match config
            .get_string("extensions.objectformat")
            .if_found(READ)?
            .as_deref()
        {
            Some("sha256") => ObjectFormat::Sha256,
            _ => ObjectFormat::Sha1,
        };
        Self::at(&objects, format).map(Some)
    }

    fn at(objects: &Path, format: ObjectFormat) -> Result<Self, GitError> {
        let odb = Odb::new_ext(format).trying_to(READ)?;
        odb.add_disk_alternate(&objects.to_string_lossy())
            .trying_to(READ)?;
        Ok(Self {
            git: Repository::from_odb(odb).trying_to(READ)?,
            format,
        })
    }

    /// An object's bytes, or `None` if this clone lacks it.
    pub fn read(&self, id: ObjectId) -> Result<Option<Vec<u8>>, GitError> {
        let odb = self.git.odb().trying_to(READ)?;
        if_present(odb.read(id.oid()).map(|object| object.data().to_vec()))
    }

    /// An object's length, or `None` if this clone lacks it.
    pub fn size_of(&self, id: ObjectId) -> Result<Option<u64>, GitError> {
        let odb = self.git.odb().trying_to(READ)?;
        if_present(odb.read_header(id.oid()).map(|(size, _)| size as u64))
    }

    /// A commit's parents.
    pub fn parents(&self, commit: ObjectId) -> Result<Vec<ObjectId>, GitError> {
        let commit = self.git.find_commit(commit.oid()).trying_to(READ)?;
        Ok(commit.parent_ids().map(ObjectId::from).collect())
    }

    /// A commit, and its trees and files that its first parent lacks at the same paths. It is `None`
    /// if they are more than `max`.
    pub fn objects_added_by(
        &self,
        commit: ObjectId,
        max: usize,
    ) -> Result<Option<Vec<(ObjectId, ObjectKind)>>, GitError> {
        let found = self.git.find_commit(commit.oid()).trying_to(READ)?;
        // A shallow clone lacks the parent of its oldest commit.
        let parent = match found.parent_ids().next() {
            Some(id) => if_present(self.git.find_commit(id))?,
            None => None,
        };
        let mut added = vec![(commit, ObjectKind::Commit)];
        let mut pending = vec![(found.tree_id(), parent.map(|parent| parent.tree_id()))];
        while let Some((id, earlier)) = pending.pop() {
            if Some(id) == earlier {
                continue;
            }
            added.push((id.into(), ObjectKind::Tree));
            let tree = self.git.find_tree(id).trying_to(READ)?;
            let earlier = earlier
                .map(|id| self.git.find_tree(id))
                .transpose()
                .trying_to(READ)?;
            for entry in &tree {
                let before = earlier
                    .as_ref()
                    .and_then(|tree| tree.get_name_bytes(entry.name_bytes()));
                let before = before
                    .filter(|before| before.kind() == entry.kind())
                    .map(|before| before.id());
                match TreeFile::of(&entry) {
                    None => pending.push((entry.id(), before)),
                    Some(file)
                        if file.mode == FileMode::Submodule || before == Some(entry.id()) => {}
                    Some(file) => added.push((file.id, ObjectKind::Blob)),
                }
            }
            if added.len() > max {
                return Ok(None);
            }
        }
        Ok(Some(added))
    }
}

impl ObjectKind {
    pub(super) fn to_libgit2(self) -> ObjectType {
        match self {
            Self::Blob => ObjectType::Blob,
            Self::Tree => ObjectType::Tree,
            Self::Commit => ObjectType::Commit,
        }
    }
}

fn if_present<T>(result: Result<T, git2::Error>) -> Result<Option<T>, GitError> {
    match result {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        other => other.map(Some).trying_to(READ),
    }
}
