//! Waits for a confined command, passes signals on to it, and stops it if protection is lost.

use std::fs::{self, File};
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::Plan;
use crate::{Error, IoContext, Result, sys};

/// A mount that vanishes is noticed at once, or after [`BETWEEN_MOUNTS_MS`].
/// A path that is renamed away or appears is noticed within this.
const WATCH_EVERY_MS: u16 = 100;
/// Setting a sandbox up changes its mounts many times in a row, and checking after each would slow that down.
/// So after one change the next waits this long, and stays pending meanwhile.
const BETWEEN_MOUNTS_MS: u16 = 2;
/// How long to wait for processes that have been killed.
const TIME_TO_DIE: Duration = Duration::from_secs(5);

/// The time of creation tells a file from a later one that was given its number.
type Identity = Option<((u64, u64), Option<SystemTime>)>;

fn identity(path: &Path) -> Identity {
    path.symlink_metadata().ok().map(|found| (sys::inode(&found).id, found.created().ok()))
}

/// The paths that must stay what they are.
pub(super) struct Guarded<'p>(Vec<(&'p Path, Identity)>);

impl<'p> Guarded<'p> {
    pub fn of(plan: &'p Plan) -> Self {
        let paths = plan.mounts.iter().filter(|(_, mount)| mount.is_guard).map(|(path, _)| path).chain(&plan.watched);
        Self(paths.map(|path| (path.as_path(), identity(path))).collect())
    }

    fn check(&self) -> Result<()> {
        let Some((path, _)) = self.0.iter().find(|(path, before)| identity(path) != *before) else { return Ok(()) };
        let help = "check that file, then start the run again";
        Err(Error::Refused(format!(
            "the run was stopped: {} was replaced, removed or made, so its protection was lost; {help}",
            path.display()
        )))
    }
}

pub(super) struct Watch<'p> {
    child: Child,
    status: PipeReader,
    said: Vec<u8>,
    guarded: Guarded<'p>,
}

impl Drop for Watch<'_> {
    /// Nothing may go on running unwatched, or outlive the stand-ins that it is kept from.
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        let started = Instant::now();
        while self.first_process().is_some() && started.elapsed() < TIME_TO_DIE {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl<'p> Watch<'p> {
    /// Takes over a bubblewrap that reports to `status`.
    pub fn new(child: Child, status: PipeReader, guarded: Guarded<'p>) -> Self {
        Self { child, status, said: Vec::new(), guarded }
    }

    fn reported(&self, key: &str) -> Option<i64> {
        let mut documents = serde_json::Deserializer::from_slice(&self.said).into_iter::<serde_json::Value>();
        documents.find_map(|document| document.ok()?.get(key)?.as_i64())
    }

    /// The exit code, or `None` if the command never started.
    pub fn until_exit(mut self, forwarded: Option<SigSet>, is_closed: &AtomicBool) -> Result<Option<u8>> {
        let signals = forwarded.map(|set| SignalFd::with_flags(&set, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC));
        let signals = signals.transpose().doing("watch", "signals")?;
        let mut mounts: Option<File> = None;
        let mut mounts_just_changed = false;
        loop {
            let mut sources = vec![PollFd::new(self.status.as_fd(), PollFlags::POLLIN)];
            let table = mounts.as_ref().filter(|_| !mounts_just_changed);
            sources.extend(table.map(|table| PollFd::new(table.as_fd(), PollFlags::POLLPRI)));
            sources.extend(signals.iter().map(|pending| PollFd::new(pending.as_fd(), PollFlags::POLLIN)));
            match poll(&mut sources, if mounts_just_changed { BETWEEN_MOUNTS_MS } else { WATCH_EVERY_MS }) {
                Err(nix::errno::Errno::EINTR) => continue,
                result => result.doing("watch", "the sandbox")?,
            };
            let has_news = sources[0].any().unwrap_or(true);
            mounts_just_changed = table.is_some() && sources[1].any().unwrap_or(true);
            self.guarded.check()?;
            if is_closed.load(Ordering::Acquire) {
                return Err(Error::Refused("the run has ended".into()));
            }
            while let Some(signal) = signals.as_ref().and_then(|pending| pending.read_signal().ok()?) {
                // A key reaches the command directly, but a hang-up goes to the session's leader alone.
                if signal.ssi_code != nix::libc::SI_KERNEL || signal.ssi_signo == Signal::SIGHUP as u32 {
                    self.forward(signal.ssi_signo);
                }
            }
            if has_news {
                let mut chunk = [0; 1024];
                match self.status.read(&mut chunk).doing("watch", "the sandbox")? {
                    0 => break,
                    read => self.said.extend_from_slice(&chunk[..read]),
                }
                if self.reported("exit-code").is_some() {
                    break;
                }
                mounts = mounts.or_else(|| File::open(format!("/proc/{}/mountinfo", self.reported("child-pid")?)).ok());
            }
        }
        let ended = self.child.wait().doing("watch", "the sandbox")?;
        self.guarded.check()?;
        let code = self.reported("exit-code").map(|code| code as u8);
        Ok(code.or(ended.signal().map(|signal| 128 + signal as u8)))
    }

    /// The first child of the sandbox's own init. While the command runs, that is the command.
    fn first_process(&self) -> Option<Pid> {
        let init = self.reported("child-pid")?;
        let children = fs::read_to_string(format!("/proc/{init}/task/{init}/children")).ok()?;
        children.split(' ').next()?.parse().ok().map(Pid::from_raw)
    }

    /// Before the command has started, the sandbox is ended instead.
    fn forward(&mut self, signal: u32) {
        match self.first_process().zip(Signal::try_from(signal as i32).ok()) {
            Some((command, signal)) => _ = kill(command, signal),
            None => _ = self.child.kill(),
        }
    }
}
