//! A second process, which removes the placeholders if the run ends without doing so itself.

use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use interlock_host::files::{FileError, IoContext};
use interlock_host::programs;

use super::init::{EXIT_TIMEOUT, Init};
use super::placeholders::Placeholders;
use super::spawn::spawn_with_only;

/// The argument that makes this program a cleaner.
pub(super) const ARGUMENT: &str = "--sweep-after-run";
/// The line that announces a sandbox. The id of its init follows, once the run has heard that.
const STARTING: &str = "starting";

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

    /// A descriptor for a new sandbox, which keeps the cleaner waiting for as long as it is open.
    pub(super) fn lifeline(&self) -> io::Result<OwnedFd> {
        // A cleaner that has gone removes nothing, and so need not be told.
        _ = (&self.lifeline).write_all(format!("{STARTING}\n").as_bytes());
        self.lifeline.try_clone().map(OwnedFd::from)
    }

    /// Names a sandbox whose processes must be gone before the placeholders are.
    pub(super) fn wait_for(&self, init: Init) {
        // A cleaner that has gone removes nothing, and so need not be told.
        _ = (&self.lifeline).write_all(format!("{}\n", init.0).as_bytes());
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
    // The input ends when the run and all of its sandboxes have closed their lifelines.
    let lines: io::Result<Vec<_>> = io::stdin().lines().collect();
    // A process that outlived its placeholder could make the protected path itself. So in any doubt
    // the share is not dropped, and the placeholders are left to the next run.
    if lines.is_ok_and(|lines| have_emptied(&lines)) {
        drop(share);
    }
    std::process::exit(0)
}

/// Waits for the processes of the sandboxes that the run has told of, and says whether they have gone.
fn have_emptied(lines: &[String]) -> bool {
    let (started, inits): (Vec<_>, Vec<_>) = lines.iter().partition(|line| *line == STARTING);
    // The run was killed before it could name one. Its processes are being killed, and cannot be watched.
    if inits.len() < started.len() {
        std::thread::sleep(EXIT_TIMEOUT);
    }
    let has_emptied = |line: &String| line.parse().is_ok_and(|pid| Init(pid).wait_until_empty());
    inits.into_iter().all(has_emptied)
}
