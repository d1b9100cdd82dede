//! The shim's messages. A git window lasts no longer than the connection that opened it.

use std::path::Path;

use interlock_host::sys::UnixStream;
use interlock_sandbox::ProcessId;

use super::answer::RunContext;
use crate::git_window::{Closed, OpenWindow, Opened};

/// What one client has to do with git.
#[derive(Default)]
pub(super) struct GitClient<'s> {
    pub(super) stream: Option<&'s UnixStream>,
    window: Option<OpenWindow<'s>>,
}

impl<'s> GitClient<'s> {
    pub(super) fn on(stream: &'s UnixStream) -> Self {
        Self {
            stream: Some(stream),
            window: None,
        }
    }

    pub(super) fn open(&mut self, run: Option<&'s RunContext>, dir: &Path) -> Opened {
        let (Some(run), Some(shim), None) = (run, self.stream.and_then(peer_of), &self.window)
        else {
            return Opened::default();
        };
        let (opened, window) = run.git.open(&run.sandbox, shim, dir);
        self.window = window;
        opened
    }

    pub(super) fn close(&mut self) -> Closed {
        self.window
            .take()
            .map(|mut window| window.close())
            .unwrap_or_default()
    }
}

#[cfg(target_os = "linux")]
fn peer_of(stream: &UnixStream) -> Option<ProcessId> {
    let peer = rustix::net::sockopt::socket_peercred(stream).ok()?;
    Some(ProcessId(peer.pid.as_raw_pid().cast_unsigned()))
}

#[cfg(not(target_os = "linux"))]
fn peer_of(_: &UnixStream) -> Option<ProcessId> {
    None
}
