//! Git LFS, read without its program. A commit holds a pointer in place of the file's bytes.

use std::fs::File;
use std::path::{Path, PathBuf};

use git2::{AttrCheckFlags, AttrValue, Repository};
use interlock_ir::Hash;
use interlock_ir::canonical::Hasher;

use super::error::{GitContext, GitError};
use super::repo::Repo;
use crate::files::IoContext;
use crate::paths::RepoPath;

/// The hexadecimal SHA-256 of the content that a blob stands for, if it is a pointer.
pub fn lfs_digest(blob: &[u8]) -> Option<&str> {
    let pointer = str::from_utf8(blob.strip_prefix(b"version https://git-lfs")?).ok()?;
    let mut lines = pointer.lines();
    lines.find_map(|line| line.strip_prefix("oid sha256:"))
}

/// The pointer that stands for this content. An empty file has none.
pub(super) fn pointer_to(content: &[u8]) -> Vec<u8> {
    if content.is_empty() {
        return Vec::new();
    }
    let (hash, size) = (Hash::of(content), content.len());
    format!("version https://git-lfs.github.com/spec/v1\noid {hash}\nsize {size}\n").into()
}

/// Whether the attributes give a file to LFS.
pub(super) fn is_in_lfs(git: &Repository, path: &Path) -> Result<bool, git2::Error> {
    let filter = git.get_attr_bytes(path, "filter", AttrCheckFlags::FILE_THEN_INDEX)?;
    Ok(AttrValue::from_bytes(filter) == AttrValue::String("lfs"))
}

impl Repo {
    /// The file in which this clone keeps the content with this digest, if it has been fetched.
    pub(super) fn lfs_object(&self, digest: &str) -> Result<Option<PathBuf>, GitError> {
        // A pointer is a file of the commit's, so it could name any path.
        if digest.len() != 64 || !digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let variables = Vec::from_iter(std::env::var("HOME").map(|home| ("HOME".into(), home)));
        let storage = self.config_value(&variables, "lfs.storage")?;
        let storage = self
            .git
            .commondir()
            .join(storage.as_deref().unwrap_or("lfs"));
        let file = storage.join(format!(
            "objects/{}/{}/{digest}",
            &digest[..2],
            &digest[2..4]
        ));
        Ok(file.is_file().then_some(file))
    }

    /// Whether a file holds the very bytes that its staged pointer stands for.
    ///
    /// libgit2 compares the file with the pointer itself, and so calls it edited once its time changes.
    pub(super) fn is_as_lfs_has_it(&self, path: &RepoPath) -> Result<bool, GitError> {
        if !is_in_lfs(&self.git, path).trying_to("read git's attributes")? {
            return Ok(false);
        }
        let Some(staged) = self.staged_file(path)? else {
            return Ok(false);
        };
        let pointer = self.blob(staged.id)?;
        let Some(digest) = lfs_digest(&pointer) else {
            return Ok(false);
        };
        let place = self.root().join(path);
        let mut hasher = Hasher::default();
        File::open(&place)
            .and_then(|mut file| std::io::copy(&mut file, &mut hasher))
            .doing("read", &place)?;
        Ok(hasher.finish().to_string() == format!("sha256:{digest}"))
    }
}
