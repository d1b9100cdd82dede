//! The paths that differ between two commits.

use std::cmp::Ordering;

use git2::{Delta, DiffFindOptions, DiffOptions, Oid, TreeEntry};
use rustc_hash::FxHashSet;

use super::error::{GitContext, GitError};
use super::names;
use super::object::TreeFile;
use super::revision::Revision;
use crate::paths::RepoPath;

/// Deeper than any path that a file system holds.
const MAX_DEPTH: usize = 2_048;
const COMPARE: &str = "compare the commits";

/// A file that differs between two commits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeChange {
    /// Where it is.
    pub path: RepoPath,
    /// What it was, unless it is new.
    pub old: Option<TreeFile>,
    /// What it is, unless it is gone.
    pub new: Option<TreeFile>,
}

/// A folder that has yet to be compared.
struct DirPair {
    prefix: Vec<u8>,
    old: Option<Oid>,
    new: Option<Oid>,
    depth: usize,
}

impl Revision<'_> {
    /// The files that differ in `newer`, folder by folder.
    ///
    /// libgit2's own comparison opens every folder. This one skips those with equal ids.
    pub fn changes_to(&self, newer: &Revision<'_>) -> Result<Vec<TreeChange>, GitError> {
        let mut changes = Vec::new();
        let mut pending = vec![DirPair {
            prefix: Vec::new(),
            old: Some(self.tree().id()),
            new: Some(newer.tree().id()),
            depth: 0,
        }];
        while let Some(dir) = pending.pop() {
            if dir.depth > MAX_DEPTH {
                return Err(GitError::TooDeep(MAX_DEPTH));
            }
            let inner = self.compare_dir(&dir, &mut changes)?;
            pending.extend(inner.into_iter().rev());
        }
        Ok(changes)
    }

    /// Adds the files that differ in one folder, and gives the folders in it that do.
    fn compare_dir(
        &self,
        dir: &DirPair,
        changes: &mut Vec<TreeChange>,
    ) -> Result<Vec<DirPair>, GitError> {
        let old_tree = dir.old.map(|id| self.repo().tree(id)).transpose()?;
        let new_tree = dir.new.map(|id| self.repo().tree(id)).transpose()?;
        let mut old_entries = old_tree.iter().flatten().peekable();
        let mut new_entries = new_tree.iter().flatten().peekable();
        let content = |entry: &TreeEntry<'_>| (entry.id(), entry.filemode());
        let mut inner = Vec::new();
        loop {
            // In git's order a file and a folder of one name are not equal, so they are never paired.
            let order = match (old_entries.peek(), new_entries.peek()) {
                (Some(old), Some(new)) => old.cmp(new),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let old = old_entries.next_if(|_| order.is_le());
            let new = new_entries.next_if(|_| order.is_ge());
            let (old, new) = (old.as_ref(), new.as_ref());
            let Some(entry) = old.or(new) else {
                return Ok(inner);
            };
            if old.map(content) == new.map(content) {
                continue;
            }
            let mut path = [&dir.prefix, entry.name_bytes()].concat();
            if TreeFile::of(entry).is_some() {
                changes.push(TreeChange {
                    path: names::repo_path(&path)?,
                    old: old.and_then(TreeFile::of),
                    new: new.and_then(TreeFile::of),
                });
            } else {
                path.push(b'/');
                inner.push(DirPair {
                    prefix: path,
                    old: old.map(TreeEntry::id),
                    new: new.map(TreeEntry::id),
                    depth: dir.depth + 1,
                });
            }
        }
    }

    /// Both paths of each delete and add that git would pair as a rename.
    pub fn renames_to(&self, newer: &Revision<'_>) -> Result<FxHashSet<RepoPath>, GitError> {
        // libgit2 looks in the index for the attributes of the files that it compares.
        self.repo().index()?;
        let git = &self.repo().git;
        let diff = git.diff_tree_to_tree(Some(self.tree()), Some(newer.tree()), None);
        let mut diff = diff.trying_to(COMPARE)?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))
            .trying_to(COMPARE)?;
        let mut paths = FxHashSet::default();
        for delta in diff
            .deltas()
            .filter(|delta| delta.status() == Delta::Renamed)
        {
            for file in [delta.old_file(), delta.new_file()] {
                paths.extend(file.path_bytes().map(names::repo_path).transpose()?);
            }
        }
        Ok(paths)
    }

    /// Whether anything at or beneath a path differs in `newer`, or else in the work tree.
    pub fn differs_at(
        &self,
        path: &RepoPath,
        newer: Option<&Revision<'_>>,
    ) -> Result<bool, GitError> {
        let git = &self.repo().git;
        let mut options = DiffOptions::new();
        options.disable_pathspec_match(true);
        options
            .pathspec(&*names::git_bytes(path))
            .trying_to(COMPARE)?;
        self.repo().index()?;
        let old = Some(self.tree());
        let diff = match newer {
            Some(newer) => git.diff_tree_to_tree(old, Some(newer.tree()), Some(&mut options)),
            None => git.diff_tree_to_workdir_with_index(old, Some(&mut options)),
        };
        for delta in diff.trying_to(COMPARE)?.deltas() {
            if newer.is_some() || !self.is_left_out(&delta)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a file only seems deleted, because a sparse checkout leaves it out of the work tree.
    fn is_left_out(&self, delta: &git2::DiffDelta<'_>) -> Result<bool, GitError> {
        let file = delta.old_file();
        let (Delta::Deleted, Some(path)) = (delta.status(), file.path()) else {
            return Ok(false);
        };
        let skip = git2::IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
        let entry = self.repo().index()?.get_path(path, 0);
        Ok(entry.is_some_and(|entry| entry.id == file.id() && entry.flags_extended & skip != 0))
    }
}
