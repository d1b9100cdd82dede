//! Where each record is, so that a page of a long ledger costs no more than a page of a short one.
//!
//! A record's *position* is its place in the index, from 0. Unlike its number, a position is unique
//! and in order even in a ledger that was tampered with.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::class::{Class, deciding_rule, monitor_rules};
use super::record::Record;
use super::search::Search;
use super::timeline::{Timeline, Window};

/// Where a record's line is.
#[derive(Clone, Copy)]
pub(super) struct Address {
    /// The record's number, which says which file it is in.
    pub(super) seq: u64,
    /// Its offset in that file.
    pub(super) offset: u64,
    /// Its time, in seconds since 1970.
    second: i64,
}

/// What is known of the records that have been read.
pub struct Index {
    addresses: Vec<Address>,
    by_class: FxHashMap<Class, Vec<u32>>,
    by_rule: BTreeMap<String, Vec<u32>>,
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
            half_hour: Timeline::new(Window::HalfHour),
            day: Timeline::new(Window::Day),
            week: Timeline::new(Window::Week),
            is_complete: false,
        }
    }

    pub(super) fn add(&mut self, record: &Record<'_>, offset: u64) {
        let Record { seq, entry, .. } = record;
        let position = self.addresses.len();
        self.addresses.push(Address {
            seq: *seq,
            offset,
            second: entry.time.as_second(),
        });
        for class in Class::all_of(entry) {
            self.by_class
                .entry(class)
                .or_default()
                .push(position as u32);
        }
        for rule in deciding_rule(entry).into_iter().chain(monitor_rules(entry)) {
            match self.by_rule.get_mut(rule) {
                Some(positions) if positions.last() == Some(&(position as u32)) => {}
                Some(positions) => positions.push(position as u32),
                None => _ = self.by_rule.insert(rule.into(), vec![position as u32]),
            }
        }
        if !entry.is_probe() {
            for window in Window::ALL {
                self.timeline(*window).add(entry);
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

    /// The sum of the records' offsets. An edit that changes a line's length changes it.
    pub(super) fn offset_sum(&self) -> u64 {
        self.addresses.iter().map(|address| address.offset).sum()
    }

    /// The position of the record with this number, or of the first after it.
    pub fn position_of(&self, seq: u64) -> usize {
        self.addresses.partition_point(|address| address.seq < seq)
    }

    /// At most `limit` records that may match a search, the newest first.
    pub(super) fn candidates(&self, search: &Search<'_>, limit: usize) -> Vec<Address> {
        let end = search.before.unwrap_or(usize::MAX);
        let is_in_time = |address: &Address| search.period.contains(address.second);
        let lists = [
            search.class.map(|class| self.by_class.get(&class)),
            search.rule.map(|rule| self.by_rule.get(rule)),
        ];
        let mut lists: Vec<&[u32]> = lists
            .into_iter()
            .flatten()
            .map(|list| list.map_or(&[][..], Vec::as_slice))
            .collect();
        lists.sort_by_key(|list| list.len());
        let Some((shortest, others)) = lists.split_first() else {
            let earlier = &self.addresses[..end.min(self.addresses.len())];
            let newest = earlier.iter().rev().copied();
            return newest.filter(is_in_time).take(limit).collect();
        };
        let earlier = &shortest[..shortest.partition_point(|at| (*at as usize) < end)];
        let is_in_others = |at: &&u32| others.iter().all(|list| list.binary_search(at).is_ok());
        let newest = earlier.iter().rev().filter(is_in_others);
        let newest = newest.map(|at| self.addresses[*at as usize]);
        newest.filter(is_in_time).take(limit).collect()
    }
}
