//! What a confined command sees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::INSIDE;
use interlock_host::project;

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
    /// The files that the policies were read from.
    #[serde(skip)]
    pub(super) policy_files: Vec<PathBuf>,
    /// Whether the network is shared with the host.
    pub has_network: bool,
}

impl Plan {
    /// What a confined command can do with the host's file at this real path.
    pub fn access(&self, path: &Path) -> Access {
        self.mounted(path).unwrap_or(if self.is_private(path) {
            Access::Hidden
        } else {
            Access::ReadOnly
        })
    }

    /// The folder inside the sandbox that holds the socket, the program and the candidate.
    pub fn own_folder(&self) -> &'static Path {
        // Nothing can be made in the host's read-only root, but `/dev` is always the sandbox's own.
        let usual = Path::new(INSIDE);
        if self.is_private(usual) {
            usual
        } else {
            Path::new("/dev/interlock")
        }
    }

    /// Whether a policy is read from this path or built from it, so that the broker must never replace it.
    pub(crate) fn is_policy(&self, path: &Path) -> bool {
        let is_in_crate = || path.starts_with(self.root.join(project::CRATE));
        self.policy_files.iter().any(|file| file == path)
            || is_in_crate() && project::policy_crate(&self.root).is_some()
    }

    /// The paths whose protection is lost if something outside replaces, removes or makes them.
    pub(super) fn guarded(&self) -> impl Iterator<Item = &Path> {
        let mounted = self
            .mounts
            .iter()
            .filter(|(_, mount)| mount.is_guard)
            .map(|(path, _)| path);
        mounted.chain(&self.watched).map(PathBuf::as_path)
    }

    pub(super) fn mounted(&self, path: &Path) -> Option<Access> {
        path.ancestors()
            .find_map(|above| self.mounts.get(above))
            .map(|mount| mount.access)
    }

    pub(super) fn is_private(&self, path: &Path) -> bool {
        self.private.iter().any(|folder| path.starts_with(folder))
    }

    /// Whether a path is missing inside only because the folder that holds it is private.
    pub(crate) fn is_out_of_sight(&self, path: &Path) -> bool {
        path.parent().is_some_and(|folder| self.is_private(folder)) && self.mounted(path).is_none()
    }

    /// The mounts strictly beneath a folder.
    pub(crate) fn beneath<'p>(
        &'p self,
        folder: &'p Path,
    ) -> impl Iterator<Item = (&'p PathBuf, &'p Mount)> {
        let after = self.mounts.range::<Path, _>((
            std::ops::Bound::Excluded(folder),
            std::ops::Bound::Unbounded,
        ));
        after.take_while(move |(path, _)| path.starts_with(folder))
    }
}
