//! One line of the ledger: an entry with its number, its link to the line before, and its MAC.

use std::io::Write;

use super::entry::Entry;
use super::key::{Key, Purpose};
use super::layout::VERSION;
use super::wire::Wire;

const PREV_KEY: &str = r#","prev":"#;
const MAC_KEY: &str = r#","mac":"#;

/// An entry with its place in the chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// Its number, from 1.
    pub seq: u64,
    /// What it says.
    pub entry: Entry<'a>,
    /// Its MAC.
    pub mac: &'a str,
}

impl<'a> Record<'a> {
    /// Reads a line, without checking its MAC. `None` if it is no record.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        Link::read(line)?.record()
    }
}

/// Appends `{"v":1,"seq":N,…,"prev":"…","mac":"…"}` and returns the MAC, which covers the line up
/// to `,"mac"`.
pub(super) fn write(
    out: &mut Vec<u8>,
    seq: u64,
    entry: &Entry<'_>,
    prev: &str,
    key: &Key,
) -> String {
    let start = out.len();
    write!(out, r#"{{"v":{VERSION},"seq":{seq}"#).expect("a vector takes every write");
    // The entry is written as an object, and its braces are removed to splice its fields in.
    let opening_brace = out.len();
    serde_json::to_writer(&mut *out, &Wire::from(entry)).expect("an entry has string keys");
    out[opening_brace] = b',';
    out.pop();
    push_field(out, PREV_KEY, prev);
    let mac = key.mac(Purpose::Record, &out[start..]);
    push_field(out, MAC_KEY, &mac);
    out.extend_from_slice(b"}\n");
    mac
}

fn push_field(out: &mut Vec<u8>, key: &str, hex: &str) {
    for part in [key, "\"", hex, "\""] {
        out.extend_from_slice(part.as_bytes());
    }
}

/// The place in the chain that a line claims.
pub(super) struct Link<'l> {
    pub(super) seq: u64,
    pub(super) prev: &'l str,
    pub(super) mac: &'l str,
    /// The part of the line that the MAC covers.
    signed: &'l str,
    line: &'l str,
}

impl<'l> Link<'l> {
    /// Finds the fields by their places at the ends of the line, without parsing it.
    pub(super) fn read(line: &'l [u8]) -> Option<Self> {
        let line = str::from_utf8(line).ok()?;
        let (rest, mac) = line.trim_end().strip_suffix("\"}")?.rsplit_once('"')?;
        let signed = rest.strip_suffix(MAC_KEY)?;
        let (rest, prev) = signed.strip_suffix('"')?.rsplit_once('"')?;
        let (seq, _) = rest.strip_prefix(r#"{"v":1,"seq":"#)?.split_once(',')?;
        Some(Self {
            seq: seq.parse().ok()?,
            prev,
            mac,
            signed,
            line,
        })
    }

    pub(super) fn is_signed_by(&self, key: &Key) -> bool {
        key.mac(Purpose::Record, self.signed.as_bytes()) == self.mac
    }

    /// Parses the rest of the line.
    pub(super) fn record(&self) -> Option<Record<'l>> {
        let wire: Wire<'l> = serde_json::from_str(self.line).ok()?;
        Some(Record {
            seq: self.seq,
            entry: wire.into(),
            mac: self.mac,
        })
    }
}
