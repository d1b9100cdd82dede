//! The whole work trees that a git command makes, moves or removes.

use interlock_host::paths::{AbsPath, RealPath};
use interlock_sandbox::{Action, Change, FileKind, Stop, Verdict};

use super::{Window, is_gone};
use crate::git_window::error::WindowError;
use crate::git_window::journal::Fate;
use crate::git_window::repository::Repository;
use crate::git_window::sibling;

/// The rename of a whole work tree, while the supervisor asks about each name in it.
pub(super) struct Move {
    from: RealPath,
    to: Option<RealPath>,
}

impl Window {
    /// The verdict on a change that makes, moves or removes a whole work tree, if it is such a one.
    pub(crate) fn change_of_tree(
        &mut self,
        repo: &mut Repository,
        change: &Change<'_>,
    ) -> Result<Option<Verdict>, WindowError> {
        if let Some(moving) = self.moving.take() {
            return self.move_tree(repo, moving, change).map(Some);
        }
        let path = change.path;
        let tree = repo.trees.holding(path);
        let linked = tree
            .clone()
            .filter(|tree| !repo.trees.root().starts_with(tree));
        let linked = linked.filter(|tree| {
            repo.rules
                .writable_places()
                .iter()
                .any(|place| tree.starts_with(place))
        });
        match (change.action, linked) {
            (Action::Make, None) if change.kind == FileKind::Dir && tree.is_none() => {
                if !matches!(
                    repo.rules.stop(path, change.kind, change.action)?,
                    Some(Stop::Outside)
                ) {
                    return Ok(None);
                }
                self.add_tree(repo, path, true)?;
                self.journal.save(path, Fate::Unlinked)?;
            }
            (Action::MoveAway, Some(tree)) if *tree == *path && repo.stands_alone(&tree)? => {
                self.moving = Some(Move {
                    from: tree,
                    to: None,
                });
            }
            (Action::Remove, Some(tree))
                if *tree == *path
                    || tree.locate(".git") == *path && change.kind == FileKind::File =>
            {
                self.step(repo, &tree)?;
                self.journal.save(path, Fate::Unlinked)?;
            }
            (Action::Write, Some(tree))
                if tree.locate(".git") == *path
                    && change.exists
                    && self.new_trees.contains(&tree) =>
            {
                self.journal.save(path, Fate::Changed)?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Verdict::Allow))
    }

    fn add_tree(
        &mut self,
        repo: &mut Repository,
        path: &AbsPath,
        is_sound: bool,
    ) -> Result<RealPath, WindowError> {
        let root = repo.trees.root();
        let search_path: Vec<_> =
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let is_allowed = match repo.rules.stop(path, FileKind::Dir, Action::MoveAway)? {
            None => !repo.rules.is_in_tool_dir(path),
            Some(Stop::Outside) => sibling::is_safe(path, root, &repo.home, &search_path),
            Some(_) => false,
        };
        if !is_allowed || path.symlink_metadata().is_ok() {
            return Err(WindowError::BadPlace {
                path: path.to_path_buf(),
                prefix: sibling::safe_prefix(root),
            });
        }
        let tree = RealPath::resolve(path);
        self.new_trees.push(tree.clone());
        repo.trees.add(&tree, is_sound)?;
        Ok(tree)
    }

    /// Takes in that git is making a work tree in a folder that the run could already write.
    pub(crate) fn note_new_tree(&mut self, tree: RealPath) {
        self.new_trees.push(tree);
    }

    fn move_tree(
        &mut self,
        repo: &mut Repository,
        mut moving: Move,
        change: &Change<'_>,
    ) -> Result<Verdict, WindowError> {
        let path = change.path;
        match (change.action, &moving.to) {
            (Action::MoveIn { .. }, None) => {
                let is_sound = repo.trees.is_sound(&moving.from)?;
                moving.to = Some(self.add_tree(repo, path, is_sound)?);
                self.claimed.insert(moving.from.clone());
            }
            (Action::MoveIn { .. }, Some(to)) => {
                // What the agent could write must not arrive under a name that it cannot.
                let old = path
                    .relative_to(to)
                    .map(|within| within.under(&moving.from));
                let stop = |name| repo.rules.stop(name, change.kind, Action::Write);
                if stop(path)?.is_some() && old.as_ref().map(stop).transpose()?.flatten().is_none()
                {
                    return Err(WindowError::Refused(path.to_path_buf()));
                }
            }
            _ => {}
        }
        self.moving = Some(moving);
        Ok(Verdict::Allow)
    }

    /// Has the rules forget the work trees that have gone or were never finished.
    pub(super) fn settle_trees(&self, repo: &mut Repository) {
        let root = repo.trees.root().clone();
        for tree in self
            .new_trees
            .iter()
            .chain(&self.claimed)
            .filter(|tree| **tree != root)
        {
            if repo.trees.linked().contains(tree) {
                repo.trees.note_complete(tree.clone());
            } else if is_gone(tree) || self.new_trees.contains(tree) {
                // If this fails, the folder only stays protected.
                _ = repo.trees.remove(tree);
            }
        }
    }
}
