//! A confined agent hands over a candidate. It sends bytes, never a path, and the broker makes the evidence.

mod footprint;
mod reach;
mod verifier;
mod words;

use std::io::{self, Read};
use std::path::Path;

use interlock_engine::Evidence;
use interlock_ir::{Hash, Requirement, Rule, canonical};
use serde::{Deserialize, Serialize};

pub use self::reach::Reach;
pub use self::verifier::Verifier;
use crate::publish::envelope::{Envelope, Presented};
use crate::publish::{
    Broker, Order, PublishResult, Target, hash_file, open_regular, publishing_rules,
};
use interlock_sandbox::Sandbox;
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

/// How a publish as one actor would go.
struct Offer {
    actor: String,
    evidence: Vec<Evidence<'static>>,
    /// What the policy would still ask for, or `None` if it would allow it.
    missing: Option<Vec<Requirement>>,
}

impl Desk<'_> {
    /// Publishes a candidate as the first actor that the policy lets publish it on the evidence.
    pub fn consider(&self, proposal: &Proposal, bytes: impl Read) -> Result<PublishResult> {
        let rules = publishing_rules(self.broker.policy, &proposal.uri);
        let request_id = interlock_host::home::random_hex::<8>()?;
        let actor = rules.first().map_or("", |rule| &rule.actor);
        let order = Order::new(self.run_id, &request_id, actor, &proposal.uri);
        self.broker
            .recording_failure(&order, || self.publish(order, &rules, proposal, bytes))
    }

    fn publish(
        &self,
        order: Order<'_>,
        rules: &[&Rule],
        proposal: &Proposal,
        bytes: impl Read,
    ) -> Result<PublishResult> {
        let Sandbox {
            plan, workspace, ..
        } = self.sandbox;
        let target = Target::open(self.broker.root, order.uri)?;
        if rules.is_empty() || plan.is_policy(&target.path()) {
            return Err(Error::Refused(format!(
                "no rule lets anyone publish {}",
                order.uri
            )));
        }
        if self
            .verifiers
            .iter()
            .any(|verifier| verifier.depends_on(plan, &target.path()))
        {
            return Err(Error::Refused(format!(
                "a verifier of this run runs {}, so it stays",
                order.uri
            )));
        }
        let order = Order {
            expected: target.current()?,
            ..order
        };
        let folder = tempfile::tempdir_in(workspace).doing("write", workspace)?;
        let copy = folder
            .path()
            .join(target.path().file_name().unwrap_or_default());
        receive(bytes, proposal.size, &copy)?;
        let hash = hash_file(&copy)?;

        let (verified, rejections) = self.verify(rules, &copy, hash, order.uri)?;
        let offer = |rule: &&Rule| {
            self.offer(
                order,
                &rule.actor,
                verified.clone(),
                &proposal.envelopes,
                hash,
            )
        };
        let offers = rules.iter().map(offer).collect::<Result<Vec<_>>>()?;
        let best = offers
            .into_iter()
            .min_by_key(|offer| offer.missing.as_ref().map(Vec::len));
        let Offer {
            actor,
            evidence,
            missing,
        } = best.expect("there is a rule");

        let staged = target.stage(open_regular(&copy)?, &copy)?;
        if staged.hash != hash {
            return Err(Error::Refused(
                "the candidate changed while it was being checked".into(),
            ));
        }
        let mut result = self.broker.settle(
            &Order {
                actor: &actor,
                ..order
            },
            &target,
            Some(staged),
            evidence,
        )?;
        if let Some(why) = &mut result.refusal {
            let advice = missing
                .iter()
                .flatten()
                .filter_map(|needed| self.advice(needed, proposal));
            why.extend(
                rejections
                    .into_iter()
                    .chain(advice)
                    .map(|remark| format!("\n{remark}")),
            );
        }
        Ok(result)
    }

    /// Runs the verifiers that these rules ask for. It gives the evidence of some, and the rejections of the others.
    fn verify(
        &self,
        rules: &[&Rule],
        copy: &Path,
        hash: Hash,
        uri: &str,
    ) -> Result<(Vec<Evidence<'static>>, Vec<String>)> {
        let reach = Reach::new(&self.sandbox.plan, self.broker.policy);
        let is_needed = |verifier: &&Verifier| {
            rules
                .iter()
                .any(|rule| rule.requires.contains(&verifier.requirement()))
        };
        let (mut evidence, mut rejections) = (Vec::new(), Vec::new());
        for verifier in self.verifiers.iter().filter(is_needed) {
            if let Some(rejection) = verifier.rejection(self.sandbox, &reach, copy, uri)? {
                rejections.push(rejection);
                continue;
            }
            let (schema, status) = (verifier.schema.clone(), verifier.status.clone());
            let envelope = Envelope {
                artifact_sha256: hash,
                run_id: self.run_id.into(),
                schema,
                status,
            };
            let text = canonical::to_line(&envelope);
            evidence.extend(envelope.evidence(text.as_bytes()));
        }
        Ok((evidence, rejections))
    }

    /// Adds the envelopes that are signed by a key which this actor's rule names.
    fn offer(
        &self,
        order: Order<'_>,
        actor: &str,
        mut evidence: Vec<Evidence<'static>>,
        envelopes: &[Presented],
        hash: Hash,
    ) -> Result<Offer> {
        let order = Order { actor, ..order };
        let keys = self.broker.keys_for(&order);
        let is_named = |signer: Option<&String>| signer.is_some_and(|key| keys.contains(&key));
        for envelope in envelopes {
            evidence.extend(envelope.evidence(self.run_id, hash, is_named)?);
        }
        let missing = self
            .broker
            .shortfall(&order, evidence.clone())
            .map(|shortfall| shortfall.missing);
        Ok(Offer {
            actor: actor.into(),
            evidence,
            missing,
        })
    }

    fn advice(&self, needed: &Requirement, proposal: &Proposal) -> Option<String> {
        match needed {
            Requirement::ReceiptStatus { receipt, status }
                if !self
                    .verifiers
                    .iter()
                    .any(|known| known.requirement() == *needed) =>
            {
                let unsigned = if proposal.envelopes.is_empty() {
                    ""
                } else {
                    "; an envelope counts only if a key that the rule names signed it"
                };
                Some(format!(
                    "this run has no `--verifier '{receipt}:{status}=COMMAND'`{unsigned}"
                ))
            }
            Requirement::GeneratedBy(_) => Some("run `interlock generate` instead".into()),
            _ => None,
        }
    }
}

fn receive(bytes: impl Read, size: u64, copy: &Path) -> Result<()> {
    if size > LARGEST_CANDIDATE {
        return Err(Error::Refused(format!(
            "a candidate may have {} GiB at most",
            LARGEST_CANDIDATE >> 30
        )));
    }
    let mut file = std::fs::File::create_new(copy).doing("write", copy)?;
    let received = io::copy(&mut bytes.take(size), &mut file).doing("receive", "the candidate")?;
    if received == size {
        Ok(())
    } else {
        Err(Error::Refused("the candidate was cut short".into()))
    }
}
