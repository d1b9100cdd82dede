//! One stream of the command's, on its way to the agent.

use std::fs::File;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use interlock_guard::detect::secrets::{MaskingStream, Scanner};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::stdio;

/// How long a writer must be quiet before an unfinished line, such as a prompt, is let through.
pub(super) const QUIET: Duration = Duration::from_millis(25);
/// The most that is read at once, and what a pipe is asked to hold.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

/// Which of this process's streams a lane writes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outlet {
    Stdout,
    Stderr,
    /// They are one file. The command then gets one pipe for both, which keeps their order.
    Both,
}

pub(super) struct Lane<'s> {
    pub source: OwnedFd,
    outlet: Outlet,
    stream: Option<MaskingStream<'s>>,
    masked: Vec<u8>,
    last_read: Instant,
    /// Whether every writer has closed its end.
    pub has_ended: bool,
    /// Whether the agent has closed its end, or takes no more.
    pub is_unread: bool,
}

impl<'s> Lane<'s> {
    pub(super) fn new(source: OwnedFd, outlet: Outlet, scanner: Option<&'s Scanner>) -> Self {
        Self {
            source,
            outlet,
            stream: scanner.map(Scanner::stream),
            masked: Vec::new(),
            last_read: Instant::now(),
            has_ended: false,
            is_unread: false,
        }
    }

    /// Passes on what the source has ready, and says how many bytes that was.
    pub(super) fn copy(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        buffer.clear();
        match rustix::io::read(&self.source, rustix::buffer::spare_capacity(buffer)) {
            // A terminal ends with an error.
            Ok(0) | Err(Errno::IO) => self.finish(),
            Ok(_) => {
                match &mut self.stream {
                    Some(stream) => stream.push(buffer, &mut self.masked),
                    None => self.masked.extend_from_slice(buffer),
                }
                self.flush();
                self.last_read = Instant::now();
            }
            Err(Errno::INTR | Errno::AGAIN) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(buffer.len())
    }

    /// When the writer will count as quiet, if something waits for that.
    pub(super) fn pause_at(&self) -> Option<Instant> {
        let has_pending = self.stream.as_ref()?.has_pending();
        has_pending.then_some(self.last_read + QUIET)
    }

    /// Lets through all that cannot be the start of a secret.
    pub(super) fn pause(&mut self) {
        if let Some(stream) = &mut self.stream {
            stream.pause(&mut self.masked);
        }
        self.flush();
    }

    /// Lets the rest through.
    pub(super) fn finish(&mut self) {
        if let Some(stream) = &mut self.stream {
            stream.finish(&mut self.masked);
        }
        self.flush();
        self.has_ended = true;
    }

    fn flush(&mut self) {
        let outlet = match self.outlet {
            Outlet::Stdout | Outlet::Both => stdio::stdout(),
            Outlet::Stderr => stdio::stderr(),
        };
        if !self.is_unread {
            self.is_unread = write_all(outlet, &self.masked).is_err();
        }
        self.masked.clear();
    }
}

/// Closes those of this process's streams that none of these lanes writes to, since the agent may
/// be waiting for their end.
pub(super) fn close_unused_outlets(lanes: &[Lane<'_>]) -> io::Result<()> {
    let null = File::options().write(true).open("/dev/null")?;
    if lanes.iter().all(|lane| lane.outlet == Outlet::Stderr) {
        stdio::dup2_stdout(&null)?;
    }
    if lanes.iter().all(|lane| lane.outlet == Outlet::Stdout) {
        stdio::dup2_stderr(&null)?;
    }
    Ok(())
}

/// The agent may have made its end one that does not block.
fn write_all(outlet: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(outlet, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => match poll(&mut [PollFd::new(&outlet, PollFlags::OUT)], None) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            },
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
