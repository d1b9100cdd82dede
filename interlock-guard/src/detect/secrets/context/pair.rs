//! A value that is apart from its name: in a field called `value`, or on the next line.

use super::assignment::{closed_end, label_before};
use super::name::{ASSIGNED, Name};
use super::token::{Ending, Token};
use crate::detect::secrets::Secret;
use crate::detect::secrets::name::Class;
use crate::detect::secrets::text::{
    ends_with, is_blank, is_one_of, is_quote, run_end, run_start, skip_blanks, up_to,
};
use crate::detect::secrets::value::Syntax;

/// Other fields, such as a type, may come between a name and its value.
const MAX_LINES: u8 = 4;
const MAX_GAP: usize = 200;

/// A value that a name has announced.
#[derive(Clone, Copy)]
pub(super) enum Awaited {
    /// `name: DB_PASSWORD`, and then `value: …`.
    Field { class: Class, lines_left: u8 },
    /// `password: |`, and then the value alone on its line.
    Line(Class),
}

enum Search {
    Ended,
    GoesOn,
}

impl Awaited {
    /// Looks for the value in the rest of the name's line. Returns what later lines may hold.
    pub(super) fn after(name: Name<'_>, found: &mut Vec<Secret>) -> Option<Self> {
        let (line, class) = (name.line, name.class);
        let closed = closed_end(name);
        let rest = up_to(&line[closed..], MAX_GAP).trim_ascii();
        if matches!(
            rest,
            b":" | b"=" | b": |" | b": |-" | b": >" | b": >-" | b"= (" | b": [" | b"= \\" | b">"
        ) {
            return Some(Self::Line(class));
        }
        let label = label_before(name);
        let is_named = ends_with(label, "name")
            || ends_with(label, "key")
            || is_one_of(label, &["id", "variable"]);
        let opens_object = rest.starts_with(b": {") || rest.starts_with(b":{");
        if !is_named && !opens_object {
            return None;
        }
        match find_field(line, closed, class, found) {
            Search::Ended => None,
            Search::GoesOn => Some(Self::Field {
                class,
                lines_left: MAX_LINES,
            }),
        }
    }

    /// Reads the next line. Returns what is still awaited.
    pub(super) fn read(self, line: &[u8], found: &mut Vec<Secret>) -> Option<Self> {
        match self {
            Self::Field { class, lines_left } => match find_field(line, 0, class, found) {
                Search::GoesOn if lines_left > 1 => Some(Self::Field {
                    class,
                    lines_left: lines_left - 1,
                }),
                _ => None,
            },
            Self::Line(class) => {
                let Some(secret) = lone_value(line, class) else {
                    find_field(line, 0, class, found);
                    return None;
                };
                found.push(secret);
                // A long value is folded over several lines.
                Some(Self::Line(class.min(Class::Possible)))
            }
        }
    }
}

/// A value that has its line to itself, but for a list's dash or the prefix that grep or diff puts there.
fn lone_value(line: &[u8], class: Class) -> Option<Secret> {
    let line = line.trim_ascii_end();
    let word = run_start(line, line.len(), line.len(), |byte| !is_blank(byte));
    let prefix = line[..word].trim_ascii();
    let is_prefix = prefix
        .last()
        .is_none_or(|byte| byte.is_ascii_digit() || b"-+|".contains(byte));
    if word == 0 || !is_prefix || line.ends_with(b":") {
        return None;
    }
    let token = Token::at(line, word);
    let syntax = if token.is_quoted() {
        Syntax::Adjacent
    } else {
        Syntax::Bare
    };
    let range = token.secret(line, class, syntax)?;
    Some(Secret::new(range, ASSIGNED))
}

/// Looks for a field called `value`, up to the end of the object or the next name.
fn find_field(line: &[u8], from: usize, class: Class, found: &mut Vec<Secret>) -> Search {
    let near = up_to(line, from + MAX_GAP);
    let mut at = from;
    while at < near.len() {
        if near[at] == b'}' || near[at..].starts_with(b"/>") {
            return Search::Ended;
        }
        let end = run_end(near, at, |byte| byte.is_ascii_alphabetic());
        if end == at {
            at += 1;
            continue;
        }
        let word = &near[at..end];
        let is_closing_tag = near[..at].ends_with(b"</");
        let separator = skip_blanks(
            near,
            run_end(near, end, |byte| is_quote(byte) || byte == b'\\'),
        );
        at = end;
        let Some(&sign @ (b':' | b'=' | b'>')) = near.get(separator) else {
            continue;
        };
        if is_closing_tag {
            continue;
        }
        if is_one_of(word, &["name", "key", "valueFrom", "ParameterKey"]) {
            return Search::Ended;
        }
        if ends_with(word, "value") || word == b"default" || word == b"string" && sign == b'>' {
            let arrow = usize::from(line[separator..].starts_with(b"=>"));
            let mut token = Token::at(line, skip_blanks(line, separator + 1 + arrow));
            if sign == b'>' {
                token.ending = Ending::WordOr(b'<');
            }
            let syntax = if token.ending == Ending::Word {
                Syntax::Bare
            } else {
                Syntax::Quoted
            };
            token.skip_scheme(line);
            found.extend(
                token
                    .secret(line, class, syntax)
                    .map(|range| Secret::new(range, ASSIGNED)),
            );
            return Search::Ended;
        }
    }
    if near.len() < line.len() {
        Search::Ended
    } else {
        Search::GoesOn
    }
}
