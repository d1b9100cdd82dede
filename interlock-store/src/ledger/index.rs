//! Where each record is, so that a page of a long ledger costs no more than a page of a short one.
//!
//! A record's *position* is its place in the index, from 0. Unlike its number, a position is unique
//! and in order even in a ledger that was tampered with.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;

use super::class::{Class, deciding_rule, monitor_rules};
use super::record::Record;
use super::search::Search;
use super::timeline::{Period, Timeline, Window};

const BLOCK_RECORDS: usize = 1_024;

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
    /// The earliest and the latest second of each block of addresses. A clock can be set back, so they are in no order.
    block_times: Vec<RangeInclusive<i64>>,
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
            block_times: Vec::new(),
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
        let second = entry.time.as_second();
        match self.block_times.get_mut(position / BLOCK_RECORDS) {
            Some(times) => *times = second.min(*times.start())..=second.max(*times.end()),
            None => self.block_times.push(second..=second),
        }
        self.addresses.push(Address {
            seq: *seq,
            offset,
            second,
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

    /// The positions outside which no record is from this time.
    fn positions_in(&self, period: Period) -> Range<usize> {
        let overlaps = |times: &RangeInclusive<i64>| period.overlaps(times);
        let first = self.block_times.iter().position(overlaps);
        let last = self.block_times.iter().rposition(overlaps);
        match (first, last) {
            (Some(first), Some(last)) => {
                first * BLOCK_RECORDS..self.addresses.len().min((last + 1) * BLOCK_RECORDS)
            }
            _ => 0..0,
        }
    }

    /// At most `limit` records that may match a search, the newest first.
    pub(super) fn candidates(&self, search: &Search<'_>, limit: usize) -> Vec<Address> {
        let Range { start, end } = self.positions_in(search.period);
        let end = search.before.map_or(end, |before| before.clamp(start, end));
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
            let earlier = &self.addresses[start..end];
            let newest = earlier.iter().rev().copied();
            return newest.filter(is_in_time).take(limit).collect();
        };
        let place_of = |position| shortest.partition_point(|at| (*at as usize) < position);
        let earlier = &shortest[place_of(start)..place_of(end)];
        let is_in_others = |at: &&u32| others.iter().all(|list| list.binary_search(at).is_ok());
        let newest = earlier.iter().rev().filter(is_in_others);
        let newest = newest.map(|at| self.addresses[*at as usize]);
        newest.filter(is_in_time).take(limit).collect()
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::ledger::{Entry, Event};

    #[test]
    fn a_period_finds_its_records_across_blocks_though_the_clock_was_set_back() {
        let second_of = |seq: u64| if seq == 3_000 { 1_500 } else { seq as i64 };
        let mut index = Index::new();
        for seq in 1..=4_000 {
            let mut entry = Entry::now(Event::Resume {
                rule: "sudo".into(),
            });
            entry.time = Timestamp::from_second(second_of(seq)).unwrap();
            index.add(
                &Record {
                    seq,
                    entry,
                    mac: "",
                },
                0,
            );
        }
        for (from, until) in [
            (0, 1),
            (1_020, 1_030),
            (1_500, 1_501),
            (3_990, 9_000),
            (9_000, 9_001),
        ] {
            for (rule, before) in [
                (None, None),
                (Some("sudo"), None),
                (None, Some(1_025)),
                (Some("sudo"), Some(5)),
            ] {
                let period = Period {
                    from: Some(from),
                    until: Some(until),
                };
                let search = Search {
                    period,
                    rule,
                    before,
                    ..Search::newest(0)
                };
                let found = index.candidates(&search, usize::MAX);
                let all = (1..=before.unwrap_or(4_000) as u64).rev();
                let expected = all.filter(|seq| (from..until).contains(&second_of(*seq)));
                assert_eq!(
                    Vec::from_iter(found.iter().map(|address| address.seq)),
                    Vec::from_iter(expected)
                );
            }
        }
    }
}
