use std::io;
use std::path::PathBuf;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_ir::text::counted;
use interlock_ops::export::{self, ExportError, Stay};
use interlock_ops::report::{self, Report};
use interlock_store::ledger::follow::LedgerSource;
use interlock_store::ledger::summary::{Percentiles, Summary, Tally};
use interlock_store::ledger::{Enforced, Integrity};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::exit::{Exit, ResultExt};
use crate::ui;

/// Verify the ledger and summarise it
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 0, or 2 if the chain is broken, or 3 if the ledger cannot be read. With --send, 1 if records did not arrive.

Example:
  interlock report --since 24h
  interlock report audit.jsonl --key-file audit.key --monitor
  interlock report --export otlp --send --follow"
)]
pub(crate) struct Args {
    /// A ledger [default: the one in use, with its key]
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
    /// Print the records themselves, as OpenTelemetry logs in OTLP's JSON
    #[arg(long, value_enum, value_name = "FORMAT", conflicts_with_all = ["json", "monitor", "top"])]
    export: Option<ExportFormat>,
    /// Send the records that the collector in the settings has not had yet, and print none
    #[arg(long, group = "sending", requires = "export", conflicts_with = "since")]
    send: bool,
    /// As --send, to the collector at this URL
    #[arg(
        long,
        value_name = "URL",
        group = "sending",
        requires = "export",
        conflicts_with = "since"
    )]
    endpoint: Option<String>,
    /// Go on sending as records are added, through any outage
    #[arg(long, requires = "sending")]
    follow: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum ExportFormat {
    Otlp,
}

fn exit_for(chain: &Integrity) -> Exit {
    match chain {
        Integrity::Broken { .. } => Exit::BROKEN,
        Integrity::Intact { .. } | Integrity::Unverified => Exit::YES,
    }
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let source = self.source()?;
        let since = match self.since {
            // A length that reaches back beyond the range of times counts every record.
            Some(length) => Timestamp::now()
                .checked_sub(length)
                .unwrap_or(Timestamp::MIN),
            None => Timestamp::MIN,
        };
        if self.send || self.endpoint.is_some() {
            return self.send(&source);
        }
        if self.export.is_some() {
            return match export::print(&source, since, &mut io::stdout().lock()) {
                // A reader such as `head` has seen enough.
                Err(ExportError::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
                    Ok(Exit::YES)
                }
                printed => Ok(exit_for(&printed?)),
            };
        }
        let report = ui::while_busy("reading the ledger", || report::read(&source, since))?;
        if self.json {
            self.print_json(&report);
        } else {
            print_chain(&report.chain);
            print_totals(&report.summary);
            self.print_tables(&report.summary);
        }
        Ok(exit_for(&report.chain))
    }

    fn send(&self, source: &LedgerSource) -> Result<Exit> {
        let home = Home::find()?;
        let collector = export::configured_collector(&home, self.endpoint.clone())
            .exit_no_if(ExportError::is_refusal)?
            .ok_or(ExportError::NoCollector)?;
        let stay = if self.follow {
            Stay::Forever
        } else {
            Stay::UntilSent
        };
        let progress = export::send(&home, source, &collector, stay, &|text| note!("{text}"))
            .exit_no_if(ExportError::is_refusal)?;
        let sent = counted(progress.sent as usize, "record");
        match progress.rejected {
            0 => say!(ui::GOOD, "sent", "{sent}"),
            rejected => say!(
                ui::WARN,
                "sent",
                "{sent}, of which the collector rejected {rejected}"
            ),
        }
        Ok(exit_for(&progress.chain).max(Exit::yes_if(progress.rejected == 0)))
    }

    fn source(&self) -> Result<LedgerSource> {
        let key = self.key_file.clone();
        match (Home::find(), self.file.clone()) {
            (Ok(home), records) => Ok(report::source(&home, records, key)?),
            // A ledger that is named can be read without a home folder, as in a container.
            (Err(_), Some(records)) => Ok(LedgerSource { records, key }),
            (Err(error), None) => Err(error.into()),
        }
    }

    fn print_json(&self, Report { chain, summary }: &Report) {
        ui::json(&json!({
            "chain": chain,
            "records": summary.records,
            "enforced": summary.verdicts,
            "rules": summary.rules.top(self.top),
            "effects": summary.effects.top(self.top),
            "monitor": {
                "rules": summary.monitored.top(self.top),
                "effects": summary.monitored_effects.top(self.top),
            },
            "latency_micros": summary.latencies.percentiles(),
            "lost": summary.lost,
            "incidents": summary.incidents.top(self.top),
        }));
    }

    fn print_tables(&self, summary: &Summary) {
        self.print_table("Repairs and losses", &summary.incidents);
        if self.monitor {
            self.print_table("Rules that would have stopped a call", &summary.monitored);
            self.print_table("What they would have stopped", &summary.monitored_effects);
            return;
        }
        self.print_table("Rules that stopped, asked or rewrote", &summary.rules);
        self.print_table("What they were about", &summary.effects);
        if !summary.monitored.top(1).is_empty() {
            say!();
            say!("There are monitor findings, which --monitor shows.");
        }
    }

    fn print_table(&self, title: &str, tally: &Tally) {
        let rows = tally.top(self.top);
        if !rows.is_empty() {
            say!();
            say!(ui::BOLD, title);
        }
        for row in rows {
            say!("{:>8}  {}", row.count, row.name);
        }
    }
}

fn print_chain(chain: &Integrity) {
    match chain {
        Integrity::Intact { first: 2.., last } => say!(
            ui::GOOD,
            "The chain is intact",
            "up to record {last}; its earliest files have been removed."
        ),
        Integrity::Intact { last, .. } => say!(
            ui::GOOD,
            "The chain is intact",
            "and ends at its head, record {last}."
        ),
        Integrity::Unverified => say!(ui::WARN, "The chain was not verified:", "give --key-file."),
        Integrity::Broken { why } => say!(ui::BAD, "The chain is broken:", "{why}."),
    }
}

fn print_totals(summary: &Summary) {
    let verdicts = &summary.verdicts;
    let others = match summary.records - verdicts.total() {
        0 => String::new(),
        count => format!(", and {count} for reviews, probes and the like"),
    };
    say!(
        "{}: {} passed, {} rewritten, {} asked, {} denied{others}.",
        counted(summary.records as usize, "record"),
        verdicts.get(Enforced::Pass),
        verdicts.get(Enforced::Rewrite),
        verdicts.get(Enforced::Ask),
        verdicts.get(Enforced::Deny)
    );
    let Percentiles { p50, p95, p99 } = summary.latencies.percentiles();
    say!("Time to decide: {p50} µs at the median, {p95} µs at p95, {p99} µs at p99.");
    if summary.lost > 0 {
        say!(
            ui::WARN,
            "Lost:",
            "{} could not be written, and each of those calls was denied.",
            counted(summary.lost as usize, "record")
        );
    }
}
