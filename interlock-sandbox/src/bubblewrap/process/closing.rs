//! The event by which a sandbox stops all of its jobs.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{EventfdFlags, eventfd};

use crate::error::SandboxError;

pub(super) struct Closing {
    is_closed: AtomicBool,
    /// Nobody reads it, so it stays ready for every job.
    event: OwnedFd,
}

impl Closing {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            is_closed: AtomicBool::new(false),
            event: eventfd(0, EventfdFlags::CLOEXEC)?,
        })
    }

    pub(super) fn close(&self) {
        self.is_closed.store(true, Ordering::Release);
        rustix::io::write(&self.event, &1_u64.to_ne_bytes()).expect("the counter has room");
    }

    pub(super) fn check_is_open(&self) -> Result<(), SandboxError> {
        if self.is_closed.load(Ordering::Acquire) {
            return Err(SandboxError::Closed);
        }
        Ok(())
    }

    pub(super) fn as_fd(&self) -> BorrowedFd<'_> {
        self.event.as_fd()
    }
}
