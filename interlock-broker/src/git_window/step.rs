//! What git does to one work tree between two writes of its index, and whether that may stand.
//!
//! For each group it must either put the files as one trusted commit has them, or apply all that a
//! trusted commit or branch changed in them, as a merge does.

use std::collections::BTreeMap;

use interlock_host::git::{Commit, FileMode, ObjectId, TreeChange, TreeFile};
use interlock_host::paths::{RealPath, RepoPath};
use interlock_sandbox::NameRules;

use super::disk;
use super::error::WindowError;
use super::group::{Group, GroupKind};
use super::trust::{Source, State, TrustedStates};

/// How many of the commits that have the changed files are compared in full.
const MAX_CANDIDATES: usize = 1_000;

pub(super) struct Step {
    pub root: RealPath,
    /// What was checked out when the step began. The agent chooses it, so it can only rule a state out.
    pub head: Option<Commit>,
    pub files: BTreeMap<RepoPath, Touched>,
}

pub(super) struct Touched {
    pub group: Group,
    pub before: Option<TreeFile>,
    pub after: Option<TreeFile>,
}

/// How a step that may stand has left the generated files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    /// As one commit has them.
    Whole,
    /// With changes from two sides, which no run of their generator made.
    Merged,
}

impl Step {
    /// The files that it has changed, by group.
    pub(super) fn changes(&self) -> BTreeMap<&Group, BTreeMap<&RepoPath, &Touched>> {
        let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (path, file) in &self.files {
            // Where a rule forbids only removal, git writes the new file itself.
            let is_rewritten = || {
                path.under(&self.root)
                    .symlink_metadata()
                    .is_ok_and(|found| !found.is_dir())
            };
            if file.before != file.after && (file.after.is_some() || !is_rewritten()) {
                groups.entry(&file.group).or_default().insert(path, file);
            }
        }
        groups
    }

    /// The `restored` groups are as they were on disk earlier, and need no commit.
    pub(super) fn check(
        &self,
        trust: &TrustedStates,
        rules: &NameRules,
        restored: &[Group],
    ) -> Result<Outcome, WindowError> {
        let mut outcome = Outcome::Whole;
        for (group, changed) in self.changes() {
            if restored.contains(group) {
                continue;
            }
            let check = GroupCheck {
                step: self,
                trust,
                rules,
                group,
                changed,
            };
            if check.run()? == Outcome::Merged && group.kind == GroupKind::Generated {
                outcome = Outcome::Merged;
            }
        }
        Ok(outcome)
    }
}

struct GroupCheck<'c> {
    step: &'c Step,
    trust: &'c TrustedStates,
    rules: &'c NameRules,
    group: &'c Group,
    /// Never empty.
    changed: BTreeMap<&'c RepoPath, &'c Touched>,
}

impl GroupCheck<'_> {
    fn run(&self) -> Result<Outcome, WindowError> {
        for (path, file) in &self.changed {
            if file.after.is_none() && !self.trust.holds(&self.group.name, path, None) {
                return Err(self.refusal(path));
            }
        }
        let states = || {
            self.trust
                .states()
                .iter()
                .filter(|state| state.speaks_for(&self.group.name))
        };
        let candidates = || {
            let has_them = |state: &&State| {
                self.all_changed(Some(state.commit.tree), |file, found| found == file.after)
            };
            states().filter(has_them).take(MAX_CANDIDATES)
        };
        // HEAD can be moved to any commit, so the files also say for themselves where they came from.
        let origin = states().find(|state| {
            !matches!(state.source, Source::Witnessed { .. })
                && self.all_changed(Some(state.commit.tree), |file, found| found == file.before)
        });
        let mut starts = vec![self.step.head.as_ref().map(|head| head.tree)];
        starts.extend(origin.map(|state| Some(state.commit.tree)));
        starts.dedup();

        for state in candidates() {
            // A stash keeps untracked files in a commit that has nothing else.
            let is_partial = matches!(state.source, Source::Witnessed { base: None, .. })
                && state.commit.parents.is_empty();
            if !is_partial && self.leaves_nothing_behind(&starts, state.commit.tree)? {
                return Ok(Outcome::Whole);
            }
        }
        for state in candidates() {
            if self.is_merge_of(&state.commit)? {
                return Ok(Outcome::Merged);
            }
        }
        Err(self.refusal(
            self.changed
                .keys()
                .next()
                .expect("a group is checked for its changes"),
        ))
    }

    fn refusal(&self, path: &RepoPath) -> WindowError {
        WindowError::Mixed {
            path: path.to_path_buf(),
            rule: self.group.name.clone(),
            remedy: self.group.remedy(),
        }
    }

    /// A tree that cannot be read fits nothing.
    fn all_changed(
        &self,
        tree: Option<ObjectId>,
        fits: impl Fn(&Touched, Option<TreeFile>) -> bool,
    ) -> bool {
        let mut changed = self.changed.iter();
        changed.all(|(path, file)| {
            self.trust
                .commits
                .file(tree, path)
                .is_ok_and(|found| fits(file, found))
        })
    }

    /// Whether no other file of the group is still as it was on the way from one of `starts` to `end`.
    fn leaves_nothing_behind(
        &self,
        starts: &[Option<ObjectId>],
        end: ObjectId,
    ) -> Result<bool, WindowError> {
        for start in starts {
            for TreeChange { path, old, new } in self.trust.commits.changes(*start, end)? {
                let is_submodule = [old, new]
                    .iter()
                    .flatten()
                    .any(|file| file.mode == FileMode::Submodule);
                if !is_submodule
                    && !self.changed.contains_key(&path)
                    && Group::of(self.rules, &self.step.root, &path)?.as_ref() == Some(self.group)
                    && disk::file_at(&self.trust.commits, &path.under(&self.step.root))? == old
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether the step applied what a commit changed since its parent, or since it parted from HEAD.
    fn is_merge_of(&self, commit: &Commit) -> Result<bool, WindowError> {
        let commits = &self.trust.commits;
        // A shallow clone may have neither.
        let parent = commit
            .parents
            .first()
            .map(|id| commits.commit(*id))
            .transpose();
        let mut bases = Vec::from_iter(parent.ok());
        if let Some(head) = &self.step.head
            && let Ok(base @ Some(_)) = commits.merge_base(head.id, commit.id)
        {
            bases.push(base);
        }
        // Where one side removed a generated file and the other changed it, git brings it back.
        let is_generated = self.group.kind == GroupKind::Generated;
        let moves_forward = |file: &Touched, found| {
            found == file.before || is_generated && file.before.is_none() && found != file.after
        };
        for base in bases {
            let base = base.map(|base| base.tree);
            if self.all_changed(base, moves_forward)
                && self.leaves_nothing_behind(&[base], commit.tree)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
