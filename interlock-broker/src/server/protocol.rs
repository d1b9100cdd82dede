//! The messages and replies that both ends know. A reply's fields are in canonical order.

use std::path::PathBuf;

use interlock_engine::Outcome;
use interlock_ir::canonical;
use serde::{Deserialize, Serialize};

use crate::generate::Generated;
use crate::proposal::Proposal;
use crate::publish::PublishResult;

/// The messages that the broker knows, besides requests.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Message {
    /// The candidate's bytes follow the line. It is answered with a [`ProposeReply`].
    Propose(Proposal),
    /// Runs the generators of these resources, or of all, in the work tree that holds `dir`. It is
    /// answered with a [`GenerateReply`].
    Generate {
        resources: Vec<String>,
        dir: Option<PathBuf>,
    },
    /// It is answered with the server's statistics.
    Stats,
    /// Opens a git window for the sender, which works in `dir`.
    #[serde(rename = "git-open")]
    GitOpen { dir: PathBuf },
    /// Closes it.
    #[serde(rename = "git-close")]
    GitClose,
    /// Talks to one of the project's remotes.
    #[serde(rename = "git-remote")]
    GitRemote {
        request: crate::remotes::RemoteRequest,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct ProposeReply {
    /// The result's refusal, which the result's own format leaves out.
    pub(super) refusal: Option<String>,
    pub(super) result: PublishResult,
}

#[derive(Serialize, Deserialize)]
pub(super) struct GenerateReply {
    pub(super) generated: Vec<Generated>,
}

/// The reply to any message that could not be answered.
#[derive(Serialize, Deserialize)]
pub(super) struct FaultReply {
    pub(super) error: String,
    pub(super) outcome: Outcome,
}

/// A reply's line, ready to send.
pub struct EncodedReply(Vec<u8>);

impl EncodedReply {
    /// Encodes a reply.
    pub fn new(reply: &impl Serialize) -> Self {
        // This holds a usual decision, so that the line is allocated once.
        let mut line = Vec::with_capacity(512);
        canonical::write_line(reply, &mut line);
        Self(line)
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}
