//! Listening, and the exchange of lines with each client.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use interlock_host::files::{FileError, IoContext, MAX_DOCUMENT_BYTES};
use interlock_host::sys::{self, UnixListener, UnixStream};

use super::answer::{AnswerError, Server};
use super::git::GitClient;

/// The most clients that are served at once.
const MAX_CLIENTS: u64 = 256;
/// How long to wait after a connection could not be accepted, as when descriptors have run out.
const ACCEPT_RETRY: Duration = Duration::from_millis(10);

/// Why a server cannot listen.
#[derive(Debug, thiserror::Error)]
pub enum BindError {
    /// The socket cannot be made.
    #[error(transparent)]
    File(#[from] FileError),
    /// Another server has the socket.
    #[error("a server is already listening on {}", .0.display())]
    InUse(PathBuf),
    /// Something else has the socket's name.
    #[error("{} exists and is no socket", .0.display())]
    NotASocket(PathBuf),
}

impl BindError {
    /// Whether the path was looked at and the answer is no.
    pub fn is_refusal(&self) -> bool {
        !matches!(self, Self::File(_))
    }
}

/// Listens on a socket that only this user can reach, in place of one that nobody serves.
pub fn bind(path: &Path) -> Result<UnixListener, BindError> {
    if UnixStream::connect(path).is_ok() {
        return Err(BindError::InUse(path.into()));
    }
    if path
        .symlink_metadata()
        .is_ok_and(|found| !sys::may_be_socket(&found))
    {
        return Err(BindError::NotASocket(path.into()));
    }
    Ok(bind_privately(path).doing("listen on", path)?)
}

/// The socket gets its mode in a private folder, and only then its name.
fn bind_privately(path: &Path) -> io::Result<UnixListener> {
    let dir = std::path::absolute(path)?.with_file_name("");
    sys::private_dir().create(&dir)?;
    let private = sys::with_mode(tempfile::Builder::new(), 0o700)
        .prefix(".")
        .tempdir_in(dir)?;
    let unnamed = private.path().join("s");
    let listener = UnixListener::bind(&unnamed)?;
    sys::set_mode(&unnamed, 0o600)?;
    std::fs::rename(unnamed, path)?;
    Ok(listener)
}

impl Server {
    /// Serves each client on a thread of its own, until `is_over` says so as one connects.
    pub fn listen(&self, listener: &UnixListener, is_over: impl Fn() -> bool) {
        let clients = &self.counters.clients;
        thread::scope(|scope| {
            for stream in listener.incoming() {
                if is_over() {
                    break;
                }
                let Ok(stream) = stream else {
                    thread::sleep(ACCEPT_RETRY);
                    continue;
                };
                // A client that is dropped gets no answer, and so denies.
                if clients.load(Relaxed) >= MAX_CLIENTS {
                    continue;
                }
                clients.fetch_add(1, Relaxed);
                let serving = thread::Builder::new().spawn_scoped(scope, move || {
                    // An error here means that the client has gone, so there is nobody to tell.
                    _ = self.converse_with(
                        GitClient::on(&stream),
                        BufReader::new(&stream),
                        &stream,
                    );
                    clients.fetch_sub(1, Relaxed);
                });
                if serving.is_err() {
                    clients.fetch_sub(1, Relaxed);
                }
            }
        });
    }

    /// Answers one client until it has no more to say.
    pub fn converse(&self, input: impl BufRead, output: impl Write) -> io::Result<()> {
        self.converse_with(GitClient::default(), input, output)
    }

    fn converse_with<'s>(
        &'s self,
        mut git: GitClient<'s>,
        mut input: impl BufRead,
        mut output: impl Write,
    ) -> io::Result<()> {
        let mut line = Vec::new();
        loop {
            line.clear();
            let length = (&mut input)
                .take(MAX_DOCUMENT_BYTES)
                .read_until(b'\n', &mut line)?;
            if length == 0 {
                return Ok(());
            }
            let is_cut = length as u64 == MAX_DOCUMENT_BYTES;
            let message =
                str::from_utf8(&line).map(|text| text.trim_start_matches('\u{feff}').trim());
            let result = match message {
                _ if is_cut => Err(AnswerError::TooLong),
                Ok("") => continue,
                Ok(message) => self.answer(message, &mut input, &mut git),
                Err(_) => Err(AnswerError::NotUtf8),
            };
            let reply = result.unwrap_or_else(|error| self.fault(&error));
            output.write_all(reply.as_bytes())?;
            output.flush()?;
            // The rest of a line that was cut must not be read as messages.
            if is_cut {
                return Ok(());
            }
        }
    }
}
