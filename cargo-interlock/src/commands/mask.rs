//! `interlock hook --mask`: the filter on a command's output.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;

use clap::{CommandFactory, Parser};
use interlock_ops::filter::{self, FilterError};

use crate::exit::{self, Exit};
use crate::ui;

/// Run a command, and mask the secrets in its output as it is written
#[derive(Debug, Parser)]
#[command(
    name = "interlock hook",
    after_help = "It ends as the command does. `install-hook` puts it behind an agent's commands.

Example:
  interlock hook --mask -- make test"
)]
struct Args {
    /// Be the filter; it must come first
    #[arg(long, required = true)]
    mask: bool,
    /// The user's policy [default: ~/.interlock/policy.json, else builtin:coding-agent]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(super) fn main(name: &'static str, arguments: &[OsString]) -> Exit {
    match Args::try_parse_from(arguments) {
        Ok(args) => {
            let mut command = Command::new(&args.command[0]);
            command.args(&args.command[1..]);
            finish(filter::run(command, args.policy))
        }
        Err(error) => {
            _ = ui::usage(&error, Args::command().bin_name(name), arguments);
            if error.use_stderr() {
                Exit::USAGE
            } else {
                Exit::YES
            }
        }
    }
}

/// Acts as an agent's shell prefix, if the program was started through that link.
pub(crate) fn as_prefix(arguments: &[OsString]) -> Option<Exit> {
    let (link, rest) = arguments.split_first()?;
    filter::is_prefix(link).then(|| finish(filter::run_as_prefix(link.as_ref(), rest)))
}

fn finish(result: Result<u8, FilterError>) -> Exit {
    let error = match result {
        Ok(code) => return Exit(code),
        Err(error) => error,
    };
    let exit = match &error {
        FilterError::Start { cause, .. } if cause.kind() == ErrorKind::NotFound => {
            Exit::NOT_STARTED
        }
        FilterError::Start { .. } => Exit::NOT_RUNNABLE,
        FilterError::Usage => Exit::USAGE,
        // Hooks come through the prefix too, and this code makes each agent block the call.
        FilterError::Record(_) | FilterError::Relay(_) => Exit::BROKEN,
    };
    exit::report(&error.into());
    exit
}
