//! The ledger: numbered, hash-linked, MACed JSON Lines, with its head kept apart.
//!
//! Appenders take turns by locking the head. An append reads the head and writes one line, so it
//! costs the same however long the ledger is.

mod head;
mod key;
mod read;
mod record;
pub mod summary;
mod turn;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use self::head::Head;
pub use self::key::Key;
pub use self::read::{Integrity, Reader, segments};
pub use self::record::{Effect, Enforced, Entry, Kind, Record};
use self::turn::Turn;
use interlock_host::files::if_there;
use interlock_host::sys::{self, Inode};
use crate::{Error, IoContext, Result};

/// The format of records and of the head.
pub const VERSION: u32 = 1;
/// The size at which the current file is set aside and a new one begun.
const ROTATE_AT: u64 = 64 << 20;

/// When an append may return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// Once the record would survive the death of this process.
    Written,
    /// Once it would survive a power cut.
    Synced,
}

/// A ledger to append to, from any number of threads and processes.
pub struct Ledger {
    path: PathBuf,
    key_path: PathBuf,
    key: Key,
    rotate_at: u64,
    open: Mutex<Option<Files>>,
}

struct Files {
    head: File,
    log: Option<(File, Inode)>,
    /// The head as this process last wrote it, which saves parsing and checking it again.
    known: Option<(head::Bytes, Head)>,
}

const APPENDING: &str = "append to";

/// Whether this is a failed append, whose records the ledger has counted as lost.
pub fn is_failed_append(error: &Error) -> bool {
    matches!(
        error,
        Error::Io {
            action: APPENDING,
            ..
        }
    )
}

/// The file beside a ledger that says where it ends.
pub fn head_path(ledger: &Path) -> PathBuf {
    ledger.with_added_extension("head")
}

impl Ledger {
    /// Opens a ledger. The key is made only if there is no record that another key could have signed.
    pub fn open(path: &Path, key_path: &Path) -> Result<Self> {
        let key = match Key::read_if_there(key_path)? {
            Some(key) => key,
            // A racing process may have made the key, and then the first record, since it was looked for.
            None if path.metadata().is_ok_and(|found| found.len() > 0) => {
                Key::read_if_there(key_path)?.ok_or_else(|| {
                    let (key, ledger) = (key_path.display(), path.display());
                    Error::Unavailable(format!(
                        "the key {key} is missing; restore it, or move {ledger} and its head away to start afresh"
                    ))
                })?
            }
            None => Key::create(key_path)?,
        };
        Ok(Self {
            path: path.into(),
            key_path: key_path.into(),
            key,
            rotate_at: ROTATE_AT,
            open: Mutex::new(None),
        })
    }

    /// Sets the size at which a new file is begun.
    pub fn rotating_at(self, bytes: u64) -> Self {
        Self {
            rotate_at: bytes,
            ..self
        }
    }

    /// The current file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The key.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Every file that an agent must not reach.
    pub fn files(&self) -> Vec<PathBuf> {
        [self.key_path.clone(), head_path(&self.path)]
            .into_iter()
            .chain(segments(&self.path))
            .collect()
    }

    /// Makes the files if they are not there, so that a sandbox can hide them.
    pub fn prepare(&self) -> Result<()> {
        self.append_all(&[], Durability::Written)
    }

    /// Adds a record. If that fails, the next record to be written says so.
    pub fn append(&self, entry: &Entry<'_>, durability: Durability) -> Result<()> {
        self.append_all(std::slice::from_ref(entry), durability)
    }

    /// Adds several records in one turn.
    pub fn append_all(&self, entries: &[Entry<'_>], durability: Durability) -> Result<()> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let result = self.take_turn(&mut open, entries, durability);
        if result.is_err() {
            // Closing the head also releases its lock.
            *open = None;
        }
        result.doing(APPENDING, &self.path)
    }

    fn take_turn(
        &self,
        open: &mut Option<Files>,
        entries: &[Entry<'_>],
        durability: Durability,
    ) -> io::Result<()> {
        let (files, found) = loop {
            let files = match open {
                Some(files) => files,
                None => open.insert(Files {
                    head: open_private(&head_path(&self.path), false)?,
                    log: None,
                    known: None,
                }),
            };
            files.head.lock()?;
            let found = if_there(self.path.metadata())?;
            // After a rotation or a clean-up elsewhere, these handles lead to other files.
            let is_current = |(_, inode): &(File, Inode)| {
                found.as_ref().map(|now| sys::inode(now).id) == Some(inode.id)
            };
            let is_fresh = files.log.is_none();
            if is_fresh
                || files.log.as_ref().is_some_and(is_current)
                    && sys::inode(&files.head.metadata()?).links > 0
            {
                break (files, found);
            }
            *open = None;
        };
        Turn::begin(self, files, found.map_or(0, |found| found.len()))?
            .append(entries, durability)?;
        files.head.unlock()
    }
}

fn open_private(path: &Path, append: bool) -> io::Result<File> {
    let open = || {
        sys::private_file()
            .read(true)
            .write(true)
            .append(append)
            .create(true)
            .open(path)
    };
    if_there(open())?.map_or_else(
        || {
            sys::private_folder()
                .create(path.with_file_name(""))
                .and_then(|()| open())
        },
        Ok,
    )
}
