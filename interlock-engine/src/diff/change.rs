//! What a comparison of two policies finds.

use interlock_ir::{Operations, Pattern, Requirement, View, named_enum};
use serde::Serialize;

use crate::{Outcome, Request};

named_enum! {
    /// The direction of a change.
    pub enum Direction {
        /// The outcome is less strict than it was.
        NewlyAllowed = "newly-allowed",
        /// The outcome is stricter than it was.
        NewlyStopped = "newly-stopped",
        /// Evidence is still needed, but not the same.
        DifferentEvidence = "different-evidence",
    }
}

named_enum! {
    /// Why a rule decides nothing any more.
    pub enum Fate {
        /// No rule has its id.
        Gone = "gone",
        /// It only records.
        Monitors = "monitors",
    }
}

/// The requests of one actor that move from one rule to another and so get another answer.
#[derive(Clone, Debug, Serialize)]
pub struct Change<'p> {
    /// One of them, with no evidence.
    pub request: Request<'p>,
    /// The patterns that hold them all.
    pub within: Vec<&'p Pattern>,
    /// Its outcome under the old policy.
    pub before: Outcome,
    /// Its outcome under the new policy.
    pub after: Outcome,
    /// The direction.
    pub change: Direction,
    /// Whether something that was stopped can now pass.
    pub loosens: bool,
    /// The operations for which the example changes in this way.
    pub operations: Operations,
    /// The rule that decided.
    pub before_rule: Option<&'p str>,
    /// What became of that rule, if it decides nothing any more.
    pub before_rule_fate: Option<Fate>,
    /// The rule that decides now.
    pub after_rule: Option<&'p str>,
    /// The evidence that was needed.
    pub before_requires: &'p [Requirement],
    /// The evidence that is needed now.
    pub after_requires: &'p [Requirement],
    /// Where the change shows: in `full`, or only where `hook_only` rules are skipped.
    pub view: View,
}

/// How two policies differ.
#[derive(Clone, Debug, Serialize)]
pub struct Diff<'p> {
    /// The changes in decisions, those that allow more first.
    pub changes: Vec<Change<'p>>,
    /// The detectors whose settings differ. They change which requests a call makes.
    pub detectors: Vec<&'p str>,
    /// The rules that are locked no more. That changes no decision, but lets them be paused or overridden.
    pub unlocked: Vec<&'p str>,
    /// A publish rule whose paths the sandbox and the gate may no longer keep for the broker.
    pub unreserved: Option<&'p str>,
}

impl Diff<'_> {
    /// Whether the two decide every request alike.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.detectors.is_empty()
    }

    /// Whether it is proved that nothing passes now, or can be made to, that did not before.
    pub fn only_tightens(&self) -> bool {
        self.detectors.is_empty()
            && self.unlocked.is_empty()
            && self.unreserved.is_none()
            && !self.changes.iter().any(|change| change.loosens)
    }
}
