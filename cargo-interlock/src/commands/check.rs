use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::home::Home;
use interlock_host::policy_file::{self, Loaded};
use interlock_broker::{Error, project};
use interlock_host::trust::{self, Overlay, State, TrustStore};
use interlock_ir::text::counted;
use serde_json::json;

use crate::exit::{self, Exit};
use crate::{misspelt, ui};

/// Validate a spec or IR, and print its hash
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 0 if the policy is valid and 2 if it does not load.\n\nExample:\n  interlock check .interlock/policy.json"
)]
pub struct Args {
    /// A policy file or builtin:NAME [default: the project's]
    policy: Option<PathBuf>,
    /// Also show how this project policy stands: trusted, untrusted or changed
    #[arg(long, value_name = "FILE")]
    overlay: Vec<PathBuf>,
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let Err(error) = self.check() else {
            return Ok(Exit::YES);
        };
        match error {
            Error::Invalid(found) if self.json => {
                ui::json(&json!({"valid": false, "diagnostics": found.list()}))
            }
            other if self.json => {
                ui::json(&json!({"valid": false, "diagnostics": [], "error": other.to_string()}))
            }
            other => _ = exit::report(&other.into()),
        }
        Ok(Exit::BROKEN)
    }

    fn check(&self) -> interlock_broker::Result<()> {
        let path = self
            .policy
            .clone()
            .map_or_else(|| project::find_source(&project::current_dir()?), Ok)?;
        let loaded = policy_file::load(&ui::short(&path))?;
        let overlays = self
            .overlay
            .iter()
            .map(|path| overlay(path))
            .collect::<Result<Vec<_>, _>>()?;
        if self.json {
            let mut report = summary(&loaded);
            report["overlays"] = overlays
                .iter()
                .map(|found| json!({"project": found.folder, "state": found.state}))
                .collect();
            ui::json(&report);
            return Ok(());
        }
        print(&loaded);
        for found in &overlays {
            let state = found
                .warning()
                .unwrap_or_else(|| format!("{} is trusted and in force.", found.folder.display()));
            say!(ui::DIM, "overlay:", "{} {state}", found.state);
        }
        if self.policy.is_none() {
            misspelt::note(&loaded.policy, &path);
        }
        Ok(())
    }
}

fn overlay(path: &Path) -> interlock_broker::Result<Overlay> {
    let folder = trust::folder_of(path)?;
    let found = TrustStore::open(&Home::find()?.trust_store())?.overlay(&folder, false)?;
    if found.state != State::Missing {
        policy_file::load(&project::policy_path(&folder))?;
    }
    Ok(found)
}

fn summary(loaded: &Loaded) -> serde_json::Value {
    let policy = &loaded.policy;
    let rules = policy.rules().iter().zip(&loaded.inherited_from);
    let rules: Vec<_> = rules
        .map(|(rule, from)| json!({"id": rule.id, "locked": rule.locked, "inherited_from": from}))
        .collect();
    json!({
        "valid": true,
        "policy_id": policy.id(),
        "protocol": policy.protocol(),
        "policy_hash": policy.hash(),
        "rules": rules,
        "disabled": loaded.disabled,
        "diagnostics": loaded.warnings.list(),
    })
}

fn print(
    Loaded {
        policy,
        warnings,
        disabled,
        ..
    }: &Loaded,
) {
    const MOST_NAMED: usize = 60;
    ui::rendered_to_stderr(&warnings.render());
    say!(ui::GOOD, "valid", "{} {}", policy.hash(), policy.id());
    let sizes = [
        (policy.actors().len(), "actor"),
        (policy.resources().len(), "resource"),
        (policy.rules().len(), "rule"),
    ];
    say!(
        "{}: {}",
        policy.protocol(),
        sizes.map(|(count, noun)| counted(count, noun)).join(", ")
    );
    let ids = |is_locked| {
        policy
            .rules()
            .iter()
            .filter(|rule| rule.locked == is_locked)
            .map(|rule| rule.id.as_str())
            .collect()
    };
    let lists: [(_, Vec<_>); 3] = [
        ("locked:", ids(true)),
        ("rules:", ids(false)),
        ("disabled:", disabled.iter().map(String::as_str).collect()),
    ];
    for (label, ids) in lists.iter().filter(|(_, ids)| !ids.is_empty()) {
        say!(
            ui::DIM,
            label,
            "{}{}",
            ids[..ids.len().min(MOST_NAMED)].join(", "),
            if ids.len() > MOST_NAMED { ", …" } else { "" }
        );
    }
}
