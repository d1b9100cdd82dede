use std::path::PathBuf;

use anyhow::Result;
use interlock_agents::{Agent, SettingsScope};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::project;
use interlock_host::trust::TrustStore;
use interlock_ops::install::{
    FilterChange, HookChange, HookFlags, InstallError, Installer, Outcome, SettingChange, WriteMode,
};

use super::shared::one_of;
use super::trust;
use crate::exit::{self, Exit, ResultExt};
use crate::ui;

/// Put the hook in front of a coding agent's tool calls
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Run it yourself: the guard refuses it from inside an agent.
In the user's scope, --policy, --receipts and --key-file are also saved in ~/.interlock/settings.json.

Example:
  interlock install-hook --for claude-code
  interlock install-hook --for all --scope project --dry-run"
)]
pub(crate) struct Args {
    /// The agent
    #[arg(long = "for", value_name = "AGENT", required = true, value_delimiter = ',', value_parser = one_of(agent_names(), Choice::from_name))]
    agents: Vec<Choice>,
    /// The agent's settings file [default: its usual one for the scope]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Whose settings; cloud agents skip the user's
    #[arg(long, default_value = "user", value_parser = one_of(SettingsScope::names(), SettingsScope::from_name))]
    scope: SettingsScope,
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
    /// Leave out the filter that masks the output of failed and running commands
    #[arg(long)]
    no_filter: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove Interlock's hooks and filter, and nothing else
    #[arg(long)]
    uninstall: bool,
}

fn agent_names() -> impl Iterator<Item = &'static str> {
    Agent::installable().map(Agent::name).chain(["all"])
}

/// A value of `--for`.
#[derive(Clone, Copy, Debug)]
enum Choice {
    /// Each agent that has settings of the scope.
    All,
    One(Agent),
}

impl Choice {
    fn from_name(name: &str) -> Option<Self> {
        match name {
            "all" => Some(Self::All),
            _ => Agent::from_name(name).map(Self::One),
        }
    }

    fn agents(self, scope: SettingsScope) -> Vec<Agent> {
        match self {
            Self::All => {
                let clients = Agent::clients().filter(|(_, client)| client.has_scope(scope));
                clients.map(|(agent, _)| agent).collect()
            }
            Self::One(agent) => vec![agent],
        }
    }
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let choices = self.agents.iter();
        let agents: Vec<_> = choices
            .flat_map(|choice| choice.agents(self.scope))
            .collect();
        if self.settings.is_some() && agents.len() > 1 {
            return Err(Exit::USAGE.because("--settings is one agent's file, so give one agent"));
        }
        let change = if self.uninstall {
            HookChange::Remove
        } else {
            HookChange::Install(HookFlags {
                policy: self.policy,
                sidecar: self.sidecar,
                receipts: self.receipts,
                key_file: self.key_file,
                monitor: self.monitor,
                no_filter: self.no_filter,
            })
        };
        let installer = Installer {
            home: Home::find()?,
            root: project::root(&RealPath::current_dir()?),
            scope: self.scope,
            file: self.settings,
            change,
            mode: if self.dry_run {
                WriteMode::DryRun
            } else {
                WriteMode::Write
            },
        };
        let exit = install(&installer, &agents)?;
        if !self.uninstall {
            // The hook is in place whatever this finds, so an error is only the next thing to mend.
            let warning = trust_warning(&installer.home);
            if let Some(warning) = warning.unwrap_or_else(|error| Some(exit::message(&error))) {
                say!(ui::WARN, "  next:", "{warning}");
            }
        }
        Ok(exit)
    }
}

/// What keeps this project's policy from applying as it stands.
fn trust_warning(home: &Home) -> Result<Option<String>> {
    let store = TrustStore::open(home)?;
    Ok(trust::nearest(&store, home)?.and_then(|project| project.warning()))
}

/// Runs an installer, and says what it did.
pub(super) fn install(installer: &Installer, agents: &[Agent]) -> Result<Exit> {
    let installation = installer.run(agents).exit_no_if(InstallError::is_refusal)?;
    let mut exit = Exit::YES;
    for (agent, outcome) in installation.agents {
        match outcome {
            Ok(outcome) => {
                print_outcome(installer, agent, &outcome);
                print_filter(installer, agent, &outcome);
            }
            Err(error) => {
                exit::report(&error.into());
                exit = Exit::NO;
            }
        }
    }
    for change in installation.settings? {
        print_setting(installer, &change);
    }
    Ok(exit)
}

fn print_outcome(installer: &Installer, agent: Agent, outcome: &Outcome) {
    let edit = &outcome.edit;
    let path = edit.path.display().to_string();
    let (done, as_it_is) = match installer.change {
        HookChange::Remove => ("removed", "has no hook of ours"),
        HookChange::Install(_) | HookChange::Ensure => ("installed", "has the hook already"),
    };
    if edit.is_empty() {
        say!(ui::DIM, "unchanged", "{agent}: {path} {as_it_is}");
    } else if installer.mode == WriteMode::DryRun {
        let before = edit.before.as_deref().unwrap_or_default();
        ui::text_diff(before, &edit.after, [&path, &path]);
    } else {
        say!(
            ui::GOOD,
            done,
            "{agent}: {path}; restart the agent if it is running"
        );
        if let Some(flags) = &outcome.old_flags {
            note!("the hook that it replaces had {flags}");
        }
        if let Some(step) = outcome.next_step {
            say!(ui::WARN, "  next:", "{step}");
        }
    }
}

fn print_filter(installer: &Installer, agent: Agent, outcome: &Outcome) {
    let edit = outcome.filter_edit.as_ref().unwrap_or(&outcome.edit);
    let path = edit.path.display().to_string();
    match (&outcome.filter, installer.mode) {
        (FilterChange::Unchanged, _) => {}
        (FilterChange::LeftOut, _) => say!(
            ui::WARN,
            "  next:",
            "this file gets no output filter; on each machine, run `interlock install-hook --for {agent}`"
        ),
        (_, WriteMode::DryRun) => {
            if outcome.filter_edit.is_some() && !edit.is_empty() {
                let before = edit.before.as_deref().unwrap_or_default();
                ui::text_diff(before, &edit.after, [&path, &path]);
            }
        }
        (FilterChange::Installed { chained }, WriteMode::Write) => {
            say!(
                ui::GOOD,
                "installed",
                "{agent}: the output filter, in {path}"
            );
            for variable in chained {
                note!("the filter goes on to your own {variable}");
            }
        }
        (FilterChange::Removed, WriteMode::Write) => {
            say!(
                ui::GOOD,
                "removed",
                "{agent}: the output filter, from {path}"
            );
        }
    }
}

fn print_setting(
    installer: &Installer,
    SettingChange {
        flag,
        before,
        after,
    }: &SettingChange,
) {
    let file = installer.home.settings();
    let file = file.display();
    let (saved, cleared) = match installer.mode {
        WriteMode::Write => ("saved", "cleared"),
        WriteMode::DryRun => ("would save", "would clear"),
    };
    if let Some(before) = before {
        say!(ui::WARN, cleared, "{flag} {} in {file}", before.display());
    }
    if let Some(after) = after {
        say!(
            ui::GOOD,
            saved,
            "{flag} {} in {file}; every command, and every hook without that flag, follows it",
            after.display()
        );
    }
}
