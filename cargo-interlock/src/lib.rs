//! The commands of Interlock: argument parsing and output, over the libraries.

#[macro_use]
mod ui;

mod commands;
mod demo;
mod diff_report;
mod exit;
mod gate_report;
mod misspelt;
mod policy_crate;
mod proof;
mod scaffold;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use interlock_broker::{programs, sandbox};

use crate::commands::Cli;
use crate::exit::Exit;

/// How the program was started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// As `cargo interlock`.
    Cargo,
    /// As `interlock`.
    Direct,
}

impl Launcher {
    fn name(self) -> &'static str {
        match self {
            Self::Cargo => "cargo interlock",
            Self::Direct => "interlock",
        }
    }
}

/// Runs the command line of this process as the arguments of `interlock hook`.
pub fn hook_main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    enter_sandbox(&arguments)
        .unwrap_or_else(|| commands::hook::main(programs::HOOK, &arguments))
        .into()
}

/// The first program in every sandbox. It is no command for people, and must start at once.
fn enter_sandbox(arguments: &[OsString]) -> Option<Exit> {
    let error = sandbox::enter(sandbox::entry_command(arguments)?);
    Some(exit::report(&error.into()).max(Exit::NOT_STARTED))
}

/// Runs the command line of this process.
pub fn main(launcher: Launcher) -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // Cargo passes the subcommand's name first.
    if launcher == Launcher::Cargo && arguments.get(1).is_some_and(|first| first == "interlock") {
        arguments.remove(1);
    }
    if let Some(exit) = enter_sandbox(&arguments) {
        return exit.into();
    }
    // The hook runs before every tool call, and answers even bad usage with a deny.
    if let Some(at) = arguments
        .iter()
        .skip(1)
        .position(|word| word != "--no-color")
        .filter(|at| arguments[at + 1] == "hook")
    {
        return commands::hook::main("interlock hook", &arguments[at + 1..]).into();
    }
    let command = || Cli::command().bin_name(launcher.name());
    let exit = match command()
        .try_get_matches_from(&arguments)
        .and_then(|matches| Cli::from_arg_matches(&matches))
    {
        Ok(cli) => cli
            .run(launcher)
            .unwrap_or_else(|error| exit::report(&error)),
        Err(error) => match (ui::usage(&error, command(), &arguments), error.use_stderr()) {
            (_, true) => Exit::USAGE,
            (Ok(()), false) => Exit::YES,
            (Err(_), false) => Exit::UNREADABLE,
        },
    };
    exit::finish(exit).into()
}
