//! What an appender does while it holds the lock: recover, rotate, write, and move the head.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use interlock_host::files::{MAX_LINE_BYTES, if_there};
use interlock_host::sys::{self, Inode};

use super::entry::{Entry, Event, Loss};
use super::head::{self, Head, HeadBytes};
use super::key::Key;
use super::layout::{ROTATE_AT_BYTES, head_path, segment_path};
use super::record::{self, Link};

/// When an append may return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// Once the record would survive the death of this process.
    Written,
    /// Once it would survive a power cut.
    Synced,
}

/// Where records go, and how they are signed.
pub(super) struct Destination {
    pub(super) path: PathBuf,
    pub(super) key: Key,
    pub(super) rotate_at: u64,
}

/// A ledger's open files.
pub(super) struct Handles {
    head: File,
    log: Option<(File, Inode)>,
    /// The head as this process last wrote it, which saves parsing and checking it again.
    last_written: Option<(HeadBytes, Head)>,
}

impl Handles {
    pub(super) fn open(ledger: &Path) -> io::Result<Self> {
        Ok(Self {
            head: open_private(&head_path(ledger), sys::private_file().write(true))?,
            log: None,
            last_written: None,
        })
    }

    /// Whether a rotation or a clean-up elsewhere has left these handles on other files.
    fn are_stale(&self, current: Option<&Metadata>) -> io::Result<bool> {
        let Some((_, opened)) = &self.log else {
            return Ok(false);
        };
        let is_current = current.is_some_and(|current| sys::inode(current).id == opened.id);
        Ok(!is_current || sys::inode(&self.head.metadata()?).links == 0)
    }
}

/// Opens a file that only its owner can read, making it and its folder if need be.
fn open_private(path: &Path, options: &mut fs::OpenOptions) -> io::Result<File> {
    options.read(true).create(true);
    if let Some(file) = if_there(options.open(path))? {
        return Ok(file);
    }
    sys::private_dir().create(path.with_file_name(""))?;
    options.open(path)
}

/// Syncs a file's folder. Whoever made the file may not have waited for its name to reach the disk.
fn sync_name(path: &Path) -> io::Result<()> {
    let dir = std::path::absolute(path)?.with_file_name("");
    sys::sync_dir(&Dir::open_ambient_dir(dir, cap_std::ambient_authority())?)
}

/// One appender's hold on the head. After an error the caller must close the handles to release it.
pub(super) struct LedgerLock<'l> {
    destination: &'l Destination,
    handles: &'l mut Handles,
    head: Head,
    /// Whether the head was missing or not this key's.
    is_new_head: bool,
    /// The size of the current file.
    length: u64,
}

impl<'l> LedgerLock<'l> {
    /// Waits for the lock. `None` if the handles are stale, and must be opened again.
    pub(super) fn acquire(
        destination: &'l Destination,
        handles: &'l mut Handles,
    ) -> io::Result<Option<Self>> {
        handles.head.lock()?;
        let current = if_there(destination.path.metadata())?;
        if handles.are_stale(current.as_ref())? {
            return Ok(None);
        }
        let bytes = head::read(&handles.head)?;
        let head = match &handles.last_written {
            Some((written, head)) if *written == bytes => Some(head.clone()),
            _ => Head::decode(&bytes, &destination.key)?,
        };
        Ok(Some(Self {
            destination,
            handles,
            is_new_head: head.is_none(),
            head: head.unwrap_or_default(),
            length: current.map_or(0, |current| current.len()),
        }))
    }

    /// Writes the records, or else counts them as lost.
    pub(super) fn append_and_release(
        mut self,
        entries: &[Entry<'_>],
        durability: Durability,
    ) -> io::Result<()> {
        let Err(error) = self.write(entries, durability) else {
            return self.handles.head.unlock();
        };
        self.head.lost += entries.len() as u64;
        // The head is overwritten in place, which needs no space on a full disk. A head that this
        // key cannot read may be another key's, so it is left alone.
        if !self.is_new_head || self.length == 0 {
            // The first error is the one to report.
            let _ = self.save_head();
        }
        Err(error)
    }

    fn log(&mut self) -> io::Result<&File> {
        let log = match self.handles.log.take() {
            Some(log) => log,
            None => {
                let file = open_private(&self.destination.path, sys::private_file().append(true))?;
                let inode = sys::inode(&file.metadata()?);
                (file, inode)
            }
        };
        Ok(&self.handles.log.insert(log).0)
    }

    fn write(&mut self, entries: &[Entry<'_>], durability: Durability) -> io::Result<()> {
        if self.is_new_head && self.length == 0 {
            // The head is written first, so that a ledger never has records and no head.
            self.save_head()?;
        }
        let mut lines = Vec::with_capacity(640);
        let mut own_entries = Vec::new();
        if self.length > self.head.bytes {
            self.adopt_extra_lines(&mut own_entries)?;
        } else if self.length < self.head.bytes && self.ends_in_mid_line()? {
            // Someone has cut the file. What is left stays as evidence, on a line of its own.
            lines.push(b'\n');
        }
        if self.length >= self.destination.rotate_at && lines.is_empty() {
            self.rotate()?;
        }
        if self.length == 0 && self.head.seq > 0 && self.head.bytes == 0 {
            own_entries.insert(0, Entry::now(Event::Rotation));
        }
        if self.head.lost > 0 {
            let count = self.head.lost;
            own_entries.push(Entry::now(Event::Loss(Loss::Unwritten { count })));
        }

        let mut seq = self.head.seq;
        let mut mac = self.head.mac.clone();
        for entry in own_entries.iter().chain(entries) {
            let start = lines.len();
            seq += 1;
            mac = record::write(&mut lines, seq, entry, &mac, &self.destination.key);
            if (lines.len() - start) as u64 >= MAX_LINE_BYTES {
                return Err(io::Error::other("the record is too long to be read back"));
            }
        }
        self.write_lines(&lines, durability)?;
        self.head = Head {
            seq,
            mac,
            bytes: self.length + lines.len() as u64,
            lost: 0,
        };
        self.save_head()
    }

    /// Adds all of the lines to the file, or none.
    fn write_lines(&mut self, lines: &[u8], durability: Durability) -> io::Result<()> {
        let length = self.length;
        let path = &self.destination.path;
        let mut log = self.log()?;
        let written = log.write_all(lines).and_then(|()| match durability {
            Durability::Written => Ok(()),
            Durability::Synced => log.sync_data().and_then(|()| sync_name(path)),
        });
        if written.is_err() {
            // If this fails too, the next append removes the torn line.
            let _ = log.set_len(length);
        }
        written
    }

    fn save_head(&mut self) -> io::Result<()> {
        let bytes = self.head.encode(&self.destination.key);
        sys::write_at(&self.handles.head, &bytes, 0)?;
        self.handles.last_written = Some((bytes, self.head.clone()));
        Ok(())
    }

    fn read_from(&mut self, offset: u64) -> io::Result<Vec<u8>> {
        let mut log = self.log()?;
        let mut bytes = Vec::new();
        log.seek(io::SeekFrom::Start(offset))?;
        log.take(2 * ROTATE_AT_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn ends_in_mid_line(&mut self) -> io::Result<bool> {
        let end = self.read_from(self.length.saturating_sub(1))?;
        Ok(end.last().is_some_and(|byte| *byte != b'\n'))
    }

    /// Moves the head over what follows it in the file, as when an appender died before moving it.
    ///
    /// A torn last line is removed. Whole lines never are, so that tampering with them still shows.
    fn adopt_extra_lines(&mut self, own_entries: &mut Vec<Entry<'static>>) -> io::Result<()> {
        let start = self.head.bytes;
        let extra = self.read_from(start)?;
        let whole = memchr::memrchr(b'\n', &extra).map_or(0, |end| end + 1);
        for link in extra[..whole]
            .split(|&byte| byte == b'\n')
            .filter_map(Link::read)
        {
            let follows = link.seq == self.head.seq + 1 && link.prev == self.head.mac;
            if (self.is_new_head || follows) && link.is_signed_by(&self.destination.key) {
                self.head.seq = link.seq;
                self.head.mac = link.mac.into();
            }
        }
        if self.is_new_head {
            if self.head.seq == 0 {
                return Err(io::Error::other(
                    "it is no ledger, or not this key's; give its own key, or move it away",
                ));
            }
            own_entries.push(Entry::now(Event::Loss(Loss::HeadMissing)));
        }
        let torn_bytes = extra.len() - whole;
        if torn_bytes > 0 {
            let length = start + whole as u64;
            self.length = length;
            self.log()?.set_len(length)?;
            own_entries.push(Entry::now(Event::Repair { torn_bytes }));
        }
        self.head.bytes = self.length;
        Ok(())
    }

    fn rotate(&mut self) -> io::Result<()> {
        let path = &self.destination.path;
        self.handles.log = None;
        fs::rename(path, segment_path(path, self.head.seq))?;
        self.length = 0;
        self.head.bytes = 0;
        self.save_head()
    }
}
