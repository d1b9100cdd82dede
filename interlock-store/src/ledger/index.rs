//! Where each record is, so that a page of a long ledger costs no more than a page of a short one.
//!
//! A record's *position* is its place in the index, from 0. Unlike its number, a position is unique
//! and in order even in a ledger that was tampered with.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::decided::Enforced;
use super::entry::Entry;
use super::record::Record;
use super::timeline::{Timeline, Window};
use super::wire::Kind;

/// A group of records that a search can be narrowed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// The decisions that ended in this way.
    Verdict(Enforced),
    /// The records of a kind other than call, result and request.
    Kind(Kind),
    /// The decisions that a monitor rule would have stopped.
    Monitored,
}

impl Class {
    /// The classes that an entry is in.
    pub(super) fn all_of(entry: &Entry<'_>) -> impl Iterator<Item = Self> + use<> {
        let decided = entry.decided();
        let verdict = decided.map(|decided| Self::Verdict(decided.enforced));
        let kind = match entry.kind() {
            Kind::Call | Kind::Result | Kind::Request => None,
            kind => Some(Self::Kind(kind)),
        };
        let is_monitored = decided.is_some_and(|decided| !decided.monitored.is_empty());
        let monitored = is_monitored.then_some(Self::Monitored);
        [verdict, kind, monitored].into_iter().flatten()
    }
}

/// Each rule that an entry names, once.
pub(super) fn rules_of<'e>(entry: &'e Entry<'_>) -> impl Iterator<Item = &'e str> {
    let deciding = entry.rule();
    let monitored = entry
        .decided()
        .map_or(&[][..], |decided| &decided.monitored);
    let others = monitored.iter().map(AsRef::as_ref);
    deciding
        .into_iter()
        .chain(others.filter(move |rule| Some(*rule) != deciding))
}

/// Where a record's line is.
#[derive(Clone, Copy)]
pub(super) struct Address {
    /// The record's number, which says which file it is in.
    pub(super) seq: u64,
    /// Its offset in that file.
    pub(super) offset: u64,
}

/// What is known of the records that have been read.
pub struct Index {
    addresses: Vec<Address>,
    by_class: FxHashMap<Class, Vec<u32>>,
    by_rule: BTreeMap<String, Vec<u32>>,
    /// The strictest verdict on each call that did not simply pass, by the hash of its id.
    stopped_calls: FxHashMap<u64, Enforced>,
    half_hour: Timeline,
    day: Timeline,
    week: Timeline,
    pub(super) is_complete: bool,
}

impl Index {
    pub(super) fn new() -> Self {
        Self {
            addresses: Vec::new(),
            by_class: FxHashMap::default(),
            by_rule: BTreeMap::new(),
            stopped_calls: FxHashMap::default(),
            half_hour: Timeline::new(Window::HalfHour),
            day: Timeline::new(Window::Day),
            week: Timeline::new(Window::Week),
            is_complete: false,
        }
    }

    pub(super) fn add(&mut self, record: &Record<'_>, offset: u64) {
        let Record { seq, entry, .. } = record;
        let position = self.addresses.len();
        self.addresses.push(Address { seq: *seq, offset });
        for class in Class::all_of(entry) {
            self.by_class
                .entry(class)
                .or_default()
                .push(position as u32);
        }
        for rule in rules_of(entry) {
            if let Some(positions) = self.by_rule.get_mut(rule) {
                positions.push(position as u32);
            } else {
                self.by_rule.insert(rule.into(), vec![position as u32]);
            }
        }
        if let Some(decided) = entry.decided()
            && decided.enforced != Enforced::Pass
            && let Some(call) = decided.caller.call.as_deref()
        {
            let strictest = self.stopped_calls.entry(FxBuildHasher.hash_one(call));
            let strictest = strictest.or_insert(decided.enforced);
            *strictest = decided.enforced.max(*strictest);
        }
        if !entry.is_probe() {
            for window in Window::ALL {
                self.timeline(*window).add(entry, position);
            }
        }
    }

    /// How many records have been read.
    pub fn record_count(&self) -> usize {
        self.addresses.len()
    }

    /// Whether the ledger has been read to its end once.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The totals of a window. They leave out the probes of `doctor`.
    pub fn timeline(&mut self, window: Window) -> &mut Timeline {
        match window {
            Window::HalfHour => &mut self.half_hour,
            Window::Day => &mut self.day,
            Window::Week => &mut self.week,
        }
    }

    /// The rules that records name, in order.
    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.by_rule.keys().map(String::as_str)
    }

    /// The strictest verdict on the call with this id, unless it passed or is not recorded.
    pub fn verdict_of(&self, call: &str) -> Option<Enforced> {
        self.stopped_calls
            .get(&FxBuildHasher.hash_one(call))
            .copied()
    }

    /// The position of the record with this number, or of the first after it.
    pub fn position_of(&self, seq: u64) -> usize {
        self.addresses.partition_point(|address| address.seq < seq)
    }

    /// At most `limit` records before a position, the newest first. Given both a class and a rule,
    /// they are sure to match only the rarer of the two.
    pub(super) fn before(
        &self,
        end: usize,
        class: Option<Class>,
        rule: Option<&str>,
        limit: usize,
    ) -> Vec<Address> {
        let lists = [
            class.map(|class| self.by_class.get(&class)),
            rule.map(|rule| self.by_rule.get(rule)),
        ];
        let lists = lists.into_iter().flatten();
        let lists = lists.map(|list| list.map_or(&[][..], Vec::as_slice));
        let Some(positions) = lists.min_by_key(|list| list.len()) else {
            let earlier = &self.addresses[..end.min(self.addresses.len())];
            return earlier.iter().rev().take(limit).copied().collect();
        };
        let earlier = &positions[..positions.partition_point(|at| (*at as usize) < end)];
        let newest = earlier.iter().rev().take(limit);
        newest.map(|at| self.addresses[*at as usize]).collect()
    }
}
