//! Reading one file or symlink of a work tree.

use std::io::{self, Read};
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use interlock_host::files::FileError;
use interlock_host::sys;

use super::objects::Objects;
use super::version::{UnsavedReason, Version};

/// What is at a path, without following it. `None` means that nothing is there.
pub(super) fn look(dir: &Dir, path: &Path) -> io::Result<Option<Metadata>> {
    match dir.symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if is_gone(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

pub(super) fn is_gone(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

/// A regular file's bytes, or `None` if it has gone since it was looked at.
///
/// It follows no symlink, and does not wait if a pipe has taken its place.
pub(super) fn read_file(
    dir: &Dir,
    path: &Path,
    size: u64,
    max_bytes: u64,
) -> Result<Option<Vec<u8>>, UnsavedReason> {
    if size > max_bytes {
        return Err(UnsavedReason::TooLarge);
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    match dir
        .open_with(path, &options)
        .and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes))
    {
        Ok(length) if length as u64 > max_bytes => Err(UnsavedReason::TooLarge),
        Ok(_) => Ok(Some(bytes)),
        Err(error) if is_gone(&error) => Ok(None),
        Err(_) => Err(UnsavedReason::Unreadable),
    }
}

/// A symlink's version, or `None` if it has gone since it was looked at.
pub(super) fn link_version(dir: &Dir, path: &Path) -> Option<Version> {
    match dir.read_link_contents(path) {
        Ok(target) => Some(Version::Link {
            target: target.into_os_string().into_encoded_bytes(),
        }),
        Err(error) if is_gone(&error) => None,
        Err(_) => Some(Version::Unsaved(UnsavedReason::Unreadable)),
    }
}

/// Saves what is at one path, without asking git. A socket, a pipe or a device counts as nothing.
pub(super) fn save_path(
    dir: &Dir,
    path: &Path,
    objects: &Objects,
    max_bytes: u64,
) -> Result<Option<Version>, FileError> {
    let metadata = match look(dir, path) {
        Ok(Some(metadata)) => metadata,
        Ok(None) => return Ok(None),
        Err(_) => return Ok(Some(Version::Unsaved(UnsavedReason::Unreadable))),
    };
    let mode = sys::permission_bits(&metadata);
    if metadata.is_symlink() {
        return Ok(link_version(dir, path));
    }
    if metadata.is_dir() {
        return Ok(Some(Version::Dir { mode }));
    }
    if !metadata.is_file() {
        return Ok(None);
    }
    Ok(match read_file(dir, path, metadata.len(), max_bytes) {
        Ok(Some(bytes)) => Some(Version::Saved {
            content: objects.put(&bytes)?,
            mode,
            size: bytes.len() as u64,
        }),
        Ok(None) => None,
        Err(reason) => Some(Version::Unsaved(reason)),
    })
}
