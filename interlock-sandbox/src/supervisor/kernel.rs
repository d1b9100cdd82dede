//! The calls that no crate makes: installing a seccomp listener, talking to it, and finding a namespace's owner.

#![allow(unsafe_code, reason = "each block says why it is sound")]

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use nix::libc;
use rustix::io::{Errno, Result};

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// A trapped call, whose thread waits until it is answered.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trap {
    pub id: u64,
    /// The caller's thread, by its id on the host.
    pub thread: u32,
    pub number: i64,
    pub arguments: [u64; 6],
}

/// Where the calls that a filter traps arrive. Once it is closed, they fail with `ENOSYS`.
pub(super) struct Listener(OwnedFd);

fn checked(result: libc::c_long) -> Result<libc::c_long> {
    if result < 0 {
        return Err(Errno::from_raw_os_error(nix::errno::Errno::last_raw()));
    }
    Ok(result)
}

/// The user namespace that another namespace belongs to.
pub(crate) fn owner_of_namespace(namespace: BorrowedFd<'_>) -> Result<OwnedFd> {
    // SAFETY: this request takes no argument, and touches no memory.
    let number =
        checked(unsafe { libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS) }.into())?;
    // SAFETY: the call gave a new descriptor, which nothing else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(number as i32) })
}

impl Listener {
    /// Puts this thread, and every process that it starts, under a filter for good.
    pub(super) fn install(filter: &[libc::sock_filter]) -> Result<Self> {
        rustix::thread::set_no_new_privs(true)?;
        let program = libc::sock_fprog {
            len: filter.len().try_into().map_err(|_| Errno::INVAL)?,
            filter: filter.as_ptr().cast_mut(),
        };
        // Without the second flag, a signal restarts a call that has been carried out already.
        // Without the third, some kernels slow every program down against side channels.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
            | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
            | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        // SAFETY: `program` points at `len` instructions, which the kernel only reads, during the call.
        let number = checked(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &program) })?;
        // SAFETY: the call gave a new descriptor, which nothing else owns.
        let listener = Self(unsafe { OwnedFd::from_raw_fd(number as i32) });
        let request = libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS;
        // SAFETY: this request takes a number, and touches no memory. Before Linux 6.6 it fails, which costs only time.
        _ = unsafe { libc::ioctl(listener.0.as_raw_fd(), request, SYNC_WAKE_UP) };
        Ok(listener)
    }

    /// Waits for the next call.
    pub(super) fn receive(&self) -> Result<Trap> {
        // SAFETY: the structure holds only numbers, and the kernel requires them to be zero.
        let mut received: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request fills in a `seccomp_notif`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut received) }?;
        Ok(Trap {
            id: received.id,
            thread: received.pid,
            number: received.data.nr.into(),
            arguments: received.data.args,
        })
    }

    /// Fails if the caller has been killed, so that its id may be another thread's by now.
    pub(super) fn check_is_waiting(&self, trap: &Trap) -> Result<()> {
        // SAFETY: this request reads a `u64`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { trap.id }) }
    }

    /// Ends the call with this result.
    pub(super) fn finish(&self, trap: &Trap, result: Result<()>) -> Result<()> {
        let error = result.err().map_or(0, |errno| -errno.raw_os_error());
        self.send(trap, error, 0)
    }

    /// Lets the kernel make the call, with whatever its arguments point at by then.
    pub(super) fn resume(&self, trap: &Trap) -> Result<()> {
        self.send(trap, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32)
    }

    /// Ends the call with a new descriptor of this file, which gets these flags.
    pub(super) fn inject(&self, trap: &Trap, file: BorrowedFd<'_>, flags: u32) -> Result<()> {
        let mut addition = libc::seccomp_notif_addfd {
            id: trap.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: flags,
        };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) }
    }

    fn send(&self, trap: &Trap, error: i32, flags: u32) -> Result<()> {
        let mut response = libc::seccomp_notif_resp {
            id: trap.id,
            val: 0,
            error,
            flags,
        };
        // SAFETY: this request reads a `seccomp_notif_resp`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }
    }

    /// # Safety
    ///
    /// `T` must be the type that the request reads or writes.
    unsafe fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<()> {
        // SAFETY: the descriptor is open, and the caller vouches for the argument.
        let result = unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *argument) };
        checked(result.into()).map(drop)
    }
}
