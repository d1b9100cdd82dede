//! Follows a ledger: indexes what is new, and checks the whole chain again after each change.
//!
//! Checking only the new records would miss an edit to an old one. So the chain counts as verified
//! only while the files are as they were when the last whole check began.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use interlock_host::files::FileStamp;

use super::entry::Entry;
use super::error::LedgerError;
use super::index::Index;
use super::key::Key;
use super::layout::{head_path, segments};
use super::read::{Integrity, Reader};
use super::record::Record;
use super::search::{Page, Search};

/// After a whole check, the next waits this many times as long as that one took.
const REST_FACTOR: u32 = 10;

/// A ledger to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LedgerSource {
    /// Its current file.
    pub records: PathBuf,
    /// Its key's file. Without one the chain is not verified.
    pub key: Option<PathBuf>,
}

/// What may be claimed of the chain at this moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChainState {
    /// No file of the ledger exists.
    NoLedger,
    /// The first check has not ended.
    Checking,
    /// The last check held, and the files have changed since.
    Changed {
        /// The last record of that check.
        last: u64,
    },
    /// What the last check found.
    Known(Integrity),
}

/// The state of each of a ledger's files, and of its head.
#[derive(Clone, Default, PartialEq, Eq)]
struct Stamps(Vec<Option<FileStamp>>);

impl Stamps {
    fn of(ledger: &Path) -> Result<Self, LedgerError> {
        let mut files = segments(ledger)?;
        files.push(head_path(ledger));
        Ok(Self(files.iter().map(|path| FileStamp::of(path)).collect()))
    }
}

/// A check of the whole chain, with the files as they were when it began.
struct WholeCheck {
    stamps: Stamps,
    integrity: Integrity,
}

/// What one poll leaves for the next.
#[derive(Default)]
struct Progress {
    /// The reader that feeds the index. `None` if the index must be built anew.
    reader: Option<Reader>,
    /// The files as they were when the index was last brought up to date.
    indexed: Stamps,
    rest_until: Option<Instant>,
}

/// A ledger's index and the state of its chain. One thread polls, while others ask.
pub struct Follower {
    source: LedgerSource,
    expected_mac: Option<String>,
    progress: Mutex<Progress>,
    index: Mutex<Index>,
    last_check: Mutex<Option<WholeCheck>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn broken(error: &LedgerError) -> Integrity {
    let why = error.to_string();
    Integrity::Broken { why }
}

impl Follower {
    /// One that has read nothing yet. If a MAC is given, a ledger that ends elsewhere is broken.
    pub fn new(source: LedgerSource, expected_mac: Option<String>) -> Self {
        Self {
            source,
            expected_mac,
            progress: Mutex::default(),
            index: Mutex::new(Index::new()),
            last_check: Mutex::new(None),
        }
    }

    /// The ledger.
    pub fn source(&self) -> &LedgerSource {
        &self.source
    }

    /// The key, if one was named and its file is there now.
    pub fn key(&self) -> Result<Option<Key>, LedgerError> {
        match &self.source.key {
            Some(path) => Key::read_if_there(path),
            None => Ok(None),
        }
    }

    /// The index. Polling waits while it is held.
    pub fn index(&self) -> MutexGuard<'_, Index> {
        lock(&self.index)
    }

    /// What may be claimed of the chain now.
    pub fn chain(&self) -> ChainState {
        let now = match Stamps::of(&self.source.records) {
            Ok(now) if self.is_absent(&now) => return ChainState::NoLedger,
            Ok(now) => now,
            Err(error) => return ChainState::Known(broken(&error)),
        };
        let Some(check) = &*lock(&self.last_check) else {
            return ChainState::Checking;
        };
        match check.integrity {
            Integrity::Intact { last, .. } if check.stamps != now => ChainState::Changed { last },
            _ => ChainState::Known(check.integrity.clone()),
        }
    }

    /// The newest records that match a search and that `admits` accepts. Until the index is
    /// complete, a search for the newest looks only at the end of the ledger.
    pub fn search(
        &self,
        search: &Search<'_>,
        admits: impl Fn(&Entry<'_>) -> bool,
    ) -> Result<Page, LedgerError> {
        let is_wanted = |line: &[u8]| {
            Record::parse(line)
                .is_some_and(|Record { entry, .. }| search.matches(&entry) && admits(&entry))
        };
        let ledger = &self.source.records;
        let index = self.index();
        let mut page = if !index.is_complete && search.before.is_none() {
            drop(index);
            Page::of_tail(ledger, search.limit, is_wanted)?
        } else {
            // One more is fetched than is scanned, to learn whether there are older records.
            let candidates = index.candidates(search, search.max_scanned + 1);
            drop(index);
            Page::of_candidates(ledger, search, &candidates, is_wanted)?
        };
        // The records are worth showing even if the key cannot be read, which `chain` reports.
        if let Ok(Some(key)) = self.key() {
            page.check_macs(&key);
        }
        Ok(page)
    }

    /// Indexes new records, and checks the whole chain if that is due. Call it again and again.
    pub fn poll(&self) {
        let progress = &mut *lock(&self.progress);
        let started = Instant::now();
        // `chain` meets the same error, and reports it.
        let Ok(now) = Stamps::of(&self.source.records) else {
            return;
        };
        if self.is_absent(&now) {
            *progress = Progress::default();
            *lock(&self.last_check) = None;
            let mut index = self.index();
            *index = Index::new();
            index.is_complete = true;
            return;
        }
        let integrity = match &mut progress.reader {
            None => self.build_index(progress, &now),
            Some(reader) => {
                if now != progress.indexed {
                    // Whatever is wrong here, the whole check that follows finds and reports it.
                    let _ = self.index_new_records(reader);
                    progress.indexed.clone_from(&now);
                }
                let is_resting = progress.rest_until.is_some_and(|until| started < until);
                let is_checked = |check: &WholeCheck| check.stamps == now;
                if is_resting || lock(&self.last_check).as_ref().is_some_and(is_checked) {
                    return;
                }
                self.check_again(progress)
            }
        };
        *lock(&self.last_check) = Some(WholeCheck {
            stamps: now,
            integrity: integrity.unwrap_or_else(|error| broken(&error)),
        });
        progress.rest_until = Some(Instant::now() + started.elapsed() * REST_FACTOR);
    }

    /// A ledger that must end at a given MAC is broken if it is not there.
    fn is_absent(&self, stamps: &Stamps) -> bool {
        self.expected_mac.is_none() && stamps.0.iter().all(Option::is_none)
    }

    /// Reads the ledger from its start, which is also a whole check.
    fn build_index(&self, progress: &mut Progress, now: &Stamps) -> Result<Integrity, LedgerError> {
        *self.index() = Index::new();
        progress.indexed.clone_from(now);
        // The records are worth showing even if the key cannot be read.
        let key = self.key();
        let usable_key = key.as_ref().ok().and_then(Option::clone);
        let reader = progress
            .reader
            .insert(Reader::new(&self.source.records, usable_key));
        let integrity = self.index_new_records(reader)?;
        key?;
        Ok(self.with_expected_end(integrity, reader))
    }

    fn index_new_records(&self, reader: &mut Reader) -> Result<Integrity, LedgerError> {
        let read = reader.advance_with_offsets(|record, offset| self.index().add(&record, offset));
        self.index().is_complete = true;
        read
    }

    fn check_again(&self, progress: &mut Progress) -> Result<Integrity, LedgerError> {
        let mut fresh = Reader::new(&self.source.records, self.key()?);
        let (mut count, mut offset_sum) = (0, 0);
        let read = fresh.advance_with_offsets(|_, offset| {
            count += 1;
            offset_sum += offset;
        });
        let indexed_mac = progress.reader.as_ref().map(Reader::last_mac);
        let index = self.index();
        let differs = (count, offset_sum) != (index.record_count(), index.offset_sum())
            || indexed_mac != Some(fresh.last_mac());
        drop(index);
        if differs && Stamps::of(&self.source.records)? == progress.indexed {
            // The index holds records that are gone or have moved, or lacks some that were put back.
            progress.reader = None;
        }
        Ok(self.with_expected_end(read?, &fresh))
    }

    fn with_expected_end(&self, integrity: Integrity, reader: &Reader) -> Integrity {
        let ends_elsewhere = |mac: &String| !mac.eq_ignore_ascii_case(reader.last_mac());
        match integrity {
            Integrity::Intact { .. } | Integrity::Unverified
                if self.expected_mac.as_ref().is_some_and(ends_elsewhere) =>
            {
                let why = "it does not end at the given head".into();
                Integrity::Broken { why }
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use interlock_engine::Outcome;
    use interlock_host::settings::LedgerFiles;

    use super::*;
    use crate::ledger::class::Class;
    use crate::ledger::timeline::{Period, Window};
    use crate::ledger::{Caller, Decided, Durability, Enforced, Event, Ledger, PROBE_SESSION};

    const EVERYTHING: Search<'_> = Search::newest(100);

    fn setting(dir: &Path) -> (Ledger, Follower) {
        let files = LedgerFiles {
            records: dir.join("ledger"),
            key: dir.join("key"),
        };
        let ledger = Ledger::open(&files).unwrap().rotating_at(1_500);
        let source = LedgerSource {
            records: files.records,
            key: Some(files.key),
        };
        (ledger, Follower::new(source, None))
    }

    fn append(ledger: &Ledger, session: &str, call: usize, enforced: Enforced) {
        let caller = Caller {
            agent: "codex".into(),
            session: Some(session.into()),
            call: Some(call.to_string().into()),
        };
        let rule = Some(["even", "odd"][call % 2].into());
        let decided = Decided {
            rule,
            ..Decided::new(caller, Outcome::Allow, enforced)
        };
        ledger
            .append(&Entry::now(Event::Call(decided)), Durability::Written)
            .unwrap();
    }

    fn poll_without_rest(follower: &Follower) {
        lock(&follower.progress).rest_until = None;
        follower.poll();
    }

    fn calls(page: &Page) -> Vec<String> {
        let call = |record: Record<'_>| Some(record.entry.caller()?.call.as_ref()?.to_string());
        page.records().filter_map(call).collect()
    }

    #[test]
    fn a_search_pages_across_files_with_and_without_the_index() {
        let dir = tempfile::tempdir().unwrap();
        let (ledger, follower) = setting(dir.path());
        for call in 0..20 {
            let verdict = if call % 3 == 0 {
                Enforced::Deny
            } else {
                Enforced::Pass
            };
            append(&ledger, "s", call, verdict);
        }
        append(&ledger, PROBE_SESSION, 21, Enforced::Ask);
        let class = Some(Class::Verdict(Enforced::Deny));
        let search = Search {
            class,
            rule: Some("even"),
            limit: 3,
            ..EVERYTHING
        };
        let find = |search| follower.search(&search, |_| true).unwrap();
        assert_eq!(calls(&find(search)), ["18", "12", "6"]);

        follower.poll();
        let page = find(search);
        assert_eq!(calls(&page), ["18", "12", "6"]);
        let before = Some(follower.index().position_of(page.stopped_at().unwrap()));
        let rest = find(Search { before, ..search });
        assert_eq!((calls(&rest), rest.stopped_at()), (vec!["0".into()], None));

        let asked = Some(Class::Verdict(Enforced::Ask));
        assert!(
            find(Search {
                class: asked,
                ..EVERYTHING
            })
            .is_empty(),
            "a probe is in no total"
        );
        let until = Some(jiff::Timestamp::now().as_second() - 3_600);
        let period = Period { from: None, until };
        assert!(find(Search { period, ..search }).is_empty());
        let period = Period {
            from: until,
            until: None,
        };
        assert_eq!(calls(&find(Search { period, ..search })), ["18", "12", "6"]);

        let mut index = follower.index();
        let verdicts = index
            .timeline(Window::Day)
            .sum(Window::Day.slots())
            .verdicts();
        assert_eq!(
            Vec::from_iter(verdicts.iter().map(|(_, count)| count)),
            [13, 0, 0, 7]
        );
    }

    #[test]
    fn an_edited_record_is_marked_and_those_after_it_are_still_found() {
        let dir = tempfile::tempdir().unwrap();
        let (ledger, follower) = setting(dir.path());
        append(&ledger, "s", 0, Enforced::Deny);
        append(&ledger, "s", 1, Enforced::Deny);
        follower.poll();
        let text = fs::read_to_string(ledger.path()).unwrap();
        fs::write(ledger.path(), text.replacen("even", "a-longer-name", 1)).unwrap();
        poll_without_rest(&follower);
        poll_without_rest(&follower);
        let page = follower.search(&EVERYTHING, |_| true).unwrap();
        assert_eq!(calls(&page), ["1", "0"]);
        assert_eq!([1, 2].map(|seq| page.is_altered(seq)), [true, false]);
    }

    #[test]
    fn the_chain_is_verified_only_while_the_files_are_as_they_were() {
        let dir = tempfile::tempdir().unwrap();
        let (ledger, follower) = setting(dir.path());
        assert_eq!(follower.chain(), ChainState::NoLedger);
        append(&ledger, "s", 0, Enforced::Pass);
        assert_eq!(follower.chain(), ChainState::Checking);
        let intact = |last| ChainState::Known(Integrity::Intact { first: 1, last });
        follower.poll();
        assert_eq!(follower.chain(), intact(1));

        let first_record = fs::read(ledger.path()).unwrap();
        append(&ledger, "s", 1, Enforced::Pass);
        assert_eq!(follower.chain(), ChainState::Changed { last: 1 });
        poll_without_rest(&follower);
        assert_eq!(follower.chain(), intact(2));

        fs::write(ledger.path(), first_record).unwrap();
        poll_without_rest(&follower);
        assert!(matches!(
            follower.chain(),
            ChainState::Known(Integrity::Broken { .. })
        ));
        poll_without_rest(&follower);
        assert_eq!(follower.index().record_count(), 1);
    }
}
