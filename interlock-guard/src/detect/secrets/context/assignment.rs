//! A value that follows its name on the same line.

use super::name::{ASSIGNED, Name};
use super::token::{Ending, Token};
use crate::detect::secrets::Secret;
use crate::detect::secrets::name::{Class, is_upper_case};
use crate::detect::secrets::text::{
    contains_any, ends_with, is_blank, is_name_byte, is_quote, position, run_end, run_start,
    skip_blanks, skip_colours, starts_with, up_to,
};
use crate::detect::secrets::value::{Syntax, is_secret};

/// A value is this near to its name. Tables and aligned assignments pad the gap.
const MAX_GAP: usize = 160;

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Separator {
    /// `=` with no space around it.
    Equals,
    /// `:`, ` = `, `=>`, `:=` and the like.
    Operator,
    /// The default in `${NAME:-value}`.
    Default,
    /// The end of an XML tag.
    Tag,
    /// The edge of a table's cell.
    Cell,
    Space,
    /// A comma, a comparison or a few words.
    Loose,
}

/// Adds the secrets that a name is given.
pub(super) fn find(name: Name<'_>, found: &mut Vec<Secret>) {
    let line = name.line;
    let Some((separator, at)) = separator_after(name) else {
        return;
    };
    let mut token = Token::at(line, at);
    let mut syntax = syntax_of(name, separator, token);
    if !token.is_quoted() {
        if let Some(inner) = Token::unwrapped(line, at) {
            // Any other wrapper may be a call, whose argument names the secret.
            let is_plain = line[at..].starts_with(b"Some(") || line[at..].starts_with(b"[");
            (token, syntax) = (
                inner,
                if is_plain {
                    Syntax::Quoted
                } else {
                    Syntax::Adjacent
                },
            );
        } else if let Some(inner) = after_type(line, at) {
            (token, syntax) = (inner, Syntax::Quoted);
        } else {
            token.ending = ending_of(name, separator);
        }
    }
    if ends_with(name.text(), "cookie")
        && separator == Separator::Operator
        && find_cookies(line, token.start, found)
    {
        return;
    }
    let (mut class, mut kind) = (name.class, kind_of(name.text()));
    if separator != Separator::Space && token.skip_scheme(line) {
        (class, kind, syntax) = (Class::Secret, "bearer-token", Syntax::Quoted);
    }
    let phrase = passphrase(name, token, syntax);
    if let Some(mut range) = phrase.or_else(|| token.secret(line, class, syntax)) {
        // In prose, a full stop ends the sentence.
        if syntax == Syntax::Adjacent && !token.is_quoted() && line[range.end - 1] == b'.' {
            range.end -= 1;
        }
        let end = range.end;
        found.push(Secret::new(range, kind));
        // Terraform shows a change as `"old" -> "new"`.
        if line[end..].starts_with(b"\" -> \"") {
            let changed = Token::at(line, end + 5).secret(line, class, syntax);
            found.extend(changed.map(|range| Secret::new(range, kind)));
        }
    }
}

fn kind_of(name: &[u8]) -> &'static str {
    if ends_with(name, "secret_access_key") || ends_with(name, "secretaccesskey") {
        "aws-secret"
    } else if name.eq_ignore_ascii_case(b"bearer") {
        "bearer-token"
    } else {
        ASSIGNED
    }
}

/// Where a name ends, with the quote or bracket that closes it.
pub(super) fn closed_end(name: Name<'_>) -> usize {
    let line = up_to(name.line, name.end + 32);
    let end = run_end(line, skip_colours(line, name.end), |byte| {
        is_quote(byte) || matches!(byte, b'\\' | b']' | b'*')
    });
    skip_colours(line, end)
}

/// The separator, and where the value starts.
fn separator_after(name: Name<'_>) -> Option<(Separator, usize)> {
    let line = up_to(name.line, name.end + MAX_GAP);
    let closed = closed_end(name);
    let at = skip_blanks(line, closed);
    let is_tight = at == closed;
    let is_name_quoted = line[name.end..closed].iter().any(|byte| is_quote(*byte));
    let (separator, length) = match line[at..] {
        [] | [b':', b':', ..] | [b':', b'/', b'/', ..] => return None,
        [b'=' | b'!', b'=', ..] => {
            let operand = skip_blanks(line, run_end(line, at + 1, |byte| byte == b'='));
            return Token::at(line, operand)
                .is_quoted()
                .then_some((Separator::Loose, operand));
        }
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] | [b'-', b'>', b' ', ..] => {
            (Separator::Operator, 2)
        }
        [b':', b'-', ..] if name.before().ends_with(b"${") => (Separator::Default, 2),
        // An empty variable has no value, whatever follows it.
        [b'=', b' ', ..] if is_tight && is_upper_case(name.text()) => (Separator::Loose, 1),
        [b'=', next, ..] if is_tight && !is_blank(next) => (Separator::Equals, 1),
        [b'%', b'3', b'D' | b'd', ..] => return Some((Separator::Loose, at + 3)),
        [b'=' | b':', ..] => (Separator::Operator, 1),
        [b'>', ..] if line[at..].starts_with(b"><![CDATA[") => (Separator::Tag, 10),
        [b'>', next, ..] if is_tight && !b"(>:,;)".contains(&next) => (Separator::Tag, 1),
        [b'|', b' ', ..] => (Separator::Cell, 1),
        [0xe2, 0x94, 0x82 | 0x83, ..] => (Separator::Cell, 3),
        [b',', ..] if is_name_quoted && Token::at(line, skip_blanks(line, at + 1)).is_quoted() => {
            (Separator::Loose, 1)
        }
        [b',', next, ..] if name.start == 0 && !is_blank(next) => (Separator::Cell, 1),
        [b'(', b'"' | b'\'', ..] if is_tight && name.class >= Class::Secret => {
            (Separator::Loose, 1)
        }

        _ if is_tight => return None,
        [b'-', b'-', ..] => return None,
        _ => match label_end(line, at) {
            Some(end) => (Separator::Loose, end - at),
            None => (Separator::Space, 0),
        },
    };
    Some((separator, skip_blanks(line, at + length)))
}

/// The end of a label that goes on after its keyword: `password for root: `, `Key 1: `, `token is `.
fn label_end(line: &[u8], at: usize) -> Option<usize> {
    let rest = up_to(&line[at..], 64);
    let goes_on = ["for ", "is ", "of ", "("]
        .iter()
        .any(|word| starts_with(rest, word))
        || matches!(rest, [b'0'..=b'9', b':', ..]);
    if goes_on && let Some(colon) = position(rest, ": ") {
        return Some(at + colon + 1);
    }
    let verb = ["is ", "is: ", "was ", "to ", "set to "]
        .into_iter()
        .find(|verb| starts_with(rest, verb))?;
    Some(at + verb.len())
}

fn syntax_of(name: Name<'_>, separator: Separator, token: Token) -> Syntax {
    let (text, before) = (name.text(), name.before());
    let is_flag = text.starts_with(b"-");
    match separator {
        Separator::Default => Syntax::Literal,
        Separator::Equals if is_upper_case(text) || is_flag => Syntax::Literal,
        Separator::Equals | Separator::Operator if token.is_quoted() => Syntax::Quoted,
        Separator::Equals if matches!(before.last(), Some(b'?' | b'&' | b';')) => Syntax::Quoted,
        // A line of a properties file.
        Separator::Equals if before.is_empty() && text.contains(&b'.') => Syntax::Literal,
        Separator::Tag => Syntax::Quoted,
        Separator::Equals | Separator::Operator | Separator::Cell => Syntax::Bare,
        Separator::Space if token.is_quoted() && text == b"PASSWORD" => Syntax::Quoted,
        Separator::Space if is_flag || is_setting(name, token) => Syntax::Bare,
        Separator::Space | Separator::Loose => Syntax::Adjacent,
    }
}

/// Whether a name and a value are all that their line holds, or are part of a `.netrc` entry.
fn is_setting(name: Name<'_>, token: Token) -> bool {
    let before = &name.before()[name.start.saturating_sub(MAX_GAP)..];
    let line = up_to(name.line, token.start + MAX_GAP);
    let is_alone = matches!(before.trim_ascii(), b"" | b"ENV" | b"+" | b"-")
        && token.end(line) + 1 >= name.line.len();
    is_alone || contains_any(before, &["machine ", "login "]) && name.text() == b"password"
}

fn ending_of(name: Name<'_>, separator: Separator) -> Ending {
    match (separator, name.before()) {
        (Separator::Default, _) => Ending::WordOr(b'}'),
        (Separator::Tag, _) if name.line[name.end..].starts_with(b"><![") => Ending::WordOr(b']'),
        (Separator::Tag, _) => Ending::WordOr(b'<'),
        (Separator::Cell, []) => Ending::WordOr(b','),
        (Separator::Equals, [.., b'?' | b'&']) => Ending::WordOr(b'&'),
        (Separator::Equals, [.., b';']) => Ending::WordOr(b';'),
        (Separator::Loose, _) if name.line[name.end..].starts_with(b"%") => Ending::WordOr(b'%'),
        _ => Ending::Word,
    }
}

/// The string in `NAME: &str = "…"`.
fn after_type(line: &[u8], at: usize) -> Option<Token> {
    let near = up_to(line, at + 32);
    let end = run_end(near, at, |byte| {
        byte.is_ascii_alphabetic() || b"&[]?".contains(&byte)
    });
    if !near[end..].starts_with(b" = ") {
        return None;
    }
    Some(Token::at(line, end + 3)).filter(|token| token.is_quoted())
}

/// `env` prints a value with spaces as it is. Four plain words up to the end of the line are taken for one.
fn passphrase(name: Name<'_>, token: Token, syntax: Syntax) -> Option<std::ops::Range<usize>> {
    if name.class != Class::Password || syntax != Syntax::Literal || token.is_quoted() {
        return None;
    }
    let rest = &name.line[token.start..];
    let is_phrase = rest.len() <= 256
        && rest
            .iter()
            .all(|byte| byte.is_ascii_lowercase() || *byte == b' ')
        && rest.split(|byte| *byte == b' ').count() >= 4;
    (is_phrase && is_secret(rest, name.class, Syntax::Quoted))
        .then_some(token.start..name.line.len())
}

/// Adds each cookie with a random value, and says whether there were any.
fn find_cookies(line: &[u8], start: usize, found: &mut Vec<Secret>) -> bool {
    const MAX_COOKIES: usize = 64;
    let count = found.len();
    let mut at = start;
    for _ in 0..MAX_COOKIES {
        let equals = run_end(up_to(line, at + 128), at, is_name_byte);
        if line.get(equals) != Some(&b'=') {
            break;
        }
        let token = Token {
            start: equals + 1,
            ending: Ending::WordOr(b';'),
        };
        let secret = token.secret(line, Class::Possible, Syntax::Literal);
        let end = secret
            .as_ref()
            .map_or_else(|| token.end(up_to(line, equals + 256)), |range| range.end);
        found.extend(secret.map(|range| Secret::new(range, "cookie")));
        if line.get(end) != Some(&b';') {
            break;
        }
        at = skip_blanks(line, end + 1);
    }
    found.len() > count
}

/// The word before a name, past the punctuation between them: `name` in `"name": "DB_PASSWORD"`.
pub(super) fn label_before(name: Name<'_>) -> &[u8] {
    let path = run_start(name.line, name.start, 128, |byte| {
        is_name_byte(byte) || byte == b'/'
    });
    let end = run_start(name.line, path, 24, |byte| {
        is_quote(byte) || b" :=>\\".contains(&byte)
    });
    if !name.line[end..path]
        .iter()
        .any(|byte| b":=>".contains(byte))
    {
        return b"";
    }
    &name.line[run_start(name.line, end, 24, |byte| byte.is_ascii_alphabetic())..end]
}
