//! What a change does to the policy that judges the next one.

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};

use interlock_engine::diff::{Diff, diff, is_within};
use interlock_host::files::{FileError, IoContext};
use interlock_host::git::{GitError, merge_text};
use interlock_host::paths::slashed;
use interlock_host::policy_file::{Loaded, PolicySource};
use interlock_host::project;
use interlock_ir::Policy;
use interlock_ir::regions::{Budget, Undecided};
use serde::Serialize;

use super::approvers::Approvers;
use super::changes::{Change, Sides};
use super::code_owners::CodeOwners;
use super::error::GateError;
use super::loading;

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
    /// This file of a committed copy of the DSL was added or edited, which can change what every
    /// later build of the policy means.
    DslEdited(String),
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
            Self::DslEdited(path) => {
                format!(
                    "The change edits the DSL that compiles the policy, which counts as a loosening: {path}."
                )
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
        let [old, new] = &**policies;
        Some(diff(old, new, &mut Budget::default()))
    }
}

impl Serialize for PolicyChange {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<'a> {
            /// It is also null if the comparison is undecided.
            diff: Option<Diff<'a>>,
            needs_approval: bool,
            summary: String,
        }
        let shown = Shown {
            diff: self.diff().and_then(Result::ok),
            needs_approval: self.needs_approval(),
            summary: self.summary(),
        };
        shown.serialize(serializer)
    }
}

/// The first edit of a copy of the DSL. Deleting its files can only stop the build, so that is none.
pub(super) fn dsl_edit(changes: &[Change]) -> Option<PolicyChange> {
    let edited = changes
        .iter()
        .filter(|change| change.file.new.is_some())
        .map(|change| change.path().to_slashed())
        .find(|path| project::is_in_dsl_copy(Path::new(path)))?;
    Some(PolicyChange::DslEdited(edited))
}

/// Compares the base's policy with what a merge would leave, so that being behind is no loosening,
/// and an edit that was harmless at the fork cannot undo what the base has tightened since.
pub(super) fn find(
    sides: &Sides<'_>,
    path: &Path,
    of_base: Option<&Loaded>,
) -> Result<Option<PolicyChange>, GateError> {
    let merge = Merge {
        sides,
        has_conflict: Cell::new(false),
    };
    let parents = of_base.iter().flat_map(|loaded| &loaded.parents);
    let mut files = parents.map(PathBuf::as_path).chain([path]);
    // A file that cannot be looked up counts as edited, and loading it then says what is wrong.
    if files.all(|file| matches!(merge.edited(file), Ok(None))) {
        return Ok(None);
    }
    let load = |source: &dyn PolicySource| {
        let loading = loading::load(source, path)?;
        Ok::<_, GateError>(loading.map(|found| found.map(|loaded| loaded.policy)))
    };
    let mut old = match load(&sides.base)? {
        Ok(policy) => policy,
        Err(error) => return Ok(Some(PolicyChange::BaseInvalid(error.to_string()))),
    };
    let mut new = load(&merge)?;
    if merge.has_conflict.get() {
        // Git will not merge this either, and the commit that resolves it is judged afresh.
        // Until then the branch's own edit is judged, against the base if the fork has no valid policy.
        if let Ok(Some(at_fork)) = load(&sides.fork)? {
            old = Some(at_fork);
        }
        new = load(&sides.head)?;
    }
    Ok(match (old, new) {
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
    })
}

/// The owners of each changed path that the policy is read from or built with, or else those of its own file.
pub(super) fn approvers(
    sides: &Sides<'_>,
    path: &Path,
    parents: &[PathBuf],
    changes: &[Change],
    owners: &CodeOwners,
) -> Approvers {
    let mut files = vec![path.to_owned()];
    files.extend_from_slice(parents);
    for at in 0..files.len() {
        // A file that cannot be located has a link on its way that is itself among the changes.
        if let Ok(Some(real)) = sides.base.locate(&files[at]) {
            files.push(real.whole_path());
        }
    }
    let mut edited = Vec::new();
    for change in changes {
        if project::is_in_dsl_copy(change.path()) {
            edited.push(change.path().as_ref());
        }
        let reached = files.iter().filter(|file| file.starts_with(change.path()));
        edited.extend(reached.map(PathBuf::as_path));
    }
    let each = edited
        .into_iter()
        .map(|file| owners.approvers(&slashed(file)));
    each.reduce(Approvers::and)
        .unwrap_or_else(|| owners.approvers(&slashed(path)))
}

/// The files as merging the head into the base would leave them.
struct Merge<'a> {
    sides: &'a Sides<'a>,
    has_conflict: Cell<bool>,
}

impl Merge<'_> {
    /// The name under which the branch edited this file. The base may have linked to it since the fork.
    fn edited(&self, path: &Path) -> Result<Option<PathBuf>, GitError> {
        let Sides { base, fork, head } = self.sides;
        let on_base = base.locate(path)?.map(|real| real.whole_path());
        for name in [path.to_owned()].into_iter().chain(on_base) {
            if fork.locate(&name)? != head.locate(&name)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

impl PolicySource for Merge<'_> {
    fn read(&self, path: &Path) -> Result<Option<String>, FileError> {
        let edited = self.edited(path).map_err(io::Error::other);
        let Some(path) = &edited.doing("read", self.label(path))? else {
            return self.sides.base.read(path);
        };
        let base = self.sides.base.read(path)?;
        let fork = self.sides.fork.read(path)?;
        let head = self.sides.head.read(path)?;
        if base == fork || base == head {
            return Ok(head);
        }
        if let (Some(fork), Some(base), Some(head)) = (&fork, &base, &head) {
            let merged = merge_text(fork, base, head).map_err(io::Error::other);
            if let Some(text) = merged.doing("read", self.label(path))? {
                return Ok(Some(text));
            }
        }
        self.has_conflict.set(true);
        Ok(head)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.sides.head.identity(path)
    }

    fn label(&self, path: &Path) -> PathBuf {
        self.sides.head.label(path)
    }
}
