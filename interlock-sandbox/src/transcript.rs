//! The output of a command that the broker ran.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use interlock_host::files::{FileError, IoContext};
use interlock_host::sys;

/// How much of the end is passed on.
const MAX_ENDING_BYTES: usize = 4 << 10;

/// A nameless file for a command's output and errors.
pub struct Transcript(File);

impl Transcript {
    /// An empty one in this folder.
    pub fn new(dir: &Path) -> Result<Self, FileError> {
        tempfile::tempfile_in(dir).map(Self).doing("write", dir)
    }

    pub(crate) fn handle(&self) -> Result<File, FileError> {
        self.0.try_clone().doing("write", "a command's output")
    }

    /// The last of the output, each line indented on a new one. It is empty if there was no output.
    pub fn ending(&self) -> String {
        let text = match self.last_bytes() {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => format!("(its output cannot be read: {error})"),
        };
        text.lines().map(|line| format!("\n  {line}")).collect()
    }

    /// The first line that has one of these lower-case phrases, in any case.
    pub fn line_with(&self, phrases: &[&str]) -> Result<Option<String>, FileError> {
        let search = || -> io::Result<_> {
            let mut reader = BufReader::new(&self.0);
            reader.rewind()?;
            let mut line = Vec::new();
            while (&mut reader)
                .take(MAX_ENDING_BYTES as u64)
                .read_until(b'\n', &mut line)?
                > 0
            {
                let text = String::from_utf8_lossy(&line);
                let lower = text.to_lowercase();
                if phrases.iter().any(|phrase| lower.contains(phrase)) {
                    return Ok(Some(text.trim().into()));
                }
                line.clear();
            }
            Ok(None)
        };
        search().doing("read", "a command's output")
    }

    fn last_bytes(&self) -> io::Result<Vec<u8>> {
        let start = self
            .0
            .metadata()?
            .len()
            .saturating_sub(MAX_ENDING_BYTES as u64);
        let mut bytes = vec![0; MAX_ENDING_BYTES];
        let length = sys::read_at(&self.0, &mut bytes, start)?;
        bytes.truncate(length);
        // The cut may fall inside a character or a colour's sequence.
        if start > 0
            && let Some(end) = bytes
                .trim_ascii_end()
                .iter()
                .position(|byte| *byte == b'\n')
        {
            bytes.drain(..=end);
        }
        Ok(bytes)
    }
}
