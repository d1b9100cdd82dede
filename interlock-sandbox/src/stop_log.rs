//! What the supervisor kept one job from, since the job may go on as if nothing had happened.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// The first stop of each kind. Its clones share them. Mounts add nothing to it.
#[derive(Clone, Debug, Default)]
pub struct StopLog {
    refused: Arc<OnceLock<String>>,
    outside: Arc<OnceLock<PathBuf>>,
}

impl StopLog {
    /// What was refused, in words that can follow "kept from".
    pub fn refused(&self) -> Option<String> {
        self.refused.get().cloned()
    }

    /// A path outside the writable places that the job tried to change.
    pub fn outside(&self) -> Option<&Path> {
        self.outside.get().map(PathBuf::as_path)
    }

    pub(crate) fn note_refused(&self, what: impl FnOnce() -> String) {
        self.refused.get_or_init(what);
    }

    pub(crate) fn note_outside(&self, path: &Path) {
        self.outside.get_or_init(|| path.into());
    }
}
