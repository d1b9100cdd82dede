//! What one name in a folder has become: a file, a folder, something that is rebuilt, or nothing.

use std::path::Path;

use cap_std::fs::Metadata;
use interlock_host::sys;

use super::files::Bytes;
use super::state::{Entry, Scan};
use crate::checkpoints::baseline::{DirState, Node};
use crate::checkpoints::error::CheckpointError;
use crate::checkpoints::rebuildable::{Sign, has_marker, sign_in_name};
use crate::checkpoints::save_file::{link_version, look};
use crate::checkpoints::stamp::Stamp;
use crate::checkpoints::tree_path::TreePath;
use crate::checkpoints::verify::Stale;
use crate::checkpoints::version::{UnsavedReason, Version};

/// Files over this size are saved last, the smallest first, so that they never crowd source code out.
const LARGE_FILE_BYTES: u64 = 1 << 20;

type Result<T> = std::result::Result<T, CheckpointError>;

impl Scan<'_> {
    /// What one entry of a folder has become. Any change is noted.
    pub(super) fn examine(&mut self, entry: &Entry<'_>, old: Option<Node>) -> Result<Option<Node>> {
        let metadata = match look(entry.dir, &entry.os_name()) {
            Ok(Some(found)) if found.is_dir() || found.is_file() || found.is_symlink() => found,
            // A socket, a pipe or a device holds no work.
            Ok(_) => {
                self.remove(&entry.path, old);
                return Ok(None);
            }
            Err(_) if matches!(old, Some(Node::Dir | Node::Rebuildable)) => return Ok(old),
            Err(_) => {
                let unreadable = Version::Unsaved(UnsavedReason::Unreadable);
                return Ok(Some(self.replace_file(
                    entry,
                    old,
                    None,
                    unreadable,
                    Bytes::Differ,
                )));
            }
        };
        if metadata.is_dir() {
            return Ok(Some(self.examine_dir(entry, &metadata, old)));
        }
        let old = match old {
            Some(Node::File { stamp, .. }) if stamp == Some(Stamp::of(&metadata)) => {
                return Ok(old);
            }
            Some(Node::File { .. }) | None => old,
            Some(Node::Dir | Node::Rebuildable) => {
                self.remove(&entry.path, old);
                None
            }
        };
        let version = if metadata.is_symlink() {
            let Some(link) = link_version(entry.dir, &entry.os_name()) else {
                self.remove(&entry.path, old);
                return Ok(None);
            };
            Some(link)
        } else {
            self.version_without_reading(entry, &metadata, old.as_ref())
        };
        if let Some(version) = version {
            let stamp = self.time.trust(Stamp::of(&metadata));
            return Ok(Some(self.replace_file(
                entry,
                old,
                stamp,
                version,
                Bytes::Differ,
            )));
        }
        if metadata.len() > LARGE_FILE_BYTES {
            self.large_files.push((metadata.len(), entry.path.clone()));
            // Until its turn comes it stays as it was, without a stamp.
            return Ok(Some(match old {
                Some(Node::File { version, .. }) => Node::File {
                    stamp: None,
                    version,
                },
                _ => self.replace_file(
                    entry,
                    None,
                    None,
                    Version::Unsaved(UnsavedReason::OutOfTime),
                    Bytes::Differ,
                ),
            }));
        }
        self.read_and_save(entry, &metadata, old)
    }

    fn examine_dir(&mut self, entry: &Entry<'_>, metadata: &Metadata, old: Option<Node>) -> Node {
        let is_settled = match old {
            Some(Node::Dir) => !self.rejudges_dirs || sign_in_name(entry.name).is_none(),
            Some(Node::Rebuildable) => !self.rejudges_dirs && sign_in_name(entry.name).is_some(),
            Some(Node::File { .. }) | None => false,
        };
        if is_settled && let Some(node) = old {
            return node;
        }
        let was_a_dir = matches!(old, Some(Node::Dir | Node::Rebuildable));
        if self.is_rebuildable(entry) {
            if was_a_dir {
                self.baseline.remove_dirs(&entry.path);
            } else {
                self.remove(&entry.path, old);
            }
            return Node::Rebuildable;
        }
        if matches!(old, Some(Node::Dir)) {
            return Node::Dir;
        }
        let mode = sys::permission_bits(metadata);
        let is_known = entry.is_known && !was_a_dir;
        if !was_a_dir {
            self.remove(&entry.path, old);
        }
        if is_known {
            self.found
                .changes
                .note(entry.path.clone(), None, Some(Version::Dir { mode }));
        }
        self.baseline.dirs.insert(
            entry.path.clone(),
            DirState {
                mode,
                is_known,
                ..DirState::default()
            },
        );
        self.queue.push_back((entry.path.clone(), Stale::Listing));
        Node::Dir
    }

    fn is_rebuildable(&mut self, entry: &Entry<'_>) -> bool {
        let dir = entry.path.under(self.root);
        // Saving the store into itself would never end.
        if self.objects.dir().parent() == Some(Path::new(&dir)) {
            return true;
        }
        let sign = match sign_in_name(entry.name) {
            Some(Sign::Rebuildable) => Sign::Rebuildable,
            _ if has_marker(&dir) => Sign::Rebuildable,
            Some(sign) => sign,
            None => return false,
        };
        self.repos.confirms(self.baseline, &entry.path, sign)
    }

    pub(super) fn remove(&mut self, path: &TreePath, old: Option<Node>) {
        match old {
            Some(Node::File { version, .. }) => self.remove_file(path.clone(), version),
            Some(Node::Dir) => self.remove_dir(path),
            Some(Node::Rebuildable) | None => {}
        }
    }

    fn remove_file(&mut self, path: TreePath, version: Version) {
        if let Version::Saved { size, .. } = version {
            self.used = self.used.saturating_sub(size);
        }
        self.found.changes.note(path, Some(version), None);
    }

    pub(super) fn remove_dir(&mut self, top: &TreePath) {
        self.found.needs_saving = true;
        for (path, state) in self.baseline.remove_dirs(top) {
            for entry in state.entries {
                if let Node::File { version, .. } = entry.node {
                    self.remove_file(path.join(&entry.name), version);
                }
            }
            self.found
                .changes
                .note(path, Some(Version::Dir { mode: state.mode }), None);
        }
    }
}
