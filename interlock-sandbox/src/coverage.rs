//! Which of a policy's rules the kernel holds, and which it leaves to others.

use interlock_engine::Outcome;
use interlock_engine::publishers::publishing_rules;
use interlock_ir::{
    Domain, Effect, Operation, Operations, Pattern, Policy, Requirement, Rule, named_enum, uri,
};
use serde::Serialize;

use crate::options::Tier;

/// What [`Coverage::rule`] is for the requests that no rule matches.
pub const DEFAULT_DENY_RULE: &str = "(default deny)";

const BY_BROKER: &str = "it decides each publish";
const DEFAULT_DENY: &str = "what no rule lets it write in the work tree is read-only; the rest is left to the hook and the gate";

named_enum! {
    /// What stands behind a rule.
    pub enum Enforcement {
        /// The kernel holds it.
        Kernel = "kernel",
        /// The kernel holds it for the files that exist now.
        ExistingFiles = "existing-files",
        /// It is checked when a program starts, which a renamed copy gets past.
        Supervised = "supervised",
        /// The broker holds it.
        Broker = "broker",
        /// It is left to the hook and the gate.
        HookAndGate = "hook-and-gate",
        /// It is left to the hook, since the gate does not hold it either.
        HookAlone = "hook-alone",
        /// It restricts nothing.
        Permits = "permits",
    }
}

/// What stands behind one rule.
#[derive(Clone, Debug, Serialize)]
pub struct Coverage<'p> {
    /// The policy's id.
    pub policy: &'p str,
    /// The rule's id.
    pub rule: &'p str,
    /// What holds it.
    #[serde(rename = "hold")]
    pub enforcement: Enforcement,
    /// How, or why not.
    pub detail: String,
}

/// Each rule of the actor's, each rule that publishes, and the default deny if anything reaches it.
pub fn coverage<'p>(policies: &[&'p Policy], actor: &str, tier: Tier) -> Vec<Coverage<'p>> {
    let mut all = Vec::new();
    for policy in policies {
        let mut add = |rule, (enforcement, detail)| {
            all.push(Coverage {
                policy: policy.id(),
                rule,
                enforcement,
                detail,
            });
        };
        for rule in policy.rules() {
            if rule.actor == actor {
                add(&rule.id, enforcement_of(policy, rule, tier));
            } else if rule.operations.contains(Operation::Publish) {
                add(&rule.id, (Enforcement::Broker, BY_BROKER.into()));
            }
        }
        let allows_rest = |rule: &Rule| rule.is_allow_rest() && rule.actor == actor;
        if !policy.rules().iter().any(allows_rest) {
            add(
                DEFAULT_DENY_RULE,
                (Enforcement::Kernel, DEFAULT_DENY.into()),
            );
        }
    }
    all
}

fn enforcement_of(policy: &Policy, rule: &Rule, tier: Tier) -> (Enforcement, String) {
    // A read that needs evidence is not hidden, so only a deny holds reads.
    let holdable = if rule.effect == Effect::Deny {
        Operations::FILESYSTEM
    } else {
        Operations::MODIFY
    };
    let held = rule.operations & holdable;
    let patterns: Vec<_> = rule
        .patterns()
        .filter(|pattern| pattern.operations().contains(Operation::Write))
        .collect();
    if let Some((enforcement, why)) = outside_the_kernel(rule, held, &patterns, tier) {
        return (enforcement, why.into());
    }

    let holds_new_files = !has_wild_exception(rule)
        && patterns
            .iter()
            .all(|pattern| covers_new_files(policy, pattern, &patterns));
    let (enforcement, mut detail) = match tier {
        Tier::Supervisor => by_the_supervisor(rule, held, holds_new_files),
        Tier::Mounts => by_mounts(rule, held, holds_new_files),
    };
    if patterns
        .iter()
        .any(|pattern| pattern.root().is_none() && !pattern.is_tree())
    {
        detail += "; only the work tree is searched";
    }
    if !held.contains(Operation::Write) && (tier == Tier::Mounts || held.contains(Operation::Read))
    {
        detail += "; this stops writes too";
    }
    let by_broker =
        Domain::Branch.operations() | Operation::Connect.into() | Operation::Publish.into();
    let others = rule.operations.without(held | by_broker);
    if !others.is_empty() {
        detail += &format!("; {} is left to the hook", others.verbs().join(", "));
    }
    (enforcement, detail)
}

fn by_the_supervisor(
    rule: &Rule,
    held: Operations,
    holds_new_files: bool,
) -> (Enforcement, String) {
    let is_approval = |needed: &Requirement| matches!(needed, Requirement::HumanApproval(_));
    let (enforcement, detail) = if held.contains(Operation::Read) && !holds_new_files {
        (
            Enforcement::ExistingFiles,
            "unreadable, and cannot be made inside; a match that is made outside later may be readable",
        )
    } else if held.contains(Operation::Read) {
        (Enforcement::Kernel, "unreadable")
    } else if rule.requires == [Requirement::NotMerged] {
        (
            Enforcement::Kernel,
            "read-only where merged; new files can be added",
        )
    } else if !rule.requires.is_empty() && rule.requires.iter().all(is_approval) {
        (Enforcement::Kernel, "read-only until a review is approved")
    } else if held.contains(Operation::Write) {
        (Enforcement::Kernel, "read-only")
    } else {
        return (
            Enforcement::Kernel,
            format!("no {}", held.verbs().join(", ")),
        );
    };
    (enforcement, detail.into())
}

fn by_mounts(rule: &Rule, held: Operations, holds_new_files: bool) -> (Enforcement, String) {
    let access = if held.contains(Operation::Read) {
        "unreadable"
    } else {
        "read-only"
    };
    if rule.requires == [Requirement::NotMerged] {
        (
            Enforcement::ExistingFiles,
            format!("{access} where merged; new files can be added"),
        )
    } else if holds_new_files {
        (Enforcement::Kernel, access.into())
    } else {
        let limits = "a new file is left to the hook and the gate, and replacing one from outside stops the run";
        (Enforcement::ExistingFiles, format!("{access}; {limits}"))
    }
}

/// What stands behind a rule of which the kernel holds nothing, and why.
fn outside_the_kernel(
    rule: &Rule,
    held: Operations,
    patterns: &[&Pattern],
    tier: Tier,
) -> Option<(Enforcement, &'static str)> {
    // The gate sees only the files that a commit changes.
    let left = |why| Some((Enforcement::HookAlone, why));
    if rule.monitor {
        Some((Enforcement::HookAndGate, "it only records"))
    } else if rule.operations == Operation::Publish.into() {
        Some((Enforcement::Broker, BY_BROKER))
    } else if Outcome::without_evidence(Some(rule)) == Outcome::Allow {
        let why = if tier == Tier::Mounts && has_wild_exception(rule) {
            "later rules decide its exceptions; a new file there is left to the hook and the gate"
        } else if rule.except.is_empty() {
            "it takes nothing away"
        } else {
            "later rules decide its exceptions"
        };
        Some((Enforcement::Permits, why))
    } else if rule.hook_only {
        left("it is `hook_only`")
    } else if held.is_empty() && rule.operations.contains(Operation::Execute) {
        match tier {
            Tier::Supervisor => Some((
                Enforcement::Supervised,
                "checked when a program starts; a renamed copy gets past it",
            )),
            Tier::Mounts => left("mounts hold no rule about commands"),
        }
    } else if held.is_empty() && rule.operations.contains(Operation::Connect) {
        Some((Enforcement::Broker, "it decides each connection"))
    } else if held.is_empty() && !(rule.operations & Domain::Branch.operations()).is_empty() {
        Some((
            Enforcement::Broker,
            "it decides each update of a remote's ref",
        ))
    } else if held.is_empty() && rule.operations.contains(Operation::Read) {
        left("a read that needs evidence stays possible")
    } else if held.is_empty() {
        left("it is not about files")
    } else if patterns
        .iter()
        .any(|pattern| pattern.root() == Some(uri::TMP))
    {
        left("the temporary folder is private and writable")
    } else {
        None
    }
}

/// Whether an exception is a glob, which a mount holds only for the files that exist.
fn has_wild_exception(rule: &Rule) -> bool {
    rule.exceptions(Domain::Path)
        .any(|pattern| !pattern.is_exact() && !pattern.is_tree())
}

fn covers_new_files(policy: &Policy, pattern: &Pattern, all: &[&Pattern]) -> bool {
    // A tree that is written without its last `/` also has a pattern for the folder's own name.
    let is_a_trees_name = all
        .iter()
        .any(|other| other.is_tree() && other.body().strip_suffix('/') == Some(pattern.body()));
    pattern.is_tree()
        || is_a_trees_name
        || !publishing_rules(policy, &pattern.example(Domain::Path, 'x')).is_empty()
}
