//! What a step lost and what a restore puts back, in words.

use interlock_host::git::Head;
use interlock_ir::named_enum;
use interlock_store::checkpoints::{Cause, RepoAction, RestorePlan, Step, TreePath, Version};
use serde::Serialize;

named_enum! {
    /// What became of something that a step lost.
    pub enum Fate {
        /// An earlier release saved it, and did not see what became of it.
        Saved = "saved",
        /// It is gone.
        Removed = "removed",
        /// Its content or mode was replaced.
        Changed = "changed",
        /// Its staged version was lost.
        Unstaged = "unstaged",
        /// A branch was deleted or moved back, or a stash was dropped.
        Dropped = "dropped",
        /// A restore brought it back.
        Returned = "returned",
    }
}

/// Something that a step lost.
#[derive(Serialize)]
pub struct Loss {
    /// What became of it.
    pub change: Fate,
    /// A path, or a branch or a stash in words.
    pub what: String,
    /// Whether the store has its earlier version.
    pub is_saved: bool,
}

impl Loss {
    fn saved(change: Fate, what: String) -> Self {
        Self {
            change,
            what,
            is_saved: true,
        }
    }
}

/// What a step followed, in a few words.
pub fn describe(cause: &Cause) -> String {
    match cause {
        Cause::Call { agent, program } => format!("{agent}: {program}"),
        Cause::BetweenCalls => "between calls".into(),
        Cause::Restore(id) => format!("restore {id}"),
        Cause::Snapshot { command, .. } => {
            format!("before `{}`", command.lines().next().unwrap_or_default())
        }
    }
}

/// The files that were there before a step, with their versions then.
pub fn lost_files(step: &Step) -> impl Iterator<Item = (&TreePath, &Version)> {
    let earlier = step
        .files
        .iter()
        .filter_map(|(path, change)| Some((path, change.before.as_ref()?)));
    earlier.filter(|(_, version)| !version.is_dir())
}

/// All that a step lost, the removed files first. A folder is listed only if no file in it is.
pub fn losses(step: &Step) -> Vec<Loss> {
    let mut losses = Vec::new();
    for (path, change) in &step.files {
        let Some(before) = &change.before else {
            if step.is_journal_of_earlier_file(path) {
                losses.push(Loss::saved(Fate::Changed, path.to_string()));
            } else if matches!(step.cause, Cause::Restore(_)) && !step.has_change_beneath(path) {
                losses.push(Loss::saved(Fate::Returned, path.to_string()));
            }
            continue;
        };
        let place = path.to_path();
        if before.is_dir() && place.ends_with(".git") && change.after.is_none() {
            losses.push(Loss::saved(Fate::Removed, format!("{path}/")));
            continue;
        }
        // The line for a whole `.git` says more than its sample hooks would.
        if path.is_gits_own() && place.extension().is_some_and(|end| end == "sample") {
            continue;
        }
        let fate = match (&step.cause, &change.after) {
            (Cause::Snapshot { .. }, _) => Fate::Saved,
            (_, None) => Fate::Removed,
            (_, Some(_)) => Fate::Changed,
        };
        if !before.is_dir() {
            let is_saved = !matches!(before, Version::Unsaved(_));
            losses.push(Loss {
                change: fate,
                what: path.to_string(),
                is_saved,
            });
        } else if !step.has_change_beneath(path) {
            losses.push(Loss::saved(fate, format!("{path}/")));
        }
    }
    losses.extend(
        step.staged_paths()
            .map(|path| Loss::saved(Fate::Unstaged, path.to_string())),
    );
    for (root, change) in &step.repos {
        for name in change.branches.keys() {
            losses.push(Loss::saved(
                Fate::Dropped,
                format!("commits of {name}{}", place(root)),
            ));
        }
        for stash in &change.stashes {
            losses.push(Loss::saved(
                Fate::Dropped,
                format!("the stash `{}`{}", stash.message, place(root)),
            ));
        }
    }
    losses.sort_by_key(|loss| loss.change);
    losses
}

/// A line for each thing that a plan puts back in a repository.
pub fn repo_actions(plan: &RestorePlan) -> Vec<String> {
    let short = |id: &dyn ToString| id.to_string()[..10].to_owned();
    let mut lines = Vec::new();
    for (root, actions) in &plan.repos {
        for action in actions {
            let what = match action {
                RepoAction::Create(Head::Branch(name)) => format!("the repository, on {name}"),
                RepoAction::Create(Head::Detached) => "the repository".into(),
                RepoAction::AddBranch(name, tip) => format!("the branch {name}, at {}", short(tip)),
                RepoAction::MoveBranch(name, from, to) => {
                    format!("the branch {name}, from {} to {}", short(from), short(to))
                }
                RepoAction::AddStash(stash) => format!("the stash `{}`", stash.message),
                RepoAction::Stage(path, _) => format!("the staged version of {path}"),
            };
            lines.push(what + &place(root));
        }
    }
    lines
}

/// Which repository is meant, unless it is the work tree's own.
fn place(repo: &TreePath) -> String {
    if repo.is_root() {
        String::new()
    } else {
        format!(" in {repo}")
    }
}
