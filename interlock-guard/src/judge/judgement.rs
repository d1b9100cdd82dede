//! What the policies say to a call's effects.

use std::cmp::Reverse;

use interlock_engine::Outcome;
use interlock_host::in_force::LayerOwner;
use interlock_host::paths::AbsPath;
use interlock_ir::{Hazard, Operation, Requirement, Uri};
use serde::{Serialize, Serializer};

use crate::effects::Effects;

/// An effect, in the words that may be recorded: a command is only its program and subcommand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RecordedEffect {
    /// The operation.
    pub operation: Operation,
    /// What it acts on.
    pub resource: Uri,
}

/// An effect that a policy does not simply allow.
#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    /// The effect.
    pub effect: RecordedEffect,
    /// What the policy said.
    pub outcome: Outcome,
    /// Whose policy it is.
    #[serde(serialize_with = "by_name")]
    pub layer: LayerOwner,
    /// The rule, unless the default decided.
    pub rule: Option<String>,
    /// The rule's reason.
    pub reason: String,
    /// Whether the rule cannot be paused.
    pub is_locked: bool,
    /// Whether a sandbox leaves the rule to the hook.
    #[serde(skip)]
    pub(crate) is_hook_only: bool,
    /// The evidence that is missing.
    pub missing: Vec<Requirement>,
    /// What could not be read, if the effect is assumed for that reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown: Option<String>,
    /// Sentences on what to do instead, beyond the rule's reason.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<String>,
    /// The pieces of the command that have the effect. They may hold secrets.
    #[serde(skip)]
    pub quotes: Vec<String>,
    /// What the effect acts on, as a person would write it.
    #[serde(skip)]
    pub target: String,
    /// The effect's position among the call's.
    #[serde(skip)]
    pub(crate) position: usize,
    /// The hazard, if the effect is one.
    #[serde(skip)]
    pub hazard: Option<Hazard>,
    /// The path, if the effect is on one.
    #[serde(skip)]
    pub path: Option<AbsPath>,
    /// Whether a search or a formatter only comes upon that path.
    #[serde(skip)]
    pub is_swept: bool,
}

fn by_name<S: Serializer>(layer: &LayerOwner, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(layer.name())
}

/// The answers of every layer to every effect of one call.
#[derive(Default)]
pub(crate) struct Judgement {
    pub(crate) violations: Vec<Violation>,
    /// The effects that are sure.
    pub(crate) recorded: Vec<RecordedEffect>,
    /// Each monitor rule that would have stopped an effect, with that effect.
    pub(crate) monitored: Vec<(String, RecordedEffect)>,
}

impl Judgement {
    /// The violation that matters most. The first wins a tie.
    pub(crate) fn strictest(&self) -> Option<Violation> {
        let last_first = self.violations.iter().rev();
        last_first
            .max_by_key(|violation| violation.weight())
            .cloned()
    }

    /// All of the violations, those that matter most first.
    pub(crate) fn ranked(&self) -> Vec<Violation> {
        let mut ranked = self.violations.clone();
        ranked.sort_by_key(|violation| Reverse(violation.weight()));
        ranked
    }

    /// Gives each violation the pieces of the command behind it, and their advice.
    pub(crate) fn trace_to(&mut self, effects: &Effects<'_>) {
        for origin in effects.origins() {
            let first = self
                .violations
                .partition_point(|violation| violation.position < origin.effect);
            let of_effect = self.violations[first..]
                .iter_mut()
                .take_while(|violation| violation.position == origin.effect);
            for violation in of_effect {
                for (known, new) in [
                    (&mut violation.quotes, origin.quote.as_deref()),
                    (&mut violation.advice, origin.advice),
                ] {
                    if let Some(new) = new
                        && known.last().is_none_or(|last| last != new)
                    {
                        known.push(new.into());
                    }
                }
            }
        }
    }

    /// Whether any violation lacks this evidence.
    pub(crate) fn needs(&self, requirement: &Requirement) -> bool {
        self.violations
            .iter()
            .any(|violation| violation.needs(requirement))
    }
}

impl Violation {
    pub(crate) fn needs(&self, requirement: &Requirement) -> bool {
        self.missing.contains(requirement)
    }

    pub(crate) fn is_connection_to_loopback(&self) -> bool {
        let (host, _) = interlock_ir::uri::split_port(self.effect.resource.body());
        self.effect.operation == Operation::Connect && crate::is_loopback(host)
    }

    /// Whether it lacks a person's approval.
    pub(crate) fn asks(&self) -> bool {
        self.missing
            .iter()
            .any(|needed| matches!(needed, Requirement::HumanApproval(_)))
    }

    /// Orders violations by how hard they are to get past, and then by how much their message tells.
    fn weight(&self) -> impl Ord + use<> {
        let is_beyond_the_guard = |needed: &Requirement| {
            !matches!(
                needed,
                Requirement::HumanApproval(_) | Requirement::Snapshot | Requirement::Redacted
            )
        };
        (
            self.outcome,
            self.is_locked,
            self.missing.iter().any(is_beyond_the_guard),
            self.asks(),
            self.hazard
                .is_some_and(|hazard| hazard != Hazard::SnapshotFailed),
            self.unknown.is_some(),
        )
    }
}
