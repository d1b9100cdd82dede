//! Keeps hidden paths hidden for as long as a sandbox lasts.
//!
//! A mount goes with the entry that it covers, and none can cover a path that does not exist. So a
//! path is covered again when the sandbox is found to see the host's own file there.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use interlock_host::files::FileStamp;
use interlock_host::paths::{AbsPath, PathKind, RealPath};
use interlock_host::sys;
use interlock_ir::Policy;

use super::changes::Interests;
use super::cover::{self, Cover};
use super::init::Init;
use crate::access::{Access, outermost};
use crate::backend::Mechanism;
use crate::bubblewrap::mount_table::{Mount, MountTable};
use crate::confinement::Confinement;
use crate::error::SandboxError;
use crate::observer::Observer;
use crate::options::{Options, Tier};
use crate::plan::{NEW_FILE, NameRules};
use crate::stand_in::{Format, StandIns};

/// What all the jobs of one sandbox have hidden. It only grows.
pub(super) struct Hiding {
    options: Options,
    /// The supervisor's own rules, which are told what is hidden.
    supervised: Option<NameRules>,
    state: Mutex<State>,
}

struct State {
    paths: BTreeMap<AbsPath, HiddenPath>,
    /// The symlinks on the way to hidden paths, with where each led when the plan was made.
    links: BTreeMap<AbsPath, RealPath>,
    /// The rules of the newest plan.
    rules: NameRules,
    /// Empty until the policies have been asked for.
    policy_stamps: Vec<Option<FileStamp>>,
    stand_ins: StandIns,
}

#[derive(Default)]
struct HiddenPath {
    format: Option<Format>,
    /// What stays in sight beneath a folder.
    exceptions: Vec<AbsPath>,
}

/// The mounts for a job that starts now.
pub(super) struct Current<'t> {
    pub table: Cow<'t, MountTable>,
    /// The file to mount at each path that has a stand-in.
    pub stand_ins: BTreeMap<AbsPath, PathBuf>,
}

impl Hiding {
    pub(super) fn new(confinement: &Confinement, options: &Options, work_dir: &Path) -> Self {
        let Mechanism::Bubblewrap(table) = confinement.mechanism();
        let mut state = State {
            paths: BTreeMap::new(),
            links: BTreeMap::new(),
            rules: confinement.rules().clone(),
            policy_stamps: Vec::new(),
            stand_ins: StandIns::new(work_dir),
        };
        state.add(table);
        Self {
            options: options.clone(),
            supervised: table.supervised.clone(),
            state: Mutex::new(state),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no job's watch has panicked")
    }

    /// The planned mounts, with those for the hidden paths that have come or gone since.
    pub(super) fn current<'t>(&self, planned: &'t MountTable) -> Result<Current<'t>, SandboxError> {
        let state = &mut *self.state();
        state.refresh()?;
        let mut table = Cow::Borrowed(planned);
        for (path, hidden) in state.to_cover() {
            let kind = match path.symlink_metadata() {
                Ok(found) if is_real(path) => Some(PathKind::of(found.file_type())),
                Err(error) if error.kind() == ErrorKind::PermissionDenied => continue,
                _ => None,
            };
            let mounted = table
                .mounts
                .get(path)
                .filter(|mount| mount.access == Access::Hidden);
            if mounted.map(|mount| mount.kind) == kind || mounted.is_none() && table.hides(path) {
                continue;
            }
            let exceptions = hidden.map_or(&[][..], |hidden| &hidden.exceptions);
            set_cover(table.to_mut(), path, kind, exceptions);
        }
        let stand_ins = state
            .stand_ins
            .all()
            .map(|(path, file)| (path.clone(), file.clone()));
        Ok(Current {
            table,
            stand_ins: stand_ins.collect(),
        })
    }

    pub(super) fn add_interests(&self, interests: &mut Interests) {
        let state = self.state();
        let names = state.paths.keys().chain(state.links.keys());
        interests.names.extend(names.map(|path| path.to_path_buf()));
        interests.names.insert(self.options.root.join(NEW_FILE));
        interests.files.extend(state.stand_ins.sources().cloned());
        interests.files.extend(self.policy_files());
    }

    fn policy_files(&self) -> Vec<PathBuf> {
        let home = &self.options.home;
        let named = self
            .options
            .policy_files
            .iter()
            .map(|file| file.to_path_buf());
        named
            .chain([home.policy(), home.settings(), home.trust_store()])
            .collect()
    }

    /// Takes in those of these new names that a rule hides, and says whether there was one.
    ///
    /// With mounts the command may have made the file itself, and would then lose its own work.
    pub(super) fn add_new_names(&self, names: &[PathBuf]) -> bool {
        let Some(supervised) = &self.supervised else {
            return false;
        };
        let state = &mut *self.state();
        let mut has_added = false;
        for path in names.iter().filter_map(|name| AbsPath::new(name)) {
            if path.starts_with(&self.options.root)
                && !self.options.passed_files.contains(&path)
                && state.rules.is_hidden_by_rule(&path)
            {
                supervised.note_hidden([path.clone()]);
                state.paths.entry(path.clone()).or_default().format = Format::of(&path);
                has_added = true;
            }
        }
        has_added
    }

    /// Brings the hidden paths and their stand-ins up to date with the policies and the files.
    pub(super) fn update(&self, observer: Option<&dyn Observer>) -> Result<(), SandboxError> {
        let state = &mut *self.state();
        let mut policies = state.rules.policies();
        let mut is_stale = state.take_in_links();
        let stamps: Vec<_> = self
            .policy_files()
            .iter()
            .map(|file| FileStamp::of(file))
            .collect();
        if stamps != state.policy_stamps {
            state.policy_stamps = stamps;
            if let Some(now) = observer.and_then(Observer::policies) {
                is_stale |= !now
                    .iter()
                    .map(|policy| policy.hash())
                    .eq(policies.iter().map(|policy| policy.hash()));
                policies = now;
            }
        }
        if is_stale {
            self.plan_again(state, &policies)?;
        }
        state.refresh()
    }

    fn plan_again(&self, state: &mut State, policies: &[Arc<Policy>]) -> Result<(), SandboxError> {
        // This tier plans for nothing but what is hidden.
        let options = Options {
            tier: Tier::Supervisor,
            ..self.options.clone()
        };
        let confinement = Confinement::plan(policies, &options)?;
        let Mechanism::Bubblewrap(table) = confinement.mechanism();
        state.add(table);
        state.rules = confinement.rules().clone();
        if let Some(supervised) = &self.supervised {
            supervised.note_hidden(table.hidden().cloned());
        }
        Ok(())
    }

    /// Whether a file may be left in sight. Nothing tells when that ends.
    pub(super) fn spares_any(&self) -> bool {
        self.supervised
            .as_ref()
            .is_some_and(|rules| !rules.spared().is_empty())
    }

    fn is_spared(&self, path: &AbsPath) -> bool {
        let mut spared = self.supervised.iter().flat_map(NameRules::spared);
        spared.any(|(file, content)| {
            file == *path
                && std::fs::read(path).is_ok_and(|bytes| interlock_ir::Hash::of(&bytes) == content)
        })
    }

    /// Covers each hidden path at which a job sees the host's own file.
    pub(super) fn cover_exposed(
        &self,
        init: Init,
        observer: Option<&dyn Observer>,
    ) -> Result<(), SandboxError> {
        let state = &mut *self.state();
        let mut exposed = Vec::new();
        for (path, hidden) in state.to_cover() {
            if is_exposed(init, path) && !self.is_spared(path) {
                exposed.push((path.clone(), hidden.map(|hidden| hidden.exceptions.clone())));
            }
        }
        let Some((first, _)) = exposed.first() else {
            return Ok(());
        };
        let mut covers = Vec::new();
        for (path, exceptions) in &exposed {
            covers.push(Cover {
                path: path.clone(),
                file: state.stand_ins.file_for(path)?,
                exceptions: exceptions.clone().unwrap_or_default(),
            });
        }
        let covered = init
            .mount_namespace()
            .and_then(|namespace| cover::apply(namespace, &covers));
        match covered {
            Err(_) if init.has_ended() => return Ok(()),
            Err(cause) => {
                let path = first.to_path_buf();
                return Err(SandboxError::NotHiddenAgain { path, cause });
            }
            Ok(()) => {}
        }
        if let Some(observer) = observer {
            // Git's list of files to ignore has a stand-in too, and is no secret.
            for (path, _) in exposed
                .iter()
                .filter(|(path, _)| state.paths.contains_key(path))
            {
                observer.was_exposed(path);
            }
        }
        Ok(())
    }
}

impl State {
    fn add(&mut self, table: &MountTable) {
        for path in table.hidden().chain(&table.absent) {
            let beneath = table.mounts.iter().skip_while(|(inner, _)| *inner <= path);
            let in_sight = beneath
                .take_while(|(inner, _)| inner.starts_with(path))
                .filter(|(_, mount)| mount.access != Access::Hidden);
            let hidden = HiddenPath {
                format: table.stand_ins.get(path).copied(),
                exceptions: outermost(in_sight.map(|(inner, _)| inner.clone())),
            };
            self.paths.insert(path.clone(), hidden);
        }
        for link in &table.hidden_links {
            self.links.insert(link.clone(), RealPath::resolve(link));
        }
    }

    /// The hidden paths, and then the others that have a stand-in.
    fn to_cover(&self) -> impl Iterator<Item = (&AbsPath, Option<&HiddenPath>)> {
        let others = self
            .stand_ins
            .all()
            .filter(|(path, _)| !self.paths.contains_key(*path));
        let hidden = self.paths.iter().map(|(path, hidden)| (path, Some(hidden)));
        hidden.chain(others.map(|(path, _)| (path, None)))
    }

    /// Notes where each path leads now, and says whether a symlink on the way to one has come, gone or changed.
    fn take_in_links(&mut self) -> bool {
        let mut has_changed = false;
        let paths: Vec<_> = self
            .paths
            .keys()
            .chain(self.links.keys())
            .cloned()
            .collect();
        for path in paths {
            let now = RealPath::resolve(&path);
            if *now != *self.links.get(&path).map_or(&path, |before| before) {
                self.links.insert(path, now);
                has_changed = true;
            }
        }
        has_changed
    }

    fn refresh(&mut self) -> Result<(), SandboxError> {
        let is_file = |path: &AbsPath| path.symlink_metadata().is_ok_and(|found| found.is_file());
        let files = self.paths.iter().filter(|(path, _)| is_file(path));
        let hidden: Vec<_> = files.map(|(path, hidden)| (path, hidden.format)).collect();
        if hidden.is_empty() {
            return Ok(());
        }
        let places = self.rules.writable_places();
        let can_use_git = |path: &Path| {
            places.iter().any(|place| path.starts_with(place))
                && !path.ancestors().any(|above| self.paths.contains_key(above))
        };
        Ok(self.stand_ins.refresh(&hidden, can_use_git)?)
    }
}

fn is_real(path: &AbsPath) -> bool {
    *RealPath::resolve(path) == *path
}

/// A sandbox that cannot be looked into counts as seeing the file.
fn is_exposed(init: Init, path: &AbsPath) -> bool {
    let Ok(outside) = path.symlink_metadata() else {
        return false;
    };
    is_real(path)
        && match init.path_inside(path).symlink_metadata() {
            Ok(inside) => sys::inode(&inside).id == sys::inode(&outside).id,
            Err(_) => init.path_inside(Path::new("/")).metadata().is_err(),
        }
}

/// Hides a path that has this kind now, or drops the mount of one that has gone.
fn set_cover(
    table: &mut MountTable,
    path: &AbsPath,
    kind: Option<PathKind>,
    exceptions: &[AbsPath],
) {
    let mut kept = Vec::new();
    for exception in exceptions {
        if let Ok(found) = exception.metadata() {
            let access = table.mounted(exception).unwrap_or(Access::ReadOnly);
            kept.push((exception, access, PathKind::of(found.file_type())));
        }
    }
    let stays = |inner: &AbsPath| {
        !inner.starts_with(path)
            || kept
                .iter()
                .any(|(exception, ..)| inner.starts_with(exception))
    };
    table.mounts.retain(|inner, _| stays(inner));
    for (path, access, kind) in kept
        .into_iter()
        .chain(kind.map(|kind| (path, Access::Hidden, kind)))
    {
        let is_guard = false;
        table.mounts.entry(path.clone()).or_insert(Mount {
            access,
            kind,
            is_guard,
        });
    }
}
