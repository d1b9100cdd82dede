//! Why a ledger cannot be used.

use std::io;
use std::path::PathBuf;

use interlock_host::files::FileError;

/// A failure to open, read or append to a ledger. A broken chain is none: see [`super::Integrity`].
#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    /// One of its files cannot be reached or read, or its key cannot be made.
    #[error(transparent)]
    File(#[from] FileError),
    /// Records were not written. The ledger has counted them as lost, if it could write its head.
    #[error("cannot append to {}: {cause}", path.display())]
    Append {
        /// The current file.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// There are records, and no key. A new key could not vouch for them.
    #[error(
        "the key {} is missing; restore it, or have `interlock doctor --repair` set {} aside",
        key.display(),
        records.display()
    )]
    KeyMissing {
        /// Where the key should be.
        key: PathBuf,
        /// The current file.
        records: PathBuf,
    },
    /// The key's file has fewer than 16 bytes.
    #[error("{} is too short to be a key", path.display())]
    KeyTooShort {
        /// The file.
        path: PathBuf,
    },
}
