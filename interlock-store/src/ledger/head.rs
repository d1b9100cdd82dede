//! Where a ledger ends. Any start of a chain is a valid chain, so only this shows a cut tail.

use std::fs::File;
use std::io::{self, Write};

use serde::Deserialize;

use super::VERSION;
use super::key::{Key, Purpose};
use interlock_host::sys;

/// Always the same size, and within one sector, so that it is overwritten in one step.
pub(super) type Bytes = [u8; 320];

#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Head {
    /// The last record's number.
    pub seq: u64,
    /// The last record's MAC.
    pub mac: String,
    /// The size of the current file.
    pub bytes: u64,
    /// How many records could not be written since the last that was.
    pub lost: u64,
}

pub(super) fn read(file: &File) -> io::Result<Bytes> {
    let mut bytes = [b' '; size_of::<Bytes>()];
    sys::read_at(file, &mut bytes, 0)?;
    Ok(bytes)
}

impl Head {
    pub fn encode(&self, key: &Key) -> Bytes {
        let Self {
            seq,
            mac,
            bytes,
            lost,
        } = self;
        let signed =
            format!(r#"{{"v":{VERSION},"seq":{seq},"mac":"{mac}","bytes":{bytes},"lost":{lost}"#);
        let mut encoded = [b' '; size_of::<Bytes>()];
        let seal = key.mac(Purpose::Head, signed.as_bytes());
        write!(encoded.as_mut_slice(), r#"{signed},"seal":"{seal}"}}"#)
            .expect("the fields have bounded lengths");
        encoded[size_of::<Bytes>() - 1] = b'\n';
        encoded
    }

    /// `None` if there is no head, or this key did not write it.
    pub fn decode(bytes: &Bytes, key: &Key) -> io::Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Stamp {
            v: u32,
        }
        let head = serde_json::from_slice::<Self>(bytes)
            .ok()
            .filter(|head| head.mac.len() <= 64 && head.encode(key) == *bytes);
        match head {
            None if serde_json::from_slice::<Stamp>(bytes).is_ok_and(|stamp| stamp.v > VERSION) => {
                Err(io::Error::other("a newer Interlock wrote it; upgrade"))
            }
            head => Ok(head),
        }
    }
}
