//! Why git could not answer.

use std::path::PathBuf;

use crate::files::FileError;

/// Why a question about a repository has no answer.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// One of git's files cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// No work tree holds this path.
    #[error("{} is not in a git repository", .0.display())]
    NotInRepository(PathBuf),
    /// The repository is another user's, and `safe.directory` does not name it.
    #[error(
        "git refuses {root}, which another user owns; if you trust them, run `git config --global --add safe.directory {root}`",
        root = .0.display()
    )]
    ForeignOwner(PathBuf),
    /// The repository's format has an extension that may change what its files mean.
    #[error("the repository at {} needs git's extension `{name}`, which Interlock does not know", root.display())]
    UnknownExtension {
        /// The work tree.
        root: PathBuf,
        /// The key after `extensions.`.
        name: String,
    },
    /// A part of the repository is damaged, missing or out of reach.
    #[error("cannot {action}: {cause}")]
    Failed {
        /// What was tried, and on which part.
        action: &'static str,
        /// What went wrong.
        cause: String,
    },
    /// An object that a commit or the index names is not in this clone.
    #[error(
        "git's object {0} is not in this clone; if the clone is partial, `git show {0}` fetches it, and `git fetch --refetch --no-filter origin` fetches them all"
    )]
    MissingObject(String),
    /// A submodule is not checked out, or lacks a commit.
    #[error(
        "commit {commit} of the submodule {path} is not in this clone; `git submodule update --init {path} && git -C {path} fetch origin {commit}` gets it"
    )]
    MissingSubmodule {
        /// Its folder.
        path: String,
        /// The commit that is wanted.
        commit: String,
    },
    /// A tree or the index has a path that no work tree could hold.
    #[error("git has the path `{0}`, which no work tree can hold")]
    InvalidPath(String),
    /// Trees are nested more deeply than this.
    #[error("the change has folders more than {0} deep")]
    TooDeep(usize),
    /// A name is not that of a commit.
    #[error("`{name}` is no commit in this clone ({cause}); {advice}")]
    NoCommit {
        /// As it was written.
        name: String,
        /// Why not.
        cause: String,
        /// How to fetch it.
        advice: String,
    },
    /// Two commits share no history.
    #[error("`{0}` and `{1}` have no commit in common; their histories are unrelated")]
    Unrelated(String, String),
    /// Two commits share no history that this shallow clone has.
    #[error(
        "`{0}` and `{1}` have no commit in common; the clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
    )]
    TooShallow(String, String),
    /// Two commits have merge bases that do not merge into one.
    #[error("`{0}` and `{1}` have several merge bases; merge `{0}` into the branch, or rebase it")]
    SeveralMergeBases(String, String),
    /// A symlink in a commit leads out of it.
    #[error("{} leads out of the repository", .0.display())]
    LinkLeadsOut(PathBuf),
    /// Symlinks in a commit lead to one another.
    #[error("{} is a loop of symlinks", .0.display())]
    LinkLoop(PathBuf),
}

impl GitError {
    /// Whether a fuller clone would have had the answer.
    pub fn needs_a_fetch(&self) -> bool {
        matches!(self, Self::MissingObject(_) | Self::MissingSubmodule { .. })
    }
}

/// Names the action in an error of libgit2's.
pub(super) trait GitContext<T> {
    /// Gives "cannot ACTION: cause".
    fn trying_to(self, action: &'static str) -> Result<T, GitError>;

    /// As [`Self::trying_to`], with `None` if nothing has, or could have, the name that was asked for.
    fn if_found(self, action: &'static str) -> Result<Option<T>, GitError>;
}

impl<T> GitContext<T> for Result<T, git2::Error> {
    fn trying_to(self, action: &'static str) -> Result<T, GitError> {
        self.map_err(|error| GitError::Failed {
            action,
            cause: error.message().into(),
        })
    }

    fn if_found(self, action: &'static str) -> Result<Option<T>, GitError> {
        use git2::ErrorCode::{InvalidSpec, NotFound, UnbornBranch};
        match self {
            // A name that leads to a missing object does exist, so that is damage.
            Err(error)
                if matches!(error.code(), NotFound | InvalidSpec | UnbornBranch)
                    && error.class() != git2::ErrorClass::Odb =>
            {
                Ok(None)
            }
            other => other.map(Some).trying_to(action),
        }
    }
}
