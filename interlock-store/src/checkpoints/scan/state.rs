//! What one scan knows so far.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::time::Instant;

use cap_std::fs::Dir;
use interlock_host::paths::RealPath;
use interlock_host::sys;

use crate::checkpoints::baseline::Baseline;
use crate::checkpoints::limits::Limits;
use crate::checkpoints::objects::Objects;
use crate::checkpoints::repos::Repos;
use crate::checkpoints::stamp::ScanTime;
use crate::checkpoints::step::Findings;
use crate::checkpoints::tree_path::TreePath;
use crate::checkpoints::verify::Stale;
use crate::checkpoints::version::{Unsaved, UnsavedReason};

pub(in crate::checkpoints) struct Scan<'a> {
    pub(super) root: &'a RealPath,
    pub(super) objects: &'a Objects,
    pub(super) limits: Limits,
    pub(super) deadline: Instant,
    pub(super) time: ScanTime,
    pub(super) baseline: &'a mut Baseline,
    pub(super) repos: Repos<'a>,
    pub(super) queue: VecDeque<(TreePath, Stale)>,
    pub(super) large_files: Vec<(u64, TreePath)>,
    /// The bytes that are saved of this tree.
    pub(super) used: u64,
    /// Whether folders that may be rebuildable are judged anew, since git's view of them may have changed.
    pub(super) rejudges_dirs: bool,
    pub(super) newly_unsaved: BTreeSet<TreePath>,
    pub(super) found: Findings,
}

impl<'a> Scan<'a> {
    pub(in crate::checkpoints) fn new(
        root: &'a RealPath,
        baseline: &'a mut Baseline,
        objects: &'a Objects,
        limits: Limits,
        deadline: Instant,
    ) -> Self {
        let time = ScanTime::now();
        Self {
            root,
            objects,
            limits,
            deadline,
            time,
            used: baseline.saved().map(|(_, size)| size).sum(),
            repos: Repos::new(root, baseline, objects, limits, deadline, time),
            baseline,
            queue: VecDeque::new(),
            large_files: Vec::new(),
            rejudges_dirs: false,
            newly_unsaved: BTreeSet::new(),
            found: Findings::default(),
        }
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.deadline
    }

    pub(super) fn note_out_of_time(&mut self, path: &TreePath) {
        let unsaved = Unsaved {
            path: path.under(self.root),
            reason: UnsavedReason::OutOfTime,
            is_news: true,
        };
        self.found.unsaved.push(unsaved);
    }
}

/// One name in an open folder.
pub(super) struct Entry<'e> {
    pub(super) dir: &'e Dir,
    pub(super) name: &'e [u8],
    pub(super) path: TreePath,
    /// Whether the folder's entries were known before this scan.
    pub(super) is_known: bool,
}

impl Entry<'_> {
    pub(super) fn os_name(&self) -> std::borrow::Cow<'_, Path> {
        sys::path_from_bytes(self.name)
    }
}
