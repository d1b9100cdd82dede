//! Generated files that git has taken off the disk lately, and so may put back.
//!
//! A pre-commit framework sets unstaged changes aside as a patch, which no commit ever holds.

use std::collections::{BTreeMap, VecDeque};

use interlock_host::git::TreeFile;
use interlock_host::paths::{RealPath, RepoPath};

use super::group::{Group, GroupKind};
use super::step::Step;

const MAX_KEPT: usize = 16;

type Files = BTreeMap<RepoPath, Option<TreeFile>>;

#[derive(Default)]
pub(super) struct Displaced(VecDeque<(RealPath, Files)>);

impl Displaced {
    /// Takes in a step that stands.
    pub(super) fn note(&mut self, step: &Step) {
        for (group, changed) in step.changes() {
            if group.kind == GroupKind::Generated {
                let files = changed
                    .into_iter()
                    .map(|(path, file)| (path.clone(), file.before));
                self.0.push_front((step.root.clone(), files.collect()));
                self.0.truncate(MAX_KEPT);
            }
        }
    }

    fn all_in<'d>(&'d self, root: &'d RealPath) -> impl Iterator<Item = &'d Files> {
        self.0
            .iter()
            .filter(move |(own, _)| own == root)
            .map(|(_, files)| files)
    }

    pub(super) fn holds(&self, root: &RealPath, path: &RepoPath, file: TreeFile) -> bool {
        self.all_in(root)
            .any(|files| files.get(path) == Some(&Some(file)))
    }

    /// The groups in which a step takes back all that an earlier one did.
    pub(super) fn restored_by(&self, step: &Step) -> Vec<Group> {
        let mut groups = Vec::new();
        for (group, changed) in step.changes() {
            let now: Files = changed
                .into_iter()
                .map(|(path, file)| (path.clone(), file.after))
                .collect();
            if self.all_in(&step.root).any(|files| *files == now) {
                groups.push(group.clone());
            }
        }
        groups
    }
}
