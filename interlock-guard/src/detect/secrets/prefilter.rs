//! Finds the few places in a text that are worth a closer look, 16 or 32 bytes at a step.
//!
//! A SIMD search for literals is quick for a few dozen of them, and slow for the prefixes of every
//! form. So it gets the keywords alone, and tokens are found by their length.

use std::sync::LazyLock;

use aho_corasick::packed::{Config, Searcher};
use wide::u8x16;

/// What a keyword may be part of.
#[derive(Clone, Copy)]
pub(super) enum Keyword {
    Name,
    Flag,
    Manifest,
    SqlPassword,
    PuttyKey,
    PostgresPort,
}

type Table = &'static [(&'static str, Keyword)];

/// A searcher compares as many bytes as its shortest keyword has, up to four, and is twice as slow with more than 32
/// keywords. Two searchers are therefore quicker than one. Some keywords lack their first letter, to serve for both cases.
#[rustfmt::skip]
const TABLES: [Table; 2] = {
    use Keyword::{Flag, Manifest, Name, PostgresPort, PuttyKey, SqlPassword};
    [
        &[
            ("pass", Name), ("Pass", Name), ("PASS", Name), ("cret", Name), ("CRET", Name), ("oken", Name), ("OKEN", Name),
            ("auth", Name), ("Auth", Name), ("AUTH", Name), ("cred", Name), ("Cred", Name), ("CRED", Name),
            ("okie", Name), ("OKIE", Name), ("earer", Name), ("salt", Name), ("Salt", Name), ("SALT", Name),
            ("PEPPER", Name), ("sig=", Name), ("gnature", Name), ("mnemonic", Name), ("MNEMONIC", Name),
            ("_pat", Name), ("_PAT", Name), ("-user", Flag), ("piVersion", Manifest), ("FIED BY", SqlPassword),
            ("Pat\"", Name), ("-Lines:", PuttyKey), (":5432:", PostgresPort),
        ],
        &[
            // The first eight differ in more than case, which gives each its own bucket in the searcher.
            ("key", Name), ("pwd", Name), ("_pw", Name), ("Pw\"", Name), ("Pw:", Name), (" -u", Flag), (" -p", Flag),
            (" -a ", Flag), ("Key", Name), ("KEY", Name), ("Pwd", Name), ("PWD", Name), ("_PW", Name),
        ],
    ]
};

/// There are none on a processor without SIMD.
static SEARCHERS: LazyLock<[Option<Searcher>; 2]> = LazyLock::new(|| {
    TABLES.map(|table| {
        let mut builder = Config::new().heuristic_pattern_limits(false).builder();
        builder.extend(table.iter().map(|(text, _)| text));
        builder.build()
    })
});

/// Below this length, building the searchers costs more than it saves.
const SHORT_TEXT: usize = 128;

/// The keywords in a text.
pub(super) struct Keywords<'t> {
    text: &'t [u8],
    /// The next one from each table.
    next: [Option<(usize, Keyword)>; 2],
}

impl<'t> Keywords<'t> {
    pub(super) fn new(text: &'t [u8]) -> Self {
        Self {
            text,
            next: [search(0, text, 0), search(1, text, 0)],
        }
    }

    /// The first keyword that starts at `from` or later. `from` must not go back.
    pub(super) fn at_or_after(&mut self, from: usize) -> Option<(usize, Keyword)> {
        for (table, next) in self.next.iter_mut().enumerate() {
            if next.is_some_and(|(at, _)| at < from) {
                *next = search(table, self.text, from);
            }
        }
        match self.next {
            [Some(first), Some(second)] if second.0 < first.0 => Some(second),
            [first, second] => first.or(second),
        }
    }
}

fn search(table: usize, text: &[u8], from: usize) -> Option<(usize, Keyword)> {
    if text.len() >= SHORT_TEXT
        && let Some(searcher) = &SEARCHERS[table]
    {
        let found = searcher.find(text.get(from..)?)?;
        return Some((
            from + found.start(),
            TABLES[table][found.pattern().as_usize()].1,
        ));
    }
    for at in from..text.len() {
        for (word, keyword) in TABLES[table] {
            if word.as_bytes()[0] == text[at] && text[at..].starts_with(word.as_bytes()) {
                return Some((at, *keyword));
            }
        }
    }
    None
}

const BLOCK: usize = 64;

/// A bit for each byte of a block.
#[derive(Clone, Copy, Default)]
struct Classes {
    letter: u64,
    digit: u64,
    /// Letters, digits and `+,-./_~`.
    token: u64,
    /// `@` and `~`.
    sign: u64,
}

#[inline(always)]
fn within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    let offset = bytes - u8x16::splat(low);
    offset.min(u8x16::splat(high - low)).simd_eq(offset)
}

#[inline(always)]
fn classify_lane(block: &[u8; BLOCK], lane: usize, classes: &mut Classes) {
    let bytes = u8x16::from_array(block.as_chunks().0[lane]);
    let letter = within(bytes | u8x16::splat(0x20), b'a', b'z');
    let tilde = bytes.simd_eq(u8x16::splat(b'~'));
    let token = letter | within(bytes, b'+', b'9') | bytes.simd_eq(u8x16::splat(b'_')) | tilde;
    let sign = tilde | bytes.simd_eq(u8x16::splat(b'@'));
    classes.letter |= u64::from(letter.to_bitmask()) << (16 * lane);
    classes.digit |= u64::from(within(bytes, b'0', b'9').to_bitmask()) << (16 * lane);
    classes.token |= u64::from(token.to_bitmask()) << (16 * lane);
    classes.sign |= u64::from(sign.to_bitmask()) << (16 * lane);
}

/// The crate is optimised for size, so this is inlined and unrolled by hand.
#[inline(always)]
fn classify_block(block: &[u8; BLOCK]) -> Classes {
    let mut classes = Classes::default();
    classify_lane(block, 0, &mut classes);
    classify_lane(block, 1, &mut classes);
    classify_lane(block, 2, &mut classes);
    classify_lane(block, 3, &mut classes);
    classes
}

#[inline(always)]
fn classify(text: &[u8], start: usize) -> Classes {
    let rest = text.get(start..).unwrap_or_default();
    if let Some(block) = rest.first_chunk() {
        return classify_block(block);
    }
    let mut padded = [0; BLOCK];
    padded[..rest.len()].copy_from_slice(rest);
    classify_block(&padded)
}

/// The places to look at: each `@`, each `~`, and each start of a word from which 20 characters of a token follow.
pub(super) fn candidates(text: &[u8]) -> Vec<usize> {
    let mut places = Vec::new();
    let mut current = classify(text, 0);
    let (mut word_carry, mut token_carry) = (0, 0);
    let mut start = 0;
    while start < text.len() {
        let next = classify(text, start + BLOCK);
        let mut long = u128::from(next.token) << BLOCK | u128::from(current.token);
        long &= long >> 1;
        long &= long >> 2;
        long &= long >> 4;
        long &= long >> 8;
        long &= long >> 4;
        let word = current.letter | current.digit;
        // No form starts with a digit, but an escape before one may: `%20`, or a colour code.
        let starts = current.letter & !(word << 1 | word_carry)
            | current.digit & !(current.token << 1 | token_carry);
        let mut bits = starts & long as u64 | current.sign;
        while bits != 0 {
            places.push(start + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
        (word_carry, token_carry) = (word >> (BLOCK - 1), current.token >> (BLOCK - 1));
        current = next;
        start += BLOCK;
    }
    places
}
