//! The ledger: numbered, hash-linked, MACed JSON Lines, with its head kept apart.
//!
//! Appenders take turns by locking the head. An append reads the head and writes one line, so it
//! costs the same however long the ledger is.
//!
//! ```
//! use interlock_host::settings::LedgerFiles;
//! use interlock_store::ledger::{Durability, Entry, Event, Integrity, Ledger, Reader};
//!
//! let dir = tempfile::tempdir()?;
//! let files = LedgerFiles { records: dir.path().join("ledger"), key: dir.path().join("key") };
//! let ledger = Ledger::open(&files)?;
//! ledger.append(&Entry::now(Event::Resume { rule: "sudo".into() }), Durability::Synced)?;
//!
//! let mut reader = Reader::new(&files.records, Some(ledger.key().clone()));
//! let integrity = reader.advance(|record| assert_eq!(record.entry.rule(), Some("sudo")))?;
//! assert_eq!(integrity, Integrity::Intact { first: 1, last: 1 });
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod append;
pub mod class;
mod decided;
mod entry;
mod error;
pub mod follow;
mod head;
pub mod index;
mod key;
mod layout;
mod lock;
mod read;
mod record;
pub mod search;
mod stored;
pub mod summary;
mod tail;
pub mod timeline;
mod wire;

pub use self::append::Ledger;
pub use self::decided::{Caller, Decided, Enforced, NO_RULE, RecordedEffect, SANDBOX_TOOL};
pub use self::entry::{
    Entry, Event, Loss, PROBE_SESSION, Pause, Publish, PublishChange, Settlement, Snapshot, Trust,
    TrustChange,
};
pub use self::error::LedgerError;
pub use self::head::is_newer;
pub use self::key::Key;
pub use self::layout::{VERSION, head_path, is_begun, segments};
pub use self::lock::Durability;
pub use self::read::{Integrity, Reader};
pub use self::record::Record;
pub use self::tail::Tail;
pub use self::wire::{Kind, Unrecognised};
