//! What a confined command sees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

/// What a confined command can do with a path, in rising strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// Anything.
    Writable,
    /// Read it.
    ReadOnly,
    /// Nothing.
    Hidden,
}

/// One mount, over a path and all beneath it that has no mount of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mount {
    /// What it permits.
    pub access: Access,
    /// Whether the path is a folder.
    pub is_folder: bool,
    /// Whether protection is lost if something outside replaces the path.
    pub is_guard: bool,
}

/// Mounts over a read-only view of the host.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Plan {
    /// The work tree.
    pub root: PathBuf,
    /// Each mount, parents before children.
    pub mounts: BTreeMap<PathBuf, Mount>,
    /// Folders that are replaced by empty, private ones.
    pub private: Vec<PathBuf>,
    /// Paths to make for the length of the run, so that they can be mounted: folders, or files with this text.
    pub stand_ins: Vec<(PathBuf, Option<&'static str>)>,
    /// Paths that cannot be mounted, and stop the run if they appear or change.
    pub watched: Vec<PathBuf>,
    /// Folders in which nothing can be added, removed or renamed, for the sake of one file.
    pub sealed: Vec<PathBuf>,
    /// Files that no proposal may replace.
    #[serde(skip)]
    pub policy_files: Vec<PathBuf>,
    /// Whether the network is shared with the host.
    pub has_network: bool,
    /// The bubblewrap to run, which no confined command can change.
    #[serde(skip)]
    pub program: PathBuf,
}

impl Plan {
    /// What a confined command can do with the host's file at this real path.
    pub fn access(&self, path: &Path) -> Access {
        self.mounted(path).unwrap_or(if self.is_private(path) { Access::Hidden } else { Access::ReadOnly })
    }

    pub(super) fn mounted(&self, path: &Path) -> Option<Access> {
        path.ancestors().find_map(|above| self.mounts.get(above)).map(|mount| mount.access)
    }

    pub(super) fn is_private(&self, path: &Path) -> bool {
        self.private.iter().any(|folder| path.starts_with(folder))
    }

    /// Whether a path is missing inside only because the folder that holds it is private.
    pub(crate) fn is_out_of_sight(&self, path: &Path) -> bool {
        path.parent().is_some_and(|folder| self.is_private(folder)) && self.mounted(path).is_none()
    }

    /// The mounts strictly beneath a folder.
    pub(crate) fn beneath<'p>(&'p self, folder: &'p Path) -> impl Iterator<Item = (&'p PathBuf, &'p Mount)> {
        let after = self.mounts.range::<Path, _>((std::ops::Bound::Excluded(folder), std::ops::Bound::Unbounded));
        after.take_while(move |(path, _)| path.starts_with(folder))
    }
}
