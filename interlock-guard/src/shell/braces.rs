//! Brace expansion: `a{b,c}` and `{1..9}`.

use std::ops::Range;

use super::markers::UNKNOWN;

/// The most words that one word's braces may stand for.
const MAX_WORDS: usize = 1_024;
/// A longer range of numbers is followed as its two ends and one value that is not known.
const MAX_RANGE_LENGTH: u64 = 128;

/// Every spelling that a word's braces stand for, or `None` if there are too many.
pub(super) fn expand_braces(word: &str) -> Option<Vec<String>> {
    // Short ranges can multiply to too many words, and are then treated like long ones.
    expand(word, MAX_RANGE_LENGTH).or_else(|| expand(word, 2))
}

fn expand(word: &str, max_range_length: u64) -> Option<Vec<String>> {
    let mut pending = vec![word.to_owned()];
    let mut done = Vec::new();
    while let Some(word) = pending.pop() {
        let Some((place, choices)) = first_braces(&word, max_range_length) else {
            done.push(word);
            continue;
        };
        if pending.len() + done.len() + choices.len() > MAX_WORDS {
            return None;
        }
        for choice in choices.iter().rev() {
            pending.push([&word[..place.start], choice, &word[place.end..]].concat());
        }
    }
    Some(done)
}

/// The first braces to close that hold a list or a range, with what they stand for.
fn first_braces(word: &str, max_range_length: u64) -> Option<(Range<usize>, Vec<String>)> {
    // For each open brace, its offset and those of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut chars = word.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, open.last_mut()) {
            ('\\', _) => {
                chars.next();
            }
            ('{', _) => open.push(vec![at]),
            (',', Some(cuts)) => cuts.push(at),
            ('}', Some(_)) => {
                let mut cuts = open.pop()?;
                cuts.push(at);
                let pieces: Vec<_> = cuts
                    .windows(2)
                    .map(|cut| &word[cut[0] + 1..cut[1]])
                    .collect();
                let choices = match pieces[..] {
                    [only] => range(only, max_range_length),
                    _ => Some(pieces.into_iter().map(String::from).collect()),
                };
                if let Some(choices) = choices {
                    return Some((cuts[0]..at + 1, choices));
                }
            }
            _ => {}
        }
    }
    None
}

/// The values of `from..to` or `from..to..step`.
fn range(text: &str, max_length: u64) -> Option<Vec<String>> {
    let (from, rest) = text.split_once("..")?;
    let (to, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let Ok(first) = from.parse::<i64>() else {
        let (&[first], &[last]) = (from.as_bytes(), rest.as_bytes()) else {
            return None;
        };
        let letters = char::from(first.min(last))..=char::from(first.max(last));
        return Some(letters.map(String::from).collect());
    };
    let summary = vec![from.into(), UNKNOWN.into(), to.into()];
    let (Ok(last), Ok(step)) = (to.parse::<i64>(), step.parse::<i64>()) else {
        return Some(summary);
    };
    let step = step.unsigned_abs().max(1);
    let steps = first.abs_diff(last) / step;
    if steps >= max_length {
        return Some(summary);
    }
    let is_padded = [from, to]
        .iter()
        .any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded {
        from.len().max(to.len())
    } else {
        0
    };
    let value = |count: u64| {
        let number = match first <= last {
            true => first.saturating_add_unsigned(count * step),
            false => first.saturating_sub_unsigned(count * step),
        };
        let digits = number.to_string();
        "0".repeat(width.saturating_sub(digits.len())) + &digits
    };
    Some((0..=steps).map(value).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(word: &str, expected: &str) {
        let words = expand_braces(word).unwrap().join(" ");
        assert_eq!(words.replace(UNKNOWN, "?"), expected);
    }

    #[test]
    fn lists_and_ranges_expand_as_in_bash() {
        check("a{b,c}d", "abd acd");
        check(r"{a}\{b,c}", r"{a}\{b,c}");
        check("p{08..11}", "p08 p09 p10 p11");
        check("{3..-3..3}", "3 0 -3");
        check("{a..c}", "a b c");
    }

    #[test]
    fn a_long_range_keeps_an_unknown_value() {
        check("p{1..500}", "p1 p? p500");
        check("{1..99}{1..99}", "11 1? 199 ?1 ?? ?99 991 99? 9999");
    }

    #[test]
    fn too_many_words_are_refused() {
        assert_eq!(expand_braces(&"{a,b}".repeat(11)), None);
    }
}
