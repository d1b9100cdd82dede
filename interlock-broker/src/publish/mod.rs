//! The one protected effect: putting a staged file in place, on true evidence.

mod copy;
pub mod envelope;
pub mod record;
mod rules;
mod target;
mod wire;

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use interlock_engine::receipt::Chain;
use interlock_engine::{Evidence, Observation, Outcome, Request, decide, explain, first_match};
use interlock_ir::{Hash, Operation, Policy, Requirement, View};

use self::envelope::Presented;
use self::record::PublishRecord;
pub use self::rules::publishing_rules;
pub(crate) use self::rules::{reserving_rule, signing_keys};
pub(crate) use self::target::{Staged, Target};
pub use self::wire::{PublishRequest, PublishResult, Upstream};
use interlock_store::ledger::{Durability, Enforced, Entry, Kind, Ledger};
use interlock_store::reviews::{Attempt, Question, Queue, Review};
use crate::signing::Signer;
use crate::{Error, IoContext, Result};

/// The authority to publish under one root.
#[derive(Clone, Copy)]
pub struct Broker<'a> {
    /// What may be published, and on what evidence.
    pub policy: &'a Policy,
    /// The folder that `repo://` stands for.
    pub root: &'a Path,
    /// Where each decision is made durable before it takes effect.
    pub ledger: Option<&'a Ledger>,
    /// The key that vouches for each publish, and signs a record of it.
    pub signer: Option<&'a Signer>,
    /// The review queue, from which `human_approval` comes.
    pub reviews: Option<&'a Path>,
}

/// Who wants what published.
#[derive(Clone, Copy)]
pub(crate) struct Order<'a> {
    pub run_id: &'a str,
    pub request_id: &'a str,
    pub actor: &'a str,
    pub uri: &'a str,
    pub kind: &'a str,
    /// What the target holds now, or `None` if it must not exist.
    pub expected: Option<Hash>,
    /// The executable bit to set, or `None` to keep the target's.
    pub is_executable: Option<bool>,
}

impl<'a> Order<'a> {
    /// An order for a file that does not exist yet.
    pub fn new(run_id: &'a str, request_id: &'a str, actor: &'a str, uri: &'a str) -> Self {
        Self {
            run_id,
            request_id,
            actor,
            uri,
            kind: "file",
            expected: None,
            is_executable: None,
        }
    }
}

/// Why the policy would not allow a publish.
pub(crate) struct Shortfall {
    pub missing: Vec<Requirement>,
    pub why: String,
}

impl Broker<'_> {
    /// Publishes a candidate, if the policy allows it on the evidence.
    pub fn publish(&self, asked: &PublishRequest) -> Result<PublishResult> {
        let expected = Some(&asked.expected_target_hash)
            .filter(|text| !text.is_empty())
            .map(|text| text.parse::<Hash>());
        let order = Order {
            kind: &asked.kind,
            expected: expected
                .transpose()
                .map_err(|why| Error::Refused(format!("`expected_target_hash`: {why}")))?,
            ..Order::new(
                &asked.run_id,
                &asked.request_id,
                &asked.actor,
                &asked.resource_uri,
            )
        };
        self.recording_failure(&order, || {
            let target = Target::open(self.root, order.uri)?;
            target.confirm_path(&asked.target_path)?;
            let staged = target.stage(open_regular(&asked.staged_path)?, &asked.staged_path)?;
            // Where keys are named, an envelope needs one of them, or a publisher who holds one.
            let (keys, held) = (self.keys_for(&order), self.signer.map(Signer::public));
            let counts = |signer: Option<&String>| {
                keys.is_empty()
                    || signer
                        .into_iter()
                        .chain(&held)
                        .any(|key| keys.contains(&key))
            };
            let mut evidence = Vec::new();
            for Upstream { path } in &asked.upstream {
                evidence.extend(Presented::read(path)?.evidence(
                    order.run_id,
                    staged.hash,
                    counts,
                )?);
            }
            self.settle(&order, &target, Some(staged), evidence)
        })
    }

    /// The keys that the deciding rule names.
    pub(crate) fn keys_for(&self, order: &Order<'_>) -> Vec<&String> {
        let rule = first_match(
            View::Full,
            self.policy,
            order.actor,
            Operation::Publish,
            order.uri,
        );
        rule.into_iter()
            .flat_map(|at| signing_keys(&self.policy.rules()[at]))
            .collect()
    }

    fn request<'r>(&'r self, order: &Order<'r>, evidence: Vec<Evidence<'r>>) -> Request<'r> {
        let mut request = Request {
            request_id: order.request_id.into(),
            run_id: order.run_id.into(),
            observation: Observation {
                source: "interlock.broker".into(),
                fidelity: "brokered".into(),
            },
            claimed_policy_hash: self.policy.hash().as_str().into(),
            evidence,
            ..Request::new(order.actor, Operation::Publish, order.uri)
        };
        request.resource.kind = order.kind.into();
        request
    }

    /// The evidence that the broker makes itself, with what it has gathered.
    fn evidence<'e>(
        &self,
        order: &Order<'_>,
        staged: Option<Hash>,
        gathered: Vec<Evidence<'e>>,
    ) -> Vec<Evidence<'e>> {
        let text = |hash: Option<Hash>| hash.map(|hash| hash.to_string()).unwrap_or_default();
        let own = [
            Evidence::new("staged_hash_match", text(staged)),
            Evidence::new("target_hash_match", text(order.expected)),
        ];
        own.into_iter()
            .chain(gathered)
            .chain(
                self.signer
                    .map(|signer| Evidence::new("signed_by", signer.public())),
            )
            .collect()
    }

    /// What the policy would still ask for, given this evidence and the broker's own.
    pub(crate) fn shortfall(
        &self,
        order: &Order<'_>,
        gathered: Vec<Evidence<'_>>,
    ) -> Option<Shortfall> {
        let request = self.request(order, self.evidence(order, None, gathered));
        let decision = decide(self.policy, &request);
        (decision.outcome != Outcome::Allow).then(|| Shortfall {
            missing: decision.missing().cloned().collect(),
            why: explain::refusal(&decision),
        })
    }

    /// Decides, records, and then puts the copy in place. Without a copy it removes the target.
    pub(crate) fn settle(
        &self,
        order: &Order<'_>,
        target: &Target,
        staged: Option<Staged<'_>>,
        gathered: Vec<Evidence<'_>>,
    ) -> Result<PublishResult> {
        let started = Instant::now();
        let staged_hash = staged.as_ref().map(|staged| staged.hash);
        let mut request = self.request(order, self.evidence(order, staged_hash, gathered));
        let review = self.seek_approval(&mut request, order, staged_hash)?;
        let decision = decide(self.policy, &request);
        let is_allowed = decision.outcome == Outcome::Allow;
        let mut entry = Entry {
            micros: started.elapsed().as_micros() as u64,
            ..Entry::of_decision(Kind::Publish, &decision)
        };
        entry.note = staged_hash.map_or("removed".into(), |hash| hash.to_string().into());
        entry.review = review.as_ref().map_or("", |review| &review.id).into();
        if is_allowed {
            target.change(
                order.expected,
                staged,
                order.is_executable,
                |is_executable| {
                    self.record(entry, &request)?;
                    let record =
                        PublishRecord::new(order.uri, order.expected, staged_hash, is_executable);
                    self.signer
                        .map_or(Ok(()), |signer| record.sign_and_save(signer, self.root))
                },
            )?;
        } else {
            self.record(entry, &request)?;
        }
        Ok(PublishResult {
            decision: serde_json::value::to_raw_value(&decision)
                .expect("a decision has string keys"),
            receipt: Chain::new(order.run_id).receipt(&decision),
            published_to: is_allowed.then(|| target.path()),
            published_hash: staged_hash.filter(|_| is_allowed),
            staged_hash,
            refusal: (!is_allowed).then(|| {
                explain::refusal(&decision)
                    + &review
                        .map(|review| format!(". {}", review.advice()))
                        .unwrap_or_default()
            }),
        })
    }

    /// If only a person's approval is missing, uses up the one for these very bytes, or else files a review.
    fn seek_approval(
        &self,
        request: &mut Request<'_>,
        order: &Order<'_>,
        staged: Option<Hash>,
    ) -> Result<Option<Review>> {
        let decision = decide(self.policy, request);
        let only_asks = decision.outcome == Outcome::Require
            && decision
                .missing()
                .all(|needed| matches!(needed, Requirement::HumanApproval(_)));
        let Some(queue) = self
            .reviews
            .filter(|_| only_asks)
            .map(Queue::open)
            .transpose()?
        else {
            return Ok(None);
        };
        let approvals: Vec<_> = decision.missing().map(Evidence::meeting).collect();
        let question = Question {
            epoch: self.policy.hash().to_string(),
            agent: order.actor.into(),
            tool: Operation::Publish.name().into(),
            folder: self.root.to_string_lossy().into(),
            preview: format!(
                "{} becomes {}",
                order.uri,
                staged.map_or("nothing".into(), |hash| hash.to_string())
            ),
            rule: decision.rule_id().into(),
            reason: explain::refusal(&decision),
        };
        let fingerprint = question.fingerprint(&(order.actor, order.uri, staged, order.expected));
        let Some(id) = queue.redeem(fingerprint, &question.epoch, Attempt::default())? else {
            return queue.file(fingerprint, &question).map(Some);
        };
        request.evidence.extend(approvals);
        queue.get(&id).map(Some)
    }

    fn record(&self, entry: Entry<'_>, request: &Request<'_>) -> Result<()> {
        let Some(ledger) = self.ledger else {
            return Ok(());
        };
        let digest = ledger
            .key()
            .digest(interlock_ir::canonical::to_line(request).as_bytes())
            .into();
        ledger.append(&Entry { digest, ..entry }, Durability::Synced)
    }

    /// Records a publish that the broker refused on its own grounds, or that failed.
    pub(crate) fn recording_failure<T>(
        &self,
        order: &Order<'_>,
        attempt: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        attempt().inspect_err(|error| {
            let request = self.request(order, Vec::new());
            let note = if matches!(error, Error::Refused(_)) {
                "the broker refused the evidence or the target"
            } else {
                "the publish failed"
            };
            let decision = decide(self.policy, &request);
            let entry = Entry {
                enforced: Some(Enforced::Deny),
                note: note.into(),
                ..Entry::of_decision(Kind::Publish, &decision)
            };
            // The first error is the one to report, and the ledger counts what it cannot write.
            _ = self.record(entry, &request);
        })
    }
}

/// Opens a file that is no pipe or device, which could stall the broker or never end.
pub fn open_regular(path: &Path) -> Result<File> {
    if !path.metadata().doing("read", path)?.is_file() {
        return Err(Error::Refused(format!(
            "{} is not a regular file",
            path.display()
        )));
    }
    File::open(path).doing("read", path)
}

/// The hash of a file's content.
pub fn hash_file(path: &Path) -> Result<Hash> {
    target::hash_stream(open_regular(path)?).doing("read", path)
}
