//! Streams requests into a chain of receipts, and checks one against its requests.

use std::io::Read;
use std::path::PathBuf;

use interlock_engine::receipt::{Broken, Chain, Replay};
use interlock_host::files::{FileError, Line, Lines};
use interlock_ir::{Hash, Policy};

/// Why a chain was not made, or does not verify.
#[derive(Debug, thiserror::Error)]
pub enum ChainError {
    /// An input cannot be read, or the output cannot be written.
    #[error(transparent)]
    File(#[from] FileError),
    /// The input is empty.
    #[error("there is no request to decide")]
    NoRequest,
    /// The requests go on after the receipts end.
    #[error("{0}: this request has no receipt")]
    MissingReceipt(Position),
    /// The receipts go on after the requests end.
    #[error("{0}: this receipt has no request")]
    MissingRequest(Position),
    /// A receipt is not the one that its request gives.
    #[error("{0}: {1}")]
    WrongReceipt(Position, Broken),
    /// Every receipt is right, but the chain does not end as it should.
    #[error("{0}")]
    WrongEnd(Broken),
}

impl ChainError {
    /// Whether the inputs were read and the answer is no.
    pub fn is_refusal(&self) -> bool {
        !matches!(self, Self::File(_))
    }
}

/// A line of a file.
#[derive(Debug)]
pub struct Position {
    path: PathBuf,
    line: usize,
}

impl Position {
    fn of(line: &Line<'_, '_>) -> Self {
        Self {
            path: line.path.into(),
            line: line.number,
        }
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.path.display(), self.line)
    }
}

/// Decides each request, and gives each receipt's line to `write`.
pub fn simulate(
    policy: &Policy,
    mut requests: Lines<impl Read>,
    run_id: &str,
    mut write: impl FnMut(&[u8]) -> Result<(), FileError>,
) -> Result<Chain, ChainError> {
    let mut chain = Chain::new(run_id);
    while let Some(line) = requests.next_line()? {
        write(chain.decide(policy, line.parse()?))?;
    }
    if chain.length() == 0 {
        return Err(ChainError::NoRequest);
    }
    Ok(chain)
}

/// Verifies that the receipts are the chain of these requests, ending at `head` if that is given.
pub fn replay(
    policy: &Policy,
    mut requests: Lines<impl Read>,
    mut receipts: Lines<impl Read>,
    head: Option<Hash>,
) -> Result<Chain, ChainError> {
    let mut replay = Replay::new(policy);
    loop {
        let (request, receipt) = match (requests.next_line()?, receipts.next_line()?) {
            (Some(request), Some(receipt)) => (request, receipt),
            (Some(request), None) => {
                return Err(ChainError::MissingReceipt(Position::of(&request)));
            }
            (None, Some(receipt)) => {
                return Err(ChainError::MissingRequest(Position::of(&receipt)));
            }
            (None, None) => return replay.finish(head).map_err(ChainError::WrongEnd),
        };
        match replay.check(request.parse()?, receipt.text.as_bytes()) {
            Ok(()) => {}
            Err(Broken::Unreadable(error)) => {
                return Err(FileError::json(receipt.path, receipt.number, &error).into());
            }
            Err(broken) => return Err(ChainError::WrongReceipt(Position::of(&receipt), broken)),
        }
    }
}
