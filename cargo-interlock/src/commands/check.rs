use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::policy_file::{self, Loaded};
use interlock_host::project;
use interlock_host::trust::{self, ProjectStatus, Tightenings, TrustState, TrustStore};
use interlock_ir::text::counted;
use serde_json::json;

use crate::exit::{self, Exit};
use crate::{misspelt, ui};

/// The most rule ids on one line of the report.
const MAX_NAMED: usize = 60;

/// Validate a spec or IR, and print its hash
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 0 if the policy is valid and 2 if it does not load.\n\nExample:\n  interlock check .interlock/policy.json"
)]
pub(crate) struct Args {
    /// A policy file or builtin:NAME [default: the project's]
    policy: Option<PathBuf>,
    /// Also show how this project policy stands: trusted, untrusted or changed
    #[arg(long = "overlay", value_name = "FILE")]
    projects: Vec<PathBuf>,
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let Err(error) = self.check() else {
            return Ok(Exit::YES);
        };
        if !self.json {
            exit::report(&error);
        } else if let Some(found) = exit::diagnostics_in(&error) {
            ui::json(&json!({"valid": false, "diagnostics": found.list()}));
        } else {
            ui::json(&json!({"valid": false, "diagnostics": [], "error": exit::message(&error)}));
        }
        Ok(Exit::BROKEN)
    }

    fn check(&self) -> Result<()> {
        let path = match &self.policy {
            Some(path) => path.clone(),
            None => project::find_source(&RealPath::current_dir()?)?,
        };
        let loaded = policy_file::load(&ui::short(&path))?;
        let mut projects = Vec::new();
        for written in &self.projects {
            projects.push(project_status(written)?);
        }
        if self.json {
            ui::json(&summary(&loaded, &projects));
            return Ok(());
        }
        print(&loaded);
        for status in &projects {
            let trusted = || format!("{} is trusted and in force.", status.dir.display());
            let text = status.warning().unwrap_or_else(trusted);
            say!(ui::DIM, "overlay:", "{} {text}", status.state);
        }
        if self.policy.is_none() {
            misspelt::note(&loaded.policy, &path);
        }
        Ok(())
    }
}

/// How a project's policy stands to what is trusted. A policy that does not load is an error.
fn project_status(written: &Path) -> Result<ProjectStatus> {
    let dir = trust::project_of(written)?;
    let store = TrustStore::open(&Home::find()?)?;
    let (status, _) = store.status(&dir, Tightenings::LookOnly)?;
    if status.state != TrustState::Missing {
        policy_file::load(&project::policy_path(&dir))?;
    }
    Ok(status)
}

fn summary(loaded: &Loaded, projects: &[ProjectStatus]) -> serde_json::Value {
    let policy = &loaded.policy;
    let rules = policy.rules().iter().zip(&loaded.inherited_from);
    let rules: Vec<_> = rules
        .map(|(rule, from)| json!({"id": rule.id, "locked": rule.locked, "inherited_from": from}))
        .collect();
    let projects: Vec<_> = projects
        .iter()
        .map(|status| json!({"project": status.dir, "state": status.state}))
        .collect();
    json!({
        "valid": true,
        "policy_id": policy.id(),
        "protocol": policy.protocol(),
        "policy_hash": policy.hash(),
        "rules": rules,
        "disabled": loaded.disabled,
        "diagnostics": loaded.warnings.list(),
        "overlays": projects,
    })
}

fn print(loaded: &Loaded) {
    let policy = &loaded.policy;
    ui::rendered_to_stderr(&loaded.warnings.render());
    say!(ui::GOOD, "valid", "{} {}", policy.hash(), policy.id());
    say!(
        "{}: {}, {}, {}",
        policy.protocol(),
        counted(policy.actors().len(), "actor"),
        counted(policy.resources().len(), "resource"),
        counted(policy.rules().len(), "rule")
    );
    let (locked, others): (Vec<_>, Vec<_>) = policy.rules().iter().partition(|rule| rule.locked);
    print_ids("locked:", locked.iter().map(|rule| &rule.id));
    print_ids("rules:", others.iter().map(|rule| &rule.id));
    print_ids("disabled:", loaded.disabled.iter());
}

fn print_ids<'i>(label: &str, ids: impl Iterator<Item = &'i String>) {
    let mut ids: Vec<_> = ids.map(String::as_str).collect();
    if ids.len() > MAX_NAMED {
        ids.truncate(MAX_NAMED);
        ids.push("…");
    }
    if !ids.is_empty() {
        say!(ui::DIM, label, "{}", ids.join(", "));
    }
}
