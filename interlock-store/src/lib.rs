//! What Interlock keeps. This crate is internal to Interlock.

pub mod ledger;
pub mod reviews;
pub mod snapshots;
