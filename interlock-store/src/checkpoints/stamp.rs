//! Telling that a file is unchanged without reading it.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::Metadata;
use interlock_host::sys;
use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;
/// The longest tick of a file system that records fractions of a second, in nanoseconds.
const FINE_TICK: i64 = SECOND / 10;
/// The same for one that records whole seconds. FAT records even ones.
const COARSE_TICK: i64 = 2 * SECOND;

/// What changes whenever a file is written, replaced or given another mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    /// In nanoseconds. Unlike the time of modification, no program can set it.
    #[serde(with = "postcard::fixint::le")]
    pub(super) changed: i64,
    pub(super) inode: u64,
    pub(super) size: u64,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        let (changed, inode) = sys::change_time_and_inode(metadata);
        Self {
            changed,
            inode,
            size: metadata.len(),
        }
    }

    /// The stamp of a path, or `None` if nothing can be found there.
    pub(super) fn at(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self::of(&Metadata::from_just_metadata(metadata)))
    }
}

/// The moment before a scan looked at anything.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScanTime(i64);

impl ScanTime {
    pub(super) fn now() -> Self {
        // With a clock before 1970 no stamp is trusted, which is slow and safe.
        let since_epoch = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        Self(since_epoch.as_nanos() as i64)
    }

    /// The stamp, if any later edit is sure to change it.
    ///
    /// An edit within the same clock tick as the last one leaves the time as it is. So a file that
    /// changed just before the scan gets no stamp, and the next scan reads it again.
    pub(super) fn trust(self, stamp: Stamp) -> Option<Stamp> {
        let tick = if stamp.changed % SECOND == 0 {
            COARSE_TICK
        } else {
            FINE_TICK
        };
        (stamp.changed.saturating_add(tick) < self.0).then_some(stamp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_from_the_scans_own_tick_or_from_the_future_is_not_trusted() {
        let scan = ScanTime(100 * SECOND + SECOND / 2);
        let trusts = |changed| {
            scan.trust(Stamp {
                changed,
                inode: 1,
                size: 1,
            })
            .is_some()
        };
        assert!(trusts(100 * SECOND + 1) && trusts(98 * SECOND));
        assert!(!trusts(scan.0 - 1_000) && !trusts(100 * SECOND) && !trusts(500 * SECOND + 1));
    }
}
