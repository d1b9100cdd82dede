//! What each program does with its arguments.
//!
//! `start` finds a program's row in `table`. A row names one of the handlers in the other modules,
//! where a row alone cannot say enough.

mod apis;
mod archives;
mod builtins;
mod containers;
mod databases;
mod files;
mod find;
mod formatter_table;
mod formatters;
mod git;
mod hazards;
mod inline_code;
mod invocation;
mod jujutsu;
mod launchers;
mod names;
mod narrowing;
mod network;
mod opaque;
mod patches;
mod patterns;
mod printers;
mod processes;
mod remote;
mod runners;
mod search;
mod start;
mod table;
mod text;
mod tokens;
mod wrappers;

pub(super) use self::processes::note_kill_by_name;
pub(super) use self::remote::on_server;
pub use self::start::command_forms;
pub use self::table::has_subcommands;
