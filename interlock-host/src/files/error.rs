//! Why a file could not be read or written.

use std::io;
use std::path::{Path, PathBuf};

/// A failure with one file. Its text holds users' words as they are, so whoever prints it must
/// escape control characters.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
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
    /// The file is not in its format.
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
}

impl FileError {
    /// A JSON error in text that starts at this line of a file.
    pub fn json(path: &Path, first_line: usize, error: &serde_json::Error) -> Self {
        Self::Malformed {
            path: path.into(),
            line: first_line + error.line().saturating_sub(1),
            column: error.column().max(1),
            message: without_position(error),
        }
    }

    /// What the system answered, unless the trouble is the file's content.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        match self {
            Self::Io { cause, .. } => Some(cause.kind()),
            Self::Malformed { .. } => None,
        }
    }
}

/// What a JSON error says, less the position that it appends.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    text.strip_suffix(&position).unwrap_or(&text).into()
}

/// Names the action and the path in an I/O error.
pub trait IoContext<T> {
    /// Gives "cannot ACTION PATH: cause".
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T, FileError>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T, FileError> {
        self.map_err(|cause| FileError::Io {
            action,
            path: path.as_ref().into(),
            cause: cause.into(),
        })
    }
}
