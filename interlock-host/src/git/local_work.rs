//! What a repository holds that may be nowhere else: staged files, branches, stashes, unpushed commits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use git2::{AttrCheckFlags, AttrValue, Delta, DiffOptions, IndexEntry, IndexTime};
use serde::{Deserialize, Serialize};

use super::error::{GitContext, GitError};
use super::layout::Layout;
use super::object::{FileMode, TreeFile};
use super::object_id::ObjectId;
use super::refs::READ_REFS;
use super::repo::Repo;
use crate::files::{IoContext, if_there};
use crate::paths::RepoPath;

const READ_INDEX: &str = "read git's index";
const STAGE_MASK: u16 = 0x3000;

/// What is checked out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    /// The branch with this name.
    Branch(String),
    /// A commit, on no branch.
    Detached,
}

/// One entry of `git stash list`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stash {
    /// Its commit.
    pub commit: ObjectId,
    /// What the list says about it.
    pub message: String,
}

/// A regular file in the index, with what git saw of it in the work tree.
#[derive(Clone, Copy, Debug)]
pub struct IndexFile {
    /// Its content.
    pub blob: ObjectId,
    /// When it last changed, in nanoseconds. `None` if it may have changed again in the same tick.
    changed: Option<i64>,
    inode: u32,
    size: u32,
}

impl IndexFile {
    /// Whether a file with this time of change, number and length is the one that git read.
    pub fn has_stat(&self, changed: i64, inode: u64, size: u64) -> bool {
        // The index keeps the low 32 bits of each, and Git for Windows keeps no file's number.
        self.changed == Some(changed)
            && (cfg!(windows) || self.inode == inode as u32)
            && self.size == size as u32
    }
}

fn nanoseconds(time: IndexTime) -> i64 {
    i64::from(time.seconds()) * 1_000_000_000 + i64::from(time.nanoseconds())
}

fn regular_file(entry: &IndexEntry, index_written: i64) -> Option<IndexFile> {
    let is_regular = FileMode::from_bits(entry.mode).is_some_and(FileMode::is_regular);
    if !is_regular || entry.flags & STAGE_MASK != 0 {
        return None;
    }
    let changed = nanoseconds(if cfg!(windows) {
        entry.mtime
    } else {
        entry.ctime
    });
    Some(IndexFile {
        blob: entry.id.into(),
        changed: (changed < index_written).then_some(changed),
        inode: entry.ino,
        size: entry.file_size,
    })
}

impl Layout {
    /// The files and folders of which one changes whenever the index, HEAD, a branch or the stash does.
    pub fn state_paths(&self) -> Result<Vec<PathBuf>, GitError> {
        let own = ["index", "HEAD", "reftable"].map(|name| self.own.join(name));
        let common = ["packed-refs", "logs/refs/stash", "reftable", "info/exclude"]
            .map(|name| self.common.join(name));
        let mut paths: Vec<_> = own.into_iter().chain(common).collect();
        // A ref is replaced by a rename, which changes its folder.
        let mut pending = vec![self.common.join("refs/heads")];
        while let Some(dir) = pending.pop() {
            if dir.is_dir() {
                for entry in dir.read_dir().doing("read", &dir)? {
                    let entry = entry.doing("read", &dir)?;
                    if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                        pending.push(entry.path());
                    }
                }
            }
            paths.push(dir);
        }
        Ok(paths)
    }
}

impl Repo {
    /// What is checked out.
    pub fn checked_out(&self) -> Result<Head, GitError> {
        Ok(self.current_branch()?.map_or(Head::Detached, Head::Branch))
    }

    /// The commit that is checked out, unless there is none yet.
    pub fn head_commit(&self) -> Result<Option<ObjectId>, GitError> {
        let head = self.git.head().if_found(READ_REFS)?;
        Ok(head.and_then(|head| head.target()).map(ObjectId::from))
    }

    /// The file that the commit which is checked out has at this path.
    pub fn committed_file(&self, path: &RepoPath) -> Result<Option<TreeFile>, GitError> {
        match self.head()? {
            Some(head) => head.file(path),
            None => Ok(None),
        }
    }

    /// Each local branch's commit.
    pub fn branch_tips(&self) -> Result<BTreeMap<String, ObjectId>, GitError> {
        const PREFIX: &str = "refs/heads/";
        let references = self.references_under(PREFIX)?;
        Ok(references
            .into_iter()
            .map(|(name, tip)| (name[PREFIX.len()..].into(), tip))
            .collect())
    }

    /// The stashes, the newest first.
    pub fn stashes(&self) -> Result<Vec<Stash>, GitError> {
        // Asking libgit2 for a log that is not there would make one.
        if !self.has_stash()?
            || !self
                .git
                .reference_has_log("refs/stash")
                .trying_to(READ_REFS)?
        {
            return Ok(Vec::new());
        }
        let log = self.git.reflog("refs/stash").trying_to(READ_REFS)?;
        let stash = |entry: git2::ReflogEntry<'_>| Stash {
            commit: entry.id_new().into(),
            message: String::from_utf8_lossy(entry.message_bytes().unwrap_or_default()).into(),
        };
        Ok(log.iter().map(stash).collect())
    }

    /// The newest `max` commits that lead to `tips`, and neither to `others` nor to a remote's branch.
    pub fn unpushed_commits(
        &self,
        tips: &[ObjectId],
        others: &[ObjectId],
        max: usize,
    ) -> Result<Vec<ObjectId>, GitError> {
        let walk = || {
            let mut walk = self.git.revwalk()?;
            for tip in tips {
                walk.push(tip.oid())?;
            }
            for other in others {
                walk.hide(other.oid())?;
            }
            walk.hide_glob("refs/remotes/*")?;
            walk.take(max)
                .map(|id| id.map(ObjectId::from))
                .collect::<Result<_, _>>()
        };
        walk().trying_to("read git's history")
    }

    /// The time from 1970 to the index's last change. With no index it is zero.
    pub(super) fn index_written_at(&self) -> Result<Duration, GitError> {
        let path = self.git.path().join("index");
        let written =
            if_there(path.metadata().and_then(|found| found.modified())).doing("read", &path)?;
        Ok(written
            .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
            .unwrap_or_default())
    }

    /// The index's regular files, by their paths as git spells them. Those with a conflict are left out.
    pub fn index_files(&self) -> Result<Vec<(Vec<u8>, IndexFile)>, GitError> {
        // The time is taken first. An earlier one only makes more entries count as doubtful.
        let written = self.index_written_at()?;
        let mut files = Vec::new();
        for entry in self.index()?.iter() {
            if let Some(file) = regular_file(&entry, written.as_nanos() as i64) {
                files.push((entry.path, file));
            }
        }
        Ok(files)
    }

    /// The files whose entries in the index are not as HEAD has them.
    pub fn staged_files(&self) -> Result<Vec<(Vec<u8>, TreeFile)>, GitError> {
        let head = self.tree_at("HEAD")?;
        let mut options = DiffOptions::new();
        options
            .ignore_submodules(true)
            .include_typechange(true)
            .skip_binary_check(true);
        let tree = head.as_ref().map(|head| &head.root);
        let diff = self
            .git
            .diff_tree_to_index(tree, Some(self.index()?), Some(&mut options))
            .trying_to(READ_INDEX)?;
        let mut files = Vec::new();
        for delta in diff.deltas() {
            let file = delta.new_file();
            if !matches!(delta.status(), Delta::Deleted | Delta::Conflicted)
                && let Some(path) = file.path_bytes()
                && let Some(mode) = FileMode::from_bits(file.mode().into())
                && mode != FileMode::Submodule
            {
                files.push((
                    path.to_vec(),
                    TreeFile {
                        id: file.id().into(),
                        mode,
                    },
                ));
            }
        }
        Ok(files)
    }

    /// Whether a program stands between this file's blob and its bytes in the work tree, or may.
    ///
    /// Git LFS does not count, as its copy of the bytes can be found without it.
    pub fn may_filter(&self, path: &Path) -> bool {
        if !*self
            .has_filters
            .get_or_init(|| self.configures_filters().unwrap_or(true))
        {
            return false;
        }
        match self
            .git
            .get_attr_bytes(path, "filter", AttrCheckFlags::FILE_THEN_INDEX)
        {
            Ok(value) => !matches!(
                AttrValue::from_bytes(value),
                AttrValue::Unspecified | AttrValue::False | AttrValue::String("lfs")
            ),
            Err(_) => true,
        }
    }

    fn configures_filters(&self) -> Result<bool, git2::Error> {
        let config = self.git.config()?;
        let mut entries = config.entries(Some(r"^filter\."))?;
        while let Some(entry) = entries.next() {
            if !entry?.name_bytes().starts_with(b"filter.lfs.") {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Every file of a commit, by its path as git spells it.
    pub fn files_of_commit(&self, commit: ObjectId) -> Result<Vec<(Vec<u8>, TreeFile)>, GitError> {
        let tree = self
            .git
            .find_commit(commit.oid())
            .trying_to("read a git object")?
            .tree_id();
        let mut files = Vec::new();
        self.walk_tree(tree, b"", |path, file| {
            files.push((path, file));
            Ok(())
        })?;
        Ok(files)
    }
}
