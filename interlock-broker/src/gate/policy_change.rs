//! What a change does to the policy that judges the next one.

use std::path::Path;

use interlock_engine::diff::{Diff, diff};
use interlock_ir::Policy;
use interlock_ir::regions::{Budget, Undecided};
use serde::Serialize;

use super::changes::Change;
use crate::git::Revision;
use crate::policy_file::{self, Loaded};

/// What became of the policy.
#[derive(Debug)]
pub enum PolicyChange {
    /// The project had none.
    Added,
    /// It is gone.
    Removed,
    /// It does not load, for this reason.
    Invalid(String),
    /// It was edited: the old, the new, and whether that is proved to let nothing more through.
    Edited(Box<[Policy; 2]>, bool),
}

impl PolicyChange {
    /// Whether only a person can let it through.
    pub fn needs_approval(&self) -> bool {
        !matches!(self, Self::Added | Self::Edited(_, true))
    }

    /// What it is, in words.
    pub fn summary(&self) -> String {
        match self {
            Self::Added => "The change adds the policy.".into(),
            Self::Removed => "The change removes the policy.".into(),
            Self::Invalid(why) => format!("The change breaks the policy: {why}"),
            Self::Edited(_, true) => "The change edits the policy, and lets nothing more through.".into(),
            Self::Edited(_, false) => "The change loosens the policy.".into(),
        }
    }

    /// How the edited policy decides differently.
    pub fn diff(&self) -> Option<Result<Diff<'_>, Undecided>> {
        let Self::Edited(policies, _) = self else { return None };
        Some(diff(&policies[0], &policies[1], &mut Budget::default()))
    }
}

impl Serialize for PolicyChange {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let diff = self.diff().and_then(Result::ok);
        serde_json::json!({"summary": self.summary(), "needs_approval": self.needs_approval(), "diff": diff})
            .serialize(serializer)
    }
}

/// The edit is measured from where the branch left the base, so that being behind is no loosening.
pub(super) fn find(
    [base, fork, head]: [&Revision<'_>; 3],
    path: &Path,
    in_force: Option<&Loaded>,
    changes: &[Change],
) -> Option<PolicyChange> {
    let load = |revision| policy_file::load_from(revision, path).map(|found| found.map(|loaded| loaded.policy));
    let old = load(fork).ok().flatten();
    // A parent that the base began to extend after the fork is in neither of the branch's policies.
    let later_parents = in_force.iter().flat_map(|loaded| &loaded.parents).filter(|_| base.tree.id() != fork.tree.id());
    let touches_parent =
        later_parents.into_iter().any(|parent| changes.iter().any(|change| parent == Path::new(change.path())));
    let new = match load(head) {
        Err(error) if old.is_some() || changes.iter().any(|change| Path::new(change.path()) == path) => {
            return Some(PolicyChange::Invalid(error.to_string()));
        }
        new => new.ok().flatten(),
    };
    let is_same = old.as_ref().map(Policy::hash) == new.as_ref().map(Policy::hash);
    let (old, new) = match (old, new) {
        _ if is_same && touches_parent => {
            let merged = Overlaid { under: base, over: head, changes };
            match policy_file::load_from(&merged, path) {
                Ok(new) => (load(base).ok().flatten(), new.map(|loaded| loaded.policy)),
                Err(error) => return Some(PolicyChange::Invalid(error.to_string())),
            }
        }
        _ if is_same => return None,
        (old, new) => (old.or_else(|| load(base).ok().flatten()), new),
    };
    Some(match (old, new) {
        (None, _) => PolicyChange::Added,
        (_, None) => PolicyChange::Removed,
        (Some(old), Some(new)) => {
            let only_tightens = diff(&old, &new, &mut Budget::default()).is_ok_and(|found| found.only_tightens());
            PolicyChange::Edited(Box::new([old, new]), only_tightens)
        }
    })
}

/// The base's files, with those that the change touches taken from the head.
struct Overlaid<'a> {
    under: &'a Revision<'a>,
    over: &'a Revision<'a>,
    changes: &'a [Change],
}

impl policy_file::Store for Overlaid<'_> {
    fn read(&self, path: &Path) -> crate::Result<Option<String>> {
        let file = self.identity(path);
        if self.changes.iter().any(|change| Path::new(change.path()) == file) {
            self.over.read(path)
        } else {
            self.under.read(path)
        }
    }

    fn identity(&self, path: &Path) -> std::path::PathBuf {
        self.under.identity(path)
    }
}
