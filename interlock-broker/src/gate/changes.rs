//! What the head changed since it left the base.

use interlock_host::git::{GitError, ObjectId, Repo, Revision, TreeChange, TreeFile};
use interlock_host::paths::RepoPath;
use interlock_ir::{Uri, named_enum, uri};

named_enum! {
    /// What happened to a path.
    pub enum ChangeKind {
        /// It is new.
        Added = "added",
        /// Its content changed.
        Modified = "modified",
        /// Only its mode changed.
        Mode = "re-moded",
        /// It is gone.
        Deleted = "deleted",
        /// It is gone, and its content is elsewhere.
        RenamedAway = "renamed-away",
        /// It is new, and its content was elsewhere.
        RenamedHere = "renamed-here",
        /// It is generated, and was left as it was although its generator now makes something else.
        Stale = "stale",
    }
}

pub(super) struct Change {
    pub file: TreeChange,
    /// Bytes of the name that are not UTF-8 are replaced here.
    pub uri: Uri,
    pub kind: ChangeKind,
}

impl Change {
    fn new(file: TreeChange) -> Self {
        let kind = match (file.old, file.new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            (Some(old), Some(new)) if old.id == new.id => ChangeKind::Mode,
            _ => ChangeKind::Modified,
        };
        let uri = Uri::under(uri::REPO, &file.path.to_slashed());
        Self { file, uri, kind }
    }

    /// The change that a generated file should have had.
    pub(super) fn missed(path: RepoPath, committed: Option<TreeFile>) -> Self {
        let (old, new) = (committed, committed);
        Self {
            kind: ChangeKind::Stale,
            ..Self::new(TreeChange { path, old, new })
        }
    }

    pub(super) fn path(&self) -> &RepoPath {
        &self.file.path
    }

    /// Whether its URI names this file and no other.
    pub(super) fn has_exact_name(&self) -> bool {
        self.path().to_str().is_some()
    }

    /// Whether it is now a symlink or a submodule.
    pub(super) fn is_link(&self) -> bool {
        self.file.new.is_some_and(|new| !new.mode.is_regular())
    }
}

/// The three commits that a merge is made from.
pub(super) struct Sides<'r> {
    pub base: Revision<'r>,
    /// Where the head left the base.
    pub fork: Revision<'r>,
    pub head: Revision<'r>,
}

impl<'r> Sides<'r> {
    pub(super) fn find(repo: &'r Repo, base: &str, head: &str) -> Result<Self, GitError> {
        let base = repo.revision(base)?;
        let head = repo.revision(head)?;
        let fork = repo.merge_base(&base, &head)?;
        Ok(Self { base, fork, head })
    }

    /// One commit, on top of a parent of its own.
    pub(super) fn of_commit(
        repo: &'r Repo,
        commit: ObjectId,
        parent: ObjectId,
    ) -> Result<Self, GitError> {
        Ok(Self {
            base: repo.revision(&parent.to_string())?,
            fork: repo.revision(&parent.to_string())?,
            head: repo.revision(&commit.to_string())?,
        })
    }

    pub(super) fn changes(&self) -> Result<Vec<Change>, GitError> {
        let files = self.fork.changes_to(&self.head)?;
        Ok(files.into_iter().map(Change::new).collect())
    }

    /// Marks the deletes and adds that git would pair as renames.
    pub(super) fn mark_renames(&self, changes: &mut [Change]) -> Result<(), GitError> {
        let renamed = self.fork.renames_to(&self.head)?;
        for change in changes
            .iter_mut()
            .filter(|change| renamed.contains(change.path()))
        {
            change.kind = match change.file.new {
                Some(_) => ChangeKind::RenamedHere,
                None => ChangeKind::RenamedAway,
            };
        }
        Ok(())
    }
}
