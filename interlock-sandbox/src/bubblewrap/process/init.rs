//! The process at the top of a sandbox.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

/// How long to wait for processes that have been killed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// The process id of a sandbox's own init, whose end takes all the others with it.
#[derive(Clone, Copy)]
pub(super) struct Init(pub i32);

impl Init {
    /// While the command runs, that is the command. An init that has gone has no file, and no child.
    pub(super) fn first_child(self) -> Option<Pid> {
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.0)).ok()?;
        children.split(' ').next()?.parse().ok().map(Pid::from_raw)
    }

    /// The path by which this process sees what the sandbox has at an absolute one.
    pub(super) fn path_inside(self, path: &Path) -> PathBuf {
        let root = PathBuf::from(format!("/proc/{}/root/", self.0));
        root.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Whether bubblewrap has made all of its mounts. Until then the root has the host's `/proc`, or none.
    pub(super) fn is_set_up(self) -> bool {
        let processes = Path::new("/proc");
        match (self.path_inside(processes).metadata(), processes.metadata()) {
            (Ok(inside), Ok(outside)) => inside.dev() != outside.dev(),
            _ => self.first_child().is_some(),
        }
    }

    pub(super) fn mount_namespace(self) -> io::Result<File> {
        File::open(format!("/proc/{}/ns/mnt", self.0))
    }

    pub(super) fn network_namespace(self) -> io::Result<File> {
        File::open(format!("/proc/{}/ns/net", self.0))
    }

    /// A process loses its namespaces as it ends.
    pub(super) fn has_ended(self) -> bool {
        self.mount_namespace().is_err_and(|error| {
            error.kind() == io::ErrorKind::NotFound
                || error.raw_os_error() == Some(nix::libc::ESRCH)
        })
    }
}

/// The means to kill a sandbox, which never reach a later process with its init's id.
///
/// bubblewrap's init asks to die with its parent only once it has started the command. Killing
/// bubblewrap before that would leave the command to start, and to run unwatched.
pub(super) struct KillSwitch {
    pub init: Init,
    /// There is none if the init has gone, or before Linux 5.3.
    pidfd: Option<OwnedFd>,
}

impl KillSwitch {
    pub(super) fn new(init: Init) -> Self {
        let pidfd = rustix::process::Pid::from_raw(init.0)
            .and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
        Self { init, pidfd }
    }

    /// Whether the init is known to have ended, and with it all the others.
    pub(super) fn is_spent(&self) -> bool {
        let Some(pidfd) = &self.pidfd else {
            return self.init.has_ended() && self.init.first_child().is_none();
        };
        let mut polled = [PollFd::new(pidfd, PollFlags::IN)];
        poll(&mut polled, Some(&Timespec::default())) == Ok(1)
    }

    /// Kills the sandbox, waits for its processes, and says whether they have all gone.
    pub(super) fn kill(&self) -> bool {
        if let Some(pidfd) = &self.pidfd {
            // It fails only if the process has gone already.
            _ = pidfd_send_signal(pidfd, Signal::KILL);
        }
        let started = Instant::now();
        while !self.is_spent() && self.init.first_child().is_some() {
            if started.elapsed() > EXIT_TIMEOUT {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        true
    }
}
