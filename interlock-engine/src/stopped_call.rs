//! What an agent is told when a rule stops it, by the hook or in the sandbox.

use std::fmt;

use interlock_ir::Requirement;

use crate::requirement_text::requirements;

/// The reason when no rule matches.
pub const DEFAULT_DENY: &str = "no rule matches, so the default is to deny";

/// A rule with what it stops. It is shown as the rule, the reason and what to do instead.
#[derive(Clone, Copy, Debug)]
pub struct StoppedCall<'a> {
    /// Whose policy it is, as in "project".
    pub layer: &'a str,
    /// The rule's id, unless the default decided.
    pub rule: Option<&'a str>,
    /// What is stopped, as in "write a.rs".
    pub effects: &'a str,
    /// The reason, which a rule may leave empty.
    pub reason: &'a str,
    /// The evidence that is missing.
    pub missing: &'a [Requirement],
}

impl fmt::Display for StoppedCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            layer,
            effects,
            reason,
            ..
        } = self;
        let Some(rule) = self.rule else {
            return write!(
                f,
                "The {layer} policy stops {effects}: {reason}. Stay within what it allows, or ask the user to add a rule; a policy that is only meant to restrict should extend builtin:allow-rest."
            );
        };
        let reason = match *reason {
            "" => "the rule gives no reason; find another way, or ask the user",
            given => given.trim_end_matches('.'),
        };
        write!(
            f,
            "Rule `{rule}` of the {layer} policy, for {effects}: {reason}."
        )?;
        // Interlock sees to approvals and snapshots itself, so the agent is told only of the rest.
        let is_for_agent = |needed: &&Requirement| {
            !matches!(
                needed,
                Requirement::HumanApproval(_) | Requirement::Snapshot
            )
        };
        let others: Vec<_> = self.missing.iter().filter(is_for_agent).collect();
        if !others.is_empty() {
            write!(f, " It needs {}.", requirements(others))?;
        }
        Ok(())
    }
}
