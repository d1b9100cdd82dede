//! What the analyses share: a policy's patterns for one actor and operation, and readable examples.

use interlock_ir::regions::Entry;
use interlock_ir::{Domain, Operation, Policy, View, uri};

/// The patterns that can decide this actor's requests for this operation.
pub(crate) fn entries<'p>(
    policy: &'p Policy,
    view: View,
    actor: &'p str,
    operation: Operation,
    list: usize,
) -> impl Iterator<Item = Entry<'p>> {
    let rules = policy.rules().iter().enumerate();
    rules.filter(move |(_, rule)| rule.operations.contains(operation) && rule.actor == actor && !rule.monitor).flat_map(
        move |(at, rule)| {
            rule.patterns_for(view, operation).map(move |pattern| Entry { pattern, list, rule: at, focus: false })
        },
    )
}

/// A shortest example often names a bare folder or extension. This prefers `src/x` and `x.pem`
/// where `is_alike` says that they are in the same region.
pub(crate) fn readable(domain: Domain, example: String, is_alike: impl Fn(&str) -> bool) -> String {
    let name_start = example.rfind('/').map_or(0, |slash| slash + 1);
    let (folder, name) = example.split_at(name_start);
    let candidates = match domain {
        Domain::Process if !name.is_empty() => vec![format!("{example}/")],
        Domain::Process if uri::split(&example).1.is_empty() => vec![format!("{example}x/")],
        Domain::Branch if !example.starts_with(uri::BRANCH) || name.is_empty() => {
            vec![format!("{}x", uri::BRANCH), format!("{example}x")]
        }
        Domain::Process | Domain::Branch => Vec::new(),
        _ if name.is_empty() || name.starts_with('.') => vec![format!("{folder}x{name}")],
        _ => Vec::new(),
    };
    candidates.into_iter().find(|candidate| is_alike(candidate)).unwrap_or(example)
}
