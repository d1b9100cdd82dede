//! Which of the files that a search reads are checked for secrets beforehand.
//!
//! A search may read a million files, and a verdict must come at once. So a small folder is checked
//! whole, and a large one where settings are usually kept.

use std::path::{Path, PathBuf};

use interlock_host::paths::{PathKind, RealPath};
use interlock_shell::getopt::lists;
use walkdir::{DirEntry, WalkDir};

use super::filter::{CompiledFilter, Filter};
use crate::site::Site;
use crate::unknown::{MAX_ENTRIES, Unknown};

/// The most files of which every one is checked.
const MAX_FILES: usize = 1_000;
/// How deep settings are looked for in a folder with more files than that.
const SETTINGS_DEPTH: usize = 3;
/// A larger file is data, unless its name is that of settings.
const MAX_SOURCE_BYTES: u64 = 1 << 20;
/// Folders of other people's code, and of what is built.
const FOREIGN_DIRS: &str =
    ".git node_modules target vendor venv .venv site-packages __pycache__ .tox .next .cache";
const SETTINGS_EXTENSIONS: &str =
    "env json yml yaml toml ini cfg conf properties tfvars tfstate pem key";
const SETTINGS_WORDS: [&str; 4] = ["secret", "credential", "settings", "config"];

/// The files to check, of those that a search of this file or folder reads.
pub(crate) fn searched_files(
    site: &Site,
    start: &Path,
    filter: &Filter,
) -> Result<Vec<PathBuf>, Unknown> {
    if !start.is_dir() {
        return Ok(vec![start.into()]);
    }
    let start = RealPath::resolve(start);
    let filter = filter.compile(site, &start);
    let mut files: Vec<_> = walk(&start, &filter, usize::MAX)
        .take(MAX_FILES + 1)
        .collect();
    if files.len() > MAX_FILES {
        let mut near_top = walk(&start, &filter, SETTINGS_DEPTH);
        files = near_top.by_ref().take(MAX_ENTRIES).collect();
        if near_top.next().is_some() {
            return Err(Unknown::too_many_entries(&start));
        }
        files.retain(|file| holds_settings(file));
    }
    Ok(files_to_check(files))
}

/// The files to check, of a list that a command reads.
pub(crate) fn files_to_check(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let is_short = files.len() <= MAX_FILES;
    files.retain(|file| {
        let is_small = || {
            file.metadata()
                .is_ok_and(|found| found.len() <= MAX_SOURCE_BYTES)
        };
        holds_settings(file) || is_short && is_small()
    });
    files
}

fn walk(start: &Path, filter: &CompiledFilter<'_>, depth: usize) -> impl Iterator<Item = PathBuf> {
    let is_reached = |entry: &DirEntry| {
        let kind = PathKind::of(entry.file_type());
        let is_foreign =
            kind == PathKind::Dir && lists(FOREIGN_DIRS, &entry.file_name().to_string_lossy());
        entry.depth() == 0 || !is_foreign && !filter.skips(entry.path(), kind)
    };
    let entries = WalkDir::new(start).max_depth(depth).into_iter();
    // What this user cannot list is out of the search's reach too.
    entries
        .filter_entry(is_reached)
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(DirEntry::into_path)
}

fn holds_settings(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let name = name.to_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    name.starts_with('.')
        || lists(SETTINGS_EXTENSIONS, extension)
        || SETTINGS_WORDS.iter().any(|word| name.contains(word))
}
