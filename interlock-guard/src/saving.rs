//! Saves the uncommitted work that a call would lose, before the call runs.

use std::collections::{BTreeMap, BTreeSet};

use interlock_host::paths::{RealPath, RepoPath};
use interlock_ir::{Hazard, Requirement};
use interlock_store::snapshots::{self, SaveMode, Saved, SnapshotFilter};

use crate::detect::has_secret;
use crate::effects::Loss;
use crate::gate::Subject;
use crate::judge::Violation;
use crate::site::Site;

/// Where snapshots are written.
#[derive(Clone, Debug)]
pub enum Saving {
    /// Nowhere. The verdict is the one that saving would have led to.
    Imagined,
    /// In any repository.
    Anywhere,
    /// Only in repositories beneath this folder. Work in any other counts as not saved.
    Under(RealPath),
}

/// What came of saving.
pub(crate) struct SavedWork {
    pub(crate) snapshots: Vec<Saved>,
    /// Whether they hold all that the call would lose.
    pub(crate) is_whole: bool,
}

/// Saves the call's known losses, and the work at stake in each violation that needs a snapshot.
pub(crate) fn save_work(
    subject: Subject<'_>,
    saving: &Saving,
    losses: &[Loss],
    violations: &[Violation],
    cause: &str,
) -> SavedWork {
    let mut is_whole = true;
    let mut at_stake = losses.to_vec();
    for violation in violations {
        if !violation.needs(&Requirement::Snapshot) {
            continue;
        }
        if matches!(
            violation.hazard,
            Some(Hazard::DiscardFiles | Hazard::DiscardWork)
        ) {
            // With no known loss, the call discards something that is no file, such as a stash.
            is_whole &= !losses.is_empty();
        } else if let Some(loss) = work_at_stake(subject.site, violation) {
            at_stake.push(loss);
        } else {
            is_whole = false;
        }
    }

    let mut by_root: BTreeMap<RealPath, BTreeSet<RepoPath>> = BTreeMap::new();
    for loss in at_stake {
        by_root.entry(loss.root).or_default().extend(loss.files);
    }
    let mut snapshots = Vec::new();
    for (root, files) in by_root {
        let Some(saved) = save_in(subject, saving, &root, files, cause) else {
            is_whole = false;
            continue;
        };
        is_whole &= saved.left_out == 0;
        if !saved.files.is_empty() {
            snapshots.push(saved);
        }
    }
    SavedWork {
        snapshots,
        is_whole,
    }
}

/// The uncommitted work that an effect may change, or `None` if no repository can say.
fn work_at_stake(site: &Site, violation: &Violation) -> Option<Loss> {
    let path = match &violation.path {
        Some(path) => RealPath::resolve_entry(path),
        // An effect that is on no path may change anything in the project.
        None => site.places.repos.first()?.clone(),
    };
    let repo = site.repo(&path).ok()??;
    let files = snapshots::work_at(&repo, &path.relative_to(repo.root())?).ok()?;
    let root = repo.root().clone();
    Some(Loss { root, files })
}

/// One repository's snapshot, or `None` if it cannot or may not be written.
fn save_in(
    subject: Subject<'_>,
    saving: &Saving,
    root: &RealPath,
    files: BTreeSet<RepoPath>,
    cause: &str,
) -> Option<Saved> {
    let mode = match saving {
        Saving::Imagined => SaveMode::DryRun,
        Saving::Under(dir) if !root.starts_with(dir) => return None,
        Saving::Anywhere | Saving::Under(_) => SaveMode::Write,
    };
    let repo = subject.site.repo(root).ok()??;
    snapshots::save(&repo, files, cause, &Readable { subject, root }, mode).ok()
}

/// The actor can read git's objects, so a snapshot holds only what the actor may read.
struct Readable<'a> {
    subject: Subject<'a>,
    root: &'a RealPath,
}

impl SnapshotFilter for Readable<'_> {
    fn may_keep(&self, file: &RepoPath) -> bool {
        self.subject.may_read(&file.under(self.root))
    }

    fn has_secret(&self, content: &[u8]) -> bool {
        has_secret(&String::from_utf8_lossy(content))
    }
}
