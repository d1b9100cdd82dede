//! Which of the files beneath a folder a command reaches.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use interlock_host::places::uri_under;

use super::LinePattern;
use crate::site::Site;

/// The most directory entries that are looked at beneath one folder.
pub(crate) const MOST_ENTRIES: usize = 30_000;
/// The most bytes of a file that are searched.
const MOST_SEARCHED: u64 = 8 << 20;

/// Which files a walk through a folder leaves out, by their names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Filter {
    pub skips_hidden: bool,
    pub skips_ignored: bool,
    /// Globs of files and folders. One matches the end of a path.
    pub excluded: Vec<String>,
    /// Globs of files. If there are any, other files are left out.
    pub included: Vec<String>,
}

/// What `grep` has asked of each file in a list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sieve {
    pub names: Vec<LinePattern>,
    pub contents: Vec<LinePattern>,
}

/// Files that a command picks out of a folder. They are looked for only where a rule would stop it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Selection {
    pub filter: Filter,
    /// If only tracked files count, the pathspecs that they match, from the folder.
    pub pathspecs: Option<Vec<String>>,
    /// The folder as the command prints it.
    pub shown: PathBuf,
    pub sieve: Sieve,
}

/// Whether a glob matches the end of a path, or `None` if it is no glob.
fn matches_end(glob: &str, path: &Path) -> Option<bool> {
    let options = glob::MatchOptions {
        require_literal_separator: true,
        ..glob::MatchOptions::new()
    };
    let glob = glob.trim_start_matches("./").trim_matches('/');
    Some(
        glob::Pattern::new(&format!("**/{glob}"))
            .ok()?
            .matches_path_with(path, options),
    )
}

impl Filter {
    /// Whether a walk from `folder` leaves out a path beneath it.
    pub fn skips(&self, site: &Site, folder: &Path, path: &Path, is_folder: bool) -> bool {
        // A glob is written from the working directory.
        let base = if folder.starts_with(&site.cwd) {
            &site.cwd
        } else {
            folder
        };
        let matches =
            |glob: &str, path: &Path| matches_end(glob, path.strip_prefix(base).unwrap_or(path));
        let is_hidden = |step: &Path| {
            step.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let is_excluded = |step: &Path| {
            self.excluded
                .iter()
                .any(|glob| matches(glob.trim_end_matches("/**"), step) == Some(true))
        };
        let is_included = || {
            self.included.is_empty()
                || self
                    .included
                    .iter()
                    .any(|glob| matches(glob, path) != Some(false))
        };

        let mut steps = path.ancestors().take_while(|step| *step != folder);
        steps.any(|step| self.skips_hidden && is_hidden(step) || is_excluded(step))
            || !is_folder && !is_included()
            || self.skips_ignored && is_ignored(site, path, is_folder)
    }

    /// Whether a search of `folder` skips a path, or every file in it.
    pub fn reads_nothing_of(
        &self,
        site: &Site,
        folder: &Path,
        path: &Path,
        is_folder: bool,
    ) -> bool {
        const MOST_CHECKED: usize = 2_000;
        let is_skipped = |(count, entry): (usize, walkdir::Result<walkdir::DirEntry>)| {
            let skips = |entry: walkdir::DirEntry| {
                entry.file_type().is_dir() || self.skips(site, folder, entry.path(), false)
            };
            count < MOST_CHECKED && entry.is_ok_and(skips)
        };
        self.skips(site, folder, path, is_folder)
            || is_folder
                && !self.included.is_empty()
                && walkdir::WalkDir::new(path)
                    .into_iter()
                    .enumerate()
                    .all(is_skipped)
    }
}

impl Sieve {
    pub fn keeps_name(&self, shown: &str) -> bool {
        self.names.iter().all(|pattern| pattern.matches(shown))
    }

    /// A file that the actor may not read is taken to match.
    pub fn keeps_content(&self, file: &Path, may_read: impl Fn(&Path) -> bool) -> bool {
        self.contents.is_empty()
            || !may_read(file)
            || start_of(file)
                .is_some_and(|text| self.contents.iter().all(|pattern| pattern.matches(&text)))
    }
}

impl Selection {
    /// Whether it is tracked files that are asked for by name, and not all of them, or all but some.
    pub fn names_tracked_files(&self) -> bool {
        let Some(pathspecs) = &self.pathspecs else {
            return false;
        };
        !pathspecs.is_empty() && pathspecs.iter().all(|pathspec| pathspec != "*")
            || self
                .sieve
                .names
                .iter()
                .any(|pattern| !pattern.is_inverted())
    }

    /// Its files at or beneath some places in its folder. Their content is not looked at.
    pub fn files(&self, site: &Site, folder: &Path, places: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let mut files: Vec<_> = match &self.pathspecs {
            Some(pathspecs) => {
                let Ok(pathspec) = git2::Pathspec::new(pathspecs) else {
                    return Vec::new();
                };
                let asked = tracked(site, folder).into_iter();
                asked
                    .filter(|file| pathspec.matches_path(file, git2::PathspecFlags::DEFAULT))
                    .map(|file| folder.join(file))
                    .filter(|file| file.ancestors().any(|above| places.contains(above)))
                    .filter(|file| !self.filter.skips(site, folder, file, false))
                    .collect()
            }
            None => places
                .iter()
                .flat_map(|place| self.walk(site, folder, place))
                .collect(),
        };
        files.retain(|file| {
            let shown: PathBuf = self
                .shown
                .iter()
                .chain(file.strip_prefix(folder).unwrap_or(file))
                .collect();
            self.sieve.keeps_name(&shown.to_string_lossy())
        });
        files
    }

    fn walk(&self, site: &Site, folder: &Path, start: &Path) -> impl Iterator<Item = PathBuf> {
        // Git's sample hooks hold most common words, and are nobody's work.
        let is_reached = move |entry: &walkdir::DirEntry| {
            !entry.path().iter().any(|name| name == ".git")
                && !self
                    .filter
                    .skips(site, folder, entry.path(), entry.file_type().is_dir())
        };
        let entries = walkdir::WalkDir::new(start)
            .into_iter()
            .filter_entry(is_reached)
            .take(MOST_ENTRIES)
            .flatten();
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(walkdir::DirEntry::into_path)
    }
}

/// The text of a regular file, up to a limit.
pub(crate) fn start_of(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for a writer.
    let opened = std::fs::File::open(Some(file).filter(|file| file.is_file())?).ok()?;
    opened.take(MOST_SEARCHED).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The tracked files beneath a folder, from there.
pub(crate) fn tracked(site: &Site, folder: &Path) -> Vec<PathBuf> {
    let Some(Ok(repo)) = site.repo(folder) else {
        return Vec::new();
    };
    let (Ok(index), Ok(start)) = (repo.library().index(), folder.strip_prefix(repo.root())) else {
        return Vec::new();
    };
    let prefix = uri_under("", start, true);
    let Ok(first) = index.find_prefix(prefix.as_str()) else {
        return Vec::new();
    };
    let entries = (first..).map_while(|at| index.get(at));
    entries
        .map_while(|entry| {
            Some(
                String::from_utf8_lossy(&entry.path)
                    .strip_prefix(&prefix)?
                    .into(),
            )
        })
        .collect()
}

fn is_ignored(site: &Site, path: &Path, is_folder: bool) -> bool {
    let Some(Ok(repo)) = site.repo(path) else {
        return false;
    };
    let Ok(inner) = path.strip_prefix(repo.root()) else {
        return false;
    };
    !inner.as_os_str().is_empty()
        && repo
            .library()
            .is_path_ignored(uri_under("", inner, is_folder))
            .unwrap_or(false)
}
