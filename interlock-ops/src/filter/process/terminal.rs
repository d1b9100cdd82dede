//! A terminal for the command, in place of the one that the agent gave.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command};

use pty_process::blocking::{self, Pts};
use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};

/// The command's terminal. While it exists, the agent's only carries bytes.
pub(super) struct Terminal {
    master: OwnedFd,
    /// The modes that the agent's terminal gets back.
    modes: Termios,
}

/// Whether the agent runs this command in a terminal.
pub(super) fn is_wanted() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

impl Terminal {
    /// Starts the command in a session and a terminal of its own, so that `/dev/tty` is masked too.
    /// `stderr` is where its errors go, if not there.
    pub(super) fn start(command: Command, stderr: Option<OwnedFd>) -> io::Result<(Self, Child)> {
        let (terminal, slave) = Self::open()?;
        let mut command = blocking::Command::from(command);
        if let Some(stderr) = stderr {
            command = command.stderr(stderr);
        }
        let child = command.spawn(slave).map_err(to_io)?;
        let input = File::from(stdin().try_clone_to_owned()?);
        let mut master = File::from(terminal.output()?);
        // A thread, since a command that is not reading would otherwise hold up its own output.
        std::thread::Builder::new().spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) =
                rustix::io::retry_on_intr(|| rustix::io::read(&input, &mut buffer))
                && master.write_all(&buffer[..length]).is_ok()
            {}
        })?;
        Ok((terminal, child))
    }

    fn open() -> io::Result<(Self, Pts)> {
        let (master, slave) = blocking::open().map_err(to_io)?;
        let modes = tcgetattr(stdin())?;
        tcsetattr(slave.as_fd(), OptionalActions::Now, &modes)?;
        let mut raw = modes.clone();
        raw.make_raw();
        let master = master.into();
        let terminal = Self { master, modes };
        terminal.follow_size();
        tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        Ok((terminal, slave))
    }

    /// Where the command's output can be read.
    pub(super) fn output(&self) -> io::Result<OwnedFd> {
        self.master.try_clone()
    }

    /// Takes the size of the agent's terminal, if that has one.
    pub(super) fn follow_size(&self) {
        _ = tcgetwinsize(stdin()).and_then(|size| tcsetwinsize(&self.master, size));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // The agent may have hung up.
        _ = tcsetattr(stdin(), OptionalActions::Now, &self.modes);
    }
}

fn to_io(error: pty_process::Error) -> io::Error {
    match error {
        pty_process::Error::Io(error) => error,
        other => io::Error::other(other),
    }
}
