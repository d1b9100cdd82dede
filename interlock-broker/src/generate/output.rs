//! The paths that a generator makes, and what is at them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use interlock_ir::{Hash, Operation, Pattern, Policy, Rule, View, uri};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::recipe::generating_rules;
use interlock_host::places::uri_under;
use crate::publish::hash_file;
use interlock_sandbox::outermost;
use crate::{IoContext, Result, project, sys};

/// What matters about a generated file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    pub hash: Hash,
    pub is_executable: bool,
    pub is_symlink: bool,
}

impl Content {
    fn of(entry: &DirEntry) -> Result<Self> {
        let path = entry.path();
        if entry.path_is_symlink() {
            let hash = Hash::of(
                path.read_link()
                    .doing("read", path)?
                    .as_os_str()
                    .as_encoded_bytes(),
            );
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
pub(super) fn is_foreign(path: &Path, is_folder: bool) -> bool {
    let is_named = [".git", "node_modules", project::FOLDER]
        .iter()
        .any(|name| path.ends_with(name));
    is_named || is_folder && path.join("CACHEDIR.TAG").exists()
}

/// The paths that a command makes.
pub(crate) struct Output<'p>(Vec<&'p Pattern>);

impl<'p> Output<'p> {
    pub(super) fn of(rules: impl Iterator<Item = &'p Rule>) -> Self {
        let patterns = rules.flat_map(|rule| rule.patterns_for(View::Full, Operation::Publish));
        Self(
            patterns
                .filter(|pattern| pattern.root().is_none_or(|root| root == uri::REPO))
                .collect(),
        )
    }

    /// What all of a policy's generators make.
    pub fn of_all(policy: &'p Policy) -> Self {
        Self::of(generating_rules(policy).map(|(rule, _)| rule))
    }

    pub fn contains(&self, relative: &Path) -> bool {
        let uri = uri_under(uri::REPO, relative, false);
        self.0.iter().any(|pattern| pattern.matches(&uri))
    }

    /// The files and folders that hold all of it, from the root, with none inside another.
    pub fn tops(&self) -> Vec<PathBuf> {
        outermost(
            self.0
                .iter()
                .map(|pattern| Path::new(pattern.body()).components().collect()),
        )
    }

    /// Its files under a root.
    pub fn list(&self, root: &Path) -> Result<Files> {
        let is_own = |entry: &DirEntry| {
            entry.depth() == 0 || !is_foreign(entry.path(), entry.file_type().is_dir())
        };
        let mut files = Files::new();
        for top in self.tops() {
            let start = root.join(&top);
            let is_behind_link = top
                .ancestors()
                .skip(1)
                .any(|above| root.join(above).is_symlink());
            if is_behind_link || start.symlink_metadata().is_err() {
                continue;
            }
            for entry in WalkDir::new(&start)
                .follow_root_links(false)
                .into_iter()
                .filter_entry(is_own)
            {
                let entry = entry.doing("read", &start)?;
                let relative = entry.path().strip_prefix(root).unwrap_or(entry.path());
                if !entry.file_type().is_dir() && self.contains(relative) {
                    files.insert(relative.to_owned(), Content::of(&entry)?);
                }
            }
        }
        Ok(files)
    }
}
