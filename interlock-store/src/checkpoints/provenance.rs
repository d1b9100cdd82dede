//! Tells the changes that git brought from a commit from those that something else made.

use std::collections::BTreeMap;

use interlock_host::git::{Earlier, FileNow, Repo};
use interlock_host::paths::{RealPath, RepoPath};

use super::error::CheckpointError;
use super::recorder::Finished;
use super::store::Checkpoints;
use super::tree_path::TreePath;
use super::version::Version;

type Result<T> = std::result::Result<T, CheckpointError>;

impl Checkpoints {
    /// Those of a call's changed paths that git did not bring from a commit.
    pub fn not_from_git(&self, finished: &Finished, paths: Vec<TreePath>) -> Result<Vec<TreePath>> {
        let root = RealPath::resolve(&finished.step.root);
        let mut unexplained = Vec::new();
        let mut by_repo: BTreeMap<TreePath, Vec<(RepoPath, FileNow)>> = BTreeMap::new();
        for path in paths {
            let is_repo = |dir: &TreePath| dir.under(&root).join(".git").exists();
            let mut dirs = path
                .parents()
                .into_iter()
                .rev()
                .chain([TreePath::default()]);
            let repo = dirs.find(is_repo);
            // Git has just made a clone or a work tree, with its settings and sample hooks.
            if path.is_gits_own()
                && repo
                    .as_ref()
                    .is_some_and(|repo| !finished.earlier.contains_key(repo))
            {
                continue;
            }
            if let Some(repo) = repo
                && let Ok(inner) = path.to_path().strip_prefix(repo.to_path())
                && let Some(inner) = RepoPath::new(inner)
                && let Some(now) = self.file_now(finished, &path)?
            {
                by_repo.entry(repo).or_default().push((inner, now));
            } else {
                unexplained.push(path);
            }
        }
        // A new work tree or clone has its commits from one of the others.
        let tips: Vec<_> = finished
            .earlier
            .values()
            .flat_map(|(_, tips)| tips)
            .copied()
            .collect();
        for (path, files) in by_repo {
            let head = finished.earlier.get(&path).and_then(|(head, _)| *head);
            let earlier = Earlier {
                time: finished.step.time.as_second(),
                head,
                tips: &tips,
            };
            let repo = Repo::require(&RealPath::resolve(&path.under(&root)))?;
            for inner in repo.not_from_commits(files, &earlier)? {
                unexplained.push(path.join(TreePath::from(&inner).as_bytes()));
            }
        }
        unexplained.sort();
        Ok(unexplained)
    }

    /// What a call left at a path, unless that is not known.
    fn file_now(&self, finished: &Finished, path: &TreePath) -> Result<Option<FileNow>> {
        Ok(match &finished.step.files[path].after {
            None => Some(FileNow::Absent),
            Some(Version::Committed { blob, .. }) => Some(FileNow::Blob(*blob)),
            Some(Version::Link { target }) => Some(FileNow::Bytes(target.clone())),
            Some(Version::Saved { content, .. }) => self.objects.get(*content)?.map(FileNow::Bytes),
            Some(Version::Dir { .. } | Version::Unsaved(_)) => None,
        })
    }
}
