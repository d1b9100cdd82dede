//! What a generator did in its private copy besides making its output.
//!
//! A second confined job repeats those changes in the work tree. So they are judged as the agent's
//! own would be, and the broker lends them none of its authority.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use interlock_host::files::{FileError, IoContext};
use interlock_host::paths::PathKind;
use interlock_host::sys::{self, Inode};
use walkdir::WalkDir;

use super::output::{Output, is_foreign};

/// Enough of an entry to tell whether it has been changed or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp {
    file_type: fs::FileType,
    inode: Inode,
    length: u64,
    changed_at: (i64, i64),
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(found: &Metadata) -> Self {
        Self {
            file_type: found.file_type(),
            inode: sys::inode(found),
            length: found.len(),
            changed_at: sys::changed_at(found),
            modified: found.modified().ok(),
        }
    }
}

/// The entries of a private copy, by their paths from the root.
pub(super) struct Snapshot {
    /// The folders that can hold output.
    dirs: BTreeSet<PathBuf>,
    /// All else. Any other folder is one entry.
    entries: BTreeMap<PathBuf, Stamp>,
}

impl Snapshot {
    /// Of the copy in `dir`.
    pub(super) fn take(dir: &Path, output: &Output<'_>) -> Result<Self, FileError> {
        let tops = output.tops();
        let (mut dirs, mut entries) = (BTreeSet::new(), BTreeMap::new());
        let mut walk = WalkDir::new(dir).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.doing("read", dir)?;
            let relative = entry
                .path()
                .strip_prefix(dir)
                .expect("the walk starts there");
            if entry.file_type().is_dir() {
                if can_hold_output(&tops, relative, entry.path()) {
                    dirs.insert(relative.to_owned());
                    continue;
                }
                walk.skip_current_dir();
            }
            let found = entry.metadata().doing("read", entry.path())?;
            entries.insert(relative.to_owned(), Stamp::of(&found));
        }
        Ok(Self { dirs, entries })
    }

    /// Whether publishing makes or removes this folder along with the output in it.
    fn has_output_in(&self, dir: &Path, output: &Output<'_>) -> bool {
        let from_there = self.entries.range(dir.to_owned()..).map(|(path, _)| path);
        from_there
            .take_while(|path| path.starts_with(dir))
            .any(|path| output.covers(path))
    }
}

/// Whether the folder at `path`, which is `relative` from the root, leads to one of `tops` or lies in one.
pub(super) fn can_hold_output(tops: &[PathBuf], relative: &Path, path: &Path) -> bool {
    tops.iter().any(|top| top.starts_with(relative))
        || tops.iter().any(|top| relative.starts_with(top)) && !is_foreign(path, PathKind::Dir)
}

/// The difference between two snapshots.
#[derive(Default)]
pub(super) struct Changes {
    /// Whether any file of the output was written or removed, even if its bytes are the same.
    pub(super) touches_output: bool,
    removed: Vec<PathBuf>,
    removed_dirs: Vec<PathBuf>,
    made_dirs: Vec<PathBuf>,
    written: Vec<PathBuf>,
}

impl Changes {
    /// `kept` are the entries that stayed the real ones. What happened to those has happened already.
    pub(super) fn between(
        before: &Snapshot,
        after: &Snapshot,
        output: &Output<'_>,
        kept: &[PathBuf],
    ) -> Self {
        let tops = output.tops();
        let is_output = |path: &PathBuf| output.covers(path) || tops.contains(path);
        let mut changes = Self::default();
        for (path, old) in &before.entries {
            if after
                .entries
                .get(path)
                .is_some_and(|new| new == old || new.file_type.is_file() && old.file_type.is_file())
            {
                continue;
            }
            if is_output(path) {
                changes.touches_output = true;
            } else if !kept.contains(path) {
                changes.removed.push(path.clone());
            }
        }
        for (path, new) in &after.entries {
            if before.entries.get(path) == Some(new) {
                continue;
            }
            if is_output(path) {
                changes.touches_output = true;
            } else {
                changes.written.push(path.clone());
            }
        }
        let only_in = |one: &Snapshot, other: &Snapshot| -> Vec<_> {
            let is_own = |dir: &&PathBuf| {
                !tops.iter().any(|top| top.starts_with(dir))
                    && !output.covers(dir)
                    && !one.has_output_in(dir, output)
            };
            one.dirs
                .difference(&other.dirs)
                .filter(is_own)
                .cloned()
                .collect()
        };
        changes.removed_dirs = only_in(before, after);
        changes.made_dirs = only_in(after, before);
        changes
    }

    /// A shell script that repeats, from the root, the changes that are no output. It sees the copy
    /// at `copy`, goes on after a failure, and exits with 1 if there was one.
    pub(super) fn script(&self, copy: &Path) -> Option<Vec<u8>> {
        let lists = [
            &self.removed,
            &self.removed_dirs,
            &self.made_dirs,
            &self.written,
        ];
        if lists.iter().all(|paths| paths.is_empty()) {
            return None;
        }
        let mut script = b"status=0
remove() { rm -f -- \"$1\" || status=1; }
remove_dir() { rmdir -- \"$1\" || status=1; }
make_dir() { [ -d \"$1\" ] || mkdir -p -- \"$1\" || status=1; }
put() { make_dir \"$3\"; cp -RPpfT -- \"$1\" \"$2\" || status=1; }
"
        .to_vec();
        let here = Path::new(".");
        for path in &self.removed {
            add_line(&mut script, "remove", &[path]);
        }
        for dir in self.removed_dirs.iter().rev() {
            add_line(&mut script, "remove_dir", &[dir]);
        }
        for dir in &self.made_dirs {
            add_line(&mut script, "make_dir", &[dir]);
        }
        for path in &self.written {
            let target = here.join(path);
            let dir = target.parent().unwrap_or(here);
            add_line(&mut script, "put", &[&copy.join(path), &target, dir]);
        }
        script.extend(b"exit $status\n");
        Some(script)
    }
}

fn add_line(script: &mut Vec<u8>, function: &str, paths: &[&Path]) {
    script.extend(function.as_bytes());
    for path in paths {
        let quoted = shlex::bytes::try_quote(path.as_os_str().as_encoded_bytes());
        script.push(b' ');
        script.extend(&*quoted.expect("a path from a listing has no zero byte"));
    }
    script.push(b'\n');
}
