//! The notation of the table of forms. It is read while matching, so nothing is compiled.
//!
//! `{a36}` is 36 characters of alphabet `a`, `{a20-30}` from 20 to 30, and `{a20+}` at least 20. A run takes all that
//! it can, and never gives any back. What comes before a `|` is not part of the secret. All else stands for itself.

use std::ops::Range;

use crate::detect::secrets::text::{is_base64, run_end, up_to};

#[derive(Clone, Copy)]
pub(super) struct Shape(pub &'static str);

enum Part {
    Byte(u8),
    Run {
        alphabet: u8,
        least: usize,
        most: usize,
    },
    SecretStart,
}

fn is_in(alphabet: u8, byte: u8) -> bool {
    match alphabet {
        b'a' => byte.is_ascii_alphanumeric(),
        b'b' => is_base64(byte),
        b'd' => byte.is_ascii_digit(),
        b'e' => is_base64(byte) || matches!(byte, b'_' | b'-'),
        b'p' => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'),
        b't' => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'~'),
        b'u' => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
        b'w' => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'),
        b'x' => byte.is_ascii_hexdigit(),
        _ => false,
    }
}

impl Shape {
    /// The bytes before the first run.
    pub(super) fn prefix(self) -> &'static [u8] {
        let shape = self.0.as_bytes();
        &shape[..run_end(shape, 0, |byte| !matches!(byte, b'{' | b'|'))]
    }

    /// The secret, if the text has this shape at `start`. If not, how far it was read.
    pub(super) fn matches(self, text: &[u8], start: usize) -> Result<Range<usize>, usize> {
        let mut range = self.follow(text, start)?;
        // A full stop ends the sentence.
        if text[range.end - 1] == b'.' {
            range.end -= 1;
        }
        Ok(range)
    }

    /// Whether the text has this shape from `start` to its end, and the token may go on.
    pub(super) fn is_cut_short(self, text: &[u8], start: usize) -> bool {
        match self.follow(text, start) {
            Ok(Range { end, .. }) | Err(end) => end == text.len(),
        }
    }

    fn follow(self, text: &[u8], start: usize) -> Result<Range<usize>, usize> {
        let (mut secret, mut at) = (start, start);
        for part in self.parts() {
            let is_met = match part {
                Part::SecretStart => {
                    secret = at;
                    true
                }
                Part::Byte(byte) => {
                    let is_there = text.get(at) == Some(&byte);
                    at += usize::from(is_there);
                    is_there
                }
                Part::Run {
                    alphabet,
                    least,
                    most,
                } => {
                    let from = at;
                    at = run_end(up_to(text, at.saturating_add(most)), at, |byte| {
                        is_in(alphabet, byte)
                    });
                    at - from >= least
                }
            };
            if !is_met {
                return Err(at);
            }
        }
        if text.get(at).is_some_and(u8::is_ascii_alphanumeric) {
            return Err(at);
        }
        Ok(secret..at)
    }

    fn parts(self) -> impl Iterator<Item = Part> {
        let shape = self.0.as_bytes();
        let mut at = 0;
        std::iter::from_fn(move || {
            let byte = *shape.get(at)?;
            at += 1;
            match byte {
                b'|' => Some(Part::SecretStart),
                b'{' => Some(read_run(shape, &mut at)),
                _ => Some(Part::Byte(byte)),
            }
        })
    }

    /// A token of this shape: what is shown, and what is secret. `pick` draws a number below its argument.
    #[cfg(test)]
    pub(super) fn example(self, mut pick: impl FnMut(usize) -> usize) -> (String, String) {
        let (mut shown, mut secret) = (String::new(), String::new());
        for part in self.parts() {
            match part {
                Part::SecretStart => shown = std::mem::take(&mut secret),
                Part::Byte(byte) => secret.push(byte.into()),
                Part::Run {
                    alphabet, least, ..
                } => {
                    let letters: Vec<_> = (0..128)
                        .filter(|&byte| is_in(alphabet, byte) && !b".=".contains(&byte))
                        .collect();
                    secret.extend((0..least).map(|_| char::from(letters[pick(letters.len())])));
                }
            }
        }
        (shown, secret)
    }
}

fn read_run(shape: &[u8], at: &mut usize) -> Part {
    let alphabet = shape[*at];
    let least = read_number(shape, at);
    let most = match shape[*at] {
        b'-' => read_number(shape, at),
        b'+' => {
            *at += 1;
            usize::MAX
        }
        _ => least,
    };
    *at += 1;
    Part::Run {
        alphabet,
        least,
        most,
    }
}

/// Reads the number after the byte at `at`.
fn read_number(shape: &[u8], at: &mut usize) -> usize {
    let mut number = 0;
    *at += 1;
    while shape[*at].is_ascii_digit() {
        number = number * 10 + usize::from(shape[*at] - b'0');
        *at += 1;
    }
    number
}
