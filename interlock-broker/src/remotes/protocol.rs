//! What the helper and the broker say to each other. A connection serves one request.
//!
//! The broker sends any number of frames, and then the line of its reply. For a fetch, all that the
//! helper sends after its request goes to the remote.

use std::io::{self, BufRead, Read, Write};
use std::sync::{Mutex, PoisonError};

use interlock_host::git::ObjectId;
use interlock_host::sys::UnixStream;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RemoteRequest {
    pub(super) name: String,
    /// As git inside has it.
    pub(super) url: String,
    pub(super) action: Action,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Action {
    Fetch,
    /// Lists the refs, before a push. It is answered with a [`super::listing::Listing`].
    List,
    /// It is answered with an [`Outcome`] for each update.
    Push(Push),
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Push {
    pub updates: Vec<RefUpdate>,
    pub is_atomic: bool,
    pub is_dry_run: bool,
    pub shows_progress: bool,
    /// Those of `--push-option`.
    pub options: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RefUpdate {
    pub name: String,
    /// The update is made only if the ref still has this value, or for `None`, does not exist.
    pub old: Option<ObjectId>,
    /// `None` deletes the ref.
    pub new: Option<ObjectId>,
}

/// What came of an update. The error is a few words that git prints beside the ref.
pub(super) type Outcome = Result<(), String>;

/// What a frame holds.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    /// Bytes of git's protocol.
    Data = 1,
    /// Text for standard error.
    Errors = 2,
}

/// Sends frames, from any thread.
pub(super) struct Frames<'s>(pub Mutex<&'s UnixStream>);

impl Frames<'_> {
    pub(super) fn send(&self, channel: Channel, bytes: &[u8]) -> io::Result<()> {
        let frame = [
            &[channel as u8][..],
            &(bytes.len() as u32).to_be_bytes(),
            bytes,
        ]
        .concat();
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .write_all(&frame)
    }

    /// Sends all that comes from a program, as it comes.
    pub(super) fn send_all(&self, channel: Channel, mut source: impl Read) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match source.read(&mut buffer)? {
                0 => return Ok(()),
                length => self.send(channel, &buffer[..length])?,
            }
        }
    }
}

/// As `io::copy`, which would splice, and so keep the other end of a pipe locked while it waits.
pub(super) fn forward(mut source: impl Read, target: &mut dyn Write) -> io::Result<u64> {
    io::copy(&mut source, target)
}

/// Passes frames on to their streams, up to the line of the reply.
pub(super) fn receive_frames(input: &mut impl BufRead) -> io::Result<()> {
    loop {
        let output: &mut dyn Write = match input.fill_buf()?.first() {
            Some(&byte) if byte == Channel::Data as u8 => &mut io::stdout(),
            Some(&byte) if byte == Channel::Errors as u8 => &mut io::stderr(),
            _ => return Ok(()),
        };
        let mut header = [0; 5];
        input.read_exact(&mut header)?;
        let [_, length @ ..] = header;
        io::copy(&mut input.take(u32::from_be_bytes(length).into()), output)?;
        output.flush()?;
    }
}
