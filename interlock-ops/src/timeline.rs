//! The steps of the checkpoint store that concern one project.

use std::path::Path;

use interlock_host::git::Layout;
use interlock_host::paths::RealPath;
use interlock_host::project;
use interlock_store::checkpoints::{Cause, CheckpointError, Checkpoints, Step};

/// The timeline as it is seen from one folder.
pub struct ProjectTimeline {
    root: RealPath,
    /// The work trees that share the project's repository.
    linked: Vec<RealPath>,
    /// Every project's, the newest first.
    steps: Vec<Step>,
    /// Why some steps may be missing.
    pub problems: Vec<CheckpointError>,
}

impl ProjectTimeline {
    /// Reads the timeline, once the store has caught up with the project around this folder.
    pub fn read(store: &Checkpoints, cwd: &RealPath) -> Result<Self, CheckpointError> {
        let root = project::root(cwd);
        let mut problems = Vec::new();
        let linked = linked_trees(&root).unwrap_or_else(|error| {
            problems.push(error);
            Vec::new()
        });
        // What is saved already can be restored even if nothing more can be saved, or git is damaged.
        problems.extend(store.migrate(&root, store.deadline()).err());
        // A scan of an outer folder covers this project too.
        let mut roots: Vec<_> = linked.iter().cloned().chain([root.clone()]).collect();
        roots.extend(root.and_above().skip(1).filter(|dir| store.has_tree(dir)));
        problems.extend(store.catch_up(&roots, store.deadline()).err());

        let timeline = store.timeline()?;
        problems.extend(
            timeline
                .damaged
                .into_iter()
                .map(CheckpointError::DamagedStep),
        );
        Ok(Self {
            root,
            linked,
            steps: timeline.steps,
            problems,
        })
    }

    /// The steps after which something was changed or removed, and the restores, here or in a linked work tree.
    pub fn losses(&self) -> impl Iterator<Item = &Step> {
        let is_near = |step: &&Step| {
            concerns(step, &self.root) || self.linked.iter().any(|root| concerns(step, root))
        };
        self.steps
            .iter()
            .filter(|step| step.has_loss() || matches!(step.cause, Cause::Restore(_)))
            .filter(is_near)
    }

    /// The newest of those that a call or a restore made. Another agent may be at work in a linked
    /// work tree, so this one comes first.
    pub fn last(&self) -> Option<&Step> {
        let calls = || {
            self.losses()
                .filter(|step| step.cause != Cause::BetweenCalls)
        };
        calls()
            .find(|step| concerns(step, &self.root))
            .or_else(|| calls().next())
    }

    /// The steps of any project whose ids start like this.
    pub fn with_id(&self, start: &str) -> Vec<&Step> {
        self.steps
            .iter()
            .filter(|step| step.id.starts_with(start))
            .collect()
    }
}

fn linked_trees(root: &RealPath) -> Result<Vec<RealPath>, CheckpointError> {
    let Some(layout) = Layout::of(root)? else {
        return Ok(Vec::new());
    };
    Ok(layout.work_trees()?)
}

/// Whether a step's call was made in a folder, or changed something in it.
fn concerns(step: &Step, dir: &Path) -> bool {
    let mut paths = step.files.keys().chain(step.repos.keys());
    step.cwd.starts_with(dir) || paths.any(|path| path.under(&step.root).starts_with(dir))
}
