//! Masks a text that arrives in pieces.

use super::scanner::{Scanner, write_masked};

/// Masks a text that arrives in pieces.
pub struct MaskingStream<'s> {
    scanner: &'s Scanner,
    pending: Vec<u8>,
}

impl<'s> MaskingStream<'s> {
    pub(super) fn new(scanner: &'s Scanner) -> Self {
        Self {
            scanner,
            pending: Vec::new(),
        }
    }

    /// Takes the next piece, and appends to `out` what is settled.
    pub fn push(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        self.pending.extend_from_slice(piece);
        if let Some(last) = memchr::memrchr(b'\n', &self.pending) {
            let lines = &self.pending[..=last];
            write_masked(lines, &self.scanner.find(lines), out);
            self.pending.drain(..=last);
        }
    }

    /// Whether something is held back that [`Self::pause`] may let through.
    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// The writer has gone quiet: lets a prompt through.
    pub fn pause(&mut self, out: &mut Vec<u8>) {
        self.finish(out);
    }

    /// The text has ended: appends the rest.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        write_masked(&self.pending, &self.scanner.find(&self.pending), out);
        self.pending.clear();
    }
}
