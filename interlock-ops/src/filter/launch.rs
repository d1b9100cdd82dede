//! What the filter runs, under each of its names.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use interlock_agents::{FilterRoute, ShellPrefix};
use interlock_host::files::FileError;

use super::folder::{FilterRecord, PREFIX};
use super::{process, scanner};

/// Why a command was not run, or its output was cut off.
#[derive(Debug, thiserror::Error)]
pub enum FilterError {
    /// Without its record, the filter would skip the user's own wrapper.
    #[error("the output filter is damaged, so run `interlock setup`: {0}")]
    Record(#[from] FileError),
    /// The prefix was started in a way that no agent starts it.
    #[error("the output filter takes one script, from an agent that has a shell prefix")]
    Usage,
    /// The command cannot be started.
    #[error("cannot run {}: {cause}", program.display())]
    Start {
        /// Its program.
        program: OsString,
        /// Why.
        cause: io::Error,
    },
    /// Its output cannot be passed on.
    #[error("the output filter failed: {0}")]
    Relay(#[from] io::Error),
}

/// Runs a command with its output masked, and gives its exit code. If a signal ends the command, it
/// ends this process too. `policy` is the hook's `--policy`.
///
/// Call it while there is one thread, and exit when it returns: it forks if the command leaves a
/// writer behind, and then returns in both processes.
pub fn run(command: Command, policy: Option<PathBuf>) -> Result<u8, FilterError> {
    let program = command.get_program().to_owned();
    match process::start(command) {
        // The shell is starting meanwhile, and what it writes waits in the pipe.
        Ok(running) => Ok(running.relay(scanner::load(policy).as_ref())?),
        Err(cause) => Err(FilterError::Start { program, cause }),
    }
}

/// Whether a program was started under the name of an agent's shell prefix.
pub fn is_prefix(started_as: &OsStr) -> bool {
    Path::new(started_as).ends_with(PREFIX)
}

/// Acts as the shell prefix at this path: as [`run`] for a command, while a hook or a server takes
/// this process's place.
pub fn run_as_prefix(link: &Path, arguments: &[OsString]) -> Result<u8, FilterError> {
    let record = FilterRecord::read(&link.with_file_name(""))?;
    let slot = record
        .agent
        .client()
        .and_then(|client| client.filter.as_ref());
    let (Some(FilterRoute::Prefix(prefix)), [script]) = (slot.map(|slot| &slot.route), arguments)
    else {
        return Err(FilterError::Usage);
    };
    if (prefix.is_command)(&script.to_string_lossy()) {
        let shell = env::var_os("SHELL").filter(|shell| !shell.is_empty());
        let shell = shell.unwrap_or_else(|| "bash".into());
        let command = script_command(prefix, &record, &shell, script);
        return run(command, record.policy.map(Into::into));
    }
    let command = script_command(prefix, &record, "/bin/sh".as_ref(), script);
    let program = command.get_program().to_owned();
    let cause = process::replace_with(command);
    Err(FilterError::Start { program, cause })
}

/// What the agent would have run without the filter: the user's own wrapper, or else the shell.
fn script_command(
    prefix: &ShellPrefix,
    record: &FilterRecord,
    shell: &OsStr,
    script: &OsStr,
) -> Command {
    let mut command = Command::new(shell);
    command.arg("-c");
    if let Some(wrapper) = record.chained(prefix.variable) {
        let (program, arguments) = (prefix.split)(wrapper);
        command.arg(format!(r#"exec "$0" {arguments} "$1""#));
        command.arg(program);
    }
    command.arg(script);
    command
}
