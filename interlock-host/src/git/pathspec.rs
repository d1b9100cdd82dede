//! Git's pathspecs, without their magic prefixes.

use std::path::Path;

use git2::PathspecFlags;

use super::error::{GitContext, GitError};

/// Globs and folders that select paths, as `git ls-files` takes them.
pub struct Pathspecs(git2::Pathspec);

impl Pathspecs {
    /// With none, every path matches.
    pub fn new(specs: &[impl AsRef<str>]) -> Result<Self, GitError> {
        let specs = specs
            .iter()
            .map(|spec| for_libgit2(spec.as_ref().as_bytes()));
        Ok(Self(
            git2::Pathspec::new(specs).trying_to("read a pathspec")?,
        ))
    }

    /// Whether one of them selects this path, which starts where they do.
    pub fn matches(&self, relative: &Path) -> bool {
        self.0.matches_path(relative, PathspecFlags::DEFAULT)
    }
}

/// libgit2 reads a pathspec like a line of `.gitignore`, so one that it would misread is widened to a glob.
pub(super) fn for_libgit2(spec: &[u8]) -> Vec<u8> {
    let is_special = |byte: &u8| byte.is_ascii_control() || b"!# ".contains(byte);
    let is_misread = spec.first().is_some_and(is_special)
        || spec.ends_with(b" ")
        || spec.iter().any(u8::is_ascii_control);
    if !is_misread {
        return spec.into();
    }
    let start = spec.iter().take_while(|byte| !b"[\\".contains(byte));
    let widened = start.map(|byte| if is_special(byte) { b'?' } else { *byte });
    widened.chain(*b"*").collect()
}
