//! Why a remote was not reached.

use interlock_host::files::FileError;
use interlock_host::git::GitError;

use crate::git_window::WindowError;

/// Why a remote was not reached.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    /// The remote or its URL is not one of those that the run started with.
    #[error(
        "the remote `{0}` had another URL when this run started, and the broker uses the user's credentials for that one alone. \
        Put the URL back, or ask the user to set the new one outside and to start a new run"
    )]
    Unknown(String),
    /// The broker cannot reach a URL of this kind.
    #[error("the broker cannot reach the remote `{0}`: {1}")]
    Unsupported(String, &'static str),
    /// The user's git has failed, and has said why.
    #[error("the remote `{0}` could not be reached with the user's own git and credentials")]
    Failed(String),
    /// The helper sent what git would not.
    #[error("the push is malformed: {0}")]
    Malformed(&'static str),
    /// It cannot be said what a secret is.
    #[error("the new commits cannot be checked for secrets: {0}")]
    NoScanner(String),
    /// It cannot be said which content is trusted.
    #[error(transparent)]
    Trust(#[from] WindowError),
    /// The repository cannot be read.
    #[error(transparent)]
    Git(#[from] GitError),
    /// The system refused an operation.
    #[error(transparent)]
    File(#[from] FileError),
}
