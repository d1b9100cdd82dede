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
/// Each stands for one list of files.
pub(super) const LISTINGS: RangeInclusive<char> = '\u{fde0}'..='\u{fdef}';

pub(super) fn is_marker(c: char) -> bool {
    (UNKNOWN..=*LISTINGS.end()).contains(&c)
}

pub(super) fn holds_token(text: &str) -> bool {
    !text.is_ascii() && text.contains(|c| TOKENS.contains(&c))
}
