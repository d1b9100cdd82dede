//! What Interlock keeps: the ledger, the review queue and checkpoints.
//!
//! This crate is internal to Interlock, and its API may change in any release. The stored formats
//! do not.

pub mod checkpoints;
pub mod ledger;
pub mod reviews;
mod status;
