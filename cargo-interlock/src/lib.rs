//! The commands of Interlock: argument parsing and output, over the libraries.
//!
//! This library is internal to Interlock: it exists so that three programs can share it.

#[macro_use]
mod ui;

mod colours;
mod commands;
mod demo;
mod diff_report;
mod exit;
mod gate_report;
mod git_shim;
mod help;
mod launcher;
mod misspelt;
mod policy_crate;
mod proof;
mod replay_report;
mod scaffold;
mod survey;
mod timeline_report;
mod within;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use interlock_host::programs;

use crate::commands::Cli;
use crate::exit::Exit;
pub use crate::launcher::Launcher;

/// Runs the command line of this process as the arguments of `interlock hook`.
pub fn hook_main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if let Some(exit) = git_shim::as_git(&arguments)
        .or_else(|| git_shim::as_remote_helper(&arguments))
        .or_else(|| enter_sandbox(&arguments))
        .or_else(|| commands::mask::as_prefix(&arguments))
    {
        return exit.into();
    }
    commands::hook::main(programs::HOOK, &arguments).into()
}

/// Runs the command line of this process.
pub fn main(launcher: Launcher) -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // Cargo passes the subcommand's name first.
    if launcher == Launcher::Cargo && arguments.get(1).is_some_and(|first| first == "interlock") {
        arguments.remove(1);
    }
    if let Some(exit) = git_shim::as_git(&arguments)
        .or_else(|| git_shim::as_remote_helper(&arguments))
        .or_else(|| enter_sandbox(&arguments))
        .or_else(|| commands::mask::as_prefix(&arguments))
    {
        return exit.into();
    }
    // The hook runs before every tool call, and answers even bad usage with a deny.
    let first_word = (1..arguments.len()).find(|&at| arguments[at] != "--no-color");
    if let Some(at) = first_word
        && arguments[at] == "hook"
    {
        return commands::hook::main("interlock hook", &arguments[at..]).into();
    }
    exit::finish(run(launcher, &arguments)).into()
}

/// Acts as the first program in a sandbox, if the arguments ask for that. It then becomes the
/// sandboxed command, and returns only if that fails. This comes before clap, to start at once.
fn enter_sandbox(arguments: &[OsString]) -> Option<Exit> {
    let command = interlock_sandbox::entry_command(arguments)?;
    exit::report(&interlock_sandbox::enter(command).into());
    Some(Exit::NOT_STARTED)
}

fn run(launcher: Launcher, arguments: &[OsString]) -> Exit {
    let command = || Cli::command().bin_name(launcher.name());
    let matches = command().try_get_matches_from(arguments);
    match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli
            .run(launcher)
            .unwrap_or_else(|error| exit::report(&error)),
        // To clap, `--help` and `--version` are errors too, which go to standard output.
        Err(error) => match ui::usage(&error, help::grouped(command()), arguments) {
            _ if error.use_stderr() => Exit::USAGE,
            Ok(()) => Exit::YES,
            Err(_) => Exit::UNREADABLE,
        },
    }
}
