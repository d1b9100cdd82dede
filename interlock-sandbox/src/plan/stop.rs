//! Whether one change to one name is stopped, and by what.

use std::cell::OnceCell;
use std::sync::Arc;

use interlock_host::paths::{AbsPath, PathKind, is_within};
use interlock_ir::{Operation, Operations, Policy, Uri};

use super::examples::{Examples, Globs};
use super::path_access::Cause;
use super::rules::{NEW_FILE, PathRules};
use crate::file_tree::FileKind;
use crate::judge::Action;

/// What keeps a confined command from a change.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The name lies outside every writable place, or is the very folder of one.
    Outside,
    /// Interlock protects this path whatever the policies say.
    BuiltIn(AbsPath),
    /// A policy does not allow it.
    Policy {
        /// That policy.
        policy: Arc<Policy>,
        /// What it does not allow. [`Operation::Read`] if it hides the file, and
        /// [`Operation::Publish`] if it keeps the file for the broker.
        operation: Operation,
        /// The name itself, or for a folder or a symlink a path that could be beneath it.
        uri: Uri,
        /// The id of the rule, or `None` for the default deny.
        rule: Option<String>,
        /// Whether a person's approval is all that is missing, for every policy.
        is_ask: bool,
    },
}

impl Stop {
    /// Whether a person's approval would let the change through.
    pub fn is_ask(&self) -> bool {
        matches!(self, Self::Policy { is_ask: true, .. })
    }

    fn is_default_deny(&self) -> bool {
        matches!(self, Self::Policy { rule: None, .. })
    }
}

/// The first of these that no approval lifts, or else the first.
pub(super) fn strictest(stops: impl IntoIterator<Item = Stop>) -> Option<Stop> {
    let mut ask = None;
    for stop in stops {
        if !stop.is_ask() {
            return Some(stop);
        }
        ask.get_or_insert(stop);
    }
    ask
}

/// A change that empties or replaces a file writes it too. A hidden file takes no change at all.
fn operations_of(action: Action<'_>) -> Operations {
    let also: &[Operation] = match action {
        Action::Write | Action::Make | Action::Symlink { .. } | Action::SetAttributes => &[],
        Action::Remove => &[Operation::Delete],
        Action::MoveAway => &[Operation::Delete, Operation::RenameFrom],
        Action::MoveIn { .. } | Action::LinkTo => &[Operation::RenameTo],
        Action::LinkFrom => &[Operation::RenameFrom],
    };
    let always = Operations::from(Operation::Read) | Operation::Write.into();
    also.iter()
        .fold(always, |all, operation| all | (*operation).into())
}

/// Judges names as they are written.
pub(super) struct Stops<'a> {
    pub rules: PathRules<'a>,
    pub examples: &'a OnceCell<Examples>,
    /// The paths that a mount hides.
    pub hidden: &'a [AbsPath],
}

impl Stops<'_> {
    pub(super) fn stop(&self, path: &AbsPath, kind: FileKind, action: Action<'_>) -> Option<Stop> {
        let baseline = self.rules.baseline;
        let places = || baseline.writable.iter().chain([&self.rules.options.root]);
        let holds_a_place = places().any(|place| is_within(place, path));
        if baseline.area(path).is_none() {
            let leads_to_a_cache = holds_a_place && action == Action::Make && kind == FileKind::Dir;
            return (!leads_to_a_cache).then_some(Stop::Outside);
        }
        // Whatever took such a folder's place would be writable in the next run.
        let keeps_the_name = matches!(action, Action::Write | Action::Make | Action::SetAttributes);
        if holds_a_place && !keeps_the_name {
            return Some(Stop::Outside);
        }
        let operations = operations_of(action);
        match kind {
            FileKind::File => self.of_file(path, operations),
            FileKind::Symlink => self.of_symlink(path, operations),
            FileKind::Dir if action == Action::Make => self.of_new_dir(path, operations),
            FileKind::Dir => self.of_dir(path, operations),
        }
    }

    /// What stops a change that reaches this path through a symlink. Its place does not matter.
    pub(super) fn of_alias(
        &self,
        path: &AbsPath,
        kind: FileKind,
        action: Action<'_>,
    ) -> Option<Stop> {
        let operations = operations_of(action);
        let as_dir =
            (kind != FileKind::File).then(|| self.named(&path.locate(NEW_FILE), operations));
        strictest(
            self.named(path, operations)
                .into_iter()
                .chain(as_dir.flatten()),
        )
    }

    fn of_file(&self, path: &AbsPath, operations: Operations) -> Option<Stop> {
        let baseline = self.rules.baseline;
        for built_in in &baseline.built_in {
            if is_within(path, &built_in.path)
                && baseline.git_hooks.as_ref() != Some(&built_in.path)
            {
                return Some(Stop::BuiltIn(built_in.path.clone()));
            }
        }
        let mut objections = self.rules.objections(path, operations);
        // What a tool brings in later is no secret of the user's.
        if objections
            .iter()
            .any(|objection| objection.operation == Operation::Read)
            && !self.hidden.iter().any(|hidden| is_within(path, hidden))
            && self.rules.is_tools_own(path, &objections)
        {
            objections.retain(|objection| objection.operation != Operation::Read);
        }
        // A rule says more than the default deny does, and that a file is hidden says most.
        objections.sort_by_key(|objection| {
            (
                !objection.cause.is_specific(),
                objection.operation != Operation::Read,
            )
        });
        strictest(objections.into_iter().map(|objection| Stop::Policy {
            policy: Arc::clone(objection.policy),
            operation: objection.operation,
            uri: objection.uri,
            rule: match objection.cause {
                Cause::Rule(rule) => Some(rule.id.clone()),
                _ => None,
            },
            is_ask: objection.is_ask,
        }))
    }

    fn named(&self, path: &AbsPath, operations: Operations) -> Option<Stop> {
        self.of_file(path, operations)
            .filter(|stop| !stop.is_default_deny())
    }

    fn beneath(&self, dir: &AbsPath, globs: Globs) -> Vec<AbsPath> {
        let examples = self.examples.get_or_init(|| Examples::new(&self.rules));
        examples.beneath(dir, globs)
    }

    fn of_symlink(&self, path: &AbsPath, operations: Operations) -> Option<Stop> {
        let beneath = self.beneath(path, Globs::Anchored);
        let through_it = beneath
            .iter()
            .filter_map(|inner| self.named(inner, operations));
        strictest(self.of_file(path, operations).into_iter().chain(through_it))
    }

    fn of_dir(&self, path: &AbsPath, operations: Operations) -> Option<Stop> {
        let own = self.of_dir_name(path, operations);
        strictest(
            own.into_iter()
                .chain(self.named(&path.locate(NEW_FILE), operations)),
        )
    }

    /// The top of a protected tree may be made, since nothing can be put in it.
    fn of_new_dir(&self, path: &AbsPath, operations: Operations) -> Option<Stop> {
        let stop = self.of_dir_name(path, operations)?;
        let is_top = match &stop {
            Stop::BuiltIn(_) => (self.rules.baseline.built_in.iter())
                .any(|known| known.path == *path && known.kind == PathKind::Dir),
            _ => self.named(&path.locate(NEW_FILE), operations).is_some(),
        };
        let beside = path.locate("..").locate(NEW_FILE);
        (!is_top || self.named(&beside, operations).is_some()).then_some(stop)
    }

    /// The default deny leaves a folder free if anything in it may be written.
    fn of_dir_name(&self, path: &AbsPath, operations: Operations) -> Option<Stop> {
        let stop = self.of_file(path, operations)?;
        (!stop.is_default_deny() || !self.has_writable_beneath(path)).then_some(stop)
    }

    pub(super) fn has_writable_beneath(&self, dir: &AbsPath) -> bool {
        let is_writable =
            |inner: &AbsPath| self.stop(inner, FileKind::File, Action::Write).is_none();
        self.beneath(dir, Globs::All).iter().any(is_writable)
    }
}
