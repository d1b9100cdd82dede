//! The policies by which the broker decides what leaves a sandbox.
//!
//! A policy counts only if it has a rule about the operation. One that lists files alone has never
//! been asked about hosts or pushes, so its default deny would stop all of them.

use std::sync::Arc;

use interlock_engine::explain::{DEFAULT_DENY, StoppedCall};
use interlock_engine::{Outcome, Request, decide, restricting_patterns};
use interlock_host::in_force::{InForce, LayerOwner};
use interlock_ir::{Operation, Operations, Policy, Requirement, Rule, Uri, View};

use super::obstacle::{Ask, Obstacle};

/// The policies that have something against some request of one kind, less their `hook_only` rules.
pub(super) struct HeldPolicies {
    actor: String,
    policies: Vec<(LayerOwner, Arc<Policy>)>,
}

/// What one policy says to a request.
pub(super) enum Answer<'p> {
    Allow(&'p Rule),
    Stop(Box<Obstacle>),
}

impl HeldPolicies {
    pub(super) fn new(in_force: &InForce, actor: &str, operations: Operations) -> Self {
        let mut policies = Vec::new();
        for layer in in_force.layers_for(actor) {
            let is_about = |rule: &Rule| {
                rule.actor == actor && !rule.monitor && !(rule.operations & operations).is_empty()
            };
            let is_hooks = |rule: &Rule| {
                is_about(rule)
                    && rule.hook_only
                    && Outcome::without_evidence(Some(rule)) != Outcome::Allow
            };
            let all = &layer.unpaused;
            let rules = || {
                all.rules()
                    .iter()
                    .filter(|rule| is_about(rule) && !is_hooks(rule))
            };
            let restricts = |operation| {
                rules().any(|rule| restricting_patterns(rule, operation).next().is_some())
                    || !rules().any(|rule| names_everything(rule, operation))
            };
            if rules().next().is_some() && operations.iter().any(restricts) {
                let has_hooks = all.rules().iter().any(is_hooks);
                let policy = if has_hooks {
                    Arc::new(all.without(is_hooks))
                } else {
                    Arc::clone(all)
                };
                policies.push((layer.owner.clone(), policy));
            }
        }
        Self {
            actor: actor.into(),
            policies,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.policies.is_empty()
    }

    /// The rules of the actor's that may allow an operation, at once or on approval.
    pub(super) fn allowing(&self, operation: Operation) -> impl Iterator<Item = &Rule> {
        let rules = self.policies.iter().flat_map(|(_, policy)| policy.rules());
        rules.filter(move |rule| {
            rule.actor == self.actor
                && rule.operations.contains(operation)
                && Outcome::without_evidence(Some(rule)) != Outcome::Deny
        })
    }

    /// Each policy's answer. `effect` is the request in words, and `ask` what a person would be asked.
    pub(super) fn answers(
        &self,
        operation: Operation,
        uri: &Uri,
        effect: &str,
        ask: &dyn Fn() -> Ask,
    ) -> Vec<Answer<'_>> {
        let request = Request::new(&self.actor, operation, uri);
        let mut answers = Vec::new();
        for (owner, policy) in &self.policies {
            let decision = decide(policy, &request);
            if let (Outcome::Allow, Some(rule)) = (decision.outcome, decision.rule) {
                answers.push(Answer::Allow(rule));
                continue;
            }
            let missing: Vec<_> = decision.missing().cloned().collect();
            let is_ask = decision.outcome == Outcome::Require
                && missing
                    .iter()
                    .all(|needed| matches!(needed, Requirement::HumanApproval(_)));
            let stopped = StoppedCall {
                layer: owner.name(),
                rule: decision.rule.map(|rule| rule.id.as_str()),
                effects: effect,
                reason: decision.rule.map_or(DEFAULT_DENY, |rule| &rule.reason),
                missing: &missing,
            };
            answers.push(Answer::Stop(Box::new(Obstacle {
                rule: stopped.rule.map(String::from),
                operation,
                resource: uri.clone(),
                text: stopped.to_string(),
                ask: is_ask.then(ask),
            })));
        }
        answers
    }
}

fn names_everything(rule: &Rule, operation: Operation) -> bool {
    let mut patterns = rule.patterns_for(View::Full, operation);
    patterns.any(|pattern| pattern.is_whole_root() || pattern.to_string() == "net://*")
}
