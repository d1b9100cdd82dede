//! What a stretch of the ledger adds up to.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::decided::{Decided, Enforced};
use super::entry::{Entry, Event, Loss};

/// How often each name occurred.
#[derive(Clone, Debug, Default)]
pub struct Tally(BTreeMap<String, u64>);

/// A name with how often it occurred.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Count {
    /// The name.
    pub name: String,
    /// How often.
    pub count: u64,
}

impl Tally {
    /// Counts a name this many times more.
    pub fn add(&mut self, name: &str, times: u64) {
        // Looking first saves copying a name that is there already.
        if let Some(count) = self.0.get_mut(name) {
            *count += times;
        } else {
            self.0.insert(name.into(), times);
        }
    }

    /// Counts all that another has counted.
    pub fn merge(&mut self, other: &Self) {
        for (name, times) in &other.0 {
            self.add(name, *times);
        }
    }

    /// The most frequent names.
    pub fn top(&self, limit: usize) -> Vec<Count> {
        let mut all: Vec<_> = self.0.iter().collect();
        all.sort_by_key(|(_, count)| Reverse(**count));
        all.truncate(limit);
        let counted = |(name, count): (&String, &u64)| Count {
            name: name.clone(),
            count: *count,
        };
        all.into_iter().map(counted).collect()
    }
}

/// How many decisions ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Verdicts {
    pass: u64,
    rewrite: u64,
    ask: u64,
    deny: u64,
}

impl Verdicts {
    /// How many ended in this way.
    pub fn get(&self, verdict: Enforced) -> u64 {
        match verdict {
            Enforced::Pass => self.pass,
            Enforced::Rewrite => self.rewrite,
            Enforced::Ask => self.ask,
            Enforced::Deny => self.deny,
        }
    }

    /// Counts a verdict this many times more.
    pub fn add(&mut self, verdict: Enforced, times: u64) {
        match verdict {
            Enforced::Pass => self.pass += times,
            Enforced::Rewrite => self.rewrite += times,
            Enforced::Ask => self.ask += times,
            Enforced::Deny => self.deny += times,
        }
    }

    /// Every verdict with its count, from the mildest.
    pub fn iter(&self) -> impl Iterator<Item = (Enforced, u64)> {
        Enforced::ALL
            .iter()
            .map(|verdict| (*verdict, self.get(*verdict)))
    }

    /// How many there are in all.
    pub fn total(&self) -> u64 {
        self.iter().map(|(_, count)| count).sum()
    }
}

/// Times in microseconds, kept to four significant bits so that memory does not grow.
#[derive(Clone, Debug, Default)]
pub struct Latencies(BTreeMap<u64, u64>);

/// Percentiles in microseconds, each up to an eighth too low.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Percentiles {
    /// The median.
    pub p50: u64,
    /// The 95th.
    pub p95: u64,
    /// The 99th.
    pub p99: u64,
}

impl Latencies {
    /// Counts a time this many times more.
    pub fn add(&mut self, micros: u64, times: u64) {
        let dropped_bits = (u64::BITS - micros.leading_zeros()).saturating_sub(4);
        let rounded = micros >> dropped_bits << dropped_bits;
        *self.0.entry(rounded).or_default() += times;
    }

    /// Counts all that another has counted.
    pub fn merge(&mut self, other: &Self) {
        for (micros, times) in &other.0 {
            self.add(*micros, *times);
        }
    }

    /// The usual percentiles. They are 0 if nothing was counted.
    pub fn percentiles(&self) -> Percentiles {
        Percentiles {
            p50: self.percentile(50),
            p95: self.percentile(95),
            p99: self.percentile(99),
        }
    }

    fn percentile(&self, percent: u64) -> u64 {
        let total: u64 = self.0.values().sum();
        let mut seen = 0;
        for (micros, count) in &self.0 {
            seen += count;
            if seen * 100 >= total * percent {
                return *micros;
            }
        }
        0
    }
}

/// Totals over records.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// All records.
    pub records: u64,
    /// The decisions.
    pub verdicts: Verdicts,
    /// The rules that stopped, asked about or rewrote something.
    pub rules: Tally,
    /// The effects that were stopped, asked about or rewritten.
    pub effects: Tally,
    /// The rules that would have stopped something, if they were not only monitoring.
    pub monitored: Tally,
    /// The effects that those rules would have stopped.
    pub monitored_effects: Tally,
    /// The time that decisions took.
    pub latencies: Latencies,
    /// Records that could not be written.
    pub lost: u64,
    /// What the ledger says about its own repairs and losses.
    pub incidents: Tally,
}

impl Summary {
    /// Counts one record. A probe counts as a record, and not as a decision.
    pub fn add(&mut self, entry: &Entry<'_>) {
        self.records += 1;
        if let Event::Loss(Loss::Unwritten { count }) = entry.event {
            self.lost += count;
        }
        if matches!(entry.event, Event::Loss(_) | Event::Repair { .. })
            && let Some(remark) = entry.remark()
        {
            self.incidents.add(&remark, 1);
        }
        if let Some(decided) = entry.decided()
            && !entry.is_probe()
        {
            self.add_decision(decided);
        }
    }

    fn add_decision(&mut self, decided: &Decided<'_>) {
        self.verdicts.add(decided.enforced, 1);
        self.latencies.add(decided.micros, 1);
        if decided.enforced != Enforced::Pass {
            self.rules.add(decided.rule_or_cause(), 1);
            add_deciding_effect(&mut self.effects, decided);
        }
        if !decided.monitored.is_empty() {
            for rule in &decided.monitored {
                self.monitored.add(rule, 1);
            }
            add_deciding_effect(&mut self.monitored_effects, decided);
        }
    }
}

fn add_deciding_effect(tally: &mut Tally, decided: &Decided<'_>) {
    if let Some(effect) = decided.effects.first() {
        tally.add(
            &format!("{} {}", effect.operation.verb(), effect.resource),
            1,
        );
    }
}
