//! What all requests share.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use interlock_agents::transcripts::Transcripts;
use interlock_host::files::StateError;
use interlock_host::settings::Settings;
use interlock_ops::report;
use interlock_store::ledger::follow::Follower;

use crate::checks::DoctorChecks;
use crate::config::Config;
use crate::lock::Lock;

/// The most bytes of the newest transcripts that are held in memory.
const MAX_TRANSCRIPT_BYTES: u64 = 32 << 20;

pub(crate) struct App {
    pub(crate) config: Config,
    pub(crate) address: SocketAddr,
    pub(crate) checks: Arc<DoctorChecks>,
    lock: Mutex<Lock>,
    follower: Mutex<Option<Arc<Follower>>>,
    transcripts: Mutex<Transcripts>,
    saving: Mutex<()>,
}

/// A request that panics must not take the others with it.
fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl App {
    pub(crate) fn new(config: Config, address: SocketAddr, lock: Lock) -> Self {
        let transcripts = Transcripts::new(config.transcripts.clone(), MAX_TRANSCRIPT_BYTES);
        Self {
            config,
            address,
            checks: Arc::default(),
            lock: Mutex::new(lock),
            follower: Mutex::new(None),
            transcripts: Mutex::new(transcripts),
            saving: Mutex::new(()),
        }
    }

    /// The user's settings as they are now, under the console's flags.
    pub(crate) fn settings(&self) -> Result<Settings, StateError> {
        Settings::load(self.config.home.clone(), self.config.flags.clone())
    }

    /// The ledger to show. When the settings come to name another, that one is read from its start.
    pub(crate) fn ledger(&self) -> Result<Arc<Follower>, StateError> {
        let Config {
            home,
            flags,
            receipts_head,
            ..
        } = &self.config;
        let source = report::source(home, flags.receipts.clone(), flags.key_file.clone())?;
        let mut follower = hold(&self.follower);
        follower.take_if(|follower| *follower.source() != source);
        let begin = || Arc::new(Follower::new(source, receipts_head.clone()));
        Ok(Arc::clone(follower.get_or_insert_with(begin)))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Lock> {
        hold(&self.lock)
    }

    pub(crate) fn transcripts(&self) -> MutexGuard<'_, Transcripts> {
        hold(&self.transcripts)
    }

    /// Held while a policy is compared with its file and saved, so that two saves cannot cross.
    pub(crate) fn saving(&self) -> MutexGuard<'_, ()> {
        hold(&self.saving)
    }
}
