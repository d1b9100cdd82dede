//! What `doctor` last found. Its probes leave records, so it is not asked on every look.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use interlock_agents::Agent;
use interlock_host::files::FileStamp;
use interlock_host::project;
use interlock_host::settings::{Settings, UserPolicy};
use interlock_ops::doctor::{self, Check};
use interlock_store::ledger::Integrity;
use interlock_store::ledger::follow::ChainState;

use crate::config::Config;

#[derive(Default)]
pub(crate) struct DoctorChecks(Mutex<State>);

#[derive(Default)]
struct State {
    found: Vec<Check>,
    last_asked: Option<(Instant, Inputs)>,
    is_running: bool,
}

/// What the findings depend on, as far as that is cheap to look at.
#[derive(PartialEq, Eq)]
struct Inputs {
    files: Vec<Option<FileStamp>>,
    is_ledger_broken: bool,
}

impl Inputs {
    fn now(config: &Config, settings: &Settings, integrity: Option<&Integrity>) -> Self {
        let home = &config.home;
        let root = project::root(&config.dir);
        let mut files = vec![
            home.settings(),
            home.policy(),
            home.pauses(),
            home.trust_store(),
            project::policy_path(&root),
        ];
        if let UserPolicy::Pinned(path) = &settings.policy {
            files.push(path.clone());
        }
        for (_, client) in Agent::clients() {
            for (_, path) in client.all_settings_files(home, &root) {
                files.push(path);
            }
        }
        Self {
            files: files.iter().map(|path| FileStamp::of(path)).collect(),
            is_ledger_broken: matches!(integrity, Some(Integrity::Broken { .. })),
        }
    }
}

impl DoctorChecks {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The last findings, which are empty until the first are in. If they are older than `max_age`,
    /// or their inputs have changed, `doctor` is asked again in the background.
    pub(crate) fn latest(
        self: &Arc<Self>,
        config: &Config,
        settings: &Settings,
        chain: &ChainState,
        max_age: Duration,
    ) -> Vec<Check> {
        // Telling `doctor` what is known of the chain spares it reading the whole ledger again.
        let integrity = match chain {
            ChainState::Checking => return self.state().found.clone(),
            ChainState::NoLedger => None,
            ChainState::Changed { last } => Some(Integrity::Intact {
                first: 1,
                last: *last,
            }),
            ChainState::Known(integrity) => Some(integrity.clone()),
        };
        let inputs = Inputs::now(config, settings, integrity.as_ref());
        let mut state = self.state();
        let is_fresh =
            |(when, then): &(Instant, Inputs)| when.elapsed() <= max_age && *then == inputs;
        if state.is_running || state.last_asked.as_ref().is_some_and(is_fresh) {
            return state.found.clone();
        }
        state.last_asked = Some((Instant::now(), inputs));
        state.is_running = true;
        let checks = Arc::clone(self);
        let settings = settings.clone();
        let dir = config.dir.clone();
        let options = doctor::Options {
            sidecar: config.sidecar.clone(),
            integrity,
        };
        std::thread::spawn(move || {
            let found = doctor::examine(&settings, &dir, &options);
            let mut state = checks.state();
            state.found = found;
            state.is_running = false;
        });
        state.found.clone()
    }
}
