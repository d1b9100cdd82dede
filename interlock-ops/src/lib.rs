//! What the command line and the console both call. This crate is internal to Interlock.

pub mod admin;
pub mod backtest;
pub mod difference;
pub mod doctor;
mod drafting;
pub mod export;
pub mod filter;
pub mod inquiry;
pub mod install;
pub mod learn;
pub mod losses;
pub mod mcp;
pub mod overview;
pub mod pause;
pub mod report;
pub mod serve;
pub mod sidecar;
pub mod timeline;
pub mod trust;
