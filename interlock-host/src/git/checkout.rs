//! Makes new repositories: a copy of a commit's files, or a first commit.

use std::fs::File;
use std::io;
use std::path::Path;

use git2::build::CheckoutBuilder;
use git2::{Index, IndexAddOption, Repository, RepositoryInitOptions, Signature};

use super::compare::TreeChange;
use super::error::{GitContext, GitError};
use super::lfs::{is_in_lfs, lfs_digest};
use super::names;
use super::object::{FileMode, TreeFile};
use super::repo::Repo;
use super::revision::Revision;
use crate::files::IoContext;
use crate::paths::{RealPath, RepoPath};

const CHECK_OUT: &str = "check out the commit";

impl Revision<'_> {
    /// Writes its files into a new folder as git would, with these changes undone: with their line ends,
    /// their content from LFS, and their submodules. It gives a sentence on each part that this clone lacks.
    ///
    /// The folder is a repository of its own, so that the real one's HEAD and index have no part in
    /// what is written. Generators also often ask git where the project's root is.
    pub fn check_out(&self, root: &Path, undone: &[&TreeChange]) -> Result<Vec<String>, GitError> {
        let (fresh, mut index) = self.fresh_repository(root, undone)?;
        let mut options = CheckoutBuilder::new();
        options.force().update_index(false);
        let written = fresh.checkout_index(Some(&mut index), Some(&mut options));
        written.trying_to(CHECK_OUT)?;

        let mut lacking = Vec::new();
        let mut lacks_lfs_content = false;
        for entry in index.iter() {
            let (path, id) = (names::repo_path(&entry.path)?, entry.id.into());
            match FileMode::from_bits(entry.mode) {
                Some(FileMode::Submodule) => match self.repo().submodule(&path, id) {
                    Ok(inner) => {
                        let commit = inner.revision(&id.to_string())?;
                        lacking.extend(commit.check_out(&root.join(&path), &[])?);
                    }
                    Err(error) if error.needs_a_fetch() => lacking.push(error.to_string()),
                    Err(error) => return Err(error),
                },
                Some(mode @ (FileMode::Plain | FileMode::Executable))
                    if is_in_lfs(&fresh, &path).trying_to(CHECK_OUT)? =>
                {
                    lacks_lfs_content |= !self.fill_from_lfs(root, &path, TreeFile { id, mode })?;
                }
                _ => {}
            }
        }
        if lacks_lfs_content {
            lacking.push(
                "some files are still LFS pointers; `git lfs fetch` gets their content".into(),
            );
        }
        Ok(lacking)
    }

    /// Replaces a pointer with its content, and says whether the file now has that.
    fn fill_from_lfs(
        &self,
        root: &Path,
        path: &RepoPath,
        file: TreeFile,
    ) -> Result<bool, GitError> {
        let blob = self.repo().blob(file.id)?;
        let Some(digest) = lfs_digest(&blob) else {
            return Ok(true);
        };
        let Some(object) = self.repo().lfs_object(digest)? else {
            return Ok(false);
        };
        let place = root.join(path);
        let mut content = File::open(&object).doing("read", &object)?;
        let copied = File::create(&place).and_then(|mut file| io::copy(&mut content, &mut file));
        copied.doing("write", &place)?;
        Ok(true)
    }

    /// A new repository that can read this one's objects, and whose index lists this commit's files.
    pub(super) fn fresh_repository(
        &self,
        root: &Path,
        undone: &[&TreeChange],
    ) -> Result<(Repository, Index), GitError> {
        let (fresh, index) = self.make_repository(root, undone).trying_to(CHECK_OUT)?;
        let objects = fresh.odb().trying_to(CHECK_OUT)?;
        for entry in index.iter() {
            if FileMode::from_bits(entry.mode) != Some(FileMode::Submodule)
                && !objects.exists(entry.id)
            {
                return Err(GitError::MissingObject(entry.id.to_string()));
            }
        }
        drop(objects);
        Ok((fresh, index))
    }

    fn make_repository(
        &self,
        root: &Path,
        undone: &[&TreeChange],
    ) -> Result<(Repository, Index), git2::Error> {
        let git = &self.repo().git;
        let mut index = Index::new_ext(git.object_format())?;
        index.read_tree(self.tree())?;
        // All go before any comes back, as a file may have taken the place of a folder.
        for change in undone.iter().filter(|change| change.new.is_some()) {
            index.remove_path(&change.path)?;
        }
        for change in undone {
            if let Some(old) = change.old {
                index.add(&old.index_entry(names::git_bytes(&change.path).into()))?;
            }
        }
        let mut init = RepositoryInitOptions::new();
        init.external_template(false)
            .object_format(git.object_format());
        let fresh = Repository::init_opts(root, &init)?;
        let objects = git.commondir().join("objects");
        fresh
            .odb()?
            .add_disk_alternate(&objects.to_string_lossy())?;
        fresh.set_index(&mut index)?;
        let (own, mut config) = (git.config()?, fresh.config()?);
        for key in ["core.autocrlf", "core.eol"] {
            if let Ok(value) = own.get_string(key) {
                config.set_str(key, &value)?;
            }
        }
        config.set_bool("core.safecrlf", false)?;
        Ok((fresh, index))
    }
}

impl Repo {
    /// Makes a folder a repository, with all of its files in one commit on `main`.
    pub fn create_with_commit(
        root: &RealPath,
        author: &str,
        message: &str,
    ) -> Result<Self, GitError> {
        commit_all(root, author, message).trying_to("make a git repository")?;
        Self::require(root)
    }
}

fn commit_all(root: &Path, author: &str, message: &str) -> Result<(), git2::Error> {
    let mut init = RepositoryInitOptions::new();
    init.initial_head("main")?.external_template(false);
    let git = Repository::init_opts(root, &init)?;
    let mut index = git.index()?;
    index.add_all(["*"], IndexAddOption::DEFAULT, None)?;
    index.write()?;
    let tree = git.find_tree(index.write_tree()?)?;
    let author = Signature::now(author, &format!("{}@localhost", author.to_lowercase()))?;
    git.commit(Some("HEAD"), &author, &author, message, &tree, &[])?;
    Ok(())
}
