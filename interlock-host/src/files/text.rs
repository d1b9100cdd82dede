//! Reading whole documents, within limits.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;

use super::error::{FileError, IoContext};

/// The most bytes in a document, such as a policy.
pub const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
/// The most values in a JSON document. Each takes many times its text in memory.
const MAX_JSON_VALUES: usize = 500_000;

pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";
pub(super) const BUFFER_BYTES: usize = 256 << 10;

/// Opens a file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>, FileError> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).doing("read", path)?))
}

/// A document's text, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    text_from(open(path)?).doing("read", path)
}

/// As [`read_text`], with `None` for a file that does not exist.
///
/// A symlink to nothing is an error. Someone meant a file to be there, and its absence must not be
/// taken for a choice.
pub fn read_text_if_there(path: &Path) -> Result<Option<String>, FileError> {
    let text = if_there(File::open(path).and_then(text_from)).doing("read", path)?;
    if text.is_none()
        && let Ok(target) = path.read_link()
    {
        let why = format!(
            "it is a symlink to {}, which does not exist",
            target.display()
        );
        return Err(io::Error::new(io::ErrorKind::NotFound, why)).doing("read", path);
    }
    Ok(text)
}

/// `None` in place of the error that a path does not exist.
pub fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// All of a stream, up to [`MAX_DOCUMENT_BYTES`].
pub fn bytes_from(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    reader
        .take(MAX_DOCUMENT_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_DOCUMENT_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than {} MiB",
            MAX_DOCUMENT_BYTES >> 20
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

pub(super) fn not_utf8(error: std::str::Utf8Error) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("it is not UTF-8 text ({error}); save it as UTF-8"),
    )
}

/// Refuses JSON text that has too many values, without building any.
pub fn check_values(text: &str) -> serde_json::Result<()> {
    if text.len() <= MAX_JSON_VALUES {
        return Ok(());
    }
    let mut values = 0;
    let mut in_string = false;
    let mut is_escaped = false;
    for byte in text.bytes() {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        if !in_string && matches!(byte, b',' | b'[' | b'{') {
            values += 1;
        }
    }
    if values > MAX_JSON_VALUES {
        return Err(serde::de::Error::custom(format!(
            "it has more than {MAX_JSON_VALUES} values"
        )));
    }
    Ok(())
}

/// Reads JSON text, unless it has too many values.
pub fn from_json<'t, T: Deserialize<'t>>(text: &'t str) -> serde_json::Result<T> {
    check_values(text)?;
    serde_json::from_str(text)
}

/// Reads the JSON text of the file at `path`.
pub fn parse<'t, T: Deserialize<'t>>(path: &Path, text: &'t str) -> Result<T, FileError> {
    from_json(text).map_err(|error| FileError::json(path, 1, &error))
}
