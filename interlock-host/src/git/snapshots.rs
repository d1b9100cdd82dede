//! The plumbing that snapshots need. It touches neither HEAD, the index nor the work tree.

use git2::build::TreeUpdateBuilder;
use git2::{Oid, Signature, Time};

use super::error::{GitContext, GitError};
use super::names;
use super::object::{ObjectId, TreeFile};
use super::refs::READ_REFS;
use super::repo::Repo;
use crate::paths::RepoPath;

const WRITE_OBJECT: &str = "write a git object";
const WRITE_REF: &str = "write a git ref";

impl Repo {
    /// Stores the content of a file.
    pub fn write_blob(&self, content: &[u8]) -> Result<ObjectId, GitError> {
        self.git.blob(content).map(ObjectId).trying_to(WRITE_OBJECT)
    }

    /// Stores a commit of just these files. It has no time, so the same arguments give the same id.
    pub fn write_commit(
        &self,
        files: &[(RepoPath, TreeFile)],
        message: &str,
        parent: Option<ObjectId>,
    ) -> Result<ObjectId, GitError> {
        let id = self.commit_files(files, &message.replace('\0', ""), parent);
        id.map(ObjectId).trying_to(WRITE_OBJECT)
    }

    fn commit_files(
        &self,
        files: &[(RepoPath, TreeFile)],
        message: &str,
        parent: Option<ObjectId>,
    ) -> Result<Oid, git2::Error> {
        let git = &self.git;
        let mut builder = TreeUpdateBuilder::new();
        for (path, file) in files {
            builder.upsert(&*names::git_bytes(path), file.id.0, file.mode.to_libgit2())?;
        }
        let empty = git.find_tree(git.treebuilder(None)?.write()?)?;
        let tree = git.find_tree(builder.create_updated(git, &empty)?)?;
        let parent = parent.map(|id| git.find_commit(id.0)).transpose()?;
        let author = Signature::new("Interlock", "interlock@localhost", &Time::new(0, 0))?;
        git.commit(
            None,
            &author,
            &author,
            message,
            &tree,
            &Vec::from_iter(&parent),
        )
    }

    /// A commit's message.
    pub fn commit_message(&self, id: ObjectId) -> Result<String, GitError> {
        let commit = self.git.find_commit(id.0).trying_to("read a git object")?;
        Ok(String::from_utf8_lossy(commit.message_bytes()).into())
    }

    /// The refs whose full names start like this, each with the object that it leads to.
    pub fn references_under(&self, prefix: &str) -> Result<Vec<(String, ObjectId)>, GitError> {
        let mut found = Vec::new();
        let references = self.git.references_glob(&format!("{prefix}*"));
        for reference in references.trying_to(READ_REFS)? {
            let reference = reference.trying_to(READ_REFS)?;
            let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
            let target = reference.resolve().trying_to(READ_REFS)?.target();
            found.extend(target.map(|id| (name, ObjectId(id))));
        }
        Ok(found)
    }

    /// Makes or moves a ref.
    pub fn set_reference(&self, name: &str, id: ObjectId) -> Result<(), GitError> {
        self.git
            .reference(name, id.0, true, "")
            .trying_to(WRITE_REF)?;
        Ok(())
    }

    /// Removes a ref, if it is there.
    pub fn delete_reference(&self, name: &str) -> Result<(), GitError> {
        match self.reference(name)? {
            Some(mut reference) => reference.delete().trying_to(WRITE_REF),
            None => Ok(()),
        }
    }
}
