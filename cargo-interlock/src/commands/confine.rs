//! The flags of the commands that confine, and the policies and options that they stand for.

use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::home::Home;
use interlock_store::ledger::Ledger;
use interlock_host::policy_file::{self, Loaded};
use interlock_sandbox::{INSIDE, Options};
use interlock_broker::{IoContext, project};
use interlock_ir::Policy;

use super::shared::LedgerArgs;
use crate::exit::Exit;

/// What to confine a command with.
#[derive(Debug, clap::Args)]
pub struct ConfineArgs {
    /// The project's policy [default: .interlock/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Whose rules apply
    #[arg(long, default_value = interlock_ir::AGENT)]
    pub actor: String,
    /// Another folder that may be written, as far as the policies permit
    #[arg(long, value_name = "DIR")]
    writable: Vec<PathBuf>,
    /// Cut the network off
    #[arg(long)]
    no_network: bool,
    /// Sign a record of each publish with this SSH key, for the gate
    #[arg(long, value_name = "KEY")]
    pub sign: Option<PathBuf>,
}

/// The policies that apply here, with all else that a plan needs.
pub struct Confinement {
    pub project: Loaded,
    user: Option<Loaded>,
    pub options: Options,
    pub home: Home,
}

impl ConfineArgs {
    pub fn load(&self) -> Result<Confinement> {
        let (home, here) = (Home::find()?, project::current_dir()?);
        let path = super::policy_path(self.policy.clone())?;
        let project = policy_file::load(&path)?;
        if let Some(problem) = super::explain::unknown_actor(&project.policy, &self.actor) {
            return Err(Exit::NO.because(problem));
        }
        let user = policy_file::load_from(&policy_file::Disk, &home.policy())?;
        // The user's policy is about the agent, and would deny any other actor everything.
        let user = user.filter(|user| user.policy.actors().contains(&self.actor));
        let own_file = Some(project::normalize(&here.join(&path))).filter(|file| file.is_file());
        let parents = project
            .parents
            .iter()
            .chain(user.iter().flat_map(|user| &user.parents))
            .cloned();
        let linked_user_policy = user.as_ref().map(|_| project::resolve(&home.policy()));
        let options = Options {
            root: project::root(&here).into(),
            actor: self.actor.clone(),
            writable: self
                .writable
                .iter()
                .map(|folder| folder.canonicalize().doing("open", folder))
                .collect::<Result<_, _>>()?,
            policy_files: own_file
                .into_iter()
                .chain(parents)
                .chain(linked_user_policy)
                .collect(),
            secret_files: self
                .sign
                .iter()
                .map(|key| project::resolve(&here.join(key)))
                .collect(),
            no_network: self.no_network,
            ..Options::default()
        };
        if options.root.parent().is_none()
            || project::resolve(&home.user).starts_with(&options.root)
        {
            let root = options.root.display();
            return Err(Exit::NO.because(format!(
                "{root} would be writable, and it holds your home folder; start in a project's folder"
            )));
        }
        // Each would cover a folder that the sandbox supplies itself.
        let is_systems = |folder: &&PathBuf| {
            Path::new(INSIDE).starts_with(folder) || folder.starts_with("/proc")
        };
        if let Some(folder) = options.writable.iter().find(is_systems) {
            let folder = folder.display();
            return Err(Exit::NO.because(format!(
                "{folder} cannot be made writable; name the folders that need it"
            )));
        }
        Ok(Confinement {
            project,
            user,
            options,
            home,
        })
    }
}

impl Confinement {
    pub fn policies(&self) -> Vec<&Policy> {
        [&self.project]
            .into_iter()
            .chain(&self.user)
            .map(|loaded| &loaded.policy)
            .collect()
    }

    /// Opens the ledger, and keeps its files from whatever is confined.
    pub fn open_ledger(&mut self, args: &LedgerArgs) -> Result<Option<Ledger>> {
        let ledger = args.open()?;
        if let Some(ledger) = ledger
            .as_ref()
            .filter(|_| args.receipts.is_some() || args.key_file.is_some())
        {
            ledger.prepare()?;
            let here = project::current_dir()?;
            self.options.secret_files.extend(
                ledger
                    .files()
                    .iter()
                    .map(|file| project::resolve(&here.join(file))),
            );
        }
        Ok(ledger)
    }
}
