use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::files;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::policy_file::{self, Disk};
use interlock_host::project::{self, NoPolicy};
use interlock_host::trust::{self, ProjectStatus, Tightenings, TrustError, TrustState, TrustStore};
use interlock_ir::packs;
use serde_json::json;

use super::inputs::note_if_uncompiled;
use super::shared::confirm;
use crate::exit::{Exit, ResultExt};
use crate::{diff_report, ui};

/// Trust a project's policy, so that the hook applies it
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Run it yourself: the guard refuses it from inside an agent.\n\nExample:\n  interlock trust add"
)]
pub(crate) struct Args {
    /// The trust store [default: ~/.interlock/trusted.json]
    #[arg(long, value_name = "FILE", global = true)]
    store: Option<PathBuf>,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show what a project's policy changes, and trust it
    Add {
        /// The project or its policy file [default: the one found from here]
        path: Option<PathBuf>,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// List the trusted projects: ok, CHANGED or MISSING
    List {
        /// Write the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop trusting a project
    Remove {
        /// The project or its policy file [default: the one found from here]
        path: Option<PathBuf>,
    },
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let home = Home::find()?;
        let store = TrustStore::open(&self.store.unwrap_or_else(|| home.trust_store()))?;
        match self.action {
            Action::Add { path, yes } => {
                let dir = chosen_project(&store, &home, path.as_deref())?;
                add(&store, &dir, || confirm("Trust it?", yes))?;
            }
            Action::Remove { path } => {
                remove(&store, &chosen_project(&store, &home, path.as_deref())?)?;
            }
            Action::List { json: true } => list_as_json(&store)?,
            Action::List { json: false } => list(&store)?,
        }
        Ok(Exit::YES)
    }
}

/// How the nearest project that has a policy stands.
pub(super) fn nearest(store: &TrustStore, home: &Home) -> Result<Option<ProjectStatus>> {
    let Some(dir) = nearest_dir(store, home)? else {
        return Ok(None);
    };
    Ok(Some(store.status(&dir, Tightenings::LookOnly)?.0))
}

fn nearest_dir(store: &TrustStore, home: &Home) -> Result<Option<RealPath>> {
    let dirs = store.projects_above(&RealPath::current_dir()?, &RealPath::resolve(&home.user))?;
    Ok(dirs.into_iter().next())
}

fn chosen_project(store: &TrustStore, home: &Home, path: Option<&Path>) -> Result<RealPath> {
    if let Some(path) = path {
        return trust::project_of(path)
            .exit_no_if(|error| matches!(error, TrustError::NotAProjectPolicy(_)));
    }
    if let Some(dir) = nearest_dir(store, home)? {
        return Ok(dir);
    }
    Err(match project::find_policy(&RealPath::current_dir()?) {
        Err(missing) => Exit::NO.because_of(missing),
        Ok(_) => Exit::NO.because("this folder is in no project"),
    })
}

/// Trusts a project's policy. If that changes what is in force, it is shown and must be confirmed.
pub(super) fn add(
    store: &TrustStore,
    dir: &RealPath,
    confirm: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let path = project::policy_path(dir);
    let has_source = project::yaml_source(&path).is_some() || project::policy_crate(dir).is_some();
    if has_source && !path.exists() {
        return Err(Exit::NO.because_of(NoPolicy::Uncompiled(path)));
    }
    // What is shown and what is saved come from one reading of the file.
    let text = files::read_text(&path)?;
    note_if_uncompiled(&path);
    let loaded = policy_file::parse(&Disk, &path, &text)?;
    let hash = loaded.policy.hash();
    let trusted = store.last_in_force(dir)?;
    if trusted
        .as_ref()
        .is_none_or(|trusted| trusted.hash() != hash)
    {
        let (before, name) = match trusted {
            Some(trusted) => (trusted, "the version that you trusted"),
            None => (packs::ALLOW_REST.compile().policy, "no project policy"),
        };
        say!("{} against {name}:", path.display());
        diff_report::print_aside(&diff_report::compare(&before, &loaded.policy));
        confirm()?;
    }
    store.save(dir, &loaded, &text)?;
    say!(ui::GOOD, "trusted", "{} {hash}", path.display());
    Ok(())
}

fn remove(store: &TrustStore, dir: &RealPath) -> Result<()> {
    let shown = dir.display();
    if !store.remove(dir)? {
        return Err(Exit::NO.because(format!("{shown} is not trusted")));
    }
    say!(
        ui::GOOD,
        "removed",
        "{shown}; its rules no longer apply in the hook"
    );
    Ok(())
}

fn list(store: &TrustStore) -> Result<()> {
    if store.dirs().next().is_none() {
        say!("No project is trusted. Run `interlock trust add` in one.");
    }
    for dir in store.dirs() {
        let (status, _) = store.status(&RealPath::resolve(dir), Tightenings::LookOnly)?;
        let style = match status.state {
            TrustState::Trusted => ui::GOOD,
            _ => ui::WARN,
        };
        say!(
            style,
            &format!("{:<7}", status.state),
            "{}",
            project::policy_path(dir).display()
        );
    }
    Ok(())
}

fn list_as_json(store: &TrustStore) -> Result<()> {
    let mut rows = Vec::new();
    for dir in store.dirs() {
        let (status, policy) = store.status(&RealPath::resolve(dir), Tightenings::LookOnly)?;
        let hash = policy.as_ref().map(|policy| policy.hash());
        rows.push(json!({"project": dir, "state": status.state, "policy_hash": hash}));
    }
    ui::json(&rows);
    Ok(())
}
