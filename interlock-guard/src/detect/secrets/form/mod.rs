//! Tokens that their own shape gives away.

mod shape;
mod table;

use std::ops::Range;

use self::shape::Shape;
use self::table::FORMS;
use super::prefilter::candidates;
use super::randomness::is_random;
use super::text::{after_escape, is_base64, run_start, up_to};
use super::value::{SAMPLE, is_blanked};
use super::{Secret, url};

const SLOTS: usize = 1 << 12;

/// The rows of the table by their first two bytes. A row's number counts from 1, and 0 is no row.
struct Index {
    first: [u8; SLOTS],
    next: [u8; FORMS.len() + 1],
}

const fn slot(first: u8, second: u8) -> usize {
    (first as usize & 63) << 6 | second as usize & 63
}

static INDEX: Index = {
    assert!(FORMS.len() < u8::MAX as usize);
    let mut index = Index {
        first: [0; SLOTS],
        next: [0; FORMS.len() + 1],
    };
    let mut row = FORMS.len();
    while row > 0 {
        let shape = FORMS[row - 1].1.as_bytes();
        let slot = slot(shape[0], shape[1]);
        index.next[row] = index.first[slot];
        index.first[slot] = row as u8;
        row -= 1;
    }
    index
};

/// Azure's client secrets have no prefix. Their `~` is at this offset.
const AZURE: (&str, Shape, usize) = ("azure-secret", Shape("{t3}{d1}Q~{t31-40}"), 5);

/// Adds the tokens in a text, and the logins in its URLs.
pub(super) fn find(text: &[u8], found: &mut Vec<Secret>) {
    let mut matcher = Matcher {
        text,
        ruled_out: [0; FORMS.len() + 1],
    };
    let mut done = 0;
    for at in candidates(text) {
        if at < done {
            continue;
        }
        let secret = match text[at] {
            b'@' => url::find_login(text, at).map(|range| Secret::new(range, "password")),
            b'~' => matcher.azure_secret(at),
            _ => match matcher.token_at(at) {
                None => after_escape(text, at).and_then(|start| matcher.token_at(start)),
                token => token,
            },
        };
        if let Some(secret) = secret {
            done = secret.range.end;
            found.push(secret);
        }
    }
}

struct Matcher<'t> {
    text: &'t [u8],
    /// For each row, the end of the last long run that it was tried on. Trying it again inside would be quadratic.
    ruled_out: [usize; FORMS.len() + 1],
}

impl Matcher<'_> {
    #[inline(always)]
    fn token_at(&mut self, start: usize) -> Option<Secret> {
        let &[first, second, third] = self.text[start..].first_chunk()?;
        let mut row = usize::from(INDEX.first[slot(first, second)]);
        while row != 0 {
            let (kind, shape) = FORMS[row - 1];
            let expected = shape.as_bytes()[2];
            if (expected == third || expected == b'{')
                && let Some(range) = self.matched(start, row, Shape(shape))
            {
                return with_bot_number(self.text, Secret::new(range, kind));
            }
            row = usize::from(INDEX.next[row]);
        }
        None
    }

    fn azure_secret(&mut self, tilde: usize) -> Option<Secret> {
        let (kind, shape, offset) = AZURE;
        let range = self.matched(tilde.checked_sub(offset)?, 0, shape)?;
        Some(Secret::new(range, kind))
    }

    fn matched(&mut self, start: usize, row: usize, shape: Shape) -> Option<Range<usize>> {
        let (text, prefix) = (self.text, shape.prefix());
        if start < self.ruled_out[row] || !text[start..].starts_with(prefix) {
            return None;
        }
        let range = match shape.matches(text, start) {
            Ok(range) => range,
            Err(end) => {
                if end - start > SAMPLE {
                    self.ruled_out[row] = end;
                }
                return None;
            }
        };
        self.ruled_out[row] = range.end;
        let body = up_to(
            &text[range.start.max(start + prefix.len())..range.end],
            SAMPLE,
        );
        let is_by_chance =
            prefix.iter().all(u8::is_ascii_alphanumeric) && is_inside_base64(text, start);
        (is_random(body) && !is_blanked(body) && !is_by_chance).then_some(range)
    }
}

/// A Telegram token starts with its bot's number, which no shape can say.
fn with_bot_number(text: &[u8], mut secret: Secret) -> Option<Secret> {
    if secret.kind != "telegram-token" {
        return Some(secret);
    }
    let colon = secret.range.start.checked_sub(1)?;
    secret.range.start = run_start(text, colon, 12, |byte| byte.is_ascii_digit());
    (text[colon] == b':' && colon - secret.range.start >= 6).then_some(secret)
}

/// A long blob holds any few letters by chance.
fn is_inside_base64(text: &[u8], start: usize) -> bool {
    let before = &text[run_start(text, start, 32, is_base64)..start];
    before.len() == 32 && matches!(before[31], b'+' | b'/') && is_random(before)
}

/// Where a token starts that the text ends in the middle of. Two or three letters are not enough to tell.
pub(super) fn unfinished_at(text: &[u8]) -> Option<usize> {
    let word = run_start(text, text.len(), 8192, |byte| byte.is_ascii_graphic());
    (word..text.len().saturating_sub(3)).find(|&start| {
        let starts_word = start == 0 || !text[start - 1].is_ascii_alphanumeric();
        starts_word
            && FORMS.iter().any(|(_, shape)| {
                let prefix = Shape(shape).prefix();
                prefix.len() >= 3
                    && text[start..].starts_with(prefix)
                    && Shape(shape).is_cut_short(text, start)
            })
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::detect::secrets::Scanner;

    #[test]
    fn an_example_of_each_form_is_masked_whole() {
        let mut rng = interlock_fuzz::seeded();
        let rows = FORMS.iter().map(|(kind, shape)| (*kind, Shape(shape)));
        for (kind, shape) in rows.chain([(AZURE.0, AZURE.1)]) {
            let (shown, mut secret) = shape.example(|count| rng.usize(..count));
            if kind == "telegram-token" {
                secret.insert_str(0, "7310582946:");
            }
            for before in ["", "got ", "\"a\\n", "\x1b[1;31m", "q=a%20"] {
                if kind == "telegram-token" && before.ends_with('0') {
                    continue;
                }
                assert_eq!(
                    Scanner::default().mask(&format!("{before}{shown}{secret} ok")),
                    format!("{before}{shown}[masked:{kind}] ok"),
                    "{}",
                    shape.0
                );
            }
        }
    }

    #[test]
    fn the_manual_lists_each_kind() {
        let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/masking.md");
        let manual = std::fs::read_to_string(manual).unwrap();
        let kinds: BTreeSet<_> = FORMS.iter().map(|(kind, _)| *kind).collect();
        for kind in &kinds {
            assert!(manual.contains(&format!("`{kind}`")), "{kind}");
        }
        assert!(manual.contains(&format!("{} shapes", FORMS.len() + 1)));
    }
}
