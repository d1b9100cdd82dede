//! Reads what a repository holds that no remote does, and compares that with an earlier reading.

use std::collections::BTreeMap;
use std::time::Instant;

use interlock_host::git::{Head, Layout, ObjectId, Repo};

use super::baseline::{RepoState, Watched};
use super::error::CheckpointError;
use super::history::{MAX_COMMITS, SavedCommit};
use super::objects::Objects;
use super::stamp::{ScanTime, Stamp};
use super::step::{BranchChange, RepoChange, Staged};
use super::tree_path::TreePath;

/// The name under which commits that were made on no branch are reported.
pub(super) const DETACHED: &str = "HEAD";

type Result<T> = std::result::Result<T, CheckpointError>;

impl RepoState {
    /// Whether none of the files that it was read from has changed.
    pub(super) fn is_current(&self) -> bool {
        let matches = |watched: &Watched| Stamp::at(&watched.path) == watched.stamp;
        self.watched
            .as_ref()
            .is_some_and(|all| all.iter().all(matches))
    }

    /// The commits that its branches, its stashes and its HEAD are at.
    pub(super) fn tips(&self) -> Vec<ObjectId> {
        let stashes = self.stashes.iter().map(|stash| stash.commit);
        self.head_commit
            .into_iter()
            .chain(self.branches.values().copied())
            .chain(stashes)
            .collect()
    }

    /// The stamps to take before a repository is read, or `None` if one is too fresh to rely on.
    pub(super) fn watch(layout: &Layout, time: ScanTime) -> Result<Option<Vec<Watched>>> {
        let mut watched = Vec::new();
        for path in layout.state_paths()? {
            let stamp = Stamp::at(&path);
            if stamp.is_some_and(|stamp| time.trust(stamp).is_none()) {
                return Ok(None);
            }
            watched.push(Watched { path, stamp });
        }
        Ok(Some(watched))
    }

    /// Saves a repository's staged files, and reads its branches and stashes. Its commits come after.
    pub(super) fn read(
        repo: &Repo,
        layout: &Layout,
        earlier: Option<&Self>,
        objects: &Objects,
        max_file_bytes: u64,
    ) -> Result<Self> {
        let git = repo.objects()?;
        let mut staged = BTreeMap::new();
        for (bytes, file) in repo.staged_files()? {
            let Some(path) = TreePath::from_bytes(&bytes) else {
                continue;
            };
            let known = earlier
                .and_then(|earlier| earlier.staged.get(&path))
                .filter(|known| known.blob == file.id);
            let content = match known {
                Some(known) => known.content,
                None if git
                    .size_of(file.id)?
                    .is_none_or(|size| size > max_file_bytes) =>
                {
                    None
                }
                None => git
                    .read(file.id)?
                    .map(|bytes| objects.put(&bytes))
                    .transpose()?,
            };
            staged.insert(
                path,
                Staged {
                    blob: file.id,
                    mode: file.mode,
                    content,
                },
            );
        }
        Ok(Self {
            git_dir: layout.common.to_path_buf(),
            watched: None,
            head: repo.checked_out()?,
            head_commit: repo.head_commit()?,
            staged,
            branches: repo.branch_tips()?,
            stashes: repo.stashes()?,
            commits: BTreeMap::new(),
            has_all_commits: true,
        })
    }

    /// Copies the unpushed commits that the store lacks, the newest first, for as long as there is time.
    pub(super) fn save_commits(
        &mut self,
        repo: &Repo,
        earlier: Option<&Self>,
        objects: &Objects,
        deadline: Instant,
    ) -> Result<()> {
        if let Some(earlier) = earlier
            && earlier.has_all_commits
            && earlier.tips() == self.tips()
        {
            self.commits.clone_from(&earlier.commits);
            return Ok(());
        }
        let git = repo.objects()?;
        for commit in repo.unpushed_commits(&self.tips(), &[], MAX_COMMITS)? {
            let copy = match earlier.and_then(|earlier| earlier.commits.get(&commit)) {
                Some(copy) => *copy,
                None if Instant::now() < deadline => SavedCommit::save(&git, objects, commit)?,
                None => {
                    self.has_all_commits = false;
                    continue;
                }
            };
            self.commits.insert(commit, copy);
        }
        Ok(())
    }

    /// What was lost with the work tree's `.git`.
    pub(super) fn all_lost(&self) -> RepoChange {
        let mut lost = RepoChange::new(self.git_dir.clone(), self.head.clone());
        for (path, staged) in &self.staged {
            lost.staged.insert(path.clone(), Some(staged.clone()));
        }
        // A submodule's branches, and a linked work tree's, are kept elsewhere and may still be there.
        if !self.git_dir.join("objects").exists() {
            for (name, tip) in self.named_tips() {
                lost.branches.insert(
                    name.into(),
                    BranchChange {
                        before: tip,
                        after: None,
                    },
                );
            }
            lost.stashes.clone_from(&self.stashes);
        }
        lost.commits = self
            .commits
            .iter()
            .filter_map(|(id, copy)| Some((*id, (*copy)?)))
            .collect();
        lost
    }

    /// What it held that the repository no longer does. `is_committed` says whether a path's entry
    /// in the index is now this blob, as the commit has it.
    pub(super) fn lost_since(
        &self,
        now: &Self,
        repo: &Repo,
        is_committed: impl Fn(&TreePath, ObjectId) -> bool,
    ) -> Result<RepoChange> {
        let mut lost = RepoChange::new(self.git_dir.clone(), self.head.clone());
        for (path, staged) in &self.staged {
            let is_still_staged = now
                .staged
                .get(path)
                .is_some_and(|entry| entry.blob == staged.blob);
            if !is_still_staged && !is_committed(path, staged.blob) {
                lost.staged.insert(path.clone(), Some(staged.clone()));
            }
        }
        if self.head_commit == now.head_commit {
            for path in now
                .staged
                .keys()
                .filter(|path| !self.staged.contains_key(path))
            {
                lost.staged.insert(path.clone(), None);
            }
        }
        for (name, before) in self.named_tips() {
            let after = now.branches.get(name).copied();
            let is_deleted = after.is_none() && name != DETACHED;
            if is_deleted || after != Some(before) && now.leaves_behind(repo, before)? {
                lost.branches
                    .insert(name.into(), BranchChange { before, after });
            }
        }
        lost.stashes = self
            .stashes
            .iter()
            .filter(|stash| !now.stashes.contains(stash))
            .cloned()
            .collect();
        for (id, copy) in &self.commits {
            if let Some(copy) = copy
                && !now.commits.contains_key(id)
            {
                lost.commits.insert(*id, *copy);
            }
        }
        Ok(lost)
    }

    fn named_tips(&self) -> impl Iterator<Item = (&str, ObjectId)> {
        let detached = self
            .head_commit
            .filter(|_| self.head == Head::Detached)
            .map(|tip| (DETACHED, tip));
        self.branches
            .iter()
            .map(|(name, tip)| (name.as_str(), *tip))
            .chain(detached)
    }

    /// Whether a commit is now on no branch, here or on a remote.
    fn leaves_behind(&self, repo: &Repo, commit: ObjectId) -> Result<bool> {
        if self.commits.contains_key(&commit) {
            return Ok(false);
        }
        let is_pruned = repo.objects()?.size_of(commit)?.is_none();
        Ok(is_pruned
            || !repo
                .unpushed_commits(&[commit], &self.tips(), 1)?
                .is_empty())
    }
}
