//! What restoring a step would do to the files and repositories as they are now. It changes nothing.

use std::fmt;
use std::path::PathBuf;

use cap_std::fs::Dir;
use interlock_host::git::{Head, Layout, ObjectId, Repo, Stash};
use interlock_host::paths::{RealPath, RepoPath};
use interlock_host::sys;

use super::sources::Sources;
use crate::checkpoints::error::CheckpointError;
use crate::checkpoints::recorder::open_root;
use crate::checkpoints::repo_state::DETACHED;
use crate::checkpoints::save_file::{link_version, look, read_file};
use crate::checkpoints::step::{Cause, RepoChange, Staged, Step};
use crate::checkpoints::store::Checkpoints;
use crate::checkpoints::tree_path::TreePath;
use crate::checkpoints::version::{UnsavedReason, Version};

type Result<T> = std::result::Result<T, CheckpointError>;

/// One path to put back.
#[derive(Clone, Debug)]
pub struct FileAction {
    /// The path, from the work tree's root.
    pub path: TreePath,
    /// What it is to be. `None` removes it.
    pub version: Option<Version>,
}

impl FileAction {
    /// Whether it only makes a folder.
    pub fn is_dir(&self) -> bool {
        self.version.as_ref().is_some_and(Version::is_dir)
    }
}

/// One thing to put back in a repository.
#[derive(Clone, Debug)]
pub enum RepoAction {
    /// Make the repository again, with this checked out.
    Create(Head),
    /// Make a branch.
    AddBranch(String, ObjectId),
    /// Move the branch that is checked out back from one commit to another, and the index with it.
    MoveBranch(String, ObjectId, ObjectId),
    /// Add a stash.
    AddStash(Stash),
    /// Set a file's entry in the index. `None` is the commit's own.
    Stage(TreePath, Option<Staged>),
}

/// Why something cannot be put back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It was never saved.
    Unsaved(UnsavedReason),
    /// The store has pruned it, or its copy is damaged.
    Pruned,
    /// Only git had it, and cannot give it now.
    NotInGit,
    /// Its repository is gone, and was kept elsewhere, as that of a submodule is.
    NoRepository,
    /// What is in its place could not be saved first.
    InTheWay(UnsavedReason),
    /// The system refused.
    Failed(String),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsaved(reason) => write!(f, "it was not saved ({reason})"),
            Self::Pruned => f.write_str("the store no longer has it whole; it was pruned, or is damaged"),
            Self::NotInGit => f.write_str(
                "the store left it to git, which lacks it now; run `git fetch`, then restore this once more",
            ),
            Self::NoRepository => {
                f.write_str("its repository is gone; make that again, then restore this once more")
            }
            Self::InTheWay(reason) => write!(
                f,
                "what is there now cannot be saved ({reason}); move that away first"
            ),
            Self::Failed(why) => f.write_str(why),
        }
    }
}

/// Something that a restore leaves out.
#[derive(Clone, Debug)]
pub struct Omission {
    /// A path, or a branch or a stash in words.
    pub what: String,
    /// Why.
    pub obstacle: Obstacle,
}

impl Omission {
    pub(super) fn new(what: impl fmt::Display, obstacle: Obstacle) -> Self {
        Self {
            what: what.to_string(),
            obstacle,
        }
    }
}

/// All that restoring one step would do.
pub struct RestorePlan {
    pub(super) step_id: String,
    /// The work tree in which the step happened.
    pub root: PathBuf,
    /// A folder comes before what is in it.
    pub files: Vec<FileAction>,
    /// By the repositories' roots.
    pub repos: Vec<(TreePath, Vec<RepoAction>)>,
    /// What cannot be put back.
    pub omissions: Vec<Omission>,
    pub(super) sources: Sources,
}

impl RestorePlan {
    /// Whether there is nothing that it could do.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.repos.is_empty()
    }
}

impl Checkpoints {
    /// Plans to put back what a step changed or removed at or beneath some paths. With no path, that
    /// is all of it, branches and stashes too.
    pub fn plan_restore(&self, step: &Step, paths: &[RepoPath]) -> Result<RestorePlan> {
        let chosen: Vec<_> = paths.iter().map(TreePath::from).collect();
        let mut plan = RestorePlan {
            step_id: step.id.clone(),
            root: step.root.clone(),
            files: Vec::new(),
            repos: Vec::new(),
            omissions: Vec::new(),
            sources: Sources::of(self, step)?,
        };
        for (root, change) in &step.repos {
            self.plan_repo(&mut plan, root, change, &chosen)?;
        }
        let dir = open_root(&step.root)?;
        let undoes_a_restore = matches!(step.cause, Cause::Restore(_));
        for (path, change) in &step.files {
            let leads_to_chosen = || {
                change.before.as_ref().is_some_and(Version::is_dir)
                    && chosen.iter().any(|one| one.is_within(path))
            };
            if !is_chosen(&chosen, path) && !leads_to_chosen() {
                continue;
            }
            // A file that the call made stays, unless it is named.
            let is_named_file =
                chosen.contains(path) && !change.after.as_ref().is_some_and(Version::is_dir);
            let stays = change.before.is_none()
                && !undoes_a_restore
                && !is_named_file
                && !step.is_journal_of_earlier_file(path);
            if stays || is_in_lost_git_dir(&plan, path, change.before.as_ref()) {
                continue;
            }
            self.plan_file(&mut plan, dir.as_ref(), path, change.before.as_ref())?;
        }
        // SQLite would apply a later journal to the earlier database, so the two go together.
        let written: Vec<_> = plan
            .files
            .iter()
            .filter(|action| {
                action
                    .version
                    .as_ref()
                    .is_some_and(|version| version.content().is_some())
            })
            .map(|action| action.path.clone())
            .collect();
        for journal in written.iter().flat_map(TreePath::journals) {
            let earlier = step
                .files
                .get(&journal)
                .and_then(|change| change.before.as_ref());
            let is_planned = step.files.contains_key(&journal) && is_chosen(&chosen, &journal);
            if !is_planned {
                self.plan_file(&mut plan, dir.as_ref(), &journal, earlier)?;
            }
        }
        Ok(plan)
    }

    /// A file's bytes as they are now and as they would be, where each is a file that can be read.
    pub fn preview(&self, plan: &RestorePlan, action: &FileAction) -> Result<[Option<Vec<u8>>; 2]> {
        let mut now = None;
        if let Some(dir) = open_root(&plan.root)? {
            now = read_file(&dir, &action.path.to_path(), 0, self.limits.file_bytes)
                .unwrap_or_default();
        }
        let then = match &action.version {
            Some(version) => plan.sources.bytes(&self.objects, &action.path, version)?,
            None => None,
        };
        Ok([now, then])
    }

    fn plan_file(
        &self,
        plan: &mut RestorePlan,
        dir: Option<&Dir>,
        path: &TreePath,
        version: Option<&Version>,
    ) -> Result<()> {
        let place = if path.is_root() {
            std::path::Path::new(".").into()
        } else {
            path.to_path()
        };
        // What cannot be looked at counts as different, and trying to replace it says why.
        let now = match dir {
            Some(dir) if !is_behind_link(dir, path) => {
                look(dir, &place).ok().flatten().map(|found| (dir, found))
            }
            _ => None,
        };
        let is_in_place = match version {
            None => now.is_none(),
            Some(Version::Unsaved(reason)) => {
                plan.omissions
                    .push(Omission::new(path, Obstacle::Unsaved(*reason)));
                return Ok(());
            }
            Some(Version::Dir { mode }) => now
                .is_some_and(|(_, found)| found.is_dir() && sys::permission_bits(&found) == *mode),
            Some(link @ Version::Link { .. }) => {
                now.is_some_and(|(dir, _)| link_version(dir, &place).as_ref() == Some(link))
            }
            Some(file @ (Version::Saved { mode, .. } | Version::Committed { mode, .. })) => {
                let Some(bytes) = plan.sources.bytes(&self.objects, path, file)? else {
                    let obstacle = if file.content().is_some() {
                        Obstacle::Pruned
                    } else {
                        Obstacle::NotInGit
                    };
                    plan.omissions.push(Omission::new(path, obstacle));
                    return Ok(());
                };
                now.is_some_and(|(dir, found)| {
                    found.is_file()
                        && sys::permission_bits(&found) == *mode
                        && read_file(dir, &place, found.len(), bytes.len() as u64)
                            .is_ok_and(|there| there == Some(bytes))
                })
            }
        };
        if !is_in_place {
            plan.files.push(FileAction {
                path: path.clone(),
                version: version.cloned(),
            });
        }
        Ok(())
    }

    fn plan_repo(
        &self,
        plan: &mut RestorePlan,
        root: &TreePath,
        change: &RepoChange,
        chosen: &[TreePath],
    ) -> Result<()> {
        let place = RealPath::resolve(&root.under(&plan.root));
        // A submodule's `.git` leads nowhere once the project's is gone.
        let repo = match Layout::of(&place)? {
            Some(_) => Repo::at(&place)?,
            None => None,
        };
        let mut actions = Vec::new();
        if is_chosen(chosen, root) {
            plan_refs(plan, root, change, repo.as_ref(), &mut actions)?;
        }
        let will_exist = repo.is_some() || !actions.is_empty();
        for (path, staged) in &change.staged {
            let whole = root.join(path.as_bytes());
            if !is_chosen(chosen, &whole) {
                continue;
            }
            if !will_exist {
                if staged.is_some() {
                    plan.omissions.push(Omission::new(
                        format!("the staged {whole}"),
                        Obstacle::NoRepository,
                    ));
                }
                continue;
            }
            if let (Some(repo), Some(inner)) = (&repo, RepoPath::new(path.to_path())) {
                let wanted = match staged {
                    Some(staged) => Some(staged.file()),
                    None => repo.committed_file(&inner)?,
                };
                // Moving or making the current branch rewrites the index first.
                let has_no_commit = repo.head_commit()?.is_none();
                let moves_branch = actions.iter().any(|action| match action {
                    RepoAction::MoveBranch(..) => true,
                    RepoAction::AddBranch(..) => has_no_commit,
                    _ => false,
                });
                if repo.staged_file(&inner)? == wanted && !moves_branch {
                    continue;
                }
            }
            actions.push(RepoAction::Stage(path.clone(), staged.clone()));
        }
        if !actions.is_empty() {
            plan.repos.push((root.clone(), actions));
        }
        Ok(())
    }
}

fn plan_refs(
    plan: &mut RestorePlan,
    root: &TreePath,
    change: &RepoChange,
    repo: Option<&Repo>,
    actions: &mut Vec<RepoAction>,
) -> Result<()> {
    let source = &plan.sources.repos[root];
    let git = repo.map(Repo::objects).transpose()?;
    let kept_its_own_objects = change.git_dir == root.join(b".git").under(&plan.root);
    let missing = if repo.is_some() || kept_its_own_objects {
        Obstacle::NotInGit
    } else {
        Obstacle::NoRepository
    };
    let (tips, stashes, current) = match repo {
        Some(repo) => (repo.branch_tips()?, repo.stashes()?, repo.current_branch()?),
        None => Default::default(),
    };
    for (name, branch) in &change.branches {
        // A branch that has gone its own way since stays as it is, and the old commits get one beside it.
        let beside = format!(
            "{}-before-{}",
            if name == DETACHED { "detached" } else { name },
            plan.step_id
        );
        let now = tips.get(name).copied();
        if now == Some(branch.before) || tips.contains_key(&beside) {
            continue;
        }
        if source
            .history
            .needed_for(git.as_ref(), branch.before)?
            .is_none()
        {
            plan.omissions
                .push(Omission::new(format!("the branch {name}"), missing.clone()));
            continue;
        }
        actions.push(match now {
            None if name != DETACHED => RepoAction::AddBranch(name.clone(), branch.before),
            Some(now) if Some(now) == branch.after && current.as_ref() == Some(name) => {
                RepoAction::MoveBranch(name.clone(), now, branch.before)
            }
            _ => RepoAction::AddBranch(beside, branch.before),
        });
    }
    for stash in change
        .stashes
        .iter()
        .rev()
        .filter(|stash| !stashes.contains(stash))
    {
        match source.history.needed_for(git.as_ref(), stash.commit)? {
            Some(_) => actions.push(RepoAction::AddStash(stash.clone())),
            None => plan.omissions.push(Omission::new(
                format!("the stash `{}`", stash.message),
                missing.clone(),
            )),
        }
    }
    if repo.is_none() && !kept_its_own_objects {
        actions.clear();
    } else if repo.is_none() && !change.branches.is_empty() {
        // Even with no commit, it gets its settings back, so that `git fetch` can bring the rest.
        actions.insert(0, RepoAction::Create(change.head.clone()));
    }
    Ok(())
}

fn is_chosen(chosen: &[TreePath], path: &TreePath) -> bool {
    chosen.is_empty() || chosen.iter().any(|top| path.is_within(top))
}

/// Whether a folder on the way to a path is a symlink now.
fn is_behind_link(dir: &Dir, path: &TreePath) -> bool {
    path.parents().iter().any(|parent| {
        dir.symlink_metadata(parent.to_path())
            .is_ok_and(|found| found.is_symlink())
    })
}

/// Whether a path is part of a `.git` folder that is gone and will not be made again. Hooks and a
/// config alone would be a broken repository.
fn is_in_lost_git_dir(plan: &RestorePlan, path: &TreePath, version: Option<&Version>) -> bool {
    let mut dirs = path.parents();
    if version.is_some_and(Version::is_dir) {
        dirs.push(path.clone());
    }
    dirs.iter().any(|dir| match dir.split_last() {
        Some((root, b".git")) => {
            let is_made = |(made, actions): &(TreePath, Vec<RepoAction>)| {
                *made == root && matches!(actions[0], RepoAction::Create(_))
            };
            !dir.under(&plan.root).is_dir() && !plan.repos.iter().any(is_made)
        }
        _ => false,
    })
}
