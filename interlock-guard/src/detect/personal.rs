//! Numbers that identify a person or an account. Checksums keep most other numbers out.

use super::lazy_pattern::LazyPattern;
use super::mask::Found;

static CARD: LazyPattern = LazyPattern::new(&[], r"(?:^|[^\w.-])([2-6]\d{3}(?:[ -]?\d){9,15})\b");
static IBAN: LazyPattern = LazyPattern::new(
    &[],
    r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b",
);
static SOCIAL_SECURITY: LazyPattern =
    LazyPattern::new(&["-"], r"(?:^|[^\w-])(\d{3}-\d{2}-\d{4})\b");

fn is_card(text: &str) -> bool {
    let digits: Vec<_> = text.chars().filter_map(|c| c.to_digit(10)).collect();
    let mut luhn = 0_u32;
    for (from_end, digit) in digits.iter().rev().enumerate() {
        let weighted = if from_end % 2 == 0 { *digit } else { digit * 2 };
        luhn += weighted / 10 + weighted % 10;
    }
    let has_issuer = matches!(
        (digits[0], digits[1], digits.len()),
        (4, _, 13 | 16 | 19)
            | (5, 1..=5, 16)
            | (2, 2..=7, 16)
            | (3, 4 | 7, 15)
            | (3, 5, 16)
            | (6, _, 16..=19)
    );
    has_issuer && luhn.is_multiple_of(10)
}

fn is_iban(text: &str) -> bool {
    let values: Vec<_> = text.chars().filter_map(|c| c.to_digit(36)).collect();
    let moved = values[4..].iter().chain(&values[..4]);
    values.len() >= 15
        && moved.fold(0, |rest, value| {
            (rest * if *value < 10 { 10 } else { 100 } + value) % 97
        }) == 1
}

/// These have no checksum, only ranges that are never issued.
fn is_social_security(text: &str) -> bool {
    !(text.starts_with("000")
        || text.starts_with("666")
        || text.starts_with('9')
        || &text[4..6] == "00"
        || text.ends_with("0000"))
}

pub(super) fn find(text: &str) -> Vec<Found> {
    type Check = fn(&str) -> bool;
    let kinds: [(_, _, Check); 3] = [
        ("card", &CARD, is_card),
        ("iban", &IBAN, is_iban),
        ("ssn", &SOCIAL_SECURITY, is_social_security),
    ];
    let mut found = Vec::new();
    for (label, pattern, is_genuine) in kinds {
        for range in pattern.find(text) {
            if is_genuine(&text[range.clone()]) {
                found.push((range, label));
            }
        }
    }
    found
}
