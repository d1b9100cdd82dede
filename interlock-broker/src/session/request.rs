//! What a person asks of a session.

use std::ffi::OsString;
use std::path::PathBuf;

use interlock_sandbox::{Network, Purpose, RootSealing, Tier};

use crate::credentials::FindSecrets;
use crate::proposal::Verifier;

/// What a person asks of a session. Its paths are as they were written.
#[derive(Clone, Debug)]
pub struct SessionRequest {
    /// Whose rules apply.
    pub actor: String,
    /// The file to use in place of the project's policy.
    pub policy: Option<PathBuf>,
    /// More folders to make writable.
    pub writable: Vec<PathBuf>,
    /// Whether the command can reach the network. The host's is held by the broker if that is needed.
    pub network: Network,
    /// The key that signs each publish, which is hidden inside.
    pub signing_key: Option<PathBuf>,
    /// The checks that make envelopes.
    pub verifiers: Vec<Verifier>,
    /// What the sandbox is for.
    pub purpose: Purpose,
    /// The tier that is insisted on. Otherwise the better one that works is taken.
    pub tier: Option<Tier>,
    /// The command that will be started, if that is known. It may be an agent with a sandbox of its own.
    pub command: Vec<OsString>,
    /// What tells which variables are secret.
    pub find_secrets: FindSecrets,
}

impl SessionRequest {
    /// What `interlock run` asks for when it has no flag but `--actor`.
    pub fn new(actor: &str, find_secrets: FindSecrets) -> Self {
        Self {
            actor: actor.into(),
            policy: None,
            writable: Vec::new(),
            network: Network::Host,
            signing_key: None,
            verifiers: Vec::new(),
            purpose: Purpose::Run(RootSealing::Refused),
            tier: None,
            command: Vec::new(),
            find_secrets,
        }
    }
}
