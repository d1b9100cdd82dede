//! The part of Interlock that touches the world: it loads policies, and makes claims true.
//!
//! It knows no agent's protocol and no tenant's schema. Every error stops the effect.
//!
//! ```
//! use interlock_store::ledger::{Durability, Entry, Kind, Ledger, Reader};
//!
//! let folder = tempfile::tempdir()?;
//! let ledger = Ledger::open(&folder.path().join("log.jsonl"), &folder.path().join("log.key"))?;
//! ledger.append(&Entry::event(Kind::Pause, "for a release".into()), Durability::Synced)?;
//!
//! let mut notes = Vec::new();
//! let mut reader = Reader::new(ledger.path(), Some(ledger.key().clone()));
//! reader.advance(|record, _, _| notes.push(record.entry.note.into_owned()))?;
//! assert_eq!(notes, ["for a release"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod chain;
mod error;
pub mod files;
pub mod gate;
pub mod generate;
pub mod git;
pub mod home;
pub mod ledger;
pub mod places;
pub mod policy_file;
pub mod programs;
pub mod project;
pub mod proposal;
pub mod publish;
pub mod reviews;
pub mod sandbox;
pub mod server;
pub mod signing;
#[allow(missing_docs, reason = "thin wrappers, named for what they do")]
pub mod sys;

pub use error::{Error, IoContext, Result};
