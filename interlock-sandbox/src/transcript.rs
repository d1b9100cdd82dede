//! What a command that the broker ran had to say.

use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use crate::{IoContext, Result, sys};

/// How much of the end is passed on.
const KEPT: u64 = 4 << 10;

/// A nameless file for a command's output and errors.
pub(crate) struct Transcript(File);

impl Transcript {
    /// An empty one in this folder.
    pub fn new(folder: &Path) -> Result<Self> {
        tempfile::tempfile_in(folder)
            .map(Self)
            .doing("write", folder)
    }

    /// The two streams to give the command.
    pub fn output(&self) -> Result<(Stdio, Stdio)> {
        let handle = || {
            self.0
                .try_clone()
                .map(Stdio::from)
                .doing("write", "a command's output")
        };
        Ok((handle()?, handle()?))
    }

    /// The last of the output on new lines, or nothing if there was none.
    pub fn ending(&self) -> String {
        let mut bytes = vec![0; KEPT as usize];
        let start = self
            .0
            .metadata()
            .map_or(0, |found| found.len().saturating_sub(KEPT));
        let read = sys::read_at(&self.0, &mut bytes, start).unwrap_or(0);
        String::from_utf8_lossy(&bytes[..read])
            .lines()
            .map(|line| format!("\n  {line}"))
            .collect()
    }
}
