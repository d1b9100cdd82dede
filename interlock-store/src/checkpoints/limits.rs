//! How much the store keeps, and how long it may take.

use std::time::Duration;

use jiff::SignedDuration;

/// The store's bounds. The manual states the defaults.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long a step is kept.
    pub kept_for: SignedDuration,
    /// The size of the whole store on disk, past which it prunes itself.
    pub store_bytes: u64,
    /// The most bytes that are saved of one work tree at one time.
    pub tree_bytes: u64,
    /// The largest file that is saved.
    pub file_bytes: u64,
    /// How long a call waits for its checkpoints. It leaves room within the hook's deadline.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            kept_for: SignedDuration::from_hours(14 * 24),
            store_bytes: 2 << 30,
            tree_bytes: 1 << 30,
            file_bytes: 256 << 20,
            time: Duration::from_secs(4),
        }
    }
}
