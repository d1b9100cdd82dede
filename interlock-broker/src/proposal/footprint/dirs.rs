//! The folders that a shell may be in. A `cd` may fail, or may not be reached.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::value::Value;

/// How many folders the shell may be in at one point.
const MAX_DIRS: usize = 16;

/// Where the shell may be.
#[derive(Clone)]
pub(super) enum Dirs {
    /// Never empty.
    OneOf(BTreeSet<PathBuf>),
    Anywhere,
}

impl Dirs {
    pub(super) fn or(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::OneOf(these), Self::OneOf(those)) if these.union(those).count() <= MAX_DIRS => {
                Self::OneOf(these | those)
            }
            _ => Self::Anywhere,
        }
    }

    pub(super) fn only(&self) -> Option<&Path> {
        match self {
            Self::OneOf(dirs) if dirs.len() == 1 => dirs.first().map(PathBuf::as_path),
            _ => None,
        }
    }

    /// Each path that a word may name, unless that is not known.
    pub(super) fn locate(&self, written: &str) -> Option<BTreeSet<PathBuf>> {
        let from = |dir: &Path| dir.join(written).components().collect();
        match self {
            _ if written.starts_with('/') => Some([from(Path::new("/"))].into()),
            Self::OneOf(dirs) => Some(dirs.iter().map(|dir| from(dir)).collect()),
            Self::Anywhere => None,
        }
    }

    pub(super) fn enter(&self, dir: &Value) -> Self {
        dir.known()
            .and_then(|dir| self.locate(dir))
            .map_or(Self::Anywhere, Self::OneOf)
    }
}

/// Where the shell may be after a statement.
pub(super) struct After {
    pub(super) success: Dirs,
    pub(super) failure: Dirs,
}

impl After {
    pub(super) fn either_way(dirs: Dirs) -> Self {
        Self {
            success: dirs.clone(),
            failure: dirs,
        }
    }

    pub(super) fn any(&self) -> Dirs {
        self.success.or(&self.failure)
    }
}
