//! Proves that a policy permits nothing in a set of requests, whatever the evidence.

use interlock_ir::regions::{self, Budget, Entry, Undecided};
use interlock_ir::{Effect, Operation, Operations, Pattern, Policy, View};

use crate::{first_match, witness};

/// A request that a policy permits, or would with evidence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// Its operation.
    pub operation: Operation,
    /// Its URI.
    pub uri: String,
    /// The position of the rule that permits it.
    pub rule: usize,
    /// Where it is permitted.
    pub view: View,
}

/// Looks through every request by `actor` for these operations on these patterns.
pub fn counterexample(
    policy: &Policy,
    actor: &str,
    operations: Operations,
    patterns: &[&Pattern],
    budget: &mut Budget,
) -> Result<Option<Counterexample>, Undecided> {
    let has_hook_only = policy.rules().iter().any(|rule| rule.hook_only);
    for view in View::ALL.into_iter().filter(|&view| view == View::Full || has_hook_only) {
        // Reading or writing makes a plainer example than publishing or renaming.
        let mut operations: Vec<_> = operations.iter().collect();
        operations.sort_by_key(|operation| !matches!(operation, Operation::Read | Operation::Write | Operation::Push));
        for operation in operations {
            let ruled_out = || patterns.iter().filter(|pattern| pattern.operations().contains(operation));
            let mut entries: Vec<_> = witness::entries(policy, view, actor, operation, 0)
                .filter(|entry| ruled_out().any(|pattern| pattern.may_overlap(entry.pattern)))
                .collect();
            entries.extend(ruled_out().map(|pattern| Entry { pattern, list: 1, rule: 0, focus: true }));
            let is_permitted = |[rule, inside]: regions::Winners| {
                inside.is_some() && rule.is_some_and(|at| policy.rules()[at].effect == Effect::Allow)
            };
            let found = regions::split(operation.domain(), &entries, budget, is_permitted)?;
            if let Some(regions::Region { winners: [Some(rule), _], example }) = found.into_iter().next() {
                let uri = witness::readable(operation.domain(), example, |uri| {
                    first_match(view, policy, actor, operation, uri) == Some(rule)
                        && ruled_out().any(|p| p.matches(uri))
                });
                return Ok(Some(Counterexample { operation, uri, rule, view }));
            }
        }
    }
    Ok(None)
}
