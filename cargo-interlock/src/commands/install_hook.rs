use std::path::PathBuf;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_broker::{IoContext, policy_file, programs, project};
use interlock_agents::Agent;
use interlock_ops::install::{self, HookCommand, Scope};
use interlock_host::trust::TrustStore;

use super::shared::one_of;
use crate::exit::{self, Exit};
use crate::ui;

/// Put the hook in front of a coding agent's tool calls
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Run it yourself: the guard refuses it from inside an agent.

Example:
  interlock install-hook --for claude-code
  interlock install-hook --for all --scope project --dry-run"
)]
pub struct Args {
    /// The agent
    #[arg(long = "for", value_name = "AGENT", required = true, value_delimiter = ',', value_parser = one_of(agent_names(), agents))]
    agents: Vec<Vec<Agent>>,
    /// The agent's settings file [default: its usual one for the scope]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    how: How,
}

fn agent_names() -> impl Iterator<Item = &'static str> {
    Agent::INSTALLABLE
        .map(Agent::name)
        .into_iter()
        .chain(["all"])
}

fn agents(name: &str) -> Option<Vec<Agent>> {
    Some(Agent::from_name(name).map_or(Agent::INSTALLABLE.into(), |agent| vec![agent]))
}

#[derive(Debug, clap::Args)]
pub struct How {
    /// Whose settings; cloud agents skip the user's
    #[arg(long, default_value = "user", value_parser = one_of(Scope::names(), Scope::from_name))]
    scope: Scope,
    /// Pin this file as the user's policy
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Decide through `interlock serve` on this socket
    #[arg(long, value_name = "PATH")]
    sidecar: Option<PathBuf>,
    /// The ledger
    #[arg(long, value_name = "FILE")]
    receipts: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Record what would happen, and never block
    #[arg(long)]
    monitor: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove Interlock's hooks, and nothing else
    #[arg(long)]
    uninstall: bool,
    /// Whether a hook that is there already keeps its flags.
    #[arg(skip)]
    keeps_flags: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let agents = self.agents.concat();
        if self.settings.is_some() && agents.len() > 1 {
            return Err(Exit::USAGE.because("--settings is one agent's file, so give one agent"));
        }
        let exit = self.how.apply(&agents, self.settings)?;
        if !self.how.uninstall {
            // The hook is in place whatever this finds, and `doctor` reports a store that cannot be read.
            unsettled_policy()
                .ok()
                .flatten()
                .inspect(|warning| say!(ui::WARN, "  next:", "{warning}"));
        }
        Ok(exit)
    }
}

impl How {
    /// For a command that has no flags for the hook, and so changes none.
    pub fn in_scope(scope: Scope) -> Self {
        Self {
            scope,
            policy: None,
            sidecar: None,
            receipts: None,
            key_file: None,
            monitor: false,
            dry_run: false,
            uninstall: false,
            keeps_flags: true,
        }
    }

    /// One agent that cannot be configured does not keep the others from it.
    pub fn apply(&self, agents: &[Agent], settings: Option<PathBuf>) -> Result<Exit> {
        let (home, here) = (Home::find()?, project::current_dir()?);
        if !self.uninstall {
            self.policy
                .as_deref()
                .map(policy_file::load)
                .transpose()
                .map_err(|error| Exit::NO.because(error.to_string()))?;
        }
        if !self.uninstall && !self.dry_run {
            install::prepare_home(&home, self.receipts.as_deref(), self.key_file.as_deref())?;
        }
        let mut exit = Exit::YES;
        for &agent in agents {
            let path = settings.clone().unwrap_or_else(|| {
                install::settings_files(agent, self.scope, &home, project::root(&here))
                    .swap_remove(0)
            });
            if let Err(error) = self.configure(agent, path) {
                exit::report(&error);
                exit = Exit::NO;
            }
        }
        Ok(exit)
    }

    fn configure(&self, agent: Agent, path: PathBuf) -> Result<()> {
        let earlier = install::command_in(agent, &path)
            .map(|command| command.chosen())
            .unwrap_or_default();
        let kept = if self.keeps_flags { &earlier[..] } else { &[] };
        let command = (!self.uninstall)
            .then(|| self.command(agent, kept))
            .transpose()?;
        let edit = install::edit(agent, &path, command.as_ref())?;
        let shown = path.display().to_string();
        if edit.is_empty() {
            say!(
                ui::DIM,
                "unchanged",
                "{agent}: {shown} {}",
                if self.uninstall {
                    "has no hook of ours"
                } else {
                    "has the hook already"
                }
            );
        } else if self.dry_run {
            ui::text_diff(
                edit.before.as_deref().unwrap_or_default(),
                &edit.after,
                [&shown, &shown],
            );
        } else {
            edit.apply()?;
            say!(
                ui::GOOD,
                if self.uninstall {
                    "removed"
                } else {
                    "installed"
                },
                "{agent}: {shown}; restart the agent if it is running"
            );
            if !earlier.is_empty() && command.is_some_and(|command| command.chosen() != earlier) {
                note!(
                    "the hook that it replaces had {}",
                    install::quoted(&earlier)
                );
            }
            install::next_step(agent, self.scope)
                .filter(|_| !self.uninstall)
                .inspect(|step| say!(ui::WARN, "  next:", "{step}"));
        }
        Ok(())
    }

    fn command(&self, agent: Agent, kept: &[String]) -> Result<HookCommand> {
        // A project's settings are for every clone, so they name no path on this machine.
        let main = if self.scope == Scope::Project {
            None
        } else {
            Some(main_program()?)
        };
        let mut words = match main
            .as_deref()
            .and_then(|main| programs::beside(main, programs::HOOK))
        {
            Some(hook) => vec![text(hook)?],
            None => vec![
                text(main.unwrap_or_else(|| programs::MAIN.into()))?,
                "hook".into(),
            ],
        };
        words.extend(["--agent".into(), agent.name().into()]);
        for (flag, path) in [
            ("--policy", &self.policy),
            ("--sidecar", &self.sidecar),
            ("--receipts", &self.receipts),
            ("--key-file", &self.key_file),
        ] {
            let Some(path) = path else { continue };
            let is_pack = path
                .to_string_lossy()
                .starts_with(interlock_ir::packs::PREFIX);
            words.extend([
                flag.into(),
                text(if is_pack {
                    path.clone()
                } else {
                    std::path::absolute(path).doing("find", path)?
                })?,
            ]);
        }
        words.extend_from_slice(kept);
        words.extend(self.monitor.then(|| "--monitor".into()));
        words.extend((self.scope == Scope::Managed).then(|| "--managed".into()));
        Ok(HookCommand { words })
    }
}

/// What keeps this project's policy from applying as it stands.
fn unsettled_policy() -> Result<Option<String>> {
    let home = Home::find()?;
    let store = TrustStore::open(&home.trust_store())?;
    let overlay = super::trust::nearest(&store, &home)?
        .map(|folder| store.overlay(&folder, false))
        .transpose()?;
    Ok(overlay.and_then(|overlay| overlay.warning()))
}

fn text(path: PathBuf) -> Result<String> {
    path.into_os_string().into_string().map_err(|path| {
        Exit::NO.because(format!(
            "{} is not UTF-8, which settings must be",
            path.display()
        ))
    })
}

/// This program, by the name on `PATH` if that leads to it: a package manager keeps such a link across upgrades.
fn main_program() -> Result<PathBuf> {
    let own = std::env::current_exe().doing("find", "this program")?;
    let real = programs::beside(&own, programs::MAIN).unwrap_or(own);
    let folders =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
    let mut links = folders
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(real.file_name().unwrap_or_default()));
    Ok(links
        .find(|link| link.canonicalize().is_ok_and(|target| target == real))
        .unwrap_or(real))
}
