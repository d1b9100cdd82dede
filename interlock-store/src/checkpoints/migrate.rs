//! Moves the snapshots that earlier releases kept under `refs/interlock/` into the store.
//!
//! A snapshot was a commit of the files at stake. Its parent, if it had one, held their staged
//! versions. Its ref was named `MILLISECONDS-ID`, and its id was the commit's first ten digits.

use std::time::Instant;

use interlock_host::git::{FileMode, Layout, ObjectId, Repo, TreeFile};
use interlock_host::paths::RealPath;
use jiff::Timestamp;

use super::error::CheckpointError;
use super::repos::SNAPSHOT_REFS;
use super::step::{Cause, FileChange, RepoChange, Staged, Step};
use super::store::{Checkpoints, Sharing};
use super::tree_path::TreePath;
use super::version::Version;

type Result<T> = std::result::Result<T, CheckpointError>;

impl Checkpoints {
    /// Moves a repository's snapshots into the store. Each keeps its id and its time.
    pub fn migrate(&self, root: &RealPath, deadline: Instant) -> Result<()> {
        let Some(repo) = Repo::at(root)? else {
            return Ok(());
        };
        if repo.references_under(SNAPSHOT_REFS)?.is_empty() {
            return Ok(());
        }
        let _lock = self.lock(Sharing::Shared, deadline)?;
        self.move_snapshots(root)
    }

    /// As [`Self::migrate`], for a caller that holds the store's lock.
    pub(super) fn move_snapshots(&self, root: &RealPath) -> Result<()> {
        let (Some(repo), Some(layout)) = (Repo::at(root)?, Layout::of(root)?) else {
            return Ok(());
        };
        for (name, commit) in repo.references_under(SNAPSHOT_REFS)? {
            let step = self.read_snapshot(&repo, &layout, &name, commit)?;
            self.save_step(&step)?;
            // The ref goes last, so a kill before this only makes the move happen again.
            repo.delete_reference(&name)?;
        }
        Ok(())
    }

    fn read_snapshot(
        &self,
        repo: &Repo,
        layout: &Layout,
        name: &str,
        commit: ObjectId,
    ) -> Result<Step> {
        let cause = Cause::Snapshot {
            command: repo.commit_message(commit)?,
            moved_at: Timestamp::now(),
        };
        let root = repo.root().to_path_buf();
        let mut step = Step::new(commit.to_string()[..10].into(), cause, root.clone(), root);
        if let Some(time) = time_in(name) {
            step.time = time;
        }
        for (path, file) in files_in(repo, commit)? {
            let bytes = repo.blob(file.id)?;
            let version = match file.mode {
                FileMode::Symlink => Version::Link { target: bytes },
                mode => Version::Saved {
                    content: self.objects.put(&bytes)?,
                    mode: if mode == FileMode::Executable {
                        0o755
                    } else {
                        0o644
                    },
                    size: bytes.len() as u64,
                },
            };
            step.files.insert(
                path,
                FileChange {
                    before: Some(version),
                    after: None,
                },
            );
        }
        if let Some(parent) = repo.objects()?.parents(commit)?.first() {
            let mut change = RepoChange::new(layout.common.to_path_buf(), repo.checked_out()?);
            for (path, file) in files_in(repo, *parent)? {
                let content = Some(self.objects.put(&repo.blob(file.id)?)?);
                change.staged.insert(
                    path,
                    Some(Staged {
                        blob: file.id,
                        mode: file.mode,
                        content,
                    }),
                );
            }
            step.repos.insert(TreePath::default(), change);
        }
        Ok(step)
    }
}

/// An agent can write refs, so a path that leads out of the work tree or into `.git` is left out.
fn files_in(repo: &Repo, commit: ObjectId) -> Result<Vec<(TreePath, TreeFile)>> {
    let mut files = Vec::new();
    for (bytes, file) in repo.files_of_commit(commit)? {
        if let Some(path) = TreePath::from_bytes(&bytes)
            && !path.is_gits_own()
            && file.mode != FileMode::Submodule
        {
            files.push((path, file));
        }
    }
    Ok(files)
}

fn time_in(reference: &str) -> Option<Timestamp> {
    let (milliseconds, _) = reference.strip_prefix(SNAPSHOT_REFS)?.split_once('-')?;
    Timestamp::from_millisecond(milliseconds.parse().ok()?).ok()
}
