//! From a request to a file in place.

use std::path::Path;

use interlock_engine::publishers::signing_keys;
use interlock_engine::receipt::Chain;
use interlock_engine::{Evidence, Observation, Outcome, Request, decide, explain, first_match};
use interlock_host::files::IoContext;
use interlock_ir::{Hash, Operation, Policy, Requirement, Uri, View};
use interlock_store::ledger::{Decided, Event, Ledger, Publish, PublishChange};
use interlock_store::reviews::Question;

use super::envelope::Presented;
use super::error::PublishError;
use super::evidence;
use super::input::open_regular;
use super::record::PublishRecord;
use super::target::{DirLock, Mode, ReadyChange, Staged, Target};
use super::wire::{PublishRequest, PublishResult};
use crate::authority::{Authority, Effect, Ruling};
use crate::signing::Signer;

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
    pub(crate) run_id: &'a str,
    pub(crate) request_id: &'a str,
    pub(crate) actor: &'a str,
    pub(crate) uri: &'a Uri,
    /// The resource's kind, as the request spelt it. The engine answers a wrong one with a fault.
    pub(crate) kind: &'a str,
    /// What the target holds now, or `None` if it must not exist.
    pub(crate) expected: Option<Hash>,
    pub(crate) mode: Mode,
}

impl<'a> Order<'a> {
    /// An order for a file that does not exist yet.
    pub(crate) fn new(run_id: &'a str, request_id: &'a str, actor: &'a str, uri: &'a Uri) -> Self {
        let kind = interlock_ir::Kind::File.name();
        Self {
            run_id,
            request_id,
            actor,
            uri,
            kind,
            expected: None,
            mode: Mode::Keep,
        }
    }
}

/// Why the policy would not allow a publish.
pub(crate) struct Shortfall {
    pub(crate) missing: Vec<Requirement>,
    pub(crate) why: String,
}

/// How a publish stopped, other than by the policy's decision.
#[derive(Clone, Copy)]
pub(crate) enum Failure {
    /// The broker refused the evidence or the target.
    Refused,
    /// Something could not be read or written.
    Failed,
}

impl Broker<'_> {
    /// Publishes a candidate, if the policy allows it on the evidence.
    ///
    /// If the policy does not, the result has a [`refusal`](PublishResult::refusal).
    pub fn publish(&self, asked: &PublishRequest) -> Result<PublishResult, PublishError> {
        let expected = match asked.expected_target_hash.as_str() {
            "" => None,
            text => Some(
                text.parse::<Hash>()
                    .map_err(|why| PublishError::MalformedHash(why.to_string()))?,
            ),
        };
        let uri = Uri::new(&asked.resource_uri);
        let order = Order {
            kind: &asked.kind,
            expected,
            ..Order::new(&asked.run_id, &asked.request_id, &asked.actor, &uri)
        };
        let result = self.stage_and_carry_out(&order, asked);
        match &result {
            Ok(_) => {}
            Err(error) if error.is_refusal() => self.record_failure(&order, Failure::Refused),
            Err(_) => self.record_failure(&order, Failure::Failed),
        }
        result
    }

    fn stage_and_carry_out(
        &self,
        order: &Order<'_>,
        asked: &PublishRequest,
    ) -> Result<PublishResult, PublishError> {
        let target = Target::open(self.root, order.uri)?;
        target.confirm_path(&asked.target_path)?;
        let staged = target.stage(open_regular(&asked.staged_path)?, &asked.staged_path)?;
        // Where keys are named, an envelope needs one of them, or a publisher who holds one.
        let keys = self.keys_for(order);
        let holds_key = self
            .signer
            .is_some_and(|signer| keys.contains(&&signer.public()));
        let mut evidence = Vec::new();
        for upstream in &asked.upstream {
            let envelope = Presented::read(&upstream.path)?.check(order.run_id, staged.hash)?;
            if keys.is_empty() || holds_key || envelope.is_signed_by_any(&keys) {
                evidence.extend(envelope.evidence);
            }
        }
        self.carry_out(order, &target, Some(staged), evidence)
    }

    /// The keys that the deciding rule names.
    pub(crate) fn keys_for(&self, order: &Order<'_>) -> Vec<&String> {
        match first_match(
            View::Full,
            self.policy,
            order.actor,
            Operation::Publish,
            order.uri,
        ) {
            Some(at) => signing_keys(&self.policy.rules()[at]).collect(),
            None => Vec::new(),
        }
    }

    /// What the policy would still ask for, given this evidence and the broker's own.
    pub(crate) fn shortfall(
        &self,
        order: &Order<'_>,
        gathered: Vec<Evidence<'_>>,
    ) -> Option<Shortfall> {
        let request = self.request(order, self.evidence(order, None, gathered));
        let decision = decide(self.policy, &request);
        if decision.outcome == Outcome::Allow {
            return None;
        }
        Some(Shortfall {
            missing: decision.missing().cloned().collect(),
            why: explain::refusal(&decision),
        })
    }

    /// Decides, records, and then puts the copy in place. Without a copy it removes the target.
    pub(crate) fn carry_out<'t>(
        &self,
        order: &Order<'_>,
        target: &'t Target,
        staged: Option<Staged<'t>>,
        gathered: Vec<Evidence<'_>>,
    ) -> Result<PublishResult, PublishError> {
        let staged_hash = staged.as_ref().map(|staged| staged.hash);
        let mut request = self.request(order, self.evidence(order, staged_hash, gathered));
        let change = FileChange {
            broker: *self,
            order: *order,
            target,
            staged,
            staged_hash,
        };
        let Ruling { decision, refusal } = self.authority().carry_out(&mut request, change)?;
        let (published_to, published_hash) = match refusal {
            None => (Some(target.path()), staged_hash),
            Some(_) => (None, None),
        };
        Ok(PublishResult {
            decision: serde_json::value::to_raw_value(&decision)
                .expect("a decision has string keys"),
            receipt: Chain::new(order.run_id).receipt(&decision),
            published_to,
            published_hash,
            staged_hash,
            refusal,
        })
    }

    /// Records a publish that the broker refused on its own grounds, or that failed.
    pub(crate) fn record_failure(&self, order: &Order<'_>, failure: Failure) {
        let change = match failure {
            Failure::Refused => PublishChange::Refused,
            Failure::Failed => PublishChange::Failed,
        };
        let request = self.request(order, Vec::new());
        self.authority().record_stop(&request, |decided| {
            Event::Publish(Publish { decided, change })
        });
    }

    /// Puts a change in place that has been allowed and recorded. Its signed record goes first.
    pub(super) fn apply(
        &self,
        order: &Order<'_>,
        ready: ReadyChange<'_>,
    ) -> Result<(), PublishError> {
        if let Some(signer) = self.signer {
            PublishRecord::new(order.uri, order.expected, &ready)
                .sign_and_save(signer, self.root)?;
        }
        Ok(ready.apply()?)
    }

    pub(super) fn authority(&self) -> Authority<'_> {
        Authority {
            policy: self.policy,
            root: self.root,
            ledger: self.ledger,
            reviews: self.reviews,
        }
    }

    pub(super) fn request<'r>(
        &'r self,
        order: &Order<'r>,
        evidence: Vec<Evidence<'r>>,
    ) -> Request<'r> {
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
    pub(super) fn evidence<'e>(
        &self,
        order: &Order<'_>,
        staged: Option<Hash>,
        gathered: Vec<Evidence<'e>>,
    ) -> Vec<Evidence<'e>> {
        let mut all = vec![
            evidence::staged_hash(staged),
            evidence::target_hash(order.expected),
        ];
        all.extend(gathered);
        if let Some(signer) = self.signer {
            all.push(evidence::signed_by(signer.public()));
        }
        all
    }
}

/// The effect of a publish.
struct FileChange<'a, 't> {
    broker: Broker<'a>,
    order: Order<'a>,
    target: &'t Target,
    /// `None` for a removal, and once the change is prepared.
    staged: Option<Staged<'t>>,
    staged_hash: Option<Hash>,
}

impl<'t> Effect for FileChange<'_, 't> {
    type Ready = (ReadyChange<'t>, DirLock);
    type Error = PublishError;

    fn preview(&self) -> String {
        match self.staged_hash {
            Some(hash) => format!("{} becomes {hash}", self.order.uri),
            None => format!("{} becomes nothing", self.order.uri),
        }
    }

    fn fingerprint(&self, question: &Question) -> Hash {
        let order = &self.order;
        question.fingerprint(&(order.actor, order.uri, self.staged_hash, order.expected))
    }

    fn event<'e>(&self, decided: Decided<'e>) -> Event<'e> {
        let change = self
            .staged_hash
            .map_or(PublishChange::Removal, PublishChange::Staged);
        Event::Publish(Publish { decided, change })
    }

    fn prepare(&mut self) -> Result<Self::Ready, PublishError> {
        self.target
            .prepare(self.order.expected, self.staged.take(), self.order.mode)
    }

    fn act(&self, (ready, lock): Self::Ready) -> Result<(), PublishError> {
        self.broker.apply(&self.order, ready)?;
        Ok(lock.release().doing("write", self.target.path())?)
    }
}
