//! Reading a page of records by their addresses in the index.

use std::fs::File;
use std::path::{Path, PathBuf};

use interlock_host::files::{IoContext, if_there};
use interlock_host::sys;

use super::class::{Class, deciding_rule, monitor_rules};
use super::entry::Entry;
use super::error::LedgerError;
use super::index::Address;
use super::key::Key;
use super::layout::{last_seq_of, segments};
use super::record::{Link, Record};
use super::tail::Tail;
use super::timeline::Period;

/// How much of the ledger's end a search looks at while there is no index.
const UNINDEXED_BYTES: u64 = 128 << 10;
/// The sizes that are read in turn to find a line's end. Nearly all lines fit in the first.
const LINE_SIZES: [usize; 3] = [1 << 10, 1 << 16, 1 << 20];

/// Which records are wanted.
#[derive(Clone, Copy, Debug)]
pub struct Search<'s> {
    /// Only those of this class.
    pub class: Option<Class>,
    /// Only those that name this rule: as a monitor rule in [`Class::Monitored`], as the one that
    /// decided in any other class, and as either with no class.
    pub rule: Option<&'s str>,
    /// Only those from this time.
    pub period: Period,
    /// Only those before this position in the index.
    pub before: Option<usize>,
    /// The most records to give.
    pub limit: usize,
    /// The most records to look at.
    pub max_scanned: usize,
}

impl Search<'_> {
    /// The newest records, whatever they are.
    pub const fn newest(limit: usize) -> Self {
        Self {
            class: None,
            rule: None,
            period: Period::ALWAYS,
            before: None,
            limit,
            max_scanned: limit,
        }
    }

    pub(super) fn matches(&self, entry: &Entry<'_>) -> bool {
        let is_in = |wanted| Class::all_of(entry).any(|class| class == wanted);
        let decided = |wanted| deciding_rule(entry) == Some(wanted);
        let monitored = |wanted| monitor_rules(entry).any(|rule| rule == wanted);
        let names = |wanted| match self.class {
            None => decided(wanted) || monitored(wanted),
            Some(Class::Monitored) => monitored(wanted),
            Some(_) => decided(wanted),
        };
        self.period.contains(entry.time.as_second())
            && self.class.is_none_or(is_in)
            && self.rule.is_none_or(names)
    }
}

/// The records that a search found, the newest first.
#[derive(Debug, Default)]
pub struct Page {
    lines: Vec<Vec<u8>>,
    stopped_at: Option<u64>,
    altered: Vec<u64>,
}

impl Page {
    /// Searches the end of the ledger, which needs no index.
    pub(super) fn of_tail(
        ledger: &Path,
        limit: usize,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Self, LedgerError> {
        let tail = Tail::read(ledger, UNINDEXED_BYTES)?;
        let wanted = tail.lines().rev().filter(|line| is_wanted(line));
        Ok(Self {
            lines: wanted.take(limit).map(Into::into).collect(),
            ..Self::default()
        })
    }

    /// Looks at the candidates in order, until the page is full or the search has scanned its most.
    pub(super) fn of_candidates(
        ledger: &Path,
        search: &Search<'_>,
        candidates: &[Address],
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Self, LedgerError> {
        let mut files = LineReader::new(ledger)?;
        let mut page = Self::default();
        for (nth, address) in candidates.iter().enumerate().take(search.max_scanned) {
            if let Some(line) = files.line_at(*address)?
                && is_wanted(&line)
            {
                page.lines.push(line);
            }
            let has_older = nth + 1 < candidates.len();
            page.stopped_at = has_older.then_some(address.seq);
            if page.lines.len() == search.limit {
                break;
            }
        }
        Ok(page)
    }

    /// Whether nothing was found.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(super) fn check_macs(&mut self, key: &Key) {
        for link in self.lines.iter().filter_map(|line| Link::read(line)) {
            if !link.is_signed_by(key) {
                self.altered.push(link.seq);
            }
        }
    }

    /// Whether the record with this number fails its MAC, so that nothing it says can be believed.
    /// With no key, none does.
    pub fn is_altered(&self, seq: u64) -> bool {
        self.altered.contains(&seq)
    }

    /// The records.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.lines.iter().filter_map(|line| Record::parse(line))
    }

    /// The number of the oldest record that was looked at, if there are older ones to search.
    pub fn stopped_at(&self) -> Option<u64> {
        self.stopped_at
    }
}

struct LineReader {
    segments: Vec<LazyFile>,
}

struct LazyFile {
    last_seq: u64,
    path: PathBuf,
    file: Option<File>,
}

impl LineReader {
    fn new(ledger: &Path) -> Result<Self, LedgerError> {
        let lazy = |path: PathBuf| LazyFile {
            // The current file holds all that the earlier ones do not.
            last_seq: last_seq_of(ledger, &path).unwrap_or(u64::MAX),
            path,
            file: None,
        };
        let segments = segments(ledger)?.into_iter().map(lazy).collect();
        Ok(Self { segments })
    }

    /// `None` if the file has been removed or cut since it was indexed.
    fn line_at(&mut self, address: Address) -> Result<Option<Vec<u8>>, LedgerError> {
        let mut segments = self.segments.iter_mut();
        let Some(segment) = segments.find(|segment| segment.last_seq >= address.seq) else {
            return Ok(None);
        };
        let path = &segment.path;
        if segment.file.is_none() {
            segment.file = if_there(File::open(path)).doing("read", path)?;
        }
        let Some(file) = &segment.file else {
            return Ok(None);
        };
        for size in LINE_SIZES {
            let mut bytes = vec![0; size];
            let read = sys::read_at(file, &mut bytes, address.offset).doing("read", path)?;
            if let Some(end) = memchr::memchr(b'\n', &bytes[..read]) {
                bytes.truncate(end);
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }
}
