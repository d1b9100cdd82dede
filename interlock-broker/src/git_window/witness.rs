//! Trusts a commit from inside for the protected files that are on disk as it has them.
//!
//! Nothing gets under a protected name but what the broker published, a person approved or the user
//! wrote. So a commit of those very bytes forges nothing, whoever makes it.

use std::collections::BTreeMap;

use interlock_host::git::{Commit, Commits, FileMode, TreeChange};
use interlock_host::paths::RealPath;
use interlock_sandbox::NameRules;

use super::disk;
use super::error::WindowError;
use super::group::{Group, GroupKind};
use super::record::Event;
use super::trust::TrustedStates;

fn group_of(
    rules: &NameRules,
    root: &RealPath,
    change: &TreeChange,
) -> Result<Option<Group>, WindowError> {
    let is_submodule = change
        .new
        .or(change.old)
        .is_some_and(|file| file.mode == FileMode::Submodule);
    let group =
        Group::of(rules, root, &change.path)?.or_else(|| Group::once_merged(rules, &change.path));
    // To compare a hidden file would tell the agent whether it had guessed the content.
    Ok(group.filter(|group| group.kind != GroupKind::Hidden && !is_submodule))
}

/// Whether a commit changes a file that is protected, or will be. It reads no history.
pub(super) fn is_of_interest(
    commits: &Commits,
    rules: &NameRules,
    root: &RealPath,
    commit: &Commit,
) -> Result<bool, WindowError> {
    let parent = commit
        .parents
        .first()
        .map(|id| commits.commit(*id))
        .transpose()?;
    for change in commits.changes(parent.map(|parent| parent.tree), commit.tree)? {
        if group_of(rules, root, &change)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What the work tree at `root` shows of a commit, if that is anything.
pub(super) fn witness(
    trust: &TrustedStates,
    rules: &NameRules,
    root: &RealPath,
    commit: &Commit,
) -> Result<Option<Event>, WindowError> {
    let base = trust.outside_base(commit)?;
    let mut matches = BTreeMap::new();
    for change in trust
        .commits
        .changes(base.as_ref().map(|base| base.tree), commit.tree)?
    {
        if let Some(group) = group_of(rules, root, &change)? {
            let is_match = matches.entry(group.name).or_insert(true);
            *is_match =
                *is_match && disk::file_at(&trust.commits, &change.path.under(root))? == change.new;
        }
    }
    matches.retain(|_, is_match| *is_match);
    Ok((!matches.is_empty()).then(|| Event::Witnessed {
        commit: commit.id,
        base: base.map(|base| base.id),
        groups: matches.into_keys().collect(),
    }))
}
