//! Loads a policy from commits, and tells one that is invalid from one that this clone lacks.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use interlock_host::files::FileError;
use interlock_host::git::GitError;
use interlock_host::policy_file::{self, LoadError, Loaded, PolicySource};

use super::error::GateError;

/// A policy, none if there is no such file, or why it is invalid.
pub(super) type Loading = Result<Option<Loaded>, LoadError>;

/// An invalid policy is a finding that someone may approve. A part that was not fetched is an error.
pub(super) fn load(source: &dyn PolicySource, path: &Path) -> Result<Loading, GateError> {
    let watched = Watched {
        source,
        lacking: Cell::new(None),
    };
    let loading = policy_file::load_from(&watched, path);
    match watched.lacking.take() {
        Some(why) => Err(GateError::NotFetched(why)),
        None => Ok(loading),
    }
}

struct Watched<'s> {
    source: &'s dyn PolicySource,
    lacking: Cell<Option<String>>,
}

impl PolicySource for Watched<'_> {
    fn read(&self, path: &Path) -> Result<Option<String>, FileError> {
        let read = self.source.read(path);
        if let Err(error @ FileError::Io { cause, .. }) = &read
            && let Some(inner) = cause.get_ref()
            && inner.downcast_ref().is_some_and(GitError::needs_a_fetch)
        {
            self.lacking.set(Some(error.to_string()));
        }
        read
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.source.identity(path)
    }

    fn label(&self, path: &Path) -> PathBuf {
        self.source.label(path)
    }
}
