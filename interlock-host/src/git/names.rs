//! Converts between git's paths, which are bytes, and the system's.

use std::borrow::Cow;
use std::path::Path;

use super::error::GitError;
use crate::paths::RepoPath;

/// The path that these bytes spell, byte for byte.
#[cfg(unix)]
pub(super) fn native(bytes: &[u8]) -> Result<&Path, GitError> {
    use std::os::unix::ffi::OsStrExt;
    Ok(std::ffi::OsStr::from_bytes(bytes).as_ref())
}

/// The path that these bytes spell. Git for Windows stores names as UTF-8.
#[cfg(not(unix))]
pub(super) fn native(bytes: &[u8]) -> Result<&Path, GitError> {
    str::from_utf8(bytes)
        .map(Path::new)
        .map_err(|_| invalid(bytes))
}

/// A path from a tree or the index. One that holds `.` or `..` would be taken for another, and is an error.
pub(super) fn repo_path(bytes: &[u8]) -> Result<RepoPath, GitError> {
    match RepoPath::new(native(bytes)?) {
        Some(path) if !path.is_root() && path.as_os_str().len() == bytes.len() => Ok(path),
        _ => Err(invalid(bytes)),
    }
}

/// A relative path as git spells it.
pub(super) fn git_bytes(path: &Path) -> Cow<'_, [u8]> {
    if cfg!(unix) {
        path.as_os_str().as_encoded_bytes().into()
    } else {
        crate::paths::slashed(path).into_bytes().into()
    }
}

/// What the paths beneath a folder start with.
pub(super) fn dir_prefix(dir: &RepoPath) -> Vec<u8> {
    let mut prefix = git_bytes(dir).into_owned();
    if !dir.is_root() {
        prefix.push(b'/');
    }
    prefix
}

fn invalid(bytes: &[u8]) -> GitError {
    GitError::InvalidPath(String::from_utf8_lossy(bytes).into())
}
