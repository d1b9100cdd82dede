//! Asks the remote for the tip of its default branch. The repository's settings have no say.

use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use interlock_host::git::ObjectId;
use interlock_host::paths::RealPath;
use interlock_host::sys;

use super::error::WindowError;
use super::refs::ids_in;

/// Every write in the sandbox waits meanwhile.
const TIME_LIMIT: Duration = Duration::from_secs(15);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// Only the default branch is asked for, since a confined command may have pushed any other.
///
/// A relative URL starts at `root`. Nothing in the `writable` places is run or believed.
pub(super) fn default_branch_tip(
    url: &str,
    root: &RealPath,
    writable: &[RealPath],
) -> Result<ObjectId, WindowError> {
    let failed = |why: &str| WindowError::Remote(why.into());
    let is_writable = |path: &Path| {
        let real = RealPath::resolve(path);
        writable.iter().any(|place| real.starts_with(place))
    };
    let location = match local_path(url) {
        Some(path) => {
            let path = RealPath::resolve(&root.join(path));
            // Git tries both.
            if is_writable(&path.join(".git")) || is_writable(&path.with_added_extension("git")) {
                return Err(failed("it lies where the run can write"));
            }
            PathBuf::from(path)
        }
        None => url.into(),
    };
    let search_path = env::var_os("PATH").unwrap_or_default();
    let dirs = env::split_paths(&search_path).filter(|dir| dir.is_absolute() && !is_writable(dir));
    let search_path = env::join_paths(dirs).map_err(|error| failed(&error.to_string()))?;
    let git = which::which_in("git", Some(&search_path), "/")
        .map_err(|_| failed("git is not on PATH"))?;

    let mut command = sys::in_own_group(Command::new(git));
    command.args(["ls-remote", "--"]).arg(location).arg("HEAD");
    command.current_dir("/").env("PATH", search_path).envs([
        ("GIT_DIR", "/dev/null"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_ASKPASS", "false"),
        ("SSH_ASKPASS", "false"),
        ("SSH_ASKPASS_REQUIRE", "force"),
        ("GCM_INTERACTIVE", "never"),
    ]);
    let output = output_in_time(command).map_err(|error| failed(&error.to_string()))?;
    let mut lines = output.split(|byte| *byte == b'\n');
    let line = lines
        .find(|line| line.ends_with(b"\tHEAD"))
        .unwrap_or_default();
    ids_in(line)
        .pop()
        .ok_or_else(|| failed("`git ls-remote origin HEAD` names no commit without a prompt"))
}

/// Git takes a name for a path unless it has a colon before its first slash.
fn local_path(url: &str) -> Option<&str> {
    let start = url.split('/').next().unwrap_or_default();
    url.strip_prefix("file://")
        .or((!start.contains(':')).then_some(url))
}

fn output_in_time(mut command: Command) -> std::io::Result<Vec<u8>> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;
    let mut pipe = child
        .stdout
        .take()
        .expect("it was piped")
        .take(MAX_OUTPUT_BYTES);
    let (sender, receiver) = mpsc::channel();
    let reader = std::thread::Builder::new().spawn(move || {
        let mut output = Vec::new();
        // Nobody listens once the time is up.
        _ = sender.send(pipe.read_to_end(&mut output).map(|_| output));
    });
    let output = reader.and_then(|_| {
        let too_slow = || {
            std::io::Error::other(format!(
                "it did not answer in {} seconds",
                TIME_LIMIT.as_secs()
            ))
        };
        receiver
            .recv_timeout(TIME_LIMIT)
            .unwrap_or_else(|_| Err(too_slow()))
    });
    sys::kill_group(child.id());
    child.wait()?;
    output
}
