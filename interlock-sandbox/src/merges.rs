//! Which paths are on the default branch. In any doubt they all are, which keeps them protected.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::{Duration, Instant};

use interlock_host::git::{EverMerged, Repo};
use interlock_host::paths::{RealPath, RepoPath};

/// Looking takes as long as a hundred writes do, so it is done no more often than this.
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// The default branch of one work tree's repository, which is read when it is first needed.
pub(crate) struct Merges {
    root: RealPath,
    read: OnceCell<Option<RefCell<EverMerged>>>,
    looked_at: Cell<Option<Instant>>,
}

impl Merges {
    pub(crate) fn new(root: &RealPath) -> Self {
        Self {
            root: root.clone(),
            read: OnceCell::new(),
            looked_at: Cell::new(None),
        }
    }

    /// Reads the branch now, before a confined command can move it.
    pub(crate) fn pin(&self) {
        self.get();
    }

    fn get(&self) -> Option<&RefCell<EverMerged>> {
        let read = || EverMerged::new(&Repo::discover(&self.root).ok()??).ok();
        self.read.get_or_init(|| read().map(RefCell::new)).as_ref()
    }

    pub(crate) fn may_hold(&self, path: &RepoPath) -> bool {
        self.get()
            .is_none_or(|merged| merged.borrow().contains(path).unwrap_or(true))
    }

    /// As [`Self::may_hold`], with what has been merged since the branch was read.
    pub(crate) fn may_hold_now(&self, path: &RepoPath) -> bool {
        if let Some(merged) = self.get()
            && self
                .looked_at
                .get()
                .is_none_or(|at| at.elapsed() > LOOK_EVERY)
        {
            if merged.borrow_mut().look_again().is_err() {
                return true;
            }
            self.looked_at.set(Some(Instant::now()));
        }
        self.may_hold(path)
    }
}
