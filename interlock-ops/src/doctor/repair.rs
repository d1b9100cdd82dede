//! `doctor --repair`: sets damaged files aside, and clears away what failed generators left.

use std::path::{Path, PathBuf};

use interlock_broker::generate;
use interlock_host::files;
use interlock_host::home::Home;
use interlock_host::settings::{Flags, LedgerFiles, Settings, SettingsFile};
use interlock_store::ledger::{Integrity, Ledger, LedgerError};
use serde::Serialize;

use super::ledger::{self, State};
use super::stores::{Fault, Store};

/// One thing that a repair did, or could not do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Repair {
    /// A damaged file was renamed.
    SetAside {
        /// Where it was.
        path: PathBuf,
        /// Where it is now, followed by the files that belong to it.
        kept: Vec<PathBuf>,
        /// What a person must do again.
        next: &'static str,
    },
    /// A generator's private copy was deleted.
    Removed {
        /// Where it was.
        path: PathBuf,
    },
    /// A step failed. The others were still tried.
    Failed {
        /// Why.
        error: String,
    },
}

impl Repair {
    fn failed(error: impl ToString) -> Self {
        let error = error.to_string();
        Self::Failed { error }
    }
}

/// Repairs what can be repaired. No damaged file is deleted, and none from a newer release is touched.
pub fn repair(home: &Home) -> Vec<Repair> {
    // This comes first, since the rest may need the room.
    let mut repairs = match generate::remove_leftovers(home) {
        Ok(paths) => paths
            .into_iter()
            .map(|path| Repair::Removed { path })
            .collect(),
        Err(error) => vec![Repair::failed(error)],
    };
    // No setting moves a store, so each is found even while the settings are damaged.
    let usual = Settings::new(home.clone(), Flags::default(), SettingsFile::default());
    for store in Store::ALL {
        if let Err(Fault::Damaged(_)) = store.try_out(&usual) {
            repairs.push(match store.set_aside(&usual) {
                Ok(kept) => set_aside(&store.path(&usual), vec![kept], store.to_redo()),
                Err(error) => Repair::failed(error),
            });
        }
    }
    // While the settings cannot be read, the ledger in use is not known. The checks say why.
    if let Ok(settings) = Settings::load(home.clone(), Flags::default())
        && let Some(files) = settings.ledger.files()
        && let Err(error) = repair_ledger(files, &mut repairs)
    {
        repairs.push(Repair::failed(error));
    }
    repairs
}

fn set_aside(path: &Path, kept: Vec<PathBuf>, next: &'static str) -> Repair {
    let path = path.into();
    Repair::SetAside { path, kept, next }
}

fn repair_ledger(files: &LedgerFiles, repairs: &mut Vec<Repair>) -> Result<(), LedgerError> {
    match State::of(files)? {
        State::KeyMissing
        | State::Read {
            integrity: Integrity::Broken { .. },
            ..
        } => {}
        State::KeyDamaged => {
            let kept = vec![files::set_aside(&files.key)?];
            repairs.push(set_aside(&files.key, kept, "a new key takes its place"));
        }
        State::Newer | State::NotSetUp | State::Empty | State::Read { .. } => return Ok(()),
    }
    let kept = ledger::set_aside(&files.records)?;
    if !kept.is_empty() {
        let next = "a new ledger begins; keep the old one as evidence, and restart any `interlock serve` or `interlock run`";
        repairs.push(set_aside(&files.records, kept, next));
    }
    // Without a key the hook would take Interlock as never set up, and record nothing.
    Ledger::open(files)?;
    Ok(())
}
