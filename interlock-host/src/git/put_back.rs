//! Writes objects, branches, stashes and the index, for `restore`. No hook or filter runs.

use std::fs;

use git2::{Index, ObjectFormat, Repository, RepositoryInitOptions, Signature};

use super::error::{GitContext, GitError};
use super::local_work::{Head, Stash};
use super::names;
use super::object::{FileMode, TreeFile};
use super::object_database::ObjectKind;
use super::object_id::ObjectId;
use super::repo::Repo;
use crate::files::{IoContext, if_there};
use crate::paths::RealPath;

const WRITE_REF: &str = "write a git ref";
const WRITE_INDEX: &str = "write git's index";
const LOG_MESSAGE: &str = "interlock restore";

/// A path as git spells it, with its new entry in the index. `None` removes the entry.
pub type IndexChange = (Vec<u8>, Option<TreeFile>);

impl Repo {
    /// Makes an empty repository, with the hash that `like` has.
    pub fn init(root: &RealPath, head: &Head, like: Option<ObjectId>) -> Result<(), GitError> {
        let mut options = RepositoryInitOptions::new();
        options.external_template(false);
        options.object_format(like.map_or(ObjectFormat::Sha1, |id| id.oid().object_format()));
        if let Head::Branch(name) = head {
            options.initial_head(name).trying_to(WRITE_REF)?;
        }
        Repository::init_opts(root, &options).trying_to("make a git repository")?;
        Ok(())
    }

    /// Stores an object.
    pub fn write_object(&self, kind: ObjectKind, bytes: &[u8]) -> Result<(), GitError> {
        let written = self
            .git
            .odb()
            .and_then(|odb| odb.write(kind.to_libgit2(), bytes));
        written.trying_to("write a git object")?;
        Ok(())
    }

    /// Makes or moves a branch.
    pub fn set_branch(&self, name: &str, tip: ObjectId) -> Result<(), GitError> {
        self.git
            .reference(&format!("refs/heads/{name}"), tip.oid(), true, LOG_MESSAGE)
            .trying_to(WRITE_REF)?;
        Ok(())
    }

    /// Adds a stash as the newest.
    pub fn add_stash(&self, stash: &Stash) -> Result<(), GitError> {
        const STASH: &str = "refs/stash";
        let add = || {
            self.git.reference_ensure_log(STASH)?;
            self.git
                .reference(STASH, stash.commit.oid(), true, &stash.message)?;
            // libgit2 logs nothing if the ref was there already.
            let mut log = self.git.reflog(STASH)?;
            if log
                .get(0)
                .is_none_or(|newest| newest.id_new() != stash.commit.oid())
            {
                log.append(
                    stash.commit.oid(),
                    &Signature::now("Interlock", "interlock@localhost")?,
                    Some(&stash.message),
                )?;
                log.write()?;
            }
            Ok(())
        };
        add().trying_to(WRITE_REF)
    }

    /// What the index needs in order to follow HEAD from one commit to another. What is staged stays.
    pub fn index_changes_between(
        &self,
        from: ObjectId,
        to: ObjectId,
    ) -> Result<Vec<IndexChange>, GitError> {
        let compare = || {
            let [from, to] = [from, to].map(|id| {
                self.git
                    .find_commit(id.oid())
                    .and_then(|commit| commit.tree())
            });
            self.git.diff_tree_to_tree(
                Some(&from?),
                Some(&to?),
                Some(git2::DiffOptions::new().include_typechange(true)),
            )
        };
        let mut changes = Vec::new();
        for delta in compare().trying_to("compare two commits")?.deltas() {
            let [old, new] = [delta.old_file(), delta.new_file()].map(|file| {
                FileMode::from_bits(file.mode().into()).map(|mode| TreeFile {
                    id: file.id().into(),
                    mode,
                })
            });
            let Some(path) = delta.new_file().path_bytes() else {
                continue;
            };
            if self.staged_file(&names::repo_path(path)?)? == old {
                changes.push((path.to_vec(), new));
            }
        }
        Ok(changes)
    }

    /// Changes entries of the index, in order. A split or sparse index is written out in full,
    /// which git reads as well.
    pub fn set_index_entries(&self, changes: Vec<IndexChange>) -> Result<(), GitError> {
        let path = self.git.path().join("index");
        let lock = path.with_added_extension("lock");
        fs::File::create_new(&lock).doing("lock", &path)?;
        let draft = path.with_added_extension("interlock");
        let written = self
            .write_index(&draft, changes)
            .and_then(|()| Ok(fs::rename(&draft, &path).doing("write", &path)?));
        fs::remove_file(&lock).doing("remove", &lock)?;
        written
    }

    fn write_index(
        &self,
        draft: &std::path::Path,
        changes: Vec<IndexChange>,
    ) -> Result<(), GitError> {
        if_there(fs::remove_file(draft)).doing("remove", draft)?;
        let mut index = Index::open_ext(draft, self.git.object_format()).trying_to(WRITE_INDEX)?;
        let written = self.index_written_at()?;
        for mut entry in self.index()?.iter() {
            // Git doubts the time of a file that is as new as the index, and would not in a later index.
            if i64::from(entry.mtime.seconds()) >= written.as_secs().cast_signed() {
                entry.mtime = git2::IndexTime::new(0, 0);
            }
            index.add(&entry).trying_to(WRITE_INDEX)?;
        }
        for (path, file) in changes {
            index
                .remove_path(names::native(&path)?)
                .trying_to(WRITE_INDEX)?;
            if let Some(file) = file {
                index.add(&file.index_entry(path)).trying_to(WRITE_INDEX)?;
            }
        }
        index.write().trying_to(WRITE_INDEX)
    }
}
