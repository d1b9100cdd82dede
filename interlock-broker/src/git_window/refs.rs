//! The values in git's files of refs. No object is read, and no link is followed.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use interlock_host::files::{FileError, IoContext, if_there};
use interlock_host::git::{ObjectId, Repo};
use interlock_host::paths::RealPath;
use walkdir::WalkDir;

use super::error::WindowError;

/// What a name in the git folder is to the broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GitFile {
    /// A local branch, the stash or a `HEAD`, which a commit that is made here is written to.
    Branch,
    /// Any other ref, or a folder of refs.
    Ref,
    PackedRefs,
    /// A table of refs in git's binary format.
    RefTable,
    Config,
    /// The index of a work tree.
    Index,
    Object,
    Other,
}

impl GitFile {
    /// What is at a path from the folder that the work trees share.
    pub(super) fn at(relative: &Path) -> Self {
        let names: Vec<_> = relative
            .iter()
            .map(|name| name.as_encoded_bytes())
            .collect();
        match names[..] {
            [b"objects", _, ..] => Self::Object,
            [.., last] if last.ends_with(b".lock") => Self::Other,
            [b"HEAD"] | [b"worktrees", _, b"HEAD"] => Self::Branch,
            [b"refs", b"stash"] | [b"refs", b"heads", _, ..] => Self::Branch,
            [b"refs", ..] => Self::Ref,
            [b"packed-refs"] => Self::PackedRefs,
            [b"reftable", ..] => Self::RefTable,
            [b"config"] => Self::Config,
            [b"index"] | [b"worktrees", _, b"index"] => Self::Index,
            _ => Self::Other,
        }
    }
}

/// The ids at the starts of the lines of a ref's file, or of `packed-refs`.
pub(super) fn ids_in(text: &[u8]) -> Vec<ObjectId> {
    let mut ids = Vec::new();
    for line in text.split(|byte| *byte == b'\n') {
        let digits = line
            .iter()
            .take_while(|byte| byte.is_ascii_hexdigit())
            .count();
        ids.extend(ObjectId::from_hex(&line[..digits]));
    }
    ids
}

/// The bytes of a regular file. Anything else is as good as empty.
pub(super) fn read_regular(path: &Path) -> Result<Vec<u8>, FileError> {
    let bytes = match path.symlink_metadata() {
        Ok(found) if found.is_file() => fs::read(path),
        other => other.map(|_| Vec::new()),
    };
    match bytes {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        other => other.doing("read", path),
    }
}

/// The values of all refs, with those in `packed-refs` that a ref's own file overrides.
pub(super) fn values(git_dir: &RealPath, root: &RealPath) -> Result<Vec<ObjectId>, WindowError> {
    if git_dir.join("reftable").is_dir() {
        let references = Repo::require(root)?.references_under("refs/")?;
        return Ok(references.into_iter().map(|(_, id)| id).collect());
    }
    let mut ids = Vec::new();
    let top = git_dir.join("refs");
    for entry in WalkDir::new(&top).follow_root_links(false) {
        let Some(entry) = if_there(entry.map_err(Into::into)).doing("read", &top)? else {
            continue;
        };
        let is_lock = entry.file_name().as_encoded_bytes().ends_with(b".lock");
        if entry.file_type().is_file() && !is_lock {
            ids.extend(ids_in(&read_regular(entry.path())?));
        }
    }
    // Git packs a ref before it removes the ref's own file, so in this order none is missed.
    ids.extend(ids_in(&read_regular(&git_dir.join("packed-refs"))?));
    Ok(ids)
}

/// The commits that are checked out on no branch.
pub(super) fn detached_heads(git_dir: &RealPath) -> Result<Vec<ObjectId>, FileError> {
    let mut ids = ids_in(&read_regular(&git_dir.join("HEAD"))?);
    let list = git_dir.join("worktrees");
    for entry in if_there(list.read_dir())
        .doing("read", &list)?
        .into_iter()
        .flatten()
    {
        let head = entry.doing("read", &list)?.path().join("HEAD");
        ids.extend(ids_in(&read_regular(&head)?));
    }
    Ok(ids)
}
