//! What a server has done since it started.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use interlock_engine::Outcome;
use interlock_ir::Hash;
use serde::{Deserialize, Serialize};

/// What a server has done since it started, and what it decides from. The fields are in canonical order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
    /// Clients that are connected now.
    pub clients: u64,
    /// The time spent deciding.
    pub decision_micros: u64,
    /// Decisions by outcome.
    pub decisions: DecisionCounts,
    /// Messages that were answered with an error.
    pub errors: u64,
    /// Why the policies' files are not what is in force.
    pub policy_error: Option<String>,
    /// The hash of the nearest project's policy, or else of the user's.
    pub policy_hash: Hash,
    /// The id of that policy.
    pub policy_id: String,
    /// How often the policies were loaded again.
    pub policy_reloads: u64,
    /// How long it has been running.
    pub uptime_seconds: u64,
    /// Its version of Interlock.
    pub version: String,
}

/// How many decisions had each outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is named for its outcome")]
pub struct DecisionCounts {
    pub allow: u64,
    pub deny: u64,
    pub fault: u64,
    pub require: u64,
}

impl DecisionCounts {
    /// How many had this outcome.
    pub fn of(&self, outcome: Outcome) -> u64 {
        match outcome {
            Outcome::Allow => self.allow,
            Outcome::Require => self.require,
            Outcome::Deny => self.deny,
            Outcome::Fault => self.fault,
        }
    }
}

/// The counts behind [`Stats`], which every client's thread adds to.
#[derive(Default)]
pub(super) struct Counters {
    allow: AtomicU64,
    deny: AtomicU64,
    fault: AtomicU64,
    require: AtomicU64,
    pub(super) micros: AtomicU64,
    pub(super) errors: AtomicU64,
    pub(super) clients: AtomicU64,
}

impl Counters {
    pub(super) fn add_decision(&self, outcome: Outcome, micros: u64) {
        let counter = match outcome {
            Outcome::Allow => &self.allow,
            Outcome::Require => &self.require,
            Outcome::Deny => &self.deny,
            Outcome::Fault => &self.fault,
        };
        counter.fetch_add(1, Relaxed);
        self.micros.fetch_add(micros, Relaxed);
    }

    pub(super) fn decisions(&self) -> DecisionCounts {
        DecisionCounts {
            allow: self.allow.load(Relaxed),
            deny: self.deny.load(Relaxed),
            fault: self.fault.load(Relaxed),
            require: self.require.load(Relaxed),
        }
    }
}
