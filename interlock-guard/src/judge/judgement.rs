//! What the policies say to a call's effects.

use interlock_engine::{Outcome, explain};
use interlock_host::in_force::LayerOwner;
use interlock_host::paths::AbsPath;
use interlock_ir::{Hazard, Operation, Requirement, Uri};
use serde::{Serialize, Serializer};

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
    /// The evidence that is missing.
    pub missing: Vec<Requirement>,
    /// What could not be read, if the effect is assumed for that reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown: Option<String>,
    /// Sentences on what to do instead, beyond the rule's reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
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

    /// Orders violations by how hard they are to get past, and then by how much their message tells.
    fn weight(&self) -> impl Ord + use<> {
        let asks = |needed: &Requirement| matches!(needed, Requirement::HumanApproval(_));
        let is_beyond_the_guard = |needed: &Requirement| {
            !asks(needed) && !matches!(needed, Requirement::Snapshot | Requirement::Redacted)
        };
        (
            self.outcome,
            self.is_locked,
            self.missing.iter().any(is_beyond_the_guard),
            self.missing.iter().any(asks),
            self.hazard
                .is_some_and(|hazard| hazard != Hazard::SnapshotFailed),
            self.unknown.is_some(),
        )
    }

    /// The rule, the effect, the reason and what to do instead.
    pub fn describe(&self) -> String {
        let layer = self.layer.name();
        let effect = self.describe_effect();
        let mut text = match &self.rule {
            Some(rule) => format!(
                "Rule `{rule}` of the {layer} policy, for {effect}: {}",
                self.describe_reason()
            ),
            None => format!(
                "The {layer} policy stops {effect}: {}. Stay within what it allows, or ask the user to add a rule; a policy that is only meant to restrict should extend builtin:allow-rest.",
                self.reason
            ),
        };
        if let Some(advice) = &self.advice {
            text += " ";
            text += advice;
        }
        if let Some(unknown) = &self.unknown {
            text += &format!(
                " The guard assumes the worst, since it could not list the files that this reaches: {}.",
                unknown.trim_end_matches('.')
            );
        }
        text
    }

    fn describe_effect(&self) -> String {
        let RecordedEffect {
            operation,
            resource,
        } = &self.effect;
        if let Some(hazard) = self.hazard {
            hazard.to_string()
        } else if *operation == Operation::Execute {
            format!("running {}", resource.body().replace('/', " ").trim_end())
        } else {
            format!("{} {resource}", operation.verb())
        }
    }

    fn describe_reason(&self) -> String {
        let mut text = if self.reason.is_empty() {
            "the rule gives no reason; find another way, or ask the user.".into()
        } else {
            format!("{}.", self.reason.trim_end_matches('.'))
        };
        // The hook sees to approvals and snapshots itself, so the agent is told only of the rest.
        let others: Vec<_> = self
            .missing
            .iter()
            .filter(|needed| {
                !matches!(
                    needed,
                    Requirement::HumanApproval(_) | Requirement::Snapshot
                )
            })
            .collect();
        if !others.is_empty() {
            text += &format!(" It needs {}.", explain::requirements(others));
        }
        if self.is_swept {
            text += " Leave that path out, or name narrower folders.";
        }
        text
    }
}
