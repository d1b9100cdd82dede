//! Reads a ledger from its first file to its last, checking the chain on the way.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use interlock_host::files::{IoContext, MAX_LINE_BYTES, if_there};
use interlock_host::sys;
use serde::Serialize;

use super::entry::{Event, Loss};
use super::error::LedgerError;
use super::head::{self, Head};
use super::key::Key;
use super::layout::{head_path, lock_for_reading, segments};
use super::record::{Link, Record};

const BUFFER_BYTES: usize = 256 << 10;

/// What is known about a ledger's chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum Integrity {
    /// There was no key to check it with.
    Unverified,
    /// Every record that is kept is signed and linked, and they end at the head.
    Intact {
        /// The first record that is still kept.
        first: u64,
        /// The last record.
        last: u64,
    },
    /// It was changed.
    Broken {
        /// The first place where that shows.
        why: String,
    },
}

/// Identifies a file across the rename of a rotation.
#[derive(Clone, Copy, PartialEq, Eq)]
struct FileId {
    inode: (u64, u64),
    /// Tells a removed file from a later one that was given its inode. Some systems do not keep it.
    created: Option<SystemTime>,
}

/// One of the ledger's files, with its length when it was opened.
struct Segment {
    path: PathBuf,
    file: File,
    id: FileId,
    length: u64,
}

/// Follows a ledger. Each [`Self::advance`] goes on from where the last one stopped.
pub struct Reader {
    path: PathBuf,
    key: Option<Key>,
    /// The files that have been met, each with how far it has been read.
    progress: Vec<(FileId, u64)>,
    first_seq: u64,
    last_seq: u64,
    last_mac: String,
    /// The first break in the chain.
    broken: Option<String>,
    pending_losses: u64,
}

impl Reader {
    /// A reader at the start. Without a key it checks only that each record names the one before.
    pub fn new(path: &Path, key: Option<Key>) -> Self {
        Self {
            path: path.into(),
            key,
            progress: Vec::new(),
            first_seq: 0,
            last_seq: 0,
            last_mac: String::new(),
            broken: None,
            pending_losses: 0,
        }
    }

    /// The MAC of the last record that was read.
    pub fn last_mac(&self) -> &str {
        &self.last_mac
    }

    /// How many records could not be written, and are not counted in any loss record yet.
    pub fn pending_losses(&self) -> u64 {
        self.pending_losses
    }

    /// Gives each new record to `visit`.
    pub fn advance(&mut self, mut visit: impl FnMut(Record<'_>)) -> Result<Integrity, LedgerError> {
        self.advance_with_offsets(|record, _| visit(record))
    }

    /// As [`Self::advance`], with each record's offset in its file.
    pub(super) fn advance_with_offsets(
        &mut self,
        mut visit: impl FnMut(Record<'_>, u64),
    ) -> Result<Integrity, LedgerError> {
        let (segments, head) = self.open_files()?;
        for segment in segments {
            self.read_segment(segment, head.as_ref(), &mut visit)?;
        }
        self.pending_losses = head.as_ref().map_or(0, |head| head.lost);
        Ok(self.integrity(head.as_ref()))
    }

    /// The files and the head as they are at one moment.
    fn open_files(&self) -> Result<(Vec<Segment>, Option<Head>), LedgerError> {
        let lock = lock_for_reading(&self.path)?;
        let mut head = None;
        let mut is_head_checked = false;
        if let (Some(file), Some(key)) = (&lock, &self.key) {
            let decoded = head::read(file).and_then(|bytes| Head::decode(&bytes, key));
            head = decoded.doing("read", head_path(&self.path))?;
            is_head_checked = true;
        }
        let mut opened = Vec::new();
        for path in segments(&self.path)? {
            let mut file = File::open(&path).map(Some);
            // The head or an earlier file shows that this is a ledger, so a missing file is a
            // matter for the chain's check. Otherwise the path is simply wrong.
            if is_head_checked || !opened.is_empty() {
                file = if_there(file).map(Option::flatten);
            }
            let Some(file) = file.doing("read", &path)? else {
                continue;
            };
            let found = file.metadata().doing("read", &path)?;
            let id = FileId {
                inode: sys::inode(&found).id,
                created: found.created().ok(),
            };
            let length = found.len();
            opened.push(Segment {
                path,
                file,
                id,
                length,
            });
        }
        Ok((opened, head))
    }

    fn read_segment(
        &mut self,
        segment: Segment,
        head: Option<&Head>,
        visit: &mut impl FnMut(Record<'_>, u64),
    ) -> Result<(), LedgerError> {
        let Segment {
            path,
            mut file,
            id,
            length,
        } = segment;
        let known = self.progress.iter().position(|(known, _)| *known == id);
        let position = known.unwrap_or_else(|| {
            self.progress.push((id, 0));
            self.progress.len() - 1
        });
        let start = self.progress[position].1;
        if length < start {
            self.break_at(format!("{} has become shorter", path.display()));
        }
        file.seek(SeekFrom::Start(start)).doing("read", &path)?;
        let unread = file.take(length.saturating_sub(start));
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, unread);
        let mut line = Vec::new();
        loop {
            line.clear();
            let read = (&mut reader)
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut line);
            let read = read.doing("read", &path)? as u64;
            // A torn last line is no record. The next append removes it, and the head says whether
            // more is gone.
            if !line.ends_with(b"\n") && read < MAX_LINE_BYTES {
                return Ok(());
            }
            if let Some(record) = self.check(&line, head) {
                visit(record, self.progress[position].1);
            }
            self.progress[position].1 += read;
        }
    }

    fn break_at(&mut self, why: String) {
        self.broken.get_or_insert(why);
    }

    /// Reads the next line, and notes whether it breaks the chain.
    fn check<'l>(&mut self, line: &'l [u8], head: Option<&Head>) -> Option<Record<'l>> {
        let link = Link::read(line);
        let record = link.as_ref().and_then(Link::record);
        let (Some(link), Some(record)) = (link, record) else {
            self.break_at(format!(
                "the line after record {} is no record",
                self.last_seq
            ));
            return None;
        };
        if let Some(why) = self.flaw(&link, &record.entry.event, head) {
            self.break_at(why);
        }
        if self.last_seq == 0 {
            self.first_seq = link.seq;
        }
        self.last_seq = link.seq;
        link.mac.clone_into(&mut self.last_mac);
        Some(record)
    }

    fn flaw(&self, link: &Link<'_>, event: &Event<'_>, head: Option<&Head>) -> Option<String> {
        let seq = link.seq;
        // Old files may be deleted whole, so a chain may also start where a file was begun.
        let starts_chain = self.last_seq == 0 && matches!(event, Event::Rotation);
        let follows = seq == self.last_seq.wrapping_add(1) && link.prev == self.last_mac;
        let why = if self.key.as_ref().is_some_and(|key| !link.is_signed_by(key)) {
            format!("record {seq} was changed, or the key is not this ledger's")
        } else if !starts_chain && !follows {
            format!("record {seq} does not follow record {}", self.last_seq)
        } else if head.is_some_and(|head| head.seq == seq && head.mac != link.mac) {
            format!("record {seq} is not the one that the head names")
        } else if matches!(event, Event::Loss(Loss::HeadMissing)) {
            // A new head vouches for nothing that came before it.
            format!("its head was missing before record {seq}, so records may have been cut there")
        } else {
            return None;
        };
        Some(why)
    }

    fn integrity(&self, head: Option<&Head>) -> Integrity {
        if let Some(why) = self.broken.clone() {
            return Integrity::Broken { why };
        }
        if self.key.is_none() {
            return Integrity::Unverified;
        }
        let last = self.last_seq;
        match head {
            // The head is written before the ledger is made, so even an empty ledger has one.
            None if !self.progress.is_empty() => Integrity::Broken {
                why: format!(
                    "its head, {}, is missing or forged",
                    head_path(&self.path).display()
                ),
            },
            Some(head) if head.seq > last => Integrity::Broken {
                why: format!("it ends at record {last}, and its head at {}", head.seq),
            },
            _ => Integrity::Intact {
                first: self.first_seq,
                last,
            },
        }
    }
}
