use std::path::PathBuf;

use anyhow::Result;
use interlock_broker::chain::{self, ChainError};
use interlock_host::files::{self, Lines};
use interlock_host::policy_file;
use interlock_ir::Hash;
use serde_json::json;

use super::inputs::lines_with_progress;
use super::simulate::{print_json, print_summary};
use crate::exit::{Exit, ResultExt};
use crate::ui;

/// Verify a chain of receipts by deciding its requests again
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  interlock replay policy.json requests.jsonl receipts.jsonl --head sha256:…"
)]
pub(crate) struct Args {
    /// A policy file or builtin:NAME
    policy: PathBuf,
    /// Requests, one a line
    requests: PathBuf,
    /// Their receipts
    receipts: PathBuf,
    /// The hash that the chain must end at. Without it, a chain cut short with its requests verifies
    #[arg(long, value_name = "HASH")]
    head: Option<Hash>,
    /// Write the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = policy_file::load(&self.policy)?.policy;
        let requests = Lines::new(&self.requests, files::open(&self.requests)?);
        let receipts = lines_with_progress(&self.receipts)?;
        let result = chain::replay(&policy, requests, receipts, self.head);
        match &result {
            Ok(chain) if self.json => print_json(chain),
            Ok(chain) => print_summary("verified", chain),
            Err(error) if self.json => ui::json(&json!({"ok": false, "error": error.to_string()})),
            Err(_) => {}
        }
        result.exit_no_if(ChainError::is_refusal)?;
        Ok(Exit::YES)
    }
}
