//! How far one ledger has been acknowledged by one collector.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use interlock_host::files::{self, FormatV1, IoContext, StateError};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::sys;
use interlock_ir::Hash;
use serde::{Deserialize, Serialize};

use super::error::ExportError;
use super::otlp::Place;

#[derive(Default, Serialize, Deserialize)]
struct CursorFile {
    version: FormatV1,
    sent: Option<Place>,
}

/// A cursor that this process alone may move.
pub(super) struct Cursor {
    path: PathBuf,
    _lock: File,
}

fn path_of(home: &Home, ledger: &Path, endpoint: &str) -> Result<PathBuf, ExportError> {
    let ledger = RealPath::resolve_from_cwd(ledger)?;
    let name = Hash::of_value(&(ledger.to_string_lossy(), endpoint), &mut Vec::new());
    Ok(home.dir.join("cursors").join(&name.digits()[..16]))
}

/// A damaged cursor only means that records are sent again.
fn read(path: &Path) -> Result<Option<Place>, StateError> {
    match files::read_state::<CursorFile>(path) {
        Err(StateError::Damaged { .. }) => {
            std::fs::remove_file(path).doing("remove", path)?;
            Ok(None)
        }
        other => Ok(other?.sent),
    }
}

/// The number of the last record that a collector has acknowledged.
pub fn last_sent(home: &Home, ledger: &Path, endpoint: &str) -> Result<Option<u64>, ExportError> {
    Ok(read(&path_of(home, ledger, endpoint)?)?.map(|place| place.seq))
}

impl Cursor {
    pub(super) fn take(home: &Home, ledger: &Path, endpoint: &str) -> Result<Self, ExportError> {
        let path = path_of(home, ledger, endpoint)?;
        let lock_path = path.with_extension("sender");
        let made = sys::private_dir().create(path.with_file_name(""));
        let opened = made.and_then(|()| {
            sys::private_file()
                .create(true)
                .append(true)
                .open(&lock_path)
        });
        let lock = opened.doing("lock", &lock_path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(ExportError::Busy),
            other => other
                .map_err(std::io::Error::from)
                .doing("lock", &lock_path)?,
        }
        Ok(Self { path, _lock: lock })
    }

    pub(super) fn place(&self) -> Result<Option<Place>, StateError> {
        read(&self.path)
    }

    pub(super) fn move_to(&self, place: &Place) -> Result<(), StateError> {
        files::update_state(&self.path, |file: &mut CursorFile| {
            file.sent = Some(place.clone());
            Ok(())
        })
    }
}
