//! A change that the policy stops, while a way through is looked for.

use interlock_engine::publishers::signing_keys;
use interlock_ir::{Operation, Rule};

use super::approvers::Approvers;
use super::changes::Change;
use super::verdict::Finding;

/// The rules that let the broker publish a path.
#[derive(Default)]
pub(super) struct Publishers<'p>(pub Vec<&'p Rule>);

impl<'p> Publishers<'p> {
    pub(super) fn generator(&self) -> Option<&'p str> {
        self.0.iter().find_map(|rule| rule.generator())
    }

    /// The keys whose signed record would let the path through.
    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|rule| signing_keys(rule))
    }
}

/// A finding, with what the ways through need to know.
pub(super) struct Stopped<'a> {
    pub change: &'a Change,
    pub publishers: Publishers<'a>,
    pub finding: Finding,
}

impl<'a> Stopped<'a> {
    /// A change that the gate itself stops, whatever the policy says.
    pub(super) fn without_rule(change: &'a Change, reason: &str, approvers: Approvers) -> Self {
        let finding = Finding {
            path: change.uri.body().into(),
            change: change.kind,
            operation: match change.file.new {
                Some(_) => Operation::Write,
                None => Operation::Delete,
            },
            rule: None,
            reason: reason.into(),
            is_generated: false,
            passed_by: None,
            remedy: "revert it".into(),
            approvers,
            diff: None,
        };
        Self {
            change,
            publishers: Publishers::default(),
            finding,
        }
    }
}
