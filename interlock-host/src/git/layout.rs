//! Finds a repository's folders without opening it.

use std::io::ErrorKind;
use std::path::Path;

use super::error::GitError;
use crate::files::{self, IoContext, if_there};
use crate::paths::RealPath;

/// Where a work tree's repository is, read from git's own small files.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The folder that all of the repository's work trees share.
    pub common: RealPath,
    /// This work tree's own git folder.
    pub own: RealPath,
}

impl Layout {
    /// The layout of the work tree at `root`, or `None` if git would find no repository there.
    pub fn of(root: &RealPath) -> Result<Option<Self>, GitError> {
        let dot_git = root.join(".git");
        let found = match dot_git.metadata() {
            Ok(found) => found,
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Err(error) => return Ok(Err(error).doing("read", &dot_git)?),
        };
        if found.is_dir() {
            let own = RealPath::resolve(&dot_git);
            return Ok(Some(Self {
                common: own.clone(),
                own,
            }));
        }
        if !found.is_file() {
            return Ok(None);
        }
        let text = files::read_text(&dot_git)?;
        let Some(target) = text.strip_prefix("gitdir:") else {
            return Ok(None);
        };
        let own = RealPath::resolve(&root.join(target.trim()));
        if !own.join("HEAD").exists() {
            return Ok(None);
        }
        // The `commondir` file could be made to name any folder, so the place of `own` decides.
        let is_linked = own.parent().is_some_and(|dir| dir.ends_with("worktrees"))
            && own.join("commondir").exists();
        let common = if is_linked {
            own.and_above().nth(2)
        } else {
            Some(own.clone())
        };
        Ok(common.map(|common| Self { common, own }))
    }

    /// Writes the files by which the repository in `common` knows the linked work tree at `root`. It
    /// says whether it did, which needs that tree's `.git` to name a free place in that repository.
    pub fn link_work_tree(root: &RealPath, common: &Path, branch: &str) -> Result<bool, GitError> {
        let dot_git = root.join(".git");
        let text = files::read_text(&dot_git)?;
        let Some(target) = text.strip_prefix("gitdir:") else {
            return Ok(false);
        };
        let own = RealPath::resolve(&root.join(target.trim()));
        let is_free = own.parent() == Some(&common.join("worktrees")) && !own.exists();
        if !is_free || !common.join("objects").is_dir() {
            return Ok(false);
        }
        std::fs::create_dir_all(&own).doing("make", &own)?;
        // `HEAD` goes last, since it makes the folder count.
        for (name, line) in [
            ("gitdir", dot_git.as_os_str().as_encoded_bytes()),
            ("commondir", b"../.."),
            ("HEAD", format!("ref: refs/heads/{branch}").as_bytes()),
        ] {
            let path = own.join(name);
            std::fs::write(&path, [line, b"\n"].concat()).doing("write", &path)?;
        }
        Ok(true)
    }

    /// The repository's main work tree, if it has one.
    pub fn main_work_tree(&self) -> Option<RealPath> {
        if self.common.ends_with(".git") {
            self.common.parent_dir()
        } else {
            None
        }
    }

    /// All of the repository's work trees that still exist.
    pub fn work_trees(&self) -> Result<Vec<RealPath>, GitError> {
        let mut roots = Vec::from_iter(self.main_work_tree());
        let list = self.common.join("worktrees");
        let Some(entries) = if_there(list.read_dir()).doing("read", &list)? else {
            return Ok(roots);
        };
        for entry in entries {
            let dir = entry.doing("read", &list)?.path();
            let back_link = dir.join("gitdir");
            if !back_link.is_file() {
                continue;
            }
            let dot_git = dir.join(files::read_text(&back_link)?.trim());
            let root = RealPath::resolve(&dot_git.with_file_name(""));
            if Self::of(&root)?.is_some_and(|layout| layout.common == self.common) {
                roots.push(root);
            }
        }
        Ok(roots)
    }
}
