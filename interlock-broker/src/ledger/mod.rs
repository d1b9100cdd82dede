//! The ledger: numbered, hash-linked, MACed JSON Lines, with its head kept apart.
//!
//! Appenders take turns by locking the head. An append reads the head and writes one line, so it
//! costs the same however long the ledger is.

mod head;
mod key;
mod read;
mod record;
pub mod summary;

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use self::head::Head;
pub use self::key::Key;
pub use self::read::{Integrity, Reader, segments};
pub use self::record::{Effect, Enforced, Entry, Kind, Record};
use crate::files::{LONGEST_LINE, if_there};
use crate::sys::{self, Inode};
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
    matches!(error, Error::Io { action: APPENDING, .. })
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
        Ok(Self { path: path.into(), key_path: key_path.into(), key, rotate_at: ROTATE_AT, open: Mutex::new(None) })
    }

    /// Sets the size at which a new file is begun.
    pub fn rotating_at(self, bytes: u64) -> Self {
        Self { rotate_at: bytes, ..self }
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
        [self.key_path.clone(), head_path(&self.path)].into_iter().chain(segments(&self.path)).collect()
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

    fn take_turn(&self, open: &mut Option<Files>, entries: &[Entry<'_>], durability: Durability) -> io::Result<()> {
        let (files, found) = loop {
            let files = match open {
                Some(files) => files,
                None => {
                    open.insert(Files { head: open_private(&head_path(&self.path), false)?, log: None, known: None })
                }
            };
            files.head.lock()?;
            let found = if_there(self.path.metadata())?;
            // After a rotation or a clean-up elsewhere, these handles lead to other files.
            let is_current =
                |(_, inode): &(File, Inode)| found.as_ref().map(|now| sys::inode(now).id) == Some(inode.id);
            let is_fresh = files.log.is_none();
            if is_fresh || files.log.as_ref().is_some_and(is_current) && sys::inode(&files.head.metadata()?).links > 0 {
                break (files, found);
            }
            *open = None;
        };
        let mut turn = Turn::begin(self, files, found.map_or(0, |found| found.len()))?;
        if let Err(error) = turn.write(entries, durability) {
            turn.head.lost += entries.len() as u64;
            // The head is overwritten in place, which needs no space on a full disk. One that
            // this key cannot read may be another key's, and stays.
            if !turn.is_new_head || turn.length == 0 {
                _ = turn.save_head();
            }
            return Err(error);
        }
        files.head.unlock()
    }
}

fn open_private(path: &Path, append: bool) -> io::Result<File> {
    let open = || sys::private_file().read(true).write(true).append(append).create(true).open(path);
    if_there(open())?.map_or_else(|| sys::private_folder().create(path.with_file_name("")).and_then(|()| open()), Ok)
}

/// Whoever began the file may not have waited for its name to reach the disk.
fn sync_name(path: &Path) -> io::Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    sys::sync_folder(&cap_std::fs::Dir::open_ambient_dir(folder, cap_std::ambient_authority())?)
}

/// One appender's time with the lock.
struct Turn<'l> {
    ledger: &'l Ledger,
    files: &'l mut Files,
    head: Head,
    /// Whether the head was missing or not this key's.
    is_new_head: bool,
    /// The size of the current file.
    length: u64,
}

impl<'l> Turn<'l> {
    fn begin(ledger: &'l Ledger, files: &'l mut Files, length: u64) -> io::Result<Self> {
        let bytes = head::read(&files.head)?;
        let known = files.known.as_ref().filter(|(known, _)| *known == bytes).map(|(_, head)| head.clone());
        let head = known.map_or_else(|| Head::decode(&bytes, &ledger.key), |head| Ok(Some(head)))?;
        Ok(Self { ledger, files, is_new_head: head.is_none(), head: head.unwrap_or_default(), length })
    }

    fn log(&mut self) -> io::Result<&File> {
        let log = match self.files.log.take() {
            Some(log) => log,
            None => {
                let file = open_private(&self.ledger.path, true)?;
                let inode = sys::inode(&file.metadata()?);
                (file, inode)
            }
        };
        Ok(&self.files.log.insert(log).0)
    }

    fn write(&mut self, entries: &[Entry<'_>], durability: Durability) -> io::Result<()> {
        if self.is_new_head && self.length == 0 {
            // Claims the head's space first, so that a ledger never has records and no head.
            self.save_head()?;
        }
        let mut lines = Vec::with_capacity(640);
        let mut events = Vec::new();
        if self.length != self.head.bytes {
            self.recover(&mut lines, &mut events)?;
        }
        if self.length >= self.ledger.rotate_at && lines.is_empty() {
            self.rotate()?;
        }
        if self.length == 0 && self.head.seq > 0 && self.head.bytes == 0 {
            events.insert(0, Entry::event(Kind::Rotation, "the records before this one are in an earlier file".into()));
        }
        if self.head.lost > 0 {
            events.push(Entry {
                lost: self.head.lost,
                ..Entry::event(Kind::Loss, "records could not be written".into())
            });
        }
        let mut next = Head { lost: 0, ..self.head.clone() };
        for entry in events.iter().chain(entries) {
            let start = lines.len();
            next.seq += 1;
            next.mac = record::write(&mut lines, next.seq, entry, &next.mac, &self.ledger.key);
            if (lines.len() - start) as u64 >= LONGEST_LINE {
                return Err(io::Error::other("the record is too long to be read back"));
            }
        }
        let (length, path) = (self.length, &self.ledger.path);
        let mut log = self.log()?;
        let written = log.write_all(&lines).and_then(|()| match durability {
            Durability::Written => Ok(()),
            Durability::Synced => log.sync_data().and_then(|()| sync_name(path)),
        });
        written.inspect_err(|_| _ = log.set_len(length))?;
        self.head = Head { bytes: length + lines.len() as u64, ..next };
        self.save_head()
    }

    fn save_head(&mut self) -> io::Result<()> {
        let bytes = self.head.encode(&self.ledger.key);
        sys::write_at(&self.files.head, &bytes, 0)?;
        self.files.known = Some((bytes, self.head.clone()));
        Ok(())
    }

    /// The file does not end where the head says: an appender died, or someone changed it.
    /// Whole lines are never removed, so that whatever was done to them still shows.
    fn recover(&mut self, lines: &mut Vec<u8>, events: &mut Vec<Entry<'static>>) -> io::Result<()> {
        let start = if self.length > self.head.bytes { self.head.bytes } else { self.length.saturating_sub(1) };
        let mut log = self.log()?;
        let mut tail = Vec::new();
        log.seek(io::SeekFrom::Start(start))?;
        log.take(2 * ROTATE_AT).read_to_end(&mut tail)?;
        let whole = memchr::memrchr(b'\n', &tail).map_or(0, |end| end + 1);
        if self.length < self.head.bytes {
            lines.extend((whole < tail.len()).then_some(b'\n'));
            return Ok(());
        }
        for link in tail[..whole].split(|&b| b == b'\n').filter_map(|line| record::link(line, &self.ledger.key)) {
            if self.is_new_head || link.seq == self.head.seq + 1 && link.prev == self.head.mac {
                (self.head.seq, self.head.mac) = (link.seq, link.mac.into());
            }
        }
        if self.is_new_head && self.head.seq == 0 {
            return Err(io::Error::other("it is no ledger, or not this key's; give its own key, or move it away"));
        } else if self.is_new_head {
            events.push(Entry::event(
                Kind::Loss,
                "the head was missing, so records may have been cut from the end".into(),
            ));
        }
        if whole < tail.len() {
            self.length = start + whole as u64;
            let length = self.length;
            self.log()?.set_len(length)?;
            events.push(Entry::event(
                Kind::Repair,
                format!("a torn line of {} bytes was removed", tail.len() - whole).into(),
            ));
        }
        self.head.bytes = self.length;
        Ok(())
    }

    fn rotate(&mut self) -> io::Result<()> {
        self.files.log = None;
        fs::rename(&self.ledger.path, self.ledger.path.with_added_extension(format!("{:012}", self.head.seq)))?;
        (self.length, self.head.bytes) = (0, 0);
        self.save_head()
    }
}
