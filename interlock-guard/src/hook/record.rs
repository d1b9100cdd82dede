//! What the ledger is told about a call.

use std::borrow::Cow;
use std::time::Duration;

use interlock_agents::Call;
use interlock_host::paths::RealPath;
use interlock_host::trust::SignedUpdate;
use interlock_ir::Hash;
use interlock_store::ledger::{
    self, Caller, Decided, Durability, Enforced, Entry, Event, Ledger, LedgerError, NO_RULE,
};

use super::options::Mode;
use super::settle::Settled;
use crate::assess::Assessment;
use crate::checkpoint::Breach;
use crate::detect::mask_secrets;
use crate::detect::secrets::Scanner;
use crate::verdict::Verdict;

/// The most effects in one record.
const MAX_EFFECTS: usize = 12;
/// The most effects that are looked through for distinct ones, since each is searched for secrets.
const MAX_CANDIDATES: usize = 4 * MAX_EFFECTS;
/// The most bytes of a name that the agent chose.
const MAX_NAME_BYTES: usize = 512;

impl From<Verdict> for Enforced {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Rewrite => Self::Rewrite,
            Verdict::Ask => Self::Ask,
            Verdict::Deny => Self::Deny,
        }
    }
}

impl From<Enforced> for Verdict {
    fn from(enforced: Enforced) -> Self {
        match enforced {
            Enforced::Pass => Self::Pass,
            Enforced::Rewrite => Self::Rewrite,
            Enforced::Ask => Self::Ask,
            Enforced::Deny => Self::Deny,
        }
    }
}

/// Records that a policy came into force by its signature.
pub(super) fn append_update(update: &SignedUpdate, ledger: &Ledger) -> Result<(), LedgerError> {
    let event = Event::Trust(ledger::Trust {
        change: ledger::TrustChange::Trusted,
        subject: update.policy.as_str().into(),
        by: update.signer.as_str().into(),
    });
    ledger.append(&Entry::now(event).in_repo(&update.dir), Durability::Written)
}

/// A call that has been assessed and settled.
pub(super) struct CallRecord<'a> {
    pub(super) call: &'a Call,
    pub(super) assessment: &'a Assessment,
    pub(super) settled: &'a Settled,
    pub(super) scanner: &'a Scanner,
    pub(super) breaches: &'a [Breach],
    pub(super) mode: Mode,
    /// The hash of the layers in force.
    pub(super) epoch: Hash,
    pub(super) digest: Option<&'a str>,
    pub(super) elapsed: Duration,
    /// The project in which the call is made.
    pub(super) repo: Option<&'a RealPath>,
}

impl CallRecord<'_> {
    /// Records the call or its result, and each rule against what it has changed.
    pub(super) fn append_to(&self, ledger: &Ledger) -> Result<(), LedgerError> {
        let mut entries = Vec::new();
        if self.call.result.is_none() {
            entries.push(Entry::now(Event::Call(self.decided())));
        } else if !self.assessment.effects.is_empty() {
            // Every call has a result, and one in which nothing was found tells nothing more.
            entries.push(Entry::now(Event::Result(self.decided())));
        }
        for breach in self.breaches {
            entries.push(Entry::now(Event::Result(self.breach(breach))));
        }
        if entries.is_empty() {
            return Ok(());
        }
        for entry in &mut entries {
            entry.repo = self.repo.map(|dir| dir.to_string_lossy());
        }
        ledger.append_all(&entries, Durability::Written)
    }

    /// The policy was against the change, and it was not stopped.
    fn breach<'b>(&'b self, breach: &'b Breach) -> Decided<'b> {
        let first = &breach.violations[0];
        let mut effects = Vec::new();
        for violation in breach.violations.iter().take(MAX_EFFECTS) {
            effects.push(ledger::RecordedEffect {
                operation: violation.effect.operation,
                resource: recordable(&violation.effect.resource),
            });
        }
        Decided {
            effects,
            rule: first.rule.as_deref().map(Cow::from),
            said: first.outcome,
            enforced: Enforced::Pass,
            monitored: Vec::new(),
            ..self.decided()
        }
    }

    fn caller(&self) -> Caller<'_> {
        Caller {
            agent: self.call.channel.agent.name().into(),
            session: self.call.session.as_deref().map(recordable),
            call: self.call.id.as_deref().map(recordable),
        }
    }

    fn decided(&self) -> Decided<'_> {
        Decided {
            caller: self.caller(),
            tool: Some(recordable(&self.call.tool_uri())),
            epoch: Some(self.epoch.as_str().into()),
            digest: self.digest.map(Cow::from),
            effects: self.effects(),
            rule: self.rule().map(Cow::from),
            said: self.assessment.said,
            enforced: self.settled.enforced.into(),
            monitored: self.monitored_rules(),
            review: self.settled.review.as_deref().map(Cow::from),
            micros: u64::try_from(self.elapsed.as_micros()).unwrap_or(u64::MAX),
        }
    }

    fn rule(&self) -> Option<&str> {
        self.assessment.violation.as_ref()?.rule.as_deref()
    }

    /// The effects that a rule spoke of come first, so that the limit never drops them.
    fn effects(&self) -> Vec<ledger::RecordedEffect<'static>> {
        let deciding = self
            .assessment
            .violation
            .iter()
            .map(|violation| &violation.effect);
        let monitored = self.assessment.monitored.iter().map(|(_, effect)| effect);
        let candidates = deciding.chain(monitored).chain(&self.assessment.effects);
        let mut effects = Vec::new();
        for candidate in candidates.take(MAX_CANDIDATES) {
            let effect = ledger::RecordedEffect {
                operation: candidate.operation,
                resource: recordable(&self.scanner.mask(&candidate.resource)),
            };
            if !effects.contains(&effect) {
                effects.push(effect);
            }
            if effects.len() == MAX_EFFECTS {
                break;
            }
        }
        effects
    }

    /// The rules that would have stopped the call, had they or the hook been enforcing.
    fn monitored_rules(&self) -> Vec<Cow<'_, str>> {
        let mut rules = Vec::new();
        if self.mode == Mode::Monitor && self.assessment.verdict != Verdict::Pass {
            rules.push(self.rule().unwrap_or(NO_RULE).into());
        }
        for (rule, _) in &self.assessment.monitored {
            rules.push(rule.into());
        }
        rules.dedup();
        rules
    }
}

/// A name that the agent chose, cut to length and with any secret masked.
pub(super) fn recordable(name: &str) -> Cow<'static, str> {
    mask_secrets(&name[..name.floor_char_boundary(MAX_NAME_BYTES)]).into()
}
