//! The mounts that a confined command sees.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;

use interlock_host::paths::{AbsPath, PathKind, RealPath};
use interlock_host::programs::SANDBOX_DIRS;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::access::Access;
use crate::options::{Network, Tier};
use crate::plan::NameRules;
use crate::stand_in::Format;

/// One mount, over a path and all beneath it that has no mount of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mount {
    /// What it permits.
    pub access: Access,
    /// Whether the path is a folder.
    pub kind: PathKind,
    /// Whether protection is lost if something outside replaces the path.
    pub is_guard: bool,
}

/// A path that is made for the length of a run, so that it can be mounted.
#[derive(Clone, Debug)]
pub(crate) struct Placeholder {
    pub path: AbsPath,
    /// A file's text, or `None` for a folder.
    pub text: Option<&'static str>,
}

/// Mounts over a read-only view of the host. It serialises as the `plan` of `run --plan --json`.
#[derive(Clone, Debug)]
pub struct MountTable {
    pub(crate) root: RealPath,
    pub(crate) network: Network,
    /// Parents come before children.
    pub(crate) mounts: BTreeMap<AbsPath, Mount>,
    /// Folders that are replaced by empty, private ones.
    pub(crate) private: Vec<RealPath>,
    pub(crate) placeholders: Vec<Placeholder>,
    /// Symlinks on the way to read-only paths. They cannot be mounted, and stop the run if they change.
    pub(crate) watched: Vec<AbsPath>,
    /// Symlinks on the way to hidden paths.
    pub(crate) hidden_links: Vec<AbsPath>,
    /// Hidden paths that do not exist, and are covered if they appear.
    pub(crate) absent: Vec<AbsPath>,
    /// The hidden files that have a stand-in whenever they exist.
    pub(crate) stand_ins: BTreeMap<AbsPath, Format>,
    /// The files that a rule hides, and that the user lets through.
    pub(crate) passed: Vec<AbsPath>,
    pub(crate) sealed: Vec<AbsPath>,
    /// Under the supervisor every mount is read-only, and these say what can be changed all the same.
    pub(crate) supervised: Option<NameRules>,
}

impl MountTable {
    /// Each mount, parents before children.
    pub fn mounts(&self) -> &BTreeMap<AbsPath, Mount> {
        &self.mounts
    }

    /// The folders in which nothing can be added, removed or renamed, for the sake of one file.
    pub fn sealed(&self) -> &[AbsPath] {
        &self.sealed
    }

    /// The hidden files in whose place the command reads a stand-in.
    pub fn stand_ins(&self) -> Vec<&AbsPath> {
        let paths = self.stand_ins.keys();
        paths
            .filter(|path| self.mounts.contains_key(*path))
            .collect()
    }

    /// The files that a rule hides, and that the command reads as they are.
    pub fn passed(&self) -> &[AbsPath] {
        &self.passed
    }

    /// The paths that a mount hides.
    pub(crate) fn hidden(&self) -> impl Iterator<Item = &AbsPath> {
        let hiding = self
            .mounts
            .iter()
            .filter(|(_, mount)| mount.access == Access::Hidden);
        hiding.map(|(path, _)| path)
    }

    /// Whether a mount or a private folder keeps the host's file at this path out of sight.
    pub(super) fn hides(&self, path: &Path) -> bool {
        self.mounted(path)
            .map_or_else(|| self.is_private(path), |access| access == Access::Hidden)
    }

    /// What the command has of the network.
    pub fn network(&self) -> Network {
        self.network
    }

    /// What a confined command can do with the host's file at this real path.
    pub(crate) fn access(&self, path: &Path) -> Access {
        let mounted = match self.mounted(path) {
            Some(access) => access,
            None if self.is_private(path) => Access::Hidden,
            None => Access::ReadOnly,
        };
        match &self.supervised {
            Some(rules) if mounted != Access::Hidden => rules.access(path),
            _ => mounted,
        }
    }

    /// What holds the rules about changing files.
    pub fn tier(&self) -> Tier {
        match self.supervised {
            Some(_) => Tier::Supervisor,
            None => Tier::Mounts,
        }
    }

    /// The places in which the supervisor makes changes. There are none without it.
    pub fn supervised_places(&self) -> Vec<RealPath> {
        (self.supervised.as_ref()).map_or_else(Vec::new, NameRules::writable_places)
    }

    /// The folder inside that holds this program, and whatever a job is supplied with.
    pub(crate) fn own_dir(&self) -> &'static Path {
        // Nothing can be made in the host's read-only root, but `/dev` is always the sandbox's own.
        let [in_run, in_dev] = SANDBOX_DIRS.map(Path::new);
        if self.is_private(in_run) {
            in_run
        } else {
            in_dev
        }
    }

    /// The paths whose protection is lost if something outside replaces or removes them. A hidden one is covered again.
    pub(super) fn guarded(&self) -> impl Iterator<Item = &AbsPath> {
        let is_guard = |mount: &Mount| mount.is_guard && mount.access != Access::Hidden;
        let guards = self.mounts.iter().filter(move |(_, mount)| is_guard(mount));
        guards.map(|(path, _)| path).chain(&self.watched)
    }

    /// The paths that are not mounted, and are looked at instead.
    pub(crate) fn unmounted(&self) -> Vec<&AbsPath> {
        self.watched
            .iter()
            .chain(&self.hidden_links)
            .chain(&self.absent)
            .collect()
    }

    /// The access of the nearest mount at or above a path.
    pub(crate) fn mounted(&self, path: &Path) -> Option<Access> {
        let mount = path.ancestors().find_map(|above| self.mounts.get(above))?;
        Some(mount.access)
    }

    fn is_private(&self, path: &Path) -> bool {
        self.private.iter().any(|dir| path.starts_with(dir))
    }

    /// Whether a path is missing inside only because the folder that holds it is private.
    pub(crate) fn is_out_of_sight(&self, path: &Path) -> bool {
        path.parent().is_some_and(|dir| self.is_private(dir)) && self.mounted(path).is_none()
    }

    /// The mounts strictly beneath a folder.
    pub(crate) fn beneath<'t>(&'t self, dir: &'t Path) -> impl Iterator<Item = &'t Mount> {
        let after = self
            .mounts
            .range::<Path, _>((Bound::Excluded(dir), Bound::Unbounded));
        after
            .take_while(move |(path, _)| path.starts_with(dir))
            .map(|(_, mount)| mount)
    }
}

impl Serialize for Mount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Mount", 3)?;
        fields.serialize_field("access", &self.access)?;
        fields.serialize_field("is_folder", &(self.kind == PathKind::Dir))?;
        fields.serialize_field("is_guard", &self.is_guard)?;
        fields.end()
    }
}

/// JSON cannot hold a name that is not UTF-8.
fn texts<P: AsRef<Path>>(paths: &[P]) -> Vec<Cow<'_, str>> {
    paths
        .iter()
        .map(|path| path.as_ref().to_string_lossy())
        .collect()
}

impl Serialize for MountTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mounts: BTreeMap<_, _> = self
            .mounts
            .iter()
            .map(|(path, mount)| (path.to_string_lossy(), mount))
            .collect();
        let placeholders: Vec<_> = self
            .placeholders
            .iter()
            .map(|made| (made.path.to_string_lossy(), made.text))
            .collect();
        let mut fields = serializer.serialize_struct("MountTable", 11)?;
        fields.serialize_field("tier", &self.tier())?;
        fields.serialize_field("supervised", &texts(&self.supervised_places()))?;
        fields.serialize_field("root", &self.root.to_string_lossy())?;
        fields.serialize_field("mounts", &mounts)?;
        fields.serialize_field("private", &texts(&self.private))?;
        fields.serialize_field("placeholders", &placeholders)?;
        fields.serialize_field("stand_ins", &texts(&self.stand_ins()))?;
        fields.serialize_field("passed_through", &texts(&self.passed))?;
        fields.serialize_field("watched", &texts(&self.unmounted()))?;
        fields.serialize_field("sealed", &texts(&self.sealed))?;
        fields.serialize_field("has_network", &(self.network != Network::Off))?;
        fields.end()
    }
}
