//! What cannot be known stays in the text as a character that Unicode never assigns, so it flows
//! through variables, pipes and nested shells like any other text.

use std::ops::RangeInclusive;

/// Stands for text that cannot be known.
pub(super) const UNKNOWN: char = '\u{fdd0}';
/// Stands for text from the network.
pub(super) const DOWNLOAD: char = '\u{fdd1}';
/// Stands for the text of a file that was there before the call.
pub(super) const ON_DISK: char = '\u{fdd2}';
/// Each stands for the access token of one service.
pub(super) const TOKENS: RangeInclusive<char> = '\u{fdd3}'..='\u{fddf}';
/// The sixteen digits in which the number of a list of files is written.
const LISTING_DIGITS: RangeInclusive<char> = '\u{fde0}'..='\u{fdef}';
/// Each stands for one text that holds a secret. They are the last plane for private use.
pub(super) const EXPOSURES: RangeInclusive<char> = '\u{100000}'..='\u{10fffd}';

pub(super) fn is_marker(c: char) -> bool {
    (UNKNOWN..=*LISTING_DIGITS.end()).contains(&c) || EXPOSURES.contains(&c)
}

pub(super) fn holds_exposure(text: &str) -> bool {
    text.contains(|c| EXPOSURES.contains(&c))
}

pub(super) fn holds_token(text: &str) -> bool {
    text.contains(|c| TOKENS.contains(&c))
}

/// Whether the text stands for the content of files on disk, and for nothing else.
pub(super) fn is_on_disk(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c == ON_DISK)
}

/// The four characters that stand for the list of files with this number.
pub(super) fn listing_marker(number: u16) -> String {
    [12, 8, 4, 0]
        .into_iter()
        .filter_map(|shift| {
            LISTING_DIGITS
                .clone()
                .nth(usize::from(number >> shift & 15))
        })
        .collect()
}

/// The number of the list that the text starts with, and the text after its marker.
pub(super) fn split_listing_marker(text: &str) -> Option<(usize, &str)> {
    let mut chars = text.chars();
    let mut number = 0;
    for _ in 0..4 {
        let c = chars.next()?;
        number = number * 16 + LISTING_DIGITS.clone().position(|digit| digit == c)?;
    }
    Some((number, chars.as_str()))
}

/// A glob in which each stretch of unknown text matches anything.
pub(super) fn widen_glob(glob: &str) -> String {
    let mut wide = String::new();
    for c in glob.chars() {
        let c = if is_marker(c) { '*' } else { c };
        if c != '*' || !wide.ends_with('*') {
            wide.push(c);
        }
    }
    wide
}
