//! What Interlock keeps: the ledger, the review queue and saved work.
//!
//! This crate is internal to Interlock, and its API may change in any release. The stored formats
//! do not.

pub mod ledger;
pub mod reviews;
pub mod snapshots;
mod status;
