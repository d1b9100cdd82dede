//! A work tree as it was last seen.

use std::collections::BTreeMap;
use std::path::PathBuf;

use interlock_host::git::{Head, ObjectId, Stash};
use serde::{Deserialize, Serialize};

use super::objects::ContentId;
use super::stamp::Stamp;
use super::step::Staged;
use super::tree_path::{TreePath, raw_bytes, raw_path};
use super::version::Version;

/// Starts the file. A baseline in any other layout is dropped, and the next scan makes a new one.
const MAGIC: &[u8] = b"interlock baseline 1\n";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Baseline {
    /// Every folder that is scanned. A folder sorts before all that is in it.
    pub(super) dirs: BTreeMap<TreePath, DirState>,
    /// The repositories among them, by their roots.
    pub(super) repos: BTreeMap<TreePath, RepoState>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct DirState {
    /// While this matches, no entry has been added, removed or renamed.
    pub(super) stamp: Option<Stamp>,
    pub(super) mode: u32,
    /// Whether its entries were known before, so that one which turns up is new.
    pub(super) is_known: bool,
    /// Whether the system refused to list it. Its entries are then as they were last seen.
    pub(super) is_unreadable: bool,
    /// In the order of their names.
    pub(super) entries: Vec<DirEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct DirEntry {
    #[serde(with = "raw_bytes")]
    pub(super) name: Vec<u8>,
    pub(super) node: Node,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Node {
    /// A file or a symlink. Without a stamp, the next scan reads it.
    File {
        stamp: Option<Stamp>,
        version: Version,
    },
    /// A folder with a state of its own.
    Dir,
    /// A folder that a tool rebuilds, which is not scanned.
    Rebuildable,
}

/// What a repository had when it was last read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RepoState {
    #[serde(with = "raw_path")]
    pub(super) git_dir: PathBuf,
    /// While all of these match, the rest holds. `None` means that it must be read again.
    pub(super) watched: Option<Vec<Watched>>,
    pub(super) head: Head,
    /// The commit that `head` led to.
    pub(super) head_commit: Option<ObjectId>,
    pub(super) staged: BTreeMap<TreePath, Staged>,
    pub(super) branches: BTreeMap<String, ObjectId>,
    pub(super) stashes: Vec<Stash>,
    /// The unpushed commits, each with its saved copy unless it is too large.
    pub(super) commits: BTreeMap<ObjectId, Option<ContentId>>,
    /// Whether `commits` is complete. Time may have run out.
    pub(super) has_all_commits: bool,
}

/// One of git's files or folders, with its stamp if it exists.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Watched {
    #[serde(with = "raw_path")]
    pub(super) path: PathBuf,
    pub(super) stamp: Option<Stamp>,
}

impl DirState {
    pub(super) fn find(&self, name: &[u8]) -> Result<usize, usize> {
        self.entries
            .binary_search_by(|entry| entry.name.as_slice().cmp(name))
    }

    pub(super) fn versions(&self) -> impl Iterator<Item = (&[u8], &Version)> {
        self.entries.iter().filter_map(|entry| match &entry.node {
            Node::File { version, .. } => Some((entry.name.as_slice(), version)),
            Node::Dir | Node::Rebuildable => None,
        })
    }
}

impl Baseline {
    /// Reads a baseline, or gives `None` for one that is damaged or in another layout.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes.strip_prefix(MAGIC)?).ok()
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let entries: usize = self.dirs.values().map(|dir| dir.entries.len() + 1).sum();
        let mut bytes = Vec::with_capacity(entries * 80);
        bytes.extend_from_slice(MAGIC);
        postcard::to_extend(self, bytes).expect("a vector takes every write")
    }

    /// Takes a version that a file tool has left, so that the next scan does not report it again.
    pub(super) fn adopt(&mut self, path: &TreePath, version: Option<Version>) {
        let Some((dir, name)) = path.split_last() else {
            return;
        };
        let Some(dir) = self.dirs.get_mut(&dir) else {
            return;
        };
        dir.stamp = None;
        let node = version.map(|version| Node::File {
            stamp: None,
            version,
        });
        match (dir.find(name), node) {
            (Ok(at), _) if !matches!(dir.entries[at].node, Node::File { .. }) => {}
            (Ok(at), Some(node)) => dir.entries[at].node = node,
            (Ok(at), None) => {
                dir.entries.remove(at);
            }
            (Err(at), Some(node)) => dir.entries.insert(
                at,
                DirEntry {
                    name: name.into(),
                    node,
                },
            ),
            (Err(_), None) => {}
        }
    }

    /// Each saved file's content and length.
    pub(super) fn saved(&self) -> impl Iterator<Item = (ContentId, u64)> {
        self.dirs
            .values()
            .flat_map(DirState::versions)
            .filter_map(|(_, version)| match version {
                Version::Saved { content, size, .. } => Some((*content, *size)),
                _ => None,
            })
    }

    /// Removes a folder and all folders beneath it, and gives them.
    pub(super) fn remove_dirs(&mut self, top: &TreePath) -> Vec<(TreePath, DirState)> {
        let mut removed = Vec::new();
        let mut pending = vec![top.clone()];
        while let Some(path) = pending.pop() {
            let Some(state) = self.dirs.remove(&path) else {
                continue;
            };
            for entry in &state.entries {
                if matches!(entry.node, Node::Dir) {
                    pending.push(path.join(&entry.name));
                }
            }
            removed.push((path, state));
        }
        removed
    }
}

/// The root of the innermost repository that holds a path, and the path from there.
pub(super) fn repo_of<'p, 'r, T>(
    repos: &'r BTreeMap<TreePath, T>,
    path: &'p TreePath,
) -> Option<(&'r TreePath, &'p [u8])> {
    // An inner root sorts after the outer one.
    repos
        .keys()
        .rev()
        .find_map(|root| Some((root, path.strip(root)?)))
}
