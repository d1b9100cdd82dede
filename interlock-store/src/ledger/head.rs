//! Where a ledger ends. A chain with its end cut off is still a valid chain, so only the head
//! shows that records are gone.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use interlock_host::files::IoContext;
use interlock_host::sys;
use serde::Deserialize;

use super::error::LedgerError;
use super::key::{Key, Purpose};
use super::layout::{VERSION, head_path, lock_for_reading};

/// The head as it is stored. It has one size and fits in a sector, so it is overwritten in one step.
pub(super) type HeadBytes = [u8; 320];

#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Head {
    /// The last record's number.
    pub(super) seq: u64,
    /// The last record's MAC.
    pub(super) mac: String,
    /// The size of the current file.
    pub(super) bytes: u64,
    /// How many records could not be written since the last that was.
    pub(super) lost: u64,
}

pub(super) fn read(file: &File) -> io::Result<HeadBytes> {
    let mut bytes = [b' '; size_of::<HeadBytes>()];
    sys::read_at(file, &mut bytes, 0)?;
    Ok(bytes)
}

impl Head {
    pub(super) fn encode(&self, key: &Key) -> HeadBytes {
        let Self {
            seq,
            mac,
            bytes,
            lost,
        } = self;
        let signed =
            format!(r#"{{"v":{VERSION},"seq":{seq},"mac":"{mac}","bytes":{bytes},"lost":{lost}"#);
        let mut encoded = [b' '; size_of::<HeadBytes>()];
        let seal = key.mac(Purpose::Head, signed.as_bytes());
        write!(encoded.as_mut_slice(), r#"{signed},"seal":"{seal}"}}"#)
            .expect("the fields have bounded lengths");
        encoded[size_of::<HeadBytes>() - 1] = b'\n';
        encoded
    }

    /// `None` if there is no head, or this key did not write it.
    pub(super) fn decode(bytes: &HeadBytes, key: &Key) -> io::Result<Option<Self>> {
        // The length is checked first, because a longer MAC would not fit when it is encoded.
        if let Ok(head) = serde_json::from_slice::<Self>(bytes)
            && head.mac.len() <= 64
            && head.encode(key) == *bytes
        {
            return Ok(Some(head));
        }
        if names_newer_version(bytes) {
            return Err(io::Error::other("a newer Interlock wrote it; upgrade"));
        }
        Ok(None)
    }
}

fn names_newer_version(bytes: &HeadBytes) -> bool {
    #[derive(Deserialize)]
    struct Versioned {
        v: u32,
    }
    serde_json::from_slice(bytes).is_ok_and(|Versioned { v }| v > VERSION)
}

/// Whether a later release wrote a ledger's head. A missing or damaged head is not newer.
pub fn is_newer(ledger: &Path) -> Result<bool, LedgerError> {
    let Some(head) = lock_for_reading(ledger)? else {
        return Ok(false);
    };
    let bytes = read(&head).doing("read", head_path(ledger))?;
    Ok(names_newer_version(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_version_is_newer() {
        let dir = tempfile::tempdir().unwrap();
        let ledger = dir.path().join("ledger");
        assert!(!is_newer(&ledger).unwrap());
        for (head, expected) in [
            (r#"{"v":1}"#, false),
            (r#"{"v":2"#, false),
            (r#"{"v":2}"#, true),
        ] {
            std::fs::write(head_path(&ledger), head).unwrap();
            assert_eq!(is_newer(&ledger).unwrap(), expected, "{head}");
        }
    }
}
