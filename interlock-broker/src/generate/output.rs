//! The paths that a generator makes, and what is at them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use interlock_host::files::{FileError, IoContext};
use interlock_host::paths::PathKind;
use interlock_host::places::uri_under;
use interlock_host::{project, sys};
use interlock_ir::{Domain, Effect, Hash, Operation, Pattern, Policy, Rule, View, uri};
use interlock_sandbox::outermost;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::error::GenerateError;
use crate::publish::hash_file;

/// What matters about a generated file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) hash: Hash,
    pub(crate) is_executable: bool,
    pub(crate) is_symlink: bool,
}

impl Content {
    fn of(entry: &DirEntry) -> Result<Self, GenerateError> {
        let path = entry.path();
        if entry.path_is_symlink() {
            let target = path.read_link().doing("read", path)?;
            let hash = Hash::of(target.as_os_str().as_encoded_bytes());
            return Ok(Self {
                hash,
                is_executable: false,
                is_symlink: true,
            });
        }
        let is_executable = sys::is_executable(&entry.metadata().doing("read", path)?);
        Ok(Self {
            hash: hash_file(path)?,
            is_executable,
            is_symlink: false,
        })
    }
}

/// Files by their paths from the root.
pub(crate) type Files = BTreeMap<PathBuf, Content>;

/// Whether an entry holds no generated code of the project's, and is too large or too important to copy.
pub(super) fn is_foreign(path: &Path, kind: PathKind) -> bool {
    let is_named = [".git", "node_modules", project::DIR]
        .iter()
        .any(|name| path.ends_with(name));
    is_named || kind == PathKind::Dir && path.join("CACHEDIR.TAG").exists()
}

/// Each rule that publishes a command's output, with that command.
pub(crate) fn generating_rules(policy: &Policy) -> impl Iterator<Item = (&Rule, &str)> {
    let publishes = |rule: &&Rule| {
        rule.effect == Effect::Allow
            && !rule.monitor
            && rule.operations.contains(Operation::Publish)
    };
    policy
        .rules()
        .iter()
        .filter(publishes)
        .filter_map(|rule| Some((rule, rule.generator()?)))
}

/// The paths that a command makes: each pattern, less the exceptions of its rule.
pub(crate) struct Output<'p>(Vec<(&'p Rule, &'p Pattern)>);

impl<'p> Output<'p> {
    pub(super) fn of(rules: impl Iterator<Item = &'p Rule>) -> Self {
        let mut patterns = Vec::new();
        for rule in rules {
            for pattern in rule.patterns_for(View::Full, Operation::Publish) {
                if pattern.root().is_none_or(|root| root == uri::REPO) {
                    patterns.push((rule, pattern));
                }
            }
        }
        Self(patterns)
    }

    /// What all of a policy's generators make.
    pub(crate) fn of_all(policy: &'p Policy) -> Self {
        Self::of(generating_rules(policy).map(|(rule, _)| rule))
    }

    pub(crate) fn contains(&self, relative: &Path) -> bool {
        let uri = uri_under(uri::REPO, relative, PathKind::File);
        self.0
            .iter()
            .any(|(rule, pattern)| pattern.matches(&uri) && !rule.excepts(Domain::Path, &uri))
    }

    /// Whether a path is output, or would be but for an exception. A generator changes neither kind as a side effect.
    pub(super) fn covers(&self, relative: &Path) -> bool {
        let uri = uri_under(uri::REPO, relative, PathKind::File);
        self.0.iter().any(|(_, pattern)| pattern.matches(&uri))
    }

    /// The files and folders that hold all of it, from the root, with none inside another.
    pub(crate) fn tops(&self) -> Vec<PathBuf> {
        outermost(
            self.0
                .iter()
                .map(|(_, pattern)| PathBuf::from_iter(Path::new(pattern.body()).components())),
        )
    }

    /// Its files under a root.
    pub(crate) fn list(&self, root: &Path) -> Result<Files, GenerateError> {
        let is_own = |entry: &DirEntry| {
            entry.depth() == 0 || !is_foreign(entry.path(), PathKind::of(entry.file_type()))
        };
        let mut files = Files::new();
        for top in self.tops() {
            if !exists_directly(root, &top)? {
                continue;
            }
            let start = root.join(&top);
            let walk = WalkDir::new(&start).follow_root_links(false);
            for entry in walk.into_iter().filter_entry(is_own) {
                let entry = entry.doing("read", &start)?;
                let relative = entry
                    .path()
                    .strip_prefix(root)
                    .expect("the walk starts under the root");
                if !entry.file_type().is_dir() && self.contains(relative) {
                    files.insert(relative.to_owned(), Content::of(&entry)?);
                }
            }
        }
        Ok(files)
    }
}

/// Whether something is at a path, with no symlink on the way there.
///
/// A folder that cannot be entered is an error. Taken for empty, it would have every file removed.
fn exists_directly(root: &Path, relative: &Path) -> Result<bool, FileError> {
    if relative
        .ancestors()
        .skip(1)
        .any(|above| root.join(above).is_symlink())
    {
        return Ok(false);
    }
    let path = root.join(relative);
    match path.symlink_metadata() {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(false)
        }
        Err(error) => Err(error).doing("read", path),
    }
}
