//! Respells the valid Bash that the grammar refuses or misreads, before it is parsed.
//!
//! Here-documents matter most: the grammar ends one at an indented marker, and fails on much of
//! what may follow `<<EOF` on its line. So each is lifted out, and a plain `<` is left in its place.

use rustc_hash::FxHashMap;

/// How far to look for the end of an expression, so that many unclosed ones stay cheap.
const LONGEST_EXPRESSION: usize = 256;
/// The characters that end an unquoted word.
const ENDS_WORD: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];

/// What a `<` in the respelt script stands for.
pub(super) enum Input {
    Document {
        body: String,
        is_literal: bool,
    },
    /// `<<<`, whose word is still in the script.
    HereString,
}

#[derive(Default)]
pub(super) struct Respelt {
    pub source: String,
    /// By the offset of their `<`.
    pub inputs: FxHashMap<usize, Input>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Parentheses,
    /// `((…))`, or a bracket in it, where `<<` and `==` are operators.
    Arithmetic,
    Quotes,
    /// `${…}`
    Braces,
}

/// A here-document whose body starts on the next line.
struct Pending {
    offset: usize,
    marker: String,
    is_literal: bool,
    strips_tabs: bool,
}

#[derive(Default)]
struct Scanner<'s> {
    rest: &'s str,
    done: Respelt,
    within: Vec<Within>,
    pending: Vec<Pending>,
    /// Between `[[` and `]]`, where the grammar reads operators rightly.
    is_in_test: bool,
}

pub(super) fn respell(source: &str) -> Respelt {
    let mut scanner = Scanner { rest: source, ..Scanner::default() };
    while let Some(next) = scanner.rest.chars().next() {
        scanner.step(next);
    }
    scanner.lift_documents();
    scanner.done
}

/// The length of the quoted text at the start, with both of its quotes.
fn quoted_length(text: &str, quote: u8, has_escapes: bool) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.as_bytes().get(at) {
        if byte == quote {
            return at + 1;
        }
        at += if has_escapes && byte == b'\\' { 2 } else { 1 };
    }
    text.len()
}

/// The bracketed text at the start, with its brackets, unless it is long or runs a command.
fn inert_group(text: &str, open: u8, close: u8) -> Option<&str> {
    let mut depth = 0;
    let end = text.bytes().take(LONGEST_EXPRESSION).position(|byte| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth == 0
    })?;
    text.get(..=end).filter(|group| group.as_bytes()[0] == open && !group.contains("$(") && !group.contains('`'))
}

/// The length of the `((…))` at the start. `((a) && (b))` is two subshells.
fn arithmetic_length(text: &str) -> Option<usize> {
    let outer = inert_group(text, b'(', b')')?;
    (inert_group(&outer[1..], b'(', b')')?.len() + 2 == outer.len()).then_some(outer.len())
}

/// The length of the `{name:offset…}` at the start.
fn slice_length(text: &str) -> Option<usize> {
    let group = inert_group(text, b'{', b'}')?;
    let after_name = group[1..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    (!after_name.strip_prefix(':')?.starts_with(['-', '=', '?', '+'])).then_some(group.len())
}

impl Scanner<'_> {
    fn keep(&mut self, length: usize) {
        let (kept, rest) = self.rest.split_at(self.rest.ceil_char_boundary(length));
        self.done.source.push_str(kept);
        self.rest = rest;
    }

    fn replace(&mut self, length: usize, text: &str) {
        self.done.source.push_str(text);
        self.rest = &self.rest[length..];
    }

    fn enter(&mut self, within: Within, length: usize) {
        self.within.push(within);
        self.keep(length);
    }

    fn leave(&mut self) {
        self.within.pop();
        self.keep(1);
    }

    fn step(&mut self, next: char) {
        match (next, self.within.last()) {
            ('\\', _) if matches!(self.rest, "\\" | "\\\n") => self.rest = "",
            ('\\', _) => self.keep(2),
            ('`', _) => self.keep(quoted_length(self.rest, b'`', true)),
            ('$', _) => self.expansion(),
            ('"', Some(Within::Quotes)) | ('}', Some(Within::Braces)) | (')', Some(Within::Parentheses)) => {
                self.leave()
            }
            (_, Some(Within::Quotes)) => self.keep(1),
            ('"', _) => self.enter(Within::Quotes, 1),
            ('\'', _) => self.keep(quoted_length(self.rest, b'\'', false)),
            ('(', Some(Within::Arithmetic)) => self.enter(Within::Arithmetic, 1),
            (')', Some(Within::Arithmetic)) => self.leave(),
            (_, Some(Within::Braces | Within::Arithmetic)) => self.keep(1),
            _ => self.code(next),
        }
    }

    fn expansion(&mut self) {
        let after = &self.rest[1..];
        if let Some(length) = arithmetic_length(after) {
            self.replace(1 + length, "$((1))");
        } else if let Some(length) = slice_length(after) {
            // No part of a value is followed, so any slice will do.
            self.replace(1 + length, "${_:0}");
        } else if after.starts_with("((") {
            self.enter(Within::Arithmetic, 2);
        } else if after.starts_with('(') {
            self.enter(Within::Parentheses, 2);
        } else if after.starts_with('{') {
            self.enter(Within::Braces, 2);
        } else if after.starts_with('\'') && self.within.last() != Some(&Within::Quotes) {
            self.keep(1 + quoted_length(after, b'\'', true));
        } else if after.starts_with([' ', '\t', '\n', '|', ';', '/', ')']) {
            // A sign that starts no expansion is text.
            self.replace(1, "\\$");
        } else {
            self.keep(if after.starts_with(['$', '#']) { 2 } else { 1 });
        }
    }

    fn code(&mut self, next: char) {
        let starts_word = self.done.source.is_empty() || self.done.source.ends_with(ENDS_WORD);
        match next {
            '\n' => {
                self.keep(1);
                self.lift_documents();
            }
            '#' if starts_word && !self.done.source.ends_with(')') => {
                self.keep(self.rest.find('\n').unwrap_or(self.rest.len()));
            }
            '(' if self.rest.starts_with("((") => self.enter(Within::Arithmetic, 1),
            '(' => self.enter(Within::Parentheses, 1),
            '<' if self.rest.starts_with("<<<") => {
                self.done.inputs.insert(self.done.source.len(), Input::HereString);
                self.replace(3, "< ");
            }
            '<' if self.rest.starts_with("<<") => self.open_document(),
            '<' if self.rest.starts_with("<>") => self.replace(2, ">>"),
            // An extended glob matches no more than `*` does.
            '!' | '@' | '+' | '?' | '*' if !self.is_in_test && self.rest[1..].starts_with('(') => {
                let group = inert_group(&self.rest[1..], b'(', b')');
                match group.filter(|group| group.len() > 2 && !group.contains(' ') && !self.starts_command()) {
                    Some(group) => self.replace(1 + group.len(), "*"),
                    None => self.keep(1),
                }
            }
            _ if starts_word && !ENDS_WORD.contains(&next) => self.word(),
            _ => self.keep(1),
        }
    }

    fn starts_command(&self) -> bool {
        let before = self.done.source.trim_end_matches([' ', '\t']);
        before.is_empty()
            || before.ends_with(['\n', ';', '&', '|', '(', '{'])
            || matches!(before.rsplit(ENDS_WORD).next(), Some("if" | "then" | "else" | "do" | "while" | "until"))
    }

    /// The start of an unquoted word.
    fn word(&mut self) {
        let (word, after) = self.rest.split_at(self.rest.find(ENDS_WORD).unwrap_or(self.rest.len()));
        match word {
            "[[" | "]]" => {
                self.is_in_test = word == "[[";
                self.keep(2);
            }
            // `[` is a plain command, and after `==` the grammar would take what follows for a pattern.
            "[" | "]" | "==" | "=~" if !self.is_in_test => self.replace(word.len(), &format!("'{word}'")),
            // The grammar takes `time` for a program, and so a block after it for arguments.
            "time" if self.starts_command() => {
                let timed = after.trim_start_matches(' ');
                let is_block =
                    ["{", "(", "for ", "while ", "until ", "if "].iter().any(|start| timed.starts_with(start));
                if is_block { self.replace(word.len(), "") } else { self.keep(word.len()) }
            }
            "for" if self.starts_command() => {
                let after_name = after.trim_start().trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
                if after_name.starts_with(" do ") {
                    self.keep(self.rest.len() - after_name.len());
                    self.replace(0, ";");
                } else {
                    self.keep(word.len());
                }
            }
            _ => self.keep(1),
        }
    }

    fn open_document(&mut self) {
        let strips_tabs = self.rest.starts_with("<<-");
        let text = self.rest[2 + usize::from(strips_tabs)..].trim_start_matches([' ', '\t']);
        let mut length = 0;
        while let Some(&byte) = text.as_bytes().get(length).filter(|byte| !ENDS_WORD.contains(&char::from(**byte))) {
            length += if matches!(byte, b'\'' | b'"') { quoted_length(&text[length..], byte, false) } else { 1 };
        }
        if length == 0 {
            return self.keep(2);
        }
        let marker = text[..length].replace(['\'', '"', '\\'], "");
        let is_literal = marker.len() < length;
        self.pending.push(Pending { offset: self.done.source.len(), marker, is_literal, strips_tabs });
        self.replace(self.rest.len() - text.len() + length, "<_");
    }

    /// As in Bash, a body with no end marker runs to the end of the script.
    fn lift_documents(&mut self) {
        for Pending { offset, marker, is_literal, strips_tabs } in std::mem::take(&mut self.pending) {
            let mut body = String::new();
            while !self.rest.is_empty() {
                let from_line = if strips_tabs { self.rest.trim_start_matches('\t') } else { self.rest };
                let (line, rest) = from_line.split_once('\n').unwrap_or((from_line, ""));
                self.rest = rest;
                match line.strip_prefix(&marker) {
                    Some("") => break,
                    Some(after) if after.starts_with(')') && !self.within.is_empty() => {
                        self.rest = &from_line[marker.len()..];
                        break;
                    }
                    _ => body.extend([line, "\n"]),
                }
            }
            self.done.inputs.insert(offset, Input::Document { body, is_literal });
        }
    }
}
