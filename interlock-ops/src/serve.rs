//! Assembles the server of `interlock serve`.

use std::sync::Arc;

use interlock_broker::server::Server;
use interlock_host::files::{FileError, StateError};
use interlock_host::home::Home;
use interlock_host::in_force::{InForce, InForceError, LiveInForce, ProjectPolicies, in_force};
use interlock_host::paths::RealPath;
use interlock_host::places::Location;
use interlock_host::settings::{Flags, Settings};
use interlock_ir::Policy;
use interlock_store::ledger::{Ledger, LedgerError};

use crate::sidecar::{Controller, SettingsSource, Sidecar};

/// Why a server does not start. It never starts with fewer policies in their place.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    /// The current directory cannot be found.
    #[error(transparent)]
    File(#[from] FileError),
    /// The settings cannot be used.
    #[error(transparent)]
    Settings(#[from] StateError),
    /// It cannot be said what is in force.
    #[error(transparent)]
    InForce(#[from] InForceError),
    /// The ledger cannot be opened.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

/// A server, with the guard behind it.
pub struct Service {
    server: Arc<Server>,
    sidecar: Arc<Sidecar>,
}

impl Service {
    /// The service for the current directory.
    ///
    /// A policy among the flags decides plain requests alone. Otherwise every layer in force does.
    pub fn start(home: Home, flags: Flags) -> Result<Self, ServeError> {
        let settings = Settings::load(home.clone(), flags.clone())?;
        let location = Location::here(&home)?;
        let (projects, source) = match flags.policy {
            Some(_) => (
                ProjectPolicies::Omitted,
                SettingsSource::ServersPolicy(settings.clone()),
            ),
            None => (
                projects_to_follow(&settings, &location)?,
                SettingsSource::Afresh(home.clone(), flags.clone()),
            ),
        };
        let live = LiveInForce::following(home, flags, location, projects)?;
        let ledger = Ledger::open_if_on(&settings.ledger)?;
        Ok(Self::new(live, ledger, source))
    }

    /// A service that records nothing, in which this policy is the user's and never changes.
    pub fn fixed(settings: Settings, policy: Arc<Policy>) -> Self {
        let live = LiveInForce::fixed(InForce::only(policy));
        Self::new(live, None, SettingsSource::ServersPolicy(settings))
    }

    fn new(live: LiveInForce, ledger: Option<Ledger>, settings: SettingsSource) -> Self {
        let sidecar = Arc::new(Sidecar::new(settings));
        let server = Arc::new(Server::new(live, ledger, sidecar.clone()));
        Self { server, sidecar }
    }

    /// Its server.
    pub fn server(&self) -> &Arc<Server> {
        &self.server
    }

    /// Its face towards Pitot, which knows it by this id. Commands are taken to run in `dir`.
    pub fn pitot<'a>(&'a self, controller_id: &'a str, dir: RealPath) -> Controller<'a> {
        Controller::new(&self.server, &self.sidecar, controller_id, dir)
    }
}

/// The nearest project's file is followed by name. If it goes missing, as it may while git switches
/// branches, the last good policy then stays, and the project does not become one without a policy.
fn projects_to_follow(
    settings: &Settings,
    location: &Location,
) -> Result<ProjectPolicies, InForceError> {
    let found = in_force(settings, location, &ProjectPolicies::Nearest)?;
    let nearest = found
        .projects()
        .next()
        .filter(|layer| !layer.files.is_empty());
    Ok(match nearest.and_then(|layer| layer.owner.project()) {
        Some(dir) => ProjectPolicies::Project(dir.clone()),
        None => ProjectPolicies::Nearest,
    })
}
