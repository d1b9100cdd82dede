//! Interlock's own programs, which are installed side by side.

use std::env::consts::EXE_SUFFIX;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The program that has every command.
pub const MAIN: &str = "interlock";
/// `interlock hook` alone, which starts sooner. Everything works without it.
pub const HOOK: &str = "interlock-hook";

/// The name under which this program is git's remote helper inside a sandbox, less `git-remote-`.
pub const REMOTE_HELPER: &str = "interlock";

/// The program of this name in another's folder, if it is there and can be run.
pub fn beside(other: &Path, name: &str) -> Option<PathBuf> {
    let program = which::which(other.with_file_name(format!("{name}{EXE_SUFFIX}"))).ok()?;
    // A failed copy leaves an empty or zeroed file, which a shell would run as a script that succeeds.
    let mut first = [0];
    File::open(&program)
        .and_then(|mut file| file.read_exact(&mut first))
        .ok()?;
    (first != [0]).then_some(program)
}

/// The hook's program if it lies beside this one, and otherwise this one. Either can play every part in a sandbox.
pub fn quickest() -> std::io::Result<PathBuf> {
    let own = std::env::current_exe()?;
    Ok(beside(&own, HOOK).unwrap_or(own))
}

/// The folders in which a sandbox of `interlock run` shows its socket and this program. The second
/// serves a host that has no `/run`. Outside a sandbox, only root could make either.
pub const SANDBOX_DIRS: [&str; 2] = ["/run/interlock", "/dev/interlock"];
/// The name of the broker's socket in such a folder.
pub const SOCKET_NAME: &str = "socket";
/// The variable that tells a program inside the sandbox which of the two holds the socket.
pub const SOCKET_VARIABLE: &str = "INTERLOCK_SOCKET";

/// The broker's socket, if this process is inside `interlock run`.
///
/// A value that names any other socket is ignored. Otherwise whoever can set a variable could send
/// the hook to a server of their own, past a pinned policy.
pub fn broker_socket() -> Option<PathBuf> {
    let named = PathBuf::from(std::env::var_os(SOCKET_VARIABLE)?);
    let is_a_sandboxes = SANDBOX_DIRS
        .iter()
        .any(|dir| named == Path::new(dir).join(SOCKET_NAME));
    is_a_sandboxes.then_some(named)
}
