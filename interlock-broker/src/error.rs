//! Why something did not happen.

use std::io;
use std::path::{Path, PathBuf};

use interlock_host::policy_file::Findings;

/// The result of anything that touches the world.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Its text holds users' words as they are, so whoever prints it must make it inert.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// On what.
        path: PathBuf,
        /// The system's answer.
        cause: io::Error,
    },
    /// A file is not in its format.
    #[error("{}:{line}:{column}: {message}", path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// From 1.
        line: usize,
        /// From 1.
        column: usize,
        /// What is wrong.
        message: String,
    },
    /// A policy did not pass validation.
    #[error("{0}")]
    Invalid(Box<Findings>),
    /// Git could not answer.
    #[error("git: {}", .0.message())]
    Git(git2::Error),
    /// The review queue could not be used.
    #[error("the review queue: {0}")]
    Queue(rusqlite::Error),
    /// Something that is needed is not there.
    #[error("{0}")]
    Unavailable(String),
    /// The inputs were read, and the answer is no.
    #[error("{0}")]
    Refused(String),
}

// Written out, because `#[from]` would make each cause print twice.
impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::Git(error)
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Queue(error)
    }
}

impl Error {
    /// A JSON error in text that starts at this line of a file.
    pub fn json(path: &Path, first_line: usize, error: &serde_json::Error) -> Self {
        let (line, column) = (
            first_line + error.line().saturating_sub(1),
            error.column().max(1),
        );
        Self::Malformed {
            path: path.into(),
            line,
            column,
            message: without_position(error),
        }
    }
}

/// What a JSON error says, less the position that it appends.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.strip_suffix(&format!(
        " at line {} column {}",
        error.line(),
        error.column()
    ))
    .unwrap_or(&text)
    .into()
}

/// Names the action and the path in an I/O error.
pub trait IoContext<T> {
    /// Gives "cannot ACTION PATH: cause".
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for std::result::Result<T, E> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io {
            action,
            path: path.as_ref().into(),
            cause: cause.into(),
        })
    }
}
