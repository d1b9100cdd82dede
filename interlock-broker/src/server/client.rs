//! The other end of the socket. Not reaching the server is an error, never an answer.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use interlock_host::files::{FileError, IoContext};
use interlock_host::sys::UnixStream;
use interlock_ir::canonical;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::protocol::{FaultReply, GenerateReply, Message, ProposeReply};
use super::stats::Stats;
use crate::generate::Generated;
use crate::proposal::Proposal;
use crate::publish::PublishResult;

/// Why a client has no answer.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The server cannot be reached, or did not answer in the protocol.
    #[error(transparent)]
    Connection(#[from] FileError),
    /// The server answered with a fault, and this text.
    #[error("{0}")]
    Fault(String),
}

impl ClientError {
    /// Whether the server got the message and its answer is no.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Fault(_))
    }
}

/// A connection to a server.
pub struct Client {
    path: PathBuf,
    stream: BufReader<UnixStream>,
}

impl Client {
    /// Connects. With a timeout, an answer that takes longer is an error.
    pub fn connect(path: &Path, timeout: Option<Duration>) -> Result<Self, ClientError> {
        let connect = || {
            let stream = UnixStream::connect(path)?;
            stream.set_read_timeout(timeout)?;
            stream.set_write_timeout(timeout)?;
            io::Result::Ok(stream)
        };
        let stream = connect().doing("reach the server at", path)?;
        Ok(Self {
            path: path.into(),
            stream: BufReader::new(stream),
        })
    }

    /// The server's statistics.
    pub fn stats(&mut self) -> Result<Stats, ClientError> {
        self.ask(&Message::Stats)
    }

    /// Has the broker run the generators of these resources, or of all, in the work tree that holds `dir`.
    pub fn generate(
        &mut self,
        resources: Vec<String>,
        dir: &Path,
    ) -> Result<Vec<Generated>, ClientError> {
        let reply: GenerateReply = self.ask(&Message::Generate {
            resources,
            dir: Some(dir.into()),
        })?;
        Ok(reply.generated)
    }

    /// Opens a git window for this process and those beneath it.
    #[cfg(target_os = "linux")]
    pub(crate) fn open_git_window(
        &mut self,
        dir: String,
    ) -> Result<crate::git_window::Opened, ClientError> {
        self.ask(&Message::GitOpen { dir: dir.into() })
    }

    /// Closes it, and says whether what was done in it stands.
    #[cfg(target_os = "linux")]
    pub(crate) fn close_git_window(&mut self) -> Result<crate::git_window::Closed, ClientError> {
        self.ask(&Message::GitClose)
    }

    pub(crate) fn send_remote(
        &mut self,
        request: crate::remotes::RemoteRequest,
    ) -> Result<(), FileError> {
        self.send(&Message::GitRemote { request })
    }

    /// The connection itself, for what comes before a reply's line.
    pub(crate) fn input(&mut self) -> &mut BufReader<UnixStream> {
        &mut self.stream
    }

    /// Hands a candidate to the broker.
    pub fn propose(
        &mut self,
        proposal: Proposal,
        candidate: impl Read,
    ) -> Result<PublishResult, ClientError> {
        let size = proposal.size;
        self.send(&Message::Propose(proposal))?;
        self.send_bytes(candidate, size)
            .doing("get an answer from", &self.path)?;
        let ProposeReply { refusal, result } = self.receive()?;
        Ok(PublishResult { refusal, ..result })
    }

    /// Sends any message, and gives its reply.
    pub fn ask<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> Result<T, ClientError> {
        self.send(message)?;
        self.receive()
    }

    fn send(&mut self, message: &impl Serialize) -> Result<(), FileError> {
        let line = canonical::to_line(message);
        self.stream
            .get_mut()
            .write_all(line.as_bytes())
            .doing("get an answer from", &self.path)
    }

    fn send_bytes(&mut self, bytes: impl Read, size: u64) -> io::Result<()> {
        if io::copy(&mut bytes.take(size), self.stream.get_mut())? < size {
            return Err(io::Error::other(
                "the file became shorter while it was being sent",
            ));
        }
        Ok(())
    }

    pub(crate) fn receive<T: DeserializeOwned>(&mut self) -> Result<T, ClientError> {
        let line = self.read_line().doing("get an answer from", &self.path)?;
        if let Ok(fault) = serde_json::from_str::<FaultReply>(&line) {
            return Err(ClientError::Fault(fault.error));
        }
        Ok(serde_json::from_str(&line).doing("get an answer from", &self.path)?)
    }

    fn read_line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        if self.stream.read_line(&mut line)? == 0 {
            return Err(io::Error::other("it closed the connection"));
        }
        Ok(line)
    }
}
