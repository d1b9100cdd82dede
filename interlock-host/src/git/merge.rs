//! Where two branches parted, and what merging them would give.

use git2::{MergeFileInput, Oid};

use super::error::{GitContext, GitError};
use super::lookup::Lookup;
use super::repo::Repo;
use super::revision::Revision;

const FIND: &str = "find the merge base";

impl Repo {
    /// The files that git would measure a merge of `head` into `base` from.
    pub fn merge_base(
        &self,
        base: &Revision<'_>,
        head: &Revision<'_>,
    ) -> Result<Revision<'_>, GitError> {
        let tips = [&base.commits[..], &head.commits[..]].concat();
        let commits = match self.git.merge_bases_many(&tips).if_found(FIND)? {
            Some(ids) => ids.to_vec(),
            None => Vec::new(),
        };
        let (ours, theirs) = (base.name.clone(), head.name.clone());
        let tree = match commits[..] {
            [] if self.git.is_shallow() => return Err(GitError::TooShallow(ours, theirs)),
            [] => return Err(GitError::Unrelated(ours, theirs)),
            [only] => Some(self.git.find_commit(only).trying_to(FIND)?.tree_id()),
            // Measured from just one of them, undoing what the other did would not show.
            [first, second] => {
                self.index()?;
                self.merge_in_memory(first, second).trying_to(FIND)?
            }
            _ => None,
        };
        let tree = tree.ok_or(GitError::SeveralMergeBases(ours, theirs))?;
        Ok(Revision {
            name: "the merge base".into(),
            commits,
            lookup: Lookup::new(self, tree)?,
        })
    }

    /// The files from which `head` left `base`, or the base's own if this clone does not show that.
    pub fn branch_point(&self, base: &str, head: &str) -> Result<Revision<'_>, GitError> {
        let base = self.revision(base)?;
        match self
            .revision(head)
            .and_then(|head| self.merge_base(&base, &head))
        {
            Err(
                GitError::NoCommit { .. }
                | GitError::Unrelated(..)
                | GitError::TooShallow(..)
                | GitError::SeveralMergeBases(..),
            ) => Ok(base),
            other => other,
        }
    }

    /// The tree of a merge, unless it has conflicts. From here on, new objects stay in memory.
    fn merge_in_memory(&self, first: Oid, second: Oid) -> Result<Option<Oid>, git2::Error> {
        let highest_priority = i32::from(i16::MAX);
        self.git.odb()?.add_new_mempack_backend(highest_priority)?;
        let first = self.git.find_commit(first)?;
        let second = self.git.find_commit(second)?;
        let mut merged = self.git.merge_commits(&first, &second, None)?;
        if merged.has_conflicts() {
            return Ok(None);
        }
        merged.write_tree_to(&self.git).map(Some)
    }
}

/// Two edits of one text, merged line by line. It is `None` if they conflict.
pub fn merge_text(ancestor: &str, ours: &str, theirs: &str) -> Result<Option<String>, GitError> {
    let [ancestor, ours, theirs] = [ancestor, ours, theirs].map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text.as_bytes());
        input
    });
    let merged = git2::merge_file(&ancestor, &ours, &theirs, None).trying_to("merge a file")?;
    if !merged.is_automergeable() {
        return Ok(None);
    }
    Ok(Some(String::from_utf8_lossy(merged.content()).into()))
}
