//! The repositories of one scan. One is opened only if its files have changed or a question needs it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use interlock_host::git::{GitError, Head, IndexFile, Layout, ObjectId, Repo};
use interlock_host::paths::{PathKind, RealPath, RepoPath};
use interlock_host::sys;
use rustc_hash::FxHashMap;

use super::baseline::{Baseline, Node, RepoState, repo_of};
use super::error::CheckpointError;
use super::limits::Limits;
use super::objects::Objects;
use super::rebuildable::Sign;
use super::stamp::{ScanTime, Stamp};
use super::step::{Changes, Findings, RepoChange};
use super::tree_path::TreePath;
use super::version::Version;

/// Where earlier releases kept snapshots.
pub(super) const SNAPSHOT_REFS: &str = "refs/interlock/snapshots/";

type Result<T> = std::result::Result<T, CheckpointError>;

pub(super) struct Repos<'a> {
    root: &'a RealPath,
    objects: &'a Objects,
    limits: Limits,
    deadline: Instant,
    time: ScanTime,
    /// Each repository's folder of objects and its HEAD, from before the scan.
    earlier: BTreeMap<TreePath, (PathBuf, Head)>,
    /// Those that this scan has read, each with the files that are as its commit has them.
    read: BTreeMap<TreePath, CleanFiles>,
    open: BTreeMap<TreePath, Repo>,
}

type CleanFiles = FxHashMap<Vec<u8>, IndexFile>;

impl<'a> Repos<'a> {
    pub(super) fn new(
        root: &'a RealPath,
        baseline: &Baseline,
        objects: &'a Objects,
        limits: Limits,
        deadline: Instant,
        time: ScanTime,
    ) -> Self {
        let earlier = baseline.repos.iter();
        let earlier = earlier
            .map(|(path, state)| (path.clone(), (state.git_dir.clone(), state.head.clone())))
            .collect();
        Self {
            root,
            objects,
            limits,
            deadline,
            time,
            earlier,
            read: BTreeMap::new(),
            open: BTreeMap::new(),
        }
    }

    /// Reads each known repository whose files have changed, and says whether there was one.
    pub(super) fn refresh_known(
        &mut self,
        baseline: &mut Baseline,
        found: &mut Findings,
    ) -> Result<bool> {
        let has_dot_git = |path: &TreePath| path.join(b".git").under(self.root).exists();
        let changed = baseline
            .repos
            .iter()
            .filter(|(path, state)| !state.is_current() || !has_dot_git(path));
        let changed: Vec<_> = changed.map(|(path, _)| path.clone()).collect();
        for path in &changed {
            self.refresh(path, baseline, found)?;
        }
        Ok(!changed.is_empty())
    }

    /// Reads the repository in a folder that has a `.git`, unless it is known.
    pub(super) fn discover(
        &mut self,
        path: &TreePath,
        baseline: &mut Baseline,
        found: &mut Findings,
    ) -> Result<()> {
        if baseline.repos.contains_key(path) || self.read.contains_key(path) {
            return Ok(());
        }
        self.refresh(path, baseline, found)
    }

    fn refresh(
        &mut self,
        path: &TreePath,
        baseline: &mut Baseline,
        found: &mut Findings,
    ) -> Result<()> {
        found.needs_saving = true;
        self.read.insert(path.clone(), CleanFiles::default());
        match self.read_repo(path, baseline.repos.get(path), found) {
            Ok(Some(state)) => {
                baseline.repos.insert(path.clone(), state);
            }
            Ok(None) => {
                if let Some(earlier) = baseline.repos.remove(path) {
                    found.changes.repos.insert(path.clone(), earlier.all_lost());
                }
            }
            // What it held stays on record. Its files count as in no commit, so the store saves them.
            Err(CheckpointError::Git(error)) => {
                if let Some(earlier) = baseline.repos.get_mut(path) {
                    earlier.watched = None;
                }
                found.git_errors.push(error);
            }
            Err(error) => return Err(error),
        }
        self.unstamp_doubtful_files(path, baseline);
        Ok(())
    }

    fn read_repo(
        &mut self,
        path: &TreePath,
        earlier: Option<&RepoState>,
        found: &mut Findings,
    ) -> Result<Option<RepoState>> {
        let dir = path.under(self.root);
        let root = RealPath::resolve(&dir);
        // The folder may have been replaced by a symlink to another repository.
        if **root != dir {
            return Ok(None);
        }
        let Some(layout) = Layout::of(&root)? else {
            return Ok(None);
        };
        let watched = RepoState::watch(&layout, self.time)?;
        let Some(repo) = Repo::at(&root)? else {
            return Ok(None);
        };
        if !repo.references_under(SNAPSHOT_REFS)?.is_empty() {
            found.with_snapshots.push(path.clone());
        }
        let mut state = RepoState::read(
            &repo,
            &layout,
            earlier,
            self.objects,
            self.limits.file_bytes,
        )?;
        // Files matter more than history, which gets at most a quarter of the time.
        let deadline = self.deadline.min(Instant::now() + self.limits.time / 4);
        state.save_commits(&repo, earlier, self.objects, deadline)?;
        if state.has_all_commits {
            state.watched = watched;
        }

        let mut clean: CleanFiles = repo.index_files()?.into_iter().collect();
        for staged in state.staged.keys() {
            clean.remove(staged.as_bytes());
        }
        if let Some(earlier) = earlier {
            let is_committed = |path: &TreePath, blob| {
                clean
                    .get(path.as_bytes())
                    .is_some_and(|file| file.blob == blob)
            };
            found.changes.repos.insert(
                path.clone(),
                earlier.lost_since(&state, &repo, is_committed)?,
            );
        }
        self.read.insert(path.clone(), clean);
        self.open.insert(path.clone(), repo);
        Ok(Some(state))
    }

    /// Has the scan read each file that a commit no longer vouches for, or now may.
    fn unstamp_doubtful_files(&self, repo: &TreePath, baseline: &mut Baseline) {
        let clean = &self.read[repo];
        for (dir, state) in &mut baseline.dirs {
            let Some(inner) = dir.strip(repo) else {
                continue;
            };
            let is_of_inner_repo =
                repo_of(&baseline.repos, dir).is_some_and(|(root, _)| root > repo);
            if is_of_inner_repo {
                continue;
            }
            let mut path = inner.to_vec();
            if !path.is_empty() {
                path.push(b'/');
            }
            let start = path.len();
            for entry in &mut state.entries {
                let Node::File { stamp, version } = &mut entry.node else {
                    continue;
                };
                path.truncate(start);
                path.extend_from_slice(&entry.name);
                let file = clean.get(&path);
                let is_doubtful = match version {
                    Version::Committed { blob, .. } => file.is_none_or(|file| file.blob != *blob),
                    Version::Saved { .. } => file
                        .zip(*stamp)
                        .is_some_and(|(file, stamp)| matches(file, stamp)),
                    _ => false,
                };
                if is_doubtful {
                    *stamp = None;
                }
            }
        }
    }

    /// The committed blob that the index vouches for, for a file with this stamp.
    pub(super) fn blob_with_stamp(&self, path: &TreePath, stamp: Stamp) -> Option<ObjectId> {
        let (root, inner) = repo_of(&self.read, path)?;
        let file = self.read[root].get(inner)?;
        // Only the filter's program could make the file's bytes from the blob.
        let is_filtered = self
            .open
            .get(root)?
            .may_filter(&sys::path_from_bytes(inner));
        (matches(file, stamp) && !is_filtered).then_some(file.blob)
    }

    /// The committed blob that has exactly these bytes.
    pub(super) fn blob_with_bytes(
        &self,
        baseline: &Baseline,
        path: &TreePath,
        earlier: Option<&Version>,
        bytes: &[u8],
    ) -> Option<ObjectId> {
        let (root, inner) = repo_of(&baseline.repos, path)?;
        let blob = match (self.read.get(root), earlier) {
            (Some(clean), _) => clean.get(inner)?.blob,
            // The repository has not changed, so it still has what it had.
            (None, Some(Version::Committed { blob, size, .. })) if *size == bytes.len() as u64 => {
                *blob
            }
            (None, _) => return None,
        };
        blob.is_id_of_blob(bytes).then_some(blob)
    }

    /// Whether git agrees that a folder with this sign is a tool's. In doubt it is not, and is saved.
    pub(super) fn confirms(&mut self, baseline: &Baseline, dir: &TreePath, sign: Sign) -> bool {
        let Some((root, inner)) = repo_of(&baseline.repos, dir) else {
            return sign == Sign::Rebuildable;
        };
        let Some(inner) = RepoPath::new(sys::path_from_bytes(inner)) else {
            return false;
        };
        self.ask_about_dir(root, &inner, sign).unwrap_or(false)
    }

    fn ask_about_dir(
        &mut self,
        root: &TreePath,
        dir: &RepoPath,
        sign: Sign,
    ) -> std::result::Result<bool, GitError> {
        if !self.open.contains_key(root) {
            let repo = Repo::require(&RealPath::resolve(&root.under(self.root)))?;
            self.open.insert(root.clone(), repo);
        }
        let repo = &self.open[root];
        let is_output = sign == Sign::Rebuildable || repo.is_ignored(dir, PathKind::Dir)?;
        Ok(is_output && !repo.tracks(dir)?)
    }

    /// Says in which repository each committed version is to be found, and drops what says nothing.
    pub(super) fn name_sources(&self, changes: &mut Changes) {
        changes
            .repos
            .retain(|_, change| change.has_loss() || !change.staged.is_empty());
        for (path, change) in &changes.files {
            if matches!(change.before, Some(Version::Committed { .. }))
                && let Some((root, _)) = repo_of(&self.earlier, path)
                && !changes.repos.contains_key(root)
            {
                let (git_dir, head) = self.earlier[root].clone();
                changes
                    .repos
                    .insert(root.clone(), RepoChange::new(git_dir, head));
            }
        }
    }
}

fn matches(file: &IndexFile, stamp: Stamp) -> bool {
    file.has_stat(stamp.changed, stamp.inode, stamp.size)
}
