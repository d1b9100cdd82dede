use std::path::PathBuf;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::programs;
use interlock_host::settings::{Flags, Settings, SettingsFile};
use interlock_ir::VERSION;
use interlock_ops::doctor::{self, Check, Health, Options, Repair};
use serde_json::json;

use super::version::protocols;
use crate::exit::Exit;
use crate::ui;

/// Prove that protection is on
#[derive(Debug, clap::Args)]
#[command(after_help = "Exits 0 if enforced, 1 if degraded and 2 if unprotected.

Example:
  interlock doctor
  interlock doctor --repair")]
pub(crate) struct Args {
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
    /// First set Interlock's own damaged files aside, and delete what failed generators left
    // With a mistyped path or key, a sound ledger or any other file would pass for a broken ledger.
    #[arg(long, conflicts_with_all = ["receipts", "key_file"])]
    repair: bool,
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let mut repairs = None;
        if self.repair {
            repairs = Some(doctor::repair(&home_outside_sandbox()?));
        }
        if let Some(repairs) = &repairs
            && !self.json
        {
            print_repairs(repairs);
        }
        let flags = Flags {
            policy: self.policy,
            receipts: self.receipts,
            key_file: self.key_file,
            ..Flags::default()
        };
        let options = Options {
            sidecar: self.sidecar,
            integrity: None,
        };
        let checks = examine(flags, &options)?;
        if self.json {
            let mut report = json!({
                "status": doctor::overall(&checks),
                "version": VERSION,
                "protocols": protocols(),
                "checks": checks,
            });
            if let Some(repairs) = repairs {
                report["repairs"] = json!(repairs);
            }
            ui::json(&report);
        } else {
            print(&checks);
        }
        Ok(exit(&checks))
    }
}

fn home_outside_sandbox() -> Result<Home> {
    if programs::broker_socket().is_some() {
        return Err(Exit::NO.because(
            "the sandbox hides what there is to check; run this outside `interlock run`",
        ));
    }
    Ok(Home::find()?)
}

pub(super) fn examine(flags: Flags, options: &Options) -> Result<Vec<Check>> {
    let home = home_outside_sandbox()?;
    // Settings that cannot be read fail a check of their own, which must not keep the rest from running.
    let file = SettingsFile::read(&home).unwrap_or_default();
    let settings = Settings::new(home, flags, file);
    let cwd = RealPath::current_dir()?;
    Ok(ui::while_busy("checking", || {
        doctor::examine(&settings, &cwd, options)
    }))
}

pub(super) fn exit(checks: &[Check]) -> Exit {
    match doctor::overall(checks) {
        Health::Enforced => Exit::YES,
        Health::Degraded => Exit::NO,
        Health::Unprotected => Exit::BROKEN,
    }
}

pub(super) fn print(checks: &[Check]) {
    let look = |health| match health {
        Health::Enforced => (ui::GOOD, "ok  "),
        Health::Degraded => (ui::WARN, "warn"),
        Health::Unprotected => (ui::BAD, "FAIL"),
    };
    for check in checks {
        let (style, word) = look(check.health);
        say!(style, word, "{}: {}", check.name, check.detail);
        if let Some(fix) = &check.fix {
            say!(ui::DIM, "     fix:", "{fix}");
        }
    }
    say!(
        ui::DIM,
        &format!("Interlock {VERSION}: {}", protocols().join(" "))
    );
    say!();
    let overall = doctor::overall(checks);
    say!(look(overall).0, &format!("RESULT: {overall}"));
}

fn print_repairs(repairs: &[Repair]) {
    for repair in repairs {
        match repair {
            Repair::SetAside { path, kept, next } => {
                let kept: Vec<_> = kept.iter().map(|path| path.to_string_lossy()).collect();
                say!(
                    ui::GOOD,
                    "set aside",
                    "{} as {}",
                    path.display(),
                    kept.join(", ")
                );
                say!(ui::WARN, "  next:", "{next}");
            }
            Repair::Removed { path } => say!(ui::GOOD, "removed", "{}", path.display()),
            Repair::Failed { error } => say!(ui::BAD, "not repaired", "{error}"),
        }
    }
    if repairs.is_empty() {
        say!("There is nothing to repair.");
    }
    say!();
}
