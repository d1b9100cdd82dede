//! Waits for a confined command, passes signals on to it, and stops it if protection is lost.

use std::fs::{self, File};
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant, SystemTime};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::Runner;
use crate::Plan;
use crate::{Error, IoContext, Result, sys};

/// A path that is renamed away, appears or is rewritten is noticed within this. A mount that vanishes is at once.
const WATCH_EVERY: Duration = Duration::from_millis(100);
/// Setting a sandbox up changes its mounts many times in a row, and checking after each would slow that down.
/// So the table of mounts is left alone for this long at the start and after each change, which stays pending.
/// A command that ends sooner is also spared the wait for its mounts to be taken down, which falls to
/// whoever closes that table last.
const MOUNTS_SETTLE_IN: Duration = Duration::from_millis(25);
/// How long to wait for processes that have been killed.
const TIME_TO_DIE: Duration = Duration::from_secs(5);

/// The time of creation tells a file from a later one that was given its number.
type Identity = Option<((u64, u64), Option<SystemTime>)>;

fn identity(path: &Path) -> Identity {
    path.symlink_metadata()
        .ok()
        .map(|found| (sys::inode(&found).id, found.created().ok()))
}

/// The paths that must stay what they are.
pub(super) struct Guarded<'p>(Vec<(&'p Path, Identity)>);

impl<'p> Guarded<'p> {
    pub fn of(plan: &'p Plan) -> Self {
        Self(plan.guarded().map(|path| (path, identity(path))).collect())
    }

    fn check(&self) -> Result<()> {
        let Some((path, _)) = self
            .0
            .iter()
            .find(|(path, before)| identity(path) != *before)
        else {
            return Ok(());
        };
        let help = "check that file, then start the run again";
        Err(Error::Refused(format!(
            "the run was stopped: {} was replaced, removed or made, so its protection was lost; {help}",
            path.display()
        )))
    }
}

/// The process id of a sandbox's own init, whose end takes all the others with it.
#[derive(Clone, Copy)]
pub(super) struct Init(pub i64);

impl Init {
    /// While the command runs, that is the command.
    fn first_child(self) -> Option<Pid> {
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.0)).ok()?;
        children.split(' ').next()?.parse().ok().map(Pid::from_raw)
    }

    /// Waits for processes that have been killed, and says whether they have all gone.
    pub fn wait_until_empty(self) -> bool {
        let started = Instant::now();
        while self.first_child().is_some() {
            if started.elapsed() > TIME_TO_DIE {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        true
    }
}

/// What ended a wait.
enum Wake {
    Status,
    Mounts,
    SignalOrTime,
}

pub(super) struct Watch<'p> {
    runner: &'p Runner,
    child: Child,
    status: PipeReader,
    said: Vec<u8>,
    init: Option<Init>,
    guarded: Guarded<'p>,
}

impl Drop for Watch<'_> {
    /// Nothing may go on running unwatched, or outlive the stand-ins that it is kept from.
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        self.init.map(Init::wait_until_empty);
    }
}

impl<'p> Watch<'p> {
    /// Takes over a bubblewrap that reports to `status`.
    pub fn new(runner: &'p Runner, child: Child, status: PipeReader, guarded: Guarded<'p>) -> Self {
        Self {
            runner,
            child,
            status,
            said: Vec::new(),
            init: None,
            guarded,
        }
    }

    /// The exit code, or `None` if the command never started. Git's settings that are put back are added to `undone`.
    pub fn until_exit(
        mut self,
        forwarded: Option<SigSet>,
        undone: &mut Vec<String>,
    ) -> Result<Option<u8>> {
        let signals = forwarded
            .map(|set| SignalFd::with_flags(&set, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC));
        let signals = signals.transpose().doing("watch", "signals")?;
        let (mut mounts, mut are_settling) = (None::<File>, true);
        loop {
            let (table, patience) = if are_settling {
                (None, MOUNTS_SETTLE_IN)
            } else {
                (mounts.as_ref(), WATCH_EVERY)
            };
            match self.wait(table, signals.as_ref(), patience)? {
                Wake::Status if self.read_status()? => break,
                Wake::Status => continue,
                Wake::Mounts => are_settling = true,
                Wake::SignalOrTime => {
                    are_settling = false;
                    mounts = mounts
                        .or_else(|| File::open(format!("/proc/{}/mountinfo", self.init?.0)).ok());
                }
            }
            self.guarded.check()?;
            self.runner.git_settings.undo_unsafe_changes(undone)?;
            self.runner.check_is_open()?;
            signals.iter().for_each(|pending| self.forward(pending));
        }
        self.guarded.check()?;
        let ended = self.child.wait().doing("watch", "the sandbox")?;
        let code = self.reported("exit-code").map(|code| code as u8);
        Ok(code.or(ended.signal().map(|signal| 128 + signal as u8)))
    }

    fn wait(
        &self,
        mounts: Option<&File>,
        signals: Option<&SignalFd>,
        patience: Duration,
    ) -> Result<Wake> {
        let mut sources = vec![PollFd::new(self.status.as_fd(), PollFlags::POLLIN)];
        sources.extend(mounts.map(|table| PollFd::new(table.as_fd(), PollFlags::POLLPRI)));
        sources.extend(signals.map(|pending| PollFd::new(pending.as_fd(), PollFlags::POLLIN)));
        match poll(&mut sources, patience.as_millis() as u16) {
            Err(nix::errno::Errno::EINTR) => return Ok(Wake::SignalOrTime),
            result => result.doing("watch", "the sandbox")?,
        };
        let is_ready = |at: usize| sources[at].any().unwrap_or(true);
        Ok(if is_ready(0) {
            Wake::Status
        } else if mounts.is_some() && is_ready(1) {
            Wake::Mounts
        } else {
            Wake::SignalOrTime
        })
    }

    /// Takes in what bubblewrap has to say, and says whether that was the last of it.
    fn read_status(&mut self) -> Result<bool> {
        let mut chunk = [0; 1024];
        let read = self.status.read(&mut chunk).doing("watch", "the sandbox")?;
        self.said.extend_from_slice(&chunk[..read]);
        if self.init.is_none() {
            self.init = self.reported("child-pid").map(Init);
            if let (Some(sweeper), Some(init)) = (&self.runner.sweeper, self.init) {
                sweeper.wait_for(init);
            }
        }
        Ok(read == 0 || self.reported("exit-code").is_some())
    }

    fn reported(&self, key: &str) -> Option<i64> {
        let mut documents =
            serde_json::Deserializer::from_slice(&self.said).into_iter::<serde_json::Value>();
        documents.find_map(|document| document.ok()?.get(key)?.as_i64())
    }

    /// Passes signals on to the command. Before that has started, the sandbox is ended instead.
    fn forward(&mut self, pending: &SignalFd) {
        while let Ok(Some(received)) = pending.read_signal() {
            let signal = Signal::try_from(received.ssi_signo as i32).ok();
            // A key reaches the command directly, but a hang-up goes to the session's leader alone.
            if received.ssi_code == nix::libc::SI_KERNEL && signal != Some(Signal::SIGHUP) {
                continue;
            }
            match self.init.and_then(Init::first_child).zip(signal) {
                Some((command, signal)) => _ = kill(command, signal),
                None => _ = self.child.kill(),
            }
        }
    }
}
