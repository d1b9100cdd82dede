//! The files that make up a ledger, and their names.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use interlock_host::files::{IoContext, if_there};

use super::error::LedgerError;

/// The format of records and of the head.
pub const VERSION: u32 = 1;
/// The size at which the current file is renamed and a new one begun.
pub(super) const ROTATE_AT_BYTES: u64 = 64 << 20;
/// The digits in an earlier file's extension, which is the number of its last record.
const SEGMENT_DIGITS: usize = 12;

/// The file beside a ledger that says where it ends.
pub fn head_path(ledger: &Path) -> PathBuf {
    ledger.with_added_extension("head")
}

/// Whether anything was ever appended: the current file or the head is there.
pub fn is_begun(ledger: &Path) -> Result<bool, LedgerError> {
    let head = head_path(ledger);
    Ok(ledger.try_exists().doing("read", ledger)? || head.try_exists().doing("read", &head)?)
}

/// A ledger's files, oldest first. The current one is last, whether or not it exists.
pub fn segments(ledger: &Path) -> Result<Vec<PathBuf>, LedgerError> {
    let dir = match ledger.parent() {
        Some(dir) if !dir.as_os_str().is_empty() => dir,
        _ => Path::new("."),
    };
    let mut files = Vec::new();
    if let Some(listing) = if_there(fs::read_dir(dir)).doing("list", dir)? {
        for found in listing {
            let path = ledger.with_file_name(found.doing("list", dir)?.file_name());
            if last_seq_of(ledger, &path).is_some() {
                files.push(path);
            }
        }
    }
    files.sort_unstable();
    files.push(ledger.into());
    Ok(files)
}

/// The name that the current file gets when it is rotated after this record.
pub(super) fn segment_path(ledger: &Path, last_seq: u64) -> PathBuf {
    ledger.with_added_extension(format!("{last_seq:0SEGMENT_DIGITS$}"))
}

/// The number of the last record in `path`, if that is one of this ledger's earlier files.
pub(super) fn last_seq_of(ledger: &Path, path: &Path) -> Option<u64> {
    let digits = path.extension()?.to_str()?;
    let is_number =
        digits.len() == SEGMENT_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
    if !is_number || path.with_extension("") != ledger {
        return None;
    }
    digits.parse().ok()
}

/// Opens the head, if there is one. Nobody appends or rotates until the handle is dropped.
pub(super) fn lock_for_reading(ledger: &Path) -> Result<Option<File>, LedgerError> {
    let path = head_path(ledger);
    let head = if_there(File::open(&path)).doing("read", &path)?;
    if let Some(head) = &head {
        head.lock_shared().doing("read", &path)?;
    }
    Ok(head)
}
