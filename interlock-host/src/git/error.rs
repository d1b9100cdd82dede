//! Why git could not answer.

use crate::files::FileError;

/// Why a question about a repository has no answer.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// One of git's files cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
}
