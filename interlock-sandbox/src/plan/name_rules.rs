//! What the policies and the baseline say about any name, for as long as a run lasts.

use std::cell::OnceCell;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use interlock_engine::first_match;
use interlock_host::paths::{AbsPath, PathKind, RealPath, is_within};
use interlock_host::project;
use interlock_host::sys::Inode;
use interlock_ir::{Effect, Hash, Operation, Policy, View, uri};

use super::baseline::Baseline;
use super::candidates::Scope;
use super::examples::Examples;
use super::other_names::{HardLinks, Symlinks};
use super::path_access::Cause;
use super::planner::Plan;
use super::rules::{NEW_FILE, PathRules};
use super::stop::{Stop, Stops, strictest};
use super::surroundings::Surroundings;
use crate::access::Access;
use crate::error::SandboxError;
use crate::file_tree::{Disk, FileKind, FileTree};
use crate::judge::{Action, Change, Judge, Verdict};
use crate::merges::Merges;
use crate::options::Options;

/// The rules about files, asked one name at a time. Its clones share what it knows.
#[derive(Clone)]
pub struct NameRules(Arc<Mutex<State>>);

struct State {
    policies: Vec<Arc<Policy>>,
    options: Options,
    around: Surroundings,
    baseline: Baseline,
    merges: Merges,
    /// The paths that a mount hides.
    hidden: Vec<AbsPath>,
    /// The hidden files that git is at work on, each with the hash of its committed content.
    spared: Vec<(AbsPath, Hash)>,
    examples: OnceCell<Examples>,
    symlinks: Option<Symlinks>,
    hard_links: HardLinks,
}

impl State {
    fn rules<'s>(&'s self, tree: &'s dyn FileTree) -> PathRules<'s> {
        PathRules {
            policies: &self.policies,
            options: &self.options,
            baseline: &self.baseline,
            tree,
        }
    }

    fn stops<'s>(&'s self, tree: &'s dyn FileTree) -> Stops<'s> {
        Stops {
            rules: self.rules(tree),
            examples: &self.examples,
            hidden: &self.hidden,
        }
    }

    /// What was found for other policies or work trees no longer holds.
    fn forget(&mut self) {
        self.examples.take();
        self.symlinks = None;
        self.hard_links = HardLinks::default();
    }
}

impl fmt::Debug for NameRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("NameRules")
    }
}

impl NameRules {
    pub(crate) fn new(policies: &[Arc<Policy>], options: &Options) -> Result<Self, SandboxError> {
        let around = Surroundings::of_this_process(options)?;
        let merges = Merges::new(&options.root);
        let baseline = Baseline::new(options, &around, &Disk::new(&merges));
        Ok(Self(Arc::new(Mutex::new(State {
            policies: policies.into(),
            options: options.clone(),
            around,
            baseline,
            merges,
            hidden: Vec::new(),
            spared: Vec::new(),
            examples: OnceCell::new(),
            symlinks: None,
            hard_links: HardLinks::default(),
        }))))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0
            .lock()
            .expect("no question about a name has panicked")
    }

    /// Plans for the files as they are now, and hands the plan to `then`.
    pub(crate) fn with_plan<T>(
        &self,
        scope: Scope,
        then: impl FnOnce(&Plan<'_>) -> Result<T, SandboxError>,
    ) -> Result<T, SandboxError> {
        let state = self.state();
        let disk = Disk::new(&state.merges);
        then(&Plan::new(state.rules(&disk), scope)?)
    }

    /// What stops a change to a name, or to a protected one that leads there through a symlink.
    ///
    /// It knows nothing of git's settings and hooks. It fails if the symlinks cannot be found.
    pub fn stop(
        &self,
        path: &AbsPath,
        kind: FileKind,
        action: Action<'_>,
    ) -> Result<Option<Stop>, SandboxError> {
        let state = &mut *self.state();
        let own = state
            .stops(&Disk::later(&state.merges))
            .stop(path, kind, action);
        if own.as_ref().is_some_and(|stop| !stop.is_ask()) {
            return Ok(own);
        }
        if state.symlinks.is_none() {
            // Nothing has been changed from inside yet.
            state.merges.pin();
            state.symlinks = Some(Symlinks::find(state.rules(&Disk::new(&state.merges)))?);
        }
        let disk = Disk::later(&state.merges);
        let stops = state.stops(&disk);
        let names = state
            .symlinks
            .iter()
            .flat_map(|symlinks| symlinks.names_of(path));
        let others = names.filter_map(|name| stops.of_alias(&name, kind, action));
        Ok(strictest(own.into_iter().chain(others)))
    }

    /// As [`Self::stop`], by policies that have some rules fewer. It must be asked after that.
    pub fn stop_by(
        &self,
        policies: &[Arc<Policy>],
        path: &AbsPath,
        kind: FileKind,
        action: Action<'_>,
    ) -> Option<Stop> {
        let state = self.state();
        let disk = Disk::later(&state.merges);
        let examples = OnceCell::new();
        let mut stops = state.stops(&disk);
        stops.rules.policies = policies;
        stops.examples = &examples;
        let names = state
            .symlinks
            .iter()
            .flat_map(|symlinks| symlinks.names_of(path));
        let others = names.filter_map(|name| stops.of_alias(&name, kind, action));
        strictest(stops.stop(path, kind, action).into_iter().chain(others))
    }

    /// Whether a file may be written as it is, or a folder may get a new one.
    pub fn may_write(&self, path: &AbsPath, kind: FileKind) -> bool {
        let is_free = |file| matches!(self.stop(file, FileKind::File, Action::Write), Ok(None));
        match kind {
            FileKind::Dir => is_free(&path.locate(NEW_FILE)) || self.has_writable_beneath(path),
            FileKind::File | FileKind::Symlink => is_free(path),
        }
    }

    /// Whether a policy keeps a file from being read.
    pub(crate) fn hides(&self, file: &AbsPath) -> bool {
        let state = self.state();
        let disk = Disk::new(&state.merges);
        let objections = state.rules(&disk).objections(file, Operation::Read.into());
        objections
            .iter()
            .any(|objection| objection.operation == Operation::Read)
    }

    /// Whether a file would be protected if its work tree were a plain folder. A rule that protects it
    /// within that tree too does not count.
    pub fn protects_outside_its_work_tree(&self, file: &AbsPath) -> bool {
        let state = self.state();
        let mut built_in = state.baseline.built_in.iter();
        if built_in.any(|known| is_within(file, &known.path)) {
            return true;
        }
        let uris = state.baseline.places.uris(file, PathKind::File);
        let mut outer = uris.iter().filter(|(uri, _)| uri.root() == uri::REPO);
        let Some((inner, _)) = outer.next() else {
            return true;
        };
        for policy in &state.policies {
            for operation in [Operation::Write, Operation::Delete] {
                let deciding =
                    |uri| first_match(View::Full, policy, &state.options.actor, operation, uri);
                for at in outer.clone().filter_map(|(uri, _)| deciding(uri)) {
                    let rule = &policy.rules()[at];
                    let is_free = rule.effect == Effect::Allow && rule.requires.is_empty();
                    if !is_free && deciding(inner) != Some(at) {
                        return true;
                    }
                }
            }
        }
        false
    }

    /// What may be done with a real path that no mount hides.
    pub(crate) fn access(&self, real: &Path) -> Access {
        let Some(path) = AbsPath::new(real) else {
            return Access::ReadOnly;
        };
        let file = if real.is_dir() {
            path.locate(NEW_FILE)
        } else {
            path
        };
        let state = self.state();
        match state
            .stops(&Disk::new(&state.merges))
            .stop(&file, FileKind::File, Action::Write)
        {
            Some(_) => Access::ReadOnly,
            None => Access::Writable,
        }
    }

    /// Whether anything strictly beneath a folder may be written.
    pub(crate) fn has_writable_beneath(&self, dir: &AbsPath) -> bool {
        let state = self.state();
        let mut places = state.baseline.writable.iter().chain([&state.options.root]);
        places.any(|place| is_within(place, dir) && **place != *dir)
            || state
                .stops(&Disk::new(&state.merges))
                .has_writable_beneath(dir)
    }

    /// The places that are writable, less what is protected in them. A cache need not exist yet.
    pub fn writable_places(&self) -> Vec<RealPath> {
        let state = self.state();
        let mut places = state.baseline.writable.clone();
        places.push(state.options.root.clone());
        places.sort_unstable();
        places.dedup();
        places
    }

    /// Whether a path lies in a cache or in an agent's state, and so in no project.
    pub fn is_in_tool_dir(&self, path: &Path) -> bool {
        let state = self.state();
        let is_git_dir = |dir: &RealPath| state.around.git_dir.as_ref() == Some(dir);
        let places = state.baseline.writable.iter().chain([&state.options.root]);
        let nearest = places
            .filter(|dir| is_within(path, dir))
            .max_by_key(|dir| dir.as_os_str().len());
        nearest.is_some_and(|dir| state.baseline.tool_dirs.contains(dir) && !is_git_dir(dir))
    }

    /// The policies that a name must pass.
    pub fn policies(&self) -> Vec<Arc<Policy>> {
        self.state().policies.clone()
    }

    /// Puts other policies in their place. It hides nothing more.
    pub fn set_policies(&self, policies: Vec<Arc<Policy>>) {
        let mut state = self.state();
        state.policies = policies;
        state.forget();
    }

    /// The repository's work trees, the run's own first.
    pub fn work_trees(&self) -> Vec<RealPath> {
        self.state().around.places.repos.clone()
    }

    /// Protects another work tree under its own root. One that lay outside the writable places becomes one.
    pub fn add_work_tree(&self, root: &RealPath) {
        let state = &mut *self.state();
        if !state.around.places.repos.contains(root) {
            state.around.places.repos.push(root.clone());
        }
        let policy_crate =
            project::policy_crate(root).or_else(|| project::policy_crate(&state.options.root));
        state
            .around
            .policy_crates
            .extend(policy_crate.map(|dir| root.locate(dir)));
        if state.baseline.area(root).is_none() {
            state.options.writable.push(root.clone());
        }
        state.baseline = Baseline::new(&state.options, &state.around, &Disk::new(&state.merges));
        state.forget();
    }

    /// Whether a rule hides what is at this path now.
    pub(crate) fn is_hidden_by_rule(&self, path: &AbsPath) -> bool {
        let kind = if path.is_dir() {
            PathKind::Dir
        } else {
            PathKind::File
        };
        let state = self.state();
        let disk = Disk::later(&state.merges);
        let found = state.rules(&disk).judge(path, kind);
        found.access == Access::Hidden && matches!(found.cause, Cause::Rule(_))
    }

    /// Undoes [`Self::add_work_tree`].
    pub fn remove_work_tree(&self, root: &RealPath) {
        let state = &mut *self.state();
        state.around.places.repos.retain(|tree| tree != root);
        state
            .around
            .policy_crates
            .retain(|dir| !is_within(dir, root));
        state.options.writable.retain(|dir| dir != root);
        state.baseline = Baseline::new(&state.options, &state.around, &Disk::new(&state.merges));
        state.forget();
    }

    /// Leaves a hidden file in sight for as long as it has the bytes with this hash, which git shows anyway.
    pub fn spare(&self, file: &AbsPath, content: Hash) {
        self.state().spared.push((file.clone(), content));
    }

    /// Undoes [`Self::spare`].
    pub fn stop_sparing(&self, file: &AbsPath) {
        self.state().spared.retain(|(spared, _)| spared != file);
    }

    pub(crate) fn spared(&self) -> Vec<(AbsPath, Hash)> {
        self.state().spared.clone()
    }

    /// Takes in that a mount hides these paths.
    pub(crate) fn note_hidden(&self, paths: impl IntoIterator<Item = AbsPath>) {
        self.state().hidden.extend(paths);
    }

    /// The protected names of a file with several hard links, which last changed at this second.
    pub(crate) fn protected_names(
        &self,
        inode: Inode,
        changed_at: i64,
    ) -> Result<Vec<AbsPath>, SandboxError> {
        let state = &mut *self.state();
        let mut hard_links = std::mem::take(&mut state.hard_links);
        let names =
            hard_links.protected_names(inode, changed_at, state.rules(&Disk::later(&state.merges)));
        state.hard_links = hard_links;
        names
    }

    pub(crate) fn note_new_link(&self, before: Inode) {
        self.state().hard_links.note_new_link(before);
    }
}

/// The judge of a sandbox that has no broker: it asks nobody, and records nothing.
impl Judge for NameRules {
    fn change(&mut self, change: &Change<'_>) -> Verdict {
        let path = change.path;
        match self.stop(path, change.kind, change.action) {
            Ok(None) => Verdict::Allow,
            Ok(Some(Stop::Outside)) => Verdict::Leave,
            Ok(Some(Stop::Policy {
                rule: Some(rule), ..
            })) => Verdict::Refuse(format!("interlock: rule {rule:?} protects {:?}", &**path)),
            Ok(Some(_)) => Verdict::Refuse(format!("interlock: {:?} is protected", &**path)),
            Err(error) => Verdict::Refuse(format!("interlock: {error}")),
        }
    }

    fn may_write(&mut self, path: &AbsPath, kind: FileKind) -> bool {
        Self::may_write(self, path, kind)
    }
}
