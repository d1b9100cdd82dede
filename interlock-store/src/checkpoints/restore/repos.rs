//! Puts branches, stashes and staged files back in a repository.

use std::path::Path;

use interlock_host::git::{Head, IndexChange, Layout, ObjectId, ObjectKind, Repo};
use interlock_host::paths::{RealPath, RepoPath};

use super::plan::{Obstacle, Omission, RepoAction};
use super::sources::RepoSource;
use crate::checkpoints::error::CheckpointError;
use crate::checkpoints::objects::Objects;
use crate::checkpoints::step::{BranchChange, RepoChange};

type Result<T> = std::result::Result<T, CheckpointError>;

/// What undoes actions that move a branch, if they do.
///
/// A scan would report neither a branch that moves forward nor what is staged on top of it, since
/// neither loses anything.
pub(super) fn branch_moves(
    root: &Path,
    git_dir: &Path,
    actions: &[RepoAction],
) -> Result<Option<RepoChange>> {
    let mut undo = None;
    for action in actions {
        if let RepoAction::MoveBranch(name, from, to) = action {
            let change = undo
                .get_or_insert_with(|| RepoChange::new(git_dir.into(), Head::Branch(name.clone())));
            change.branches.insert(
                name.clone(),
                BranchChange {
                    before: *from,
                    after: Some(*to),
                },
            );
        }
    }
    let Some(mut undo) = undo else {
        return Ok(None);
    };
    let repo = Repo::require(&RealPath::resolve(root))?;
    for action in actions {
        if let RepoAction::Stage(path, _) = action
            && let Some(inner) = RepoPath::new(path.to_path())
            && repo.staged_file(&inner)? == repo.committed_file(&inner)?
        {
            undo.staged.insert(path.clone(), None);
        }
    }
    Ok(Some(undo))
}

/// Carries out the actions in a repository that exists by now, and gives what it had to leave out.
pub(super) fn put_back(
    repo: &Repo,
    actions: &[RepoAction],
    source: &RepoSource,
    objects: &Objects,
) -> Result<Vec<Omission>> {
    let mut omissions = Vec::new();
    let has_history = |tip: ObjectId, what: String, omissions: &mut Vec<Omission>| {
        let is_whole = source.history.import(repo, objects, tip)?;
        if !is_whole {
            omissions.push(Omission::new(what, Obstacle::Pruned));
        }
        Result::Ok(is_whole)
    };
    let mut entries = Vec::new();
    let had_commit = repo.head_commit()?.is_some();
    for action in actions {
        match action {
            RepoAction::Create(_) => {}
            RepoAction::AddBranch(name, tip) => {
                if has_history(*tip, format!("the branch {name}"), &mut omissions)? {
                    repo.set_branch(name, *tip)?;
                }
            }
            RepoAction::MoveBranch(name, from, to) => {
                if has_history(*to, format!("the branch {name}"), &mut omissions)? {
                    entries.extend(repo.index_changes_between(*from, *to)?);
                    repo.set_branch(name, *to)?;
                }
            }
            RepoAction::AddStash(stash) => {
                if has_history(
                    stash.commit,
                    format!("the stash `{}`", stash.message),
                    &mut omissions,
                )? {
                    repo.add_stash(stash)?;
                }
            }
            RepoAction::Stage(path, None) => {
                if let Some(inner) = RepoPath::new(path.to_path()) {
                    entries.push((path.as_bytes().to_vec(), repo.committed_file(&inner)?));
                }
            }
            RepoAction::Stage(path, Some(staged)) => {
                if let Some(bytes) = staged
                    .content
                    .map(|content| objects.get(content))
                    .transpose()?
                    .flatten()
                {
                    repo.write_object(ObjectKind::Blob, &bytes)?;
                }
                if repo.objects()?.size_of(staged.blob)?.is_some() {
                    entries.push((path.as_bytes().to_vec(), Some(staged.file())));
                } else {
                    omissions.push(Omission::new(
                        format!("the staged {path}"),
                        Obstacle::Pruned,
                    ));
                }
            }
        }
    }
    if !had_commit {
        entries.splice(..0, committed_entries(repo)?);
    }
    if !entries.is_empty() {
        repo.set_index_entries(entries)?;
    }
    Ok(omissions)
}

/// The index that the commit which is checked out would have.
fn committed_entries(repo: &Repo) -> Result<Vec<IndexChange>> {
    let Some(commit) = repo.head_commit()? else {
        return Ok(Vec::new());
    };
    let files = repo.files_of_commit(commit)?;
    Ok(files
        .into_iter()
        .map(|(path, file)| (path, Some(file)))
        .collect())
}

/// Makes a folder a work tree of its repository again, after `git worktree remove`. It says whether it could.
pub(super) fn link_again(root: &RealPath, source: &RepoSource) -> Result<bool> {
    let Head::Branch(branch) = &source.head else {
        return Ok(false);
    };
    if !Layout::link_work_tree(root, &source.git_dir, branch)? {
        return Ok(false);
    }
    let repo = Repo::require(root)?;
    repo.set_index_entries(committed_entries(&repo)?)?;
    Ok(true)
}
