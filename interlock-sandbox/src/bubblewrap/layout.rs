//! From a plan to the mounts that hold it, or to a refusal. It changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use interlock_host::files::IoContext;
use interlock_host::paths::{AbsPath, PathKind, slashed};

use super::hard_links;
use super::mount_table::{Mount, MountTable, Placeholder};
use crate::access::Access;
use crate::error::{Refusal, SandboxError};
use crate::file_tree::FileKind;
use crate::options::{Purpose, RootSealing, Tier};
use crate::plan::{Cause, PathAccess, Plan};
use crate::stand_in::Format;

/// bubblewrap takes 9,000 arguments, and a mount needs three.
const MAX_MOUNTS: usize = 2_500;

/// The mounts that hold a plan.
pub(crate) fn lay_out(plan: &Plan<'_>) -> Result<MountTable, SandboxError> {
    let options = plan.options();
    let mut layout = Layout {
        plan,
        wanted: plan.paths.clone(),
        to_seal: BTreeSet::new(),
        causes: BTreeMap::new(),
        table: MountTable {
            root: options.root.clone(),
            network: options.network,
            mounts: BTreeMap::new(),
            private: plan.private_dirs().to_vec(),
            placeholders: Vec::new(),
            watched: Vec::new(),
            hidden_links: Vec::new(),
            absent: Vec::new(),
            stand_ins: BTreeMap::new(),
            passed: Vec::new(),
            sealed: Vec::new(),
            supervised: None,
        },
    };
    match options.tier {
        Tier::Supervisor => {
            layout.keep_only_hiding();
            layout.mount()?;
        }
        Tier::Mounts => {
            layout.hold_links()?;
            layout.widen_published_globs()?;
            layout.choose_dirs_to_seal()?;
            layout.seal()?;
            layout.mount()?;
            layout.pin();
        }
    }
    layout.choose_stand_ins()?;
    let needed = layout.table.mounts.len();
    if needed > MAX_MOUNTS {
        return Err(Refusal::TooManyMounts {
            needed,
            max: MAX_MOUNTS,
        }
        .into());
    }
    hard_links::check(&layout.table, &layout.causes, plan.tree())?;
    Ok(layout.table)
}

struct Layout<'p, 'a> {
    plan: &'p Plan<'a>,
    /// The plan's paths, made stricter where a mount cannot hold them exactly.
    wanted: BTreeMap<AbsPath, PathAccess<'a>>,
    to_seal: BTreeSet<AbsPath>,
    /// Why each protected path is so.
    causes: BTreeMap<AbsPath, Cause<'a>>,
    table: MountTable,
}

impl<'a> Layout<'_, 'a> {
    fn want(&mut self, path: AbsPath, wanted: PathAccess<'a>) {
        self.wanted
            .entry(path)
            .or_insert(wanted)
            .keep_stricter(wanted);
    }

    /// Under the supervisor all is read-only, so a mount either hides a path or brings one into sight.
    fn keep_only_hiding(&mut self) {
        for wanted in self.wanted.values_mut() {
            if wanted.access != Access::Hidden {
                *wanted = PathAccess::new(Access::ReadOnly, Cause::Location, wanted.kind);
            }
        }
        for found in &self.plan.links {
            if found.protection.access == Access::Hidden {
                self.table.hidden_links.push(found.link.clone());
            }
        }
    }

    /// A symlink cannot be mounted, so its folder is sealed, or it is watched, or the plan is refused.
    fn hold_links(&mut self) -> Result<(), Refusal> {
        for found in &self.plan.links {
            let dir = found.link.locate("..");
            let protection = found.protection;
            if protection.cause == Cause::BuiltIn && dir != *self.table.root {
                self.to_seal.insert(dir);
            } else if protection.kind == PathKind::Dir || protection.is_published {
                return Err(Refusal::ReplaceableSymlink {
                    path: found.path.to_path_buf(),
                    link: found.link.to_path_buf(),
                });
            } else if protection.access == Access::Hidden {
                self.table.hidden_links.push(found.link.clone());
            } else {
                self.table.watched.push(found.link.clone());
            }
        }
        Ok(())
    }

    /// The broker may publish a name that does not exist yet, and only a read-only folder covers those.
    fn widen_published_globs(&mut self) -> Result<(), Refusal> {
        for glob in &self.plan.published_globs {
            if glob.dir == *self.table.root {
                return Err(Refusal::PublishesAnywhere(glob.rule.id.clone()));
            }
            for (path, inner) in &mut self.wanted {
                if path.starts_with(&glob.dir) {
                    inner.access = inner.access.max(Access::ReadOnly);
                }
            }
            let read_only = PathAccess {
                access: Access::ReadOnly,
                kind: PathKind::Dir,
                ..glob.protection
            };
            self.want(glob.dir.clone(), read_only);
        }
        Ok(())
    }

    /// The folder of each published file is sealed, unless it is protected already.
    fn choose_dirs_to_seal(&mut self) -> Result<(), Refusal> {
        let root = &self.table.root;
        let may_seal_root = self.plan.options().purpose == Purpose::Run(RootSealing::Allowed);
        for (file, wanted) in &self.wanted {
            if !wanted.is_published || wanted.kind == PathKind::Dir {
                continue;
            }
            let dir = file.locate("..");
            let around = match self.wanted.get(&dir) {
                Some(known) => known.access,
                None => self.plan.judge(&dir, PathKind::Dir).access,
            };
            let name = || slashed(file.strip_prefix(root).unwrap_or(file));
            if wanted.access == Access::Hidden && around != Access::Hidden {
                return Err(Refusal::HiddenAndPublished(name()));
            }
            if around != Access::Writable {
                continue;
            }
            if dir == **root && !may_seal_root {
                return Err(Refusal::PublishedAtRoot(name()));
            }
            self.to_seal.insert(dir);
        }
        Ok(())
    }

    /// Makes each chosen folder read-only, and gives its entries back one by one.
    fn seal(&mut self) -> Result<(), SandboxError> {
        for dir in std::mem::take(&mut self.to_seal) {
            let children = match self.plan.tree().children(&dir) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Err(Refusal::Unlistable(dir.into()).into());
                }
                listed => listed.doing("list", &dir)?,
            };
            let is_under_glob = self
                .plan
                .published_globs
                .iter()
                .any(|glob| dir.starts_with(&glob.dir));
            for (name, kind) in children {
                if kind == FileKind::Symlink {
                    continue;
                }
                let path = dir.locate(name);
                let mut wanted = self.plan.judge(&path, kind.into());
                // The command could make a name there that the glob matches.
                if is_under_glob && kind == FileKind::Dir {
                    wanted.access = wanted.access.max(Access::ReadOnly);
                }
                self.want(path, wanted);
            }
            self.want(
                dir.clone(),
                PathAccess::new(Access::ReadOnly, Cause::BuiltIn, PathKind::Dir),
            );
            self.table.sealed.push(dir);
        }
        Ok(())
    }

    /// Mounts each path whose access differs from what it would inherit.
    fn mount(&mut self) -> Result<(), SandboxError> {
        self.pass_through();
        for (
            path,
            PathAccess {
                access,
                cause,
                kind,
                ..
            },
        ) in std::mem::take(&mut self.wanted)
        {
            let inherited = self.table.access(&path);
            let is_private = inherited == Access::Hidden && self.table.mounted(&path).is_none();
            if is_private && !self.plan.is_needed(&path) {
                continue;
            }
            if access != Access::Writable && cause != Cause::Location {
                self.causes.insert(path.clone(), cause);
            }
            if access == inherited {
                continue;
            }
            let exists = self.plan.tree().kind(&path).doing("read", &path)?.is_some();
            if exists || inherited != Access::Hidden && self.add_placeholder(&path, kind)? {
                let is_guard = access > inherited;
                self.table.mounts.insert(
                    path,
                    Mount {
                        access,
                        kind,
                        is_guard,
                    },
                );
            } else if access == Access::Hidden && inherited == Access::ReadOnly {
                // In a folder that it can write, the command could be the one to make it, and then it is no secret.
                self.table.absent.push(path);
            }
        }
        Ok(())
    }

    /// Whether a rule hides a file, and Interlock has no reason of its own to.
    fn is_hidden_by_rule(&self, path: &AbsPath) -> bool {
        let own = self.plan.judge(path, PathKind::File);
        // A file that a hidden symlink leads to is hidden for that name's sake.
        let found = match self.plan.paths.get(path) {
            Some(planned) if own.access != Access::Hidden => *planned,
            _ => own,
        };
        found.access == Access::Hidden && matches!(found.cause, Cause::Rule(_))
    }

    /// Leaves the files that the user named readable.
    fn pass_through(&mut self) {
        let options = self.plan.options();
        for path in &options.passed_files {
            if !self.is_hidden_by_rule(path) {
                continue;
            }
            let cause = match options.tier {
                Tier::Supervisor => Cause::Location,
                Tier::Mounts => self.plan.judge(path, PathKind::File).cause,
            };
            self.wanted.insert(
                path.clone(),
                PathAccess::new(Access::ReadOnly, cause, PathKind::File),
            );
            self.table.passed.push(path.clone());
        }
    }

    /// Notes each hidden file that programs load. One in a hidden folder counts if a symlink leads to it.
    fn choose_stand_ins(&mut self) -> Result<(), SandboxError> {
        let mut paths: Vec<_> = self
            .table
            .hidden()
            .chain(&self.table.absent)
            .cloned()
            .collect();
        for alias in &self.plan.aliases {
            if self.table.hides(&alias.path) && !self.table.hides(&alias.of.locate("..")) {
                paths.push(alias.path.clone());
            }
        }
        for path in paths {
            let Some(format) = Format::of(&path).filter(|_| self.is_hidden_by_rule(&path)) else {
                continue;
            };
            match self.plan.tree().kind(&path).doing("read", &path)? {
                Some(FileKind::File) => {
                    let mount = Mount {
                        access: Access::Hidden,
                        kind: PathKind::File,
                        is_guard: false,
                    };
                    self.table.mounts.entry(path.clone()).or_insert(mount);
                }
                Some(_) => continue,
                None => {}
            }
            self.table.stand_ins.insert(path, format);
        }
        Ok(())
    }

    /// Plans to make a path that does not exist, and says whether it will be made.
    fn add_placeholder(&mut self, path: &AbsPath, kind: PathKind) -> Result<bool, SandboxError> {
        let text = self.plan.empty_text(path);
        if kind == PathKind::File && text.is_none() || !self.plan.is_in_writable_area(path) {
            return Ok(false);
        }
        for above in path.ancestors() {
            if self.plan.tree().kind(above).doing("read", above)? != Some(FileKind::File) {
                continue;
            }
            if self.table.access(above) == Access::Writable {
                return Err(Refusal::FileInTheWay {
                    path: path.to_path_buf(),
                    file: above.into(),
                }
                .into());
            }
            return Ok(false);
        }
        self.table.placeholders.push(Placeholder {
            path: path.clone(),
            text,
        });
        Ok(true)
    }

    /// Mounts each writable folder above a guarded path onto itself. It could otherwise be renamed,
    /// and its protected content made again under the old name.
    fn pin(&mut self) {
        let guards = self.table.mounts.iter().filter(|(_, mount)| mount.is_guard);
        let paths = guards.map(|(path, _)| path).chain(self.table.unmounted());
        let above = paths.flat_map(|path| path.ancestors().skip(1));
        let dirs: BTreeSet<_> = above.filter_map(AbsPath::new).collect();
        for dir in dirs {
            if self.table.mounted(&dir) == Some(Access::Writable) {
                let pin = Mount {
                    access: Access::Writable,
                    kind: PathKind::Dir,
                    is_guard: true,
                };
                self.table.mounts.insert(dir, pin);
            }
        }
    }
}
