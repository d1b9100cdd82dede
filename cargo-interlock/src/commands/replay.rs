use std::path::PathBuf;

use anyhow::Result;
use interlock_host::files::{self, Lines};
use interlock_broker::{chain, policy_file};
use interlock_ir::Hash;
use serde_json::json;

use crate::exit::Exit;
use crate::ui;

/// Verify a chain of receipts by deciding its requests again
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  interlock replay policy.json requests.jsonl receipts.jsonl --head sha256:…"
)]
pub struct Args {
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
    pub fn run(self) -> Result<Exit> {
        let policy = policy_file::load(&self.policy)?.policy;
        let requests = Lines::new(&self.requests, files::open(&self.requests)?);
        let chain = chain::replay(
            &policy,
            requests,
            super::lines_with_progress(&self.receipts)?,
            self.head,
        )
        .inspect_err(|error| {
            if self.json {
                ui::json(&json!({"ok": false, "error": error.to_string()}));
            }
        })?;
        super::simulate::summarise("verified", &chain, self.json);
        Ok(Exit::YES)
    }
}
