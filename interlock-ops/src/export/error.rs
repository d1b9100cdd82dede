//! Why an export stopped.

use std::io;

use interlock_host::files::{FileError, StateError};
use interlock_host::organisation::OrganisationError;
use interlock_store::ledger::LedgerError;

/// Why an export stopped. What was not acknowledged is sent the next time.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The ledger cannot be read.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// The settings or the cursor cannot be used.
    #[error(transparent)]
    State(#[from] StateError),
    /// The sender's lock cannot be made.
    #[error(transparent)]
    File(#[from] FileError),
    /// It cannot be said whether the organisation has a collector.
    #[error(transparent)]
    Organisation(#[from] OrganisationError),
    /// The output cannot be written.
    #[error("cannot write the export: {0}")]
    Output(#[source] io::Error),
    /// There is nowhere to send to.
    #[error(
        "no collector is set; give --endpoint URL, or set `otlp` in ~/.interlock/settings.json"
    )]
    NoCollector,
    /// A flag names another collector than the organisation's.
    #[error("the organisation has fixed the endpoint as {0}")]
    Fixed(String),
    /// The endpoint or a header is malformed.
    #[error("cannot use the collector: {0}")]
    BadCollector(String),
    /// Another process holds the cursor.
    #[error("another `interlock report` is sending this ledger to this collector")]
    Busy,
    /// Every try failed in a way that may pass.
    #[error("the collector cannot be reached ({0}); the rest is sent the next time")]
    Unreachable(String),
    /// The collector's answer means that the request must not be tried again.
    #[error("the collector refused the records ({0}); they are kept, and sent the next time")]
    Refused(String),
}

impl ExportError {
    /// Whether everything could be read, and the records still did not arrive.
    pub fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::Fixed(_) | Self::Busy | Self::Unreachable(_) | Self::Refused(_)
        )
    }
}
