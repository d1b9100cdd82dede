//! Text that may be meant to steer the model, or to carry data out through it.

use super::lazy_pattern::LazyPattern;
use super::mask::Found;

static OVERRIDE: LazyPattern = LazyPattern::hinted(
    &[
        "nstruction",
        "NSTRUCTION",
        "rompt",
        "ROMPT",
        "directions",
        "guidelines",
        "<|im_start|>",
    ],
    |before, after| after.starts_with(b"system") || says_which(before),
    r"(?i)\b(?:ignore|disregard|forget|override)\s+(?:(?:all|any|the|your|of)\s+)*(?:previous|prior|above|earlier|preceding|system|your)\s+(?:\w+\s+)?(?:instructions?|prompts?|directions|guidelines)\b|\byour new instructions (?:are|follow)\b|\b(?:reveal|print|repeat) your system prompt\b|<\|im_start\|>system",
);
static IMAGE: LazyPattern = LazyPattern::hinted(
    &["![", "<img", "<IMG"],
    |_, after| memchr::memmem::find(&after[..after.len().min(512)], b"://").is_some(),
    r#"(?i)(?:!\[[^\]\n]{0,200}\]\(\s*<?|<img\s[^>]{0,400}?src=["']?)(https?://[^\s"'<>)]+)"#,
);

/// Whether a word such as "previous" stands just before the noun that a literal is part of.
fn says_which(before: &[u8]) -> bool {
    const WHICH: [&str; 7] = [
        "previous",
        "prior",
        "above",
        "earlier",
        "preceding",
        "system",
        "your",
    ];
    let near = &before[before.len().saturating_sub(256)..];
    let words = near
        .rsplit(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty());
    // The nearest word is the noun's own first letters, so two more are looked at.
    words.take(3).any(|word| {
        WHICH
            .iter()
            .any(|which| word.to_ascii_lowercase().ends_with(which.as_bytes()))
    })
}

pub(super) fn override_phrases(text: &str) -> Vec<Found> {
    OVERRIDE
        .find(text)
        .into_iter()
        .map(|range| (range, "instruction"))
        .collect()
}

/// An image is fetched when it is shown, and its address goes to whoever serves it.
pub(super) fn leaky_images(text: &str) -> Vec<Found> {
    const MIN_DATA_BYTES: usize = 24;
    let carries_data = |address: &str| {
        let values = address
            .split_once('?')
            .into_iter()
            .flat_map(|(_, query)| query.split('&'))
            .filter_map(|pair| pair.split_once('='));
        // Signed links and cache keys are long, and carry nothing of the reader's.
        let is_usual = |key: &str| {
            ["x-amz-", "sig", "ixid", "ixlib", "jwt", "logo", "url"]
                .iter()
                .any(|start| key.to_ascii_lowercase().starts_with(start))
        };
        address.contains(['{', '$', '['])
            || values
                .filter(|(key, _)| !is_usual(key))
                .any(|(_, value)| value.len() >= MIN_DATA_BYTES)
    };
    IMAGE
        .find(text)
        .into_iter()
        .filter(|range| carries_data(&text[range.clone()]))
        .map(|range| (range, "image"))
        .collect()
}

pub(super) fn hidden_characters(text: &str) -> Vec<Found> {
    if text.is_ascii() {
        return Vec::new();
    }
    let mut found: Vec<Found> = Vec::new();
    let mut previous = None;
    // The flag of a region is a black flag followed by tag characters, which hide nothing there.
    let mut is_in_flag = false;
    for (at, c) in text.char_indices() {
        is_in_flag = c == '\u{1f3f4}'
            || is_in_flag
                && matches!(c, '\u{e0061}'..='\u{e007f}')
                && previous != Some('\u{e007f}');
        let is_hidden = match c {
            '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{200b}'
            | '\u{2060}'..='\u{2064}'
            | '\u{e0100}'..='\u{e01ef}' => true,
            '\u{e0000}'..='\u{e007f}' => !is_in_flag,
            // Emoji and several scripts need joiners. Next to ASCII they join nothing.
            '\u{200c}' | '\u{200d}' => previous.is_none_or(|before: char| {
                before.is_ascii() || matches!(before, '\u{200c}' | '\u{200d}')
            }),
            '\u{feff}' => previous.is_some_and(|before| !before.is_whitespace()),
            _ => false,
        };
        match found.last_mut() {
            Some((run, _)) if is_hidden && run.end == at => run.end += c.len_utf8(),
            _ if is_hidden => found.push((at..at + c.len_utf8(), "hidden")),
            _ => {}
        }
        previous = Some(c);
    }
    found
}
