//! Choosing a ledger to read, verifying it, and adding it up.

use std::path::{Path, PathBuf};

use interlock_host::files::StateError;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::settings::{Flags, LedgerFiles, Settings, SettingsFile};
use interlock_store::ledger::follow::LedgerSource;
use interlock_store::ledger::summary::Summary;
use interlock_store::ledger::{self, Integrity, Key, LedgerError, Reader};
use jiff::Timestamp;

/// A ledger's chain, and what its records add up to.
#[derive(Debug)]
pub struct Report {
    /// What is known of the whole chain.
    pub chain: Integrity,
    /// The totals of the records that were counted.
    pub summary: Summary,
}

/// The ledger that a command line names for reading, or else the one in use.
///
/// A named ledger may be a stranger's, and would look broken under the user's key. So unless a key
/// is named too, it is verified only if it is one of the user's own.
pub fn source(
    home: &Home,
    records: Option<PathBuf>,
    key: Option<PathBuf>,
) -> Result<LedgerSource, StateError> {
    let Some(records) = records else {
        let flags = Flags {
            key_file: key,
            ..Flags::default()
        };
        let files = files_of(&Settings::load(home.clone(), flags)?);
        return Ok(LedgerSource {
            records: files.records,
            key: Some(files.key),
        });
    };
    let key = match key {
        Some(key) => Some(key),
        None => own_key_of(home, &records)?,
    };
    Ok(LedgerSource { records, key })
}

fn own_key_of(home: &Home, records: &Path) -> Result<Option<PathBuf>, StateError> {
    let named = RealPath::resolve_from_cwd(records)?;
    // The usual ledger stays the user's own after the settings have named another.
    for file in [SettingsFile::read(home)?, SettingsFile::default()] {
        let own = files_of(&Settings::new(home.clone(), Flags::default(), file));
        if RealPath::resolve(&own.records) == named {
            return Ok(Some(own.key));
        }
    }
    Ok(None)
}

fn files_of(settings: &Settings) -> LedgerFiles {
    let files = settings.ledger.files();
    files.expect("only a flag turns recording off").clone()
}

/// A reader at the ledger's start, which checks the chain if there is a key.
pub(crate) fn reader(source: &LedgerSource) -> Result<Reader, LedgerError> {
    // If there is no ledger at all, the error should say that, and not that its key is missing.
    let key = match &source.key {
        Some(key) if ledger::is_begun(&source.records)? => Some(Key::read(key)?),
        Some(key) => Key::read_if_there(key)?,
        None => None,
    };
    Ok(Reader::new(&source.records, key))
}

/// Checks the whole chain, and counts the records from `since` on.
pub fn read(source: &LedgerSource, since: Timestamp) -> Result<Report, LedgerError> {
    let mut reader = reader(source)?;
    let mut summary = Summary::default();
    let chain = reader.advance(|record| {
        if record.entry.time >= since {
            summary.add(&record.entry);
        }
    })?;
    summary.lost += reader.pending_losses();
    Ok(Report { chain, summary })
}
