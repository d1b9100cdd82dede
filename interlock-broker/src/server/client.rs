//! The other end of the socket. Not reaching the server is an error, never an answer.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use interlock_sandbox::SOCKET_VARIABLE;
use interlock_host::sys::UnixStream;
use crate::{Error, IoContext, Result};

/// A connection to a server.
pub struct Client {
    path: PathBuf,
    stream: BufReader<UnixStream>,
}

impl Client {
    /// The broker's socket, if this process is inside `interlock run`.
    pub fn broker_socket() -> Option<PathBuf> {
        std::env::var_os(SOCKET_VARIABLE)
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
    }

    /// Connects. With `patience`, an answer that takes longer is an error.
    pub fn connect(path: &Path, patience: Option<Duration>) -> Result<Self> {
        let connect = || {
            let stream = UnixStream::connect(path)?;
            stream
                .set_read_timeout(patience)
                .and_then(|()| stream.set_write_timeout(patience))
                .map(|()| stream)
        };
        Ok(Self {
            path: path.into(),
            stream: BufReader::new(connect().doing("reach the server at", path)?),
        })
    }

    /// Sends a message, and gives the answer.
    pub fn ask(&mut self, message: &impl Serialize) -> Result<Value> {
        self.ask_with(message, io::empty(), 0)
    }

    /// Sends a message with this many bytes after it, and gives the answer.
    pub fn ask_with(
        &mut self,
        message: &impl Serialize,
        bytes: impl Read,
        size: u64,
    ) -> Result<Value> {
        let exchange = || {
            self.stream
                .get_mut()
                .write_all(interlock_ir::canonical::to_line(message).as_bytes())?;
            if io::copy(&mut bytes.take(size), self.stream.get_mut())? < size {
                return Err(io::Error::other(
                    "the file became shorter while it was being sent",
                ));
            }
            let mut line = String::new();
            if self.stream.read_line(&mut line)? == 0 {
                return Err(io::Error::other("it closed the connection"));
            }
            io::Result::Ok(serde_json::from_str::<Value>(&line)?)
        };
        let answer = exchange().doing("get an answer from", &self.path)?;
        answer["error"]
            .as_str()
            .map(|error| Err(Error::Refused(error.into())))
            .unwrap_or(Ok(answer))
    }
}
