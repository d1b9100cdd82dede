use anyhow::Result;
use interlock_engine::{EFFECT_PROTOCOL, receipt};
use interlock_ir::{Protocol, VERSION};
use serde_json::json;

use crate::exit::Exit;
use crate::ui;

/// Print the version, and the formats that it reads
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock version --json")]
pub(crate) struct Args {
    /// Write it as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn protocols() -> Vec<&'static str> {
    Protocol::names()
        .chain([EFFECT_PROTOCOL, receipt::SCHEMA])
        .collect()
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        if self.json {
            ui::json(&json!({"version": VERSION, "protocols": protocols()}));
        } else {
            say!("interlock {VERSION}");
            for protocol in protocols() {
                say!("  {protocol}");
            }
        }
        Ok(Exit::YES)
    }
}
