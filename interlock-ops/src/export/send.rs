//! Sends the records after the cursor, and moves it only once the collector has them.

use std::thread;
use std::time::Duration;

use interlock_host::home::Home;
use interlock_host::settings::Collector;
use interlock_store::ledger::follow::LedgerSource;
use interlock_store::ledger::{self, Integrity, Reader};

use super::collector::{Connection, Outcome};
use super::cursor::Cursor;
use super::error::ExportError;
use super::otlp::{Batch, Place};
use crate::report;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How often a request is made before a sender that does not stay gives up.
const MAX_TRIES: u32 = 5;
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// How long a sender goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stay {
    /// Until the ledger's end, or a few failures.
    UntilSent,
    /// For new records too, and through any outage.
    Forever,
}

/// What a sender has done.
#[derive(Debug)]
pub struct Progress {
    /// How many records the collector has acknowledged.
    pub sent: u64,
    /// How many of those it rejected.
    pub rejected: u64,
    /// What is known of the chain.
    pub chain: Integrity,
}

struct Sender<'a> {
    connection: Connection,
    cursor: Cursor,
    stay: Stay,
    batch: Batch,
    request: Vec<u8>,
    progress: Progress,
    tell: &'a dyn Fn(&str),
}

/// Sends what the collector has not acknowledged yet. `tell` hears of failures and rejections.
pub fn send(
    home: &Home,
    source: &LedgerSource,
    collector: &Collector,
    stay: Stay,
    tell: &dyn Fn(&str),
) -> Result<Progress, ExportError> {
    let mut sender = Sender {
        connection: Connection::to(collector)?,
        cursor: Cursor::take(home, &source.records, &collector.endpoint)?,
        stay,
        batch: Batch::new(),
        request: Vec::new(),
        progress: Progress {
            sent: 0,
            rejected: 0,
            chain: Integrity::Unverified,
        },
        tell,
    };
    while !ledger::is_begun(&source.records)? && stay == Stay::Forever {
        thread::sleep(POLL_INTERVAL);
    }
    let mut reader = report::reader(source)?;
    if !sender.pass(&mut reader, sender.cursor.place()?)? {
        // The ledger was begun afresh, so the cursor is another chain's.
        reader = report::reader(source)?;
        sender.pass(&mut reader, None)?;
    }
    if stay == Stay::UntilSent {
        return Ok(sender.progress);
    }
    loop {
        thread::sleep(POLL_INTERVAL);
        sender.pass(&mut reader, None)?;
    }
}

impl Sender<'_> {
    /// Sends the reader's new records that follow `sent`. It is false, and sends none, if the chain has no such place.
    fn pass(&mut self, reader: &mut Reader, mut sent: Option<Place>) -> Result<bool, ExportError> {
        let mut result = Ok(());
        let mut is_first = true;
        let chain = reader.advance(|record| {
            // The files up to the cursor may have been deleted since.
            sent.take_if(|sent| is_first && record.seq > sent.seq);
            is_first = false;
            if sent.is_some() {
                sent.take_if(|sent| sent.mac == record.mac);
            } else if result.is_ok() {
                self.batch.add(&record);
                if self.batch.is_full() {
                    result = self.flush();
                }
            }
        })?;
        result?;
        if sent.is_some() {
            return Ok(false);
        }
        if let Integrity::Broken { why } = &chain
            && chain != self.progress.chain
        {
            (self.tell)(&format!("the chain is broken: {why}"));
            self.batch.add_break(why);
        }
        self.progress.chain = chain;
        if self.batch.len() > 0 {
            self.flush()?;
        }
        Ok(true)
    }

    fn flush(&mut self) -> Result<(), ExportError> {
        let count = self.batch.len() as u64;
        self.batch.finish(&mut self.request);
        self.deliver()?;
        self.progress.sent += count;
        if *self.batch.head() != Place::default() {
            self.cursor.move_to(self.batch.head())?;
        }
        Ok(())
    }

    fn deliver(&mut self) -> Result<(), ExportError> {
        let (mut backoff, mut tries) = (FIRST_WAIT, 0);
        loop {
            tries += 1;
            let (why, asked) = match self.connection.post(&self.request) {
                Outcome::Accepted { rejected, message } => {
                    if rejected > 0 || !message.is_empty() {
                        let last = self.batch.head().seq;
                        (self.tell)(&format!(
                            "the collector rejected {rejected} of the records up to {last}: {message}"
                        ));
                    }
                    self.progress.rejected = self.progress.rejected.saturating_add(rejected);
                    return Ok(());
                }
                Outcome::Refused(why) => return Err(ExportError::Refused(why)),
                Outcome::Failed { why, wait } => (why, wait.unwrap_or_default()),
            };
            if self.stay == Stay::UntilSent && (tries == MAX_TRIES || asked > LONGEST_WAIT) {
                return Err(ExportError::Unreachable(why));
            }
            if tries == 1 {
                (self.tell)(&format!(
                    "the collector cannot be reached ({why}); trying again"
                ));
            }
            // Chance keeps a team's machines from all coming back at once.
            thread::sleep(asked.max(backoff.mul_f64(0.5 + fastrand::f64())));
            backoff = LONGEST_WAIT.min(backoff * 2);
        }
    }
}
