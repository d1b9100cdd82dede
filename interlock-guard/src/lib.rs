//! From a coding agent's tool call to a verdict.
//!
//! A call is lowered to effects, each effect becomes requests, and the engine decides them. The
//! guard gives fast feedback on the calls that it can see. It is not a boundary. It runs nothing
//! that a call or a repository names, and it knows neither HTTP nor the terminal.
//!
//! ```
//! use interlock_broker::{home::Home, ledger::Enforced};
//! use interlock_guard::{agents::Call, backtest::Rehearsal, layers::user_policy};
//!
//! let folder = tempfile::tempdir()?;
//! let home = Home::of(folder.path().into());
//! let mut rehearsal = Rehearsal::new(&home, user_policy(&home, None)?.into(), false);
//!
//! let input = serde_json::json!({"command": "git push --force origin topic"});
//! let call = Call::of_claude("Bash", input, None, folder.path())?;
//! assert_eq!(rehearsal.assess(&call, jiff::Timestamp::now())?.verdict, Enforced::Ask);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod agents;
pub mod assess;
pub mod backtest;
mod cache;
pub mod detect;
pub mod doctor;
mod drafting;
pub mod hook;
pub mod inquiry;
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
