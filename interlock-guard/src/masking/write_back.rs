//! Notices a call that takes a mask for a file's real text.

use std::path::Path;

use interlock_agents::strings;
use interlock_ir::Operation;
use serde_json::Value;

use super::encoding::Decoded;
use crate::detect::MASK;
use crate::detect::secrets::Scanner;
use crate::effects::{Content, Effect, Extent};
use crate::gate::Subject;

/// The most files of a folder that a new file is compared with, and the largest of them.
const MAX_NEIGHBOURS: usize = 256;
const MAX_NEIGHBOUR_BYTES: u64 = 256 << 10;

/// A file that a call writes, with the lines that it brings that hold a mask.
pub(crate) struct MaskedWrite<'c> {
    file: &'c Path,
    lines: Vec<String>,
}

/// The writes of a call whose arguments hold a mask, or that copies a file with one over another.
pub(crate) fn masked_writes<'c>(
    subject: Subject<'_>,
    input: &Value,
    effects: &'c [Effect],
) -> Vec<MaskedWrite<'c>> {
    let mut writes = Vec::new();
    let mut in_arguments = None;
    for effect in effects {
        let Effect::Path {
            operation: Operation::Write,
            path,
            extent,
            ..
        } = effect
        else {
            continue;
        };
        let mut lines = in_arguments
            .get_or_insert_with(|| strings(input).flat_map(masked_lines).collect::<Vec<_>>())
            .clone();
        if let Extent::CopyOf(source) = extent
            && path.is_file()
            && let Content::Text(text) = text_of(subject, source)
        {
            lines.extend(masked_lines(&text));
        }
        if !lines.is_empty() {
            writes.push(MaskedWrite { file: path, lines });
        }
    }
    writes
}

impl MaskedWrite<'_> {
    /// A sentence that explains the mask, if it stands for a secret that the write would lose.
    pub(crate) fn explain_loss(&self, subject: Subject<'_>, scanner: &Scanner) -> Option<String> {
        let place = match text_of(subject, self.file) {
            Content::Text(text) => format!("on line {}", self.line_at_risk(&text, scanner)?),
            Content::Absent => {
                format!("in {}, which this copies", self.original(subject, scanner)?)
            }
            Content::Unknown => "that the file may hold".into(),
        };
        Some(format!(
            "A mask is not the file's text: Interlock showed it in place of a secret {place}. Quote and change only text without a mask."
        ))
    }

    /// The line of the file's first secret, unless each mask that is written is the file's own text.
    fn line_at_risk(&self, text: &str, scanner: &Scanner) -> Option<usize> {
        let first = scanner.find(text.as_bytes()).into_iter().next()?;
        let shown = scanner.mask(text);
        let is_own = |line: &String| {
            let count = text.matches(line).count();
            count > 0 && count == shown.matches(line).count()
        };
        if self.lines.iter().all(is_own) {
            return None;
        }
        let before = &text.as_bytes()[..first.range.start];
        Some(1 + memchr::memchr_iter(b'\n', before).count())
    }

    /// The name of a file beside a new one, if the new one has its masked lines. Once it is deleted,
    /// its secret is as lost as if it had been overwritten.
    fn original(&self, subject: Subject<'_>, scanner: &Scanner) -> Option<String> {
        // In a folder that cannot be listed, the call replaces nothing that the agent has read.
        let neighbours = self.file.parent()?.read_dir().ok()?;
        for entry in neighbours.flatten().take(MAX_NEIGHBOURS) {
            let is_alike = entry.path().extension() == self.file.extension()
                || self.file.with_extension("") == entry.path();
            if is_alike
                && entry
                    .metadata()
                    .is_ok_and(|found| found.len() <= MAX_NEIGHBOUR_BYTES)
                && let Content::Text(text) = text_of(subject, &entry.path())
                && masked_lines(&scanner.mask(&text))
                    .any(|line| self.lines.contains(&line) && !text.contains(&line))
            {
                return Some(entry.file_name().to_string_lossy().into());
            }
        }
        None
    }
}

fn text_of(subject: Subject<'_>, file: &Path) -> Content {
    subject.content_as(file, |bytes| Decoded::new(bytes).text)
}

/// The lines that hold a mask, without their indent or a patch's sign.
fn masked_lines(text: &str) -> impl Iterator<Item = String> {
    let searched = if text.contains(MASK) { text } else { "" };
    let lines = searched.lines().filter(|line| line.contains(MASK));
    lines.map(|line| line.trim_start_matches(['+', '-']).trim().into())
}
