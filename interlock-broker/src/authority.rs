//! The step that every brokered effect goes through: decide, seek approval, record, act.

use std::path::Path;
use std::time::Instant;

use interlock_engine::{Decision, Evidence, Outcome, Request, decide, explain};
use interlock_ir::{Hash, Policy, Requirement, canonical};
use interlock_store::ledger::{Decided, Durability, Enforced, Entry, Event, Ledger, LedgerError};
use interlock_store::reviews::{Attempt, Question, Queue, QueueError, Review};

/// Why a decision could not be approved or recorded. The effect has not happened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AuthorityError {
    /// The ledger cannot be written.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// The review queue cannot be used.
    #[error(transparent)]
    Queue(#[from] QueueError),
}

/// Something that the broker does on an actor's behalf.
pub(crate) trait Effect {
    /// The effect once only its last step is left.
    type Ready;
    type Error: From<AuthorityError>;

    /// What a person reads before approving it.
    fn preview(&self) -> String;

    /// What an approval is bound to, so that it serves this very effect and no other.
    fn fingerprint(&self, question: &Question) -> Hash;

    /// The ledger's record of a decision about it.
    fn event<'e>(&self, decided: Decided<'e>) -> Event<'e>;

    /// Does all that can fail without anyone seeing the effect.
    fn prepare(&mut self) -> Result<Self::Ready, Self::Error>;

    /// Makes it happen.
    fn act(&self, ready: Self::Ready) -> Result<(), Self::Error>;
}

/// A policy, with where its decisions are approved and recorded.
pub(crate) struct Authority<'a> {
    pub(crate) policy: &'a Policy,
    /// The project's folder, which a review shows.
    pub(crate) root: &'a Path,
    pub(crate) ledger: Option<&'a Ledger>,
    pub(crate) reviews: Option<&'a Path>,
}

/// What came of an effect that reached a decision.
pub(crate) struct Ruling<'p, 'r> {
    pub(crate) decision: Decision<'p, 'r>,
    /// Why the effect did not happen, in words.
    pub(crate) refusal: Option<String>,
}

impl<'a> Authority<'a> {
    /// Carries an effect out if the policy allows its request. Its record is on disk before it happens.
    pub(crate) fn carry_out<'r, 'e: 'r, E: Effect>(
        &self,
        request: &'r mut Request<'e>,
        mut effect: E,
    ) -> Result<Ruling<'a, 'r>, E::Error> {
        let started = Instant::now();
        let review = self
            .seek_approval(request, &effect)
            .map_err(AuthorityError::from)?;
        let decision = decide(self.policy, request);
        let decided = Decided {
            micros: started.elapsed().as_micros() as u64,
            review: review.as_ref().map(|review| review.id.clone().into()),
            ..Decided::of_decision(&decision)
        };
        if decision.outcome == Outcome::Allow {
            let ready = effect.prepare()?;
            self.record(decided, decision.request, |decided| effect.event(decided))?;
            effect.act(ready)?;
            return Ok(Ruling {
                decision,
                refusal: None,
            });
        }
        self.record(decided, decision.request, |decided| effect.event(decided))?;
        let mut refusal = explain::refusal(&decision);
        if let Some(review) = review {
            refusal += &format!(". {}", review.advice());
        }
        Ok(Ruling {
            decision,
            refusal: Some(refusal),
        })
    }

    /// Records that an effect did not happen, whatever the policy says about its request.
    pub(crate) fn record_stop(
        &self,
        request: &Request<'_>,
        event: impl FnOnce(Decided<'_>) -> Event<'_>,
    ) {
        let decision = decide(self.policy, request);
        let decided = Decided {
            enforced: Enforced::Deny,
            ..Decided::of_decision(&decision)
        };
        // What stopped the effect is the error to report, and the ledger counts what it cannot write.
        _ = self.record(decided, request, event);
    }

    /// If only a person's approval is missing, uses up the one for this effect, or else files a review.
    fn seek_approval(
        &self,
        request: &mut Request<'_>,
        effect: &impl Effect,
    ) -> Result<Option<Review>, QueueError> {
        let Some(queue) = self.reviews else {
            return Ok(None);
        };
        let decision = decide(self.policy, request);
        let is_approval = |needed: &Requirement| matches!(needed, Requirement::HumanApproval(_));
        if decision.outcome != Outcome::Require || !decision.missing().all(is_approval) {
            return Ok(None);
        }
        let approvals: Vec<_> = decision.missing().map(Evidence::meeting).collect();
        let question = Question {
            epoch: self.policy.hash().to_string(),
            agent: request.actor.to_string(),
            tool: request.operation.to_string(),
            dir: self.root.to_string_lossy().into(),
            preview: effect.preview(),
            rule: decision.rule_id().into(),
            reason: explain::refusal(&decision),
        };
        let fingerprint = effect.fingerprint(&question);
        let queue = Queue::open(queue)?;
        let Some(id) = queue.redeem(fingerprint, &question.epoch, Attempt::default())? else {
            return queue.file(fingerprint, &question).map(Some);
        };
        request.evidence.extend(approvals);
        queue.get(&id).map(Some)
    }

    fn record<'e>(
        &self,
        decided: Decided<'e>,
        request: &Request<'_>,
        event: impl FnOnce(Decided<'e>) -> Event<'e>,
    ) -> Result<(), AuthorityError> {
        self.record_all(self.entry(decided, request, event).as_slice())
    }

    /// The record of a decision, if there is a ledger.
    pub(crate) fn entry<'e>(
        &self,
        mut decided: Decided<'e>,
        request: &Request<'_>,
        event: impl FnOnce(Decided<'e>) -> Event<'e>,
    ) -> Option<Entry<'e>> {
        let key = self.ledger?.key();
        decided.digest = Some(key.digest(canonical::to_line(request).as_bytes()).into());
        Some(Entry::now(event(decided)))
    }

    /// Returns once all of the records are on disk. If it fails, the ledger has none of them.
    pub(crate) fn record_all(&self, entries: &[Entry<'_>]) -> Result<(), AuthorityError> {
        if let Some(ledger) = self.ledger {
            ledger.append_all(entries, Durability::Synced)?;
        }
        Ok(())
    }
}
