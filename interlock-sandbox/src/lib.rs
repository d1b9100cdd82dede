//! What each path may have, and the back ends that hold it.
//!
//! This crate is internal to Interlock, and its API may change in any release. It knows no socket,
//! no protocol and no agent.
//!
//! | Stage | Module | Result |
//! |---|---|---|
//! | Plan | `plan` | What each path may have, and why. It knows nothing of mounts |
//! | Lay out | `bubblewrap` | A [`MountTable`] that holds the plan, or a [`Refusal`] |
//! | Run | `bubblewrap::process` | A command under those mounts, watched to its end |
//! | Supervise | `supervisor` | Each change that the command asks for, made if a [`Judge`] allows it |
//!
//! [`Confinement::plan`] takes the first two steps and changes nothing. [`Sandbox::prepare`] gets
//! ready for the third.

#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "no back end runs a job on this system")
)]

mod access;
mod backend;
mod bubblewrap;
mod ceiling;
mod confinement;
mod coverage;
mod equipment;
mod error;
mod file_tree;
#[cfg(target_os = "linux")]
mod gateway;
mod job;
mod judge;
mod merges;
mod observer;
mod options;
mod owner;
mod plan;
mod sandbox;
mod secrets_in_git;
mod stand_in;
mod stop_log;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(all(test, unix))]
mod tests;
mod transcript;

pub use self::access::{Access, outermost};
pub use self::backend::{
    Mechanism, best_tier, check_supervisor, enter, entry_command, hold_signals, probe, probe_for,
};
pub use self::bubblewrap::{Mount, MountTable};
pub use self::confinement::Confinement;
pub use self::coverage::{Coverage, DEFAULT_DENY_RULE, Enforcement, coverage};
pub use self::equipment::Equipment;
pub use self::error::{
    GitSettingChange, NoSupervisor, Refusal, SandboxError, Undoing, Unsupported,
};
pub use self::file_tree::FileKind;
pub use self::job::{Job, Substitution};
pub use self::judge::{Action, Change, Judge, Launch, ProcessId, Verdict};
pub use self::observer::Observer;
pub use self::options::{
    AgentFiles, AgentSetting, Network, Options, Purpose, RootSealing, SUPERVISOR_ADDS, Tier,
};
pub use self::plan::{NameRules, Stop};
pub use self::sandbox::Sandbox;
pub use self::secrets_in_git::secrets_in_git;
pub use self::stop_log::StopLog;
pub use self::transcript::Transcript;
#[cfg(target_os = "linux")]
pub use self::{
    bubblewrap::process::{JobNetwork, OWN_ADDRESS, SocketMaker},
    gateway::Gateway,
};
