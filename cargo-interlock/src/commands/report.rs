use std::path::PathBuf;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_store::ledger::summary::{Summary, Tally};
use interlock_store::ledger::{self, Enforced, Integrity, Key, Reader};
use interlock_host::project;
use interlock_ops::doctor;
use interlock_ir::text::counted;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::exit::Exit;
use crate::ui;

/// Verify the ledger and summarise it
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 0, or 2 if the chain is broken, or 3 if the ledger cannot be read.

Example:
  interlock report --since 24h
  interlock report audit.jsonl --key-file audit.key --monitor"
)]
pub struct Args {
    /// A ledger [default: ~/.interlock/receipts.jsonl, with its key]
    file: Option<PathBuf>,
    /// Count only records newer than this: 30m, 24h, 7d
    #[arg(long, value_name = "DURATION", value_parser = super::shared::duration)]
    since: Option<SignedDuration>,
    /// Show what monitor mode and monitor rules would have stopped
    #[arg(long)]
    monitor: bool,
    /// Rows per table
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// The key, to verify the chain
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let home = Home::find().ok();
        let path = self
            .file
            .clone()
            .map_or_else(|| Home::find().map(|home| home.receipts()), Ok)?;
        let real = project::resolve(&project::current_dir()?.join(&path));
        // A head without its ledger is a ledger that was removed, and the key shows that.
        let was_begun = path.exists() || ledger::head_path(&path).exists();
        let own_key = home
            .filter(|home| project::resolve(&home.receipts()) == real && was_begun)
            .map(|home| home.key());
        let key = self
            .key_file
            .clone()
            .or(own_key)
            .map(|key| Key::read(&key))
            .transpose()?;
        let start = self
            .since
            .and_then(|since| Timestamp::now().checked_sub(since).ok())
            .unwrap_or(Timestamp::MIN);

        let (mut reader, mut summary) = (Reader::new(&path, key), Summary::default());
        let chain = ui::while_busy("reading the ledger", || {
            reader.advance(|record, _, _| {
                if record.entry.time < start {
                    return;
                }
                // The probes of `doctor` are records, and no work of an agent's.
                if record.entry.session == doctor::SESSION {
                    summary.records += 1
                } else {
                    summary.add(&record.entry)
                }
            })
        })?;
        summary.lost += reader.pending_losses;
        if self.json {
            self.print_json(&summary, &chain)
        } else {
            self.print(&summary, &chain)
        }
        Ok(if matches!(chain, Integrity::Broken { .. }) {
            Exit::BROKEN
        } else {
            Exit::YES
        })
    }

    fn print_json(&self, summary: &Summary, chain: &Integrity) {
        let enforced: serde_json::Map<_, _> = Enforced::names()
            .zip(summary.enforced)
            .map(|(name, count)| (name.into(), count.into()))
            .collect();
        ui::json(&json!({
            "chain": chain,
            "records": summary.records,
            "enforced": enforced,
            "rules": summary.rules.top(self.top),
            "effects": summary.effects.top(self.top),
            "monitor": {"rules": summary.monitored.top(self.top), "effects": summary.monitored_effects.top(self.top)},
            "latency_micros": summary.latencies.percentiles(),
            "lost": summary.lost,
            "incidents": summary.incidents.top(self.top),
        }));
    }

    fn print(&self, summary: &Summary, chain: &Integrity) {
        match chain {
            Integrity::Intact { first: 2.., last } => {
                say!(
                    ui::GOOD,
                    "The chain is intact",
                    "up to record {last}; its earliest files have been removed."
                )
            }
            Integrity::Intact { last, .. } => {
                say!(
                    ui::GOOD,
                    "The chain is intact",
                    "and ends at its head, record {last}."
                )
            }
            Integrity::Unverified => {
                say!(ui::WARN, "The chain was not verified:", "give --key-file.")
            }
            Integrity::Broken { why } => say!(ui::BAD, "The chain is broken:", "{why}."),
        }
        let [passed, rewritten, asked, denied] = summary.enforced;
        let others = match summary.records - summary.enforced.iter().sum::<u64>() {
            0 => String::new(),
            count => format!(", and {count} for reviews, probes and the like"),
        };
        say!(
            "{}: {passed} passed, {rewritten} rewritten, {asked} asked, {denied} denied{others}.",
            counted(summary.records as usize, "record")
        );
        let latency = summary.latencies.percentiles();
        say!(
            "Time to decide: {} µs at the median, {} µs at p95, {} µs at p99.",
            latency.p50,
            latency.p95,
            latency.p99
        );
        if summary.lost > 0 {
            say!(
                ui::WARN,
                "Lost:",
                "{} could not be written, and each of those calls was denied.",
                counted(summary.lost as usize, "record")
            );
        }
        self.table("Repairs and losses", &summary.incidents);
        if self.monitor {
            self.table("Rules that would have stopped a call", &summary.monitored);
            self.table("What they would have stopped", &summary.monitored_effects);
        } else {
            self.table("Rules that stopped, asked or rewrote", &summary.rules);
            self.table("What they were about", &summary.effects);
            if !summary.monitored.top(1).is_empty() {
                say!();
                say!("There are monitor findings, which --monitor shows.");
            }
        }
    }

    fn table(&self, title: &str, tally: &Tally) {
        let rows = tally.top(self.top);
        if !rows.is_empty() {
            say!();
            say!(ui::BOLD, title);
        }
        rows.iter()
            .for_each(|row| say!("{:>8}  {}", row.count, row.name));
    }
}
