//! Shows the timeline of `restore`, and what a restore does in a repository.

use interlock_host::git::Head;
use interlock_ir::text::counted;
use interlock_store::checkpoints::{Cause, RepoAction, RestorePlan, Step, TreePath, Version};
use jiff::Timestamp;
use serde::Serialize;

use crate::ui;

const MAX_STEPS: usize = 20;
const MAX_LOSSES: usize = 6;

/// What became of something that a step lost.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Fate {
    /// An earlier release saved it, and did not see what became of it.
    Saved,
    Removed,
    Changed,
    /// Its staged version was lost.
    Unstaged,
    /// A branch was deleted or moved back, or a stash was dropped.
    Dropped,
}

#[derive(Serialize)]
struct Loss {
    change: Fate,
    what: String,
    is_saved: bool,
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

#[derive(Serialize)]
struct StepJson<'s> {
    id: &'s str,
    time: Timestamp,
    agent: Option<&'s str>,
    cause: String,
    work_tree: String,
    files: Vec<String>,
    changes: Vec<Loss>,
}

pub(crate) fn json(steps: &[&Step]) {
    let mut all = Vec::new();
    for step in steps {
        let (agent, cause) = match &step.cause {
            Cause::Call { agent, program } => (Some(agent.as_str()), program.clone()),
            Cause::Snapshot { command, .. } => (None, command.clone()),
            other => (None, describe(other)),
        };
        all.push(StepJson {
            id: &step.id,
            time: step.time,
            agent,
            cause,
            work_tree: step.root.to_string_lossy().into(),
            files: lost_files(step)
                .map(|(path, _)| path.to_path().to_string_lossy().into())
                .collect(),
            changes: losses(step),
        });
    }
    ui::json(&all);
}

pub(crate) fn list_all(steps: &[&Step]) {
    list(steps, usize::MAX);
}

pub(crate) fn list_newest(steps: &[&Step]) {
    let (newest, older) = steps.split_at(steps.len().min(MAX_STEPS));
    list(newest, MAX_LOSSES);
    if !older.is_empty() {
        say!(
            "`interlock restore --all` also lists {}.",
            counted(older.len(), "older call")
        );
    }
}

fn list(steps: &[&Step], max_losses: usize) {
    if steps.is_empty() {
        say!(
            "No call has changed or removed anything here. The hook saves the project before each call that may."
        );
    }
    for step in steps {
        heading(step);
        let losses = losses(step);
        for Loss {
            change,
            what,
            is_saved,
        } in losses.iter().take(max_losses)
        {
            let (style, word) = match change {
                Fate::Saved => (ui::DIM, "    saved   "),
                Fate::Removed => (ui::BAD, "    removed "),
                Fate::Changed => (ui::WARN, "    changed "),
                Fate::Unstaged => (ui::WARN, "    unstaged"),
                Fate::Dropped => (ui::BAD, "    dropped "),
            };
            say!(
                style,
                word,
                "{what}{}",
                if *is_saved { "" } else { " (not saved)" }
            );
        }
        if losses.len() > max_losses {
            say!("    and {} more", losses.len() - max_losses);
        }
    }
}

/// A step's id, time, cause and work tree.
pub(crate) fn heading(step: &Step) {
    let age = ui::rough(Timestamp::now().duration_since(step.time));
    say!(
        ui::BOLD,
        &step.id,
        " {age} ago  {}  in {}",
        describe(&step.cause),
        step.root.display()
    );
}

fn describe(cause: &Cause) -> String {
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
fn lost_files(step: &Step) -> impl Iterator<Item = (&TreePath, &Version)> {
    let earlier = step
        .files
        .iter()
        .filter_map(|(path, change)| Some((path, change.before.as_ref()?)));
    earlier.filter(|(_, version)| !version.is_dir())
}

/// All that a step lost, the removed files first. A folder is listed only if no file in it is.
fn losses(step: &Step) -> Vec<Loss> {
    let mut losses = Vec::new();
    for (path, change) in &step.files {
        let Some(before) = &change.before else {
            if step.is_journal_of_earlier_file(path) {
                losses.push(Loss::saved(Fate::Changed, path.to_string()));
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
pub(crate) fn repo_actions(plan: &RestorePlan) -> Vec<String> {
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
