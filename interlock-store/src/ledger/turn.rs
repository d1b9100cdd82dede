//! What an appender does while it holds the lock: recover, rotate, write, and move the head.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use super::head::{self, Head};
use super::{Durability, Entry, Files, Kind, Ledger, ROTATE_AT, open_private, record};
use interlock_host::files::LONGEST_LINE;
use interlock_host::sys;

/// Whoever began the file may not have waited for its name to reach the disk.
fn sync_name(path: &Path) -> io::Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    sys::sync_folder(&cap_std::fs::Dir::open_ambient_dir(
        folder,
        cap_std::ambient_authority(),
    )?)
}

/// One appender's time with the lock.
pub(super) struct Turn<'l> {
    ledger: &'l Ledger,
    files: &'l mut Files,
    head: Head,
    /// Whether the head was missing or not this key's.
    is_new_head: bool,
    /// The size of the current file.
    length: u64,
}

impl<'l> Turn<'l> {
    pub fn begin(ledger: &'l Ledger, files: &'l mut Files, length: u64) -> io::Result<Self> {
        let bytes = head::read(&files.head)?;
        let known = files
            .known
            .as_ref()
            .filter(|(known, _)| *known == bytes)
            .map(|(_, head)| head.clone());
        let head =
            known.map_or_else(|| Head::decode(&bytes, &ledger.key), |head| Ok(Some(head)))?;
        Ok(Self {
            ledger,
            files,
            is_new_head: head.is_none(),
            head: head.unwrap_or_default(),
            length,
        })
    }

    /// Writes the records, or else counts them as lost.
    pub fn append(mut self, entries: &[Entry<'_>], durability: Durability) -> io::Result<()> {
        self.write(entries, durability).inspect_err(|_| {
            self.head.lost += entries.len() as u64;
            // The head is overwritten in place, which needs no space on a full disk. One that
            // this key cannot read may be another key's, and stays.
            if !self.is_new_head || self.length == 0 {
                _ = self.save_head();
            }
        })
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
            events.insert(
                0,
                Entry::event(
                    Kind::Rotation,
                    "the records before this one are in an earlier file".into(),
                ),
            );
        }
        if self.head.lost > 0 {
            events.push(Entry {
                lost: self.head.lost,
                ..Entry::event(Kind::Loss, "records could not be written".into())
            });
        }
        let mut next = Head {
            lost: 0,
            ..self.head.clone()
        };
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
        self.head = Head {
            bytes: length + lines.len() as u64,
            ..next
        };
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
        let start = if self.length > self.head.bytes {
            self.head.bytes
        } else {
            self.length.saturating_sub(1)
        };
        let mut log = self.log()?;
        let mut tail = Vec::new();
        log.seek(io::SeekFrom::Start(start))?;
        log.take(2 * ROTATE_AT).read_to_end(&mut tail)?;
        let whole = memchr::memrchr(b'\n', &tail).map_or(0, |end| end + 1);
        if self.length < self.head.bytes {
            lines.extend((whole < tail.len()).then_some(b'\n'));
            return Ok(());
        }
        for link in tail[..whole]
            .split(|&b| b == b'\n')
            .filter_map(|line| record::link(line, &self.ledger.key))
        {
            if self.is_new_head || link.seq == self.head.seq + 1 && link.prev == self.head.mac {
                (self.head.seq, self.head.mac) = (link.seq, link.mac.into());
            }
        }
        if self.is_new_head && self.head.seq == 0 {
            return Err(io::Error::other(
                "it is no ledger, or not this key's; give its own key, or move it away",
            ));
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
        fs::rename(
            &self.ledger.path,
            self.ledger
                .path
                .with_added_extension(format!("{:012}", self.head.seq)),
        )?;
        (self.length, self.head.bytes) = (0, 0);
        self.save_head()
    }
}
