//! The body of a private key. Only what looks like key material is masked, so a header alone hides nothing.

use std::ops::Range;

use crate::detect::secrets::Secret;
use crate::detect::secrets::randomness::{is_dense, is_random};
use crate::detect::secrets::text::{
    contains, is_base64, is_quote, position, run_end, run_start, up_to,
};
use crate::detect::secrets::value::SAMPLE;

const KIND: &str = "private-key";

/// Fields such as `Proc-Type`, and an empty line, may come before the body.
const MAX_OTHER_LINES: u8 = 5;

/// A line of a body is at least this long, unless it is the last.
const FULL_LINE: usize = 32;

/// The lines after a header.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyBlock {
    other_lines: u8,
    is_in_body: bool,
}

/// Where the header ends, if the `KEY` at `at` is a header's.
pub(super) fn header_end(line: &[u8], at: usize) -> Option<usize> {
    let (before, after) = line.split_at(at);
    if !before.ends_with(b"PRIVATE ") && !before.ends_with(b"SECRET ") {
        return None;
    }
    let ending = ["KEY-----", "KEY BLOCK-----", "KEY ----"]
        .into_iter()
        .find(|ending| after.starts_with(ending.as_bytes()))?;
    contains(&before[at.saturating_sub(32)..], "BEGIN ").then_some(at + ending.len())
}

fn is_material(text: &[u8]) -> bool {
    // OpenSSH pads its fields with zeros, which leave long runs of `A`.
    let sample = up_to(text, SAMPLE);
    text.len() >= FULL_LINE
        && (is_dense(sample)
            || is_random(sample) && !sample.contains(&b'/')
            || contains(sample, "AAAA"))
}

impl KeyBlock {
    /// Reads the rest of the header's line, which holds the whole key if its line breaks are escaped or lost.
    pub(super) fn start(line: &[u8], header_end: usize, found: &mut Vec<Secret>) -> Option<Self> {
        const MAX_FIELDS: usize = 200;
        let mut body: Option<Range<usize>> = None;
        let mut at = header_end;
        while at < line.len() && !line[at..].starts_with(b"----") {
            if at
                > body
                    .as_ref()
                    .map_or(header_end + MAX_FIELDS, |body| body.end + 16)
            {
                break;
            }
            if line[at] == b'\\' && !line[at..].starts_with(b"\\\\") {
                at += if line[at..].starts_with(b"\\/") { 1 } else { 2 };
                continue;
            }
            let end = run_end(line, at, is_base64);
            let piece = &line[at..end];
            match &mut body {
                None if is_material(piece) => body = Some(at..end),
                Some(body)
                    if is_material(piece) || !piece.is_empty() && is_before_footer(line, end) =>
                {
                    body.end = end
                }
                _ => {}
            }
            at = end.max(at + 1);
        }
        let is_in_body = body.is_some();
        found.extend(body.map(|range| Secret::new(range, KIND)));
        (at >= line.len()).then_some(Self {
            other_lines: 0,
            is_in_body,
        })
    }

    /// Reads the next line. Returns the block, unless it has ended.
    pub(super) fn read(mut self, line: &[u8], found: &mut Vec<Secret>) -> Option<Self> {
        let footer = position(line, "----END ").or_else(|| position(line, "---- END "));
        let content = up_to(line, footer.unwrap_or(line.len()));
        let range = last_run(content);
        let run = &content[range.clone()];
        let is_field = content[..range.start].ends_with(b",") && contains(content, "DEK-Info");
        let is_last_line = self.is_in_body && is_short_line(run, &content[..range.start]);
        if is_material(run) && !is_field || is_last_line {
            self = Self {
                other_lines: 0,
                is_in_body: true,
            };
            found.push(Secret::new(range, KIND));
        } else {
            self.other_lines += if self.is_in_body && !run.is_empty() {
                MAX_OTHER_LINES
            } else {
                1
            };
        }
        (footer.is_none() && self.other_lines < MAX_OTHER_LINES).then_some(self)
    }
}

fn is_before_footer(line: &[u8], at: usize) -> bool {
    contains(up_to(&line[at..], 20), "--END")
}

/// The base64 at the end of a line, inside the quotes and escapes of source code and after a prefix.
fn last_run(line: &[u8]) -> Range<usize> {
    let mut end = line.len();
    loop {
        end -= match line[..end] {
            [.., b'\\', b'n' | b'r'] | [.., b' ' | b'"', b'+'] => 2,
            [.., byte] if is_quote(byte) || b" \t\\,;)-.$".contains(&byte) => 1,
            _ => break,
        };
    }
    let start = run_start(line, end, end, is_base64);
    // Base64 comes in fours, or in OpenSSH's lines of 70, so a `+` that is left over is a diff's.
    let is_added =
        start == 0 && !end.is_multiple_of(4) && !end.is_multiple_of(70) && line.starts_with(b"+");
    start + usize::from(is_added)..end
}

fn is_short_line(run: &[u8], before: &[u8]) -> bool {
    let is_alone = before
        .trim_ascii_end()
        .last()
        .is_none_or(|byte| !byte.is_ascii_alphabetic());
    is_alone
        && (run.ends_with(b"=")
            || run.starts_with(b"=")
            || is_random(run)
            || run.len() >= 4
                && run.len().is_multiple_of(4)
                && run[1..].iter().any(|byte| !byte.is_ascii_lowercase()))
}
