//! A tree of files as text to compare.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{lgetxattr, llistxattr};

/// The calls set only times before this one, so a later one is the clock's.
pub(super) const MAX_SET_TIME: i64 = 1_000_000;

/// One line for each entry. Closed files and folders are opened on the way.
pub(super) fn describe(path: &Path) -> String {
    let found = path.symlink_metadata().unwrap();
    let mut text = format!("{path:?} mode {:o} links {}", found.mode(), found.nlink());
    // Writing to a pipe does not move its time on a read-only mount.
    if found.mtime() < MAX_SET_TIME && !found.file_type().is_fifo() {
        write!(text, " time {}.{}", found.mtime(), found.mtime_nsec()).unwrap();
    }
    if found.is_symlink() {
        return format!("{text} to {:?}\n", path.read_link().unwrap());
    }
    fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
    text += &attributes(path);
    if found.is_file() {
        write!(text, " holds {}", fs::read(path).unwrap().escape_ascii()).unwrap();
    }
    text.push('\n');
    if !found.is_dir() {
        // Its other hard links are still to be described.
        fs::set_permissions(path, found.permissions()).unwrap();
        return text;
    }
    let entries = fs::read_dir(path).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    text.extend(paths.iter().map(|path| describe(path)));
    text
}

fn attributes(path: &Path) -> String {
    let mut list = [0; 1 << 10];
    let length = llistxattr(path, &mut list).unwrap();
    let mut described = Vec::new();
    for name in list[..length].split(|byte| *byte == 0) {
        if !name.is_empty() {
            let mut value = [0; 1 << 10];
            let length = lgetxattr(path, name, &mut value).unwrap();
            described.push(format!(
                " {}={}",
                name.escape_ascii(),
                value[..length].escape_ascii()
            ));
        }
    }
    described.sort();
    described.concat()
}
