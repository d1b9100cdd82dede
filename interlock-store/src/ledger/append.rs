//! Opening a ledger and appending to it.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use interlock_host::files::{IoContext, if_there};
use interlock_host::settings::{LedgerFiles, LedgerSetting};

use super::entry::Entry;
use super::error::LedgerError;
use super::key::Key;
use super::layout::{ROTATE_AT_BYTES, head_path, segments};
use super::lock::{Destination, Durability, Handles, LedgerLock};

/// A ledger to append to, from any number of threads and processes.
pub struct Ledger {
    destination: Destination,
    key_path: PathBuf,
    /// The project of each record that names none.
    repo: Option<PathBuf>,
    /// The files stay open between appends.
    handles: Mutex<Option<Handles>>,
}

impl Ledger {
    /// Opens a ledger. The key is made only if there is no record that another key could have signed.
    pub fn open(files: &LedgerFiles) -> Result<Self, LedgerError> {
        let destination = Destination {
            path: files.records.clone(),
            key: read_or_create_key(files)?,
            rotate_at: ROTATE_AT_BYTES,
        };
        Ok(Self {
            destination,
            key_path: files.key.clone(),
            repo: None,
            handles: Mutex::new(None),
        })
    }

    /// Opens the ledger in use, unless recording is off.
    pub fn open_if_on(setting: &LedgerSetting) -> Result<Option<Self>, LedgerError> {
        setting.files().map(Self::open).transpose()
    }

    /// As [`Self::open_if_on`], but does not begin the usual ledger before Interlock is set up.
    pub fn open_if_set_up(setting: &LedgerSetting) -> Result<Option<Self>, LedgerError> {
        setting.files_if_set_up().map(Self::open).transpose()
    }

    /// Sets the size at which a new file is begun.
    pub fn rotating_at(mut self, bytes: u64) -> Self {
        self.destination.rotate_at = bytes;
        self
    }

    /// Has each record that names no project name the one in this folder.
    #[must_use]
    pub fn in_repo(mut self, dir: &Path) -> Self {
        self.repo = Some(dir.into());
        self
    }

    /// The current file.
    pub fn path(&self) -> &Path {
        &self.destination.path
    }

    /// The key.
    pub fn key(&self) -> &Key {
        &self.destination.key
    }

    /// Every file that an agent must not reach.
    pub fn files(&self) -> Result<Vec<PathBuf>, LedgerError> {
        let mut files = vec![self.key_path.clone(), head_path(self.path())];
        files.extend(segments(self.path())?);
        Ok(files)
    }

    /// Makes the files if they are not there, so that a sandbox can hide them.
    pub fn prepare(&self) -> Result<(), LedgerError> {
        self.append_all(&[], Durability::Written)
    }

    /// Adds a record. If that fails, the next record to be written says so.
    pub fn append(&self, entry: &Entry<'_>, durability: Durability) -> Result<(), LedgerError> {
        self.append_all(std::slice::from_ref(entry), durability)
    }

    /// Adds several records, with no other appender's among them.
    pub fn append_all<'e>(
        &'e self,
        entries: &[Entry<'e>],
        durability: Durability,
    ) -> Result<(), LedgerError> {
        let mut entries = Cow::Borrowed(entries);
        if let Some(dir) = &self.repo {
            for entry in entries.to_mut() {
                entry.repo.get_or_insert_with(|| dir.to_string_lossy());
            }
        }
        let mut handles = self.handles.lock().unwrap_or_else(PoisonError::into_inner);
        let appended = self.lock_and_append(&mut handles, &entries, durability);
        appended.map_err(|cause| {
            // Closing the head also releases its lock.
            *handles = None;
            let path = self.path().into();
            LedgerError::Append { path, cause }
        })
    }

    fn lock_and_append(
        &self,
        open: &mut Option<Handles>,
        entries: &[Entry<'_>],
        durability: Durability,
    ) -> io::Result<()> {
        loop {
            let handles = match open {
                Some(handles) => handles,
                None => open.insert(Handles::open(self.path())?),
            };
            if let Some(lock) = LedgerLock::acquire(&self.destination, handles)? {
                return lock.append_and_release(entries, durability);
            }
            *open = None;
        }
    }
}

fn read_or_create_key(files: &LedgerFiles) -> Result<Key, LedgerError> {
    if let Some(key) = Key::read_if_there(&files.key)? {
        return Ok(key);
    }
    let found = if_there(files.records.metadata()).doing("read", &files.records)?;
    if found.is_none_or(|found| found.len() == 0) {
        return Key::create(&files.key);
    }
    // A racing process may have made the key, and then the first record, since it was looked for.
    Key::read_if_there(&files.key)?.ok_or_else(|| LedgerError::KeyMissing {
        key: files.key.clone(),
        records: files.records.clone(),
    })
}
