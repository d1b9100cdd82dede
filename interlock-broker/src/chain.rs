//! Streams requests into a chain of receipts, and checks one against its requests.

use std::io::Read;

use interlock_engine::receipt::{Broken, Chain, Replay};
use interlock_ir::{Hash, Policy};

use interlock_host::files::{Line, Lines};
use crate::{Error, Result};

/// Decides each request, and gives each receipt's line to `write`.
pub fn simulate(
    policy: &Policy,
    mut requests: Lines<impl Read>,
    run_id: &str,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Chain> {
    let mut chain = Chain::new(run_id);
    while let Some(line) = requests.next_line()? {
        write(chain.decide(policy, line.parse()?))?;
    }
    if chain.length() == 0 {
        Err(Error::Refused("there is no request to decide".into()))
    } else {
        Ok(chain)
    }
}

/// Verifies that the receipts are the chain of these requests, ending at `head` if that is given.
pub fn replay(
    policy: &Policy,
    mut requests: Lines<impl Read>,
    mut receipts: Lines<impl Read>,
    head: Option<Hash>,
) -> Result<Chain> {
    let refuse = |line: Line<'_, '_>, why: &dyn std::fmt::Display| {
        Error::Refused(format!("{}:{}: {why}", line.path.display(), line.number))
    };
    let mut replay = Replay::new(policy);
    loop {
        match (requests.next_line()?, receipts.next_line()?) {
            (None, None) => {
                return replay
                    .finish(head)
                    .map_err(|broken| Error::Refused(broken.to_string()));
            }
            (Some(request), None) => return Err(refuse(request, &"this request has no receipt")),
            (None, Some(receipt)) => return Err(refuse(receipt, &"this receipt has no request")),
            (Some(request), Some(receipt)) => {
                match replay.check(request.parse()?, receipt.text.as_bytes()) {
                    Ok(()) => {}
                    Err(Broken::Unreadable(error)) => {
                        return Err(Error::json(receipt.path, receipt.number, &error));
                    }
                    Err(broken) => return Err(refuse(receipt, &broken)),
                }
            }
        }
    }
}
