//! The paths that differ between two trees.

use std::cmp::Ordering;

use git2::{Delta, Oid, Tree, TreeEntry};
use interlock_ir::{named_enum, uri};
use rustc_hash::FxHashSet;

use interlock_host::git::Repo;
use crate::{Error, Result};

const FOLDER: i32 = 0o040_000;
pub(super) const PLAIN: i32 = 0o100_644;
pub(super) const EXECUTABLE: i32 = 0o100_755;
/// Deeper than any path that a file system holds.
const DEEPEST: usize = 2_048;

named_enum! {
    /// What happened to a path.
    pub enum ChangeKind {
        /// It is new.
        Added = "added",
        /// Its content changed.
        Modified = "modified",
        /// Only its mode changed.
        Mode = "re-moded",
        /// It is gone.
        Deleted = "deleted",
        /// It is gone, and its content is elsewhere.
        RenamedAway = "renamed-away",
        /// It is new, and its content was elsewhere.
        RenamedHere = "renamed-here",
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Blob {
    pub id: Oid,
    pub mode: i32,
}

pub(super) struct Change {
    pub uri: String,
    pub kind: ChangeKind,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl Blob {
    pub fn is_regular(self) -> bool {
        matches!(self.mode, PLAIN | EXECUTABLE)
    }
}

impl Change {
    pub fn path(&self) -> &str {
        &self.uri[uri::REPO.len()..]
    }

    /// Whether [`Self::path`] is surely its name. Bytes that are not UTF-8 were replaced there.
    pub fn has_exact_name(&self) -> bool {
        !self.uri.contains(char::REPLACEMENT_CHARACTER)
    }

    /// Whether it is now a symlink or a submodule.
    pub fn is_link(&self) -> bool {
        self.new.is_some_and(|new| !new.is_regular())
    }
}

/// The library's own comparison opens every folder. This one skips those with equal ids.
pub(super) fn changes(repo: &Repo, old: &Tree<'_>, new: &Tree<'_>) -> Result<Vec<Change>> {
    let mut found = Vec::new();
    let mut pending = vec![(String::from(uri::REPO), Some(old.id()), Some(new.id()), 0)];
    while let Some((folder, old, new, depth)) = pending.pop() {
        if depth > DEEPEST {
            return Err(Error::Unavailable(format!(
                "the change has folders more than {DEEPEST} deep"
            )));
        }
        let (old, new) = (
            old.map(|id| repo.git.find_tree(id)).transpose()?,
            new.map(|id| repo.git.find_tree(id)).transpose()?,
        );
        let (mut old, mut new) = (
            old.iter().flatten().peekable(),
            new.iter().flatten().peekable(),
        );
        let first_inner = pending.len();
        loop {
            let order = match (old.peek(), new.peek()) {
                (None, None) => break,
                (Some(a), Some(b)) => a.cmp(b),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let (before, after) = (
                old.next_if(|_| order.is_le()),
                new.next_if(|_| order.is_ge()),
            );
            let blob = |entry: &Option<TreeEntry<'_>>| {
                entry.as_ref().map(|entry| Blob {
                    id: entry.id(),
                    mode: entry.filemode(),
                })
            };
            let (old, new) = (blob(&before), blob(&after));
            let Some(entry) = before.or(after).filter(|_| old != new) else {
                continue;
            };
            let uri = [&*folder, &String::from_utf8_lossy(entry.name_bytes())].concat();
            let kind = match (old, new) {
                _ if entry.filemode() == FOLDER => {
                    pending.push((
                        uri + "/",
                        old.map(|tree| tree.id),
                        new.map(|tree| tree.id),
                        depth + 1,
                    ));
                    continue;
                }
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                (Some(old), Some(new)) if old.id == new.id => ChangeKind::Mode,
                _ => ChangeKind::Modified,
            };
            found.push(Change {
                uri,
                kind,
                old,
                new,
            });
        }
        pending[first_inner..].reverse();
    }
    Ok(found)
}

/// Marks the deletes and adds that git would pair as renames.
pub(super) fn mark_renames(
    repo: &Repo,
    old: &Tree<'_>,
    new: &Tree<'_>,
    changes: &mut [Change],
) -> Result<()> {
    let mut diff = repo.git.diff_tree_to_tree(Some(old), Some(new), None)?;
    diff.find_similar(Some(git2::DiffFindOptions::new().renames(true)))?;
    let renames = diff
        .deltas()
        .filter(|delta| delta.status() == Delta::Renamed);
    let paths: FxHashSet<_> = renames
        .flat_map(|delta| [delta.old_file(), delta.new_file()])
        .filter_map(|file| file.path_bytes())
        .map(String::from_utf8_lossy)
        .collect();
    for change in changes
        .iter_mut()
        .filter(|change| paths.contains(change.path()))
    {
        change.kind = if change.new.is_some() {
            ChangeKind::RenamedHere
        } else {
            ChangeKind::RenamedAway
        };
    }
    Ok(())
}
