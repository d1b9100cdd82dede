use std::path::PathBuf;

use anyhow::Result;
use interlock_engine::explain;
use interlock_ir::text::quoted_list;
use serde_json::json;

use super::inputs::{load_policy, unknown_actor};
use crate::exit::Exit;
use crate::ui;

/// Print a policy's rules in plain words
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock explain --actor agent")]
pub(crate) struct Args {
    /// A policy file or builtin:NAME [default: the project's]
    policy: Option<PathBuf>,
    /// Show all that this actor can do, with the exceptions to each rule
    #[arg(long)]
    actor: Option<String>,
    /// Write the table as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = load_policy(self.policy)?.policy;
        if let Some(actor) = &self.actor
            && let Some(problem) = unknown_actor(&policy, actor)
        {
            return Err(Exit::NO.because(problem));
        }
        let rows = explain::table(&policy, self.actor.as_deref());
        if self.json {
            ui::json(
                &json!({"policy_id": policy.id(), "policy_hash": policy.hash(), "rules": rows, "detectors": policy.detectors()}),
            );
            return Ok(Exit::YES);
        }
        say!(ui::BOLD, policy.id(), "{}", policy.hash());
        say!("The first rule that matches decides.");
        for row in &rows {
            say!();
            say!(
                ui::style_of(row.outcome),
                &format!("{:>3}. {}", row.position, row.id)
            );
            say!("     {}", row.text);
            if !row.except.is_empty() {
                say!(
                    ui::DIM,
                    "     except",
                    "where {} decides first",
                    quoted_list(&row.except, "or")
                );
            }
            if !row.reason.is_empty() {
                say!(ui::DIM, "     reason", "{}", row.reason);
            }
        }
        say!();
        say!("Anything else is denied.");
        for (hazard, values) in policy.detectors() {
            say!("The detector `{hazard}` is set to {}.", json!(values));
        }
        Ok(Exit::YES)
    }
}
