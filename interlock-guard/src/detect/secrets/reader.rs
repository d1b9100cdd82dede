//! Cuts a text into pieces at places that depend on the text alone, so that it gives the same
//! findings whether it comes whole or in parts.

use super::context::Context;
use super::text::{is_quote, run_end, up_to};
use super::{Secret, colour, form};

/// A longer line is read in windows of this size, which overlap by half.
pub(super) const WINDOW: usize = 64 << 10;

/// A window's findings count if it has this much of their surroundings.
const MARGIN: usize = WINDOW / 4;

/// Whether more of a text may come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Input {
    Partial,
    Complete,
}

/// A place in a text, with what has been learned up to there.
#[derive(Clone, Default)]
pub(super) struct Reader {
    context: Context,
    /// Where the next piece starts.
    next: usize,
    /// Every secret that starts before this has been found.
    settled: usize,
    /// A secret that reached the end of the last window.
    unfinished: Option<Secret>,
}

impl Reader {
    pub(super) fn next(&self) -> usize {
        self.next
    }

    pub(super) fn settled(&self) -> usize {
        self.settled
    }

    /// The text has lost this many bytes at its start, none of them from the next piece.
    pub(super) fn shift(&mut self, count: usize) {
        self.next -= count;
        self.settled -= count;
    }

    /// Adds the secrets in each piece that is whole.
    pub(super) fn advance(&mut self, text: &[u8], input: Input, found: &mut Vec<Secret>) {
        while self.next < text.len() {
            let start = self.next;
            let window = up_to(&text[start..], WINDOW);
            let (length, step, settled) = match memchr::memrchr(b'\n', window) {
                Some(newline) => (newline + 1, newline + 1, newline + 1),
                None if window.len() == WINDOW => (WINDOW, WINDOW / 2, WINDOW - MARGIN),
                None if input == Input::Complete => (window.len(), window.len(), window.len()),
                None => return,
            };
            let piece = &window[..length];
            let mut secrets = Vec::new();
            form::find(piece, &mut secrets);
            self.context.find(piece, &mut secrets);
            let in_one_line = |line: &[u8], found: &mut Vec<Secret>| {
                form::find(line, found);
                Context::default().find(line, found);
            };
            colour::find_interrupted(piece, in_one_line, &mut secrets);
            secrets.retain(|secret| (self.settled - start..settled).contains(&secret.range.start));
            if let Some(mut secret) = self.unfinished.take() {
                let is_part = |byte: u8| byte.is_ascii_graphic() && !is_quote(byte);
                secret.range = MARGIN..run_end(piece, WINDOW / 2, is_part);
                secrets.push(secret);
            }
            for mut secret in secrets {
                if step < length && secret.range.end == length {
                    self.unfinished = Some(secret.clone());
                }
                secret.range = start + secret.range.start..start + secret.range.end;
                found.push(secret);
            }
            self.next = start + step;
            self.settled = start + settled;
        }
    }
}
