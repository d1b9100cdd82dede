//! Why git may not go on.

use std::path::PathBuf;

use interlock_host::files::FileError;
use interlock_host::git::GitError;
use interlock_sandbox::SandboxError;

/// Why a git command is undone, or cannot be watched.
#[derive(Debug, thiserror::Error)]
pub enum WindowError {
    /// Git would write bytes that no trusted state has at this path.
    #[error(
        "{path:?} is protected by {rule}, and git would give it content that no trusted commit has there. \
         Either it was committed past that rule or fetched from a branch other than origin's default, \
         or both sides changed the file. {remedy}"
    )]
    Untrusted {
        /// The file, from the top of its work tree.
        path: PathBuf,
        /// What protects it.
        rule: String,
        /// The way on.
        remedy: &'static str,
    },
    /// The files of one rule would be in no trusted state.
    #[error(
        "{path:?} is protected by {rule}, and git would leave that rule's files as no trusted commit has them. {remedy}"
    )]
    Mixed {
        /// One of the files that git changed.
        path: PathBuf,
        /// What protects them.
        rule: String,
        /// The way on.
        remedy: &'static str,
    },
    /// Git would discard what no commit holds.
    #[error(
        "{0:?} is protected, and git would discard content of it that is not committed. Commit or stash it first"
    )]
    Uncommitted(PathBuf),
    /// Git would replace a file that a mount hides.
    #[error(
        "{0:?} is hidden, and git would have to replace content of it that is not committed. Ask the user to run this command outside the run"
    )]
    Hidden(PathBuf),
    /// The supervisor refused a change that no trusted state allows.
    #[error("git may not change {0:?}")]
    Refused(PathBuf),
    /// A work tree may not be made there.
    #[error(
        "a work tree cannot be put at {path:?}. Put it in this work tree, or beside it with a name that starts with `{prefix}`"
    )]
    BadPlace {
        /// Where it would be.
        path: PathBuf,
        /// The start of a name that is always accepted.
        prefix: String,
    },
    /// A folder was left as part of a work tree, or lies over tracked files.
    #[error("{0:?} is not a work tree of its own")]
    NoWorkTree(PathBuf),
    /// Another window has the work tree.
    #[error(
        "another git command is changing protected files in {0:?}. Try again when it has ended"
    )]
    Busy(PathBuf),
    /// The files stayed between two states for too long.
    #[error("git left protected files half changed for more than {0} seconds")]
    TimedOut(u64),
    /// A ref would be written in a way that hides its value from the broker.
    #[error("{0:?} is among git's refs, where nothing may be linked, and no folder moved in")]
    OddRef(PathBuf),
    /// The remote could not be asked.
    #[error("origin's default branch could not be checked: {0}")]
    Remote(String),
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// The repository cannot be read.
    #[error(transparent)]
    Git(#[from] GitError),
    /// The rules cannot answer.
    #[error(transparent)]
    Rules(#[from] SandboxError),
}
