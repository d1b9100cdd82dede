//! An honest account of a plan: which rules the kernel holds, and what git still gives away.

use std::collections::BTreeSet;
use std::path::Path;

use git2::{ObjectType, Oid};
use interlock_engine::{Outcome, first_match};
use interlock_ir::{
    Effect, Operation, Operations, Pattern, Policy, Requirement, Rule, View, named_enum, uri,
};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::Result;
use interlock_host::git::Repo;
use crate::publish::publishing_rules;

/// How far back the history is searched for secrets.
const MOST_COMMITS: usize = 2_000;

named_enum! {
    /// What stands behind a rule.
    pub enum Hold {
        /// The kernel holds it.
        Kernel = "kernel",
        /// The kernel holds it for the files that exist now.
        ExistingFiles = "existing-files",
        /// The broker holds it.
        Broker = "broker",
        /// It is left to the hook and the gate.
        HookAndGate = "hook-and-gate",
        /// It restricts nothing.
        Permits = "permits",
    }
}

/// What stands behind one rule.
#[derive(Clone, Debug, Serialize)]
pub struct Coverage<'p> {
    /// The policy.
    pub policy: &'p str,
    /// The rule's id.
    pub rule: &'p str,
    /// What holds it.
    pub hold: Hold,
    /// How, or why not.
    pub detail: String,
}

/// Each rule of the actor's, each rule that publishes, and the default deny if anything reaches it.
pub fn coverage<'p>(policies: &[&'p Policy], actor: &str) -> Vec<Coverage<'p>> {
    let mut all = Vec::new();
    for policy in policies {
        for rule in policy
            .rules()
            .iter()
            .filter(|rule| rule.actor == actor || rule.operations.contains(Operation::Publish))
        {
            let (hold, detail) = if rule.actor == actor {
                hold(policy, rule)
            } else {
                (Hold::Broker, "it decides each publish".into())
            };
            all.push(Coverage {
                policy: policy.id(),
                rule: &rule.id,
                hold,
                detail,
            });
        }
        if !policy
            .rules()
            .iter()
            .any(|rule| rule.is_allow_rest() && rule.actor == actor)
        {
            let detail =
                "what no rule lets it write in the work tree is read-only; the rest is left to the hook and the gate"
                    .into();
            all.push(Coverage {
                policy: policy.id(),
                rule: "(default deny)",
                hold: Hold::Kernel,
                detail,
            });
        }
    }
    all
}

fn hold(policy: &Policy, rule: &Rule) -> (Hold, String) {
    let held = rule.operations
        & if rule.effect == Effect::Deny {
            Operations::FILESYSTEM
        } else {
            Operations::MODIFY
        };
    let left = |why: &str| (Hold::HookAndGate, why.to_owned());
    let patterns: Vec<_> = rule
        .patterns()
        .filter(|pattern| pattern.operations().contains(Operation::Write))
        .collect();
    match Outcome::without_evidence(Some(rule)) {
        _ if rule.monitor => return left("it only records"),
        _ if rule.operations == Operation::Publish.into() => {
            return (Hold::Broker, "it decides each publish".into());
        }
        Outcome::Allow => return (Hold::Permits, "it takes nothing away".into()),
        _ if rule.hook_only => return left("it is `hook_only`, so the gate skips it too"),
        _ if held.is_empty() && rule.operations.contains(Operation::Read) => {
            return left("a read that needs evidence stays possible");
        }
        _ if held.is_empty() => return left("it is not about files"),
        _ if patterns
            .iter()
            .any(|pattern| pattern.root() == Some(uri::TMP)) =>
        {
            return left("the temporary folder is private and writable");
        }
        _ => {}
    }
    let covers_new_files = |pattern: &&Pattern| {
        let example = pattern.example(interlock_ir::Domain::Path, 'x');
        let is_beside_tree = patterns
            .iter()
            .any(|other| other.is_tree() && other.body().strip_suffix('/') == Some(pattern.body()));
        pattern.is_tree() || is_beside_tree || !publishing_rules(policy, &example).is_empty()
    };
    let mut detail = String::from(if held.contains(Operation::Read) {
        "unreadable"
    } else {
        "read-only"
    });
    let hold = if rule.requires == [Requirement::NotMerged] {
        detail += " where merged; new files can be added";
        Hold::ExistingFiles
    } else if patterns.iter().all(covers_new_files) {
        Hold::Kernel
    } else {
        detail += "; a new file is left to the hook and the gate, and replacing one from outside stops the run";
        Hold::ExistingFiles
    };
    if patterns
        .iter()
        .any(|pattern| pattern.root().is_none() && !pattern.is_tree())
    {
        detail += "; only the work tree is searched";
    }
    if !held.contains(Operation::Write) {
        detail += "; this stops writes too";
    }
    let others = rule.operations.without(held | Operation::Publish.into());
    if !others.is_empty() {
        detail += &format!("; {} is left to the hook", others.verbs().join(", "));
    }
    (hold, detail)
}

/// The paths that the actor may not read, and of which the index or the recent history has a copy.
pub fn secrets_in_git(policies: &[&Policy], actor: &str, root: &Path) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    let Ok(repo) = Repo::discover(root) else {
        return Ok(found);
    };
    let mut look_at = |path: &str| {
        let uri = [uri::REPO, path].concat();
        let denies = |policy: &&Policy| {
            first_match(View::SandboxAndGate, policy, actor, Operation::Read, &uri)
                .is_some_and(|at| policy.rules()[at].effect == Effect::Deny)
        };
        if policies.iter().any(denies) {
            found.insert(path.to_owned());
        }
    };
    repo.git
        .index()?
        .iter()
        .for_each(|entry| look_at(&String::from_utf8_lossy(&entry.path)));

    let mut commits = repo.git.revwalk()?;
    commits.push_glob("refs/*")?;
    let mut pending: Vec<(Oid, String)> = Vec::new();
    for commit in commits.take(MOST_COMMITS) {
        pending.push((repo.git.find_commit(commit?)?.tree_id(), String::new()));
    }
    let mut seen = FxHashSet::default();
    while let Some((id, folder)) = pending.pop() {
        if !seen.insert((id, folder.clone())) {
            continue;
        }
        for entry in &repo.git.find_tree(id)? {
            let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
            if entry.kind() == Some(ObjectType::Tree) {
                pending.push((entry.id(), path + "/"))
            } else {
                look_at(&path)
            }
        }
    }
    Ok(found)
}
