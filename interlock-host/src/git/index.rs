//! The index, and the files that it tracks.
//!
//! libgit2 reads neither a split index nor a sparse one. gix-index reads those, and libgit2 is
//! given a full copy in memory. Nothing is written back.

use git2::{Index, IndexEntry, IndexEntryExtendedFlag, IndexTime, ObjectFormat, Oid};
use gix_index::entry::{Flags, Mode};

use super::error::{GitContext, GitError};
use super::names;
use super::object::{FileMode, TreeFile};
use super::object_id::ObjectId;
use super::repo::Repo;
use crate::paths::RepoPath;

const READ: &str = "read git's index";
pub(super) const SKIP_WORKTREE: u16 = IndexEntryExtendedFlag::SKIP_WORKTREE.bits();

impl Repo {
    /// The tracked files beneath a folder, from the root, in git's order.
    pub fn tracked_beneath(&self, dir: &RepoPath) -> Result<Vec<RepoPath>, GitError> {
        let index = self.index()?;
        let prefix = names::dir_prefix(dir);
        let mut files = Vec::new();
        let Some(first) = first_with_prefix(index, &prefix)? else {
            return Ok(files);
        };
        for entry in (first..).map_while(|at| index.get(at)) {
            // Where git ignores case, a folder's files may lie among those of its other spellings.
            let start = entry.path.get(..prefix.len());
            if !start.is_some_and(|start| start.eq_ignore_ascii_case(&prefix)) {
                break;
            }
            if entry.path.starts_with(&prefix) {
                files.push(names::repo_path(&entry.path)?);
            }
        }
        // A file with a conflict has an entry for each side.
        files.dedup();
        Ok(files)
    }

    /// The folders that the index has as submodules, whether or not they are checked out.
    pub fn submodules(&self) -> Result<Vec<RepoPath>, GitError> {
        let mut dirs = Vec::new();
        for entry in self.index()?.iter() {
            if FileMode::from_bits(entry.mode) == Some(FileMode::Submodule) {
                dirs.push(names::repo_path(&entry.path)?);
            }
        }
        dirs.dedup();
        Ok(dirs)
    }

    /// Whether the index has this file, or a file beneath this folder.
    pub fn tracks(&self, path: &RepoPath) -> Result<bool, GitError> {
        let index = self.index()?;
        let name = names::git_bytes(path);
        let Some(first) = first_with_prefix(index, &name)? else {
            return Ok(false);
        };
        if index
            .get(first)
            .is_some_and(|entry| entry.path.len() == name.len())
        {
            return Ok(true);
        }
        Ok(first_with_prefix(index, &names::dir_prefix(path))?.is_some())
    }

    /// The file that is staged at this path. One with a conflict has none.
    pub fn staged_file(&self, path: &RepoPath) -> Result<Option<TreeFile>, GitError> {
        let index = self.index()?;
        let name = names::git_bytes(path);
        let first = first_with_prefix(index, &name)?;
        let Some(entry) = first.and_then(|at| index.get(at)) else {
            return Ok(None);
        };
        let has_conflict = u32::from(entry.flags) & Flags::STAGE_MASK.bits() != 0;
        if has_conflict || entry.path.len() != name.len() {
            return Ok(None);
        }
        let id = ObjectId::from(entry.id);
        Ok(FileMode::from_bits(entry.mode).map(|mode| TreeFile { id, mode }))
    }

    /// The length that a staged file had in the work tree when git last looked, less all but its low 32 bits.
    pub fn staged_length(&self, path: &RepoPath) -> Result<Option<u32>, GitError> {
        let entry = self.index()?.get_path(path, 0);
        Ok(entry.map(|entry| entry.file_size))
    }

    /// Call this before anything that makes libgit2 load the index by itself.
    pub(super) fn index(&self) -> Result<&Index, GitError> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = if self.config_flag("core.sparseCheckout")? {
            self.copy_index(SkippedFiles::MayBePresent)?
        } else {
            // If the index is damaged, the second reader fails as well.
            self.git
                .index()
                .or_else(|_| self.copy_index(SkippedFiles::Trusted))?
        };
        Ok(self.index.get_or_init(|| index))
    }

    /// The repository as if it tracked no files but these, and those that give them attributes.
    ///
    /// That is far quicker to load than a large index.
    pub fn narrowed_to(mut self, files: &[RepoPath]) -> Result<Self, GitError> {
        let wanted = Vec::from_iter(files.iter().map(|file| names::git_bytes(file)));
        let mut stored = self.read_stored_index(Checksum::Skipped)?;
        stored.remove_entries(|_, path, entry| {
            let leads_there =
                |name: &[u8]| name == path || entry.mode == Mode::DIR && name.starts_with(path);
            !path.ends_with(b".gitattributes") && !wanted.iter().any(|name| leads_there(name))
        });
        self.index = self.copy_of(&stored, SkippedFiles::Trusted)?.into();
        Ok(self)
    }

    fn copy_index(&self, skipped: SkippedFiles) -> Result<Index, GitError> {
        self.copy_of(&self.read_stored_index(Checksum::Verified)?, skipped)
    }

    fn copy_of(&self, stored: &gix_index::File, skipped: SkippedFiles) -> Result<Index, GitError> {
        let written_at = stored.timestamp().unix_seconds();
        let mut copy = Index::new_ext(self.git.object_format()).trying_to(READ)?;
        let mut absent_dir = None;
        let mut add = |mut entry: IndexEntry| {
            if skipped == SkippedFiles::MayBePresent
                && entry.flags_extended & SKIP_WORKTREE != 0
                && self.is_present(&entry.path, &mut absent_dir)?
            {
                entry.flags_extended &= !SKIP_WORKTREE;
            }
            copy.add(&entry).trying_to(READ)
        };
        for entry in stored.entries() {
            let path = entry.path(stored);
            let id = Oid::from_bytes(entry.id.as_bytes()).trying_to(READ)?;
            if entry.mode != Mode::DIR {
                add(convert(entry, path.to_vec(), id, written_at))?;
                continue;
            }
            self.walk_tree(id, path, |path, file| {
                add(IndexEntry {
                    flags_extended: SKIP_WORKTREE,
                    ..file.index_entry(path)
                })
            })?;
        }
        self.git.set_index(&mut copy).trying_to(READ)?;
        Ok(copy)
    }

    fn read_stored_index(&self, checksum: Checksum) -> Result<gix_index::File, GitError> {
        let hash = match self.git.object_format() {
            ObjectFormat::Sha256 => gix_index::hash::Kind::Sha256,
            // With the wrong hash, the index fails its checksum.
            _ => gix_index::hash::Kind::Sha1,
        };
        let options = gix_index::decode::Options {
            thread_limit: Some(1),
            ..Default::default()
        };
        let path = self.git.path().join("index");
        gix_index::File::at_or_default(path, hash, checksum == Checksum::Skipped, options).map_err(
            |error| GitError::Failed {
                action: READ,
                cause: format!("it is damaged or out of reach ({error})"),
            },
        )
    }

    /// `absent_dir` remembers the last folder that was not there, so that its files cost nothing.
    fn is_present(&self, path: &[u8], absent_dir: &mut Option<Vec<u8>>) -> Result<bool, GitError> {
        if absent_dir.as_ref().is_some_and(|dir| path.starts_with(dir)) {
            return Ok(false);
        }
        let exists = |path: &[u8]| {
            let place = self.root().join(names::native(path)?);
            Ok::<_, GitError>(place.symlink_metadata().is_ok())
        };
        for end in (0..path.len()).filter(|&at| path[at] == b'/') {
            if !exists(&path[..end])? {
                *absent_dir = Some(path[..=end].to_vec());
                return Ok(false);
            }
        }
        exists(path)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Checksum {
    Verified,
    Skipped,
}

/// What to make of the entries that are marked as not being in the work tree.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SkippedFiles {
    Trusted,
    /// In a sparse checkout, git drops the mark from a file that is there after all, and sees its edits.
    MayBePresent,
}

fn convert(entry: &gix_index::Entry, path: Vec<u8>, id: Oid, written_at: i64) -> IndexEntry {
    let stat = entry.stat;
    let time =
        |time: gix_index::entry::stat::Time| IndexTime::new(time.secs.cast_signed(), time.nsecs);
    // A file that is as new as the index may have changed again within one tick of the clock.
    // With no time to match, its content is compared.
    let is_racy = i64::from(stat.mtime.secs) >= written_at;
    let flags = entry.flags & (Flags::STAGE_MASK | Flags::ASSUME_VALID);
    let extended = entry.flags & (Flags::INTENT_TO_ADD | Flags::SKIP_WORKTREE);
    IndexEntry {
        path,
        id,
        mode: entry.mode.bits(),
        ctime: time(stat.ctime),
        mtime: if is_racy {
            IndexTime::new(0, 0)
        } else {
            time(stat.mtime)
        },
        dev: stat.dev,
        ino: stat.ino,
        uid: stat.uid,
        gid: stat.gid,
        file_size: stat.size,
        flags: flags.bits() as u16,
        flags_extended: (extended.bits() >> 16) as u16,
    }
}

/// The position of the first entry whose path starts like this.
fn first_with_prefix(index: &git2::Index, prefix: &[u8]) -> Result<Option<usize>, GitError> {
    match index.find_prefix(prefix) {
        // libgit2 sets only the code here. The class and the message are those of some earlier error.
        Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
        other => other.map(Some).trying_to(READ),
    }
}
