//! Passes descriptors between this program and its helpers.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

pub(super) fn send_descriptor(channel: &UnixStream, descriptor: BorrowedFd<'_>) -> io::Result<()> {
    let descriptors = [descriptor];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(
        channel,
        &[IoSlice::new(&[0])],
        &mut control,
        SendFlags::NOSIGNAL,
    )?;
    Ok(())
}

/// A byte without a descriptor is the number of an error. The channel's end is a broken pipe.
pub(super) fn receive_descriptor(channel: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut errno = [nix::libc::EPIPE as u8];
    recvmsg(
        channel,
        &mut [IoSliceMut::new(&mut errno)],
        &mut control,
        RecvFlags::CMSG_CLOEXEC,
    )?;
    if let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = control.drain().next()
        && let Some(descriptor) = descriptors.next()
    {
        return Ok(descriptor);
    }
    Err(io::Error::from_raw_os_error(errno[0].into()))
}
