//! What the hook inside a run and that run's sandbox tell each other.

use interlock_host::paths::AbsPath;
use interlock_ir::{Hazard, Operation, Operations};
use interlock_store::reviews::{Clearance, QueueError, Review};

use crate::judge::{Violation, target_of};

/// The sandbox that a call will run in.
pub trait Sandbox {
    /// What it would do with a change. If it needs a review, that is filed, and shows `call`.
    fn clearance(
        &self,
        operation: Operation,
        path: &AbsPath,
        call: &str,
    ) -> Result<Clearance, QueueError>;

    /// Whether it asks about a git setting that may run a program.
    fn reviews_git_settings(&self) -> bool;

    /// Whether the broker asks a person before it makes a connection or a push of this kind.
    fn asks_about(&self, operation: Operation) -> bool;

    /// Tells it the rules about commands that a person is asked about for the agent's next command.
    fn note_command(&self, asked_rules: Vec<String>);

    /// The refusals since this was last called, less those that the agent has been shown.
    fn take_untold(&self, was_shown: &dyn Fn(&str) -> bool) -> Vec<String>;
}

/// What the sandbox says to all that a call is asked about.
#[derive(Default)]
pub(super) struct Clearances {
    /// Why no approval would help, if none would.
    pub refusal: Option<String>,
    pub waiting: Vec<Review>,
    pub approved: Option<String>,
    /// The first ask that the sandbox has no part in.
    pub remaining: Option<usize>,
}

impl Clearances {
    /// Any process inside can send what the hook sends, so the broker cannot tell a yes at the agent's
    /// prompt from a claim of one. An ask that the sandbox holds therefore goes to its review.
    pub(super) fn of(
        sandbox: &dyn Sandbox,
        violations: &[Violation],
        call: &str,
    ) -> Result<Self, QueueError> {
        let mut found = Self::default();
        let mut cleared = Vec::new();
        for violation in violations {
            let operation = violation.effect.operation;
            let Some(path) = violation
                .path
                .as_ref()
                .filter(|_| Operations::MODIFY.contains(operation))
            else {
                continue;
            };
            // The approval of a file covers the new folders that lead to it.
            let is_beneath = |other: &Violation| {
                other.rule == violation.rule
                    && Operations::MODIFY.contains(other.effect.operation)
                    && (other.path.as_ref())
                        .is_some_and(|inner| inner != path && inner.starts_with(path))
            };
            if path.symlink_metadata().is_err() && violations.iter().any(is_beneath) {
                cleared.push(violation);
                continue;
            }
            let mut target = target_of(operation, path);
            // The guard makes this name up, for any file that may be in the folder.
            if path.ends_with("_")
                && !path.exists()
                && let Some(dir) = target.parent_dir()
            {
                target = dir;
            }
            match sandbox.clearance(operation, &target, call)? {
                Clearance::Free => {}
                Clearance::Approved(review) => {
                    found.approved = Some(review);
                    cleared.push(violation);
                }
                Clearance::Waiting(review)
                    if found.waiting.iter().any(|known| known.id == review.id) => {}
                Clearance::Waiting(review) => found.waiting.push(*review),
                Clearance::Refused(why) => {
                    found.refusal = Some(why);
                    return Ok(found);
                }
            }
        }
        found.remaining = violations.iter().position(|violation| {
            // An edit reads the file that it changes.
            let is_same_edit = |other: &&Violation| {
                (&other.rule, &other.path, &other.quotes)
                    == (&violation.rule, &violation.path, &violation.quotes)
            };
            !(cleared.iter().any(is_same_edit)
                || is_asked_by_broker(sandbox, violation)
                || sandbox.reviews_git_settings() && only_sets_hooks_path(violation))
        });
        Ok(found)
    }
}

/// The broker's review shows what really leaves, so the person is not asked twice.
fn is_asked_by_broker(sandbox: &dyn Sandbox, violation: &Violation) -> bool {
    let operation = match violation.hazard {
        Some(Hazard::PushDefaultBranch) => Operation::Push,
        _ => violation.effect.operation,
    };
    !violation.is_hook_only && sandbox.asks_about(operation)
}

/// The supervisor asks about this itself, and shows the value.
fn only_sets_hooks_path(violation: &Violation) -> bool {
    let sets_it = |quote: &String| {
        let words = shlex::split(quote).unwrap_or_default();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        match words[..] {
            ["git", "config", key, value] | ["git", "config", "--local" | "set", key, value] => {
                key.eq_ignore_ascii_case("core.hooksPath") && !value.starts_with('-')
            }
            _ => false,
        }
    };
    violation.hazard == Some(Hazard::SkipChecks)
        && !violation.quotes.is_empty()
        && violation.quotes.iter().all(sets_it)
}
