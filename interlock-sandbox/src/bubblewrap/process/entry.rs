//! The parts that a sandbox starts this program for: its first process, its cleaner, adding mounts, and making sockets.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use interlock_host::files::FileError;
use nix::sys::signal::{SigSet, Signal};

use super::{cleaner, cover, network};
use crate::error::SandboxError;

/// The argument that makes this program the first one inside a sandbox.
pub(super) const ENTER: &str = "--enter-sandbox";

/// The signals that are meant for an interactive command, and not for the processes around it.
pub(super) fn interrupts() -> SigSet {
    [
        Signal::SIGINT,
        Signal::SIGQUIT,
        Signal::SIGTERM,
        Signal::SIGHUP,
    ]
    .into_iter()
    .collect()
}

/// bubblewrap inherits the mask, so Ctrl-C does not kill it from under a command that handles Ctrl-C.
pub(crate) fn hold_signals() {
    interrupts().thread_block().expect("the signals are valid");
}

pub(crate) fn entry_command(arguments: &[OsString]) -> Option<&[OsString]> {
    let role = arguments.get(1)?;
    let roles = [ENTER, cleaner::ARGUMENT, cover::ARGUMENT, network::ARGUMENT];
    roles
        .iter()
        .any(|known| role == known)
        .then(|| &arguments[1..])
}

/// Undoes [`hold_signals`], and becomes the confined command or one of the helpers.
pub(crate) fn enter(role: &[OsString]) -> SandboxError {
    interrupts()
        .thread_unblock()
        .expect("the signals are valid");
    match role {
        [role, list] if role == cleaner::ARGUMENT => cleaner::main(list.into()).into(),
        [role, covers @ ..] if role == cover::ARGUMENT => cover::main(covers),
        [role] if role == network::ARGUMENT => network::main(),
        [role, program, arguments @ ..] if role == ENTER => {
            let cause = Command::new(program).args(arguments).exec();
            FileError::Io {
                action: "run",
                path: program.into(),
                cause,
            }
            .into()
        }
        _ => SandboxError::NoCommand,
    }
}
