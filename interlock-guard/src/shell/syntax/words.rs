//! From the grammar's nodes to the parts of a word.

use tree_sitter::Node as Cst;

use super::statements::Reader;
use super::{Part, Word, children, named};
use crate::shell::words::unescape_c;

impl Reader<'_> {
    /// The grammar splits a word at a line continuation, and at some characters where the shell does not.
    pub(super) fn words(&self, nodes: Vec<Cst<'_>>) -> Vec<Word> {
        let (mut words, mut end): (Vec<Word>, _) = (Vec::new(), 0);
        for node in nodes {
            match words.last_mut() {
                Some(last) if matches!(self.source.get(end..node.start_byte()), Some("" | "\\\n")) => {
                    last.extend(self.word(node))
                }
                _ => words.push(self.word(node)),
            }
            end = node.end_byte();
        }
        words
    }

    pub(super) fn word(&self, node: Cst<'_>) -> Word {
        let text = self.text(node);
        match node.kind() {
            "command_name" | "concatenation" | "translated_string" => {
                children(node).into_iter().flat_map(|part| self.word(part)).collect()
            }
            "raw_string" => vec![Part::Quoted(text.get(1..text.len().saturating_sub(1)).unwrap_or_default().into())],
            "ansi_c_string" => {
                vec![Part::Quoted(unescape_c(text.get(2..text.len().saturating_sub(1)).unwrap_or_default()))]
            }
            "string" => self.interpolated(node, node.start_byte() + 1..node.end_byte().saturating_sub(1)),
            _ => vec![self.expansion(node, false).unwrap_or_else(|| Part::Bare(text.into()))],
        }
    }

    fn expansion(&self, node: Cst<'_>, is_quoted: bool) -> Option<Part> {
        let text = self.text(node).trim_start();
        Some(match node.kind() {
            "simple_expansion" => {
                Part::Variable { name: text.trim_start_matches('$').into(), operation: None, is_quoted }
            }
            "expansion" => {
                let inside = text.strip_prefix("${")?.strip_suffix('}')?;
                let length = inside
                    .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .unwrap_or(inside.len())
                    .max(usize::from(inside.starts_with(['@', '*'])));
                let (name, rest) = inside.split_at(length);
                let rest = rest.trim_start_matches("[@]").trim_start_matches("[*]");
                let operator = [":-", ":=", ":?", ":+", "%%", "##", "//", "/", "-", "=", "?", "+", "%", "#"]
                    .into_iter()
                    .find(|operator| rest.starts_with(operator));
                let start = node.end_byte() - 1 - rest.len() + operator.map_or(0, str::len);
                let argument = self.interpolated(node, start..node.end_byte() - 1);
                Part::Variable {
                    name: name.into(),
                    operation: (!rest.is_empty()).then(|| (operator.unwrap_or("other").into(), argument)),
                    is_quoted,
                }
            }
            "command_substitution" if text.starts_with('`') => {
                Part::Source { script: unquote(text.trim_matches('`')), is_quoted }
            }
            "command_substitution" => Part::Output { script: self.sequence(named(node)), is_quoted },
            "process_substitution" => {
                Part::Process { script: self.sequence(named(node)), is_sink: text.starts_with('>') }
            }
            "arithmetic_expansion" => Part::Arithmetic(self.sequence(named(node))),
            _ => return None,
        })
    }

    /// Text in which only expansions are special: a string, or an expansion's argument.
    fn interpolated(&self, node: Cst<'_>, range: std::ops::Range<usize>) -> Word {
        let (mut parts, mut at) = (vec![Part::Quoted(String::new())], range.start);
        for child in
            named(node).into_iter().filter(|child| child.start_byte() >= range.start && child.end_byte() <= range.end)
        {
            let is_word =
                node.kind() == "expansion" && matches!(child.kind(), "string" | "raw_string" | "concatenation");
            let Some(inner) =
                (if is_word { Some(self.word(child)) } else { self.expansion(child, true).map(|part| vec![part]) })
            else {
                continue;
            };
            // The grammar counts the spaces before an expansion as part of it.
            let start = child.end_byte() - self.text(child).trim_start().len();
            parts.extend(expansions_in(self.source.get(at..start).unwrap_or_default()));
            parts.extend(inner);
            at = child.end_byte();
        }
        parts.extend(expansions_in(self.source.get(at..range.end).unwrap_or_default()));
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

/// Finds the expansions in text that the grammar has not taken apart, such as a here-document.
pub(super) fn expansions_in(text: &str) -> Word {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(found) = text.get(at..).and_then(|rest| rest.find(['\\', '`', '$'])) {
        at += found;
        let rest = &text[at + 1..];
        let name = rest
            .trim_start_matches('{')
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default();
        let (part, length) = match text.as_bytes()[at] {
            b'`' => (
                rest.find('`').map(|end| Part::Source { script: unquote(&rest[..end]), is_quoted: true }),
                rest.find('`').map_or(1, |end| end + 2),
            ),
            b'$' if rest.starts_with('(') && !rest.starts_with("((") => {
                let mut depths = rest.bytes().scan(0, |depth, b| {
                    *depth += i32::from(b == b'(') - i32::from(b == b')');
                    Some(*depth)
                });
                let end = depths.position(|depth| depth == 0).unwrap_or(rest.len());
                (Some(Part::Source { script: rest[1..end].into(), is_quoted: true }), end + 2)
            }
            b'$' if !name.is_empty() => {
                let braces = if rest.starts_with('{') && rest[1 + name.len()..].starts_with('}') { 2 } else { 0 };
                (Some(Part::Variable { name: name.into(), operation: None, is_quoted: true }), 1 + name.len() + braces)
            }
            b'\\' => (None, 1 + rest.chars().next().map_or(0, char::len_utf8)),
            _ => (None, 1),
        };
        let end = text.ceil_char_boundary(at + length);
        if let Some(part) = part {
            parts.extend([Part::Quoted(unquote(&text[start..at])), part]);
            start = end;
        }
        at = end;
    }
    parts.push(Part::Quoted(unquote(&text[start..])));
    parts
}
