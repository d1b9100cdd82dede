//! What the ledger keeps of a decision. It never holds command text, file content, a query string
//! or a secret.

use std::borrow::Cow;

use interlock_engine::{Decision, Outcome};
use interlock_ir::{Domain, Kind, Operation, named_enum, uri};
use serde::{Deserialize, Serialize};

/// The most bytes that are kept of a field that a client chooses, so that no record is large.
const MAX_FIELD_BYTES: usize = 4_096;

/// What takes a rule's place when no rule matched.
pub const NO_RULE: &str = "(no rule)";

/// What takes a tool's place in the records and reviews of the sandbox.
pub const SANDBOX_TOOL: &str = "tool://sandbox";

named_enum! {
    /// What was done about a decision, from the mildest to the strictest.
    pub enum Enforced {
        /// It went ahead.
        Pass = "pass",
        /// It went ahead with something masked.
        Rewrite = "rewrite",
        /// A person was asked.
        Ask = "ask",
        /// It was stopped.
        Deny = "deny",
    }
}

/// An operation on a path, a branch, a host, or a program and its subcommand.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RecordedEffect<'a> {
    /// The operation.
    pub operation: Operation,
    /// The URI.
    #[serde(borrow)]
    pub resource: Cow<'a, str>,
}

/// Who made a call or a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller<'a> {
    /// The agent, or the actor.
    pub agent: Cow<'a, str>,
    /// The agent's session, or the run.
    pub session: Option<Cow<'a, str>>,
    /// The id of the call or request.
    pub call: Option<Cow<'a, str>>,
}

impl<'a> Caller<'a> {
    /// An agent, with nothing known of its session or call.
    pub fn agent(agent: impl Into<Cow<'a, str>>) -> Self {
        Self {
            agent: agent.into(),
            session: None,
            call: None,
        }
    }
}

/// A decision, and what was done about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decided<'a> {
    /// Who asked.
    pub caller: Caller<'a>,
    /// The URI of the tool that was called.
    pub tool: Option<Cow<'a, str>>,
    /// The hash of the policies in force.
    pub epoch: Option<Cow<'a, str>>,
    /// A keyed digest of the arguments.
    pub digest: Option<Cow<'a, str>>,
    /// The effects, with the one that decided first.
    pub effects: Vec<RecordedEffect<'a>>,
    /// The rule that decided.
    pub rule: Option<Cow<'a, str>>,
    /// What the policy said.
    pub said: Outcome,
    /// What was done.
    pub enforced: Enforced,
    /// The rules that would have stopped it, if they or the hook were not only monitoring.
    pub monitored: Vec<Cow<'a, str>>,
    /// The review that it filed or used.
    pub review: Option<Cow<'a, str>>,
    /// The time taken to decide.
    pub micros: u64,
}

impl<'a> Decided<'a> {
    /// A decision of which only this much is known.
    pub fn new(caller: Caller<'a>, said: Outcome, enforced: Enforced) -> Self {
        Self {
            caller,
            tool: None,
            epoch: None,
            digest: None,
            effects: Vec::new(),
            rule: None,
            said,
            enforced,
            monitored: Vec::new(),
            review: None,
            micros: 0,
        }
    }

    /// One decision of the engine that was enforced as it stood.
    pub fn of_decision(decision: &Decision<'a, 'a>) -> Self {
        let request = decision.request;
        let caller = Caller {
            agent: clipped(&request.actor).into(),
            session: unless_empty(clipped(&request.run_id).into()),
            call: unless_empty(clipped(&request.request_id).into()),
        };
        let enforced = match decision.outcome {
            Outcome::Allow => Enforced::Pass,
            _ => Enforced::Deny,
        };
        let monitors = interlock_engine::monitors(decision).into_iter();
        Self {
            epoch: Some(decision.policy.hash().as_str().into()),
            effects: effect_of(decision).into_iter().collect(),
            rule: unless_empty(decision.rule_id().into()),
            monitored: monitors.map(|rule| rule.id.as_str().into()).collect(),
            ..Self::new(caller, decision.outcome, enforced)
        }
    }

    /// The rule that decided, or else why none did.
    pub fn rule_or_cause(&self) -> &str {
        match (&self.rule, self.said) {
            (Some(rule), _) => rule,
            (None, Outcome::Fault) => "(error)",
            (None, _) => NO_RULE,
        }
    }
}

pub(super) fn unless_empty(text: Cow<'_, str>) -> Option<Cow<'_, str>> {
    if text.is_empty() { None } else { Some(text) }
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_FIELD_BYTES)]
}

/// The request's effect, less all that might be a secret.
fn effect_of<'a>(decision: &Decision<'a, 'a>) -> Option<RecordedEffect<'a>> {
    let request = decision.request;
    let operation = Operation::from_name(&request.operation)?;
    let domain = Kind::from_name(&request.resource.kind)?.domain()?;
    // A URI that is malformed, or of another kind than the operation's, might hold anything.
    if decision.fault.is_some() || domain != operation.domain() {
        return None;
    }
    let whole = clipped(&request.resource.uri);
    let (root, body) = uri::split(whole);
    let resource = match domain {
        // Only the program is kept, since its arguments might hold anything.
        Domain::Process => {
            let program = body.split_inclusive(['/', ' ']).next().unwrap_or("");
            format!("{root}{program}").into()
        }
        // Only the host is kept, without a password before it or a query after it.
        Domain::Host => {
            let authority = body.split(['/', '?', '#']).next().unwrap_or("");
            let host = authority.rsplit('@').next().unwrap_or("");
            format!("{root}{host}").into()
        }
        _ => whole.into(),
    };
    Some(RecordedEffect {
        operation,
        resource,
    })
}
