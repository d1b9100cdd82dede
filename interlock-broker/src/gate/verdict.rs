//! The gate's answer.

use interlock_ir::{Hash, Operation, named_enum};
use serde::Serialize;

use super::changes::ChangeKind;
use super::policy_change::PolicyChange;

/// The way through that every finding has.
pub const APPROVAL: &str = "have someone with write access approve this commit";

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
    /// Why it got through, if it did.
    pub passed_by: Option<PassReason>,
    /// The way through that applies.
    pub remedy: String,
    /// How it differs from what its generator makes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl Finding {
    /// Whether it got through.
    pub fn passes(&self) -> bool {
        self.passed_by.is_some()
    }
}

/// The gate's answer.
#[derive(Debug, Serialize)]
pub struct Verdict {
    /// Whether the change may merge.
    pub passed: bool,
    /// How many paths changed.
    pub changed: usize,
    /// The changed paths that the policy stops. Those that do not get through come first.
    pub findings: Vec<Finding>,
    /// What the change does to the policy itself.
    pub policy_change: Option<PolicyChange>,
    /// Who approved it.
    pub approved_by: Option<String>,
    /// The hash of the base's policy, if it has one.
    pub policy_hash: Option<Hash>,
}

impl Verdict {
    pub(super) fn new(
        changed: usize,
        mut findings: Vec<Finding>,
        policy_change: Option<PolicyChange>,
        approved_by: Option<&str>,
        policy_hash: Option<Hash>,
    ) -> Self {
        findings.sort_by_key(Finding::passes);
        Self {
            passed: !lacks_approval(policy_change.as_ref(), approved_by)
                && findings.iter().all(Finding::passes),
            changed,
            findings,
            policy_change,
            approved_by: approved_by.map(String::from),
            policy_hash,
        }
    }

    /// Whether what the change does to the policy keeps it from merging.
    pub fn is_stopped_by_policy_change(&self) -> bool {
        lacks_approval(self.policy_change.as_ref(), self.approved_by.as_deref())
    }
}

fn lacks_approval(change: Option<&PolicyChange>, approved_by: Option<&str>) -> bool {
    approved_by.is_none() && change.is_some_and(PolicyChange::needs_approval)
}
