//! A confined agent hands over a candidate. It sends bytes, never a path, and the broker makes the evidence.

mod footprint;
mod verifier;
mod words;

use std::io::{self, Read};
use std::path::Path;

use interlock_ir::{Requirement, canonical};
use serde::{Deserialize, Serialize};

pub use self::verifier::Verifier;
use crate::publish::envelope::{Envelope, Presented};
use crate::publish::{Broker, Order, PublishResult, Target, hash_file, open_regular, publishing_rules};
use crate::sandbox::Sandbox;
use crate::{Error, IoContext, Result};

/// The most bytes in a proposed candidate.
pub const LARGEST_CANDIDATE: u64 = 8 << 30;

/// What comes before a candidate's bytes on the socket.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    /// The `repo://` URI to publish.
    pub uri: String,
    /// How many bytes follow.
    pub size: u64,
    /// Signed envelopes about those bytes.
    #[serde(default)]
    pub envelopes: Vec<Presented>,
}

/// The broker's side of proposals.
pub struct Desk<'a> {
    /// The authority to publish.
    pub broker: Broker<'a>,
    /// Where verifiers run.
    pub sandbox: &'a Sandbox,
    /// The checks that make envelopes.
    pub verifiers: &'a [Verifier],
    /// The run that envelopes must belong to.
    pub run_id: &'a str,
}

impl Desk<'_> {
    /// Publishes a candidate as the first actor that the policy lets publish it on the evidence.
    pub fn consider(&self, proposal: &Proposal, bytes: impl Read) -> Result<PublishResult> {
        let rules = publishing_rules(self.broker.policy, &proposal.uri);
        let request_id = crate::home::random_hex::<8>()?;
        let actor = rules.first().map_or("", |rule| &rule.actor);
        let mut order = Order {
            run_id: self.run_id,
            request_id: &request_id,
            actor,
            uri: &proposal.uri,
            kind: "file",
            expected: None,
            is_executable: None,
        };
        self.broker.recording_failure(&order.clone(), || {
            let target = Target::open(self.broker.root, &proposal.uri)?;
            if rules.is_empty() || self.sandbox.plan.is_policy(&target.path()) {
                return Err(Error::Refused(format!("no rule lets anyone publish {}", proposal.uri)));
            }
            if self.verifiers.iter().any(|verifier| verifier.depends_on(&self.sandbox.plan, &target.path())) {
                return Err(Error::Refused(format!("a verifier of this run runs {}, so it stays", proposal.uri)));
            }
            order.expected = target.current()?;
            let folder = tempfile::tempdir_in(&self.sandbox.workspace).doing("write", &self.sandbox.workspace)?;
            let copy = folder.path().join(target.path().file_name().unwrap_or_default());
            receive(bytes, proposal.size, &copy)?;
            let hash = hash_file(&copy)?;

            let (mut evidence, mut remarks) = (Vec::new(), Vec::new());
            for verifier in self
                .verifiers
                .iter()
                .filter(|verifier| rules.iter().any(|rule| rule.requires.contains(&verifier.requirement())))
            {
                match verifier.run(self.sandbox, &copy, &proposal.uri)? {
                    Ok(()) => {
                        let (schema, status) = (verifier.schema.clone(), verifier.status.clone());
                        let envelope = Envelope { artifact_sha256: hash, run_id: self.run_id.into(), schema, status };
                        let text = canonical::to_line(&envelope);
                        evidence.extend(envelope.evidence(text.as_bytes()));
                    }
                    Err(remark) => remarks.push(remark),
                }
            }
            let mut offers = Vec::new();
            for rule in &rules {
                let order = Order { actor: &rule.actor, ..order };
                let (keys, mut evidence) = (self.broker.keys_for(&order), evidence.clone());
                for envelope in &proposal.envelopes {
                    evidence.extend(
                        envelope.evidence(self.run_id, hash, |signer| signer.is_some_and(|key| keys.contains(&key)))?,
                    );
                }
                offers.push((
                    self.broker.foresee(&order, evidence.clone()).err().map(|(missing, _)| missing),
                    order,
                    evidence,
                ));
            }
            let (missing, order, evidence) =
                offers.into_iter().min_by_key(|(missing, ..)| missing.as_ref().map(Vec::len)).expect("there is a rule");
            remarks.extend(missing.iter().flatten().filter_map(|needed| self.advice(needed, proposal)));

            let staged = target.stage(open_regular(&copy)?, &copy)?;
            if staged.hash != hash {
                return Err(Error::Refused("the candidate changed while it was being checked".into()));
            }
            let mut result = self.broker.settle(&order, &target, Some(staged), evidence)?;
            result.refusal = result.refusal.map(|why| [why].into_iter().chain(remarks).collect::<Vec<_>>().join("\n"));
            Ok(result)
        })
    }

    fn advice(&self, needed: &Requirement, proposal: &Proposal) -> Option<String> {
        match needed {
            Requirement::ReceiptStatus { receipt, status }
                if !self.verifiers.iter().any(|known| known.requirement() == *needed) =>
            {
                let unsigned = if proposal.envelopes.is_empty() {
                    ""
                } else {
                    "; an envelope counts only if a key that the rule names signed it"
                };
                Some(format!("this run has no `--verifier '{receipt}:{status}=COMMAND'`{unsigned}"))
            }
            Requirement::GeneratedBy(_) => Some("run `interlock generate` instead".into()),
            _ => None,
        }
    }
}

fn receive(bytes: impl Read, size: u64, copy: &Path) -> Result<()> {
    if size > LARGEST_CANDIDATE {
        return Err(Error::Refused(format!("a candidate may have {} GiB at most", LARGEST_CANDIDATE >> 30)));
    }
    let mut file = std::fs::File::create_new(copy).doing("write", copy)?;
    let received = io::copy(&mut bytes.take(size), &mut file).doing("receive", "the candidate")?;
    if received == size { Ok(()) } else { Err(Error::Refused("the candidate was cut short".into())) }
}
