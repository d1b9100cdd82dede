//! The records near the end of a ledger, read without the rest and without checking the chain.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use interlock_host::files::{IoContext, if_there};
use memchr::memmem::Finder;

use super::error::LedgerError;
use super::layout::{lock_for_reading, segments};
use super::record::Record;

/// The end of a ledger.
pub struct Tail {
    /// The end of each file that was reached, the newest first.
    chunks: Vec<Vec<u8>>,
    is_cut: bool,
}

impl Tail {
    /// Reads at most this many bytes. A ledger that was never begun has an empty tail.
    pub fn read(ledger: &Path, max_bytes: u64) -> Result<Self, LedgerError> {
        let mut ends = Vec::new();
        let mut room = max_bytes;
        let mut is_cut = false;
        // Under the lock, no rotation can move a file between listing and opening it.
        let lock = lock_for_reading(ledger)?;
        for path in segments(ledger)?.into_iter().rev() {
            let Some(file) = if_there(File::open(&path)).doing("read", &path)? else {
                continue;
            };
            let length = file.metadata().doing("read", &path)?.len();
            let wanted = length.min(room);
            room -= wanted;
            ends.push((path, file, length - wanted, wanted));
            if wanted < length {
                is_cut = true;
                break;
            }
        }
        drop(lock);

        let mut chunks = Vec::new();
        for (path, mut file, start, wanted) in ends {
            let mut chunk = Vec::with_capacity(wanted as usize);
            file.seek(SeekFrom::Start(start)).doing("read", &path)?;
            file.take(wanted)
                .read_to_end(&mut chunk)
                .doing("read", &path)?;
            chunks.push(chunk);
        }
        Ok(Self { chunks, is_cut })
    }

    /// Whether the limit left older records out.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub(super) fn lines(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        let oldest_first = self.chunks.iter().rev();
        oldest_first.flat_map(|chunk| chunk.split(|&byte| byte == b'\n'))
    }

    /// The records, the oldest first. A line that is torn, or that the limit cut, is no record.
    pub fn records(&self) -> impl DoubleEndedIterator<Item = Record<'_>> {
        self.lines().filter_map(Record::parse)
    }

    /// The records of the calls of one session, or of the calls that name none.
    pub fn of_session<'t>(&'t self, session: Option<&'t str>) -> impl Iterator<Item = Record<'t>> {
        // Searching a line for the session's name is much cheaper than parsing it.
        let quoted = session.map(|session| serde_json::Value::from(session).to_string());
        let finder = Finder::new(quoted.as_deref().unwrap_or_default()).into_owned();
        let candidates = self.lines().filter(move |line| finder.find(line).is_some());
        candidates.filter_map(Record::parse).filter(move |record| {
            let caller = record.entry.caller();
            caller.is_some_and(|caller| caller.session.as_deref() == session)
        })
    }
}

#[cfg(test)]
mod tests {
    use interlock_engine::Outcome;
    use interlock_host::settings::LedgerFiles;

    use super::*;
    use crate::ledger::{Caller, Decided, Durability, Enforced, Entry, Event, Ledger};

    #[test]
    fn a_tail_crosses_files_and_says_whether_it_is_cut() {
        let dir = tempfile::tempdir().unwrap();
        let files = LedgerFiles {
            records: dir.path().join("ledger"),
            key: dir.path().join("key"),
        };
        let empty = Tail::read(&files.records, 100).unwrap();
        assert_eq!((empty.records().count(), empty.is_cut()), (0, false));

        let ledger = Ledger::open(&files).unwrap().rotating_at(1_000);
        for micros in 0..30 {
            let session = [Some("a\"b"), Some("other"), None][micros as usize % 3];
            let caller = Caller {
                session: session.map(Into::into),
                ..Caller::agent("a\"b")
            };
            let decided = Decided::new(caller, Outcome::Allow, Enforced::Pass);
            let entry = Entry::now(Event::Call(Decided { micros, ..decided }));
            ledger.append(&entry, Durability::Written).unwrap();
        }
        let numbers = |tail: &Tail, session| -> Vec<u64> {
            let records = tail.of_session(session);
            records
                .map(|record| record.entry.decided().unwrap().micros)
                .collect()
        };
        let whole = Tail::read(&files.records, 1 << 20).unwrap();
        assert!(!whole.is_cut());
        assert_eq!(
            numbers(&whole, Some("a\"b")),
            Vec::from_iter((0..30).step_by(3))
        );
        assert_eq!(numbers(&whole, None), Vec::from_iter((2..30).step_by(3)));

        let end = Tail::read(&files.records, 2_000).unwrap();
        let kept = numbers(&end, None);
        assert!(end.is_cut());
        assert!((1..10).contains(&kept.len()) && numbers(&whole, None).ends_with(&kept));
    }
}
