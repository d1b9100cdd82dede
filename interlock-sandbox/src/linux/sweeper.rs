//! A second process, which removes the stand-ins if the run ends without doing so itself.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::watch::Init;
use crate::Error;
use crate::SWEEP;
use crate::stand_ins::StandIns;

pub struct Sweeper {
    process: Child,
    /// Its standard input. Unlike a pipe, a socket cannot be opened again from inside through `/proc`.
    lifeline: UnixStream,
}

impl Sweeper {
    /// It starts before any confined command does, as one of those might replace this program.
    pub fn start(list: &Path) -> io::Result<Self> {
        let (lifeline, input) = UnixStream::pair()?;
        let mut command = Command::new("/proc/self/exe");
        // In a group of its own, it is spared a signal to the whole job.
        command
            .arg0("interlock")
            .arg(SWEEP)
            .arg(list)
            .process_group(0);
        let process = command
            .stdin(OwnedFd::from(input))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { process, lifeline })
    }

    /// A descriptor that keeps the sweeper waiting for as long as it is open.
    pub fn lifeline(&self) -> io::Result<OwnedFd> {
        self.lifeline.try_clone().map(OwnedFd::from)
    }

    /// Names a sandbox whose processes must be gone before the stand-ins are.
    pub fn wait_for(&self, init: Init) {
        // If the sweeper has gone, so has the need to tell it.
        _ = (&self.lifeline).write_all(format!("{}\n", init.0).as_bytes());
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// The sweeper's own life. It returns only if it cannot join the list.
pub fn sweep(list: PathBuf) -> Error {
    let share = match StandIns::join(list) {
        Ok(share) => share,
        Err(error) => return error,
    };
    let lines = io::stdin().lines().map_while(Result::ok);
    let sandboxes: Vec<_> = lines
        .filter_map(|line| line.parse().ok().map(Init))
        .collect();
    // A process that outlived its stand-in could make the protected path itself.
    if sandboxes.into_iter().all(Init::wait_until_empty) {
        drop(share);
    }
    std::process::exit(0)
}
