//! What the benchmarks share.

pub mod ledger;
pub mod policies;
pub mod process;
pub mod report;
pub mod timing;
