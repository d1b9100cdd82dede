//! The files of one commit.

use std::io;
use std::path::{Path, PathBuf};

use git2::{Oid, Tree};

use super::error::{GitContext, GitError};
use super::lookup::Lookup;
use super::names;
use super::object::{FileMode, TreeFile};
use super::object_id::ObjectId;
use super::refs::{READ_REFS, names_nothing};
use super::repo::Repo;
use crate::files::{self, FileError, IoContext};
use crate::paths::{RepoPath, normalize};
use crate::policy_file::PolicySource;

/// The most symlinks that are followed on the way to one file.
const MAX_SYMLINKS: usize = 16;

/// The files of one commit, by their paths from the root.
pub struct Revision<'r> {
    pub(super) name: String,
    /// Its commit, or the two whose merge it is.
    pub(super) commits: Vec<Oid>,
    pub(super) lookup: Lookup<'r>,
}

/// The entry of a commit that a path leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    /// Where it is, once symlinks are followed.
    pub path: RepoPath,
    id: ObjectId,
    /// The rest of the path, if the entry is a submodule.
    inner: Option<PathBuf>,
}

impl Located {
    /// The path that was asked for, with no symlink of this commit's on the way.
    pub fn whole_path(&self) -> PathBuf {
        match &self.inner {
            Some(inner) => self.path.join(inner),
            None => self.path.to_path_buf(),
        }
    }
}

impl Repo {
    /// The commit with this name, in any of git's spellings.
    pub fn revision(&self, name: &str) -> Result<Revision<'_>, GitError> {
        let object = self.git.revparse_single(name);
        let commit = match object.and_then(|object| object.peel_to_commit()) {
            Err(error) if names_nothing(&error) => {
                return Err(GitError::NoCommit {
                    name: name.into(),
                    cause: error.message().into(),
                    advice: self.fetch_advice(name),
                });
            }
            other => other.trying_to(READ_REFS)?,
        };
        Ok(Revision {
            name: name.into(),
            commits: vec![commit.id()],
            lookup: Lookup::new(self, commit.tree_id())?,
        })
    }

    /// The commit that is checked out. A new branch has none.
    pub fn head(&self) -> Result<Option<Revision<'_>>, GitError> {
        match self.target_of("HEAD")? {
            Some(_) => self.revision("HEAD").map(Some),
            None => Ok(None),
        }
    }

    fn fetch_advice(&self, name: &str) -> String {
        let branch = name
            .trim_start_matches("refs/remotes/")
            .trim_start_matches("origin/");
        let branch = branch.split(['~', '^']).next().unwrap_or(branch);
        let deepen = if self.git.is_shallow() {
            "--unshallow "
        } else {
            ""
        };
        format!(
            "`git fetch {deepen}origin {branch}:refs/remotes/origin/{branch}` gets it as `origin/{branch}`"
        )
    }
}

impl<'r> Revision<'r> {
    /// The repository that it is in.
    pub fn repo(&self) -> &'r Repo {
        self.lookup.repo
    }

    pub(super) fn tree(&self) -> &Tree<'r> {
        &self.lookup.root
    }

    /// Whether it has a file or a folder at this path. Symlinks are not followed.
    pub fn contains(&self, path: &RepoPath) -> Result<bool, GitError> {
        self.lookup.contains(path)
    }

    /// The file at this path. Symlinks are not followed.
    pub fn file(&self, path: &RepoPath) -> Result<Option<TreeFile>, GitError> {
        let entry = self.tree().get_path(path).if_found("read a git object")?;
        Ok(entry.as_ref().and_then(TreeFile::of))
    }

    /// All of its files, in git's order.
    pub fn files(&self) -> Result<Vec<(RepoPath, TreeFile)>, GitError> {
        let mut files = Vec::new();
        self.repo().walk_tree(self.tree().id(), b"", |path, file| {
            files.push((names::repo_path(&path)?, file));
            Ok(())
        })?;
        Ok(files)
    }

    /// Its commit and those before it, by first parents, the newest first.
    pub fn first_parents(&self, most: usize) -> Result<Vec<ObjectId>, GitError> {
        let mut ids = Vec::new();
        let mut next = self.commits.first().copied();
        while let Some(id) = next
            && ids.len() < most
        {
            let commit = self.repo().git.find_commit(id);
            next = commit.trying_to("read a git object")?.parent_ids().next();
            ids.push(id.into());
        }
        Ok(ids)
    }

    /// Whether it is the commit that is checked out.
    pub fn is_checked_out(&self) -> Result<bool, GitError> {
        let head = self.repo().head()?;
        Ok(head.is_some_and(|head| head.commits == self.commits))
    }

    /// A file's bytes, if the commit has it. Symlinks within the commit are followed, and so are submodules.
    pub fn bytes(&self, path: &Path) -> Result<Option<Vec<u8>>, GitError> {
        let Some(Located { path, id, inner }) = self.locate(path)? else {
            return Ok(None);
        };
        if let Some(inner) = inner {
            let submodule = self.repo().submodule(&path, id)?;
            return submodule.revision(&id.to_string())?.bytes(&inner);
        }
        let blob = self.repo().git.find_object(id.oid(), None);
        if blob.is_ok_and(|object| object.as_blob().is_none()) {
            return Err(io::ErrorKind::IsADirectory).doing("read", self.label(&path))?;
        }
        self.repo().blob(id).map(Some)
    }

    /// The entry that a path leads to.
    pub fn locate(&self, written: &Path) -> Result<Option<Located>, GitError> {
        let leads_out = |path: &Path| GitError::LinkLeadsOut(self.label(path));
        let mut path = RepoPath::new(written).ok_or_else(|| leads_out(written))?;
        'resolve: for _ in 0..MAX_SYMLINKS {
            let mut id = self.tree().id();
            let mut walked = PathBuf::new();
            let mut rest = path.iter();
            while let Some(name) = rest.next() {
                let dir = self.repo().tree(id)?;
                let Some(entry) = dir.get_name_bytes(name.as_encoded_bytes()) else {
                    return Ok(None);
                };
                walked.push(name);
                id = entry.id();
                match TreeFile::of(&entry) {
                    Some(link) if link.mode == FileMode::Symlink => {
                        let target = self.repo().blob(link.id)?;
                        let target = walked.with_file_name("").join(names::native(&target)?);
                        path = RepoPath::new(target.join(rest.as_path()))
                            .ok_or_else(|| leads_out(&walked))?;
                        continue 'resolve;
                    }
                    Some(file) if file.mode == FileMode::Submodule => {
                        let path = RepoPath::new(&walked).ok_or_else(|| leads_out(&walked))?;
                        let (id, inner) = (file.id, Some(rest.as_path().into()));
                        return Ok(Some(Located { path, id, inner }));
                    }
                    // Nothing is beneath a file.
                    Some(_) if rest.clone().next().is_some() => return Ok(None),
                    _ => {}
                }
            }
            let (id, inner) = (id.into(), None);
            return Ok(Some(Located { path, id, inner }));
        }
        Err(GitError::LinkLoop(self.label(&path)))
    }
}

impl PolicySource for Revision<'_> {
    fn read(&self, path: &Path) -> Result<Option<String>, FileError> {
        let text = match self.bytes(path) {
            Ok(None) => return Ok(None),
            Ok(Some(bytes)) => files::text_from(bytes.as_slice()),
            Err(GitError::File(error)) => return Err(error),
            Err(error) => Err(io::Error::other(error)),
        };
        text.map(Some).doing("read", self.label(path))
    }

    fn identity(&self, path: &Path) -> PathBuf {
        normalize(path)
    }

    fn label(&self, path: &Path) -> PathBuf {
        format!("{}:{}", self.name, path.display()).into()
    }
}
