//! The files whose content is in no commit.

use git2::{Status, StatusOptions, StatusShow};

use super::error::{GitContext, GitError};
use super::names;
use super::pathspec::for_libgit2;
use super::repo::Repo;
use crate::paths::{PathKind, RepoPath};

const READ: &str = "read git's status";

/// A way in which a file holds content that no commit has. A deleted file holds none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileState {
    /// The work tree has content that the index does not, and the file has no conflict.
    Edited,
    /// It is edited, or it has a conflict.
    Unstaged,
    /// The index has content that HEAD does not.
    Staged,
    /// It is neither tracked nor ignored.
    Untracked,
    /// It is not tracked, and is ignored.
    Ignored,
}

impl FileState {
    /// The states of a tracked file with edits.
    pub const UNCOMMITTED: &[Self] = &[Self::Unstaged, Self::Staged];

    fn flags(self) -> Status {
        match self {
            Self::Edited => Status::WT_MODIFIED | Status::WT_TYPECHANGE,
            Self::Unstaged => Self::Edited.flags() | Status::CONFLICTED,
            Self::Staged => Status::INDEX_MODIFIED | Status::INDEX_NEW | Status::INDEX_TYPECHANGE,
            Self::Untracked => Status::WT_NEW,
            Self::Ignored => Status::IGNORED,
        }
    }
}

/// Which paths to look at. An empty list selects none, and the root selects all.
#[derive(Clone, Copy, Debug)]
pub enum PathFilter<'a> {
    /// The whole work tree.
    All,
    /// What is at or beneath these paths.
    Beneath(&'a [RepoPath]),
    /// What these pathspecs match.
    Globs(&'a [RepoPath]),
}

/// How to list a folder with nothing tracked in it. An ignored folder is always one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UntrackedDirs {
    /// File by file.
    Entered,
    /// As one entry.
    Collapsed,
}

/// A file, or a whole folder, in one of the states that were asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusEntry {
    /// Where it is.
    pub path: RepoPath,
    /// Whether it stands for a whole folder.
    pub kind: PathKind,
}

impl Repo {
    /// The paths in any of these states. Submodules are left out.
    pub fn status(
        &self,
        filter: PathFilter<'_>,
        states: &[FileState],
        untracked_dirs: UntrackedDirs,
    ) -> Result<Vec<StatusEntry>, GitError> {
        let mut options = StatusOptions::new();
        match filter {
            PathFilter::Beneath([]) | PathFilter::Globs([]) => return Ok(Vec::new()),
            PathFilter::All => {}
            PathFilter::Beneath(paths) | PathFilter::Globs(paths)
                if paths.iter().any(RepoPath::is_root) => {}
            PathFilter::Beneath(paths) => {
                options.disable_pathspec_match(true);
                for path in paths {
                    options.pathspec(&*names::git_bytes(path)).trying_to(READ)?;
                }
            }
            PathFilter::Globs(globs) => {
                for glob in globs {
                    options
                        .pathspec(for_libgit2(&names::git_bytes(glob)))
                        .trying_to(READ)?;
                }
            }
        }
        let wants_ignored = states.contains(&FileState::Ignored);
        options
            .no_refresh(true)
            .exclude_submodules(true)
            .include_ignored(wants_ignored)
            .include_untracked(wants_ignored || states.contains(&FileState::Untracked))
            .recurse_untracked_dirs(untracked_dirs == UntrackedDirs::Entered);
        if !states.contains(&FileState::Staged) {
            options.show(StatusShow::Workdir);
        }
        self.index()?;
        let wanted: Status = states.iter().map(|state| state.flags()).collect();
        let mut found = Vec::new();
        for entry in &self.git.statuses(Some(&mut options)).trying_to(READ)? {
            if !entry.status().intersects(wanted) {
                continue;
            }
            let (path, kind) = match entry.path_bytes().strip_suffix(b"/") {
                Some(dir) => (dir, PathKind::Dir),
                None => (entry.path_bytes(), PathKind::File),
            };
            let path = names::repo_path(path)?;
            found.push(StatusEntry { path, kind });
        }
        Ok(found)
    }

    /// Whether the ignore rules match this path, be it tracked or not.
    pub fn is_ignored(&self, path: &RepoPath, kind: PathKind) -> Result<bool, GitError> {
        if path.is_root() {
            return Ok(false);
        }
        let name = match kind {
            PathKind::File => names::git_bytes(path),
            PathKind::Dir => names::dir_prefix(path).into(),
        };
        let is_ignored = self.git.is_path_ignored(names::native(&name)?);
        is_ignored.trying_to("read git's ignore rules")
    }
}
