//! The target folder that tests share when they build policy crates.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Keeps other tests out of the target folder. Cargo locks it while it builds, but not while the
/// program that it built runs.
pub(crate) fn lock_target_dir() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}
