//! The authority of Interlock: it holds the keys, and writes what a confined agent cannot.
//!
//! [`publish`] is a stable API. Every other module is internal to Interlock, and may change in any
//! release.
//!
//! The broker knows no agent's protocol. It records each decision before it acts, and every error
//! stops the effect.

mod authority;
pub mod chain;
pub mod credentials;
pub mod gate;
pub mod generate;
pub mod git_window;
#[cfg(target_os = "linux")]
mod network;
pub mod proposal;
pub mod publish;
pub mod remotes;
pub mod server;
pub mod session;
pub mod supervision;
mod tools;
mod users_programs;

pub use interlock_host::signing;
