use anyhow::Result;
use interlock_host::home::Home;
use interlock_agents::Agent;
use interlock_ops::doctor::Targets;
use interlock_ops::install::{self, Scope};
use interlock_host::trust::{State, TrustStore};
use interlock_ir::text::quoted_list;

use super::install_hook::How;
use super::shared::{confirm, one_of};
use crate::exit::Exit;

/// Install the hook for the agents that are here, trust this project's policy, and check the result
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits as `doctor` does.\n\nExample:\n  interlock setup --yes    # in a cloud sandbox's start-up script"
)]
pub struct Args {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Whose settings to put the hook in
    #[arg(long, default_value = "user", value_parser = one_of(Scope::names(), Scope::from_name))]
    scope: Scope,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let home = Home::find()?;
        let agents: Vec<_> = Agent::INSTALLABLE
            .into_iter()
            .filter(|agent| install::is_present(*agent, &home))
            .collect();
        if !agents.is_empty() {
            confirm(
                &format!(
                    "Install the hook for {}?",
                    quoted_list(agents.iter().map(|agent| agent.name()), "and")
                ),
                self.yes,
            )?;
        }
        let installed = How::in_scope(self.scope).apply(&agents, None)?;
        let store = TrustStore::open(&home.trust_store())?;
        if let Some(folder) = super::trust::nearest(&store, &home)?
            && store.overlay(&folder, false)?.state != State::Missing
        {
            super::trust::add(&store, &folder, self.yes)?;
        }
        say!();
        Ok(super::doctor::report(&Targets::default(), false)?.max(installed))
    }
}
