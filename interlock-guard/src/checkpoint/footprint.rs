//! Which work trees a call may change, and which of their files it visibly destroys.

use std::collections::BTreeMap;
use std::path::Path;

use interlock_host::paths::RealPath;
use interlock_ir::Operation;
use interlock_store::checkpoints::Scope;

use crate::effects::{Certainty, Effect, Effects, Extent};
use crate::judge::target_of;
use crate::site::Site;

/// What is to be saved before a call. It is empty for one that only reads.
#[derive(Default)]
pub(super) struct Footprint {
    pub(super) scopes: BTreeMap<RealPath, Scope>,
    /// Whether the call may change any file, in a folder such as the home folder that is never scanned.
    pub(super) lacks_project: bool,
}

impl Footprint {
    pub(super) fn of(effects: &Effects<'_>) -> Self {
        let site = effects.site;
        let mut footprint = Self::default();
        if effects.may_change_any_file() {
            for root in &site.places.repos {
                footprint.add_tree(root.clone());
            }
            if site.places.repos.is_empty() && site.places.can_be_project(&site.cwd) {
                footprint.add_tree(site.cwd.clone());
            }
            footprint.lacks_project = footprint.scopes.is_empty();
            for place in places_reached(effects) {
                if let Some(root) = project_of(site, &place) {
                    footprint.add_tree(root);
                }
            }
        }
        for target in changed_paths(effects) {
            footprint.add_target(effects, target);
        }
        footprint
    }

    /// Adds a path that the call names and changes.
    fn add_target(&mut self, effects: &Effects<'_>, target: RealPath) {
        let site = effects.site;
        if self.scans(&target) {
            return;
        }
        let project = project_of(site, &target);
        // A command's own files in the temporary folder, say, are no project's work.
        if project.is_none() && effects.may_change_any_file() && !self.lacks_project {
            return;
        }
        if target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let root = project.unwrap_or(target);
            if site.places.can_be_project(&root) {
                self.add_tree(root);
            }
        } else if let Some(root) = project.or_else(|| target.parent_dir())
            && let Some(file) = target.relative_to(&root)
            && let Scope::Files(files) = self.scopes.entry(root).or_insert(Scope::Files(Vec::new()))
        {
            files.push(file);
        }
    }

    /// A scan covers the work trees inside its own.
    fn add_tree(&mut self, root: RealPath) {
        if !self.scans(&root) {
            self.scopes.retain(|inner, _| !inner.starts_with(&root));
            self.scopes.insert(root, Scope::Tree);
        }
    }

    fn scans(&self, path: &Path) -> bool {
        self.scopes
            .iter()
            .any(|(root, scope)| *scope == Scope::Tree && path.starts_with(root))
    }
}

/// The outermost of the project's roots that holds a path, or else the work tree that does.
fn project_of(site: &Site, path: &RealPath) -> Option<RealPath> {
    let own = site
        .places
        .repos
        .iter()
        .filter(|root| path.starts_with(root));
    own.min().cloned().or_else(|| {
        path.work_tree()
            .filter(|root| site.places.can_be_project(root))
    })
}

/// The folders in which the call's programs run, and the paths that are handed to those that are not known.
fn places_reached(effects: &Effects<'_>) -> Vec<RealPath> {
    let mut places: Vec<_> = effects
        .working_dirs()
        .iter()
        .map(|dir| RealPath::resolve(dir))
        .collect();
    for effect in effects.all() {
        if let Effect::Path {
            operation: Operation::Read,
            path,
            extent: Extent::One,
            certainty: Certainty::Maybe,
            ..
        } = effect
        {
            places.push(RealPath::resolve(path));
        }
    }
    places
}

fn changed_paths(effects: &Effects<'_>) -> Vec<RealPath> {
    let mut paths = Vec::new();
    for effect in effects.all() {
        if let Effect::Path {
            operation: operation @ (Operation::Write | Operation::Delete),
            path,
            ..
        } = effect
        {
            paths.push(target_of(*operation, path));
        }
    }
    paths
}

/// The existing files and folders whose content the call visibly removes or overwrites.
pub(super) fn destroyed_paths(effects: &Effects<'_>) -> Vec<RealPath> {
    let is_moved = |written: &Path| {
        effects.all().iter().any(|effect| matches!(effect, Effect::Path { operation: Operation::RenameFrom, path, .. } if path == written))
    };
    let mut destroyed = Vec::new();
    for effect in effects.all() {
        let Effect::Path {
            operation,
            path,
            extent,
            ..
        } = effect
        else {
            continue;
        };
        let target = target_of(*operation, path);
        let destroys = match operation {
            Operation::Write => target.is_file(),
            Operation::Delete => {
                !is_moved(path)
                    && target
                        .symlink_metadata()
                        .is_ok_and(|found| *extent != Extent::One || !found.is_dir())
            }
            _ => false,
        };
        if destroys {
            destroyed.push(target);
        }
    }
    for loss in effects.losses() {
        destroyed.extend(
            loss.files
                .iter()
                .map(|file| RealPath::resolve_entry(&file.under(&loss.root))),
        );
    }
    destroyed
}
