//! Brace expansion: `a{b,c}` and `{1..9}`.

use super::words::MOST_FIELDS;

/// Every spelling that a word's braces stand for, or `None` if there are too many.
pub(super) fn expand_braces(word: String) -> Option<Vec<String>> {
    let (mut pending, mut done) = (vec![word], Vec::new());
    while let Some(word) = pending.pop() {
        match first_braces(&word) {
            Some((range, choices)) => pending.extend(
                choices
                    .iter()
                    .rev()
                    .map(|choice| [&word[..range.start], choice, &word[range.end..]].concat()),
            ),
            None => done.push(word),
        }
        if pending.len() + done.len() > MOST_FIELDS {
            return None;
        }
    }
    Some(done)
}

/// The first braces to close that hold a list or a range, with what they stand for.
fn first_braces(word: &str) -> Option<(std::ops::Range<usize>, Vec<String>)> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut chars = word.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, open.last_mut()) {
            ('\\', _) => _ = chars.next(),
            ('{', _) => open.push(vec![at]),
            (',', Some(cuts)) => cuts.push(at),
            ('}', Some(_)) => {
                let cuts: Vec<_> = open.pop()?.into_iter().chain([at]).collect();
                let inside = &word[cuts[0] + 1..at];
                let choices: Vec<String> = match inside.split_once("..") {
                    _ if cuts.len() > 2 => cuts
                        .windows(2)
                        .map(|pair| word[pair[0] + 1..pair[1]].into())
                        .collect(),
                    // The ends of a range of numbers are as telling as all of it.
                    Some((from, to)) if from.parse::<i64>().is_ok() => {
                        vec![from.into(), to.split("..").next()?.into()]
                    }
                    Some((from, to)) if from.len() == 1 && to.len() == 1 => (from.chars().next()?
                        ..=to.chars().next()?)
                        .map(String::from)
                        .collect(),
                    _ => continue,
                };
                return Some((cuts[0]..at + 1, choices));
            }
            _ => {}
        }
    }
    None
}
