//! Why the hook could not judge a call.

use std::io::ErrorKind;
use std::path::Path;

use interlock_agents::PayloadError;
use interlock_host::files::{FileError, StateError};
use interlock_host::in_force::InForceError;
use interlock_host::project;
use interlock_store::ledger::LedgerError;
use interlock_store::reviews::QueueError;

use crate::assess::AssessError;

/// Why the hook could not judge a call, which is then denied.
#[derive(Debug, thiserror::Error)]
pub enum HookError {
    /// The input is no tool call.
    #[error(transparent)]
    Payload(#[from] PayloadError),
    /// It cannot be said which policies apply.
    #[error(transparent)]
    InForce(#[from] InForceError),
    /// The call has no verdict.
    #[error(transparent)]
    Assess(#[from] AssessError),
    /// The call needs the review queue, which cannot be used.
    #[error(transparent)]
    Queue(#[from] QueueError),
    /// The verdict cannot be recorded.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// The code panicked.
    #[error("it met a bug of its own")]
    Bug,
}

impl HookError {
    /// The message, with the way out if the disk is full or read-only. A damaged file's message has its own.
    pub fn with_way_out(&self) -> String {
        let Some(dir) = self.unwritable_file().and_then(Path::parent) else {
            return self.to_string();
        };
        let dir = if dir.ends_with(project::DIR) {
            Path::new("~/.interlock")
        } else {
            dir
        };
        format!(
            "{self}; a person must free space in `{}`, or make it writable",
            dir.display()
        )
    }

    fn unwritable_file(&self) -> Option<&Path> {
        let (path, cause) = match self {
            Self::Queue(QueueError::Full { path }) => return Some(path),
            Self::Ledger(LedgerError::Append { path, cause })
            | Self::Ledger(LedgerError::File(FileError::Io { path, cause, .. }))
            | Self::Queue(QueueError::File(FileError::Io { path, cause, .. }))
            | Self::InForce(InForceError::State(StateError::File(FileError::Io {
                path,
                cause,
                ..
            }))) => (path, cause),
            _ => return None,
        };
        let is_unwritable = match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::ReadOnlyFilesystem => {
                true
            }
            ErrorKind::PermissionDenied => matches!(self, Self::Ledger(LedgerError::Append { .. })),
            _ => false,
        };
        is_unwritable.then_some(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_or_read_only_disk_is_named_with_the_way_out() {
        for (path, kind, dir) in [
            (
                "/h/.interlock/receipts.jsonl",
                ErrorKind::StorageFull,
                Some("~/.interlock"),
            ),
            (
                "/audit/receipts.jsonl",
                ErrorKind::ReadOnlyFilesystem,
                Some("/audit"),
            ),
            (
                "/h/.interlock/receipts.jsonl",
                ErrorKind::IsADirectory,
                None,
            ),
        ] {
            let error = HookError::from(LedgerError::Append {
                path: path.into(),
                cause: kind.into(),
            });
            let expected = match dir {
                Some(dir) => {
                    format!("{error}; a person must free space in `{dir}`, or make it writable")
                }
                None => error.to_string(),
            };
            assert_eq!(error.with_way_out(), expected);
        }
    }
}
