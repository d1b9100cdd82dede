use std::path::PathBuf;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_host::project;
use interlock_broker::server::Client;
use interlock_ops::doctor::{self, Health, Targets};
use interlock_ir::VERSION;
use serde_json::json;

use super::version::protocols;
use crate::exit::Exit;
use crate::ui;

/// Prove that protection is on
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 0 if enforced, 1 if degraded and 2 if unprotected.\n\nExample:\n  interlock doctor"
)]
pub struct Args {
    /// Check this file as the user's policy
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Try the server on this socket
    #[arg(long, value_name = "PATH")]
    sidecar: Option<PathBuf>,
    /// Check this ledger
    #[arg(long, value_name = "FILE")]
    receipts: Option<PathBuf>,
    /// The ledger's key
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        report(
            &Targets {
                policy: self.policy,
                sidecar: self.sidecar,
                receipts: self.receipts,
                key: self.key_file,
                integrity: None,
            },
            self.json,
        )
    }
}

pub fn report(targets: &Targets, as_json: bool) -> Result<Exit> {
    if Client::broker_socket().is_some() {
        return Err(Exit::NO.because(
            "the sandbox hides what there is to check; run this outside `interlock run`",
        ));
    }
    let (home, here) = (Home::find()?, project::current_dir()?);
    let checks = ui::while_busy("checking", || doctor::examine(&home, &here, targets));
    let (overall, looks) = (
        doctor::overall(&checks),
        [(ui::GOOD, "ok  "), (ui::WARN, "warn"), (ui::BAD, "FAIL")],
    );
    if as_json {
        ui::json(
            &json!({"status": overall, "version": VERSION, "protocols": protocols(), "checks": checks}),
        );
    } else {
        for check in &checks {
            let (style, word) = looks[check.health as usize];
            say!(style, word, "{}: {}", check.name, check.detail);
            check
                .fix
                .iter()
                .for_each(|fix| say!(ui::DIM, "     fix:", "{fix}"));
        }
        say!(
            ui::DIM,
            &format!("Interlock {VERSION}: {}", protocols().join(" "))
        );
        say!();
        say!(looks[overall as usize].0, &format!("RESULT: {overall}"));
    }
    Ok(match overall {
        Health::Enforced => Exit::YES,
        Health::Degraded => Exit::NO,
        Health::Unprotected => Exit::BROKEN,
    })
}
