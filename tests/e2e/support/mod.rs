//! Helpers that several test modules share, so that no test module imports from another.

pub(crate) mod agent;
pub(crate) mod alone;
pub(crate) mod cargo;
pub(crate) mod confined;
pub(crate) mod console;
pub(crate) mod filtering;
pub(crate) mod generating;
pub(crate) mod help;
pub(crate) mod hooking;
pub(crate) mod ledger;
pub(crate) mod publishing;
pub(crate) mod reviews;
#[cfg(target_os = "linux")]
pub(crate) mod web;
