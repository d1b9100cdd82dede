//! Waits for a confined command, passes signals on to it, and stops it if protection is lost.

use std::fs::File;
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Child;
use std::time::SystemTime;

use interlock_host::files::{FileError, IoContext};
use interlock_host::sys;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use serde::Deserialize;

use super::cleaner::Cleaner;
use super::init::Init;
use crate::bubblewrap::mount_table::MountTable;
use crate::error::SandboxError;

/// A path that is renamed away, appears or is rewritten is noticed within this time. A mount that
/// vanishes is noticed at once.
const CHECK_EVERY_MILLIS: u16 = 100;
/// Setting a sandbox up changes its mounts many times in a row, and checking after each would slow that down.
/// So the kernel's table of mounts is left alone for this long at the start and after each change, which stays pending.
/// A command that ends sooner is also spared the wait for its mounts to be taken down, which falls to
/// whoever closes that table last.
const SETTLE_MILLIS: u16 = 25;

/// Which file is at a path. The time of creation tells it from a later one that was given its number.
#[derive(PartialEq, Eq)]
struct Identity {
    inode: (u64, u64),
    created: Option<SystemTime>,
}

/// It is `None` for a path that cannot be seen, so one that goes out of sight counts as changed.
fn identity(path: &Path) -> Option<Identity> {
    let found = path.symlink_metadata().ok()?;
    Some(Identity {
        inode: sys::inode(&found).id,
        created: found.created().ok(),
    })
}

/// The paths that must stay what they are.
pub(super) struct GuardedPaths<'t>(Vec<(&'t Path, Option<Identity>)>);

impl<'t> GuardedPaths<'t> {
    pub(super) fn of(table: &'t MountTable) -> Self {
        Self(
            table
                .guarded()
                .map(|path| (&**path, identity(path)))
                .collect(),
        )
    }

    fn check(&self) -> Result<(), SandboxError> {
        for (path, before) in &self.0 {
            if identity(path) != *before {
                return Err(SandboxError::ProtectionLost(path.into()));
            }
        }
        Ok(())
    }
}

/// One of the documents that bubblewrap writes to its status descriptor.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Status {
    child_pid: Option<i32>,
    exit_code: Option<u8>,
}

/// What ended a wait.
enum Wake {
    Status,
    Mounts,
    SignalOrTime,
}

pub(super) struct Watch<'a> {
    child: Child,
    status: PipeReader,
    /// All that has been read from `status`.
    received: Vec<u8>,
    init: Option<Init>,
    exit_code: Option<u8>,
    guarded: GuardedPaths<'a>,
    cleaner: Option<&'a Cleaner>,
}

impl Drop for Watch<'_> {
    /// Nothing may go on running unwatched, or outlive the placeholders that it is kept from.
    fn drop(&mut self) {
        // Each fails only if the process has gone already.
        _ = self.child.kill();
        _ = self.child.wait();
        if let Some(init) = self.init {
            init.wait_until_empty();
        }
    }
}

impl<'a> Watch<'a> {
    /// Takes over a bubblewrap that reports to `status`.
    pub(super) fn new(
        child: Child,
        status: PipeReader,
        guarded: GuardedPaths<'a>,
        cleaner: Option<&'a Cleaner>,
    ) -> Self {
        Self {
            child,
            status,
            received: Vec::new(),
            init: None,
            exit_code: None,
            guarded,
            cleaner,
        }
    }

    /// The exit code, or `None` if the command never started. `check` is called whenever the guarded
    /// paths are checked, and its failure stops the command.
    pub(super) fn until_exit(
        mut self,
        forwarded: Option<SigSet>,
        mut check: impl FnMut() -> Result<(), SandboxError>,
    ) -> Result<Option<u8>, SandboxError> {
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        let signals = forwarded.map(|set| SignalFd::with_flags(&set, flags));
        let signals = signals.transpose().doing("watch", "signals")?;
        let mut mount_info = None;
        let mut is_settling = true;
        loop {
            let wake = if is_settling {
                self.wait(None, signals.as_ref(), SETTLE_MILLIS)?
            } else {
                self.wait(mount_info.as_ref(), signals.as_ref(), CHECK_EVERY_MILLIS)?
            };
            match wake {
                Wake::Status if self.read_status()? => break,
                Wake::Status => continue,
                Wake::Mounts => is_settling = true,
                Wake::SignalOrTime => {
                    is_settling = false;
                    mount_info = mount_info.or_else(|| self.open_mount_info());
                }
            }
            self.guarded.check()?;
            check()?;
            if let Some(pending) = &signals {
                self.forward(pending);
            }
        }
        self.guarded.check()?;
        let ended = self.child.wait().doing("watch", "the sandbox")?;
        Ok(self
            .exit_code
            .or(ended.signal().map(|signal| 128 + signal as u8)))
    }

    /// The file that tells of a change to the sandbox's mounts. Without it, the timed check finds one.
    fn open_mount_info(&self) -> Option<File> {
        File::open(format!("/proc/{}/mountinfo", self.init?.0)).ok()
    }

    fn wait(
        &self,
        mount_info: Option<&File>,
        signals: Option<&SignalFd>,
        timeout_millis: u16,
    ) -> Result<Wake, FileError> {
        let mut sources = vec![PollFd::new(self.status.as_fd(), PollFlags::POLLIN)];
        if let Some(file) = mount_info {
            sources.push(PollFd::new(file.as_fd(), PollFlags::POLLPRI));
        }
        if let Some(pending) = signals {
            sources.push(PollFd::new(pending.as_fd(), PollFlags::POLLIN));
        }
        match poll(&mut sources, timeout_millis) {
            Err(nix::errno::Errno::EINTR) => return Ok(Wake::SignalOrTime),
            result => result.doing("watch", "the sandbox")?,
        };
        // An event that nix has no name for is still an event.
        let is_ready = |at: usize| sources[at].any().unwrap_or(true);
        if is_ready(0) {
            Ok(Wake::Status)
        } else if mount_info.is_some() && is_ready(1) {
            Ok(Wake::Mounts)
        } else {
            Ok(Wake::SignalOrTime)
        }
    }

    /// Takes in what bubblewrap reports, and says whether that was the last of it.
    fn read_status(&mut self) -> Result<bool, FileError> {
        let mut chunk = [0; 1024];
        let length = self.status.read(&mut chunk).doing("watch", "the sandbox")?;
        self.received.extend_from_slice(&chunk[..length]);
        let documents = serde_json::Deserializer::from_slice(&self.received).into_iter::<Status>();
        // The last document may not have arrived in full yet.
        for status in documents.map_while(Result::ok) {
            if self.init.is_none()
                && let Some(pid) = status.child_pid
            {
                self.init = Some(Init(pid));
                if let Some(cleaner) = self.cleaner {
                    cleaner.wait_for(Init(pid));
                }
            }
            self.exit_code = self.exit_code.or(status.exit_code);
        }
        Ok(length == 0 || self.exit_code.is_some())
    }

    /// Passes signals on to the command. Before that has started, the sandbox is ended instead.
    fn forward(&mut self, pending: &SignalFd) {
        while let Ok(Some(received)) = pending.read_signal() {
            let signal = Signal::try_from(received.ssi_signo as i32).ok();
            // A key reaches the command directly, but a hang-up goes to the session's leader alone.
            if received.ssi_code == nix::libc::SI_KERNEL && signal != Some(Signal::SIGHUP) {
                continue;
            }
            // Each fails only if the process has gone already.
            match self.init.and_then(Init::first_child).zip(signal) {
                Some((command, signal)) => _ = kill(command, signal),
                None => _ = self.child.kill(),
            }
        }
    }
}
