//! Finds a repository's folders without opening it.

use std::path::{Path, PathBuf};

use crate::files;

/// Where a work tree's repository is, read from git's own small files.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The folder that all of the repository's work trees share.
    pub common: PathBuf,
    /// This work tree's own git folder.
    pub own: PathBuf,
}

impl Layout {
    /// The layout of the work tree at `root`.
    pub fn of(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        if dot_git.is_dir() {
            let own = dot_git.canonicalize().ok()?;
            return Some(Self {
                common: own.clone(),
                own,
            });
        }
        let own = root
            .join(
                files::read_text(&dot_git)
                    .ok()?
                    .strip_prefix("gitdir:")?
                    .trim(),
            )
            .canonicalize()
            .ok()?;
        // The `commondir` file could be made to name any folder, so the place of `own` decides.
        let is_linked = own.parent()?.ends_with("worktrees") && own.join("commondir").exists();
        let common = if is_linked {
            own.parent()?.parent()?.into()
        } else {
            own.clone()
        };
        own.join("HEAD").exists().then_some(Self { common, own })
    }

    /// The repository's main work tree, if it has one.
    pub fn main_work_tree(&self) -> Option<&Path> {
        self.common
            .parent()
            .filter(|_| self.common.ends_with(".git"))
    }

    /// All of the repository's work trees.
    pub fn work_trees(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.common.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten();
        let linked = entries.filter_map(|entry| {
            let dot_git = entry
                .path()
                .join(files::read_text(&entry.path().join("gitdir")).ok()?.trim());
            let root = dot_git.parent()?.canonicalize().ok()?;
            (Self::of(&root)?.common == self.common).then_some(root)
        });
        self.main_work_tree()
            .map(Path::to_owned)
            .into_iter()
            .chain(linked)
            .collect()
    }
}
