use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::home::Home;
use interlock_host::policy_file::{self, Disk};
use interlock_broker::{files, project};
use interlock_host::trust::{self, State, TrustStore};
use interlock_ir::packs;
use serde_json::json;

use crate::exit::Exit;
use crate::{diff_report, ui};

/// Trust a project's policy, so that the hook applies it
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Run it yourself: the guard refuses it from inside an agent.\n\nExample:\n  interlock trust add"
)]
pub struct Args {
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
    pub fn run(self) -> Result<Exit> {
        let home = Home::find()?;
        let store = TrustStore::open(&self.store.unwrap_or_else(|| home.trust_store()))?;
        let folder = |path: Option<PathBuf>| match path {
            Some(path) => Ok(trust::folder_of(&path)?),
            None => nearest(&store, &home)?.ok_or_else(|| {
                let missing = project::current_dir()
                    .and_then(|here| project::find_policy(&here))
                    .err();
                Exit::NO.because(
                    missing.map_or("this folder is in no project".into(), |error| {
                        error.to_string()
                    }),
                )
            }),
        };
        match self.action {
            Action::Add { path, yes } => add(&store, &folder(path)?, yes)?,
            Action::Remove { path } => {
                let folder = folder(path)?;
                if !store.remove(&folder)? {
                    return Err(Exit::NO.because(format!("{} is not trusted", folder.display())));
                }
                say!(
                    ui::GOOD,
                    "removed",
                    "{}; its rules no longer apply in the hook",
                    folder.display()
                );
            }
            Action::List { json } => list(&store, json)?,
        }
        Ok(Exit::YES)
    }
}

pub fn nearest(store: &TrustStore, home: &Home) -> Result<Option<PathBuf>> {
    Ok(store
        .folders_above(&project::current_dir()?, &project::resolve(&home.user))
        .into_iter()
        .next())
}

pub fn add(store: &TrustStore, folder: &Path, yes: bool) -> Result<()> {
    // What is shown and what is saved come from one reading of the file.
    let path = project::policy_path(folder);
    let text = files::read_text(&path)?;
    super::note_if_uncompiled(&path);
    let (loaded, trusted) = (
        policy_file::parse(&Disk, &path, &text)?,
        store.trusted(folder)?,
    );
    if trusted
        .as_ref()
        .is_none_or(|trusted| trusted.hash() != loaded.policy.hash())
    {
        say!(
            "{} against {}:",
            path.display(),
            if trusted.is_some() {
                "the version that you trusted"
            } else {
                "no project policy"
            }
        );
        let before = trusted.unwrap_or_else(|| packs::ALLOW_REST.compile().policy);
        diff_report::print_aside(&diff_report::compare(&before, &loaded.policy));
        super::shared::confirm("Trust it?", yes)?;
    }
    store.save(folder, &loaded, &text)?;
    say!(
        ui::GOOD,
        "trusted",
        "{} {}",
        path.display(),
        loaded.policy.hash()
    );
    Ok(())
}

fn list(store: &TrustStore, as_json: bool) -> Result<()> {
    let overlays = store
        .folders()
        .map(|folder| store.overlay(folder, false))
        .collect::<Result<Vec<_>, _>>()?;
    if as_json {
        let rows = overlays.iter().map(|found| json!({"project": found.folder, "state": found.state, "policy_hash": found.policy.as_ref().map(|policy| policy.hash())}));
        ui::json(&rows.collect::<Vec<_>>());
    } else if overlays.is_empty() {
        say!("No project is trusted. Run `interlock trust add` in one.");
    }
    for found in overlays.iter().filter(|_| !as_json) {
        say!(
            if found.state == State::Trusted {
                ui::GOOD
            } else {
                ui::WARN
            },
            &format!("{:<7}", found.state),
            "{}",
            project::policy_path(&found.folder).display()
        );
    }
    Ok(())
}
