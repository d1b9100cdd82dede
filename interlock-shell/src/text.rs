//! Names and escapes.

pub(crate) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The last part of the word that names a program: `env` for `/usr/bin/env`.
pub fn program_name(word: &str) -> &str {
    word.rsplit_once('/').map_or(word, |(_, name)| name)
}

/// Removes the backslashes from unquoted text.
pub fn unescape(bare: &str) -> String {
    let mut plain = String::with_capacity(bare.len());
    let mut chars = bare.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => plain.push(chars.next().unwrap_or(c)),
            _ => plain.push(c),
        }
    }
    plain
}

/// Removes the backslashes that are special between double quotes.
pub(crate) fn unescape_quoted(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|next| c == '\\' && "$`\"\\\n".contains(*next)) {
            Some('\n') => {}
            Some(escaped) => plain.push(escaped),
            None => plain.push(c),
        }
    }
    plain
}

/// Reads the escapes of `$'…'`, `printf` and `echo -e`.
pub fn unescape_c(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let Some(letter) = after.chars().next() else {
            return plain;
        };
        let (character, length) = numeric_escape(after).unwrap_or(match letter {
            'n' => ('\n', 1),
            't' => ('\t', 1),
            'r' => ('\r', 1),
            other => (other, other.len_utf8()),
        });
        plain.push(character);
        rest = &after[length..];
    }
    plain + rest
}

/// The character whose number follows a backslash, and the length of that number's spelling.
fn numeric_escape(text: &str) -> Option<(char, usize)> {
    let (start, radix, max_digits) = match text.chars().next()? {
        'x' => (1, 16, 2),
        'u' => (1, 16, 4),
        'U' => (1, 16, 8),
        _ => (0, 8, 3),
    };
    let digits = text[start..].chars().take(max_digits);
    let end = start + digits.take_while(|digit| digit.is_digit(radix)).count();
    let number = u32::from_str_radix(&text[start..end], radix).ok()?;
    Some((char::from_u32(number)?, end))
}
