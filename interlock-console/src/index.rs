//! Where each record is, and totals by time, so that no screen reads more of a long ledger than of a short one.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::BuildHasher;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use interlock_store::ledger::summary::{Latencies, Tally};
use interlock_store::ledger::{Enforced, Entry, Kind, Record, segments};
use interlock_host::sys;
use jiff::Timestamp;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A stretch of time that ends now, cut into slots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub name: &'static str,
    pub title: &'static str,
    pub slot_seconds: i64,
    pub slots: i64,
}

pub const WINDOWS: [Window; 3] = [
    Window {
        name: "30m",
        title: "30 minutes",
        slot_seconds: 60,
        slots: 30,
    },
    Window {
        name: "24h",
        title: "24 hours",
        slot_seconds: 1_800,
        slots: 48,
    },
    Window {
        name: "7d",
        title: "7 days",
        slot_seconds: 14_400,
        slots: 42,
    },
];

impl Window {
    fn position(self) -> usize {
        WINDOWS
            .iter()
            .position(|known| *known == self)
            .unwrap_or_default()
    }

    pub fn slot_of(self, time: Timestamp) -> i64 {
        time.as_second().div_euclid(self.slot_seconds)
    }

    pub fn range(self) -> RangeInclusive<i64> {
        let now = self.slot_of(Timestamp::now());
        now + 1 - self.slots..=now
    }

    pub fn start_of(self, slot: i64) -> Timestamp {
        Timestamp::from_second(slot.saturating_mul(self.slot_seconds)).unwrap_or_default()
    }
}

#[derive(Clone, Default)]
pub struct Totals {
    /// In the order of [`Enforced::ALL`].
    pub verdicts: [u64; 4],
    pub rules: Tally,
    pub monitored: Tally,
    /// How reviews were settled.
    pub settled: Tally,
    pub latencies: Latencies,
    /// The position of its newest record.
    pub newest: usize,
}

impl Totals {
    fn add(&mut self, entry: &Entry<'_>, position: usize) {
        self.newest = position;
        if entry.kind == Kind::Review {
            self.settled
                .add(entry.note.split(' ').next().unwrap_or_default(), 1);
        }
        let Some(verdict) = entry.enforced else {
            return;
        };
        self.verdicts[verdict as usize] += 1;
        self.latencies.add(entry.micros, 1);
        if verdict != Enforced::Pass {
            self.rules.add(entry.rule_or_cause(), 1);
        }
        entry
            .monitored
            .iter()
            .for_each(|rule| self.monitored.add(rule, 1));
    }

    fn merge(&mut self, other: &Self) {
        self.verdicts
            .iter_mut()
            .zip(other.verdicts)
            .for_each(|(own, more)| *own += more);
        self.rules.merge(&other.rules);
        self.monitored.merge(&other.monitored);
        self.settled.merge(&other.settled);
        self.latencies.merge(&other.latencies);
    }
}

#[derive(Default)]
struct Timeline {
    slots: BTreeMap<i64, Totals>,
    /// The sum of the slots that were last asked for. Adding full slots up costs more than the rest of a screen.
    sum: Option<(RangeInclusive<i64>, Totals)>,
}

impl Timeline {
    fn add(&mut self, window: Window, entry: &Entry<'_>, position: usize) {
        let slot = window.slot_of(entry.time);
        if self.slots.contains_key(&slot) || slot >= *window.range().start() {
            self.slots.entry(slot).or_default().add(entry, position);
        }
        if let Some((_, sum)) = self.sum.as_mut().filter(|(range, _)| range.contains(&slot)) {
            sum.add(entry, position);
        }
        if self.slots.len() as i64 > 4 * window.slots {
            self.slots = self.slots.split_off(window.range().start());
        }
    }

    fn sum(&mut self, range: RangeInclusive<i64>) -> &Totals {
        self.sum.take_if(|(known, _)| *known != range);
        let add_up = || {
            let mut sum = Totals::default();
            self.slots
                .range(range.clone())
                .for_each(|(_, totals)| sum.merge(totals));
            (range, sum)
        };
        &self.sum.get_or_insert_with(add_up).1
    }
}

/// A record's number, and its offset in its file.
pub type Place = (u64, u64);

#[derive(Default)]
pub struct Index {
    places: Vec<Place>,
    /// Positions by verdict, by kind, and by `observed`.
    by_class: FxHashMap<&'static str, Vec<u32>>,
    by_rule: BTreeMap<String, Vec<u32>>,
    /// The strictest verdict for each call that did not simply pass, by the hash of its id.
    stopped_calls: FxHashMap<u64, Enforced>,
    timelines: [Timeline; 3],
    pub is_complete: bool,
}

/// The names that the audit log can be filtered by, of which a record has one or two.
pub fn classes(entry: &Entry<'_>) -> impl Iterator<Item = &'static str> + use<> {
    let kind =
        Some(entry.kind).filter(|kind| !matches!(kind, Kind::Call | Kind::Result | Kind::Request));
    let observed = (!entry.monitored.is_empty()).then_some("observed");
    entry
        .enforced
        .map(Enforced::name)
        .into_iter()
        .chain(kind.map(Kind::name))
        .chain(observed)
}

impl Index {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn add(&mut self, Record { seq, entry, .. }: &Record<'_>, offset: u64) {
        let position = self.places.len();
        self.places.push((*seq, offset));
        classes(entry).for_each(|class| {
            self.by_class
                .entry(class)
                .or_default()
                .push(position as u32)
        });
        for rule in [&entry.rule]
            .into_iter()
            .chain(entry.monitored.iter().filter(|rule| **rule != entry.rule))
            .filter(|rule| !rule.is_empty())
        {
            match self.by_rule.get_mut(&**rule) {
                Some(positions) => positions.push(position as u32),
                None => _ = self.by_rule.insert(rule.to_string(), vec![position as u32]),
            }
        }
        if let Some(verdict) = entry
            .enforced
            .filter(|verdict| *verdict != Enforced::Pass && !entry.call.is_empty())
        {
            let known = self
                .stopped_calls
                .entry(FxBuildHasher.hash_one(&*entry.call))
                .or_insert(verdict);
            *known = verdict.max(*known);
        }
        if entry.session != interlock_ops::doctor::SESSION {
            WINDOWS
                .iter()
                .zip(&mut self.timelines)
                .for_each(|(window, timeline)| timeline.add(*window, entry, position));
        }
    }

    pub fn totals(&self, window: Window, slot: i64) -> Option<&Totals> {
        self.timelines[window.position()].slots.get(&slot)
    }

    pub fn sum(&mut self, window: Window, slots: RangeInclusive<i64>) -> &Totals {
        self.timelines[window.position()].sum(slots)
    }

    pub fn rules(&self) -> Vec<String> {
        self.by_rule.keys().take(500).cloned().collect()
    }

    pub fn verdict_of(&self, call: &str) -> Option<Enforced> {
        self.stopped_calls
            .get(&FxBuildHasher.hash_one(call))
            .copied()
    }

    pub fn position_of(&self, seq: u64) -> usize {
        self.places.partition_point(|(known, _)| *known < seq)
    }

    /// The places of at most this many records before a position, the newest first, narrowed by a class or a rule.
    pub fn before(&self, end: usize, class: &str, rule: &str, most: usize) -> Vec<Place> {
        let lists = [
            (class, self.by_class.get(class)),
            (rule, self.by_rule.get(rule)),
        ];
        let lists = lists
            .into_iter()
            .filter(|(name, _)| !name.is_empty())
            .map(|(_, list)| list.map_or(&[][..], Vec::as_slice));
        match lists.min_by_key(|list| list.len()) {
            Some(list) => list[..list.partition_point(|at| (*at as usize) < end)]
                .iter()
                .rev()
                .take(most)
                .map(|at| self.places[*at as usize])
                .collect(),
            None => self.places[..end.min(self.places.len())]
                .iter()
                .rev()
                .take(most)
                .copied()
                .collect(),
        }
    }
}

/// Reads records by their places.
pub struct Shelf {
    /// Each file with the number of its last record, and its handle once it is open.
    files: Vec<(u64, PathBuf, Option<File>)>,
}

impl Shelf {
    pub fn new(ledger: &Path) -> Self {
        let last = |path: &PathBuf| {
            path.extension()
                .filter(|_| path != ledger)
                .and_then(|end| end.to_str()?.parse().ok())
                .unwrap_or(u64::MAX)
        };
        Self {
            files: segments(ledger)
                .into_iter()
                .map(|path| (last(&path), path, None))
                .collect(),
        }
    }

    fn bytes(&mut self, seq: u64, offset: u64, length: usize) -> Option<Vec<u8>> {
        let (_, path, file) = self.files.iter_mut().find(|(last, ..)| *last >= seq)?;
        let mut bytes = vec![0; length];
        *file = file.take().or_else(|| File::open(path).ok());
        let read = sys::read_at(file.as_ref()?, &mut bytes, offset).ok()?;
        bytes.truncate(read);
        Some(bytes)
    }

    /// A record's line, unless the file has changed there.
    pub fn line(&mut self, (seq, offset): Place) -> Option<Vec<u8>> {
        [1 << 10, 1 << 16, 1 << 20].into_iter().find_map(|length| {
            let mut bytes = self.bytes(seq, offset, length)?;
            bytes.truncate(memchr::memchr(b'\n', &bytes)?);
            Some(bytes)
        })
    }

    /// The newest lines, the newest first, which need no index.
    pub fn tail(&mut self) -> Vec<Vec<u8>> {
        const TAIL: u64 = 128 << 10;
        let length = self
            .files
            .last()
            .and_then(|(_, path, _)| path.metadata().ok())
            .map_or(0, |found| found.len());
        self.bytes(u64::MAX, length.saturating_sub(TAIL), TAIL as usize)
            .unwrap_or_default()
            .rsplit(|b| *b == b'\n')
            .map(Into::into)
            .collect()
    }
}
