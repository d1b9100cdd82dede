use std::path::PathBuf;

use anyhow::Result;
use interlock_engine::{Outcome, decide};
use interlock_host::{files, policy_file};

use crate::exit::Exit;
use crate::ui;

/// Decide one request, and print the decision as JSON
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 0 only on `allow`.\n\nExample:\n  interlock decide .interlock/policy.json request.json"
)]
pub(crate) struct Args {
    /// A policy file or builtin:NAME
    policy: PathBuf,
    /// An interlock.effect.v1 request, or - for standard input
    request: PathBuf,
    /// Write JSON, as it always does
    #[arg(long = "json")]
    _json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = policy_file::load(&self.policy)?.policy;
        let text = files::read_text(&self.request)?;
        let request = files::parse(&self.request, &text)?;
        let decision = decide(&policy, &request);
        ui::json(&decision);
        Ok(Exit::yes_if(decision.outcome == Outcome::Allow))
    }
}
