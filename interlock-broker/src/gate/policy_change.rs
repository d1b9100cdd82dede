//! What a change does to the policy that judges the next one.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use interlock_engine::diff::{Diff, diff, is_within};
use interlock_ir::Policy;
use interlock_ir::regions::{Budget, Undecided};
use serde::Serialize;

use super::Sides;
use interlock_host::git::Revision;
use interlock_host::policy_file::{self, Loaded, Store};

/// What became of the policy.
#[derive(Debug)]
pub enum PolicyChange {
    /// The project had none.
    Added,
    /// It is gone.
    Removed,
    /// It does not load, for this reason.
    Invalid(String),
    /// The base's own does not load, for this reason, so nothing could be judged.
    BaseInvalid(String),
    /// It was edited: the old, the new, and to what effect.
    Edited(Box<[Policy; 2]>, Edit),
}

/// What an edit of the policy does.
#[derive(Debug)]
pub enum Edit {
    /// It is proved to let nothing more through.
    Tightens,
    /// It allows more, or cannot be shown not to.
    Loosens,
}

impl PolicyChange {
    /// Whether only a person can let it through.
    pub fn needs_approval(&self) -> bool {
        !matches!(self, Self::Added | Self::Edited(_, Edit::Tightens))
    }

    /// What it is, in words.
    pub fn summary(&self) -> String {
        match self {
            Self::Added => "The change adds the policy.".into(),
            Self::Removed => "The change removes the policy.".into(),
            Self::Invalid(why) => format!("The change breaks the policy: {why}."),
            Self::BaseInvalid(why) => {
                format!("The base's policy does not load, so nothing was judged: {why}.")
            }
            Self::Edited(_, Edit::Tightens) => {
                "The change edits the policy, and lets nothing more through.".into()
            }
            Self::Edited(_, Edit::Loosens) => "The change loosens the policy.".into(),
        }
    }

    /// How the edited policy decides differently.
    pub fn diff(&self) -> Option<Result<Diff<'_>, Undecided>> {
        let Self::Edited(policies, _) = self else {
            return None;
        };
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

/// Compares the base's policy with what a merge would leave, so that being behind is no loosening,
/// and an edit that was harmless at the fork cannot undo what the base has tightened since.
pub(super) fn find(
    sides: &Sides<'_>,
    path: &Path,
    in_force: Option<&Loaded>,
) -> Option<PolicyChange> {
    let Sides { base, fork, head } = sides;
    let merge = Merge {
        base,
        fork,
        head,
        has_conflict: Cell::new(false),
    };
    let parents = in_force
        .iter()
        .flat_map(|loaded| &loaded.parents)
        .map(PathBuf::as_path);
    if [path]
        .into_iter()
        .chain(parents)
        .all(|file| matches!(merge.edited(file), Ok(None)))
    {
        return None;
    }
    let load = |store: &dyn Store| {
        policy_file::load_from(store, path).map(|found| found.map(|loaded| loaded.policy))
    };
    let (mut old, mut new) = (load(base).ok().flatten(), load(&merge));
    if merge.has_conflict.get() {
        // Git will not merge this either, and the commit that resolves it is judged afresh.
        (old, new) = (load(fork).ok().flatten().or(old), load(head));
    }
    match (old, new) {
        (_, Err(error)) => Some(PolicyChange::Invalid(error.to_string())),
        (None, Ok(new)) => new.map(|_| PolicyChange::Added),
        (Some(_), Ok(None)) => Some(PolicyChange::Removed),
        (Some(old), Ok(Some(new))) if old.hash() == new.hash() => None,
        (Some(old), Ok(Some(new))) => {
            let edit = if is_within(&old, &new) {
                Edit::Tightens
            } else {
                Edit::Loosens
            };
            Some(PolicyChange::Edited(Box::new([old, new]), edit))
        }
    }
}

/// The files as merging the head into the base would leave them.
struct Merge<'a> {
    base: &'a Revision<'a>,
    fork: &'a Revision<'a>,
    head: &'a Revision<'a>,
    has_conflict: Cell<bool>,
}

impl Merge<'_> {
    /// The name under which the branch edited this file. The base may have linked to it since the fork.
    fn edited(&self, path: &Path) -> crate::Result<Option<PathBuf>> {
        for name in [path.into()]
            .into_iter()
            .chain(self.base.locate(path)?.map(|(real, _)| real))
        {
            if self.fork.locate(&name)? != self.head.locate(&name)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

impl Store for Merge<'_> {
    fn read(&self, path: &Path) -> crate::Result<Option<String>> {
        let Some(path) = &self.edited(path)? else {
            return self.base.read(path);
        };
        let (base, fork, head) = (
            self.base.read(path)?,
            self.fork.read(path)?,
            self.head.read(path)?,
        );
        if base == fork || base == head {
            return Ok(head);
        }
        if let (Some(fork), Some(base), Some(head)) = (&fork, &base, &head) {
            let [fork, base, head] = [fork, base, head].map(|text| {
                let mut input = git2::MergeFileInput::new();
                input.content(text.as_bytes());
                input
            });
            let merged = git2::merge_file(&fork, &base, &head, None)?;
            if merged.is_automergeable() {
                return Ok(Some(String::from_utf8_lossy(merged.content()).into()));
            }
        }
        self.has_conflict.set(true);
        Ok(head)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.head.identity(path)
    }

    fn label(&self, path: &Path) -> PathBuf {
        self.head.label(path)
    }
}
