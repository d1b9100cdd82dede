//! The one way in which this crate starts a process.

use std::io;
use std::os::fd::OwnedFd;
use std::process::{Child, Command};
use std::sync::{Mutex, PoisonError};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};

/// The first descriptor after the standard streams.
const FIRST_INHERITED: i32 = 3;

/// Hands these descriptors over, and no others: one of a folder would lead past every mount.
///
/// Choosing them in the child would take a fork, which is slow for a program of this size. So they
/// are marked here, and a lock keeps any other child from starting while they are.
pub(super) fn spawn_with_only(mut command: Command, passed: Vec<OwnedFd>) -> io::Result<Child> {
    static SPAWNING: Mutex<()> = Mutex::new(());
    let _lock = SPAWNING.lock().unwrap_or_else(PoisonError::into_inner);
    close_fds::set_fds_cloexec(FIRST_INHERITED, &[]);
    for descriptor in &passed {
        fcntl(descriptor, FcntlArg::F_SETFD(FdFlag::empty()))?;
    }
    let child = command.spawn();
    drop(passed);
    child
}
