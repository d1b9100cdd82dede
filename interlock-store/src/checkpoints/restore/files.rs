//! Puts files back in a work tree, after saving whatever they replace. It follows no symlink.

use std::io::{self, Write};
use std::path::Path;

use cap_std::fs::Dir;
use cap_tempfile::TempFile;
use interlock_host::files::{FileError, if_there};
use interlock_host::sys;

use super::plan::FileAction;
use crate::checkpoints::objects::Objects;
use crate::checkpoints::save_file::{look, save_path};
use crate::checkpoints::tree_path::TreePath;
use crate::checkpoints::version::{UnsavedReason, Version};

/// Each path that an action would replace or make, with its version now.
pub(super) fn save_replaced(
    root: &Dir,
    action: &FileAction,
    objects: &Objects,
    max_bytes: u64,
) -> Result<Vec<(TreePath, Option<Version>)>, FileError> {
    let save = |path: &TreePath| save_path(root, &place(path), objects, max_bytes);
    let mut replaced = Vec::new();
    let mut parents = action.path.parents().into_iter();
    for parent in parents.by_ref() {
        let version = save(&parent)?;
        if !version.as_ref().is_some_and(Version::is_dir) {
            // Nothing is beneath it.
            replaced.push((parent, version));
            replaced.extend(
                parents
                    .chain([action.path.clone()])
                    .map(|path| (path, None)),
            );
            return Ok(replaced);
        }
    }
    // A folder that stays one keeps its entries, and one that is only to be removed must be empty.
    let replaces_entries = action
        .version
        .as_ref()
        .is_some_and(|version| !version.is_dir());
    let mut pending = vec![action.path.clone()];
    while let Some(path) = pending.pop() {
        let mut version = save(&path)?;
        if replaces_entries && version.as_ref().is_some_and(Version::is_dir) {
            match names_in(root, &path) {
                Ok(names) => pending.extend(names.iter().map(|name| path.join(name))),
                Err(_) => version = Some(Version::Unsaved(UnsavedReason::Unreadable)),
            }
        }
        replaced.push((path, version));
    }
    Ok(replaced)
}

fn place(path: &TreePath) -> std::borrow::Cow<'_, Path> {
    if path.is_root() {
        Path::new(".").into()
    } else {
        path.to_path()
    }
}

fn names_in(root: &Dir, dir: &TreePath) -> io::Result<Vec<Vec<u8>>> {
    root.read_dir(dir.to_path())?
        .map(|entry| Ok(entry?.file_name().into_encoded_bytes()))
        .collect()
}

/// Makes a folder, and those above it, in place of whatever else is there.
pub(super) fn make_dir(root: &Dir, path: &TreePath) -> io::Result<()> {
    for dir in path
        .parents()
        .iter()
        .chain([path])
        .filter(|dir| !dir.is_root())
    {
        match look(root, &dir.to_path())? {
            Some(found) if found.is_dir() => continue,
            Some(_) => root.remove_file(dir.to_path())?,
            None => {}
        }
        root.create_dir(dir.to_path())?;
    }
    Ok(())
}

pub(super) fn set_mode(root: &Dir, path: &TreePath, mode: u32) -> io::Result<()> {
    let place = place(path);
    root.set_permissions(
        &place,
        sys::with_permission_bits(root.metadata(&place)?.permissions(), mode),
    )
}

/// The folder in which a file or a symlink is to go, with any folder of that name removed.
fn clear_place(root: &Dir, path: &TreePath) -> io::Result<Dir> {
    let (parent, _) = path.split_last().ok_or(io::ErrorKind::IsADirectory)?;
    make_dir(root, &parent)?;
    if look(root, &path.to_path())?.is_some_and(|found| found.is_dir()) {
        root.remove_dir_all(path.to_path())?;
    }
    root.open_dir(place(&parent))
}

pub(super) fn write_file(root: &Dir, path: &TreePath, bytes: &[u8], mode: u32) -> io::Result<()> {
    let dir = clear_place(root, path)?;
    let mut file = TempFile::new(&dir)?;
    let permissions = sys::with_permission_bits(file.as_file().metadata()?.permissions(), mode);
    file.as_file().set_permissions(permissions)?;
    file.write_all(bytes)?;
    file.replace(path.to_path().file_name().unwrap_or_default())
}

pub(super) fn write_link(root: &Dir, path: &TreePath, target: &[u8]) -> io::Result<()> {
    clear_place(root, path)?;
    if_there(root.remove_file(path.to_path()))?;
    sys::symlink_in(root, &sys::path_from_bytes(target), &path.to_path())
}

/// Removes a file, or a folder if it is empty. What someone has put there since stays.
pub(super) fn remove(root: &Dir, path: &TreePath) -> io::Result<()> {
    match look(root, &path.to_path())? {
        Some(found) if found.is_dir() => match root.remove_dir(path.to_path()) {
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
            removed => removed,
        },
        Some(_) => root.remove_file(path.to_path()),
        None => Ok(()),
    }
}
