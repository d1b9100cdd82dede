//! What a sandbox asks of its owner, and tells it, about hidden paths.

use std::sync::Arc;

use interlock_host::paths::AbsPath;
use interlock_ir::Policy;

/// The owner of a sandbox. It is called from the threads that wait for jobs.
pub trait Observer: Send + Sync {
    /// The policies in force, now that one of their files has changed. Whatever they hide is
    /// hidden from then on. It is `None` while they cannot be read.
    fn policies(&self) -> Option<Vec<Arc<Policy>>>;

    /// A hidden path was in a command's sight, and has been covered.
    fn was_exposed(&self, path: &AbsPath);
}
