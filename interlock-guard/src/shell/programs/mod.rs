//! What each program does with its arguments.
//!
//! `start` finds a program's row in `table`. A row names one of the handlers in the other modules,
//! where a row alone cannot say enough.

mod archives;
mod builtins;
mod databases;
mod files;
mod find;
mod formatter_table;
mod formatters;
mod git;
mod hazards;
mod inline_code;
mod invocation;
mod launchers;
mod narrowing;
mod network;
mod opaque;
mod patches;
mod patterns;
mod printers;
mod remote;
mod runners;
mod search;
mod start;
mod table;
mod text;
mod tokens;
mod wrappers;

pub use self::table::has_subcommands;
