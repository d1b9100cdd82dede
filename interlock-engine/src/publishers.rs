//! What a policy says about who publishes a path.

use interlock_ir::{Effect, Operation, Policy, Requirement, Rule, View};

use crate::{Outcome, first_match};

/// The rules that let some actor publish this URI, in the policy's order.
pub fn publishing_rules<'p>(policy: &'p Policy, uri: &str) -> Vec<&'p Rule> {
    let mut found: Vec<_> = policy
        .actors()
        .iter()
        .filter_map(|actor| first_match(View::Full, policy, actor, Operation::Publish, uri))
        .collect();
    found.sort_unstable();
    found
        .into_iter()
        .map(|at| &policy.rules()[at])
        .filter(|rule| rule.effect == Effect::Allow)
        .collect()
}

/// The keys that a rule's `signed_by` requirements name.
pub fn signing_keys(rule: &Rule) -> impl Iterator<Item = &String> {
    rule.requires
        .iter()
        .flat_map(|requirement| match requirement {
            Requirement::SignedBy(keys) => keys.as_slice(),
            _ => &[],
        })
}

/// The rule that keeps a path for the broker, unless a rule of the actor's own lets it write there too.
/// The sandbox and the gate both ask this, so that they protect the same paths.
pub fn reserving_rule<'p>(policy: &'p Policy, actor: &str, uri: &str) -> Option<&'p Rule> {
    let publisher = *publishing_rules(policy, uri).first()?;
    let writer = first_match(View::SandboxAndGate, policy, actor, Operation::Write, uri)
        .map(|at| &policy.rules()[at]);
    let may_write = Outcome::without_evidence(writer) == Outcome::Allow
        && !writer.is_some_and(Rule::is_allow_rest);
    (!may_write).then_some(publisher)
}
