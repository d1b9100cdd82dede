//! Why a checkpoint could not be made or restored.

use interlock_host::files::{FileError, StateError};
use interlock_host::git::GitError;

/// A failure of the checkpoint store.
#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// One of the store's own files is damaged, or is from a later release.
    #[error(transparent)]
    State(#[from] StateError),
    /// A repository cannot be read or written.
    #[error(transparent)]
    Git(#[from] GitError),
    /// One call's record cannot be read.
    #[error("{} is damaged, so that call is left out; the file can be deleted", .0.display())]
    DamagedStep(std::path::PathBuf),
    /// Another call held the work tree's lock for all of the time that there was.
    #[error("another call is still saving this project")]
    Busy,
}
