//! Running `interlock` as on a machine that has no agent.

use std::path::Path;

use crate::scratch::{Done, INTERLOCK, Scratch, finish};

/// Runs `interlock` where it finds no agent's program, whatever this machine has.
pub(crate) fn alone(scratch: &Scratch, arguments: &str) -> Done {
    let path = Path::new(INTERLOCK).with_file_name("");
    let mut command = scratch.command(INTERLOCK);
    finish(
        command.env("PATH", path).args(arguments.split(' ')),
        String::new(),
    )
}
