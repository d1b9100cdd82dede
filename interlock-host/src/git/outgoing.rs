//! What a push would send: the commits that a remote lacks, and their objects.
//!
//! All is read through [`Commits`], so nothing that has been done to the git folder can make the
//! objects that are sent differ from those that were looked at.

use std::collections::{BTreeSet, BinaryHeap};
use std::fs;
use std::path::Path;

use git2::{ObjectFormat, ObjectType};
use rustc_hash::{FxHashMap, FxHashSet};

use super::commits::{Commit, Commits, TreeEntry};
use super::error::{GitContext, GitError};
use super::names;
use super::object::{FileMode, TreeFile};
use super::object_id::ObjectId;
use crate::files::IoContext;
use crate::paths::RepoPath;

const READ: &str = "read an object to push";
const PACK: &str = "pack the objects to push";
/// A few trees that name one another can stand for any number of paths.
const MAX_PATH_BYTES: usize = 256 << 20;
/// An object is held in memory.
const MAX_OBJECT_BYTES: usize = 1 << 30;

/// A file that a commit has, and none of its parents.
#[derive(Clone, Debug)]
pub struct NewFile {
    /// Its path.
    pub path: RepoPath,
    /// What it is.
    pub file: TreeFile,
    /// What the parents have there.
    pub earlier: Vec<TreeFile>,
}

/// The history behind some tips. It is followed only as far back as a question needs.
struct Ancestry<'c> {
    commits: &'c Commits,
    /// Each commit that has been reached, with the child that led to it.
    reached: FxHashMap<ObjectId, Option<ObjectId>>,
    /// The commits whose parents have not been, the newest first.
    frontier: BinaryHeap<(i64, Vec<ObjectId>, ObjectId)>,
}

impl<'c> Ancestry<'c> {
    fn new(commits: &'c Commits, tips: impl IntoIterator<Item = ObjectId>) -> Self {
        let mut ancestry = Self {
            commits,
            reached: FxHashMap::default(),
            frontier: BinaryHeap::new(),
        };
        for tip in tips {
            ancestry.reach(tip, None);
        }
        ancestry
    }

    /// A commit that this clone lacks is passed over, and so is whatever is no commit.
    fn reach(&mut self, id: ObjectId, child: Option<ObjectId>) {
        if !self.reached.contains_key(&id)
            && let Ok(commit) = self.commits.commit(id)
            && !self.reached.contains_key(&commit.id)
        {
            self.reached.insert(commit.id, child);
            self.frontier.push((commit.time, commit.parents, commit.id));
        }
    }

    /// A commit that is dated after one of its descendants may be missed, and then counts as new.
    fn holds(&mut self, commit: &Commit) -> bool {
        while !self.reached.contains_key(&commit.id) {
            if self
                .frontier
                .peek()
                .is_none_or(|(time, ..)| *time < commit.time)
            {
                return false;
            }
            let (_, parents, child) = self.frontier.pop().expect("it has just been seen");
            for parent in parents {
                self.reach(parent, Some(child));
            }
        }
        true
    }

    /// The commits behind a tip that this history lacks, and those of its own at which they end.
    fn split(&mut self, tip: ObjectId) -> Result<(Vec<Commit>, Vec<ObjectId>), GitError> {
        let (mut new, mut boundary) = (Vec::new(), Vec::new());
        let mut seen = FxHashSet::default();
        let mut pending = vec![tip];
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let commit = self.commits.commit(id)?;
            if self.holds(&commit) {
                boundary.push(commit.id);
            } else {
                pending.extend(commit.parents.iter().rev());
                new.push(commit);
            }
        }
        Ok((new, boundary))
    }
}

/// Gathers the objects of one push.
pub struct Outgoing<'c> {
    commits: &'c Commits,
    remote: Ancestry<'c>,
    /// For each commit that the remote has a ref of, the value of one such ref.
    refs: FxHashMap<ObjectId, ObjectId>,
    objects: BTreeSet<ObjectId>,
    /// The commits among them whose parents are among them too.
    whole: FxHashSet<ObjectId>,
    /// The remote's commits among them.
    known: BTreeSet<ObjectId>,
    path_bytes: usize,
}

impl<'c> Outgoing<'c> {
    /// For a remote whose refs have these values.
    pub fn new(commits: &'c Commits, values: impl IntoIterator<Item = ObjectId>) -> Self {
        let peeled = values
            .into_iter()
            .filter_map(|id| Some((commits.commit(id).ok()?.id, id)));
        let refs: FxHashMap<_, _> = peeled.collect();
        Self {
            commits,
            remote: Ancestry::new(commits, refs.keys().copied()),
            refs,
            objects: BTreeSet::new(),
            whole: FxHashSet::default(),
            known: BTreeSet::new(),
            path_bytes: 0,
        }
    }

    /// Whether a commit is `old`, or has it among its ancestors.
    pub fn is_fast_forward(&self, old: ObjectId, new: ObjectId) -> Result<bool, GitError> {
        let mut behind_old = Ancestry::new(self.commits, [old]);
        // Were it an ancestor, this clone would have it.
        Ok(!behind_old.reached.is_empty() && behind_old.split(new)?.1.contains(&old))
    }

    /// The commits that `old..new` stands for.
    pub fn between(&self, old: ObjectId, new: ObjectId) -> Result<Vec<Commit>, GitError> {
        Ok(Ancestry::new(self.commits, [old]).split(new)?.0)
    }

    /// Takes in a ref's new value, and gives the commits behind it that the remote lacks, from the tip down.
    pub fn add_tip(&mut self, tip: ObjectId) -> Result<Vec<Commit>, GitError> {
        self.objects.extend(self.tags_of(tip)?);
        let (new, boundary) = self.remote.split(tip)?;
        for commit in &new {
            self.objects.insert(commit.id);
            self.whole.insert(commit.id);
        }
        for id in boundary {
            self.add_line_to_a_ref(id)?;
        }
        Ok(new)
    }

    /// The annotated tags that lead from a ref's value to its commit.
    pub fn tags_of(&self, mut id: ObjectId) -> Result<Vec<ObjectId>, GitError> {
        let mut tags = Vec::new();
        while let Some(tag) = self
            .git()
            .find_object(id.oid(), None)
            .trying_to(READ)?
            .as_tag()
        {
            tags.push(id);
            id = tag.target_id().into();
        }
        Ok(tags)
    }

    /// Git leaves a commit out of a push only if it can follow one of the remote's refs down to it.
    fn add_line_to_a_ref(&mut self, mut id: ObjectId) -> Result<(), GitError> {
        self.known.insert(id);
        while let Some(child) = self.remote.reached[&id] {
            if !self.whole.insert(child) {
                return Ok(());
            }
            self.known.insert(child);
            let parents = self.commits.commit(child)?.parents.into_iter();
            self.known
                .extend(parents.filter(|parent| self.remote.reached.contains_key(parent)));
            id = child;
        }
        self.objects.extend(self.tags_of(self.refs[&id])?);
        Ok(())
    }

    /// Takes in the trees and files that a new commit brings, and gives the files.
    pub fn add_files(&mut self, commit: &Commit) -> Result<Vec<NewFile>, GitError> {
        let parents = commit
            .parents
            .iter()
            .map(|id| Ok(self.commits.commit(*id)?.tree));
        let mut pending = vec![(
            Vec::new(),
            commit.tree,
            parents.collect::<Result<Vec<_>, GitError>>()?,
        )];
        let mut files = Vec::new();
        while let Some((prefix, tree, earlier)) = pending.pop() {
            self.objects.insert(tree);
            // With these, git can tell which entries the remote has.
            self.objects.extend(&earlier);
            let earlier = earlier.iter().map(|id| self.commits.listing(Some(*id)));
            let earlier = earlier.collect::<Result<Vec<_>, _>>()?;
            for (name, entry) in self.commits.listing(Some(tree))?.iter() {
                let before = || {
                    earlier
                        .iter()
                        .filter_map(|listing| listing.get(name).copied())
                };
                if before().any(|other| other == *entry) {
                    continue;
                }
                let mut path = [&prefix[..], name].concat();
                self.path_bytes += path.len() + size_of::<NewFile>();
                if self.path_bytes > MAX_PATH_BYTES {
                    return Err(failed("the commits change too many paths"));
                }
                match *entry {
                    TreeEntry::Dir(dir) => {
                        path.push(b'/');
                        pending.push((path, dir, before().filter_map(TreeEntry::dir).collect()));
                    }
                    TreeEntry::File(file) => {
                        if file.mode != FileMode::Submodule {
                            self.objects.insert(file.id);
                        }
                        files.push(NewFile {
                            path: names::repo_path(&path)?,
                            file,
                            earlier: before().filter_map(TreeEntry::file).collect(),
                        });
                    }
                }
            }
        }
        Ok(files)
    }

    fn git(&self) -> &git2::Repository {
        &self.commits.objects.git
    }

    /// An object's bytes.
    pub fn read(&self, id: ObjectId) -> Result<Vec<u8>, GitError> {
        let odb = self.git().odb().trying_to(READ)?;
        if odb.read_header(id.oid()).trying_to(READ)?.0 > MAX_OBJECT_BYTES {
            return Err(failed("a file is larger than 1 GiB"));
        }
        Ok(odb.read(id.oid()).trying_to(READ)?.data().into())
    }

    /// The first line of a commit's message.
    pub fn subject(&self, commit: ObjectId) -> Result<String, GitError> {
        let commit = self
            .git()
            .find_object(commit.oid(), Some(ObjectType::Commit));
        let commit = commit
            .and_then(|found| found.peel_to_commit())
            .trying_to(READ)?;
        Ok(String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into())
    }

    /// Puts all that it has taken in into an empty repository, which becomes a shallow one.
    pub fn write_to(&self, git_dir: &Path) -> Result<(), GitError> {
        if self.objects.is_empty() && self.known.is_empty() {
            return Ok(());
        }
        let mut pack = self.git().packbuilder().trying_to(PACK)?;
        for id in self.objects.union(&self.known) {
            pack.insert_object(id.oid(), None).trying_to(PACK)?;
        }
        pack.write(&git_dir.join("objects/pack"), 0)
            .trying_to(PACK)?;
        let mut shallow = String::new();
        for id in &self.known {
            let parents = self.commits.commit(*id)?.parents;
            if !parents
                .iter()
                .all(|parent| self.known.contains(parent) || self.whole.contains(parent))
            {
                shallow += &format!("{id}\n");
            }
        }
        let file = git_dir.join("shallow");
        if !shallow.is_empty() {
            fs::write(&file, shallow).doing("write", &file)?;
        }
        Ok(())
    }
}

impl Commits {
    /// Git's name for the hash function of this repository.
    pub fn object_format(&self) -> &'static str {
        match self.objects.format {
            ObjectFormat::Sha256 => "sha256",
            _ => "sha1",
        }
    }
}

fn failed(cause: &str) -> GitError {
    GitError::Failed {
        action: PACK,
        cause: cause.into(),
    }
}
