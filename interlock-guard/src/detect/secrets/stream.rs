//! Masks a text that arrives in pieces.

use super::reader::{Input, Reader, WINDOW};
use super::text::run_start;
use super::{KnownValues, Secret, colour, form};

/// How much of a line is kept for the known values to look back on.
const LOOK_BACK: usize = 1024;

/// When the writer is quiet, a shorter start of a known value is shown. A prompt often ends in one by chance.
const MIN_HELD_VALUE: usize = 4;

/// Masks a text that arrives in pieces, in constant memory. Without a pause, the result is the
/// same however the text is split.
pub struct MaskingStream<'s> {
    known: &'s KnownValues,
    reader: Reader,
    /// What is not written yet, after what is still needed as context.
    buffer: Vec<u8>,
    /// The reader's findings that are not written yet.
    found: Vec<Secret>,
    /// The end of what has been written, or masked.
    written: usize,
    /// The end of the last mask. A secret that starts before it gets no mask of its own.
    masked: usize,
    /// Nothing has come since the last pause.
    is_paused: bool,
}

impl<'s> MaskingStream<'s> {
    pub(super) fn new(known: &'s KnownValues) -> Self {
        Self {
            known,
            reader: Reader::default(),
            buffer: Vec::new(),
            found: Vec::new(),
            written: 0,
            masked: 0,
            is_paused: false,
        }
    }

    /// Takes the next piece, and appends to `out` what is settled. An unfinished line is held back.
    pub fn push(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        for part in piece.chunks(WINDOW) {
            self.is_paused = false;
            self.buffer.extend_from_slice(part);
            let is_window_full = self.buffer.len() - self.reader.next() >= WINDOW;
            if !is_window_full && memchr::memrchr(b'\n', part).is_none() {
                continue;
            }
            self.reader
                .advance(&self.buffer, Input::Partial, &mut self.found);
            let unfinished = self.known.unfinished_at(&self.buffer).unwrap_or(usize::MAX);
            self.write_to(unfinished.min(self.reader.settled()), out);
            self.forget_before(unfinished);
        }
    }

    /// Whether something is held back that [`Self::pause`] may let through.
    pub fn has_pending(&self) -> bool {
        !self.is_paused && self.written < self.buffer.len()
    }

    /// The writer has gone quiet: appends the unfinished line, so that a prompt shows. What may be the
    /// start of a secret is still held back, and the line stays as context for its rest.
    pub fn pause(&mut self, out: &mut Vec<u8>) {
        if !self.has_pending() {
            return;
        }
        self.is_paused = true;
        let length = self.buffer.len();
        let mut limit = form::unfinished_at(&self.buffer).unwrap_or(length);
        if let Some(start) = self.known.unfinished_at(&self.buffer)
            && length - start >= MIN_HELD_VALUE
        {
            limit = limit.min(start);
        }
        limit = limit.min(self.possible_secret_start());
        let mut provisional = self.provisional("");
        provisional.retain(|secret| secret.range.start < limit);
        self.found.append(&mut provisional);
        self.write_to(limit, out);
    }

    /// The text has ended: appends the rest. The stream can then take another text.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.reader
            .advance(&self.buffer, Input::Complete, &mut self.found);
        self.write_to(self.buffer.len(), out);
        *self = Self::new(self.known);
    }

    /// The start of what would be a secret, if the text went on as a random value or a URL's login does.
    fn possible_secret_start(&mut self) -> usize {
        let length = self.buffer.len();
        let mut continuations = vec!["", "7c1e9b4f2a6d8e3b5f0a9c7d1e4b6f2a8d3c5e7b"];
        // `http://localhost:3000` is far likelier to end in a port than in the start of a password.
        let number = run_start(&self.buffer, length, 5, |byte| byte.is_ascii_digit());
        if !self.buffer[..number].ends_with(b":") {
            continuations.push("7c1e9b4f@host");
        }
        let mut start = length;
        for rest in continuations {
            for secret in self.provisional(rest) {
                if secret.range.end >= length {
                    start = start.min(secret.range.start);
                }
            }
        }
        start
    }

    /// The secrets that the unfinished line would hold, if it ended with `rest`.
    fn provisional(&mut self, rest: &str) -> Vec<Secret> {
        let length = self.buffer.len();
        let mut found = Vec::new();
        self.buffer.extend_from_slice(rest.as_bytes());
        self.reader
            .clone()
            .advance(&self.buffer, Input::Complete, &mut found);
        self.buffer.truncate(length);
        found
    }

    /// Writes the text up to `limit`, and the mask of each secret that starts before it.
    fn write_to(&mut self, limit: usize, out: &mut Vec<u8>) {
        let mut due: Vec<_> = self
            .found
            .extract_if(.., |secret| secret.range.start < limit)
            .collect();
        self.known.find(&self.buffer, &mut due);
        colour::find_interrupted(
            &self.buffer,
            |line, found| self.known.find(line, found),
            &mut due,
        );
        due.sort_by_key(|secret| secret.range.start);
        for secret in due {
            if secret.range.start >= limit || secret.range.end <= self.written {
                continue;
            }
            if secret.range.start >= self.masked {
                out.extend_from_slice(
                    &self.buffer[self.written..secret.range.start.max(self.written)],
                );
                secret.write_mask(out);
            }
            self.written = secret.range.end;
            self.masked = secret.range.end;
        }
        if self.written < limit {
            out.extend_from_slice(&self.buffer[self.written..limit]);
            self.written = limit;
        }
    }

    /// Drops what is written and no longer needed as context, but nothing from `unfinished` on.
    fn forget_before(&mut self, unfinished: usize) {
        let waiting = self
            .found
            .iter()
            .map(|secret| secret.range.start)
            .min()
            .unwrap_or(usize::MAX);
        let needed = self
            .written
            .min(self.reader.next())
            .min(unfinished)
            .min(waiting);
        let count = run_start(&self.buffer, needed, LOOK_BACK, |byte| byte != b'\n');
        self.buffer.drain(..count);
        self.reader.shift(count);
        self.written -= count;
        self.masked = self.masked.saturating_sub(count);
        for secret in &mut self.found {
            secret.range = secret.range.start - count..secret.range.end - count;
        }
    }
}
