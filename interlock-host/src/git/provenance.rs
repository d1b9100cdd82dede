//! Whether a file's content came from a commit, as after a checkout, a pull or a merge.

use git2::{Commit, ObjectType, Oid};

use super::error::{GitContext, GitError};
use super::object_id::ObjectId;
use super::repo::Repo;
use crate::paths::RepoPath;

const READ_HISTORY: &str = "read git's history";
/// The commits that a merge, a pick or a rebase is bringing in, while it is under way.
const INCOMING: [&str; 3] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"];
/// How much of the history is searched.
const MAX_COMMITS: usize = 2_000;
const MAX_LOOKUPS: usize = 100_000;

/// A repository before some commands ran in it.
pub struct Earlier<'a> {
    /// When, in seconds.
    pub time: i64,
    /// The commit that was checked out.
    pub head: Option<ObjectId>,
    /// The commits that its branches and stashes were at.
    pub tips: &'a [ObjectId],
}

/// What a path in the work tree holds after those commands.
pub enum FileNow {
    /// The content of this blob.
    Blob(ObjectId),
    /// These bytes. A symlink's are its target.
    Bytes(Vec<u8>),
    /// Nothing.
    Absent,
}

impl Repo {
    /// The paths whose content no commit accounts for. A commit that the commands made accounts for nothing.
    pub fn not_from_commits(
        &self,
        files: Vec<(RepoPath, FileNow)>,
        earlier: &Earlier<'_>,
    ) -> Result<Vec<RepoPath>, GitError> {
        let arrivals = self.arrivals(earlier)?;
        let mut unexplained = Vec::new();
        let mut sought = Vec::new();
        for (path, now) in files {
            // Git wrote the marks of a conflict.
            if self.tracks(&path)? && self.staged_file(&path)?.is_none() {
                continue;
            }
            let blob = match now {
                FileNow::Blob(blob) => Some(blob.oid()),
                FileNow::Bytes(bytes) => self.blob_with(&bytes)?,
                FileNow::Absent
                    if self.removes(&arrivals, earlier, &path)?
                        || self.has_stashed(earlier, &path)? =>
                {
                    continue;
                }
                FileNow::Absent => None,
            };
            match blob {
                Some(blob) => sought.push((path, blob)),
                None => unexplained.push(path),
            }
        }
        for commit in &arrivals {
            drop_those_in(commit, &mut sought)?;
        }
        self.search_history(earlier, &mut sought)?;
        unexplained.extend(sought.into_iter().map(|(path, _)| path));
        Ok(unexplained)
    }

    /// The commits that the work tree has moved to, or is taking changes from.
    fn arrivals(&self, earlier: &Earlier<'_>) -> Result<Vec<Commit<'_>>, GitError> {
        let mut commits = Vec::new();
        for name in ["HEAD"].iter().chain(&INCOMING) {
            if let Some(id) = self.target_of(name)?
                && earlier.head != Some(id.into())
            {
                let commit = self.git.find_commit(id).trying_to(READ_HISTORY)?;
                if !self.is_new_work(&commit, earlier) {
                    commits.push(commit);
                }
            }
        }
        Ok(commits)
    }

    /// Whether `git commit` made it since. A merge is git's own work, and a rebased or picked commit
    /// keeps its author's time.
    fn is_new_work(&self, commit: &Commit<'_>, earlier: &Earlier<'_>) -> bool {
        let id = ObjectId::from(commit.id());
        if commit.parent_count() > 1 || earlier.head == Some(id) || earlier.tips.contains(&id) {
            return false;
        }
        let amends_head = || {
            let head = earlier
                .head
                .and_then(|head| self.git.find_commit(head.oid()).ok());
            head.is_some_and(|head| head.parent_ids().eq(commit.parent_ids()))
        };
        let looks_new = commit.author().when().seconds() >= earlier.time
            || commit.time().seconds() >= earlier.time && amends_head();
        // Times are in whole seconds, and another machine's clock may be ahead.
        let was_there =
            |tip: &ObjectId| self.git.graph_descendant_of(tip.oid(), commit.id()) == Ok(true);
        looks_new && !earlier.tips.iter().any(was_there)
    }

    fn removes(
        &self,
        arrivals: &[Commit<'_>],
        earlier: &Earlier<'_>,
        path: &RepoPath,
    ) -> Result<bool, GitError> {
        let Some(head) = earlier.head else {
            return Ok(false);
        };
        let head = self.git.find_commit(head.oid()).trying_to(READ_HISTORY)?;
        if entry_of(&head, path)?.is_none() {
            return Ok(false);
        }
        for commit in arrivals {
            if entry_of(commit, path)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a new stash holds this untracked file. Those are in its third parent.
    fn has_stashed(&self, earlier: &Earlier<'_>, path: &RepoPath) -> Result<bool, GitError> {
        if let Some(id) = self.target_of("refs/stash")?
            && !earlier.tips.contains(&id.into())
            && let Some(untracked) = self
                .git
                .find_commit(id)
                .trying_to(READ_HISTORY)?
                .parents()
                .nth(2)
        {
            return Ok(entry_of(&untracked, path)?.is_some());
        }
        Ok(false)
    }

    /// The blob that has these bytes, or has them with other line ends, if the repository has one.
    fn blob_with(&self, bytes: &[u8]) -> Result<Option<Oid>, GitError> {
        let objects = self.git.odb().trying_to(READ_HISTORY)?;
        let with_lf = str::from_utf8(bytes).map(|text| text.replace("\r\n", "\n"));
        for content in [bytes]
            .into_iter()
            .chain(with_lf.iter().map(String::as_bytes))
        {
            let id = Oid::hash_object_ext(ObjectType::Blob, content, self.git.object_format())
                .trying_to(READ_HISTORY)?;
            if objects.exists(id) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    fn search_history(
        &self,
        earlier: &Earlier<'_>,
        sought: &mut Vec<(RepoPath, Oid)>,
    ) -> Result<(), GitError> {
        if sought.is_empty() {
            return Ok(());
        }
        let mut walk = self.git.revwalk().trying_to(READ_HISTORY)?;
        walk.push_glob("refs/*").trying_to(READ_HISTORY)?;
        for tip in earlier.tips.iter().chain(&earlier.head) {
            // A commit that has been pruned since accounts for nothing.
            _ = walk.push(tip.oid());
        }
        for id in walk.take(MAX_COMMITS.min(MAX_LOOKUPS.div_ceil(sought.len()))) {
            let commit = id
                .and_then(|id| self.git.find_commit(id))
                .trying_to(READ_HISTORY)?;
            if !self.is_new_work(&commit, earlier) {
                drop_those_in(&commit, sought)?;
            }
            if sought.is_empty() {
                break;
            }
        }
        Ok(())
    }
}

fn entry_of(commit: &Commit<'_>, path: &RepoPath) -> Result<Option<Oid>, GitError> {
    let tree = commit.tree().trying_to(READ_HISTORY)?;
    let entry = tree.get_path(path).if_found(READ_HISTORY)?;
    Ok(entry.map(|entry| entry.id()))
}

fn drop_those_in(commit: &Commit<'_>, sought: &mut Vec<(RepoPath, Oid)>) -> Result<(), GitError> {
    for (path, blob) in std::mem::take(sought) {
        if entry_of(commit, &path)? != Some(blob) {
            sought.push((path, blob));
        }
    }
    Ok(())
}
