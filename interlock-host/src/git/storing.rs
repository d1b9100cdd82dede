//! What `git add` would make of a file, by the attributes and ignore rules of one commit.

use std::io::Write;
use std::path::Path;

use git2::Repository;
use git2::build::CheckoutBuilder;
use tempfile::TempDir;

use super::error::{GitContext, GitError};
use super::lfs::{is_in_lfs, pointer_to};
use super::revision::Revision;
use crate::files::IoContext;

const CONVERT: &str = "convert a file as git would store it";

/// One commit's rules for storing files. Of the filters that run a program, it knows LFS alone.
pub struct Storing {
    git: Repository,
    _dir: TempDir,
}

impl Revision<'_> {
    /// Its rules for storing files.
    pub fn storing(&self) -> Result<Storing, GitError> {
        let dir = tempfile::tempdir().doing("make", "a temporary folder")?;
        let (git, mut index) = self.fresh_repository(dir.path(), &[])?;
        let mut options = CheckoutBuilder::new();
        options.force().update_index(false);
        for rules in ["*.gitattributes", "*.gitignore"] {
            options.path(rules).trying_to(CONVERT)?;
        }
        git.checkout_index(Some(&mut index), Some(&mut options))
            .trying_to(CONVERT)?;
        Ok(Storing { git, _dir: dir })
    }
}

impl Storing {
    /// The bytes that a commit would hold for a file with this content.
    pub fn stored(&self, path: &Path, content: &[u8]) -> Result<Vec<u8>, GitError> {
        if is_in_lfs(&self.git, path).trying_to(CONVERT)? {
            return Ok(pointer_to(content));
        }
        let mut writer = self.git.blob_writer(Some(path)).trying_to(CONVERT)?;
        writer.write_all(content).doing("convert", path)?;
        let blob = writer.commit().and_then(|id| self.git.find_blob(id));
        Ok(blob.trying_to(CONVERT)?.content().into())
    }

    /// Whether a new file at this path would be left out.
    pub fn ignores(&self, path: &Path) -> Result<bool, GitError> {
        let is_ignored = self.git.is_path_ignored(path);
        is_ignored.trying_to("read git's ignore rules")
    }
}
