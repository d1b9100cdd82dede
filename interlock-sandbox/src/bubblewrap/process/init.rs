//! The process at the top of a sandbox.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::unistd::Pid;

/// How long to wait for processes that have been killed.
pub(super) const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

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

    /// Waits for processes that have been killed, and says whether they have all gone.
    pub(super) fn wait_until_empty(self) -> bool {
        let started = Instant::now();
        while self.first_child().is_some() {
            if started.elapsed() > EXIT_TIMEOUT {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        true
    }
}
