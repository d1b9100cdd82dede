//! JSON Lines, with blank lines and `#` comments.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::error::{FileError, IoContext};
use super::text::{BUFFER_BYTES, BYTE_ORDER_MARK, from_json, not_utf8};

/// The most bytes in one line of JSON Lines.
pub const MAX_LINE_BYTES: u64 = 16 << 20;

/// Reads every value in the JSON Lines text of the file at `path`.
pub fn parse_lines<'t, T: Deserialize<'t>>(
    path: &Path,
    text: &'t str,
) -> Result<Vec<T>, FileError> {
    let values = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| holds_value(line.as_bytes()));
    values
        .map(|(text, number)| Line { path, number, text }.parse())
        .collect()
}

fn holds_value(line: &[u8]) -> bool {
    !matches!(line.trim_ascii_start().first(), None | Some(b'#'))
}

/// Streams JSON Lines, skipping blank lines and `#` comments.
pub struct Lines<R> {
    path: PathBuf,
    reader: BufReader<R>,
    line: Vec<u8>,
    number: usize,
}

/// One line that holds a value.
#[derive(Clone, Copy)]
pub struct Line<'p, 'l> {
    /// Its file.
    pub path: &'p Path,
    /// Its number, from 1.
    pub number: usize,
    /// Its text, without the line's end.
    pub text: &'l str,
}

impl<'l> Line<'_, 'l> {
    /// Its value.
    pub fn parse<T: Deserialize<'l>>(&self) -> Result<T, FileError> {
        from_json(self.text).map_err(|error| {
            let mut malformed = FileError::json(self.path, self.number, &error);
            if let FileError::Malformed { message, .. } = &mut malformed
                && !error.is_data()
            {
                message.push_str(
                    "; write one whole JSON object on each line, and end lines with LF or CRLF",
                );
            }
            malformed
        })
    }
}

impl<R: Read> Lines<R> {
    /// The lines of a stream that errors call `path`.
    pub fn new(path: impl Into<PathBuf>, reader: R) -> Self {
        Self {
            path: path.into(),
            reader: BufReader::with_capacity(BUFFER_BYTES, reader),
            line: Vec::new(),
            number: 0,
        }
    }

    /// The next line that holds a value.
    pub fn next_line(&mut self) -> Result<Option<Line<'_, '_>>, FileError> {
        let malformed = |path: &Path, line, message| FileError::Malformed {
            path: path.into(),
            line,
            column: 1,
            message,
        };
        loop {
            self.line.clear();
            self.number += 1;
            let read = (&mut self.reader)
                .take(MAX_LINE_BYTES + 1)
                .read_until(b'\n', &mut self.line);
            match read.doing("read", &self.path)? as u64 {
                0 => return Ok(None),
                length if length > MAX_LINE_BYTES => {
                    return Err(malformed(
                        &self.path,
                        self.number,
                        format!("the line is over {} MiB", MAX_LINE_BYTES >> 20),
                    ));
                }
                _ => {}
            }
            if self.line.starts_with(BYTE_ORDER_MARK.as_bytes()) {
                self.line.drain(..BYTE_ORDER_MARK.len());
            }
            if holds_value(&self.line) {
                break;
            }
        }
        match str::from_utf8(self.line.trim_ascii_end()) {
            Ok(text) => Ok(Some(Line {
                path: &self.path,
                number: self.number,
                text,
            })),
            Err(error) => Err(malformed(
                &self.path,
                self.number,
                not_utf8(error).to_string(),
            )),
        }
    }
}
