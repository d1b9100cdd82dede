//! Files of a work tree, as git would record them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;

use interlock_host::files::{FileError, IoContext};
use interlock_host::git::{Commits, FileMode, TreeFile};
use interlock_host::paths::RealPath;
use interlock_host::sys;

use super::error::WindowError;

/// A protected file is held in memory while it is checked.
const MAX_FILE_BYTES: u64 = 1 << 30;

fn read_all(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if file.metadata()?.len() > MAX_FILE_BYTES
        || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
    {
        return Err(io::Error::other("it is larger than 1 GiB"));
    }
    Ok(bytes)
}

fn mode_of(found: &fs::Metadata) -> FileMode {
    if sys::is_executable(found) {
        FileMode::Executable
    } else {
        FileMode::Plain
    }
}

pub(super) fn symlink_to(commits: &Commits, target: &Path) -> Result<TreeFile, WindowError> {
    Ok(TreeFile {
        id: commits.id_of_blob(target.as_os_str().as_encoded_bytes())?,
        mode: FileMode::Symlink,
    })
}

/// Whether a path leads through no symlink.
pub(super) fn is_direct(path: &Path) -> bool {
    *RealPath::resolve_entry(path).as_os_str() == *path.as_os_str()
}

/// The file or symlink with this very name. A folder counts as none.
pub(super) fn file_at(commits: &Commits, path: &Path) -> Result<Option<TreeFile>, WindowError> {
    let found = match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.doing("read", path)?,
    };
    if found.is_dir() || !is_direct(path) {
        return Ok(None);
    }
    if found.is_symlink() {
        return symlink_to(commits, &path.read_link().doing("read", path)?).map(Some);
    }
    if !found.is_file() {
        return Err(io::Error::other("it is no regular file")).doing("read", path)?;
    }
    let bytes = File::open(path).and_then(|file| read_all(&file));
    Ok(Some(TreeFile {
        id: commits.id_of_blob(&bytes.doing("read", path)?)?,
        mode: mode_of(&found),
    }))
}

/// What git wrote to a diverted file, in the broker's own memory.
pub(super) struct Written {
    bytes: Vec<u8>,
    metadata: fs::Metadata,
}

impl Written {
    pub(super) fn read(mut file: &File) -> io::Result<Self> {
        file.rewind()?;
        Ok(Self {
            bytes: read_all(file)?,
            metadata: file.metadata()?,
        })
    }

    pub(super) fn identify(&self, commits: &Commits) -> Result<TreeFile, WindowError> {
        Ok(TreeFile {
            id: commits.id_of_blob(&self.bytes)?,
            mode: mode_of(&self.metadata),
        })
    }

    pub(super) fn hash(&self) -> interlock_ir::Hash {
        interlock_ir::Hash::of(&self.bytes)
    }

    /// Puts the bytes in a new file, to which no confined process has a descriptor.
    pub(super) fn land(&self, path: &Path) -> Result<(), FileError> {
        let mode = if sys::is_executable(&self.metadata) {
            0o777
        } else {
            0o666
        };
        let put = || {
            let mut file = temporary_beside(path, mode)?;
            file.write_all(&self.bytes)?;
            // Git has noted this time, and takes a file with another for an edited one.
            file.as_file().set_modified(self.metadata.modified()?)?;
            file.persist(path).map(drop).map_err(|failed| failed.error)
        };
        put().doing("write", path)
    }
}

pub(super) fn temporary_beside(path: &Path, mode: u32) -> io::Result<tempfile::NamedTempFile> {
    if !is_direct(path) {
        return Err(io::Error::other("a folder above it has become a symlink"));
    }
    let mut builder = sys::with_mode(tempfile::Builder::new(), mode);
    builder
        .prefix(".interlock-")
        .tempfile_in(path.with_file_name(""))
}
