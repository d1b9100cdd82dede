//! Where each commit came from, in the order in which that was learnt.
//!
//! All runs in one repository append to one file, and each does so before it lets a ref change. So a
//! run that is killed has recorded all that it did.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use interlock_host::files::{FileError, IoContext};
use interlock_host::git::ObjectId;
use interlock_host::sys;
use interlock_ir::Hash;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// One line of the record.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Event {
    /// A ref had this value, and no confined command had written it.
    Outside(ObjectId),
    /// A confined command wrote this value, or may have.
    Inside(ObjectId),
    /// The remote itself named this as the tip of its default branch.
    Merged(ObjectId),
    /// Where a commit differs from `base` in the files of these groups, the protected files were as it has them.
    Witnessed {
        commit: ObjectId,
        base: Option<ObjectId>,
        groups: Vec<String>,
    },
    /// The user gave a remote the URL with this hash. A URL may hold a token.
    OutsideUrl(Hash),
    /// A confined command gave a remote the URL with this hash, or may have.
    InsideUrl(Hash),
    /// From here on, a confined command can write refs unseen.
    Unwatched,
    /// None can any more, and all that it may have written is recorded.
    Watched,
}

pub(super) struct Record {
    path: PathBuf,
    file: File,
    read_bytes: u64,
    events: Vec<Event>,
    known: FxHashSet<Event>,
    gaps: usize,
    is_watched: bool,
}

impl Record {
    pub(super) fn open(dir: &Path) -> Result<Self, FileError> {
        let path = dir.join("commits.jsonl");
        let file = sys::private_file()
            .create(true)
            .read(true)
            .append(true)
            .open(&path);
        let mut record = Self {
            file: file.doing("open", &path)?,
            path,
            read_bytes: 0,
            events: Vec::new(),
            known: FxHashSet::default(),
            gaps: 0,
            is_watched: true,
        };
        record.catch_up()?;
        Ok(record)
    }

    /// Reads what has been appended, by this run or another.
    pub(super) fn catch_up(&mut self) -> Result<(), FileError> {
        let mut text = Vec::new();
        let start = self.file.seek(SeekFrom::Start(self.read_bytes));
        start
            .and_then(|_| self.file.read_to_end(&mut text))
            .doing("read", &self.path)?;
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            if !line.ends_with(b"\n") {
                break;
            }
            self.read_bytes += line.len() as u64;
            // A damaged line may have named any commit.
            match serde_json::from_slice(line).unwrap_or(Event::Unwatched) {
                Event::Unwatched => {
                    self.gaps += 1;
                    self.is_watched = false;
                }
                Event::Watched => self.is_watched = true,
                event => {
                    if self.known.insert(event.clone()) {
                        self.events.push(event);
                    }
                }
            }
        }
        Ok(())
    }

    /// Appends the events that are news, in one write.
    pub(super) fn append(
        &mut self,
        events: impl IntoIterator<Item = Event>,
    ) -> Result<(), FileError> {
        let mut text = Vec::new();
        for event in events {
            if !self.is_settled(&event) {
                serde_json::to_writer(&mut text, &event).doing("write", &self.path)?;
                text.push(b'\n');
            }
        }
        if text.is_empty() {
            return Ok(());
        }
        self.file.write_all(&text).doing("write", &self.path)?;
        self.catch_up()
    }

    /// The first word on where a value came from stands.
    pub(super) fn is_settled(&self, event: &Event) -> bool {
        match *event {
            Event::Outside(id) | Event::Inside(id) => {
                self.has(&Event::Outside(id)) || self.has(&Event::Inside(id))
            }
            Event::OutsideUrl(url) | Event::InsideUrl(url) => {
                self.has(&Event::OutsideUrl(url)) || self.has(&Event::InsideUrl(url))
            }
            _ => self.has(event),
        }
    }

    pub(super) fn has(&self, event: &Event) -> bool {
        self.known.contains(event)
    }

    pub(super) fn events(&self) -> &[Event] {
        &self.events
    }

    /// How often refs have gone unwatched. It is `None` while they are.
    pub(super) fn watched_period(&self) -> Option<usize> {
        self.is_watched.then_some(self.gaps)
    }
}
