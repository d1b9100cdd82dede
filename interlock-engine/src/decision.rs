//! The decision: the first matching rule decides, and no match is a deny.

use std::borrow::Cow;

use interlock_ir::{Effect, Kind, Operation, Policy, Requirement, Rule, View, uri};
use serde::Serialize;
use serde::ser::SerializeMap;

use crate::stopped_call::DEFAULT_DENY;
use crate::{EFFECT_PROTOCOL, Evidence, Outcome, Request};

/// What is malformed about a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It is not stamped [`EFFECT_PROTOCOL`].
    Protocol,
    /// Its operation is outside the vocabulary.
    Operation,
    /// Its resource's kind is outside the vocabulary.
    Kind,
    /// Its URI names nothing.
    Uri(uri::Flaw),
}

/// A policy's answer to a request. It serialises as `interlock.decision.v1`.
#[derive(Clone, Copy, Debug)]
pub struct Decision<'p, 'r> {
    /// The answer.
    pub outcome: Outcome,
    /// The rule that gave it.
    pub rule: Option<&'p Rule>,
    /// Why the outcome is `fault`.
    pub fault: Option<Fault>,
    /// The policy that was asked.
    pub policy: &'p Policy,
    /// The request.
    pub request: &'r Request<'r>,
}

/// Does now the work that a policy otherwise puts off, so that no later decision allocates.
pub fn prepare(policy: &Policy) {
    policy.index().warm();
    policy.hash();
}

/// Decides a request from every rule.
#[inline]
pub fn decide<'p, 'r>(policy: &'p Policy, request: &'r Request<'r>) -> Decision<'p, 'r> {
    decide_in(View::Full, policy, request)
}

/// Decides a request from the rules that count in this view.
pub fn decide_in<'p, 'r>(
    view: View,
    policy: &'p Policy,
    request: &'r Request<'r>,
) -> Decision<'p, 'r> {
    let (rule, fault) = match find_rule(view, policy, request) {
        Ok(rule) => (rule, None),
        Err(fault) => (None, Some(fault)),
    };
    let mut decision = Decision {
        outcome: Outcome::without_evidence(rule),
        rule,
        fault,
        policy,
        request,
    };
    if fault.is_some() {
        decision.outcome = Outcome::Fault;
    } else if decision.outcome == Outcome::Require && decision.missing().next().is_none() {
        decision.outcome = Outcome::Allow;
    }
    decision
}

/// Decides a request, adds evidence for each missing requirement that `is_met` vouches for, and
/// decides it again.
pub fn decide_supplying<'p, 'r, 'e: 'r>(
    view: View,
    policy: &'p Policy,
    request: &'r mut Request<'e>,
    mut is_met: impl FnMut(&Requirement) -> bool,
) -> Decision<'p, 'r> {
    let Decision {
        outcome,
        rule,
        fault,
        ..
    } = decide_in(view, policy, request);
    let required = rule.map_or(&[][..], |rule| &rule.requires);
    let mut has_more = false;
    for requirement in required {
        if !request.meets(requirement, || policy.hash()) && is_met(requirement) {
            request.evidence.push(Evidence::meeting(requirement));
            has_more = true;
        }
    }
    if has_more {
        return decide_in(view, policy, request);
    }
    Decision {
        outcome,
        rule,
        fault,
        policy,
        request,
    }
}

#[inline]
fn find_rule<'p>(
    view: View,
    policy: &'p Policy,
    request: &Request<'_>,
) -> Result<Option<&'p Rule>, Fault> {
    if request.protocol != EFFECT_PROTOCOL {
        return Err(Fault::Protocol);
    }
    let operation = Operation::from_name(&request.operation).ok_or(Fault::Operation)?;
    let domain = Kind::from_name(&request.resource.kind)
        .and_then(Kind::domain)
        .ok_or(Fault::Kind)?;
    let parts = uri::check(domain, &request.resource.uri).map_err(Fault::Uri)?;
    if domain != operation.domain() {
        return Ok(None);
    }
    Ok(policy
        .index()
        .first(view, &request.actor, operation, parts, usize::MAX)
        .map(|at| &policy.rules()[at]))
}

/// The monitor rules that a request passed on its way to this decision.
pub fn monitors<'p>(decision: &Decision<'p, '_>) -> Vec<&'p Rule> {
    let request = decision.request;
    let Some(operation) = decision.operation() else {
        return Vec::new();
    };
    let rules = decision.policy.rules().iter();
    rules
        .take_while(|rule| {
            decision
                .rule
                .is_none_or(|decider| !std::ptr::eq(*rule, decider))
        })
        .filter(|rule| rule.monitor && rule.actor == request.actor)
        .filter(|rule| rule.matches(View::Full, operation, &request.resource.uri))
        .collect()
}

impl<'p, 'r> Decision<'p, 'r> {
    /// The request's operation, unless the request has a form that no rule can match.
    pub(crate) fn operation(&self) -> Option<Operation> {
        let operation = Operation::from_name(&self.request.operation)?;
        let domain = Kind::from_name(&self.request.resource.kind)?.domain()?;
        (self.fault.is_none() && domain == operation.domain()).then_some(operation)
    }

    /// The rule's requirements that the request does not meet.
    pub fn missing(&self) -> impl Iterator<Item = &'p Requirement> + use<'p, 'r> {
        let Self {
            policy,
            request,
            rule,
            ..
        } = *self;
        let required = rule.map_or(&[][..], |rule| &rule.requires);
        required
            .iter()
            .filter(move |requirement| !request.meets(requirement, || policy.hash()))
    }

    /// The id of the rule that decided, or nothing.
    pub fn rule_id(&self) -> &'p str {
        self.rule.map_or("", |rule| &rule.id)
    }

    /// Why, in words.
    pub fn reason(&self) -> Cow<'p, str> {
        let request = self.request;
        match (self.fault, self.rule) {
            (Some(Fault::Protocol), _) => format!(
                "the protocol is `{}`, not `{EFFECT_PROTOCOL}`",
                request.protocol
            )
            .into(),
            (Some(Fault::Operation), _) => {
                format!("unknown operation `{}`", request.operation).into()
            }
            (Some(Fault::Kind), _) => {
                format!("unknown resource kind `{}`", request.resource.kind).into()
            }
            (Some(Fault::Uri(flaw)), _) => flaw.describe().into(),
            (None, None) => DEFAULT_DENY.into(),
            (None, Some(rule)) if !rule.reason.is_empty() => rule.reason.as_str().into(),
            (None, Some(_)) if self.outcome == Outcome::Require => {
                "the rule needs more evidence".into()
            }
            (None, Some(rule)) if rule.effect == Effect::Allow => "the rule allows it".into(),
            (None, Some(_)) => "the rule denies it".into(),
        }
    }
}

impl Serialize for Decision<'_, '_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("protocol", "interlock.decision.v1")?;
        map.serialize_entry("request_id", &self.request.request_id)?;
        map.serialize_entry("policy_hash", self.policy.hash())?;
        map.serialize_entry("outcome", &self.outcome)?;
        if let Some(rule) = self.rule {
            map.serialize_entry("rule_id", &rule.id)?;
        }
        map.serialize_entry("reason", &self.reason())?;
        if self.outcome == Outcome::Require {
            map.serialize_entry("missing_evidence", &self.missing().collect::<Vec<_>>())?;
        }
        map.end()
    }
}
