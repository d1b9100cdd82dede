//! From a coding agent's tool call to a verdict.
//!
//! A call is lowered to effects, each effect becomes requests, and the engine decides them. The
//! guard gives fast feedback on the calls that it can see. It is not a boundary. It runs nothing
//! that a call or a repository names, and it knows neither HTTP nor the terminal.

pub mod agents;
pub mod assess;
pub mod backtest;
mod cache;
pub mod detect;
pub mod doctor;
pub mod hook;
pub mod install;
mod judge;
pub mod layers;
pub mod learn;
mod lower;
pub mod mcp;
pub mod pause;
mod shell;
pub mod sidecar;
mod site;
pub mod snapshot;
pub mod transcripts;
pub mod trust;

pub use site::Site;
