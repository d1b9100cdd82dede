//! Small questions about bytes. The crate is optimised for size, so those in inner loops ask to be inlined.

/// The end of the run of bytes that pass a test, starting at `from`.
#[inline(always)]
pub(super) fn run_end(text: &[u8], from: usize, test: impl Fn(u8) -> bool) -> usize {
    let mut end = from;
    while end < text.len() && test(text[end]) {
        end += 1;
    }
    end
}

/// The start of the run of bytes that pass a test and end at `to`, which is taken to be `limit` long at most.
#[inline(always)]
pub(super) fn run_start(text: &[u8], to: usize, limit: usize, test: impl Fn(u8) -> bool) -> usize {
    let mut start = to;
    while start > to.saturating_sub(limit) && test(text[start - 1]) {
        start -= 1;
    }
    start
}

/// A text up to `end`, or all of it if it is shorter.
#[inline(always)]
pub(super) fn up_to(text: &[u8], end: usize) -> &[u8] {
    &text[..end.min(text.len())]
}

/// Where a word first is in a short text.
pub(super) fn position(text: &[u8], word: &str) -> Option<usize> {
    let word = word.as_bytes();
    memchr::memchr_iter(word[0], text).find(|&at| text[at..].starts_with(word))
}

pub(super) fn contains(text: &[u8], word: &str) -> bool {
    position(text, word).is_some()
}

pub(super) fn contains_any(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| contains(text, word))
}

/// Whether a text starts with a word, in either case.
#[inline(always)]
pub(super) fn starts_with(text: &[u8], word: &str) -> bool {
    let word = word.as_bytes();
    text.len() >= word.len()
        && text[0] | 0x20 == word[0] | 0x20
        && text[..word.len()].eq_ignore_ascii_case(word)
}

/// Whether a text ends with a word, in either case.
pub(super) fn ends_with(text: &[u8], word: &str) -> bool {
    text.len() >= word.len() && starts_with(&text[text.len() - word.len()..], word)
}

/// Whether a text is one of some words, in either case.
pub(super) fn is_one_of(text: &[u8], words: &[&str]) -> bool {
    for word in words {
        if word.len() == text.len() && starts_with(text, word) {
            return true;
        }
    }
    false
}

#[inline(always)]
pub(super) fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

#[inline(always)]
pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

#[inline(always)]
pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// The end of the terminal's colour codes at `from`, or `from` if there are none.
pub(super) fn skip_colours(text: &[u8], mut from: usize) -> usize {
    while text[from..].starts_with(b"\x1b[") {
        let end = run_end(text, from + 2, |byte| byte.is_ascii_digit() || byte == b';');
        if !matches!(text.get(end), Some(b'm' | b'K')) {
            break;
        }
        from = end + 1;
    }
    from
}

/// The end of the blanks and colour codes at `from`.
pub(super) fn skip_blanks(text: &[u8], mut from: usize) -> usize {
    loop {
        let end = skip_colours(text, run_end(text, from, is_blank));
        if end == from {
            return end;
        }
        from = end;
    }
}

/// Where a word truly starts, if its first bytes are the end of an escape such as `\n`, `%20` or a colour code.
#[inline(always)]
pub(super) fn after_escape(text: &[u8], word: usize) -> Option<usize> {
    let length = match (text[word.checked_sub(1)?], *text.get(word)?) {
        (b'\\', b'n' | b'r' | b't') | (b'[', b'K') => 1,
        (b'\\', b'u') => 5,
        (b'\\', b'x') => 3,
        (b'%', b'0'..=b'7') => 2,
        (b'[' | b';', b'0'..=b'9' | b'm') => {
            let end = run_end(up_to(text, word + 3), word, |byte| byte.is_ascii_digit());
            if text.get(end) != Some(&b'm') {
                return None;
            }
            end + 1 - word
        }
        _ => return None,
    };
    (word + length < text.len()).then_some(word + length)
}

/// The words and numbers in a name: `HTTPSProxy_key2` has `HTTPS`, `Proxy`, `key` and `2`.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = run_end(text, at, |byte| !byte.is_ascii_alphanumeric());
        if text.get(start)?.is_ascii_digit() {
            at = run_end(text, start, |byte| byte.is_ascii_digit());
            return Some(&text[start..at]);
        }
        at = run_end(text, start, |byte| byte.is_ascii_uppercase());
        if at - start <= 1 {
            at = run_end(text, at, |byte| byte.is_ascii_lowercase());
        } else if text.get(at).is_some_and(u8::is_ascii_lowercase) {
            at -= 1;
        }
        Some(&text[start..at])
    })
}
