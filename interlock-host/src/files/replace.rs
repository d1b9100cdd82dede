//! Replacing files, so that a reader or a crash finds the old content or the new.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::error::{FileError, IoContext};
use super::text::{BUFFER_BYTES, if_there};
use crate::sys;

/// New content for a file. Until [`Self::commit`] the file is untouched.
pub struct Replacement {
    path: PathBuf,
    file: BufWriter<File>,
    /// `None` when the destination is a device or a pipe, which is written to directly.
    temporary: Option<tempfile::TempPath>,
}

impl Replacement {
    /// Starts to replace a file, or the one that a symlink leads to. An existing file keeps its mode.
    pub fn new(path: &Path) -> Result<Self, FileError> {
        Self::with_mode(path, 0o666)
    }

    /// As [`Self::new`], with the mode that a new file gets before the umask.
    pub fn with_mode(path: &Path, mode: u32) -> Result<Self, FileError> {
        Self::start(path, mode).doing("write", path)
    }

    fn start(path: &Path, mode: u32) -> io::Result<Self> {
        let buffered = |file| BufWriter::with_capacity(BUFFER_BYTES, file);
        let existing = if_there(fs::metadata(path))?;
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            let file = buffered(File::options().write(true).open(path)?);
            return Ok(Self {
                path: path.into(),
                file,
                temporary: None,
            });
        }
        let (path, mode) = match existing {
            Some(_) => (fs::canonicalize(path)?, 0o600),
            None => (std::path::absolute(path)?, mode),
        };
        let dir = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        fs::create_dir_all(dir)?;
        let mut builder = sys::with_mode(tempfile::Builder::new(), mode);
        let (file, temporary) = builder.prefix(".interlock-").tempfile_in(dir)?.into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self {
            path,
            file: buffered(file),
            temporary: Some(temporary),
        })
    }

    /// Adds bytes to the new content.
    pub fn append(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        self.file.write_all(bytes).doing("write", &self.path)
    }

    /// Waits until the new content is on disk, so that even a power cut leaves a whole file.
    pub fn sync(&mut self) -> Result<(), FileError> {
        self.file.flush().doing("write", &self.path)?;
        if self.temporary.is_some() {
            self.file.get_ref().sync_all().doing("write", &self.path)?;
        }
        Ok(())
    }

    /// Puts the new content in place, in one step.
    pub fn commit(mut self) -> Result<(), FileError> {
        self.file.flush().doing("write", &self.path)?;
        if let Some(temporary) = self.temporary {
            temporary.persist(&self.path).doing("write", &self.path)?;
        }
        Ok(())
    }
}

/// Replaces files, each in one step and none before all are written.
pub fn write_all(files: &[(&Path, &[u8])]) -> Result<(), FileError> {
    let mut prepared = Vec::new();
    for (path, bytes) in files {
        let mut replacement = Replacement::new(path)?;
        replacement.append(bytes)?;
        replacement.sync()?;
        prepared.push(replacement);
    }
    for replacement in prepared {
        replacement.commit()?;
    }
    Ok(())
}

/// Replaces a file in one step.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), FileError> {
    write_all(&[(path, bytes.as_ref())])
}
