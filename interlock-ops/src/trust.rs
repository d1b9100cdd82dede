//! A person's changes of trust. Each is in the ledger before it takes effect.

use std::path::Path;

use interlock_host::paths::RealPath;
use interlock_host::policy_file::Loaded;
use interlock_host::settings::Settings;
use interlock_host::trust::{TrustError, TrustStore};
use interlock_host::{signing, sys};
use interlock_store::ledger::{Durability, Entry, Event, Ledger, LedgerError, Trust, TrustChange};

/// Why trust was not changed.
#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    /// The store cannot be used.
    #[error(transparent)]
    Store(#[from] TrustError),
    /// The change could not be recorded.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

/// A trust store, with the ledger that its changes go to.
pub struct Trustee<'a> {
    /// The store.
    pub store: &'a TrustStore,
    /// The settings that name the ledger.
    pub settings: &'a Settings,
}

impl Trustee<'_> {
    /// Trusts the policy that was loaded from this text.
    pub fn add(&self, dir: &RealPath, loaded: Loaded, text: &str) -> Result<(), ChangeError> {
        self.record(
            TrustChange::Trusted,
            loaded.policy.hash().as_str(),
            Some(dir),
        )?;
        Ok(self.store.save(dir, loaded, text)?)
    }

    /// Stops trusting a project, and says whether it was trusted.
    pub fn remove(&self, dir: &RealPath) -> Result<bool, ChangeError> {
        if let Some(policy) = self.store.last_in_force(dir)? {
            self.record(TrustChange::Removed, policy.hash().as_str(), Some(dir))?;
        }
        Ok(self.store.remove(dir)?)
    }

    /// Trusts the policies that this public key signs.
    pub fn add_signer(&self, key: &str) -> Result<(), ChangeError> {
        self.record(TrustChange::Trusted, &signing::fingerprint(key), None)?;
        Ok(self.store.add_signer(key).map_err(TrustError::Store)?)
    }

    /// Stops following a key of the user's, and says whether it was one.
    pub fn remove_signer(&self, key: &str) -> Result<bool, ChangeError> {
        if !self.store.users_signers().any(|known| known == key) {
            return Ok(false);
        }
        self.record(TrustChange::Removed, &signing::fingerprint(key), None)?;
        self.store.remove_signer(key).map_err(TrustError::Store)?;
        Ok(true)
    }

    fn record(
        &self,
        change: TrustChange,
        subject: &str,
        dir: Option<&Path>,
    ) -> Result<(), LedgerError> {
        let Some(ledger) = Ledger::open_if_set_up(&self.settings.ledger)? else {
            return Ok(());
        };
        let mut entry = Entry::now(Event::Trust(Trust {
            change,
            subject: subject.into(),
            by: sys::account().into(),
        }));
        entry.repo = dir.map(Path::to_string_lossy);
        ledger.append(&entry, Durability::Synced)
    }
}
