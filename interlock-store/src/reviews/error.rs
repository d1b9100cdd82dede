//! Why the queue cannot be used, or will not do as it was asked.

use std::path::{Path, PathBuf};

use interlock_host::files::{FileError, REPAIR_ADVICE};
use rusqlite::ErrorCode;

use crate::ledger::LedgerError;
use crate::status::Status;

/// A failure of the review queue.
#[derive(Debug, thiserror::Error)]
pub enum QueueError {
    /// The database is cut short or corrupt. [`super::set_aside`] is the way out.
    #[error("the review queue {} is damaged ({why}); {REPAIR_ADVICE}", path.display())]
    Damaged {
        /// The database.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
    /// A later release wrote it. It is whole, and must not be set aside.
    #[error("{} is from a newer Interlock; upgrade", path.display())]
    Newer {
        /// The database.
        path: PathBuf,
    },
    /// There is no room to write to it.
    #[error("the review queue {} cannot be written: the disk is full; free some space", path.display())]
    Full {
        /// The database.
        path: PathBuf,
    },
    /// It is read-only, busy or out of reach.
    #[error("cannot use the review queue {}: {why}", path.display())]
    Unusable {
        /// The database.
        path: PathBuf,
        /// SQLite's answer.
        why: String,
    },
    /// The queue works, and the answer is no.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Its file cannot be reached or made.
    #[error(transparent)]
    File(#[from] FileError),
    /// A ruling could not be recorded, so it has no effect.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

/// Why a review cannot be shown or settled.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// No review has the id.
    #[error("there is no review `{id}`")]
    NoSuchReview {
        /// The id.
        id: String,
    },
    /// The person filed it, and a second person is required.
    #[error("{person} filed {id}, so someone else must approve it")]
    OwnReview {
        /// The review.
        id: String,
        /// The person's account.
        person: String,
    },
    /// The ruling does not apply to a review in this state.
    #[error("{id} is {status}, not {required}")]
    WrongStatus {
        /// The review.
        id: String,
        /// Where it stands.
        status: Status,
        /// Where it would have to stand.
        required: Status,
    },
}

impl QueueError {
    /// Whether the queue was read and the answer is no.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_))
    }

    fn of_sqlite(path: &Path, error: &rusqlite::Error) -> Self {
        use rusqlite::Error::{
            FromSqlConversionFailure, InvalidColumnName, InvalidColumnType, SqlInputError,
        };
        let path = path.into();
        let why = match error {
            // Its own text would quote the whole statement.
            SqlInputError { msg, .. } => msg.clone(),
            other => other.to_string(),
        };
        match (error, error.sqlite_error_code()) {
            (_, Some(ErrorCode::DiskFull)) => Self::Full { path },
            // The statements are fixed, so one that SQLite rejects with its generic code, or whose
            // rows have the wrong types, has met a table that is not the queue's.
            (
                _,
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown),
            )
            | (
                SqlInputError { .. }
                | InvalidColumnName(_)
                | InvalidColumnType(..)
                | FromSqlConversionFailure(..),
                _,
            ) => Self::Damaged { path, why },
            _ => Self::Unusable { path, why },
        }
    }
}

/// Names the database in an error of SQLite's.
pub(super) trait InQueue<T> {
    fn in_queue(self, path: &Path) -> Result<T, QueueError>;
}

impl<T> InQueue<T> for rusqlite::Result<T> {
    fn in_queue(self, path: &Path) -> Result<T, QueueError> {
        self.map_err(|error| QueueError::of_sqlite(path, &error))
    }
}
