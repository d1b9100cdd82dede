//! The rules about commands, checked when a program starts.
//!
//! Only a rule that names a command counts. A policy that lists what the agent may type cannot list
//! every program that those start in turn.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use interlock_engine::explain::StoppedCall;
use interlock_engine::{Nearness, Outcome, Request, decide_supplying, restricting_patterns};
use interlock_host::in_force::{Layer, LayerOwner};
use interlock_host::pauses;
use interlock_ir::{Hash, Operation, Policy, Requirement, Rule, Uri, View};
use interlock_sandbox::Launch;

use super::caller;
use super::obstacle::{Ask, Obstacle};
use super::shared::{Rules, Supervision};
use super::subject::{Need, Scope};

/// One way to read a command, such as `git push` for `git -C x push`.
#[derive(Clone, Debug)]
pub struct CommandForm {
    /// All of its words.
    pub uri: Uri,
    /// The part that may be recorded: its program and subcommand.
    pub label: Uri,
}

/// The policies that have something against some command, less their `hook_only` rules.
#[derive(Default)]
pub(super) struct CommandRules(OnceLock<Vec<(LayerOwner, Arc<Policy>)>>);

impl CommandRules {
    /// What stands in the way of a start: a rule that nobody can lift, or else each ask.
    pub(super) fn find(
        &self,
        supervision: &Supervision,
        rules: &Rules,
        launch: &Launch<'_>,
    ) -> Vec<Obstacle> {
        let actor = &supervision.actor;
        let policies = self.0.get_or_init(|| {
            let layers = rules.in_force.layers_for(actor);
            layers
                .filter_map(|layer| restricting(layer, actor))
                .collect()
        });
        if policies.is_empty() {
            return Vec::new();
        }
        let mut obstacles = Vec::new();
        for name in names_of(launch) {
            let arguments: Vec<_> = launch
                .arguments
                .iter()
                .skip(1)
                .map(|word| word.to_string_lossy())
                .collect();
            let words: Vec<&str> = [&name]
                .into_iter()
                .chain(&arguments)
                .map(AsRef::as_ref)
                .collect();
            for form in supervision.command_forms(&words) {
                for (owner, policy) in policies {
                    let find = |policy: &Policy| obstacle(policy, owner, actor, &form, &words);
                    if find(policy).is_some() && !is_gits_own(&name, launch) {
                        obstacles.extend(find(&unpaused_part(supervision, owner, policy)));
                    }
                }
            }
        }
        if let Some(at) = obstacles.iter().position(|found| found.ask.is_none()) {
            return vec![obstacles.swap_remove(at)];
        }
        obstacles.retain(|found| {
            !found
                .rule
                .as_ref()
                .is_some_and(|rule| supervision.was_prompted(rule))
        });
        obstacles
    }
}

fn restricting(layer: &Layer, actor: &str) -> Option<(LayerOwner, Arc<Policy>)> {
    let policy = &layer.unpaused;
    let about_commands =
        |rule: &&Rule| rule.actor == actor && rule.operations.contains(Operation::Execute);
    let rules = || policy.rules().iter().filter(about_commands);
    let restricts = |rule: &Rule| {
        !rule.hook_only
            && !rule.monitor
            && restricting_patterns(rule, Operation::Execute)
                .next()
                .is_some()
    };
    if !rules().any(restricts) {
        return None;
    }
    // An allow for the hook stays, or the sandbox would refuse what the hook has passed.
    let is_left_out =
        |rule: &Rule| rule.hook_only && Outcome::without_evidence(Some(rule)) != Outcome::Allow;
    let policy = if rules().any(is_left_out) {
        Arc::new(policy.without(is_left_out))
    } else {
        Arc::clone(policy)
    };
    Some((layer.owner.clone(), policy))
}

/// The name of the program's file, and the one that it is given as its own if that is another.
fn names_of<'l>(launch: &Launch<'l>) -> Vec<Cow<'l, str>> {
    let paths = [
        Some(launch.program),
        launch.arguments.first().map(Path::new),
    ];
    let names = paths.into_iter().flatten().filter_map(Path::file_name);
    let mut names: Vec<_> = names.map(|name| name.to_string_lossy()).collect();
    names.dedup();
    names
}

/// Git does its work by starting itself: `git stash` runs `git reset --hard`.
fn is_gits_own(name: &str, launch: &Launch<'_>) -> bool {
    name == "git" && caller::program(launch.process).is_some_and(|caller| caller == "git")
}

/// A pause lifts a rule about commands here as it does in the hook.
fn unpaused_part(supervision: &Supervision, owner: &LayerOwner, policy: &Policy) -> Policy {
    // If the pauses cannot be read, every rule holds.
    let pauses = pauses::active(&supervision.home).unwrap_or_default();
    policy.without(|rule| pauses.iter().any(|pause| pause.lifts(owner, rule)))
}

fn obstacle(
    policy: &Policy,
    owner: &LayerOwner,
    actor: &str,
    form: &CommandForm,
    words: &[&str],
) -> Option<Obstacle> {
    let mut request = Request::new(actor, Operation::Execute, &form.uri);
    // These are the hook's to see to, before the tool call that has led here.
    let is_met =
        |needed: &Requirement| matches!(needed, Requirement::Snapshot | Requirement::Redacted);
    let decision = decide_supplying(View::Full, policy, &mut request, is_met);
    if decision.outcome == Outcome::Allow || !decision.is_specific(Nearness::Nearest) {
        return None;
    }
    let missing: Vec<_> = decision.missing().cloned().collect();
    let is_ask = decision.outcome == Outcome::Require
        && missing
            .iter()
            .all(|needed| matches!(needed, Requirement::HumanApproval(_)));
    let reason = decision
        .rule
        .map_or_else(|| decision.reason(), |rule| rule.reason.as_str().into());
    let text = StoppedCall {
        layer: owner.name(),
        rule: decision.rule.map(|rule| rule.id.as_str()),
        effects: &format!("running {}", form.label.body().replace('/', " ").trim_end()),
        reason: &reason,
        missing: &missing,
    }
    .to_string();
    let ask = is_ask.then(|| Ask {
        need: Need::Scope(Scope::Command(Hash::of_value(&words, &mut Vec::new()))),
        details: vec![format!("One start of: {}", shell_words(words))],
    });
    Some(Obstacle {
        rule: decision.rule.map(|rule| rule.id.clone()),
        operation: Operation::Execute,
        resource: form.label.clone(),
        text,
        ask,
    })
}

fn shell_words(words: &[&str]) -> String {
    // No argument of a program holds the one byte that cannot be quoted.
    shlex::try_join(words.iter().copied()).unwrap_or_else(|_| words.join(" "))
}
