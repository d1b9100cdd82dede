//! What a session has done before the call that is being judged.

use std::borrow::Cow;
use std::path::Path;

use interlock_store::ledger::{Enforced, Entry, Event, LedgerError, Tail};
use jiff::Timestamp;

/// How much of the ledger's end is read at first: about 30,000 records.
const FIRST_READ_BYTES: u64 = 16 << 20;
/// The most of it that is read, so that the hook stays within its deadline.
const MAX_READ_BYTES: u64 = 256 << 20;
/// No record says that a session has begun. One is taken to begin after this many records of others.
const MAX_GAP_RECORDS: u64 = 20_000;

/// Why a session's past cannot be had.
#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    /// Nothing is recorded.
    #[error("the policy limits what a session does, which needs the ledger")]
    NoLedger,
    /// The ledger cannot be read.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

/// An earlier call or result of the same session.
#[derive(Clone, Debug)]
pub struct PastEvent {
    /// When it was made.
    pub time: Timestamp,
    /// The digest of its arguments, or `None` for a result.
    pub digest: Option<String>,
    /// The URIs of its effects, unless it was stopped.
    pub resources: Vec<String>,
}

/// Where a session's past comes from.
#[derive(Clone, Copy, Debug)]
pub enum History<'a> {
    /// These events, the oldest first.
    Known(&'a [PastEvent]),
    /// A ledger, which is read only if a detector needs it.
    Ledger {
        /// Its current file.
        path: &'a Path,
        /// The session, if the agent names one.
        session: Option<&'a str>,
    },
    /// Nothing is recorded. A policy that needs the past then denies every call.
    Unrecorded,
}

/// A call's place in its session.
#[derive(Clone, Copy, Debug)]
pub struct Session<'a> {
    pub(super) digest: Option<&'a str>,
    pub(super) time: Timestamp,
    history: History<'a>,
}

/// How much of a session a detector needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Recent,
    Whole,
}

/// A session's events, the oldest first.
pub(super) struct Past<'a> {
    pub(super) events: Cow<'a, [PastEvent]>,
    /// Whether the session may have begun before them.
    pub(super) is_cut: bool,
}

impl<'a> Session<'a> {
    /// For a call with this digest and time. The digest is made as those of the history are.
    pub fn new(history: History<'a>, digest: Option<&'a str>, time: Timestamp) -> Self {
        Self {
            digest,
            time,
            history,
        }
    }

    /// For a call that has none before it.
    pub fn first_call() -> Self {
        Self::new(History::Known(&[]), None, Timestamp::UNIX_EPOCH)
    }

    pub(super) fn past(&self, depth: Depth) -> Result<Past<'a>, HistoryError> {
        match self.history {
            History::Known(events) => Ok(Past {
                events: events.into(),
                is_cut: false,
            }),
            History::Ledger { path, session } => {
                let max_bytes = match depth {
                    Depth::Recent => FIRST_READ_BYTES,
                    Depth::Whole => MAX_READ_BYTES,
                };
                Ok(read_back(path, session, FIRST_READ_BYTES, max_bytes)?)
            }
            History::Unrecorded => Err(HistoryError::NoLedger),
        }
    }
}

/// Reads ever more of a ledger's end, until that holds the session's start or the limit is reached.
fn read_back(
    ledger: &Path,
    session: Option<&str>,
    first_bytes: u64,
    max_bytes: u64,
) -> Result<Past<'static>, LedgerError> {
    let mut bytes = first_bytes;
    loop {
        let tail = Tail::read(ledger, bytes)?;
        let is_cut = tail.is_cut() && records_before(&tail, session) < MAX_GAP_RECORDS;
        if !is_cut || bytes >= max_bytes {
            let records = tail.of_session(session);
            let events = records
                .filter_map(|record| past_event(record.entry))
                .collect();
            return Ok(Past { events, is_cut });
        }
        bytes *= 2;
    }
}

/// How many of a tail's records come before the session's first.
fn records_before(tail: &Tail, session: Option<&str>) -> u64 {
    let first_own = tail.of_session(session).next();
    match (
        tail.records().next(),
        first_own.or_else(|| tail.records().next_back()),
    ) {
        (Some(start), Some(end)) => end.seq.saturating_sub(start.seq),
        _ => 0,
    }
}

fn past_event(entry: Entry<'_>) -> Option<PastEvent> {
    let (digest, decided) = match &entry.event {
        Event::Call(call) => (
            Some(call.digest.as_deref().unwrap_or_default().into()),
            call,
        ),
        Event::Result(result) => (None, result),
        _ => return None,
    };
    let may_have_run = match decided.enforced {
        Enforced::Pass | Enforced::Rewrite => true,
        // An ask that went to the queue did not run. One that the agent showed may have.
        Enforced::Ask => decided.review.is_none(),
        Enforced::Deny => false,
    };
    let effects = if may_have_run {
        &decided.effects[..]
    } else {
        &[]
    };
    Some(PastEvent {
        time: entry.time,
        digest,
        resources: effects
            .iter()
            .map(|effect| effect.resource.to_string())
            .collect(),
    })
}

#[cfg(test)]
mod tests {
    use interlock_engine::Outcome;
    use interlock_host::settings::LedgerFiles;
    use interlock_store::ledger::{Caller, Decided, Durability, Ledger};

    use super::*;

    #[test]
    fn a_long_session_is_read_to_its_start_or_is_known_to_be_cut() {
        let dir = tempfile::tempdir().unwrap();
        let files = LedgerFiles {
            records: dir.path().join("ledger"),
            key: dir.path().join("key"),
        };
        let caller = Caller {
            session: Some("s".into()),
            ..Caller::agent("agent")
        };
        let call = Entry::now(Event::Call(Decided::new(
            caller,
            Outcome::Allow,
            Enforced::Pass,
        )));
        let ledger = Ledger::open(&files).unwrap();
        ledger
            .append_all(&vec![call; 100], Durability::Written)
            .unwrap();

        let whole = read_back(&files.records, Some("s"), 1 << 10, 1 << 20).unwrap();
        assert_eq!((whole.events.len(), whole.is_cut), (100, false));
        let part = read_back(&files.records, Some("s"), 1 << 10, 4 << 10).unwrap();
        assert!(part.is_cut && part.events.len() < 100);
    }
}
