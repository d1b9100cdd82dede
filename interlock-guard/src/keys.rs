//! What a listing of the keys in a file such as `.env` shows.

use crate::detect::has_secret;

/// A longer word may be a token.
const MAX_WORD_BYTES: usize = 20;

/// Each line up to its `=`, or `None` if that would show a value.
///
/// `cut` and its kind print a line that has no `=` whole. That may be the rest of a private key.
pub(crate) fn keys_of(text: &str) -> Option<String> {
    let mut keys = String::new();
    for line in text.trim_start_matches('\u{feff}').lines() {
        let line = line.trim();
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        let is_harmless = if line.starts_with('#') {
            true
        } else if line.contains('=') {
            is_key(key, value) && ends_on_its_line(value.trim_start())
        } else {
            line.split_whitespace().all(is_plain_word)
        };
        if !is_harmless {
            return None;
        }
        keys += key;
        keys.push('\n');
    }
    (!has_secret(&keys)).then_some(keys)
}

fn is_key(key: &str, value: &str) -> bool {
    let key = key.strip_prefix("export ").unwrap_or(key).trim();
    let is_padded_base64 = key.len() > MAX_WORD_BYTES
        && key.contains(|c: char| c.is_ascii_lowercase())
        && value.trim_matches('=').is_empty();
    !is_padded_base64
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn ends_on_its_line(value: &str) -> bool {
    let mut chars = value.chars();
    let Some(quote @ ('"' | '\'' | '`')) = chars.next() else {
        return !value.ends_with('\\');
    };
    while let Some(c) = chars.next() {
        if c == quote {
            return true;
        }
        if c == '\\' && quote == '"' {
            chars.next();
        }
    }
    false
}

/// A key with no value, or a word of a directive such as direnv's `use flake`.
fn is_plain_word(word: &str) -> bool {
    let is_all = |is_letter: fn(&char) -> bool| word.chars().all(|c| is_letter(&c) || c == '_');
    word.len() <= MAX_WORD_BYTES
        && (is_all(char::is_ascii_lowercase) || is_all(char::is_ascii_uppercase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_cut_off() {
        let text =
            "# Database\r\nexport URL=a://b?c=d\n\nNAME = \"a \\\" b\" # c\n#OLD=x\nuse flake\n";
        let keys = "# Database\nexport URL\n\nNAME \n#OLD\nuse flake\n";
        assert_eq!(keys_of(text).as_deref(), Some(keys));
    }

    #[test]
    fn a_value_that_no_cut_would_remove_is_noticed() {
        let token = format!(
            "# was {}_{}\n",
            "ghp", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
        );
        for text in [
            "KEY=\"first\nsecond\"\n",
            "KEY='first\nsecond'\n",
            "KEY=first\\\nsecond\n",
            "KEY: plum\n",
            "hunter2hunter2\n",
            "cGx1bU9yY2hhcmQ3MXBsdW1PcmNo==\n",
            "a://user:plum@host/db?ssl=true\n",
            &token,
        ] {
            assert_eq!(keys_of(text), None, "{text}");
        }
    }
}
