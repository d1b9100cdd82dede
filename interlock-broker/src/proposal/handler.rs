//! The broker's side of a proposal.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use interlock_engine::Evidence;
use interlock_engine::publishers::publishing_rules;
use interlock_host::files::{FileError, IoContext};
use interlock_host::random::random_hex;
use interlock_ir::{Hash, Requirement, Rule, Uri};
use interlock_sandbox::{Sandbox, SandboxError};
use serde::{Deserialize, Serialize};

use super::verifier::{Inspection, Verifier, VerifierError};
use super::writable::WritablePaths;
use crate::publish::envelope::{Checked, Presented};
use crate::publish::{
    Broker, Failure, Order, PublishError, PublishResult, Target, hash_file, open_regular,
};

/// The most bytes in a proposed candidate.
pub const MAX_CANDIDATE_BYTES: u64 = 8 << 30;

/// What comes before a candidate's bytes on the socket.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    /// The `repo://` URI to publish.
    pub uri: Uri,
    /// How many bytes follow.
    pub size: u64,
    /// Signed envelopes about those bytes.
    #[serde(default)]
    pub envelopes: Vec<Presented>,
}

/// Why a proposal stopped, other than by the policy's decision.
#[derive(Debug, thiserror::Error)]
pub enum ProposalError {
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// The candidate could not be put in place.
    #[error(transparent)]
    Publish(#[from] PublishError),
    /// A verifier could not be confined, or protection was lost.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    /// A verifier cannot be relied on.
    #[error(transparent)]
    Verifier(#[from] VerifierError),
    /// The resource has no publisher, or is part of a policy.
    #[error("no rule lets anyone publish {0}")]
    NoPublisher(Uri),
    /// The organisation's policy protects the resource.
    #[error("{0} is protected by the organisation's rule `{1}`")]
    AboveCeiling(Uri, String),
    /// The resource is what a verifier runs.
    #[error("a verifier of this run runs {0}, so it stays")]
    RunByVerifier(Uri),
    /// The candidate has more than [`MAX_CANDIDATE_BYTES`].
    #[error("a candidate may have {} GiB at most", MAX_CANDIDATE_BYTES >> 30)]
    TooLarge,
    /// The client sent fewer bytes than it announced.
    #[error("the candidate was cut short")]
    CutShort,
    /// The broker's copy is no longer what the verifiers were given.
    #[error("the candidate changed while it was being checked")]
    Changed,
}

impl ProposalError {
    fn failure(&self) -> Failure {
        match self {
            Self::File(_) => Failure::Failed,
            Self::Publish(error) if !error.is_refusal() => Failure::Failed,
            Self::Sandbox(error) if !error.is_refusal() => Failure::Failed,
            _ => Failure::Refused,
        }
    }
}

pub(crate) struct ProposalHandler<'a> {
    pub(crate) broker: Broker<'a>,
    /// Where verifiers run.
    pub(crate) sandbox: &'a Sandbox,
    /// Where the verifiers run. What they may rely on follows from the agent's own sandbox.
    pub(crate) verifier_sandbox: &'a Sandbox,
    pub(crate) verifiers: &'a [Verifier],
    /// The run that envelopes must belong to.
    pub(crate) run_id: &'a str,
}

/// What the verifiers made of a candidate.
#[derive(Default)]
struct Verification {
    /// From those that accepted it.
    evidence: Vec<Evidence<'static>>,
    /// From the others, for the agent to read.
    rejections: Vec<String>,
}

/// How a publish as one actor would go.
struct Offer<'a> {
    order: Order<'a>,
    evidence: Vec<Evidence<'static>>,
    /// What the policy would still ask for, or `None` if it would allow it.
    missing: Option<Vec<Requirement>>,
}

impl ProposalHandler<'_> {
    /// Publishes a candidate as the first actor that the policy lets publish it on the evidence.
    pub(crate) fn handle(
        &self,
        proposal: &Proposal,
        bytes: impl Read,
    ) -> Result<PublishResult, ProposalError> {
        let rules = publishing_rules(self.broker.policy, &proposal.uri);
        let request_id = random_hex::<8>()?;
        // A proposal that nobody may publish is recorded with no actor.
        let actor = rules.first().map_or("", |rule| &rule.actor);
        let order = Order::new(self.run_id, &request_id, actor, &proposal.uri);
        let result = self.publish(order, &rules, proposal, bytes);
        if let Err(error) = &result {
            self.broker.record_failure(&order, error.failure());
        }
        result
    }

    fn publish(
        &self,
        order: Order<'_>,
        rules: &[&Rule],
        proposal: &Proposal,
        bytes: impl Read,
    ) -> Result<PublishResult, ProposalError> {
        let target = Target::open(self.broker.root, order.uri)?;
        let confinement = self.sandbox.confinement();
        if let Some(rule) = confinement.ceiling_over(self.sandbox.root(), &target.path()) {
            return Err(ProposalError::AboveCeiling(order.uri.clone(), rule));
        }
        if rules.is_empty() || confinement.is_policy(&target.path()) {
            return Err(ProposalError::NoPublisher(order.uri.clone()));
        }
        for verifier in self.verifiers {
            if verifier.depends_on(self.sandbox.root(), &target.path())? {
                return Err(ProposalError::RunByVerifier(order.uri.clone()));
            }
        }
        let order = Order {
            expected: target.current()?,
            ..order
        };
        let work_dir = self.sandbox.work_dir();
        let dir = tempfile::tempdir_in(work_dir).doing("write", work_dir)?;
        let copy = dir.path().join(plain_name(target.file_name()));
        receive(bytes, proposal.size, &copy)?;
        let hash = hash_file(&copy)?;

        let verification = self.verify(rules, &copy, hash, order.uri)?;
        let mut envelopes = Vec::new();
        for envelope in &proposal.envelopes {
            envelopes.push(envelope.check(self.run_id, hash)?);
        }
        let offer = rules
            .iter()
            .map(|rule| {
                self.offer(
                    Order {
                        actor: &rule.actor,
                        ..order
                    },
                    &verification,
                    &envelopes,
                )
            })
            .min_by_key(|offer| offer.missing.as_ref().map(Vec::len))
            .expect("there is a rule");

        let staged = target.stage(open_regular(&copy)?, &copy)?;
        if staged.hash != hash {
            return Err(ProposalError::Changed);
        }
        let mut result =
            self.broker
                .carry_out(&offer.order, &target, Some(staged), offer.evidence)?;
        if let Some(why) = &mut result.refusal {
            let missing = offer.missing.iter().flatten();
            let advice = missing.filter_map(|needed| self.advice(needed, proposal));
            for remark in verification.rejections.into_iter().chain(advice) {
                why.push('\n');
                why.push_str(&remark);
            }
        }
        Ok(result)
    }

    /// Runs the verifiers that these rules ask for.
    fn verify(
        &self,
        rules: &[&Rule],
        copy: &Path,
        hash: Hash,
        uri: &Uri,
    ) -> Result<Verification, ProposalError> {
        let writable = WritablePaths::new(self.sandbox.confinement(), self.broker.policy);
        let mut verification = Verification::default();
        for verifier in self.verifiers {
            let requirement = verifier.requirement();
            if !rules
                .iter()
                .any(|rule| rule.requires.contains(&requirement))
            {
                continue;
            }
            // The files may have changed since the run began, so the command is judged again.
            let judged = verifier.judge(&writable)?;
            match judged.inspect(self.verifier_sandbox, copy, uri)? {
                Inspection::Accepted => verification
                    .evidence
                    .extend(verifier.evidence(self.run_id, hash)),
                Inspection::Rejected(why) => verification.rejections.push(why),
            }
        }
        Ok(verification)
    }

    /// Adds the envelopes that are signed by a key which this actor's rule names.
    fn offer<'o>(
        &self,
        order: Order<'o>,
        verification: &Verification,
        envelopes: &[Checked],
    ) -> Offer<'o> {
        let keys = self.broker.keys_for(&order);
        let mut evidence = verification.evidence.clone();
        for envelope in envelopes {
            if envelope.is_signed_by_any(&keys) {
                evidence.extend_from_slice(&envelope.evidence);
            }
        }
        let shortfall = self.broker.shortfall(&order, evidence.clone());
        Offer {
            order,
            evidence,
            missing: shortfall.map(|shortfall| shortfall.missing),
        }
    }

    fn advice(&self, needed: &Requirement, proposal: &Proposal) -> Option<String> {
        let has_verifier = self
            .verifiers
            .iter()
            .any(|known| known.requirement() == *needed);
        match needed {
            Requirement::ReceiptStatus { receipt, status } if !has_verifier => {
                let mut advice =
                    format!("this run has no `--verifier '{receipt}:{status}=COMMAND'`");
                if !proposal.envelopes.is_empty() {
                    advice += "; an envelope counts only if a key that the rule names signed it";
                }
                Some(advice)
            }
            Requirement::GeneratedBy(_) => Some("run `interlock generate` instead".into()),
            _ => None,
        }
    }
}

/// The name of the broker's copy. The agent may choose the target's name, and a verifier that does
/// not quote `$INTERLOCK_CANDIDATE` must not get more words or commands from it.
fn plain_name(name: &str) -> String {
    let is_plain = |next: char| next.is_alphanumeric() || "._-+@".contains(next);
    name.replace(|next| !is_plain(next), "_")
}

fn receive(bytes: impl Read, size: u64, copy: &Path) -> Result<(), ProposalError> {
    if size > MAX_CANDIDATE_BYTES {
        return Err(ProposalError::TooLarge);
    }
    let mut file = File::create_new(copy).doing("write", copy)?;
    let received = io::copy(&mut bytes.take(size), &mut file).doing("receive", "the candidate")?;
    if received != size {
        return Err(ProposalError::CutShort);
    }
    Ok(())
}
