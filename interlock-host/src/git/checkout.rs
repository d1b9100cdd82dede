//! Makes new repositories: a copy of a commit's files, or a first commit.

use std::path::Path;

use git2::build::CheckoutBuilder;
use git2::{Index, IndexAddOption, Repository, RepositoryInitOptions, Signature};

use super::compare::TreeChange;
use super::error::{GitContext, GitError};
use super::names;
use super::repo::Repo;
use super::revision::Revision;
use crate::paths::RealPath;

impl Revision<'_> {
    /// Writes its files into a new folder, with these changes undone. No filter is applied.
    ///
    /// The folder is a repository of its own, so that the real one's HEAD and index have no part in
    /// what is written. Generators also often ask git where the project's root is.
    pub fn check_out(&self, root: &Path, undone: &[&TreeChange]) -> Result<(), GitError> {
        self.write_files(root, undone)
            .trying_to("check out the commit")
    }

    fn write_files(&self, root: &Path, undone: &[&TreeChange]) -> Result<(), git2::Error> {
        let git = &self.repo().git;
        let mut files = Index::new_ext(git.object_format())?;
        files.read_tree(self.tree())?;
        // All go before any comes back, as a file may have taken the place of a folder.
        for change in undone.iter().filter(|change| change.new.is_some()) {
            files.remove_path(&change.path)?;
        }
        for change in undone {
            if let Some(old) = change.old {
                files.add(&old.index_entry(names::git_bytes(&change.path).into()))?;
            }
        }
        let mut init = RepositoryInitOptions::new();
        init.external_template(false)
            .object_format(git.object_format());
        let fresh = Repository::init_opts(root, &init)?;
        fresh.set_odb(&git.odb()?)?;
        let mut options = CheckoutBuilder::new();
        options.force().update_index(false).disable_filters(true);
        fresh.checkout_index(Some(&mut files), Some(&mut options))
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
