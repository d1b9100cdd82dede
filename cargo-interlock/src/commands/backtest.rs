use std::path::PathBuf;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_store::ledger::Enforced;
use interlock_ops::backtest::{self, Rehearsal, Report};
use interlock_host::layers::{hooked_user_policy, user_policy};
use interlock_guard::transcripts::{self, Transcripts};
use interlock_ir::text::counted;

use crate::exit::Exit;
use crate::ui;

/// The most bytes of the newest transcripts that are read.
const BUDGET: u64 = 1 << 30;

/// Try a policy on real calls from Claude Code's transcripts
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It runs, saves and records nothing. Files and repositories count as they are now.

Example:
  interlock backtest --policy draft.json --limit 500"
)]
pub struct Args {
    /// The one policy to try [default: yours, with each trusted project's]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// A folder of transcripts, or one session's file [default: ~/.claude/projects]
    #[arg(long, value_name = "PATH")]
    transcripts: Option<PathBuf>,
    /// How many of the newest calls to try
    #[arg(long, default_value_t = 2_000)]
    limit: usize,
    /// The ledger that says what was done at the time [default: ~/.interlock/receipts.jsonl]
    #[arg(long, value_name = "FILE")]
    receipts: Option<PathBuf>,
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let (home, spinner) = (Home::find()?, ui::spinner("judging calls"));
        let policy = if self.policy.is_some() {
            user_policy(&home, self.policy.as_deref())
        } else {
            hooked_user_policy(&home)
        };
        let mut rehearsal = Rehearsal::new(&home, policy?.into(), self.policy.is_none());
        let folder = self
            .transcripts
            .unwrap_or_else(|| transcripts::usual_folder(&home));
        let calls = Transcripts::new(folder.clone(), BUDGET).recent(self.limit)?;
        if calls.is_empty() {
            return Err(Exit::UNREADABLE.because(format!("{} has no tool call", folder.display())));
        }
        let recorded =
            backtest::recorded(&self.receipts.unwrap_or_else(|| home.receipts()), &calls);
        let report = backtest::run(&mut rehearsal, &calls, |real| {
            recorded.get(&real.call.id).copied()
        });
        drop(spinner);
        if self.json {
            ui::json(&report)
        } else {
            print(&report)
        }
        Ok(Exit::YES)
    }
}

fn print(report: &Report) {
    for finding in &report.findings {
        let style = [ui::GOOD, ui::WARN, ui::WARN, ui::BAD][finding.verdict as usize];
        let whose = if finding.subagent { " (subagent)" } else { "" };
        say!(
            style,
            &format!("{:<7}", finding.verdict),
            "{}{whose}: {}",
            finding.tool,
            finding.preview
        );
        let then = if finding.then == finding.verdict {
            "the same".into()
        } else {
            finding.then.to_string()
        };
        say!(
            ui::DIM,
            "       ",
            "{}",
            format!(
                "{:.0}, at the time: {then}. {}",
                finding.time, finding.reason
            )
            .trim_end()
        );
    }
    let counts: Vec<_> = Enforced::ALL
        .iter()
        .map(|verdict| format!("{} {verdict}", report.verdicts.get(verdict).unwrap_or(&0)))
        .collect();
    say!(
        ui::BOLD,
        &format!("{}:", counted(report.calls, "call")),
        "{}; {} otherwise at the time",
        counts.join(", "),
        report.differing
    );
}
