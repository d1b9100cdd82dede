//! A second process, which kills the sandboxes and removes the placeholders if the run is killed.

use std::io::{self, BufReader, PipeReader};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use interlock_host::files::{FileError, IoContext};
use interlock_host::programs;
use serde::Deserialize;

use super::init::{Init, KillSwitch};
use super::passing::{receive_descriptor, send_descriptor};
use super::placeholders::Placeholders;
use super::spawn::spawn_with_only;

/// The argument that makes this program a cleaner.
pub(super) const ARGUMENT: &str = "--sweep-after-run";

/// What bubblewrap writes to its `--info-fd`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Info {
    child_pid: i32,
}

pub(super) struct Cleaner {
    process: Child,
    /// Its standard input. Unlike a pipe, a socket cannot be opened again from inside through `/proc`.
    lifeline: UnixStream,
}

impl Cleaner {
    /// It starts before any confined command does, as one of those might replace this program.
    pub(super) fn start(placeholders: &Placeholders) -> io::Result<Self> {
        let (lifeline, input) = UnixStream::pair()?;
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0(programs::MAIN)
            .arg(ARGUMENT)
            .arg(placeholders.path());
        // In a group of its own, it is spared a signal to the whole job.
        command.process_group(0);
        command
            .stdin(OwnedFd::from(input))
            .stdout(placeholders.share()?)
            .stderr(Stdio::null());
        let process = spawn_with_only(command, Vec::new())?;
        Ok(Self { process, lifeline })
    }

    /// The descriptor to which a new bubblewrap names its init, as it does before that may go on.
    /// It leads straight to the cleaner, so the name arrives even if the run is killed first.
    pub(super) fn info_descriptor(&self) -> io::Result<OwnedFd> {
        let (reader, writer) = io::pipe()?;
        send_descriptor(&self.lifeline, reader.as_fd())?;
        Ok(writer.into())
    }
}

impl Drop for Cleaner {
    fn drop(&mut self) {
        // Each fails only if the process has gone already.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// The cleaner's own life. It returns only if it cannot take the run's share, which is its standard output.
pub(super) fn main(list: PathBuf) -> FileError {
    let share = match io::stdout()
        .as_fd()
        .try_clone_to_owned()
        .doing("lock", &list)
    {
        Ok(share) => Placeholders::inherit(share, list),
        Err(error) => return error,
    };
    // A process that outlived its placeholder could make the protected path itself. So in any doubt
    // the share is not dropped, and the placeholders are left to the next run.
    if outlive_the_run().is_ok_and(|have_gone| have_gone) {
        drop(share);
    }
    std::process::exit(0)
}

/// Waits for the run to end, kills its sandboxes, and says whether their processes have all gone.
fn outlive_the_run() -> io::Result<bool> {
    let lifeline = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut sandboxes: Vec<KillSwitch> = Vec::new();
    loop {
        let info = match receive_descriptor(&lifeline) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            received => BufReader::new(PipeReader::from(received?)),
        };
        sandboxes.retain(|sandbox| !sandbox.is_spent());
        // A bubblewrap that fails before it has named its init starts no command.
        if let Ok(Info { child_pid }) = serde_json::from_reader(info) {
            sandboxes.push(KillSwitch::new(Init(child_pid)));
        }
    }
    let mut have_gone = true;
    for sandbox in sandboxes {
        have_gone &= sandbox.kill();
    }
    Ok(have_gone)
}
