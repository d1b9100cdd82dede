//! Totals by slot of time, kept up to date as records arrive.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use interlock_ir::named_enum;
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::class::Class;
use super::decided::Enforced;
use super::entry::Entry;
use super::summary::{Latencies, Tally, Verdicts};

/// The number of a slot of time, counted from 1970.
pub type Slot = i64;

/// A stretch of time, in seconds since 1970. Either end may be open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Period {
    /// Its first second.
    pub from: Option<i64>,
    /// The first second after it.
    pub until: Option<i64>,
}

impl Period {
    /// All time.
    pub const ALWAYS: Self = Self {
        from: None,
        until: None,
    };

    pub(super) fn contains(self, second: i64) -> bool {
        self.overlaps(&(second..=second))
    }

    pub(super) fn overlaps(self, seconds: &RangeInclusive<i64>) -> bool {
        self.from.is_none_or(|from| from <= *seconds.end())
            && self.until.is_none_or(|until| *seconds.start() < until)
    }
}

named_enum! {
    /// A stretch of time that ends now, cut into slots.
    pub enum Window {
        /// 30 slots of a minute.
        HalfHour = "30m",
        /// 48 slots of half an hour.
        Day = "24h",
        /// 42 slots of four hours.
        Week = "7d",
    }
}

impl Window {
    fn slot_seconds(self) -> i64 {
        match self {
            Self::HalfHour => 60,
            Self::Day => 1_800,
            Self::Week => 14_400,
        }
    }

    fn slot_count(self) -> i64 {
        match self {
            Self::HalfHour => 30,
            Self::Day => 48,
            Self::Week => 42,
        }
    }

    fn slot_of(self, time: Timestamp) -> Slot {
        time.as_second().div_euclid(self.slot_seconds())
    }

    /// Its slots, of which the last holds this moment.
    pub fn slots(self) -> RangeInclusive<Slot> {
        let now = self.slot_of(Timestamp::now());
        now + 1 - self.slot_count()..=now
    }

    /// The time that some slots cover.
    pub fn period(self, slots: &RangeInclusive<Slot>) -> Period {
        let start = |slot| Some(self.start_of(slot).as_second());
        Period {
            from: start(*slots.start()),
            until: start(slots.end().saturating_add(1)),
        }
    }

    /// When a slot begins. A slot beyond the range of times gives 1970.
    pub fn start_of(self, slot: Slot) -> Timestamp {
        Timestamp::from_second(slot.saturating_mul(self.slot_seconds())).unwrap_or_default()
    }
}

/// What the records of one or more slots add up to.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// The rules that stopped, asked about or rewrote something.
    pub rules: Tally,
    /// The rules that would have stopped something, if they were not only monitoring.
    pub monitored: Tally,
    /// The time that decisions took.
    pub latencies: Latencies,
    classes: FxHashMap<Class, u64>,
    /// The strictest verdict that each of `rules` gave.
    strictest: FxHashMap<String, Enforced>,
}

impl Totals {
    /// How many records are in a class.
    pub fn count(&self, class: Class) -> u64 {
        self.classes.get(&class).copied().unwrap_or(0)
    }

    /// The decisions.
    pub fn verdicts(&self) -> Verdicts {
        let mut verdicts = Verdicts::default();
        for &verdict in Enforced::ALL {
            verdicts.add(verdict, self.count(Class::Verdict(verdict)));
        }
        verdicts
    }

    /// The strictest verdict that a rule gave.
    pub fn strictest(&self, rule: &str) -> Enforced {
        self.strictest.get(rule).copied().unwrap_or(Enforced::Pass)
    }

    fn note_verdict(&mut self, rule: &str, verdict: Enforced) {
        if verdict > self.strictest(rule) {
            self.strictest.insert(rule.into(), verdict);
        }
    }

    fn add(&mut self, entry: &Entry<'_>) {
        for class in Class::all_of(entry) {
            *self.classes.entry(class).or_default() += 1;
        }
        let Some(decided) = entry.decided() else {
            return;
        };
        // The sandbox and the broker do not time their decisions.
        if decided.micros > 0 {
            self.latencies.add(decided.micros, 1);
        }
        if decided.enforced != Enforced::Pass {
            self.rules.add(decided.rule_or_cause(), 1);
            self.note_verdict(decided.rule_or_cause(), decided.enforced);
        }
        for rule in &decided.monitored {
            self.monitored.add(rule, 1);
        }
    }

    fn merge(&mut self, other: &Self) {
        self.rules.merge(&other.rules);
        self.monitored.merge(&other.monitored);
        self.latencies.merge(&other.latencies);
        for (rule, verdict) in &other.strictest {
            self.note_verdict(rule, *verdict);
        }
        for (class, count) in &other.classes {
            *self.classes.entry(*class).or_default() += count;
        }
    }
}

/// The totals of one window's slots.
pub struct Timeline {
    window: Window,
    slots: BTreeMap<Slot, Totals>,
    /// The sum that was last asked for. It is kept up to date, because adding up full slots costs
    /// more than all else on a screen.
    last_sum: Option<(RangeInclusive<Slot>, Totals)>,
}

impl Timeline {
    pub(super) fn new(window: Window) -> Self {
        Self {
            window,
            slots: BTreeMap::new(),
            last_sum: None,
        }
    }

    pub(super) fn add(&mut self, entry: &Entry<'_>) {
        let window = self.window;
        let slot = window.slot_of(entry.time);
        if let Some(totals) = self.slots.get_mut(&slot) {
            totals.add(entry);
        } else if slot >= *window.slots().start() {
            self.slots.entry(slot).or_default().add(entry);
        }
        if let Some((slots, sum)) = &mut self.last_sum
            && slots.contains(&slot)
        {
            sum.add(entry);
        }
        // Slots that have left the window are dropped in batches.
        if self.slots.len() as i64 > 4 * window.slot_count() {
            self.slots = self.slots.split_off(window.slots().start());
        }
    }

    /// The totals of one slot, unless it has no record.
    pub fn slot(&self, slot: Slot) -> Option<&Totals> {
        self.slots.get(&slot)
    }

    /// The totals of several slots together.
    pub fn sum(&mut self, slots: RangeInclusive<Slot>) -> &Totals {
        self.last_sum.take_if(|(summed, _)| *summed != slots);
        let (_, sum) = self.last_sum.get_or_insert_with(|| {
            let mut sum = Totals::default();
            for (_, totals) in self.slots.range(slots.clone()) {
                sum.merge(totals);
            }
            (slots, sum)
        });
        sum
    }
}
