//! Hash-linked receipts: writing a chain of decisions, and replaying one.

use std::fmt;

use interlock_ir::{Hash, Policy, canonical};
use serde::{Deserialize, Serialize};

use crate::{Decision, Request, decide};

/// The stamp on a receipt.
pub const SCHEMA: &str = "interlock.receipt.v1";
const GENESIS: &str = "sha256:genesis";

/// One line of a chain, with its fields in the order of the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a receipt")]
#[allow(missing_docs, reason = "docs/formats.md describes the fields")]
pub struct Receipt {
    pub schema: String,
    pub sequence: u64,
    pub run_id: String,
    pub request_id: String,
    pub request_hash: String,
    pub policy_hash: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rule_id: String,
    pub outcome: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence_hashes: Vec<String>,
    pub prev_receipt_hash: String,
    pub self_hash: String,
}

/// The receipts of one run. It keeps only the last hash, so its memory does not grow.
#[derive(Debug)]
pub struct Chain {
    run_id: String,
    length: u64,
    head: Option<Hash>,
    scratch: Vec<u8>,
    /// The fields of the receipt being made, each as `"key":value,`, in the order of the file.
    fields: Vec<u8>,
}

/// The fields that are hashed, by their position in the file, in canonical order.
const CANONICAL_ORDER: [usize; 11] = [8, 7, 5, 9, 4, 3, 6, 2, 0, 10, 1];

impl Chain {
    /// An empty chain.
    pub fn new(run_id: &str) -> Self {
        Self {
            run_id: run_id.into(),
            length: 0,
            head: None,
            scratch: Vec::new(),
            fields: Vec::new(),
        }
    }

    /// How many receipts it has.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The hash of its last receipt. Kept elsewhere, it shows whether a chain was cut short.
    pub fn head(&self) -> Option<Hash> {
        self.head
    }

    /// Decides a request, as part of this run if it names none, and returns its receipt's line.
    pub fn decide(&mut self, policy: &Policy, mut request: Request<'_>) -> &[u8] {
        if request.run_id.is_empty() {
            request.run_id = self.run_id.clone().into();
        }
        self.append(&decide(policy, &request))
    }

    /// Adds the receipt of a decision.
    pub fn receipt(&mut self, decision: &Decision<'_, '_>) -> Receipt {
        serde_json::from_slice(self.append(decision)).expect("a chain writes receipts")
    }

    /// A receipt is needed with its fields in two orders. Each is encoded once and then copied.
    fn append(&mut self, decision: &Decision<'_, '_>) -> &[u8] {
        let Self {
            fields, scratch, ..
        } = self;
        let request = decision.request;
        fields.clear();
        let mut ends = [0; 12];
        let mut count = 0;
        let mut field = |key: &str, is_present: bool, value: &mut dyn FnMut(&mut Vec<u8>)| {
            if is_present {
                push_plain(fields, key.as_bytes());
                fields.push(b':');
                value(fields);
                fields.push(b',');
            }
            count += 1;
            ends[count] = fields.len();
        };
        let request_hash = Hash::of_value(request, scratch);
        let previous = self
            .head
            .as_ref()
            .map_or(GENESIS.as_bytes(), Hash::as_bytes);
        field("schema", true, &mut |out| {
            push_plain(out, SCHEMA.as_bytes())
        });
        field("sequence", true, &mut |out| {
            canonical::write(&self.length, out)
        });
        field("run_id", true, &mut |out| {
            canonical::write(&self.run_id, out)
        });
        field("request_id", true, &mut |out| {
            canonical::write(&request.request_id, out)
        });
        field("request_hash", true, &mut |out| {
            push_plain(out, request_hash.as_bytes())
        });
        field("policy_hash", true, &mut |out| {
            push_plain(out, decision.policy.hash().as_bytes())
        });
        field("rule_id", decision.rule.is_some(), &mut |out| {
            canonical::write(decision.rule_id(), out)
        });
        field("outcome", true, &mut |out| {
            push_plain(out, decision.outcome.name().as_bytes())
        });
        field(
            "evidence_hashes",
            !request.evidence.is_empty(),
            &mut |out| {
                for (at, item) in request.evidence.iter().enumerate() {
                    out.push(if at == 0 { b'[' } else { b',' });
                    push_plain(out, Hash::of_value(item, scratch).as_bytes());
                }
                out.push(b']');
            },
        );
        field("prev_receipt_hash", true, &mut |out| {
            push_plain(out, previous)
        });
        field("self_hash", true, &mut |out| push_plain(out, b""));

        scratch.clear();
        scratch.push(b'{');
        for at in CANONICAL_ORDER {
            scratch.extend_from_slice(&fields[ends[at]..ends[at + 1]]);
        }
        scratch.pop();
        scratch.extend_from_slice(b"}\n");
        let head = Hash::of(scratch);

        scratch.clear();
        scratch.push(b'{');
        scratch.extend_from_slice(&fields[..fields.len() - b"\"\",".len()]);
        push_plain(scratch, head.as_bytes());
        scratch.extend_from_slice(b"}\n");
        self.head = Some(head);
        self.length += 1;
        scratch
    }
}

/// Appends a JSON string that needs no escapes.
fn push_plain(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    out.extend_from_slice(text);
    out.push(b'"');
}

/// Why a chain does not verify.
#[derive(Debug)]
pub enum Broken {
    /// A line is not a receipt.
    Unreadable(serde_json::Error),
    /// A receipt is not the one that its request leads to.
    Differs(String),
    /// There is no receipt, so nothing was verified.
    Empty,
    /// The chain ends at another hash than the one that was kept.
    Head(Hash),
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => write!(f, "{error}"),
            Self::Differs(how) => f.write_str(how),
            Self::Empty => f.write_str("the chain is empty, which proves nothing"),
            Self::Head(found) => write!(
                f,
                "the chain ends at {found}, not at the given head: it was cut or replaced"
            ),
        }
    }
}

impl std::error::Error for Broken {}

/// Verifies a chain by making it again from its requests.
#[derive(Debug)]
pub struct Replay<'p> {
    policy: &'p Policy,
    chain: Option<Chain>,
}

impl<'p> Replay<'p> {
    /// A replay under this policy.
    pub fn new(policy: &'p Policy) -> Self {
        Self {
            policy,
            chain: None,
        }
    }

    /// Checks the next receipt against the next request.
    pub fn check(&mut self, request: Request<'_>, line: &[u8]) -> Result<(), Broken> {
        let read =
            |line: &[u8]| serde_json::from_slice::<Receipt>(line).map_err(Broken::Unreadable);
        let chain = match &mut self.chain {
            Some(chain) => chain,
            None => self.chain.insert(Chain::new(&read(line)?.run_id)),
        };
        let expected = chain.decide(self.policy, request);
        // Equal bytes need no parsing. Other spacing or key order is still the same receipt.
        if expected.trim_ascii_end() == line {
            return Ok(());
        }
        match first_difference(&read(line)?, &read(expected)?) {
            Some(how) => Err(Broken::Differs(how)),
            None => Ok(()),
        }
    }

    /// The chain, if it has receipts and ends at `head` where that is given.
    pub fn finish(self, head: Option<Hash>) -> Result<Chain, Broken> {
        let chain = self.chain.ok_or(Broken::Empty)?;
        match chain.head {
            Some(found) if head.is_some_and(|head| head != found) => Err(Broken::Head(found)),
            _ => Ok(chain),
        }
    }
}

fn first_difference(found: &Receipt, expected: &Receipt) -> Option<String> {
    type Field = fn(&Receipt) -> String;
    let fields: [(&str, Field); 11] = [
        ("the schema is unknown", |r| r.schema.clone()),
        ("the receipt is from another run", |r| r.run_id.clone()),
        ("a receipt is missing, repeated or out of order", |r| {
            r.sequence.to_string()
        }),
        ("the link to the receipt before is broken", |r| {
            r.prev_receipt_hash.clone()
        }),
        ("the policy is not the one that decided", |r| {
            r.policy_hash.clone()
        }),
        ("the receipt is for another request", |r| {
            r.request_id.clone()
        }),
        ("the evidence differs", |r| {
            format!("{:?}", r.evidence_hashes)
        }),
        ("the request differs", |r| r.request_hash.clone()),
        ("the outcome differs", |r| r.outcome.clone()),
        ("the rule differs", |r| r.rule_id.clone()),
        ("the receipt's own hash is wrong", |r| r.self_hash.clone()),
    ];
    let (what, field) = fields
        .iter()
        .find(|(_, field)| field(found) != field(expected))?;
    Some(format!(
        "{what}: found `{}`, expected `{}`",
        field(found),
        field(expected)
    ))
}
