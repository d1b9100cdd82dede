//! An open repository, and its objects.

use std::cell::OnceCell;

use git2::{ErrorCode, Index, Oid, Repository, Tree};

use super::error::{GitContext, GitError};
use super::object::TreeFile;
use super::object_id::ObjectId;
use super::open::{self, Opened};
use super::placeholder::PlaceholderDir;
use crate::paths::{RealPath, RepoPath};

/// A repository with a work tree.
///
/// It reads the index once, so open it afresh for each decision.
pub struct Repo {
    pub(super) index: OnceCell<Index>,
    pub(super) has_filters: OnceCell<bool>,
    pub(super) git: Repository,
    root: RealPath,
    /// libgit2 reads through this folder for as long as the repository is open.
    _placeholder: Option<PlaceholderDir>,
}

impl Repo {
    /// The repository whose work tree holds this path, if there is one.
    pub fn discover(path: &RealPath) -> Result<Option<Self>, GitError> {
        let mut candidate = path.work_tree();
        while let Some(root) = candidate {
            if let Some(repo) = Self::at(&root)? {
                return Ok(Some(repo));
            }
            candidate = root.parent_dir().and_then(|above| above.work_tree());
        }
        Ok(None)
    }

    /// The repository whose work tree has its top in this very folder, if there is one.
    pub fn at(root: &RealPath) -> Result<Option<Self>, GitError> {
        if root.join(".git").symlink_metadata().is_err() {
            return Ok(None);
        }
        let Some(Opened { git, placeholder }) = open::open(root)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            index: OnceCell::new(),
            has_filters: OnceCell::new(),
            git,
            root: root.clone(),
            _placeholder: placeholder,
        }))
    }

    /// As [`Self::discover`], where there has to be one.
    pub fn require(path: &RealPath) -> Result<Self, GitError> {
        Self::discover(path)?.ok_or_else(|| GitError::NotInRepository(path.to_path_buf()))
    }

    /// The top of its work tree.
    pub fn root(&self) -> &RealPath {
        &self.root
    }

    /// A commit's message.
    pub fn commit_message(&self, id: ObjectId) -> Result<String, GitError> {
        let commit = self
            .git
            .find_commit(id.oid())
            .trying_to("read a git object")?;
        Ok(String::from_utf8_lossy(commit.message_bytes()).into())
    }

    /// The submodule that is checked out at a path, provided that it has this commit.
    pub(super) fn submodule(&self, path: &RepoPath, commit: ObjectId) -> Result<Self, GitError> {
        match Self::at(&RealPath::resolve(&self.root.join(path)))? {
            Some(inner) if inner.git.find_commit(commit.oid()).is_ok() => Ok(inner),
            _ => Err(GitError::MissingSubmodule {
                path: path.to_slashed(),
                commit: commit.to_string(),
            }),
        }
    }

    /// The content of a file.
    pub fn blob(&self, id: ObjectId) -> Result<Vec<u8>, GitError> {
        Ok(found(id.oid(), self.git.find_blob(id.oid()))?
            .content()
            .into())
    }

    pub(super) fn tree(&self, id: Oid) -> Result<Tree<'_>, GitError> {
        found(id, self.git.find_tree(id))
    }

    /// Visits each file beneath a tree, with its path after `prefix`, in git's order.
    pub(super) fn walk_tree(
        &self,
        id: Oid,
        prefix: &[u8],
        mut visit: impl FnMut(Vec<u8>, TreeFile) -> Result<(), GitError>,
    ) -> Result<(), GitError> {
        let mut pending = vec![(prefix.to_vec(), id, None)];
        while let Some((path, id, file)) = pending.pop() {
            if let Some(file) = file {
                visit(path, file)?;
                continue;
            }
            for entry in self.tree(id)?.iter().rev() {
                let file = TreeFile::of(&entry);
                let end: &[u8] = if file.is_some() { b"" } else { b"/" };
                pending.push(([&path, entry.name_bytes(), end].concat(), entry.id(), file));
            }
        }
        Ok(())
    }
}

fn found<T>(id: Oid, result: Result<T, git2::Error>) -> Result<T, GitError> {
    match result {
        Err(error) if error.code() == ErrorCode::NotFound => {
            Err(GitError::MissingObject(id.to_string()))
        }
        other => other.trying_to("read a git object"),
    }
}
