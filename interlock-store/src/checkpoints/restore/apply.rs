//! Carries out a plan to restore a step. The restore is a step itself, so it can be undone.

use std::io;
use std::path::Path;
use std::time::Instant;

use cap_std::fs::Dir;
use interlock_host::files::IoContext;
use interlock_host::git::{Layout, Repo};
use interlock_host::paths::RealPath;

use super::files::{make_dir, remove, save_replaced, set_mode, write_file, write_link};
use super::plan::{FileAction, Obstacle, Omission, RepoAction, RestorePlan};
use super::repos::{branch_moves, link_again, put_back};
use crate::checkpoints::error::CheckpointError;
use crate::checkpoints::recorder::{Edits, Recorder};
use crate::checkpoints::step::{Cause, Changes};
use crate::checkpoints::store::Checkpoints;
use crate::checkpoints::tree_path::TreePath;
use crate::checkpoints::version::Version;

type Result<T> = std::result::Result<T, CheckpointError>;

/// What a restore did.
#[derive(Debug)]
pub struct Restored {
    /// The id of the step that undoes it. There is none if it only added a branch or a stash.
    pub undo: Option<String>,
    /// The paths that were put back or removed.
    pub files: Vec<FileAction>,
    /// What the plan had, and could not be done after all. The rest was.
    pub omissions: Vec<Omission>,
}

impl Checkpoints {
    /// Saves all that a plan would replace, and then carries it out.
    pub fn restore(&self, plan: &RestorePlan, cwd: &Path, deadline: Instant) -> Result<Restored> {
        let root = RealPath::resolve(&plan.root);
        let mut recorder = Recorder::open(self, &root, deadline)?;
        recorder.settle_file_tools()?;
        if recorder.has_baseline() {
            recorder.catch_up()?;
        }
        // A call that is being undone is over, even if its agent never said so. Later edits are not its doing.
        recorder.calls.running.take_if(|id| *id == plan.step_id);
        std::fs::create_dir_all(&root).doing("make", &root)?;
        let dir =
            Dir::open_ambient_dir(&root, cap_std::ambient_authority()).doing("open", &root)?;

        let undo = self.new_step(Cause::Restore(plan.step_id.clone()), &root, cwd)?;
        let mut restored = Restored {
            undo: None,
            files: Vec::new(),
            omissions: Vec::new(),
        };
        let replaced = self.save_all_replaced(plan, &dir, &mut restored)?;
        self.add_to_step(&undo, replaced)?;

        self.write_files(plan, &dir, &mut restored)?;
        for (path, actions) in &plan.repos {
            let repo = Repo::require(&RealPath::resolve(&path.under(&root)))?;
            restored.omissions.extend(put_back(
                &repo,
                actions,
                &plan.sources.repos[path],
                &self.objects,
            )?);
        }
        if recorder.has_baseline() {
            let mut baseline = recorder.baseline(Edits::Explained)?;
            recorder.scan_into(&undo, &mut baseline)?;
        }
        if self.step_path(&undo.id).exists() {
            restored.undo = Some(undo.id);
        }
        recorder.close()?;
        self.tidy(deadline)?;
        Ok(restored)
    }

    /// Saves what each action would replace. Those that may then go ahead are listed in `restored`.
    fn save_all_replaced(
        &self,
        plan: &RestorePlan,
        dir: &Dir,
        restored: &mut Restored,
    ) -> Result<Changes> {
        let mut changes = Changes::default();
        for action in &plan.files {
            let replaced = save_replaced(dir, action, &self.objects, self.limits.file_bytes)?;
            let unsaved = replaced.iter().find_map(|(_, version)| match version {
                Some(Version::Unsaved(reason)) => Some(*reason),
                _ => None,
            });
            if let Some(reason) = unsaved {
                restored
                    .omissions
                    .push(Omission::new(&action.path, Obstacle::InTheWay(reason)));
                continue;
            }
            for (path, before) in replaced {
                let after = if path == action.path {
                    action.version.clone()
                } else if action.path.is_within(&path) {
                    Some(Version::Dir { mode: 0o755 })
                } else {
                    None
                };
                changes.note(path, before, after);
            }
            restored.files.push(action.clone());
        }
        for (path, actions) in &plan.repos {
            let git_dir = &plan.sources.repos[path].git_dir;
            if let Some(change) = branch_moves(&path.under(&plan.root), git_dir, actions)? {
                changes.repos.insert(path.clone(), change);
            }
        }
        Ok(changes)
    }

    /// One path that fails does not keep the others from being put back.
    fn write_files(&self, plan: &RestorePlan, dir: &Dir, restored: &mut Restored) -> Result<()> {
        let mut failed = Vec::new();
        let mut attempt = |path: &TreePath, result: io::Result<()>| {
            if let Err(error) = result {
                failed.push((path.clone(), error));
            }
        };
        // What is in a folder goes before the folder does.
        for action in restored
            .files
            .iter()
            .rev()
            .filter(|action| action.version.is_none())
        {
            attempt(&action.path, remove(dir, &action.path));
        }
        for (path, actions) in &plan.repos {
            if let RepoAction::Create(head) = &actions[0] {
                make_dir(dir, path).doing("make", path.under(&plan.root))?;
                Repo::init(
                    &RealPath::resolve(&path.under(&plan.root)),
                    head,
                    plan.sources.repos[path].any_commit,
                )?;
            }
        }
        for FileAction { path, version } in &restored.files {
            match version {
                Some(Version::Dir { .. }) => attempt(path, make_dir(dir, path)),
                Some(Version::Link { target }) => attempt(path, write_link(dir, path, target)),
                Some(file @ (Version::Saved { mode, .. } | Version::Committed { mode, .. })) => {
                    let bytes = plan.sources.bytes(&self.objects, path, file)?;
                    let bytes = bytes.ok_or_else(|| io::Error::other("it has just been pruned"));
                    attempt(
                        path,
                        bytes.and_then(|bytes| write_file(dir, path, &bytes, *mode)),
                    );
                    if !revive_git_file(plan, path)? {
                        let why = "its repository no longer has this work tree; `git worktree add` or `git submodule update --init` makes one";
                        attempt(path, remove(dir, path).and(Err(io::Error::other(why))));
                    }
                }
                Some(Version::Unsaved(_)) | None => {}
            }
        }
        // A folder gets its mode last, since that may forbid writing in it.
        for FileAction { path, version } in restored.files.iter().rev() {
            if let Some(Version::Dir { mode }) = version {
                attempt(path, set_mode(dir, path, *mode));
            }
        }
        for (path, error) in failed {
            restored.files.retain(|action| action.path != path);
            restored
                .omissions
                .push(Omission::new(path, Obstacle::Failed(error.to_string())));
        }
        Ok(())
    }
}

/// Whether a file that was just put back may stay. A `.git` that leads nowhere would make git refuse its folder.
fn revive_git_file(plan: &RestorePlan, path: &TreePath) -> Result<bool> {
    let Some((dir, b".git")) = path.split_last() else {
        return Ok(true);
    };
    let root = RealPath::resolve(&dir.under(&plan.root));
    if Layout::of(&root)?.is_some() {
        return Ok(true);
    }
    match plan.sources.repos.get(&dir) {
        Some(source) => link_again(&root, source),
        None => Ok(false),
    }
}
