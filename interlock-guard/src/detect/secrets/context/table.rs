//! A column under a secret's name, as database shells, CSV files and command lines print one.

use std::ops::Range;

use super::name::{ASSIGNED, Name};
use crate::detect::secrets::Secret;
use crate::detect::secrets::name::Class;
use crate::detect::secrets::text::{is_name_byte, is_quote, run_end, run_start};
use crate::detect::secrets::value::{Syntax, is_secret};

pub(super) const MAX_COLUMNS: usize = 4;
const MAX_HEADER: usize = 512;

/// Two spaces stand for any wider gap.
const SEPARATORS: [&str; 5] = ["|", "│", "\t", ",", "  "];

/// The rows under a header.
#[derive(Clone, Copy)]
pub(super) struct Column {
    separator: &'static str,
    index: usize,
    count: usize,
    class: Class,
    /// How many lines in a row have only drawn a rule.
    rules: u8,
}

impl Column {
    /// The column that a name heads, if its line holds nothing but names.
    pub(super) fn headed_by(name: Name<'_>) -> Option<Self> {
        let line = name.line;
        if line.len() > MAX_HEADER || name.class == Class::Vague {
            return None;
        }
        let is_label = |byte: u8| is_name_byte(byte) || matches!(byte, b' ' | b'"');
        if !line
            .iter()
            .all(|&byte| is_label(byte) || b"|\t,".contains(&byte) || !byte.is_ascii())
        {
            return None;
        }
        for separator in SEPARATORS {
            let cells = cells(line, separator);
            let is_header = cells.len() >= 2
                && cells
                    .iter()
                    .all(|cell| line[cell.clone()].iter().all(|&byte| is_label(byte)));
            // Lists of parameters have a space after each comma.
            let is_code = separator == ","
                && (line.ends_with(b",") || line.windows(2).any(|pair| pair == b", "));
            if is_header && !is_code {
                let index = cells.iter().position(|cell| cell.end == name.end)?;
                return Some(Self {
                    separator,
                    index,
                    count: cells.len(),
                    class: name.class,
                    rules: 0,
                });
            }
        }
        None
    }

    /// Reads the next line, and says whether the table goes on.
    pub(super) fn read(&mut self, line: &[u8], found: &mut Vec<Secret>) -> bool {
        if !line.iter().any(u8::is_ascii_alphanumeric) {
            self.rules += 1;
            return !line.is_empty() && self.rules <= 2;
        }
        self.rules = 0;
        let cells = cells(line, self.separator);
        if cells.len() != self.count {
            return false;
        }
        let cell = cells[self.index].clone();
        if is_secret(&line[cell.clone()], self.class, Syntax::Bare) {
            found.push(Secret::new(cell, ASSIGNED));
        }
        true
    }
}

/// Each cell of a line, without its padding and quotes.
fn cells(line: &[u8], separator: &str) -> Vec<Range<usize>> {
    let is_padding = |byte: u8| byte == b' ' || is_quote(byte);
    let mut cells = Vec::new();
    let mut start = 0;
    for end in memchr::memmem::find_iter(line, separator).chain([line.len()]) {
        let first = run_end(&line[..end], start, is_padding);
        if first < end || separator != "  " {
            cells.push(first..run_start(line, end, end - first, is_padding));
        }
        start = end + separator.len();
    }
    cells
}
