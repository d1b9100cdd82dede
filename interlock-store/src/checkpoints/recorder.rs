//! What happens before and after a call: save what is there, and put each change down to a call.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use cap_std::fs::Dir;
use interlock_host::files::IoContext;
use interlock_host::git::{GitError, ObjectId};
use interlock_host::paths::{RealPath, RepoPath};

use super::baseline::Baseline;
use super::calls::{CallInfo, OpenCall, OpenCalls};
use super::error::CheckpointError;
use super::objects::ContentId;
use super::save_file::{is_gone, save_path};
use super::scan::Scan;
use super::step::{Cause, Changes, Findings, Step};
use super::store::{Checkpoints, Sharing, TreeFiles};
use super::tree_path::TreePath;
use super::version::{Unsaved, Version};

type Result<T> = std::result::Result<T, CheckpointError>;

/// What a call may change in one work tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Anything, so the tree is scanned.
    Tree,
    /// These files, so nothing is scanned.
    Files(Vec<RepoPath>),
}

/// What a checkpoint does not hold.
#[derive(Debug, Default)]
pub struct Checkpoint {
    /// The files and folders that were not saved.
    pub unsaved: Vec<Unsaved>,
    /// Why a repository's staged files, branches and stashes were not saved.
    pub git_errors: Vec<GitError>,
}

/// A call that has ended, in one work tree.
#[derive(Debug)]
pub struct Finished {
    /// What changed after it.
    pub step: Step,
    /// Whether the tree was scanned. If not, the call named each file that it changed.
    pub was_scanned: bool,
    /// The rules that a person was asked about.
    pub asked: Vec<String>,
    /// What the scan after it did not save.
    pub unsaved: Vec<Unsaved>,
    /// Each repository's HEAD before it, with the commits that its branches and stashes were at.
    pub(super) earlier: BTreeMap<TreePath, (Option<ObjectId>, Vec<ObjectId>)>,
}

/// One work tree, while this process alone is saving it.
pub(super) struct Recorder<'a> {
    store: &'a Checkpoints,
    root: &'a RealPath,
    deadline: Instant,
    files: TreeFiles,
    pub(super) calls: OpenCalls,
    _store_lock: std::fs::File,
}

impl Checkpoints {
    /// Saves what a call may change in one work tree, before the call runs.
    pub(super) fn begin_in(
        &self,
        root: &RealPath,
        scope: &Scope,
        call: &CallInfo,
        deadline: Instant,
    ) -> Result<Checkpoint> {
        let mut recorder = Recorder::open(self, root, deadline)?;
        recorder.settle_file_tools()?;
        let mut checkpoint = Checkpoint::default();
        let files = match scope {
            Scope::Tree => {
                let found = recorder.catch_up()?;
                checkpoint = Checkpoint {
                    unsaved: found.unsaved,
                    git_errors: found.git_errors,
                };
                None
            }
            Scope::Files(paths) => {
                let versions = recorder.save_files(paths.iter().map(TreePath::from))?;
                for (path, version) in &versions {
                    if let Some(Version::Unsaved(reason)) = version {
                        checkpoint.unsaved.push(Unsaved {
                            path: path.under(root),
                            reason: *reason,
                            is_news: false,
                        });
                    }
                }
                Some(versions)
            }
        };
        let cause = Cause::Call {
            agent: call.agent.clone(),
            program: call.program.clone(),
        };
        let step = self.new_step(cause, root, &call.cwd)?;
        recorder.calls.open(OpenCall {
            key: call.key,
            step,
            asked: call.asked.clone(),
            files,
        });
        recorder.close()?;
        Ok(checkpoint)
    }

    /// Records what a call has changed in one work tree. It is `None` if the call did not begin there.
    pub(super) fn finish_in(
        &self,
        root: &RealPath,
        key: ContentId,
        deadline: Instant,
    ) -> Result<Option<Finished>> {
        if !self.has_tree(root) {
            return Ok(None);
        }
        let mut recorder = Recorder::open(self, root, deadline)?;
        let Some(call) = recorder.calls.close(key) else {
            return Ok(None);
        };
        let mut finished = Finished {
            step: call.step,
            asked: call.asked,
            was_scanned: call.files.is_none(),
            earlier: BTreeMap::new(),
            unsaved: Vec::new(),
        };
        finished.step.ended = Some(jiff::Timestamp::now());
        match call.files {
            Some(before) => {
                let changes = recorder.changes_to(&before)?;
                finished.step = self.add_to_step(&finished.step, changes)?;
            }
            None => {
                let mut baseline = recorder.baseline(Edits::Explained)?;
                for (path, repo) in &baseline.repos {
                    finished
                        .earlier
                        .insert(path.clone(), (repo.head_commit, repo.tips()));
                }
                let (step, found) = recorder.scan_into(&finished.step, &mut baseline)?;
                finished.step = step;
                finished.unsaved = found.unsaved;
            }
        }
        recorder.close()?;
        Ok(Some(finished))
    }

    /// Brings the timeline of a work tree up to date, for calls whose end was not reported.
    pub(super) fn catch_up_in(&self, root: &RealPath, deadline: Instant) -> Result<()> {
        if !self.has_tree(root) {
            return Ok(());
        }
        let mut recorder = Recorder::open(self, root, deadline)?;
        recorder.settle_file_tools()?;
        if recorder.has_baseline() {
            recorder.catch_up()?;
        }
        recorder.close()
    }
}

/// What a scan makes of the edits that file tools have made since the last one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edits {
    /// They have steps of their own.
    Explained,
    /// An earlier call may have changed the same files first, and its step needs their versions.
    Reported,
}

impl<'a> Recorder<'a> {
    pub(super) fn open(
        store: &'a Checkpoints,
        root: &'a RealPath,
        deadline: Instant,
    ) -> Result<Self> {
        let store_lock = store.lock(Sharing::Shared, deadline)?;
        let files = store.lock_tree(root, deadline)?;
        Ok(Self {
            store,
            root,
            deadline,
            calls: files.calls()?,
            files,
            _store_lock: store_lock,
        })
    }

    pub(super) fn close(self) -> Result<()> {
        self.files.save_calls(&self.calls)
    }

    pub(super) fn has_baseline(&self) -> bool {
        self.files.baseline_path().exists()
    }

    pub(super) fn baseline(&mut self, edits: Edits) -> Result<Baseline> {
        let mut baseline = self.files.baseline()?.unwrap_or_default();
        if edits == Edits::Reported {
            self.calls.edits.clear();
        }
        for (path, version) in &self.calls.edits {
            baseline.adopt(path, version.clone());
        }
        Ok(baseline)
    }

    /// Scans the tree. What has changed goes to the call that is still running, or else to no call.
    pub(super) fn catch_up(&mut self) -> Result<Findings> {
        let (step, edits) = match self.calls.running() {
            Some(call) => (call.step.clone(), Edits::Reported),
            None => (
                self.store
                    .new_step(Cause::BetweenCalls, self.root, self.root)?,
                Edits::Explained,
            ),
        };
        let mut baseline = self.baseline(edits)?;
        Ok(self.scan_into(&step, &mut baseline)?.1)
    }

    /// Scans the tree, adds the changes to a step, and only then lets the baseline forget their versions.
    pub(super) fn scan_into(
        &mut self,
        step: &Step,
        baseline: &mut Baseline,
    ) -> Result<(Step, Findings)> {
        let Checkpoints {
            objects, limits, ..
        } = self.store;
        let mut found = Scan::new(self.root, baseline, objects, *limits, self.deadline).run()?;
        let mut changes = std::mem::take(&mut found.changes);
        let edits = std::mem::take(&mut self.calls.edits);
        changes.files.retain(|path, change| {
            let is_only_made = change.before.is_none();
            // Git rewrites its config in ordinary work, so that is put back only if it is removed.
            let is_git_config = path.as_bytes().ends_with(b".git/config")
                && !is_only_made
                && change.after.is_some();
            !is_git_config
                && !(is_only_made
                    && (step.cause == Cause::BetweenCalls || edits.contains_key(path)))
        });
        // A file tool that never ran must not be blamed for this change later.
        for files in self.calls.calls.iter_mut().flat_map(|call| &mut call.files) {
            files.retain(|path, _| !changes.files.contains_key(path));
        }
        let step = self.store.add_to_step(step, changes)?;
        if found.needs_saving {
            self.files.save_baseline(baseline)?;
        }
        for path in &found.with_snapshots {
            // Whatever cannot be moved stays in the repository, and `restore` says why.
            _ = self
                .store
                .move_snapshots(&RealPath::resolve(&path.under(self.root)));
        }
        Ok((step, found))
    }

    /// Ends each file tool's call whose files have changed. Its agent has not reported its end.
    pub(super) fn settle_file_tools(&mut self) -> Result<()> {
        let mut still_open = Vec::new();
        for call in std::mem::take(&mut self.calls.calls) {
            let changes = match &call.files {
                Some(before) => self.changes_to(before)?,
                None => Changes::default(),
            };
            if changes.is_empty() {
                still_open.push(call);
            } else {
                self.store.add_to_step(&call.step, changes)?;
            }
        }
        self.calls.calls = still_open;
        Ok(())
    }

    fn changes_to(&mut self, before: &BTreeMap<TreePath, Option<Version>>) -> Result<Changes> {
        let mut changes = Changes::default();
        for (path, now) in self.save_files(before.keys().cloned())? {
            if before[&path] != now {
                self.calls.note_edit(path.clone(), now.clone());
                changes.note(path.clone(), before[&path].clone(), now);
            }
        }
        Ok(changes)
    }

    fn save_files(
        &self,
        paths: impl Iterator<Item = TreePath>,
    ) -> Result<BTreeMap<TreePath, Option<Version>>> {
        let root = open_root(self.root)?;
        let mut versions = BTreeMap::new();
        for path in paths {
            let version = match &root {
                Some(root) => save_path(
                    root,
                    &path.to_path(),
                    &self.store.objects,
                    self.store.limits.file_bytes,
                )?,
                None => None,
            };
            versions.insert(path, version);
        }
        Ok(versions)
    }
}

/// Opens a work tree, unless it is gone.
pub(super) fn open_root(root: &Path) -> Result<Option<Dir>> {
    match Dir::open_ambient_dir(root, cap_std::ambient_authority()) {
        Ok(dir) => Ok(Some(dir)),
        Err(error) if is_gone(&error) => Ok(None),
        Err(error) => Ok(Err(error).doing("read", root)?),
    }
}
