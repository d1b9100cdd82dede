//! Interlock's own files, each checked alone so that one's damage does not hide another's.

use std::path::PathBuf;

use interlock_host::files::{self, FileError, StateError};
use interlock_host::pauses;
use interlock_host::settings::{Settings, SettingsFile};
use interlock_host::trust::TrustStore;
use interlock_store::checkpoints::{CheckpointError, Checkpoints, Limits};
use interlock_store::reviews::{self, QueueError};

use super::check::{Check, Health, REPAIR};

/// One of the files in which Interlock keeps its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Store {
    Settings,
    Trust,
    Pauses,
    Reviews,
    Checkpoints,
}

/// Why a store cannot be used.
pub(super) enum Fault {
    /// It is not in its format, in this way.
    Damaged(String),
    /// A later release wrote it.
    Newer,
    /// It is out of reach, for this reason.
    Unusable(String),
}

impl From<StateError> for Fault {
    fn from(error: StateError) -> Self {
        match error {
            StateError::Damaged { why, .. } => Self::Damaged(why),
            StateError::Newer { .. } => Self::Newer,
            StateError::File(error) => Self::Unusable(error.to_string()),
        }
    }
}

impl From<QueueError> for Fault {
    fn from(error: QueueError) -> Self {
        match error {
            QueueError::Damaged { why, .. } => Self::Damaged(why),
            QueueError::Newer { .. } => Self::Newer,
            other => Self::Unusable(other.to_string()),
        }
    }
}

impl From<CheckpointError> for Fault {
    fn from(error: CheckpointError) -> Self {
        match error {
            CheckpointError::State(error) => error.into(),
            other => Self::Unusable(other.to_string()),
        }
    }
}

impl Store {
    pub(super) const ALL: [Self; 5] = [
        Self::Settings,
        Self::Trust,
        Self::Pauses,
        Self::Reviews,
        Self::Checkpoints,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Settings => "settings",
            Self::Trust => "trust store",
            Self::Pauses => "pauses",
            Self::Reviews => "review queue",
            Self::Checkpoints => "checkpoints",
        }
    }

    pub(super) fn path(self, settings: &Settings) -> PathBuf {
        match self {
            Self::Settings => settings.home.settings(),
            Self::Trust => settings.home.trust_store(),
            Self::Pauses => settings.home.pauses(),
            Self::Reviews => settings.reviews.clone(),
            Self::Checkpoints => Checkpoints::format_path(&settings.home),
        }
    }

    /// What a person must do again once it has been set aside.
    pub(super) fn to_redo(self) -> &'static str {
        match self {
            Self::Settings => {
                "run `interlock setup` to save the hooks' flags again, and put back any setting that you wrote by hand"
            }
            Self::Trust => "no project is trusted now; run `interlock trust add` in each one",
            Self::Pauses => {
                "every paused rule is back in force; `interlock pause` pauses one again"
            }
            Self::Reviews => {
                "its reviews and approvals are gone; a call that asks files a new review"
            }
            Self::Checkpoints => {
                "nothing is lost, since the file held only the version of the store"
            }
        }
    }

    /// Reads all of it.
    pub(super) fn try_out(self, settings: &Settings) -> Result<(), Fault> {
        match self {
            Self::Settings => drop(SettingsFile::read(&settings.home)?),
            Self::Trust => TrustStore::at(&self.path(settings), &Default::default())?.check()?,
            Self::Pauses => drop(pauses::active(&settings.home)?),
            Self::Reviews => reviews::check(&self.path(settings))?,
            Self::Checkpoints => {
                Checkpoints::open(&settings.home, Limits::default())?.check_writable()?
            }
        }
        Ok(())
    }

    pub(super) fn set_aside(self, settings: &Settings) -> Result<PathBuf, FileError> {
        match self {
            Self::Reviews => reviews::set_aside(&self.path(settings)),
            _ => files::set_aside(&self.path(settings)),
        }
    }

    fn finding(self, settings: &Settings, fault: Fault) -> Check {
        let (health, consequence) = match self {
            Self::Reviews => (Health::Degraded, "every ask that needs a review is denied"),
            Self::Checkpoints => (
                Health::Degraded,
                "no work is saved, so each call that may change a file asks first",
            ),
            _ => (Health::Unprotected, "every call is denied"),
        };
        let path = self.path(settings);
        let path = path.display();
        let (what, fix) = match fault {
            Fault::Damaged(why) => (format!("{path} is damaged ({why})"), REPAIR),
            Fault::Newer => (
                format!("{path} is from a newer Interlock"),
                "upgrade Interlock",
            ),
            Fault::Unusable(why) if self == Self::Checkpoints => (
                why,
                "make it a folder that you can write in, on a disk with room",
            ),
            Fault::Unusable(why) => (why, "make it a file that you can read and write"),
        };
        Check::new(health, self.name(), format!("{consequence}: {what}"), fix)
    }
}

pub(super) fn check(settings: &Settings) -> Vec<Check> {
    let mut checks = Vec::new();
    for store in Store::ALL {
        if let Err(fault) = store.try_out(settings) {
            checks.push(store.finding(settings, fault));
        }
    }
    if checks.is_empty() {
        let detail = "the settings, the trust store, the pauses, the review queue and the checkpoints can be read";
        checks.push(Check::well("stores", detail));
    }
    checks
}
