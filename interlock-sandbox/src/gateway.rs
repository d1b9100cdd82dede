//! What a sandbox asks of whoever carries its commands' connections.

use std::io;
use std::net::SocketAddr;
use std::os::fd::BorrowedFd;
use std::path::Path;

use crate::bubblewrap::process::JobNetwork;

/// Carries the connections of a sandbox's jobs.
pub trait Gateway: Send + Sync {
    /// Starts to serve a job's own network, before the job starts. It does so until the result is dropped.
    fn serve(&self, network: JobNetwork) -> io::Result<Box<dyn Send>>;

    /// Whether it takes over a connection to this address from a job that shares the host's network.
    fn diverts(&self, to: SocketAddr) -> bool;

    /// Connects such a job's socket to itself. The result is that of the job's call.
    fn divert(&self, socket: BorrowedFd<'_>, to: SocketAddr) -> io::Result<()>;

    /// Decides whether a job may connect to a Unix socket that it has not made. The error is what it is told.
    fn admit_socket(&self, path: &Path) -> Result<(), String>;

    /// A supervised job is about to listen on a socket.
    fn note_listening(&self);
}
