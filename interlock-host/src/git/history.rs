//! The paths that have been merged, and those that any recent commit has.

use git2::{ObjectType, Oid};
use rustc_hash::FxHashSet;

use super::error::{GitContext, GitError};
use super::lookup::{Dirs, Lookup, names_in};
use super::names;
use super::repo::Repo;
use crate::paths::{RealPath, RepoPath};

const READ_HISTORY: &str = "read git's history";

/// The files of the default branch.
pub struct Merged<'r>(Vec<Lookup<'r>>);

impl Merged<'_> {
    /// Whether this file or folder is on the default branch. The root always is.
    pub fn contains(&self, path: &RepoPath) -> Result<bool, GitError> {
        for tree in &self.0 {
            if tree.contains(path)? {
                return Ok(true);
            }
        }
        Ok(path.is_root())
    }
}

/// The files that the default branch has had whenever it was looked at. Moving it takes none away.
///
/// It keeps no repository open, and so can be handed to another thread.
pub struct EverMerged {
    root: RealPath,
    trees: Vec<Oid>,
    dirs: Dirs,
}

impl EverMerged {
    /// It starts with the default branch as that is now.
    pub fn new(repo: &Repo) -> Result<Self, GitError> {
        let mut merged = Self {
            root: repo.root().clone(),
            trees: Vec::new(),
            dirs: Dirs::default(),
        };
        merged.add(repo)?;
        Ok(merged)
    }

    /// Adds the default branch as it is now.
    pub fn look_again(&mut self) -> Result<(), GitError> {
        self.add(&Repo::require(&self.root)?)
    }

    fn add(&mut self, repo: &Repo) -> Result<(), GitError> {
        for tree in repo.merged()?.0 {
            if !self.trees.contains(&tree.root.id()) {
                self.trees.push(tree.root.id());
            }
        }
        Ok(())
    }

    /// As [`Merged::contains`].
    pub fn contains(&self, path: &RepoPath) -> Result<bool, GitError> {
        let read = |id| names_in(&Repo::require(&self.root)?, id);
        for tree in &self.trees {
            if self.dirs.contains(*tree, path, read)? {
                return Ok(true);
            }
        }
        Ok(path.is_root())
    }
}

/// How much of the history a search saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum HistorySearch {
    /// Every commit.
    Complete,
    /// As many commits as it was allowed, and there are more.
    CutShort,
}

impl Repo {
    /// What has been merged: the default branch, here and on `origin`, or HEAD if there is none.
    pub fn merged(&self) -> Result<Merged<'_>, GitError> {
        let branches = match self.default_branch("origin")? {
            Some(name) => vec![name],
            None => vec!["main".into(), "master".into()],
        };
        let mut trees = Vec::new();
        for branch in branches {
            trees.extend(self.tree_at(&format!("refs/heads/{branch}"))?);
            trees.extend(self.tree_at(&format!("refs/remotes/origin/{branch}"))?);
        }
        if trees.is_empty() {
            trees.extend(self.tree_at("HEAD")?);
        }
        Ok(Merged(trees))
    }

    /// Visits each file in the newest commits of HEAD and of all refs. A path may come more than once.
    pub fn visit_history_paths(
        &self,
        max_commits: usize,
        mut visit: impl FnMut(&RepoPath),
    ) -> Result<HistorySearch, GitError> {
        let mut commits = self.git.revwalk().trying_to(READ_HISTORY)?;
        commits.push_glob("refs/*").trying_to(READ_HISTORY)?;
        if let Some(head) = self.target_of("HEAD")? {
            commits.push(head).trying_to(READ_HISTORY)?;
        }
        let mut pending = Vec::new();
        for id in commits.by_ref().take(max_commits) {
            let commit = id.and_then(|id| self.git.find_commit(id));
            pending.push((commit.trying_to(READ_HISTORY)?.tree_id(), Vec::new()));
        }
        let mut seen = FxHashSet::default();
        while let Some((id, dir)) = pending.pop() {
            if !seen.insert((id, dir.clone())) {
                continue;
            }
            for entry in &self.tree(id)? {
                let mut path = [&dir, entry.name_bytes()].concat();
                if entry.kind() == Some(ObjectType::Tree) {
                    path.push(b'/');
                    pending.push((entry.id(), path));
                } else {
                    visit(&names::repo_path(&path)?);
                }
            }
        }
        Ok(match commits.next() {
            Some(_) => HistorySearch::CutShort,
            None => HistorySearch::Complete,
        })
    }

    pub(super) fn tree_at(&self, reference: &str) -> Result<Option<Lookup<'_>>, GitError> {
        let Some(id) = self.target_of(reference)? else {
            return Ok(None);
        };
        let object = self.git.find_object(id, None);
        let commit = object.and_then(|object| object.peel_to_commit());
        Lookup::new(self, commit.trying_to(READ_HISTORY)?.tree_id()).map(Some)
    }
}
