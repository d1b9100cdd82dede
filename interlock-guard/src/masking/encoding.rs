//! The text of a file, whichever editor saved it.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// A file's text, with the encoding that it was saved in.
pub(super) struct Decoded {
    pub(super) text: String,
    encoding: &'static Encoding,
}

impl Decoded {
    pub(super) fn new(bytes: &[u8]) -> Self {
        // A byte-order mark outranks this.
        let unmarked = match bytes {
            [0, 1..=255, ..] => UTF_16BE,
            [1..=255, 0, ..] => UTF_16LE,
            _ if str::from_utf8(bytes).is_ok() => UTF_8,
            _ => WINDOWS_1252,
        };
        let (text, encoding, _) = unmarked.decode(bytes);
        Self {
            text: text.into(),
            encoding,
        }
    }

    /// The other ways in which a part of the text shows when the file is printed: its bytes, and
    /// those as an agent passes them on.
    pub(super) fn as_saved(&self, part: &str) -> Vec<Vec<u8>> {
        let bytes: Vec<u8> = if self.encoding == UTF_16LE {
            part.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            part.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            self.encoding.encode(part).0.into()
        };
        if bytes == part.as_bytes() {
            return Vec::new();
        }
        vec![String::from_utf8_lossy(&bytes).as_bytes().into(), bytes]
    }
}
