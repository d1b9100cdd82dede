//! A command's life behind the filter.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Instant;

use fork::Fork;
use interlock_guard::detect::secrets::Scanner;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::fstat;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::stdio;

use super::lane::{self, CHUNK_BYTES, Lane, Outlet, QUIET};
use super::signals::{self, Signals};
use super::terminal::{self, Terminal};

/// No pipe holds more, unless root enlarges it. What follows is not the command's own output, but
/// that of something it left running.
const MAX_BACKLOG_BYTES: usize = 1 << 20;

/// A command that has been started, and whose output has not been read yet.
pub(in crate::filter) struct Running {
    child: Child,
    signals: Signals,
    terminal: Option<Terminal>,
    sources: Vec<(OwnedFd, Outlet)>,
}

/// The streams that are still open.
struct Relay<'s> {
    lanes: Vec<Lane<'s>>,
    signals: Signals,
    buffer: Vec<u8>,
}

/// Makes this process the command. It returns only if that fails.
pub(in crate::filter) fn replace_with(mut command: Command) -> io::Error {
    command.exec()
}

pub(in crate::filter) fn start(mut command: Command) -> io::Result<Running> {
    let signals = Signals::new()?;
    let (out, err) = (fstat(stdio::stdout())?, fstat(stdio::stderr())?);
    let mut sources = Vec::new();
    let (outlet, stderr) = if (out.st_dev, out.st_ino) == (err.st_dev, err.st_ino) {
        (Outlet::Both, None)
    } else {
        let (reader, writer) = pipe()?;
        sources.push((reader, Outlet::Stderr));
        (Outlet::Stdout, Some(writer))
    };
    let (source, terminal, child) = if terminal::is_wanted() {
        let (terminal, child) = Terminal::start(command, stderr)?;
        (terminal.output()?, Some(terminal), child)
    } else {
        let (reader, writer) = pipe()?;
        let stderr = stderr.map_or_else(|| writer.try_clone(), Ok)?;
        (reader, None, command.stdout(writer).stderr(stderr).spawn()?)
    };
    sources.insert(0, (source, outlet));
    signals.catch_forwarded()?;
    Ok(Running {
        child,
        signals,
        terminal,
        sources,
    })
}

fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    // It only saves switches between the two processes, so a refusal does no harm.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&reader, CHUNK_BYTES);
    Ok((reader.into(), writer.into()))
}

impl Running {
    /// Passes the output on until the command ends, and gives its exit code.
    pub(in crate::filter) fn relay(self, scanner: Option<&Scanner>) -> io::Result<u8> {
        let Self {
            mut child,
            signals,
            terminal,
            sources,
        } = self;
        let lane = |(source, outlet)| Lane::new(source, outlet, scanner);
        let mut relay = Relay {
            lanes: sources.into_iter().map(lane).collect(),
            signals,
            buffer: Vec::with_capacity(CHUNK_BYTES),
        };
        let status = relay.follow(&mut child, terminal.as_ref())?;
        relay.drain()?;
        if let Some(terminal) = terminal {
            // A terminal's session ends with its shell.
            relay.lanes.iter_mut().for_each(Lane::finish);
            drop(terminal);
        } else if !relay.lanes.is_empty() {
            // Something still writes, as after `server &`. The agent waits for this process, so a
            // copy of it carries on, with what the streams have held back.
            relay.lanes.iter_mut().for_each(Lane::pause);
            if let Fork::Child = fork::fork()? {
                return relay.outlive().map(|()| 0);
            }
        }
        Ok(signals::exit_like(status))
    }
}

impl Relay<'_> {
    /// Copies, and forwards signals, until the child ends.
    fn follow(&mut self, child: &mut Child, terminal: Option<&Terminal>) -> io::Result<ExitStatus> {
        let pid = Pid::from_child(child);
        loop {
            let round = self.round(self.next_pause())?;
            // The writer then gets the SIGPIPE that it would have had from the agent.
            self.lanes.retain(|lane| !lane.has_ended && !lane.is_unread);
            if !round.has_signals {
                continue;
            }
            for signal in self.signals.take() {
                // The child may have ended, or become another user's.
                match terminal {
                    Some(terminal) if signal == Signal::WINCH => terminal.follow_size(),
                    // There it has left the group that the agent signals.
                    Some(_) => _ = kill_process_group(pid, signal),
                    None => _ = kill_process(pid, signal),
                }
            }
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
        }
    }

    /// Copies what the child wrote before it ended.
    fn drain(&mut self) -> io::Result<()> {
        // A job that is about to close its streams gets a moment, since only then can all be let through.
        let grace = Instant::now() + QUIET;
        let mut allowance = MAX_BACKLOG_BYTES * self.lanes.len();
        while !self.lanes.is_empty() && allowance > 0 {
            let has_pending = self.next_pause().is_some();
            let round = self.round(Some(if has_pending { grace } else { Instant::now() }))?;
            self.signals.take();
            let count = self.lanes.len();
            self.lanes.retain(|lane| !lane.has_ended);
            if round.bytes == 0 && !round.has_signals && self.lanes.len() == count {
                break;
            }
            allowance = allowance.saturating_sub(round.bytes);
        }
        Ok(())
    }

    /// Copies until the last writer has gone. It reads on when the agent does not, and outlasts the
    /// signals that it catches, so that no writer dies of SIGPIPE.
    fn outlive(&mut self) -> io::Result<()> {
        stdio::dup2_stdin(File::open("/dev/null")?)?;
        loop {
            lane::close_unused_outlets(&self.lanes)?;
            if self.lanes.is_empty() {
                return Ok(());
            }
            let count = self.lanes.len();
            while self.lanes.len() == count {
                if self.round(self.next_pause())?.has_signals {
                    self.signals.take();
                }
                self.lanes.retain(|lane| !lane.has_ended);
            }
        }
    }

    fn next_pause(&self) -> Option<Instant> {
        self.lanes.iter().filter_map(Lane::pause_at).min()
    }

    /// Waits for output, a signal or the deadline, and serves each lane once.
    fn round(&mut self, deadline: Option<Instant>) -> io::Result<Round> {
        let mut watched = vec![PollFd::new(&self.signals, PollFlags::IN)];
        for lane in &self.lanes {
            watched.push(PollFd::new(&lane.source, PollFlags::IN));
        }
        loop {
            let wait = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let wait = wait.map(Timespec::try_from).transpose();
            match poll(&mut watched, wait.map_err(io::Error::other)?.as_ref()) {
                Ok(_) => break,
                Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let polled_at = Instant::now();
        let ready: Vec<_> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        let mut round = Round {
            bytes: 0,
            has_signals: ready[0],
        };
        for (lane, &is_ready) in self.lanes.iter_mut().zip(&ready[1..]) {
            if is_ready {
                round.bytes += lane.copy(&mut self.buffer)?;
            } else if lane.pause_at().is_some_and(|at| at <= polled_at) {
                lane.pause();
            }
        }
        Ok(round)
    }
}

/// What one wait brought.
struct Round {
    bytes: usize,
    has_signals: bool,
}
