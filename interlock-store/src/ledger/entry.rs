//! What a record says, with fields of its own for each kind.

use std::borrow::Cow;
use std::path::Path;
use std::time::SystemTime;

use interlock_engine::Outcome;
use interlock_ir::{Hash, named_enum};
use jiff::Timestamp;

use super::decided::{Caller, Decided, Enforced};
use super::wire::{Kind, Unrecognised};
use crate::status::Status;

/// The session that `doctor` names in the calls with which it tests a hook.
pub const PROBE_SESSION: &str = "interlock-doctor";

/// A record, before it has a place in the chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// When, by the machine's clock. Only a record's number gives the order.
    pub time: Timestamp,
    /// The folder of the project in which it happened.
    pub repo: Option<Cow<'a, str>>,
    /// What happened.
    pub event: Event<'a>,
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// The hook judged a tool call.
    Call(Decided<'a>),
    /// The hook judged the result of a tool call.
    Result(Decided<'a>),
    /// The hook failed before it could judge a call. Its kind is [`Kind::Call`].
    Unjudged(Decided<'a>),
    /// The server decided a request.
    Request(Decided<'a>),
    /// The broker was asked to publish.
    Publish(Publish<'a>),
    /// Work was saved before a call discarded it.
    Snapshot(Snapshot<'a>),
    /// A person settled a review.
    Review(Settlement<'a>),
    /// A person suspended a rule.
    Pause(Pause<'a>),
    /// A person ended a pause early. Its kind is [`Kind::Pause`].
    Resume {
        /// The rule that is back in force.
        rule: Cow<'a, str>,
    },
    /// A project's policy or a signing key came to be trusted, or ceased to be.
    Trust(Trust<'a>),
    /// A run hid a path that had come into sight. Its command may have read it before that.
    Hide {
        /// The path.
        path: Cow<'a, str>,
    },
    /// The half-written line of an appender that died was removed.
    Repair {
        /// Its length.
        torn_bytes: usize,
    },
    /// Records are or may be missing.
    Loss(Loss),
    /// A new file was begun.
    Rotation,
    /// None of the above.
    Other(Unrecognised<'a>),
}

/// A decision of the broker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Publish<'a> {
    /// The decision.
    pub decided: Decided<'a>,
    /// What it was about, or how it went wrong.
    pub change: PublishChange,
}

/// The change that a publish asked for, or how it went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PublishChange {
    /// To put content with this hash in place.
    Staged(Hash),
    /// To remove the target.
    Removal,
    /// The broker refused the evidence or the target, whatever the policy said.
    Refused,
    /// It failed with an error.
    Failed,
}

/// Work that was saved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot<'a> {
    /// The call that it was saved from.
    pub caller: Caller<'a>,
    /// The id that `interlock restore` takes.
    pub id: Cow<'a, str>,
    /// How many files it holds.
    pub files: usize,
}

/// How a person settled a review.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settlement<'a> {
    /// The review's id.
    pub review: Cow<'a, str>,
    /// The rule that asked for it.
    pub rule: Cow<'a, str>,
    /// Its status from then on.
    pub status: Status,
    /// The person's account.
    pub person: Cow<'a, str>,
}

/// The suspension of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause<'a> {
    /// The rule.
    pub rule: Cow<'a, str>,
    /// The person's account.
    pub person: Cow<'a, str>,
    /// When it ends by itself. Only whole seconds are stored.
    pub until: Timestamp,
}

named_enum! {
    /// How trust changed.
    pub enum TrustChange {
        /// From now on.
        Trusted = "trusted",
        /// No longer.
        Removed = "removed",
    }
}

/// A change of trust.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trust<'a> {
    /// Which way.
    pub change: TrustChange,
    /// A policy's hash, or a key's fingerprint.
    pub subject: Cow<'a, str>,
    /// A person's account, or the fingerprint of the key that signed the policy.
    pub by: Cow<'a, str>,
}

/// Why records are or may be missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Appends failed, as on a full disk.
    Unwritten {
        /// How many records. At least one.
        count: u64,
    },
    /// The head was missing or forged, so nothing says whether records were cut from the end.
    HeadMissing,
}

impl<'a> Event<'a> {
    /// A call of this agent's that the hook failed to judge.
    pub fn unjudged(agent: impl Into<Cow<'a, str>>, enforced: Enforced) -> Self {
        Self::Unjudged(Decided::new(Caller::agent(agent), Outcome::Fault, enforced))
    }
}

impl<'a> Entry<'a> {
    /// The entry for something that happens at this moment.
    pub fn now(event: Event<'a>) -> Self {
        // `Timestamp::now` panics if the clock is out of range, and the record matters more than its time.
        let time = Timestamp::try_from(SystemTime::now()).unwrap_or_default();
        Self {
            time,
            repo: None,
            event,
        }
    }

    /// The same, for something that happens in the project in this folder.
    #[must_use]
    pub fn in_repo(self, dir: &'a Path) -> Self {
        let repo = Some(dir.to_string_lossy());
        Self { repo, ..self }
    }

    /// The account of the person who did it.
    pub fn person(&self) -> Option<&str> {
        match &self.event {
            Event::Review(Settlement { person, .. }) | Event::Pause(Pause { person, .. }) => {
                Some(person)
            }
            Event::Trust(trust) => Some(&trust.by),
            _ => None,
        }
    }

    /// The `kind` that it is stored with.
    pub fn kind(&self) -> Kind {
        match &self.event {
            Event::Call(_) | Event::Unjudged(_) => Kind::Call,
            Event::Result(_) => Kind::Result,
            Event::Request(_) => Kind::Request,
            Event::Publish(_) => Kind::Publish,
            Event::Snapshot(_) => Kind::Snapshot,
            Event::Review(_) => Kind::Review,
            Event::Pause(_) | Event::Resume { .. } => Kind::Pause,
            Event::Trust(_) => Kind::Trust,
            Event::Hide { .. } => Kind::Hide,
            Event::Repair { .. } => Kind::Repair,
            Event::Loss(_) => Kind::Loss,
            Event::Rotation => Kind::Rotation,
            Event::Other(other) => other.0.kind,
        }
    }

    /// The decision, if it records one.
    pub fn decided(&self) -> Option<&Decided<'a>> {
        match &self.event {
            Event::Call(decided)
            | Event::Result(decided)
            | Event::Unjudged(decided)
            | Event::Request(decided)
            | Event::Publish(Publish { decided, .. }) => Some(decided),
            _ => None,
        }
    }

    /// The call or request that it is about.
    pub fn caller(&self) -> Option<&Caller<'a>> {
        match &self.event {
            Event::Snapshot(snapshot) => Some(&snapshot.caller),
            _ => Some(&self.decided()?.caller),
        }
    }

    /// The rule that decided, asked for the review, or was paused or resumed.
    pub fn rule(&self) -> Option<&str> {
        match &self.event {
            Event::Review(Settlement { rule, .. })
            | Event::Pause(Pause { rule, .. })
            | Event::Resume { rule } => (!rule.is_empty()).then_some(rule),
            _ => self.decided()?.rule.as_deref(),
        }
    }

    /// The id of the review that it filed, used or settled.
    pub fn review(&self) -> Option<&str> {
        match &self.event {
            Event::Review(settlement) => Some(&settlement.review),
            _ => self.decided()?.review.as_deref(),
        }
    }

    /// Whether `doctor` caused it by testing a hook. No agent did what such a record says.
    pub fn is_probe(&self) -> bool {
        self.caller()
            .is_some_and(|caller| caller.session.as_deref() == Some(PROBE_SESSION))
    }
}
