//! Why the gate has no verdict.

use std::path::PathBuf;

use interlock_host::files::FileError;
use interlock_host::git::GitError;
use interlock_host::policy_file::LoadError;

use super::approvers::Approvers;
use crate::generate::GenerateError;
use crate::session::SessionError;

/// Why a change could not be judged. One that was judged, and fails, has a verdict.
#[derive(Debug, thiserror::Error)]
pub enum GateError {
    /// The analysis of the policy's exceptions ran out of its budget.
    #[error("cannot tell what the policy's exceptions leave beneath a link; {0}")]
    TangledExceptions(interlock_ir::regions::Undecided),
    /// The commits cannot be read or compared.
    #[error(transparent)]
    Git(#[from] GitError),
    /// A scratch file cannot be made or read.
    #[error(transparent)]
    File(#[from] FileError),
    /// A generator's sandbox cannot be set up.
    #[error(transparent)]
    Session(#[from] SessionError),
    /// A generator cannot be run.
    #[error(transparent)]
    Generate(#[from] GenerateError),
    /// There is no policy to judge by.
    #[error("the base's policy does not load: {cause}\nto pass, {approvers}")]
    BasePolicy {
        /// What is wrong with it.
        cause: LoadError,
        /// Who could let the change through unjudged.
        approvers: Approvers,
    },
    /// The policy that history is replayed under does not load.
    #[error(transparent)]
    Draft(LoadError),
    /// A file of the policy is not in this clone.
    #[error("{0}")]
    NotFetched(String),
    /// It cannot be said who owns a path.
    #[error("cannot use {}: {cause}", file.display())]
    CodeOwners {
        /// The file, with its commit.
        file: PathBuf,
        /// What is wrong with it.
        cause: globset::Error,
    },
    /// The policy does not declare the actor.
    #[error("the base's policy has no actor `{actor}`; {help}")]
    UnknownActor {
        /// As it was given.
        actor: String,
        /// The actors that may have been meant.
        help: String,
    },
}

impl GateError {
    /// Whether a generator failed or could not be confined. Its files are then stopped.
    pub(super) fn is_refusal(&self) -> bool {
        match self {
            Self::Session(error) => error.is_refusal(),
            Self::Generate(error) => error.is_refusal(),
            _ => false,
        }
    }
}
