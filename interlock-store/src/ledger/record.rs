//! One line of the ledger. It never holds command text, file content, a query string or a secret.

use std::borrow::Cow;
use std::io::Write;

use interlock_engine::{Decision, Outcome};
use interlock_ir::{Domain, Operation, named_enum, uri};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::VERSION;
use super::key::{Key, Purpose};

named_enum! {
    /// What a record is about.
    pub enum Kind {
        /// An agent's tool call.
        Call = "call",
        /// The result of a tool call.
        Result = "result",
        /// A request to the server.
        Request = "request",
        /// A decision of the broker.
        Publish = "publish",
        /// Work that was saved before a discard.
        Snapshot = "snapshot",
        /// A person settled a review.
        Review = "review",
        /// A person suspended or resumed a rule.
        Pause = "pause",
        /// A torn line was removed.
        Repair = "repair",
        /// Records are or may be missing.
        Loss = "loss",
        /// A new file was begun.
        Rotation = "rotation",
    }
}

named_enum! {
    /// What was done about a decision.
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
pub struct Effect<'a> {
    /// The operation.
    pub operation: Operation,
    /// The URI.
    #[serde(borrow)]
    pub resource: Cow<'a, str>,
}

/// No client can make a record large.
fn clipped(text: &str) -> &str {
    const LONGEST_FIELD: usize = 4_096;
    &text[..text.floor_char_boundary(LONGEST_FIELD)]
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A record, before it has a place in the chain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry<'a> {
    /// When, by the machine's clock. Only `seq` gives the order.
    pub time: Timestamp,
    /// What it is about.
    pub kind: Kind,
    /// The agent, or the actor.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub agent: Cow<'a, str>,
    /// The agent's session, or the run.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub session: Cow<'a, str>,
    /// The id of the call or request.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub call: Cow<'a, str>,
    /// The tool.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub tool: Cow<'a, str>,
    /// The hash of the policies in force.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub epoch: Cow<'a, str>,
    /// A keyed digest of the arguments.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub digest: Cow<'a, str>,
    /// The effects that decided.
    #[serde(borrow, default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect<'a>>,
    /// The rule that decided.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub rule: Cow<'a, str>,
    /// What the policy said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said: Option<Outcome>,
    /// What was done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enforced: Option<Enforced>,
    /// The rules that would have stopped it, were they or the hook not only monitoring.
    #[serde(borrow, default, skip_serializing_if = "Vec::is_empty")]
    pub monitored: Vec<Cow<'a, str>>,
    /// The review that it filed or used.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub review: Cow<'a, str>,
    /// The time taken to decide.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub micros: u64,
    /// How many records could not be written.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub lost: u64,
    /// Interlock's own words about it.
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub note: Cow<'a, str>,
}

/// An entry with its place in the chain.
#[derive(Clone, Debug, Serialize)]
pub struct Record<'a> {
    /// Its number, from 1.
    pub seq: u64,
    /// What it says.
    #[serde(flatten)]
    pub entry: Entry<'a>,
    /// Its MAC.
    pub mac: &'a str,
}

impl<'a> Entry<'a> {
    /// A record of this kind, at this moment, that says only this.
    pub fn event(kind: Kind, note: Cow<'a, str>) -> Self {
        let none = || Cow::Borrowed("");
        Self {
            time: Timestamp::try_from(std::time::SystemTime::now()).unwrap_or_default(),
            kind,
            agent: none(),
            session: none(),
            call: none(),
            tool: none(),
            epoch: none(),
            digest: none(),
            effects: Vec::new(),
            rule: none(),
            said: None,
            enforced: None,
            monitored: Vec::new(),
            review: none(),
            micros: 0,
            lost: 0,
            note,
        }
    }

    /// The record of one decision that was enforced as it stood.
    pub fn of_decision(kind: Kind, decision: &Decision<'a, 'a>) -> Self {
        let request = decision.request;
        // What is in a URI of another kind than the operation's is not known.
        let domain = interlock_ir::Kind::from_name(&request.resource.kind)
            .and_then(interlock_ir::Kind::domain);
        let operation = Operation::from_name(&request.operation)
            .filter(|operation| decision.fault.is_none() && domain == Some(operation.domain()));
        let effect = operation.map(|operation| {
            let whole = clipped(&request.resource.uri);
            let resource = match (operation.domain(), uri::split(whole)) {
                // A command's later words may be anything.
                (Domain::Process, (root, body)) => format!(
                    "{root}{}",
                    body.split_inclusive(['/', ' ']).next().unwrap_or("")
                )
                .into(),
                // So may all that is around a host's name.
                (Domain::Host, (root, body)) => {
                    let authority = body.split(['/', '?', '#']).next().unwrap_or("");
                    format!("{root}{}", authority.rsplit('@').next().unwrap_or("")).into()
                }
                _ => whole.into(),
            };
            Effect {
                operation,
                resource,
            }
        });
        Self {
            agent: clipped(&request.actor).into(),
            session: clipped(&request.run_id).into(),
            call: clipped(&request.request_id).into(),
            monitored: interlock_engine::monitors(decision)
                .into_iter()
                .map(|rule| rule.id.as_str().into())
                .collect(),
            epoch: decision.policy.hash().as_str().into(),
            effects: effect.into_iter().collect(),
            rule: decision.rule_id().into(),
            said: Some(decision.outcome),
            enforced: Some(if decision.outcome == Outcome::Allow {
                Enforced::Pass
            } else {
                Enforced::Deny
            }),
            ..Self::event(kind, "".into())
        }
    }
}

/// Appends `{"v":1,"seq":N,…,"prev":"…","mac":"…"}` and returns the MAC, which covers all before its key.
pub(super) fn write(
    out: &mut Vec<u8>,
    seq: u64,
    entry: &Entry<'_>,
    prev: &str,
    key: &Key,
) -> String {
    let start = out.len();
    write!(out, r#"{{"v":{VERSION},"seq":{seq}"#).expect("a vector takes every write");
    let opening_brace = out.len();
    serde_json::to_writer(&mut *out, entry).expect("an entry has string keys");
    out[opening_brace] = b',';
    out.pop();
    [PREV, prev, "\""]
        .iter()
        .for_each(|part| out.extend_from_slice(part.as_bytes()));
    let mac = key.mac(Purpose::Record, &out[start..]);
    [MAC, &mac, "\"}\n"]
        .iter()
        .for_each(|part| out.extend_from_slice(part.as_bytes()));
    mac
}

const PREV: &str = r#","prev":""#;
const MAC: &str = r#","mac":""#;

/// A line's place in the chain, as it claims it.
pub(super) struct Link<'l> {
    pub seq: u64,
    pub prev: &'l str,
    pub mac: &'l str,
    signed: &'l str,
}

impl<'l> Link<'l> {
    pub fn read(line: &'l [u8]) -> Option<Self> {
        let (signed, mac) = str::from_utf8(line)
            .ok()?
            .trim_end()
            .strip_suffix("\"}")?
            .rsplit_once('"')?;
        let signed = signed.strip_suffix(&MAC[..MAC.len() - 1])?;
        let (before, prev) = signed.strip_suffix('"')?.rsplit_once('"')?;
        let (seq, _) = before.strip_prefix(r#"{"v":1,"seq":"#)?.split_once(',')?;
        Some(Self {
            seq: seq.parse().ok()?,
            prev,
            mac,
            signed,
        })
    }

    pub fn is_signed_by(&self, key: &Key) -> bool {
        key.mac(Purpose::Record, self.signed.as_bytes()) == self.mac
    }
}

/// The link of a line that this key wrote.
pub(super) fn link<'l>(line: &'l [u8], key: &Key) -> Option<Link<'l>> {
    Link::read(line).filter(|link| link.is_signed_by(key))
}

impl<'a> Record<'a> {
    /// Reads a line, without checking its MAC.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let link = Link::read(line)?;
        Some(Self {
            seq: link.seq,
            entry: serde_json::from_slice(line).ok()?,
            mac: link.mac,
        })
    }
}
