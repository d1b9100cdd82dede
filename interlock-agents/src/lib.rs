//! What is known of each coding agent: its payloads, replies, tools, settings and transcripts.
//!
//! This crate is internal to Interlock, and its API may change in any release. It knows no policy
//! and judges nothing. A hook reads a [`Payload`] as a [`Call`], learns what the call does from
//! [`Call::tool_use`], and has the call's [`Channel`] render its [`Reply`].
//!
//! Each agent is one file under `known/`, which fills in a `Profile`, and one row in `agent.rs`.

mod agent;
mod call;
mod channel;
mod client;
mod filter_slot;
mod handler;
mod json;
mod known;
mod own_sandbox;
mod payload;
pub mod permissions;
mod plugin;
mod profile;
mod reply;
mod salvage;
pub mod services;
pub mod skills;
mod tool_use;
pub mod transcripts;

pub use self::agent::Agent;
pub use self::call::Call;
pub use self::channel::{Channel, Printed};
pub use self::client::{
    Client, Entries, FoundSwitch, HookTrust, JsonSyntax, Managed, McpFile, OffSwitch, Protected,
    Registration, SettingsScope, StatePath, SwitchReach, TrustQuery,
};
pub use self::filter_slot::{FilterRoute, FilterSlot, ShellPrefix};
pub use self::handler::{CommandField, Grouping, Handler, HookShell, SwitchValue};
pub use self::json::strings;
pub use self::known::pitot;
pub use self::own_sandbox::{OwnSandbox, SandboxedAgent};
pub use self::payload::{Outline, Payload, PayloadError, SessionStart, Subject};
pub use self::plugin::{Plugin, Skipped};
pub use self::profile::{Event, Grammar};
pub use self::reply::{Action, Reply};
pub use self::tool_use::{Guess, LineSearch, ToolError, ToolUse};
