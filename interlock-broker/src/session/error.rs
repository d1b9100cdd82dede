//! Why a session did not start, or did not end well.

use std::path::PathBuf;
use std::process::ExitStatus;

use interlock_host::files::{FileError, StateError};
use interlock_host::git::GitError;
use interlock_host::in_force::InForceError;
use interlock_host::project::NoPolicy;
use interlock_sandbox::SandboxError;
use interlock_store::ledger::LedgerError;

use crate::generate::GenerateError;
use crate::git_window::WindowError;
use crate::proposal::VerifierError;
use crate::server::BindError;

/// Why a session did not start, or did not end well.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    /// The project has no policy.
    #[error(transparent)]
    NoPolicy(#[from] NoPolicy),
    /// The commits that are made inside cannot be recorded.
    #[error(transparent)]
    GitWindow(#[from] WindowError),
    /// A secret is to be lent to what is no host.
    #[error(transparent)]
    Borrower(#[from] crate::credentials::BorrowerError),
    /// It cannot be said which policies are in force.
    #[error(transparent)]
    InForce(#[from] InForceError),
    /// The project's policy does not declare the actor.
    #[error("the policy has no actor `{actor}`; {help}")]
    UnknownActor {
        /// The name that was given.
        actor: String,
        /// The names that it may stand for.
        help: String,
    },
    /// The work tree is the home folder, or lies above it.
    #[error("{} would be writable, and it holds your home folder; start in a project's folder", .0.display())]
    RootHoldsHome(PathBuf),
    /// A folder that was to be writable would cover one that the sandbox supplies itself.
    #[error("{} cannot be made writable; name the folders that need it", .0.display())]
    SystemDirWritable(PathBuf),
    /// What was to be passed through is a folder.
    #[error("{} cannot be passed through, as it is a folder; name each file", .0.display())]
    PassedDir(PathBuf),
    /// A symlink of the project's would choose which file is passed through.
    #[error("{} cannot be passed through, as the project's symlink {} decides where it leads; name the file itself", .path.display(), .link.display())]
    PassedLink {
        /// The path that was named.
        path: PathBuf,
        /// The symlink on the way to it.
        link: PathBuf,
    },
    /// The request makes a promise that only a sandbox can keep, and the host cannot confine.
    #[error("--sign and --no-network need confinement, and {cause}")]
    NeedsConfinement {
        /// Why it cannot.
        cause: SandboxError,
    },
    /// A generator that ran unconfined failed.
    #[error("`{command}` failed ({status})")]
    GeneratorFailed {
        /// Its command.
        command: String,
        /// How it ended.
        status: ExitStatus,
    },
    /// The sandbox refused or failed.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    /// A verifier runs what the agent could change.
    #[error(transparent)]
    Verifier(#[from] VerifierError),
    /// Generating failed.
    #[error(transparent)]
    Generate(#[from] GenerateError),
    /// The broker's socket cannot be made.
    #[error(transparent)]
    Bind(#[from] BindError),
    /// The ledger cannot be opened.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// A flag or a setting would lift one of the organisation's rules.
    #[error(transparent)]
    Ceiling(#[from] super::AboveCeiling),
    /// Interlock's settings cannot be read.
    #[error(transparent)]
    Settings(#[from] StateError),
    /// The repository cannot be read.
    #[error(transparent)]
    Git(#[from] GitError),
    /// The system refused an operation.
    #[error(transparent)]
    File(#[from] FileError),
}

impl SessionError {
    /// Whether the inputs were read, and the answer is no.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::UnknownActor { .. }
            | Self::Ceiling(_)
            | Self::RootHoldsHome(_)
            | Self::SystemDirWritable(_)
            | Self::PassedDir(_)
            | Self::PassedLink { .. }
            | Self::NeedsConfinement { .. }
            | Self::GeneratorFailed { .. } => true,
            Self::Sandbox(error) => error.is_refusal(),
            Self::Verifier(error) => error.is_refusal(),
            Self::Generate(error) => error.is_refusal(),
            Self::Bind(error) => error.is_refusal(),
            Self::NoPolicy(_)
            | Self::Borrower(_)
            | Self::InForce(_)
            | Self::Ledger(_)
            | Self::Settings(_)
            | Self::Git(_)
            | Self::GitWindow(_)
            | Self::File(_) => false,
        }
    }
}
