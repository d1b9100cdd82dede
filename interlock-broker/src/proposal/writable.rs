//! What a confined agent can change, and so what a verifier must not rely on.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use interlock_host::paths::RealPath;
use interlock_host::sys;
use interlock_ir::Policy;
use interlock_sandbox::{Access, Confinement};
use walkdir::WalkDir;

use crate::generate::Output;

/// The most symlinks that are followed on the way to one path.
const MAX_SYMLINKS: usize = 40;
/// A search path in which nothing is found. An empty one would mean the current directory.
const NOWHERE: &str = "/dev/null";

pub(super) struct WritablePaths<'a> {
    confinement: &'a Confinement,
    /// It is read-only, but the agent writes the sources that it is made from.
    generated: Output<'a>,
}

impl<'a> WritablePaths<'a> {
    /// Those of an agent in this confinement, whose broker runs this policy's generators.
    pub(super) fn new(confinement: &'a Confinement, policy: &'a Policy) -> Self {
        Self {
            confinement,
            generated: Output::of_all(policy),
        }
    }

    pub(super) fn root(&self) -> &RealPath {
        self.confinement.root()
    }

    /// These folders and then a variable's, less each that the agent can add to.
    pub(super) fn trusted_search_path(&self, variable: &str, mut dirs: Vec<PathBuf>) -> OsString {
        if let Some(inherited) = env::var_os(variable) {
            dirs.extend(env::split_paths(&inherited));
        }
        dirs.retain(|dir| dir.is_absolute() && !self.can_rewrite(dir));
        match env::join_paths(dirs) {
            Ok(joined) if !joined.is_empty() => joined,
            _ => NOWHERE.into(),
        }
    }

    /// Whether the agent can change a path, anything beneath it, or where it leads.
    pub(super) fn can_rewrite(&self, path: &Path) -> bool {
        let real = RealPath::resolve(path);
        self.is_writable(&real)
            || self.confinement.has_writable_beneath(&real)
            || self.can_generate(&real)
            || self.can_redirect(path)
    }

    /// Whether only the command itself could make this path, in a temporary folder of its own.
    pub(super) fn is_made_inside(&self, path: &Path) -> bool {
        !path.exists() && self.confinement.access(&RealPath::resolve(path)) == Access::Hidden
    }

    fn is_writable(&self, real: &Path) -> bool {
        self.confinement.access(real) == Access::Writable
    }

    fn can_generate(&self, real: &RealPath) -> bool {
        let Some(relative) = real.relative_to(self.root()) else {
            return false;
        };
        if real.is_file() {
            return self.generated.contains(&relative);
        }
        let overlaps = |top: &PathBuf| top.starts_with(&relative) || relative.starts_with(top);
        self.generated.tops().iter().any(overlaps)
    }

    /// Whether the agent can make a path lead elsewhere, or it has too many symlinks to tell.
    pub(super) fn can_redirect(&self, path: &Path) -> bool {
        let mut pending = vec![path.to_owned()];
        for _ in 0..MAX_SYMLINKS {
            let Some(next) = pending.pop() else {
                return false;
            };
            for above in next.ancestors() {
                let Some(dir) = above.parent().map(RealPath::resolve) else {
                    continue;
                };
                // `dir/..` is somewhere else once `dir` has been replaced by a symlink.
                if above.ends_with("..") && self.confinement.can_replace(&dir) {
                    return true;
                }
                if let Ok(target) = above.read_link() {
                    if self.is_writable(&dir) {
                        return true;
                    }
                    pending.push(dir.join(target));
                }
            }
        }
        true
    }

    /// Whether a file may have a second name in the work tree, by which the agent can write it.
    pub(super) fn has_writable_link(&self, path: &Path) -> bool {
        // What cannot be reached cannot be run either.
        let Ok(found) = path.metadata() else {
            return false;
        };
        let file = sys::inode(&found);
        if !found.is_file() || file.links < 2 {
            return false;
        }
        let is_writable_name = |entry: walkdir::DirEntry| {
            Ok(sys::inode(&entry.metadata()?).id == file.id && self.is_writable(entry.path()))
        };
        // The other name may be in a folder that cannot be read.
        WalkDir::new(self.root())
            .into_iter()
            .any(|entry| entry.and_then(is_writable_name).unwrap_or(true))
    }
}
