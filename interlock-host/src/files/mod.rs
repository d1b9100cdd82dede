//! Reading the files that people save, and replacing files whole.

mod lines;
mod replace;
mod stored;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;

pub use self::lines::{LONGEST_LINE, Line, Lines, parse_lines};
pub use self::replace::{Replacement, write, write_all};
pub use self::stored::{FormatV1, read_versioned, update};
use crate::{Error, IoContext, Result, sys};

/// The most bytes in a document, such as a policy.
pub const LARGEST_DOCUMENT: u64 = 64 << 20;
/// The most values in a JSON document. Each takes many times its text in memory.
const MOST_VALUES: usize = 500_000;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const BUFFER: usize = 256 << 10;

/// Opens a file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    Ok(if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).doing("read", path)?)
    })
}

/// A document's text, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    text_from(open(path)?).doing("read", path)
}

/// As [`read_text`], with `None` for a file that does not exist.
pub fn read_text_if_there(path: &Path) -> Result<Option<String>> {
    if_there(File::open(path).and_then(text_from)).doing("read", path)
}

/// `None` in place of the error that a path does not exist.
pub fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// All of a stream, up to [`LARGEST_DOCUMENT`].
pub fn bytes_from(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    if reader.take(LARGEST_DOCUMENT + 1).read_to_end(&mut bytes)? as u64 > LARGEST_DOCUMENT {
        return Err(io::Error::other(format!(
            "it is larger than {} MiB",
            LARGEST_DOCUMENT >> 20
        )));
    }
    Ok(bytes)
}

/// All of a stream as text, without a byte-order mark.
pub fn text_from(reader: impl Read) -> io::Result<String> {
    let mut text = exact_text_from(reader)?;
    if text.starts_with(BYTE_ORDER_MARK) {
        text.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(text)
}

/// All of a stream as text, byte for byte.
pub fn exact_text_from(reader: impl Read) -> io::Result<String> {
    String::from_utf8(bytes_from(reader)?).map_err(|error| not_utf8(error.utf8_error()))
}

fn not_utf8(error: std::str::Utf8Error) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("it is not UTF-8 text ({error}); save it as UTF-8"),
    )
}

/// Refuses JSON text that has too many values, without building any.
pub fn check_values(text: &str) -> serde_json::Result<()> {
    let (mut in_string, mut is_escaped) = (false, false);
    let starts_value = |byte: &u8| {
        in_string ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        !in_string && matches!(byte, b',' | b'[' | b'{')
    };
    if text.len() > MOST_VALUES && text.bytes().filter(starts_value).nth(MOST_VALUES).is_some() {
        return Err(serde::de::Error::custom(format!(
            "it has more than {MOST_VALUES} values"
        )));
    }
    Ok(())
}

/// Reads JSON text, unless it has too many values.
pub fn from_json<'t, T: Deserialize<'t>>(text: &'t str) -> serde_json::Result<T> {
    check_values(text).and_then(|()| serde_json::from_str(text))
}

/// Reads the JSON text of the file at `path`.
pub fn parse<'t, T: Deserialize<'t>>(path: &Path, text: &'t str) -> Result<T> {
    from_json(text).map_err(|error| Error::json(path, 1, &error))
}

/// What changes whenever a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(sys::Inode, u64, (i64, i64));

impl Stamp {
    /// That of a file, if it is there.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata()
            .ok()
            .map(|found| Self(sys::inode(&found), found.len(), sys::changed_at(&found)))
    }
}
