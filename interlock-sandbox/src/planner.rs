//! From policies and a directory listing to a plan, or to a refusal. It touches nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use interlock_ir::{Domain, Effect, Operation, View, uri};

use super::access::{Cause, Judge, Wish};
use super::candidates::{self, Candidates};
use super::listing::FileKind;
use super::{Access, Mount, Plan, hard_links};
use interlock_host::project::uri_body;
use crate::{Error, Result};

/// bubblewrap takes 9,000 arguments, and a mount needs three.
const MOST_MOUNTS: usize = 2_500;

/// The mounts that hold the judge's policies for its actor.
pub(super) fn plan(judge: Judge<'_>) -> Result<Plan> {
    let options = &judge.setting.options;
    let plan = Plan {
        root: options.root.clone(),
        private: judge.setting.private.clone(),
        policy_files: options.policy_files.clone(),
        has_network: !options.no_network,
        ..Plan::default()
    };
    let mut planner = Planner {
        judge,
        plan,
        wishes: BTreeMap::new(),
        causes: BTreeMap::new(),
    };
    planner.make_wishes(candidates::gather(judge))?;
    planner.widen_published_globs()?;
    planner.seal()?;
    planner.mount()?;
    planner.pin();
    let count = planner.plan.mounts.len();
    if count > MOST_MOUNTS {
        let help = "protect whole folders as trees, or mark the rule `hook_only`";
        return Err(Error::Refused(format!(
            "the policy needs {count} mounts, and {MOST_MOUNTS} is the most; {help}"
        )));
    }
    hard_links::check(&planner.plan, &planner.causes, judge.listing)?;
    Ok(planner.plan)
}

struct Planner<'a> {
    judge: Judge<'a>,
    plan: Plan,
    wishes: BTreeMap<PathBuf, Wish<'a>>,
    /// Why each protected path is so.
    causes: BTreeMap<PathBuf, Cause<'a>>,
}

impl<'a> Planner<'a> {
    fn make_wishes(&mut self, candidates: Candidates) -> Result<()> {
        let Judge {
            listing, setting, ..
        } = self.judge;
        for (path, is_meant_as_folder) in candidates {
            let real = listing.resolve(&path);
            let is_folder = listing
                .kind(&real)
                .map_or(is_meant_as_folder, |kind| kind == FileKind::Folder);
            let mut wish = self.judge.wish(&path, is_folder);
            // A folder where a rule means a file, or the reverse, could be removed to make room for that.
            if is_folder != is_meant_as_folder && wish.access == Access::Writable {
                let meant = self.judge.wish(&path, is_meant_as_folder);
                if meant.cause != Cause::Default {
                    let access = meant.access.min(Access::ReadOnly);
                    wish = Wish {
                        access,
                        cause: meant.cause,
                        is_folder,
                        is_published: false,
                    };
                }
            }
            if real != path && wish.cause.is_named() {
                self.protect_links(&path, wish)?;
                let own = self.judge.wish(&real, is_folder);
                self.want(real, if own.access > wish.access { own } else { wish });
            } else if real == path || setting.visible.contains(&path) {
                self.want(path, wish);
            }
        }
        Ok(())
    }

    fn want(&mut self, path: PathBuf, wish: Wish<'a>) {
        let known = self.wishes.entry(path).or_insert(wish);
        if wish.access > known.access {
            *known = Wish {
                is_folder: known.is_folder,
                ..wish
            };
        }
    }

    /// A symlink cannot be mounted, so one in a writable folder could be pointed elsewhere.
    fn protect_links(&mut self, path: &Path, wish: Wish<'a>) -> Result<()> {
        let listing = self.judge.listing;
        for link in path
            .ancestors()
            .filter(|above| listing.kind(above) == Some(FileKind::Symlink))
        {
            let folder = listing.resolve(&link.with_file_name(""));
            if self.judge.wish(&folder, true).access != Access::Writable {
                continue;
            }
            if wish.cause == Cause::Guard && folder != self.plan.root {
                self.plan.sealed.push(folder);
            } else if wish.is_folder || wish.is_published {
                let (path, link) = (path.display(), link.display());
                let help =
                    "put the real folder or file in its place, or name the real path in the policy";
                return Err(Error::Refused(format!(
                    "cannot protect {path}: the symlink {link} could be replaced; {help}"
                )));
            } else {
                self.plan.watched.push(link.into());
            }
        }
        Ok(())
    }

    /// The broker may publish a name that does not exist yet, and only a read-only folder covers those.
    fn widen_published_globs(&mut self) -> Result<()> {
        for rule in self
            .judge
            .rules()
            .filter(|rule| rule.effect == Effect::Allow)
        {
            let patterns = rule.patterns_for(View::Full, Operation::Publish);
            for glob in patterns.filter(|pattern| !pattern.is_exact() && !pattern.is_tree()) {
                let example = glob.example(Domain::Path, 'x');
                let Some(example) = example.strip_prefix(uri::REPO) else {
                    continue;
                };
                let wish = self.judge.wish(&self.plan.root.join(example), false);
                if !wish.is_published {
                    continue;
                }
                if glob.body().is_empty() {
                    let help = "start the glob with a folder, or rely on the hook and the gate";
                    return Err(Error::Refused(format!(
                        "rule `{}` publishes files anywhere in the work tree; {help}",
                        rule.id
                    )));
                }
                let folder: PathBuf = self.plan.root.join(glob.body()).components().collect();
                for (_, inner) in self
                    .wishes
                    .iter_mut()
                    .filter(|(path, _)| path.starts_with(&folder))
                {
                    inner.access = inner.access.max(Access::ReadOnly);
                }
                self.want(
                    folder,
                    Wish {
                        access: Access::ReadOnly,
                        is_folder: true,
                        ..wish
                    },
                );
            }
        }
        Ok(())
    }

    /// Makes the folder of each published file read-only, and gives its other entries back one by one.
    fn seal(&mut self) -> Result<()> {
        let mut folders: BTreeSet<_> = std::mem::take(&mut self.plan.sealed).into_iter().collect();
        for (file, wish) in self
            .wishes
            .iter()
            .filter(|(_, wish)| wish.is_published && !wish.is_folder)
        {
            folders.extend(self.folder_to_seal(file, wish.access)?);
        }
        for folder in &folders {
            for (name, kind) in self.judge.listing.children(folder) {
                if kind != FileKind::Symlink {
                    let path = folder.join(name);
                    let wish = self.judge.wish(&path, kind == FileKind::Folder);
                    self.want(path, wish);
                }
            }
            let sealed = Wish {
                access: Access::ReadOnly,
                cause: Cause::Guard,
                is_folder: true,
                is_published: false,
            };
            self.want(folder.clone(), sealed);
        }
        self.plan.sealed = folders.into_iter().collect();
        Ok(())
    }

    /// A published file's folder, unless that is protected already.
    fn folder_to_seal(&self, file: &Path, access: Access) -> Result<Option<PathBuf>> {
        let folder = file.parent().unwrap_or(file);
        let around = self
            .wishes
            .get(folder)
            .copied()
            .unwrap_or_else(|| self.judge.wish(folder, true))
            .access;
        let name = uri_body(file.strip_prefix(&self.plan.root).unwrap_or(file));
        if access == Access::Hidden && around != Access::Hidden {
            let help = "deny reading its whole folder, as a tree";
            return Err(Error::Refused(format!(
                "cannot keep {name} unreadable across a publish; {help}"
            )));
        }
        if around == Access::Writable
            && folder == self.plan.root
            && !self.judge.setting.options.may_seal_root
        {
            let help = "move it into a folder, or pass --seal-root, which stops adding, removing and renaming at the top; \
                for a lock file, a `hook_only` deny is the better rule";
            return Err(Error::Refused(format!(
                "cannot protect {name} across a publish at the top of the work tree; {help}"
            )));
        }
        Ok((around == Access::Writable).then(|| folder.into()))
    }

    fn mount(&mut self) -> Result<()> {
        for (
            path,
            Wish {
                access,
                cause,
                is_folder,
                ..
            },
        ) in std::mem::take(&mut self.wishes)
        {
            let inherited = self.plan.access(&path);
            let is_out_of_sight = inherited == Access::Hidden && self.plan.mounted(&path).is_none();
            let is_needed =
                self.judge.area(&path).is_some() || self.judge.setting.visible.contains(&path);
            if is_out_of_sight && !is_needed {
                continue;
            }
            if access != Access::Writable && cause != Cause::Nothing {
                self.causes.insert(path.clone(), cause);
            }
            if access == inherited {
                continue;
            }
            let exists = self.judge.listing.kind(&path).is_some();
            if exists || inherited != Access::Hidden && self.add_stand_in(&path, is_folder)? {
                self.plan.mounts.insert(
                    path,
                    Mount {
                        access,
                        is_folder,
                        is_guard: access > inherited,
                    },
                );
            } else if access == Access::Hidden && inherited == Access::ReadOnly {
                // In a writable folder the actor could be the one to make it, and then it is no secret.
                self.plan.watched.push(path);
            }
        }
        Ok(())
    }

    /// Plans to make a path that does not exist, and says whether it will be made.
    fn add_stand_in(&mut self, path: &Path, is_folder: bool) -> Result<bool> {
        let Judge {
            setting, listing, ..
        } = self.judge;
        let text = setting
            .guards
            .iter()
            .find(|guard| guard.path == path)
            .and_then(|guard| guard.stand_in);
        if !is_folder && text.is_none() || self.judge.area(path).is_none() {
            return Ok(false);
        }
        match path
            .ancestors()
            .find(|above| listing.kind(above) == Some(FileKind::File))
        {
            None => {
                self.plan.stand_ins.push((path.into(), text));
                Ok(true)
            }
            Some(file) if self.plan.access(file) == Access::Writable => {
                let (path, file) = (path.display(), file.display());
                Err(Error::Refused(format!(
                    "cannot protect {path}: the file {file} is in the way; move that file"
                )))
            }
            Some(_) => Ok(false),
        }
    }

    /// A folder that is no mount could be renamed, and its protected content made again under the old name.
    fn pin(&mut self) {
        let above = self
            .plan
            .guarded()
            .flat_map(|path| path.ancestors().skip(1));
        for folder in above.map(Path::to_owned).collect::<BTreeSet<_>>() {
            if self.plan.mounted(&folder) == Some(Access::Writable) {
                self.plan.mounts.insert(
                    folder,
                    Mount {
                        access: Access::Writable,
                        is_folder: true,
                        is_guard: true,
                    },
                );
            }
        }
    }
}
