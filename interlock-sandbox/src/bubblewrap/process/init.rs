//! The process at the top of a sandbox.

use std::fs;
use std::time::{Duration, Instant};

use nix::unistd::Pid;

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
