//! The gate's answer.

use interlock_ir::{Hash, Operation, named_enum};
use serde::Serialize;

use super::approvers::Approvers;
use super::changes::ChangeKind;
use super::policy_change::PolicyChange;

named_enum! {
    /// Why a path that the policy stops gets through.
    pub enum PassReason {
        /// The base's generator gives the same bytes.
        Regenerated = "regenerated",
        /// Its rule needs `not_merged`, and it is not on the base.
        NotMerged = "not-merged",
        /// A key that the base policy names signed its publish.
        Signed = "signed",
        /// A person approved the head.
        Approved = "approved",
        /// Another job answers for it.
        OtherJob = "other-job",
        /// Only a `monitor` rule would stop it.
        Monitored = "monitored",
        /// It was just as stale before the change.
        StaleBefore = "stale-before",
    }
}

/// A changed path that the policy stops.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The path, from the root.
    pub path: String,
    /// What happened to it.
    pub change: ChangeKind,
    /// The operation that is stopped.
    pub operation: Operation,
    /// The rule that stops it, unless the default does.
    pub rule: Option<String>,
    /// The rule's reason.
    pub reason: String,
    /// Whether a generator makes it.
    pub is_generated: bool,
    /// Why it got through, if it did.
    pub passed_by: Option<PassReason>,
    /// The way through that needs no approval.
    pub remedy: String,
    /// Whose approval would let it through.
    pub approvers: Approvers,
    /// How it differs from what its generator makes, and what the generator printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl Finding {
    /// Whether it got through.
    pub fn passes(&self) -> bool {
        self.passed_by.is_some()
    }
}

/// What a change does to the policy itself.
#[derive(Debug, Serialize)]
pub struct PolicyFinding {
    /// What became of it.
    #[serde(flatten)]
    pub change: PolicyChange,
    /// Whose approval would let it through, where it needs one.
    pub approvers: Approvers,
    /// Whether it got through.
    pub passes: bool,
}

impl PolicyFinding {
    pub(super) fn new(change: PolicyChange, approvers: Approvers, approved_by: &[String]) -> Self {
        Self {
            passes: !change.needs_approval() || approvers.are_met_by(approved_by),
            change,
            approvers,
        }
    }
}

/// The gate's answer.
#[derive(Debug, Serialize)]
pub struct Verdict {
    /// Whether the change may merge.
    pub passed: bool,
    /// How many paths changed.
    pub changed: usize,
    /// The paths that the policy stops. Those that do not get through come first.
    pub findings: Vec<Finding>,
    /// What the change does to the policy itself.
    pub policy_change: Option<PolicyFinding>,
    /// Who approved it.
    pub approved_by: Vec<String>,
    /// The hash of the base's policy, if it has one.
    pub policy_hash: Option<Hash>,
}

impl Verdict {
    pub(super) fn new(
        changed: usize,
        mut findings: Vec<Finding>,
        policy_change: Option<PolicyFinding>,
        approved_by: &[String],
        policy_hash: Option<Hash>,
    ) -> Self {
        findings.sort_by_key(Finding::passes);
        Self {
            passed: policy_change.iter().all(|found| found.passes)
                && findings.iter().all(Finding::passes),
            changed,
            findings,
            policy_change,
            approved_by: approved_by.into(),
            policy_hash,
        }
    }
}
