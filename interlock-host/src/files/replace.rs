//! Replacing files, so that a reader or a crash finds the old content or the new.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::{BUFFER, if_there};
use crate::{IoContext, Result, sys};

/// New content for a file. Until [`Self::commit`] the file is untouched.
pub struct Replacement {
    path: PathBuf,
    file: BufWriter<File>,
    /// `None` when the destination is a device or a pipe, which is written to directly.
    temporary: Option<tempfile::TempPath>,
}

impl Replacement {
    /// Starts to replace a file, or the one that a symlink leads to. An existing file keeps its mode.
    pub fn new(path: &Path) -> Result<Self> {
        Self::with_mode(path, 0o666)
    }

    /// As [`Self::new`], with the mode that a new file gets before the umask.
    pub fn with_mode(path: &Path, mode: u32) -> Result<Self> {
        let start = || {
            let existing = if_there(fs::metadata(path))?;
            if existing.as_ref().is_some_and(|found| !found.is_file()) {
                return Ok((path.into(), File::options().write(true).open(path)?, None));
            }
            let path = if existing.is_some() {
                fs::canonicalize(path)?
            } else {
                std::path::absolute(path)?
            };
            let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
            fs::create_dir_all(folder)?;
            let mut builder = sys::with_mode(
                tempfile::Builder::new(),
                if existing.is_some() { 0o600 } else { mode },
            );
            let (file, temporary) = builder
                .prefix(".interlock-")
                .tempfile_in(folder)?
                .into_parts();
            existing.map_or(Ok(()), |found| file.set_permissions(found.permissions()))?;
            io::Result::Ok((path, file, Some(temporary)))
        };
        let (path, file, temporary) = start().doing("write", path)?;
        Ok(Self {
            path,
            file: BufWriter::with_capacity(BUFFER, file),
            temporary,
        })
    }

    /// Adds bytes to the new content.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).doing("write", &self.path)
    }

    /// Waits until the new content is on disk, so that even a power cut leaves a whole file.
    pub fn sync(&mut self) -> Result<()> {
        self.file.flush().doing("write", &self.path)?;
        self.temporary
            .as_ref()
            .map_or(Ok(()), |_| self.file.get_ref().sync_all())
            .doing("write", &self.path)
    }

    /// Puts the new content in place, in one step.
    pub fn commit(mut self) -> Result<()> {
        self.file.flush().doing("write", &self.path)?;
        self.temporary
            .map_or(Ok(()), |temporary| temporary.persist(&self.path))
            .doing("write", &self.path)
    }
}

/// Replaces files, each in one step and none before all are written.
pub fn write_all(files: &[(&Path, &[u8])]) -> Result<()> {
    let prepared = files.iter().map(|(path, bytes)| {
        let mut replacement = Replacement::new(path)?;
        replacement.append(bytes)?;
        replacement.sync()?;
        Ok(replacement)
    });
    prepared
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .try_for_each(Replacement::commit)
}

/// Replaces a file in one step.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_all(&[(path, bytes.as_ref())])
}
