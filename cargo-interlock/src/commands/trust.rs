use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::home::Home;
use interlock_host::organisation::OrganisationSettings;
use interlock_host::paths::RealPath;
use interlock_host::policy_file::{self, Disk};
use interlock_host::project::{self, NoPolicy};
use interlock_host::settings::Flags;
use interlock_host::trust::{self, ProjectStatus, Tightenings, TrustError, TrustState, TrustStore};
use interlock_host::{files, signing};
use interlock_ir::packs;
use interlock_ops::trust::Trustee;
use serde_json::json;

use super::inputs::note_if_uncompiled;
use super::shared::{confirm, load_settings, open_signer};
use crate::exit::{Exit, ResultExt};
use crate::{diff_report, ui};

/// Trust a project's policy, so that the hook applies it
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Run it yourself: the guard refuses it from inside an agent.\n\nExample:\n  interlock trust add\n  interlock trust add --signer platform-team.pub"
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
        /// Trust every policy that the SSH key in this .pub file signs, in any clone
        #[arg(long, value_name = "FILE", conflicts_with = "path")]
        signer: Option<PathBuf>,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// List the trusted projects, each ok, CHANGED, OUTDATED or MISSING, and the trusted keys
    List {
        /// Write the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop trusting a project
    Remove {
        /// The project or its policy file [default: the one found from here]
        path: Option<PathBuf>,
        /// Stop following the SSH key in this .pub file
        #[arg(long, value_name = "FILE", conflicts_with = "path")]
        signer: Option<PathBuf>,
    },
    /// Sign a project's policy, so that it applies wherever the key is trusted
    Sign {
        /// The project or its policy file [default: the one found from here]
        path: Option<PathBuf>,
        /// The private SSH key
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// What the project is called in every clone [default: the address of its origin]
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
    },
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let settings = load_settings(Flags::default())?;
        let home = &settings.home;
        let path = self.store.unwrap_or_else(|| home.trust_store());
        let store = TrustStore::at(&path, &OrganisationSettings::read(home)?)?;
        let trustee = Trustee {
            store: &store,
            settings: &settings,
        };
        match self.action {
            Action::Add {
                signer: Some(file),
                yes,
                ..
            } => {
                let key = read_public_key(&file)?;
                let name = signing::fingerprint(&key);
                say!("{} holds the key {name}.", file.display());
                confirm("Trust every policy that it signs?", yes)?;
                trustee.add_signer(&key)?;
                say!(ui::GOOD, "trusted", "every policy that {name} signs");
            }
            Action::Add { path, yes, .. } => {
                let dir = chosen_project(&store, home, path.as_deref())?;
                add(&trustee, &dir, || confirm("Trust it?", yes))?;
            }
            Action::Remove {
                signer: Some(file), ..
            } => {
                let key = read_public_key(&file)?;
                let name = signing::fingerprint(&key);
                if !trustee.remove_signer(&key)? {
                    return Err(Exit::NO.because(format!("{name} is not among your own signers")));
                }
                say!(
                    ui::GOOD,
                    "removed",
                    "{name}; the versions that are in force stay so"
                );
            }
            Action::Remove { path, .. } => {
                remove(&trustee, &chosen_project(&store, home, path.as_deref())?)?;
            }
            Action::Sign { path, key, project } => {
                sign(
                    &chosen_project(&store, home, path.as_deref())?,
                    &key,
                    project,
                )?;
            }
            Action::List { json: true } => list_as_json(&store)?,
            Action::List { json: false } => list(&store)?,
        }
        Ok(Exit::YES)
    }
}

fn read_public_key(file: &Path) -> Result<String> {
    signing::public_key(&files::read_text(file)?).ok_or_else(|| {
        Exit::UNREADABLE.because(format!(
            "{} holds no SSH public key; give the file that ends in .pub",
            file.display()
        ))
    })
}

fn sign(dir: &RealPath, key: &Path, name: Option<String>) -> Result<()> {
    let path = project::policy_path(dir);
    note_if_uncompiled(&path);
    let policy = policy_file::load(&path)?.policy;
    let signed = trust::sign(dir, name, &policy, &open_signer(key)?)?;
    say!(
        ui::GOOD,
        "signed",
        "{} as the newest policy of {}",
        signed.policy,
        signed.project
    );
    say!(
        "Commit {} with it.",
        ui::short(&trust::signature_path(dir)).display()
    );
    Ok(())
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
    trustee: &Trustee<'_>,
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
    let hash = *loaded.policy.hash();
    let trusted = match trustee.store.status(dir, Tightenings::LookOnly)? {
        (status, newer) if status.state == TrustState::Outdated => newer,
        _ => trustee.store.last_in_force(dir)?,
    };
    if trusted
        .as_ref()
        .is_none_or(|trusted| *trusted.hash() != hash)
    {
        let (before, name) = match trusted {
            Some(trusted) => (trusted, "the version that you trusted"),
            None => (packs::ALLOW_REST.compile().policy, "no project policy"),
        };
        say!("{} against {name}:", path.display());
        diff_report::print_aside(&diff_report::compare(&before, &loaded.policy));
        confirm()?;
    }
    trustee.add(dir, loaded, &text)?;
    say!(ui::GOOD, "trusted", "{} {hash}", path.display());
    Ok(())
}

fn remove(trustee: &Trustee<'_>, dir: &RealPath) -> Result<()> {
    let shown = dir.display();
    if !trustee.remove(dir)? {
        return Err(Exit::NO.because(format!("{shown} is not trusted")));
    }
    let store = TrustStore::at(
        trustee.store.path(),
        &OrganisationSettings::read(&trustee.settings.home)?,
    )?;
    match store.status(dir, Tightenings::LookOnly)?.1 {
        None => say!(
            ui::GOOD,
            "removed",
            "{shown}; its rules no longer apply in the hook"
        ),
        Some(_) => say!(
            ui::WARN,
            "removed",
            "{shown}, but its rules still apply, since a trusted key has signed them"
        ),
    }
    Ok(())
}

fn list(store: &TrustStore) -> Result<()> {
    if store.dirs().next().is_none() {
        say!(
            "No project is trusted yet. Run `interlock trust add` in one. A signed one is listed after its first tool call."
        );
    }
    for dir in store.dirs() {
        let (status, _) = store.status(&RealPath::resolve(dir), Tightenings::LookOnly)?;
        let style = match status.state {
            TrustState::Trusted => ui::GOOD,
            _ => ui::WARN,
        };
        say!(
            style,
            &format!("{:<8}", status.state),
            "{}",
            project::policy_path(dir).display()
        );
    }
    for key in store.users_signers() {
        say!(ui::GOOD, "signer  ", "{}", signing::fingerprint(key));
    }
    for key in store.organisations_signers() {
        say!(
            ui::GOOD,
            "signer  ",
            "{}, the organisation's",
            signing::fingerprint(key)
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
