//! What a confined agent can change, and so what a verifier must not rely on.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use interlock_ir::Policy;

use crate::generate::Output;
use interlock_host::project::resolve;
use interlock_sandbox::{Access, Plan};
use interlock_host::sys;

/// What a confined agent can change.
pub struct Reach<'a> {
    pub(super) plan: &'a Plan,
    /// It is read-only, but the agent writes the sources that it is made from.
    generated: Output<'a>,
}

impl<'a> Reach<'a> {
    /// The reach of an agent under this plan, whose broker runs this policy's generators.
    pub fn new(plan: &'a Plan, policy: &'a Policy) -> Self {
        Self {
            plan,
            generated: Output::of_all(policy),
        }
    }

    /// A search path without the folders that the agent can add to.
    pub(super) fn trusted_path(
        &self,
        variable: &str,
        more: impl IntoIterator<Item = PathBuf>,
    ) -> OsString {
        let inherited = env::var_os(variable).unwrap_or_default();
        let folders = more.into_iter().chain(env::split_paths(&inherited));
        env::join_paths(folders.filter(|folder| folder.is_absolute() && !self.can_rewrite(folder)))
            .unwrap_or_default()
    }

    /// Whether the agent can change a path, anything beneath it, or any symlink on the way to it.
    pub(super) fn can_rewrite(&self, path: &Path) -> bool {
        let real = resolve(path);
        self.is_writable(&real)
            || self
                .plan
                .beneath(&real)
                .any(|(_, mount)| mount.access == Access::Writable)
            || self.can_generate(&real)
            || self.can_redirect(path)
    }

    fn is_writable(&self, real: &Path) -> bool {
        self.plan.access(real) == Access::Writable
    }

    fn can_generate(&self, real: &Path) -> bool {
        let Ok(relative) = real.strip_prefix(&self.plan.root) else {
            return false;
        };
        if real.is_file() {
            return self.generated.contains(relative);
        }
        self.generated
            .tops()
            .iter()
            .any(|top| top.starts_with(relative) || relative.starts_with(top))
    }

    /// Whether a symlink on the way lies in a writable folder, or there are too many to tell.
    fn can_redirect(&self, path: &Path) -> bool {
        const MOST_LINKS: usize = 40;
        let mut pending = vec![path.to_owned()];
        for _ in 0..MOST_LINKS {
            let Some(next) = pending.pop() else {
                return false;
            };
            for (link, target) in next
                .ancestors()
                .filter_map(|above| Some((above, above.read_link().ok()?)))
            {
                let folder = resolve(&link.with_file_name(""));
                if self.is_writable(&folder) {
                    return true;
                }
                pending.push(folder.join(target));
            }
        }
        true
    }

    /// Whether a file has a second name in the work tree, by which the agent can write it.
    pub(super) fn has_writable_link(&self, path: &Path) -> bool {
        let Some(file) = path
            .metadata()
            .ok()
            .filter(|found| found.is_file())
            .map(|found| sys::inode(&found))
        else {
            return false;
        };
        let is_same = |entry: &walkdir::DirEntry| {
            entry
                .metadata()
                .is_ok_and(|found| sys::inode(&found).id == file.id)
        };
        let mut names = walkdir::WalkDir::new(&self.plan.root)
            .into_iter()
            .flatten()
            .filter(is_same);
        file.links > 1 && names.any(|name| self.is_writable(name.path()))
    }
}
