//! A file's new version: left to git, saved, or beyond a limit.

use cap_std::fs::{Dir, Metadata};
use interlock_host::sys;

use super::state::{Entry, Scan};
use crate::checkpoints::baseline::Node;
use crate::checkpoints::error::CheckpointError;
use crate::checkpoints::objects::ContentId;
use crate::checkpoints::save_file::{look, read_file};
use crate::checkpoints::stamp::Stamp;
use crate::checkpoints::verify::open_dir;
use crate::checkpoints::version::{UnsavedReason, Version};

type Result<T> = std::result::Result<T, CheckpointError>;

/// Whether two versions that are not equal hold the same bytes all the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bytes {
    Same,
    Differ,
}

impl Scan<'_> {
    pub(super) fn version_without_reading(
        &mut self,
        entry: &Entry<'_>,
        metadata: &Metadata,
        old: Option<&Node>,
    ) -> Option<Version> {
        // Only reading shows whether a saved file has changed, or has just been committed as it was.
        let was_saved = matches!(
            old,
            Some(Node::File {
                version: Version::Saved { .. },
                ..
            })
        );
        if !was_saved
            && let Some(stamp) = self.time.trust(Stamp::of(metadata))
            && let Some(blob) = self.repos.blob_with_stamp(&entry.path, stamp)
        {
            return Some(Version::Committed {
                blob,
                mode: sys::permission_bits(metadata),
                size: metadata.len(),
            });
        }
        (metadata.len() > self.limits.file_bytes)
            .then_some(Version::Unsaved(UnsavedReason::TooLarge))
    }

    /// The file's new node, or `None` if it has gone since it was looked at.
    pub(super) fn read_and_save(
        &mut self,
        entry: &Entry<'_>,
        metadata: &Metadata,
        old: Option<Node>,
    ) -> Result<Option<Node>> {
        let stamp = self.time.trust(Stamp::of(metadata));
        let earlier = match &old {
            Some(Node::File { version, .. }) => Some(version),
            _ => None,
        };
        let freed = match earlier {
            Some(Version::Saved { size, .. }) => *size,
            _ => 0,
        };
        if self.used.saturating_sub(freed) + metadata.len() > self.limits.tree_bytes {
            // Without a stamp it is tried again, when there may be room.
            return Ok(Some(self.replace_file(
                entry,
                old,
                None,
                Version::Unsaved(UnsavedReason::NoRoom),
                Bytes::Differ,
            )));
        }
        let bytes = match read_file(
            entry.dir,
            &entry.os_name(),
            metadata.len(),
            self.limits.file_bytes,
        ) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => {
                self.remove(&entry.path, old);
                return Ok(None);
            }
            Err(reason) => {
                return Ok(Some(self.replace_file(
                    entry,
                    old,
                    stamp,
                    Version::Unsaved(reason),
                    Bytes::Differ,
                )));
            }
        };

        let mode = sys::permission_bits(metadata);
        let size = bytes.len() as u64;
        let version = match self
            .repos
            .blob_with_bytes(self.baseline, &entry.path, earlier, &bytes)
        {
            Some(blob) => Version::Committed { blob, mode, size },
            None => Version::Saved {
                content: self.objects.put(&bytes)?,
                mode,
                size,
            },
        };
        // The same bytes can pass from a commit's keeping to the store's, or back.
        let is_same = match (earlier, &version) {
            (
                Some(Version::Saved {
                    content, mode: was, ..
                }),
                Version::Committed { .. },
            ) => *was == mode && *content == ContentId::of(&bytes),
            (
                Some(Version::Committed {
                    blob,
                    mode: was,
                    size: length,
                }),
                Version::Saved { .. },
            ) => *was == mode && *length == size && blob.is_id_of_blob(&bytes),
            _ => false,
        };
        Ok(Some(self.replace_file(
            entry,
            old,
            stamp,
            version,
            if is_same { Bytes::Same } else { Bytes::Differ },
        )))
    }

    /// The node for a file's new version. It notes the change, if there is one.
    pub(super) fn replace_file(
        &mut self,
        entry: &Entry<'_>,
        old: Option<Node>,
        stamp: Option<Stamp>,
        version: Version,
        bytes: Bytes,
    ) -> Node {
        let (old_stamp, before) = match old {
            Some(Node::File { stamp, version }) => (stamp, Some(version)),
            _ => (None, None),
        };
        if let Some(Version::Saved { size, .. }) = before {
            self.used = self.used.saturating_sub(size);
        }
        match version {
            Version::Saved { size, .. } => self.used += size,
            Version::Unsaved(_) if before.as_ref() != Some(&version) => {
                self.newly_unsaved.insert(entry.path.clone());
            }
            _ => {}
        }
        let is_change = match &before {
            None => entry.is_known,
            // It is being read for the first time. If it is new, that was noted when it was put off.
            Some(Version::Unsaved(UnsavedReason::OutOfTime)) => {
                self.found.changes.files.contains_key(&entry.path)
            }
            // Only its stamp can show that a file which was never read has changed.
            Some(Version::Unsaved(_)) => old_stamp.is_some(),
            Some(before) => bytes == Bytes::Differ && *before != version,
        };
        if is_change {
            self.found
                .changes
                .note(entry.path.clone(), before, Some(version.clone()));
        }
        Node::File { stamp, version }
    }

    pub(super) fn save_large_files(&mut self, root: &Dir) -> Result<()> {
        let mut files = std::mem::take(&mut self.large_files);
        files.sort_unstable();
        files.dedup();
        for (_, path) in files {
            let Some((parent, name)) = path.split_last() else {
                continue;
            };
            let Some(state) = self.baseline.dirs.get(&parent) else {
                continue;
            };
            let Ok(at) = state.find(name) else { continue };
            let old = state.entries[at].node.clone();
            if self.is_out_of_time() {
                self.note_out_of_time(&path);
                continue;
            }
            // If it has gone meanwhile, the next scan finds that, as it has no stamp.
            let Ok(dir) = open_dir(root, &parent) else {
                continue;
            };
            let entry = Entry {
                dir: &dir,
                name,
                path: path.clone(),
                is_known: true,
            };
            let Ok(Some(metadata)) = look(&dir, &entry.os_name()) else {
                continue;
            };
            let node = self.read_and_save(&entry, &metadata, Some(old))?;
            if let Some(state) = self.baseline.dirs.get_mut(&parent) {
                match node {
                    Some(node) => state.entries[at].node = node,
                    None => _ = state.entries.remove(at),
                }
            }
        }
        Ok(())
    }
}
