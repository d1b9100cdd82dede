//! The table of results, in Markdown.

use std::fmt;

use comfy_table::{Table, presets};

/// What the ratio of Interlock's time to its baseline's has to be.
#[derive(Clone, Copy)]
pub enum Target {
    /// At least this many times faster.
    Faster(f64),
    /// At most this many times the baseline.
    Within(f64),
    /// The row is there for comparison.
    None,
}

#[derive(Default)]
pub struct Report {
    rows: Vec<[String; 6]>,
    has_miss: bool,
}

impl Report {
    /// Adds a time beside that of a named baseline, both in seconds.
    pub fn time(&mut self, what: &str, ours: f64, (baseline, theirs): (&str, f64), target: Target) {
        let cost = ours / theirs;
        let (ratio, goal) = match target {
            Target::Faster(least) => (
                format!("{:.1}× faster", cost.recip()),
                Some((format!("≥ {least}×"), cost.recip() >= least)),
            ),
            Target::Within(most) => (
                format!("{cost:.2}×"),
                Some((format!("≤ {most}×"), cost <= most)),
            ),
            Target::None if cost < 1.0 => (format!("{:.1}× faster", cost.recip()), None),
            Target::None => (format!("{cost:.2}×"), None),
        };
        self.push(
            [
                what.into(),
                duration(ours),
                format!("{baseline}: {}", duration(theirs)),
                ratio,
            ],
            goal,
        );
    }

    /// Adds a time that has no baseline.
    pub fn time_alone(&mut self, what: &str, seconds: f64) {
        self.push(
            [what.into(), duration(seconds), String::new(), String::new()],
            None,
        );
    }

    /// Adds a peak of resident memory.
    pub fn memory(&mut self, what: &str, bytes: u64, limit_mib: u64) {
        let size = format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
        let goal = (format!("< {limit_mib} MiB"), bytes < limit_mib << 20);
        self.push(
            [what.into(), size, String::new(), String::new()],
            Some(goal),
        );
    }

    /// Adds how many of some cases went wrong, beside the counts of named peers. `limit` is a fraction.
    pub fn share(
        &mut self,
        what: &str,
        (count, total): (usize, usize),
        peers: &[(&str, usize)],
        limit: f64,
    ) {
        let share = count as f64 / total as f64;
        let peers: Vec<_> = peers
            .iter()
            .map(|(name, count)| format!("{name}: {count}"))
            .collect();
        self.push(
            [
                what.into(),
                format!("{count} of {total}"),
                peers.join(", "),
                format!("{:.2}%", share * 100.0),
            ],
            Some((format!("≤ {:.1}%", limit * 100.0), share <= limit)),
        );
    }

    pub fn has_miss(&self) -> bool {
        self.has_miss
    }

    fn push(&mut self, [what, ours, baseline, ratio]: [String; 4], goal: Option<(String, bool)>) {
        self.has_miss |= matches!(goal, Some((_, false)));
        let (target, result) = goal
            .map(|(target, is_met)| (target, if is_met { "met" } else { "missed" }))
            .unwrap_or_default();
        self.rows
            .push([what, ours, baseline, ratio, target, result.into()]);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new();
        table.load_preset(presets::ASCII_MARKDOWN);
        table
            .set_header([
                "Measure",
                "Interlock",
                "Baseline",
                "Ratio",
                "Target",
                "Result",
            ])
            .add_rows(&self.rows);
        table.fmt(f)
    }
}

fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds >= *size)
        .unwrap_or((1e-9, "ns"));
    let count = seconds / size;
    let decimals = usize::from(count < 100.0) + usize::from(count < 10.0);
    format!("{count:.decimals$} {unit}")
}
