//! Finds a secret that has colour codes inside it, as when `grep --color` highlights a part of one.

use super::Secret;

const ESCAPE: u8 = 0x1b;

/// Searches each coloured line as a terminal would show it, and adds the secrets that a code interrupts.
pub(super) fn find_interrupted(
    text: &[u8],
    find: impl Fn(&[u8], &mut Vec<Secret>),
    found: &mut Vec<Secret>,
) {
    let mut done = 0;
    while let Some(offset) = memchr::memchr(ESCAPE, &text[done..]) {
        let at = done + offset;
        let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
        done = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);

        let mut shown = Vec::new();
        let mut positions = Vec::new();
        let mut next = start;
        while next < done {
            if let Some(length) = code_length(&text[next..done]) {
                next += length;
                continue;
            }
            shown.push(text[next]);
            positions.push(next);
            next += 1;
        }
        let mut secrets = Vec::new();
        find(&shown, &mut secrets);
        for mut secret in secrets {
            let Some([first, .., last]) = positions.get(secret.range.clone()) else {
                continue;
            };
            if last - first >= secret.range.len() {
                secret.range = *first..last + 1;
                found.push(secret);
            }
        }
    }
}

/// The length of the code at the start of a text, if that sets a colour or clears the line.
fn code_length(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\x1b[")?;
    let parameters = rest
        .iter()
        .take_while(|byte| byte.is_ascii_digit() || **byte == b';')
        .count();
    matches!(rest.get(parameters), Some(b'm' | b'K')).then_some(parameters + 3)
}
