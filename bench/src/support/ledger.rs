//! Ledgers, and records to fill them with.

use std::path::PathBuf;

use anyhow::Result;
use interlock_engine::Outcome;
use interlock_host::settings::LedgerFiles;
use interlock_ir::Operation;
use interlock_store::ledger::{Caller, Decided, Enforced, Ledger, RecordedEffect};

pub fn open(records: PathBuf, key: PathBuf) -> Result<Ledger> {
    Ok(Ledger::open(&LedgerFiles { records, key })?)
}

/// A call that wrote one file, and passed.
pub fn write_of(uri: String) -> Decided<'static> {
    Decided {
        effects: vec![RecordedEffect {
            operation: Operation::Write,
            resource: uri.into(),
        }],
        ..Decided::new(Caller::agent("claude-code"), Outcome::Allow, Enforced::Pass)
    }
}
