//! Which of the files beneath a folder a command reaches.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use interlock_host::git::Pathspecs;
use interlock_host::paths::{PathKind, RealPath};
use walkdir::{DirEntry, WalkDir};

use super::content::{Content, ContentGate};
use super::filter::{CompiledFilter, Filter};
use super::line_pattern::LinePattern;
use crate::site::Site;
use crate::unknown::{MAX_ENTRIES, Unknown};

/// What `grep` has asked of each file in a list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct GrepFilter {
    pub(crate) names: Vec<LinePattern>,
    pub(crate) contents: Vec<LinePattern>,
}

/// Files that a command picks out of a folder. They are looked for only where a rule would stop it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Selection {
    pub(crate) filter: Filter,
    /// If only tracked files count, the pathspecs that they match, from the folder.
    pub(crate) pathspecs: Option<Vec<String>>,
    /// The folder as the command prints it.
    pub(crate) shown: PathBuf,
    pub(crate) grep: GrepFilter,
}

impl GrepFilter {
    pub(crate) fn keeps_name(&self, shown: &str) -> bool {
        self.names.iter().all(|pattern| pattern.matches(shown))
    }

    /// A file whose content may not be known is taken to match.
    pub(crate) fn keeps_content(&self, file: &Path, gate: &dyn ContentGate) -> bool {
        if self.contents.is_empty() {
            return true;
        }
        match gate.content(file) {
            Content::Text(text) => self.contents.iter().all(|pattern| pattern.matches(&text)),
            Content::Absent => false,
            Content::Unknown => true,
        }
    }
}

impl Selection {
    /// Whether it is tracked files that are asked for by name, and not all of them, or all but some.
    pub(crate) fn names_tracked_files(&self) -> bool {
        let Some(pathspecs) = &self.pathspecs else {
            return false;
        };
        let has_narrow_pathspecs =
            !pathspecs.is_empty() && pathspecs.iter().all(|pathspec| pathspec != "*");
        has_narrow_pathspecs || self.grep.names.iter().any(|pattern| !pattern.is_inverted())
    }

    /// Its files in a folder. Their content is not looked at.
    pub(crate) fn files(&self, site: &Site, dir: &RealPath) -> Result<Vec<PathBuf>, Unknown> {
        self.files_within(site, dir, &BTreeSet::from([dir.clone()]))
    }

    /// As [`Self::files`], but only those at or beneath some places in the folder.
    pub(crate) fn files_within(
        &self,
        site: &Site,
        dir: &RealPath,
        places: &BTreeSet<RealPath>,
    ) -> Result<Vec<PathBuf>, Unknown> {
        let filter = self.filter.compile(site, dir);
        let mut files = Vec::new();
        if let Some(pathspecs) = &self.pathspecs {
            let pathspecs = Pathspecs::new(pathspecs)?;
            for relative in tracked_files(site, dir)? {
                let file = dir.join(&relative);
                if file.ancestors().any(|above| places.contains(above))
                    && pathspecs.matches(&relative)
                    && !filter.skips(&file, PathKind::File)
                {
                    files.push(file);
                }
            }
        } else {
            for place in places {
                walk(place, &filter, &mut files)?;
            }
        }
        files.retain(|file| {
            let relative = file.strip_prefix(dir).unwrap_or(file);
            let shown: PathBuf = self.shown.iter().chain(relative).collect();
            self.grep.keeps_name(&shown.to_string_lossy())
        });
        Ok(files)
    }
}

/// Adds the regular files at or beneath a path that the filter lets through.
fn walk(
    start: &Path,
    filter: &CompiledFilter<'_>,
    files: &mut Vec<PathBuf>,
) -> Result<(), Unknown> {
    let is_reached = |entry: &DirEntry| {
        // Git's sample hooks hold most common words, and are nobody's work.
        let is_gits = entry.path().iter().any(|name| name == ".git");
        !is_gits && !filter.skips(entry.path(), PathKind::of(entry.file_type()))
    };
    let entries = WalkDir::new(start).into_iter().filter_entry(is_reached);
    for (count, entry) in entries.enumerate() {
        if count >= MAX_ENTRIES {
            return Err(Unknown::too_many_entries(start));
        }
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) if stops_the_command_too(&error) => {}
            Err(error) => return Err(Unknown::new(error)),
        }
    }
    Ok(())
}

/// The command runs as this user, so it cannot list what is absent or closed to this user either.
fn stops_the_command_too(error: &walkdir::Error) -> bool {
    matches!(
        error.io_error().map(std::io::Error::kind),
        Some(ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied)
    )
}

/// The tracked files beneath a folder, from there. A folder that is in no repository has none.
pub(crate) fn tracked_files(site: &Site, dir: &RealPath) -> Result<Vec<PathBuf>, Unknown> {
    let Some(repo) = site.repo(dir)? else {
        return Ok(Vec::new());
    };
    let Some(start) = dir.relative_to(repo.root()) else {
        let why = format!("{} is outside its repository's work tree", dir.display());
        return Err(Unknown::new(why));
    };
    let mut files = Vec::new();
    for file in repo.tracked_beneath(&start)? {
        files.push(file.strip_prefix(&start).unwrap_or(&file).to_owned());
    }
    Ok(files)
}
