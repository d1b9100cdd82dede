//! What a stretch of the ledger adds up to.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Enforced, Entry, Kind};

/// How often each name occurred.
#[derive(Clone, Debug, Default)]
pub struct Tally(BTreeMap<String, u64>);

/// A name with how often it occurred.
#[derive(Clone, Debug, Serialize)]
pub struct Count {
    /// The name.
    pub name: String,
    /// How often.
    pub count: u64,
}

impl Tally {
    /// Counts a name this many times more.
    pub fn add(&mut self, name: &str, times: u64) {
        match self.0.get_mut(name) {
            Some(count) => *count += times,
            None => _ = self.0.insert(name.into(), times),
        }
    }

    /// Counts all that another has counted.
    pub fn merge(&mut self, other: &Self) {
        other
            .0
            .iter()
            .for_each(|(name, times)| self.add(name, *times));
    }

    /// The most frequent names.
    pub fn top(&self, most: usize) -> Vec<Count> {
        let mut all: Vec<_> = self.0.iter().collect();
        all.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        all.into_iter()
            .take(most)
            .map(|(name, count)| Count {
                name: name.clone(),
                count: *count,
            })
            .collect()
    }
}

/// Times in microseconds, kept to four significant bits so that memory does not grow.
#[derive(Clone, Debug, Default)]
pub struct Latencies(BTreeMap<u64, u64>);

/// Percentiles in microseconds, each up to an eighth too low.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[allow(missing_docs)]
pub struct Percentiles {
    pub p50: u64,
    pub p95: u64,
    pub p99: u64,
}

impl Latencies {
    /// Counts a time this many times more.
    pub fn add(&mut self, micros: u64, times: u64) {
        let dropped = (u64::BITS - micros.leading_zeros()).saturating_sub(4);
        *self.0.entry(micros >> dropped << dropped).or_default() += times;
    }

    /// Counts all that another has counted.
    pub fn merge(&mut self, other: &Self) {
        other
            .0
            .iter()
            .for_each(|(micros, times)| self.add(*micros, *times));
    }

    /// The usual percentiles.
    pub fn percentiles(&self) -> Percentiles {
        let total: u64 = self.0.values().sum();
        let at = |percent: u64| {
            let mut running = self.0.iter().scan(0, |seen, (micros, count)| {
                *seen += count;
                Some((*micros, *seen))
            });
            running
                .find(|(_, seen)| seen * 100 >= total * percent)
                .map_or(0, |(micros, _)| micros)
        };
        Percentiles {
            p50: at(50),
            p95: at(95),
            p99: at(99),
        }
    }
}

/// Totals over records.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// All records.
    pub records: u64,
    /// Decisions, in the order of [`Enforced::ALL`].
    pub enforced: [u64; 4],
    /// The rules that stopped, asked about or rewrote something.
    pub rules: Tally,
    /// The effects that were stopped, asked about or rewritten.
    pub effects: Tally,
    /// The rules that would have.
    pub monitored: Tally,
    /// The effects that they would have stopped.
    pub monitored_effects: Tally,
    /// The time that decisions took.
    pub latencies: Latencies,
    /// Records that could not be written.
    pub lost: u64,
    /// What the ledger says about its own repairs and losses.
    pub incidents: Tally,
}

impl Entry<'_> {
    /// The rule that decided, or what stands in for one.
    pub fn rule_or_cause(&self) -> &str {
        match self.said {
            _ if !self.rule.is_empty() => &self.rule,
            Some(interlock_engine::Outcome::Fault) => "(error)",
            _ => "(no rule)",
        }
    }
}

impl Summary {
    /// Counts one record.
    pub fn add(&mut self, entry: &Entry<'_>) {
        self.records += 1;
        self.lost += entry.lost;
        if matches!(entry.kind, Kind::Loss | Kind::Repair) {
            self.incidents.add(&entry.note, 1);
        }
        let Some(enforced) = entry.enforced else {
            return;
        };
        self.enforced[enforced as usize] += 1;
        self.latencies.add(entry.micros, 1);
        let effect = || {
            entry
                .effects
                .first()
                .map(|effect| format!("{} {}", effect.operation.verb(), effect.resource))
        };
        if enforced != Enforced::Pass {
            self.rules.add(entry.rule_or_cause(), 1);
            effect().inspect(|effect| self.effects.add(effect, 1));
        }
        if !entry.monitored.is_empty() {
            entry
                .monitored
                .iter()
                .for_each(|rule| self.monitored.add(rule, 1));
            effect().inspect(|effect| self.monitored_effects.add(effect, 1));
        }
    }
}
