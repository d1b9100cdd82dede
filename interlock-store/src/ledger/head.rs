//! Where a ledger ends. A chain with its end cut off is still a valid chain, so only the head
//! shows that records are gone.

use std::fs::File;
use std::io::{self, Write};

use interlock_host::sys;
use serde::Deserialize;

use super::key::{Key, Purpose};
use super::layout::VERSION;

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
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }
        // The length is checked first, because a longer MAC would not fit when it is encoded.
        if let Ok(head) = serde_json::from_slice::<Self>(bytes)
            && head.mac.len() <= 64
            && head.encode(key) == *bytes
        {
            return Ok(Some(head));
        }
        match serde_json::from_slice(bytes) {
            Ok(Versioned { v }) if v > VERSION => {
                Err(io::Error::other("a newer Interlock wrote it; upgrade"))
            }
            _ => Ok(None),
        }
    }
}
