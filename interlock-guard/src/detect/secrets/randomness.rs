//! Tells what a generator drew from what a person wrote.
//!
//! Entropy cannot: sixteen random characters have no more of it than a long identifier. Spelling can.

use super::text::words;

/// For each letter, those that commonly follow it in English and in code.
#[rustfmt::skip]
const FOLLOWERS: [u32; 26] = letter_sets([
    "bcdfgiklmnprstuvwxy", "acdeijlorstuy", "acehiklmorstuy", "adefgilmnorstuvy", "abcdefghiklmnopqrstuvwxy",
    "aefiloprstuy", "aeghilmnorsuy", "aeilmortuy", "abcdefgklmnoprstvxz", "aeosu", "aeilnsw", "acdefilnopstuvy",
    "abdeilmopsuy", "abcdefghiklmnoprstuvy", "abcdefgiklmnoprstuvwxy", "adehiloprstuy", "u", "abcdefgiklmnoprstuvwy",
    "acdefhiklmnopqrstuwy", "acdefhilmnoprstuwy", "abcdefgilmnoprst", "aeio", "aehilnors", "aceipty", "ceimnopstw", "aei",
]);

const fn letter_sets(rows: [&str; 26]) -> [u32; 26] {
    let mut sets = [0; 26];
    let mut row = 0;
    while row < rows.len() {
        let letters = rows[row].as_bytes();
        let mut index = 0;
        while index < letters.len() {
            sets[row] |= 1 << (letters[index] - b'a');
            index += 1;
        }
        row += 1;
    }
    sets
}

/// Whether a piece that [`words`] gave could be a word, or several that are run together.
fn is_spelled(word: &[u8]) -> bool {
    if word.len() < 3 || word[0].is_ascii_digit() {
        return false;
    }
    let letter = |byte: u8| usize::from(byte.to_ascii_lowercase() - b'a');
    let odd_pairs = word
        .windows(2)
        .filter(|pair| FOLLOWERS[letter(pair[0])] >> letter(pair[1]) & 1 == 0)
        .count();
    let vowels = word
        .iter()
        .filter(|byte| b"aeiouy".contains(&byte.to_ascii_lowercase()))
        .count();
    odd_pairs <= word.len() / 10 && vowels * 6 >= word.len()
}

/// Whether a text is hexadecimal, with both digits and letters. It may have dashes, as a UUID does.
pub(super) fn is_hex(text: &[u8]) -> bool {
    text.iter()
        .all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
        && text.iter().any(u8::is_ascii_digit)
        && text.iter().any(u8::is_ascii_alphabetic)
}

/// Whether much of a text is neither words nor a number.
pub(super) fn is_random(text: &[u8]) -> bool {
    if text.len() >= 8 && is_hex(text) {
        return true;
    }
    let (mut spelled, mut letters, mut digits) = (0, 0, 0);
    for word in words(text) {
        if word[0].is_ascii_digit() {
            // A year or a key's size is one choice, however many digits it has.
            digits += word.len().min(2 + word.len() / 5);
        } else if !is_spelled(word) {
            letters += word.len();
        } else if word.len() > 3 {
            spelled += word.len();
        } else {
            spelled += 1;
        }
    }
    let odd = letters + digits;
    letters >= 3 && (odd >= 6 && odd > spelled || odd >= 16 && changes(text) >= 6)
}

/// How often a digit meets a letter, or a capital follows a small letter.
fn changes(text: &[u8]) -> usize {
    let is_change = |pair: &&[u8]| {
        pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()
            || pair[0].is_ascii_alphabetic() && pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    text.windows(2).filter(is_change).count()
}

/// Whether a text is more random than terse code or a path ever is.
pub(super) fn is_dense(text: &[u8]) -> bool {
    let changes = changes(text);
    changes >= 3 && changes * 5 >= text.len() && is_random(text)
}
