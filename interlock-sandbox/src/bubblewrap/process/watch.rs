//! Waits for a confined command, passes signals on to it, and stops it if protection is lost.

use std::fs::File;
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

use interlock_host::files::{FileError, IoContext};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use serde::Deserialize;

use super::changes::Changes;
use super::closing::Closing;
use super::duties::Duties;
use super::init::{Init, KillSwitch};
use crate::error::SandboxError;

/// How often to look where the kernel cannot tell of every change.
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// Nothing is watched for this long at the start. Closing an inotify descriptor takes longer than a
/// short command does, and so does taking the mounts down, which falls to whoever closes their table last.
const SETTLE_TIME: Duration = Duration::from_millis(25);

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
    Closed,
    Signal,
    Changes,
    /// The sandbox's mounts have changed, or the time has come.
    MountsOrTime,
}

/// The descriptors that tell of changes.
struct Sources {
    changes: Changes,
    /// Ready when something is mounted or unmounted in the sandbox.
    mount_info: Option<File>,
}

pub(super) struct Watch<'a> {
    child: Child,
    status: PipeReader,
    /// All that has been read from `status`.
    received: Vec<u8>,
    sandbox: Option<KillSwitch>,
    exit_code: Option<u8>,
    closing: &'a Closing,
}

impl Drop for Watch<'_> {
    /// Nothing may go on running unwatched, or outlive the placeholders that it is kept from.
    fn drop(&mut self) {
        self.kill();
        // It fails only if the process has gone already.
        _ = self.child.wait();
    }
}

impl<'a> Watch<'a> {
    /// Takes over a bubblewrap that reports to `status`.
    pub(super) fn new(child: Child, status: PipeReader, closing: &'a Closing) -> Self {
        Self {
            child,
            status,
            received: Vec::new(),
            sandbox: None,
            exit_code: None,
            closing,
        }
    }

    /// Waits until the sandbox has its first process. It is `None` if bubblewrap has failed before that.
    pub(super) fn until_started(&mut self) -> Result<Option<Init>, FileError> {
        while self.sandbox.is_none() && !self.read_status()? {}
        Ok(self.init())
    }

    fn init(&self) -> Option<Init> {
        self.sandbox.as_ref().map(|sandbox| sandbox.init)
    }

    /// Ends bubblewrap and the sandbox, however far they have come.
    fn kill(&mut self) {
        // Each fails only if bubblewrap has gone already.
        _ = self.until_started();
        _ = self.child.kill();
        if let Some(sandbox) = &self.sandbox {
            sandbox.kill();
        }
    }

    /// The exit code, or `None` if the command never started. A duty that fails stops the command.
    pub(super) fn until_exit(
        mut self,
        forwarded: Option<SigSet>,
        mut duties: Duties<'_>,
    ) -> Result<Option<u8>, SandboxError> {
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        let signals = forwarded.map(|set| SignalFd::with_flags(&set, flags));
        let signals = signals.transpose().doing("watch", "signals")?;
        let mut sources: Option<Sources> = None;
        let mut next_check = Some(Instant::now() + SETTLE_TIME);
        loop {
            let must_check = match self.wait(sources.as_ref(), signals.as_ref(), next_check)? {
                Wake::Status if self.read_status()? => break,
                Wake::Status => false,
                Wake::Closed => return Err(SandboxError::Closed),
                Wake::Signal => {
                    if let Some(pending) = &signals {
                        self.forward(pending);
                    }
                    false
                }
                Wake::Changes => sources.as_ref().is_some_and(|sources| {
                    let seen = sources.changes.read();
                    duties.hiding.add_new_names(&seen.new_names) || seen.is_of_interest
                }),
                Wake::MountsOrTime => true,
            };
            if !must_check {
                continue;
            }
            let Some(init) = self.init().filter(|init| init.is_set_up()) else {
                next_check = Some(Instant::now() + SETTLE_TIME);
                continue;
            };
            let sources = sources.get_or_insert_with(|| Sources {
                changes: Changes::new(),
                mount_info: File::open(format!("/proc/{}/mountinfo", init.0)).ok(),
            });
            let was_sparing = duties.hiding.spares_any();
            duties.carry_out(init, &mut sources.changes)?;
            let is_sparing = was_sparing || duties.hiding.spares_any();
            let is_told_all =
                sources.changes.is_complete() && sources.mount_info.is_some() && !is_sparing;
            next_check = (!is_told_all).then(|| Instant::now() + CHECK_EVERY);
        }
        duties.guarded.check()?;
        let ended = self.child.wait().doing("watch", "the sandbox")?;
        Ok(self
            .exit_code
            .or(ended.signal().map(|signal| 128 + signal as u8)))
    }

    fn wait(
        &self,
        sources: Option<&Sources>,
        signals: Option<&SignalFd>,
        deadline: Option<Instant>,
    ) -> Result<Wake, FileError> {
        let mount_info = sources.and_then(|sources| sources.mount_info.as_ref());
        // The first that is ready counts. Polling the table of mounts clears its event, so it goes first.
        let all = [
            (
                mount_info.map(File::as_fd),
                PollFlags::POLLPRI,
                Wake::MountsOrTime,
            ),
            (Some(self.status.as_fd()), PollFlags::POLLIN, Wake::Status),
            (Some(self.closing.as_fd()), PollFlags::POLLIN, Wake::Closed),
            (
                signals.map(SignalFd::as_fd),
                PollFlags::POLLIN,
                Wake::Signal,
            ),
            (
                sources.and_then(|sources| sources.changes.as_fd()),
                PollFlags::POLLIN,
                Wake::Changes,
            ),
        ];
        let (mut polled, wakes): (Vec<_>, Vec<_>) = all
            .into_iter()
            .filter_map(|(descriptor, flags, wake)| Some((PollFd::new(descriptor?, flags), wake)))
            .unzip();
        let timeout = match deadline.map(|at| at.checked_duration_since(Instant::now())) {
            None => PollTimeout::NONE,
            Some(None) => return Ok(Wake::MountsOrTime),
            Some(Some(left)) => PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX),
        };
        match poll(&mut polled, timeout) {
            Err(nix::errno::Errno::EINTR) => return Ok(Wake::MountsOrTime),
            result => result.doing("watch", "the sandbox")?,
        };
        // An event that nix has no name for is still an event.
        let ready = polled
            .iter()
            .zip(wakes)
            .find(|(source, _)| source.any().unwrap_or(true));
        Ok(ready.map_or(Wake::MountsOrTime, |(_, wake)| wake))
    }

    /// Takes in what bubblewrap reports, and says whether that was the last of it.
    fn read_status(&mut self) -> Result<bool, FileError> {
        let mut chunk = [0; 1024];
        let length = self.status.read(&mut chunk).doing("watch", "the sandbox")?;
        self.received.extend_from_slice(&chunk[..length]);
        let documents = serde_json::Deserializer::from_slice(&self.received).into_iter::<Status>();
        // The last document may not have arrived in full yet.
        for status in documents.map_while(Result::ok) {
            if self.sandbox.is_none() {
                self.sandbox = status.child_pid.map(Init).map(KillSwitch::new);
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
            match self.init().and_then(Init::first_child).zip(signal) {
                // It fails only if the process has gone already.
                Some((command, signal)) => _ = kill(command, signal),
                None => self.kill(),
            }
        }
    }
}
