//! One entry of the timeline: a call, and the earlier version of all that it changed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use interlock_host::files::FormatV1;
use interlock_host::git::{FileMode, GitError, Head, ObjectId, Stash, TreeFile};
use interlock_host::paths::RepoPath;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::objects::ContentId;
use super::tree_path::{TreePath, raw_path};
use super::version::{Unsaved, Version};

/// What a step's changes followed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// A tool call.
    Call {
        /// The agent that made it.
        agent: String,
        /// The tool, or the programs that a command starts. It holds none of their arguments.
        program: String,
    },
    /// No call was under way: a person, or a program in the background, made the changes.
    BetweenCalls,
    /// `interlock restore` of the step with this id.
    Restore(String),
    /// An earlier release saved these files in the repository, before this command.
    Snapshot {
        /// The command, with secrets masked.
        command: String,
        /// When it was moved into the store.
        moved_at: Timestamp,
    },
}

/// A call, with what changed in one work tree after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    version: FormatV1,
    /// Ten hex digits.
    pub id: String,
    /// When the call was made.
    pub time: Timestamp,
    /// When its agent reported its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) ended: Option<Timestamp>,
    /// What it was.
    pub cause: Cause,
    /// The work tree.
    #[serde(with = "raw_path")]
    pub root: PathBuf,
    /// The folder in which the call was made. It may lie in another work tree.
    #[serde(with = "raw_path")]
    pub cwd: PathBuf,
    /// The paths that were changed, removed or made.
    pub files: BTreeMap<TreePath, FileChange>,
    /// What the repositories in the work tree lost, by their roots.
    pub repos: BTreeMap<TreePath, RepoChange>,
}

/// What became of one path. `None` means that nothing was there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// The version before the call.
    pub before: Option<Version>,
    /// The version after it.
    pub after: Option<Version>,
}

/// A file's entry in git's index, where that is in no commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    pub(super) blob: ObjectId,
    pub(super) mode: FileMode,
    /// `None` if it is too large to save.
    pub(super) content: Option<ContentId>,
}

impl Staged {
    pub(super) fn file(&self) -> TreeFile {
        TreeFile {
            id: self.blob,
            mode: self.mode,
        }
    }
}

/// A branch that was deleted, or moved so that commits were left on no branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchChange {
    pub(super) before: ObjectId,
    pub(super) after: Option<ObjectId>,
}

/// What one repository lost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RepoChange {
    /// The folder that holds its objects, and so its `Committed` versions.
    #[serde(with = "raw_path")]
    pub(super) git_dir: PathBuf,
    /// What was checked out before the call.
    pub(super) head: Head,
    /// The index's earlier entries, by their paths in the repository. `None` is the commit's own.
    pub staged: BTreeMap<TreePath, Option<Staged>>,
    /// Branches, by name. `HEAD` stands for commits that were made on none.
    pub branches: BTreeMap<String, BranchChange>,
    /// The stashes that were dropped, the newest first.
    pub stashes: Vec<Stash>,
    /// The saved copy of each unpushed commit that it no longer has on a branch.
    pub(super) commits: BTreeMap<ObjectId, ContentId>,
}

impl RepoChange {
    pub(super) fn new(git_dir: PathBuf, head: Head) -> Self {
        Self {
            git_dir,
            head,
            staged: BTreeMap::new(),
            branches: BTreeMap::new(),
            stashes: Vec::new(),
            commits: BTreeMap::new(),
        }
    }

    /// Whether work was lost. Staging a file that was as committed loses none.
    pub(super) fn has_loss(&self) -> bool {
        self.staged.values().any(Option::is_some)
            || !self.branches.is_empty()
            || !self.stashes.is_empty()
    }

    fn absorb(&mut self, later: Self) {
        for (path, entry) in later.staged {
            self.staged.entry(path).or_insert(entry);
        }
        for (name, change) in later.branches {
            self.branches.entry(name).or_insert(change.clone()).after = change.after;
        }
        for stash in later.stashes {
            if !self.stashes.contains(&stash) {
                self.stashes.push(stash);
            }
        }
        self.commits.extend(later.commits);
    }
}

/// What differs from a baseline.
#[derive(Debug, Default)]
pub(super) struct Changes {
    pub(super) files: BTreeMap<TreePath, FileChange>,
    pub(super) repos: BTreeMap<TreePath, RepoChange>,
}

/// What a scan found.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub(super) changes: Changes,
    pub(super) unsaved: Vec<Unsaved>,
    /// Repositories that could not be read. Their files are saved, but not what is staged or on a branch.
    pub(super) git_errors: Vec<GitError>,
    /// Repositories in which an earlier release has left snapshots.
    pub(super) with_snapshots: Vec<TreePath>,
    /// Whether the baseline has changed, if only in its stamps.
    pub(super) needs_saving: bool,
}

impl Changes {
    /// Notes what became of a path. Of several changes to one path, the first `before` counts.
    pub(super) fn note(&mut self, path: TreePath, before: Option<Version>, after: Option<Version>) {
        match self.files.get_mut(&path) {
            Some(known) => known.after = after,
            None => {
                self.files.insert(path, FileChange { before, after });
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty() && !self.repos.values().any(RepoChange::has_loss)
    }
}

impl Step {
    pub(super) fn new(id: String, cause: Cause, root: PathBuf, cwd: PathBuf) -> Self {
        let (files, repos) = Default::default();
        Self {
            version: FormatV1,
            id,
            time: Timestamp::now(),
            ended: None,
            cause,
            root,
            cwd,
            files,
            repos,
        }
    }

    /// Adds what a later scan found of the same call. The earliest version of each path stays.
    pub(super) fn absorb(&mut self, later: Changes) {
        for (path, change) in later.files {
            match self.files.get_mut(&path) {
                Some(known) => known.after = change.after,
                None => {
                    self.files.insert(path, change);
                }
            }
        }
        self.files.retain(|_, change| {
            // Two versions that were not saved may well differ.
            change.before != change.after || matches!(change.before, Some(Version::Unsaved(_)))
        });
        for (root, change) in later.repos {
            match self.repos.get_mut(&root) {
                Some(known) => known.absorb(change),
                None => {
                    self.repos.insert(root, change);
                }
            }
        }
    }

    /// Its place on the timeline. Of two calls that overlap, the one that ends last has the newest changes.
    pub(super) fn position(&self) -> (Timestamp, &str) {
        (self.ended.unwrap_or(self.time), &self.id)
    }

    /// The time from which its age counts.
    pub(super) fn kept_since(&self) -> Timestamp {
        match self.cause {
            Cause::Snapshot { moved_at, .. } => moved_at,
            _ => self.time,
        }
    }

    /// Whether something was changed or removed, and not only made.
    pub fn has_loss(&self) -> bool {
        self.files
            .iter()
            .any(|(path, change)| change.before.is_some() || self.is_journal_of_earlier_file(path))
            || self.repos.values().any(RepoChange::has_loss)
    }

    /// Whether a path is the journal of a SQLite database that was there before. A new journal changes its database.
    pub fn is_journal_of_earlier_file(&self, path: &TreePath) -> bool {
        let was_made = |database| {
            self.files
                .get(&database)
                .is_some_and(|change| change.before.is_none())
        };
        path.database_of_journal()
            .is_some_and(|database| !was_made(database))
    }

    /// Whether it changed a file, or its staged version, at or beneath a path.
    pub fn touches(&self, path: &RepoPath) -> bool {
        let wanted = TreePath::from(path);
        self.files.keys().any(|file| file.is_within(&wanted))
            || self.staged_paths().any(|file| file.is_within(&wanted))
    }

    /// Whether it changed anything inside a folder.
    pub fn has_change_beneath(&self, dir: &TreePath) -> bool {
        // Names such as `src.txt` sort between `src` and what is in it.
        let first = self.files.range(dir.join(b"\0")..).next();
        first.is_some_and(|(path, _)| path.is_within(dir))
    }

    /// The files whose staged versions were lost, from the work tree's root.
    pub fn staged_paths(&self) -> impl Iterator<Item = TreePath> {
        self.repos.iter().flat_map(|(root, change)| {
            let lost = change.staged.iter().filter(|(_, entry)| entry.is_some());
            lost.map(|(path, _)| root.join(path.as_bytes()))
        })
    }

    /// The contents that restoring it needs, the saved commits aside.
    pub(super) fn contents(&self) -> impl Iterator<Item = ContentId> {
        let files = self
            .files
            .values()
            .filter_map(|change| change.before.as_ref()?.content());
        let staged = self.repos.values().flat_map(|repo| repo.staged.values());
        files.chain(staged.filter_map(|entry| entry.as_ref()?.content))
    }
}
