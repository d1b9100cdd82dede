//! Moves bytes from one socket to another without copying them.

use std::cell::RefCell;
use std::io;
use std::os::fd::OwnedFd;

use rustix::net::{Shutdown, shutdown};
use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
use tokio::io::Interest;
use tokio::net::TcpStream;

const PIPE_BYTES: usize = 1 << 20;
const MAX_SPARE_PIPES: usize = 4;
/// After this much at once, the other connections get their turn.
const TURN_BYTES: usize = 64 << 10;

thread_local! {
    /// Empty pipes. A connection holds one only while it has bytes in it.
    static SPARE: RefCell<Vec<(OwnedFd, OwnedFd)>> = const { RefCell::new(Vec::new()) };
}

fn take_pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    if let Some(pipe) = SPARE.with_borrow_mut(Vec::pop) {
        return Ok(pipe);
    }
    let pipe = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
    // Past the user's quota it stays small, which costs only speed.
    _ = fcntl_setpipe_size(&pipe.0, PIPE_BYTES);
    Ok(pipe)
}

/// Moves up to `limit` bytes, and says whether there were that many.
pub(super) async fn pump(from: &TcpStream, to: &TcpStream, mut limit: u64) -> io::Result<bool> {
    let flags = SpliceFlags::NONBLOCK | SpliceFlags::MOVE;
    while limit > 0 {
        from.readable().await?;
        let (out, into) = take_pipe()?;
        let wanted = limit.min(PIPE_BYTES as u64) as usize;
        let taken = from.try_io(Interest::READABLE, || {
            Ok(splice(from, None, &into, None, wanted, flags)?)
        });
        let mut left = *taken.as_ref().unwrap_or(&0);
        while left > 0 {
            left -= to
                .async_io(Interest::WRITABLE, || {
                    Ok(splice(&out, None, to, None, left, flags)?)
                })
                .await?;
        }
        SPARE.with_borrow_mut(|spare| {
            spare.extend((spare.len() < MAX_SPARE_PIPES).then_some((out, into)))
        });
        match taken {
            Ok(0) => return Ok(false),
            Ok(length) => {
                limit -= length as u64;
                if length >= TURN_BYTES {
                    tokio::task::yield_now().await;
                }
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
    }
    Ok(true)
}

/// Moves all that is to come, and passes its end on.
pub(super) async fn pump_to_end(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    pump(from, to, u64::MAX).await?;
    end(to);
    Ok(())
}

pub(super) fn end(stream: &TcpStream) {
    // It fails only if the other side has gone.
    _ = shutdown(stream, Shutdown::Write);
}

/// Makes closing a stream an error for the other side, so that it does not take what it has for all.
pub(super) fn abort(stream: &TcpStream) {
    // It fails only if the other side has gone.
    _ = rustix::net::sockopt::set_socket_linger(stream, Some(std::time::Duration::ZERO));
}

pub(super) async fn write_all(to: &TcpStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let written = to
            .async_io(Interest::WRITABLE, || Ok(rustix::io::write(to, bytes)?))
            .await?;
        bytes = &bytes[written..];
    }
    Ok(())
}

/// Appends what comes next, and says whether anything did.
pub(super) async fn read_more(from: &TcpStream, buffer: &mut Vec<u8>) -> io::Result<bool> {
    loop {
        from.readable().await?;
        buffer.reserve(4096);
        match from.try_read_buf(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            read => return read.map(|length| length > 0),
        }
    }
}
