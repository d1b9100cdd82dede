//! What `doctor` last found. Its probes leave records, so it is not asked on every look.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use interlock_agents::Agent;
use interlock_host::files::FileStamp;
use interlock_host::project;
use interlock_ir::Hash;
use interlock_ops::doctor::{self, Check};
use interlock_store::ledger::Integrity;
use interlock_store::ledger::follow::ChainState;
use jiff::Timestamp;

use crate::error::Result;
use crate::visit::{AS_THE_HOOK, Visit};

#[derive(Default)]
pub(crate) struct DoctorChecks(Mutex<State>);

/// The checks of one run of `doctor`.
#[derive(Clone)]
pub(crate) struct Findings {
    pub(crate) checks: Vec<Check>,
    pub(crate) time: Timestamp,
}

#[derive(Default)]
struct State {
    /// With the inputs as they were when that run began.
    last: Option<(Findings, Inputs)>,
    is_running: bool,
}

/// What the findings depend on, as far as that is cheap to look at.
#[derive(PartialEq, Eq)]
struct Inputs {
    files: Vec<Option<FileStamp>>,
    /// The hash of what is in force, if that loads. It also changes when a pause runs out.
    epoch: Option<Hash>,
    is_ledger_broken: bool,
}

impl Inputs {
    fn now(visit: &Visit, integrity: Option<&Integrity>) -> Self {
        let config = &visit.app.config;
        let home = &config.home;
        let root = project::root(&config.dir);
        let mut files = vec![
            home.settings(),
            home.policy(),
            home.pauses(),
            home.trust_store(),
            project::policy_path(&root),
        ];
        for (_, client) in Agent::clients() {
            for (_, path) in client.all_settings_files(home, &root) {
                files.push(path);
            }
        }
        Self {
            files: files.iter().map(|path| FileStamp::of(path)).collect(),
            epoch: visit.in_force(&AS_THE_HOOK).ok().map(|found| found.hash()),
            is_ledger_broken: matches!(integrity, Some(Integrity::Broken { .. })),
        }
    }
}

impl DoctorChecks {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Drops the findings, so that the next look asks again.
    pub(crate) fn forget(&self) {
        self.state().last = None;
    }

    /// The last findings, unless their inputs have changed. If so, or if they are older than
    /// `max_age`, `doctor` is asked again in the background.
    pub(crate) fn latest(
        self: &Arc<Self>,
        visit: &Visit,
        chain: &ChainState,
        max_age: Duration,
    ) -> Result<Option<Findings>> {
        // Telling `doctor` what is known of the chain spares it reading the whole ledger again.
        let integrity = match chain {
            ChainState::Checking | ChainState::NoLedger => None,
            ChainState::Changed { last } => Some(Integrity::Intact {
                first: 1,
                last: *last,
            }),
            ChainState::Known(integrity) => Some(integrity.clone()),
        };
        let settings = visit.app.settings()?;
        let inputs = Inputs::now(visit, integrity.as_ref());
        let mut state = self.state();
        state.last.take_if(|(_, then)| *then != inputs);
        let found = state.last.as_ref().map(|(found, _)| found.clone());
        let age = |found: &Findings| Timestamp::now().duration_since(found.time).unsigned_abs();
        let is_fresh = found.as_ref().is_some_and(|found| age(found) <= max_age);
        if is_fresh || state.is_running || *chain == ChainState::Checking {
            return Ok(found);
        }
        state.is_running = true;
        let shared = Arc::clone(self);
        let config = &visit.app.config;
        let dir = config.dir.clone();
        let options = doctor::Options {
            sidecar: config.sidecar.clone(),
            integrity,
        };
        std::thread::spawn(move || {
            let time = Timestamp::now();
            let checks = doctor::examine(&settings, &dir, &options);
            *shared.state() = State {
                last: Some((Findings { checks, time }, inputs)),
                is_running: false,
            };
        });
        Ok(found)
    }
}
