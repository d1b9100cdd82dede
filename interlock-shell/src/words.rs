//! From the grammar's nodes to the parts of a word.

use tree_sitter::Node as Cst;

use super::respell::Lifted;
use super::statements::Reader;
use super::{Part, Word, children, is_name_character, named};
use crate::shell::words::unescape_c;

impl Reader<'_> {
    /// The grammar splits a word at some characters where the shell does not.
    pub(super) fn words(&self, nodes: Vec<Cst<'_>>) -> Vec<Word> {
        let (mut words, mut end): (Vec<Word>, _) = (Vec::new(), 0);
        for node in nodes {
            match words.last_mut() {
                Some(last) if end == node.start_byte() => last.extend(self.word(node)),
                _ => words.push(self.word(node)),
            }
            end = node.end_byte();
        }
        words
    }

    pub(super) fn word(&self, node: Cst<'_>) -> Word {
        let text = self.text(node);
        match node.kind() {
            "command_name" | "concatenation" | "translated_string" => children(node)
                .into_iter()
                .flat_map(|part| self.word(part))
                .collect(),
            "raw_string" => vec![Part::Quoted(
                text.get(1..text.len().saturating_sub(1))
                    .unwrap_or_default()
                    .into(),
            )],
            "ansi_c_string" => {
                vec![Part::Quoted(unescape_c(
                    text.get(2..text.len().saturating_sub(1))
                        .unwrap_or_default(),
                ))]
            }
            "string" => self.interpolated(
                node,
                node.start_byte() + 1..node.end_byte().saturating_sub(1),
            ),
            _ => vec![
                self.expansion(node, false)
                    .unwrap_or_else(|| Part::Bare(text.into())),
            ],
        }
    }

    fn expansion(&self, node: Cst<'_>, is_quoted: bool) -> Option<Part> {
        let text = self.text(node).trim_start();
        Some(match node.kind() {
            "simple_expansion" => Part::Variable {
                name: text.trim_start_matches('$').into(),
                operation: None,
                is_quoted,
            },
            "expansion" => self.braced(node, is_quoted)?,
            "command_substitution" if text.starts_with('`') => Part::Source {
                script: unquote(text.trim_matches('`')),
                is_quoted,
            },
            "command_substitution" => match self.claim(node.end_byte() - text.len()) {
                Some(Lifted::Backticks(script)) => Part::Source {
                    script: unquote(&script),
                    is_quoted,
                },
                _ => Part::Output {
                    script: self.sequence(named(node)),
                    is_quoted,
                },
            },
            "process_substitution" => Part::Process {
                script: self.sequence(named(node)),
                is_sink: text.starts_with('>'),
            },
            "arithmetic_expansion" => Part::Arithmetic(self.sequence(named(node))),
            _ => return None,
        })
    }

    /// `${name}`, or `${name OPERATOR argument}`.
    fn braced(&self, node: Cst<'_>, is_quoted: bool) -> Option<Part> {
        const OPERATORS: [&str; 14] = [
            ":-", ":=", ":?", ":+", "%%", "##", "//", "/", "-", "=", "?", "+", "%", "#",
        ];
        let inside = self
            .text(node)
            .trim_start()
            .strip_prefix("${")?
            .strip_suffix('}')?;
        let name = if inside.starts_with(['@', '*']) {
            &inside[..1]
        } else {
            leading_name(inside)
        };
        let rest = inside[name.len()..]
            .trim_start_matches("[@]")
            .trim_start_matches("[*]");
        let operator = OPERATORS
            .into_iter()
            .find(|operator| rest.starts_with(operator));
        let end = node.end_byte() - 1;
        let argument =
            self.interpolated(node, end - rest.len() + operator.map_or(0, str::len)..end);
        let operation = (!rest.is_empty()).then(|| (operator.unwrap_or("other").into(), argument));
        Some(Part::Variable {
            name: name.into(),
            operation,
            is_quoted,
        })
    }

    /// Text in which only expansions are special: a string, or an expansion's argument.
    fn interpolated(&self, node: Cst<'_>, range: std::ops::Range<usize>) -> Word {
        let (mut parts, mut at) = (vec![Part::Quoted(String::new())], range.start);
        for child in named(node)
            .into_iter()
            .filter(|child| child.start_byte() >= range.start && child.end_byte() <= range.end)
        {
            let is_word = node.kind() == "expansion"
                && matches!(child.kind(), "string" | "raw_string" | "concatenation");
            let inner = if is_word {
                Some(self.word(child))
            } else {
                self.expansion(child, true).map(|part| vec![part])
            };
            let Some(inner) = inner else { continue };
            // The grammar counts the spaces before an expansion as part of it.
            let start = child.end_byte() - self.text(child).trim_start().len();
            parts.extend(expansions_in(
                self.source.get(at..start).unwrap_or_default(),
            ));
            parts.extend(inner);
            at = child.end_byte();
        }
        parts.extend(expansions_in(
            self.source.get(at..range.end).unwrap_or_default(),
        ));
        parts
    }
}

/// Removes the backslashes that are special between double quotes.
fn unquote(text: &str) -> String {
    let mut chars = text.chars().peekable();
    let mut plain = String::with_capacity(text.len());
    while let Some(c) = chars.next() {
        match chars.next_if(|next| c == '\\' && "$`\"\\\n".contains(*next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

fn leading_name(text: &str) -> &str {
    text.split(|c| !is_name_character(c))
        .next()
        .unwrap_or_default()
}

/// The expansion that the text starts with, and its length.
fn leading_expansion(text: &str) -> Option<(Part, usize)> {
    if let Some(rest) = text.strip_prefix('`') {
        let (script, _) = rest.split_once('`')?;
        return Some((
            Part::Source {
                script: unquote(script),
                is_quoted: true,
            },
            script.len() + 2,
        ));
    }
    let rest = text.strip_prefix('$')?;
    if let Some(inside) = rest
        .strip_prefix('(')
        .filter(|inside| !inside.starts_with('('))
    {
        let mut depth = 1;
        let closes = |byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        };
        let script = &inside[..inside.bytes().position(closes).unwrap_or(inside.len())];
        return Some((
            Part::Source {
                script: script.into(),
                is_quoted: true,
            },
            script.len() + 3,
        ));
    }
    let name = Some(leading_name(rest.strip_prefix('{').unwrap_or(rest)))
        .filter(|name| !name.is_empty())?;
    let braces = if rest.starts_with('{') && rest[1 + name.len()..].starts_with('}') {
        2
    } else {
        0
    };
    Some((
        Part::Variable {
            name: name.into(),
            operation: None,
            is_quoted: true,
        },
        1 + name.len() + braces,
    ))
}

/// Finds the expansions in text that the grammar has not taken apart, such as a here-document.
pub(super) fn expansions_in(text: &str) -> Word {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(found) = text[at..].find(['\\', '`', '$']) {
        at += found;
        if let Some((part, length)) = leading_expansion(&text[at..]) {
            parts.extend([Part::Quoted(unquote(&text[start..at])), part]);
            at = text.ceil_char_boundary(at + length);
            start = at;
        } else {
            at = text.ceil_char_boundary(at + if text[at..].starts_with('\\') { 2 } else { 1 });
        }
    }
    parts.push(Part::Quoted(unquote(&text[start..])));
    parts
}
