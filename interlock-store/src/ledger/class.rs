//! The groups of records that a search can be narrowed to, and that totals count.

use interlock_ir::Domain;

use super::decided::{Enforced, SANDBOX_TOOL};
use super::entry::{Entry, Event};
use super::wire::Kind;
use crate::status::Status;

/// A group of records. A record may be in several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// The decisions that ended in this way.
    Verdict(Enforced),
    /// The decisions that did not simply pass.
    Stopped,
    /// The decisions that a monitor rule would have stopped.
    Monitored,
    /// What the sandbox refused or held for a review, by the sort of thing that was wanted.
    Refused(Domain),
    /// The reviews that were settled in this way.
    Settled(Status),
    /// The records of a kind other than call, result and request.
    Kind(Kind),
    /// The calls with which `doctor` tests a hook. No agent made them, so they are in no other class.
    Probe,
}

impl Class {
    /// The classes that an entry is in.
    pub(super) fn all_of(entry: &Entry<'_>) -> impl Iterator<Item = Self> + use<> {
        let mut classes = [None; 5];
        if entry.is_probe() {
            classes[0] = Some(Self::Probe);
            return classes.into_iter().flatten();
        }
        if !matches!(entry.kind(), Kind::Call | Kind::Result | Kind::Request) {
            classes[0] = Some(Self::Kind(entry.kind()));
        }
        if let Event::Review(settlement) = &entry.event {
            classes[1] = Some(Self::Settled(settlement.status));
        }
        if let Some(decided) = entry.decided() {
            let is_stopped = decided.enforced != Enforced::Pass;
            classes[1] = Some(Self::Verdict(decided.enforced));
            classes[2] = is_stopped.then_some(Self::Stopped);
            classes[3] = (!decided.monitored.is_empty()).then_some(Self::Monitored);
            if is_stopped
                && decided.tool.as_deref() == Some(SANDBOX_TOOL)
                && let Some(effect) = decided.effects.first()
            {
                classes[4] = Some(Self::Refused(effect.operation.domain()));
            }
        }
        classes.into_iter().flatten()
    }
}

/// The rule that an entry is about. For a call that no rule stopped, it is the cause, such as `(error)`.
pub fn deciding_rule<'e>(entry: &'e Entry<'_>) -> Option<&'e str> {
    match entry.decided() {
        Some(decided) if decided.enforced != Enforced::Pass => Some(decided.rule_or_cause()),
        _ => entry.rule(),
    }
}

/// The rules that would have stopped an entry's call if they were not only monitoring.
pub(super) fn monitor_rules<'e>(entry: &'e Entry<'_>) -> impl Iterator<Item = &'e str> {
    let monitored = entry.decided().map(|decided| &decided.monitored);
    monitored.into_iter().flatten().map(AsRef::as_ref)
}
