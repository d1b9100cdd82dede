//! How a trapped call ends.

use std::os::fd::OwnedFd;

use rustix::fs::OFlags;
use rustix::io::Errno;

use super::host_view::Name;

/// How a call ends without being carried out.
#[derive(Debug)]
pub(super) enum Halt {
    /// The kernel makes the call. Wherever the supervisor would act, that meets a read-only mount.
    Leave,
    /// It fails as the kernel would have failed it.
    Fail(Errno),
    /// The judge refuses it, for this reason.
    Refuse(String),
    /// The judge has it succeed with nothing done.
    Pretend,
}

impl From<Errno> for Halt {
    fn from(errno: Errno) -> Self {
        Self::Fail(errno)
    }
}

impl From<std::io::Error> for Halt {
    fn from(error: std::io::Error) -> Self {
        Self::Fail(Errno::from_io_error(&error).unwrap_or(Errno::IO))
    }
}

/// A step towards carrying a call out.
pub(super) type Step<T> = Result<T, Halt>;

/// A file that has been opened for the caller.
pub(super) struct Opened {
    pub file: OwnedFd,
    /// The flags that the caller gave.
    pub flags: OFlags,
    /// Its name, if the open made it.
    pub made: Option<Name>,
}
