//! Prints a ledger, one request a line.

use std::io::{self, Write};

use interlock_store::ledger::Integrity;
use interlock_store::ledger::follow::LedgerSource;
use jiff::Timestamp;

use super::error::ExportError;
use super::otlp::Batch;
use crate::report;

/// Writes the records from `since` on, and says what is known of the whole chain.
pub fn print(
    source: &LedgerSource,
    since: Timestamp,
    out: &mut impl Write,
) -> Result<Integrity, ExportError> {
    let (mut batch, mut request) = (Batch::new(), Vec::new());
    let mut flush = |batch: &mut Batch| -> io::Result<()> {
        batch.finish(&mut request);
        out.write_all(&request)
    };
    let mut written = Ok(());
    let chain = report::reader(source)?.advance(|record| {
        if written.is_ok() && record.entry.time >= since {
            batch.add(&record);
            if batch.is_full() {
                written = flush(&mut batch);
            }
        }
    })?;
    if let Integrity::Broken { why } = &chain {
        batch.add_break(why);
    }
    if written.is_ok() && batch.len() > 0 {
        written = flush(&mut batch);
    }
    written.map_err(ExportError::Output)?;
    Ok(chain)
}
