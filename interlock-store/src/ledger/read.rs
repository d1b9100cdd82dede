//! Reads a ledger from its first file to its last, checking the chain on the way.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::head::{self, Head};
use super::record::Link;
use super::{Key, Kind, Record, head_path};
use interlock_host::files::{LONGEST_LINE, if_there};
use crate::{IoContext, Result, sys};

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

/// A ledger's files, oldest first. The current one is last, whether or not it exists.
pub fn segments(ledger: &Path) -> Vec<PathBuf> {
    let folder = ledger
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let names = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| ledger.with_file_name(entry.file_name()));
    let is_number = |path: &PathBuf| {
        path.extension().is_some_and(|end| {
            end.len() == 12 && end.as_encoded_bytes().iter().all(u8::is_ascii_digit)
        })
    };
    let mut files: Vec<_> = names
        .filter(|path| path.with_extension("") == ledger && is_number(path))
        .collect();
    files.sort_unstable();
    files.push(ledger.into());
    files
}

/// The time of creation tells a removed file from a later one that was given its number.
type Identity = ((u64, u64), Option<std::time::SystemTime>);

/// Follows a ledger. Each [`Self::advance`] goes on from where the last one stopped.
pub struct Reader {
    path: PathBuf,
    key: Option<Key>,
    /// The files that have been met, each with how far it has been read.
    read_to: Vec<(Identity, u64)>,
    first: u64,
    seq: u64,
    mac: String,
    broken: Option<String>,
    /// Records that could not be written, and that no record tells of yet.
    pub pending_losses: u64,
}

/// The files and the head at one moment.
struct Snapshot {
    files: Vec<(PathBuf, File, u64)>,
    head: Option<Head>,
}

impl Reader {
    /// A reader at the start.
    pub fn new(path: &Path, key: Option<Key>) -> Self {
        Self {
            path: path.into(),
            key,
            read_to: Vec::new(),
            first: 0,
            seq: 0,
            mac: String::new(),
            broken: None,
            pending_losses: 0,
        }
    }

    /// The MAC of the last record that was read.
    pub fn last_mac(&self) -> &str {
        &self.mac
    }

    fn snapshot(&self) -> Result<Snapshot> {
        let head_path = head_path(&self.path);
        let head_file = if_there(File::open(&head_path)).doing("read", &head_path)?;
        let bytes = head_file
            .as_ref()
            .map(|file| file.lock_shared().and_then(|()| head::read(file)))
            .transpose()
            .doing("read", &head_path)?;
        let head = bytes
            .zip(self.key.as_ref())
            .map(|(bytes, key)| Head::decode(&bytes, key))
            .transpose()
            .doing("read", &head_path)?;
        let mut files = Vec::new();
        for path in segments(&self.path) {
            let opened = if head_file.is_some() && self.key.is_some() || !files.is_empty() {
                if_there(File::open(&path))
            } else {
                File::open(&path).map(Some)
            };
            if let Some(file) = opened.doing("read", &path)? {
                let length = file.metadata().doing("read", &path)?.len();
                files.push((path, file, length));
            }
        }
        Ok(Snapshot {
            files,
            head: head.flatten(),
        })
    }

    /// Gives each new record to `visit`, with its file's position among those met and its offset there.
    pub fn advance(&mut self, mut visit: impl FnMut(Record<'_>, usize, u64)) -> Result<Integrity> {
        let Snapshot { files, head } = self.snapshot()?;
        let mut line = Vec::new();
        for (path, mut file, length) in files {
            let found = file.metadata().doing("read", &path)?;
            let id = (sys::inode(&found).id, found.created().ok());
            let known = self.read_to.iter().position(|(known, _)| *known == id);
            let at = known.unwrap_or_else(|| {
                self.read_to.push((id, 0));
                self.read_to.len() - 1
            });
            let mut offset = self.read_to[at].1;
            if length < offset {
                self.broken
                    .get_or_insert(format!("{} has become shorter", path.display()));
            }
            file.seek(SeekFrom::Start(offset)).doing("read", &path)?;
            let mut reader =
                BufReader::with_capacity(256 << 10, file.take(length.saturating_sub(offset)));
            loop {
                line.clear();
                let read = (&mut reader)
                    .take(LONGEST_LINE)
                    .read_until(b'\n', &mut line)
                    .doing("read", &path)? as u64;
                // A torn last line is no record. The next append repairs it, and the head says if more is gone.
                if !line.ends_with(b"\n") && read < LONGEST_LINE {
                    break;
                }
                if let Some(record) = self.check(&line, head.as_ref()) {
                    visit(record, at, offset);
                }
                offset += read;
            }
            self.read_to[at].1 = offset;
        }
        self.pending_losses = head.as_ref().map_or(0, |head| head.lost);
        Ok(self.conclude(head))
    }

    fn check<'l>(&mut self, line: &'l [u8], head: Option<&Head>) -> Option<Record<'l>> {
        let Some((link, entry)) =
            Link::read(line).zip(serde_json::from_slice::<super::Entry<'_>>(line).ok())
        else {
            self.broken
                .get_or_insert(format!("the line after record {} is no record", self.seq));
            return None;
        };
        let seq = link.seq;
        // Old files may be deleted whole, so a chain may also start where a file was begun.
        let starts_file = self.seq == 0 && entry.kind == Kind::Rotation;
        let problem = if self.key.as_ref().is_some_and(|key| !link.is_signed_by(key)) {
            Some(format!(
                "record {seq} was changed, or the key is not this ledger's"
            ))
        } else if !starts_file && (seq != self.seq.wrapping_add(1) || link.prev != self.mac) {
            Some(format!("record {seq} does not follow record {}", self.seq))
        } else if head.is_some_and(|head| head.seq == seq && head.mac != link.mac) {
            Some(format!("record {seq} is not the one that the head names"))
        } else if entry.kind == Kind::Loss && entry.lost == 0 {
            // A new head vouches for nothing that came before it.
            Some(format!(
                "its head was missing before record {seq}, so records may have been cut there"
            ))
        } else {
            None
        };
        self.broken = self.broken.take().or(problem);
        if self.seq == 0 {
            self.first = seq;
        }
        self.seq = seq;
        link.mac.clone_into(&mut self.mac);
        Some(Record {
            seq,
            entry,
            mac: link.mac,
        })
    }

    fn conclude(&self, head: Option<Head>) -> Integrity {
        let why = match (&self.broken, head) {
            (Some(why), _) => why.clone(),
            _ if self.key.is_none() => return Integrity::Unverified,
            // The head is written before the ledger is made, so even an empty one has it.
            (_, None) if !self.read_to.is_empty() => {
                format!(
                    "its head, {}, is missing or forged",
                    head_path(&self.path).display()
                )
            }
            (_, Some(head)) if head.seq > self.seq => {
                format!(
                    "it ends at record {}, and its head at {}",
                    self.seq, head.seq
                )
            }
            _ => {
                return Integrity::Intact {
                    first: self.first,
                    last: self.seq,
                };
            }
        };
        Integrity::Broken { why }
    }
}
