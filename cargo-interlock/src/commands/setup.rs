use anyhow::Result;
use interlock_agents::{Agent, SettingsScope};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::project;
use interlock_host::settings::Flags;
use interlock_host::trust::{TrustState, TrustStore};
use interlock_ir::text::quoted_list;
use interlock_ops::doctor::Options;
use interlock_ops::install::{HookChange, Installer, WriteMode};
use interlock_ops::trust::Trustee;

use super::shared::{confirm, load_settings, one_of};
use super::{doctor, install_hook, trust};
use crate::exit::Exit;

/// Install the hook for your agents, trust this project's policy, and check the result
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits as `doctor` does.\n\nExample:\n  interlock setup --yes    # in a cloud sandbox's start-up script"
)]
pub(crate) struct Args {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Whose settings to put the hook in
    #[arg(long, default_value = "user", value_parser = one_of(SettingsScope::names(), SettingsScope::from_name))]
    scope: SettingsScope,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let home = Home::find()?;
        let present = Agent::clients()
            .filter(|(_, client)| client.has_scope(self.scope) && client.is_present(&home));
        let agents: Vec<_> = present.map(|(agent, _)| agent).collect();
        if !agents.is_empty() {
            let names = quoted_list(agents.iter().map(|agent| agent.name()), "and");
            confirm(&format!("Install the hook for {names}?"), self.yes)?;
        }
        let installer = Installer {
            home: home.clone(),
            root: project::root(&RealPath::current_dir()?),
            scope: self.scope,
            file: None,
            change: HookChange::Ensure,
            mode: WriteMode::Write,
        };
        let installed = install_hook::install(&installer, &agents)?;

        let store = TrustStore::open(&home)?;
        // Any other is in force already, has no file to trust, or has one that `--yes` must not go back to. The checks below say what to do.
        if let Some(project) = trust::nearest(&store, &home)?
            && matches!(
                project.state,
                TrustState::Untrusted | TrustState::Unsigned | TrustState::Changed
            )
        {
            let trustee = Trustee {
                store: &store,
                settings: &load_settings(Flags::default())?,
            };
            trust::add(&trustee, &project.dir, || confirm("Trust it?", self.yes))?;
        }
        say!();
        let checks = doctor::examine(Flags::default(), &Options::default())?;
        doctor::print(&checks);
        Ok(doctor::exit(&checks).max(installed))
    }
}
