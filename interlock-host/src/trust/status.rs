//! How a project's policy file stands to what is trusted, and what a person is told about that.

use std::sync::Arc;

use interlock_ir::{Hash, Policy, named_enum};

use super::signature::signature_path;
use crate::paths::RealPath;
use crate::project;

named_enum! {
    /// How a project's policy file stands to what is trusted.
    pub enum TrustState {
        /// It is in force.
        Trusted = "ok",
        /// Nobody has trusted it, so it does not apply.
        Untrusted = "UNTRUSTED",
        /// A trusted key signed another version of it, which this machine has not seen. Its restrictions apply.
        Unsigned = "UNSIGNED",
        /// It permits more than what is trusted, or does not load. What is trusted stays in force.
        Changed = "CHANGED",
        /// It is signed, but this machine has seen a later signed version, which stays in force.
        Outdated = "OUTDATED",
        /// It is gone. What is trusted stays in force.
        Missing = "MISSING",
        /// The project has a source that has never been compiled, so nothing of it applies.
        Uncompiled = "UNCOMPILED",
    }
}

impl TrustState {
    /// Whether the file is there, and a person has to trust it before it permits anything.
    pub fn waits_for_trust(self) -> bool {
        matches!(self, Self::Changed | Self::Outdated)
    }
}

/// How one project stands.
#[derive(Clone, Debug)]
pub struct ProjectStatus {
    /// The folder that holds `.interlock`.
    pub dir: RealPath,
    /// How its file stands.
    pub state: TrustState,
    /// The hash of its file's text, if that can be read.
    pub source: Option<Hash>,
    /// The file's policy, if it loads and waits for trust. It applies as well as the trusted one.
    pub pending: Option<Arc<Policy>>,
    /// The signed version that came into force as this was worked out.
    pub(crate) update: Option<SignedUpdate>,
}

/// A policy that was trusted for its signature.
#[derive(Clone, Debug)]
pub struct SignedUpdate {
    /// The folder that holds `.interlock`.
    pub dir: RealPath,
    /// The policy's hash.
    pub policy: Hash,
    /// The fingerprint of the key.
    pub signer: String,
}

impl ProjectStatus {
    /// What is amiss and what mends it, unless all is well.
    pub fn problem(&self) -> Option<(String, &'static str)> {
        let (what, fix) = match self.state {
            TrustState::Untrusted if signature_path(&self.dir).is_file() => (
                "is not trusted, so its rules do not apply",
                "It has a signature: get your team's public key and run `interlock trust add --signer KEY.pub`, or review it with `interlock trust add`",
            ),
            TrustState::Trusted => return None,
            TrustState::Untrusted => (
                "is not trusted, so its rules do not apply",
                "Review it with `interlock trust add`",
            ),
            TrustState::Unsigned => (
                "has changed since it was signed: its restrictions apply, but nothing says that none was taken out",
                "Have a maintainer run `interlock trust sign`, or review it with `interlock trust add`",
            ),
            TrustState::Changed if self.pending.is_none() => (
                "does not load, and the version that you trusted stays in force",
                "`interlock check` shows what is wrong with it",
            ),
            TrustState::Changed => (
                "has changed: its new restrictions apply, and its new permissions wait while the version that you trusted stays in force",
                "Review the change with `interlock trust add`",
            ),
            TrustState::Outdated => (
                "is older than a signed version that this machine has seen, which stays in force beside it",
                "Bring the branch up to date, or go back to this version with `interlock trust add`",
            ),
            TrustState::Missing => (
                "is missing, and the version that you trusted stays in force",
                "`interlock trust remove` drops it",
            ),
            TrustState::Uncompiled => (
                "has not been compiled from its source, so the project's rules do not apply",
                "Run `interlock compile`, then `interlock trust add`",
            ),
        };
        Some((
            format!("{} {what}", project::policy_path(&self.dir).display()),
            fix,
        ))
    }

    /// The same, as sentences for the user.
    pub fn warning(&self) -> Option<String> {
        let (what, fix) = self.problem()?;
        Some(format!("{what}. {fix}."))
    }
}
