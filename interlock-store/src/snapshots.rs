//! Work that was saved before a discard. Each snapshot is a commit under `refs/interlock/` that holds
//! only the files at stake. Saving touches neither the index, the stash nor the work tree.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use interlock_host::files::{self, FileError, IoContext, if_there};
use interlock_host::git::{
    FileMode, FileState, GitError, ObjectId, PathFilter, Repo, TreeFile, UntrackedDirs,
};
use interlock_host::paths::{PathKind, RealPath, RepoPath};
use interlock_host::sys;
use jiff::{SignedDuration, Timestamp};
use serde::{Serialize, Serializer};

const REFS: &str = "refs/interlock/snapshots/";
/// How long a snapshot is kept.
pub const KEPT: SignedDuration = SignedDuration::from_hours(14 * 24);
/// The most bytes and files in one snapshot, so that the hook stays within its deadline.
const MAX_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 5_000;

/// Why work could not be saved or brought back.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    /// The repository cannot be read or written.
    #[error(transparent)]
    Git(#[from] GitError),
    /// A file of the work tree cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// A saved file's place is in git's folder, behind a symlink, or taken by a folder.
    #[error("{} cannot be brought back to its place; `git show {id}:FILE` prints it", path.display())]
    NoPlace {
        /// The file, from the root.
        path: PathBuf,
        /// The snapshot.
        id: String,
    },
    /// Restoring would overwrite a file that cannot be saved first.
    #[error(
        "a file that this would overwrite is ignored or holds a secret, so it cannot be saved; move it away first"
    )]
    WouldLoseWork,
}

impl SnapshotError {
    /// Whether all could be read, and the answer is no.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::NoPlace { .. } | Self::WouldLoseWork)
    }
}

/// Says what may be copied into git's objects.
pub trait SnapshotFilter {
    /// Whether this file may be saved at all.
    fn may_keep(&self, file: &RepoPath) -> bool;

    /// Whether this content holds a secret, which is never saved.
    fn has_secret(&self, content: &[u8]) -> bool;
}

/// Whether a snapshot is written, or only counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaveMode {
    /// Write it.
    Write,
    /// Say what it would hold.
    DryRun,
}

/// One snapshot.
#[derive(Clone, Debug, Serialize)]
pub struct Saved {
    /// The start of its commit's id. It is empty in a dry run, and if no file was kept.
    pub id: String,
    /// When it was made.
    pub time: Timestamp,
    /// The call that it was made for, with secrets masked.
    pub cause: String,
    /// Its files.
    #[serde(serialize_with = "as_text")]
    pub files: Vec<RepoPath>,
    /// How many files at stake are not in it: ignored ones, secrets, and any past the limits.
    pub left_out: usize,
    /// Its ref. The commit's parent, if it has one, holds what was staged where that differed.
    pub reference: String,
}

/// JSON cannot hold a name that is not UTF-8 as it is.
fn as_text<S: Serializer>(files: &[RepoPath], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().map(RepoPath::to_slashed))
}

/// The uncommitted and untracked files at or beneath a path. Beneath the root, ignored ones count too.
pub fn work_at(repo: &Repo, path: &RepoPath) -> Result<Vec<RepoPath>, GitError> {
    let mut states = vec![FileState::Unstaged, FileState::Staged, FileState::Untracked];
    if !path.is_root() {
        states.push(FileState::Ignored);
    }
    let filter = PathFilter::Beneath(std::slice::from_ref(path));
    let entries = repo.status(filter, &states, UntrackedDirs::Entered)?;
    Ok(entries.into_iter().map(|entry| entry.path).collect())
}

#[derive(PartialEq, Eq)]
struct Content {
    bytes: Vec<u8>,
    mode: FileMode,
}

/// What is at a path, if it is a file or a symlink of at most `room` bytes.
fn read_content(path: &Path, room: u64) -> io::Result<Option<Content>> {
    let Some(found) = if_there(path.symlink_metadata())? else {
        return Ok(None);
    };
    if found.is_symlink() {
        let bytes = path.read_link()?.into_os_string().into_encoded_bytes();
        let mode = FileMode::Symlink;
        return Ok(Some(Content { bytes, mode }));
    }
    if !found.is_file() || found.len() > room {
        return Ok(None);
    }
    let mode = if sys::is_executable(&found) {
        FileMode::Executable
    } else {
        FileMode::Plain
    };
    let bytes = fs::read(path)?;
    Ok(Some(Content { bytes, mode }))
}

/// The content of a file that would be lost, unless it is ignored or cannot be had.
fn content_at_stake(
    repo: &Repo,
    file: &RepoPath,
    staged: Option<TreeFile>,
    room: u64,
) -> Result<Option<Content>, GitError> {
    if !repo.tracks(file)? && repo.is_ignored(file, PathKind::File)? {
        return Ok(None);
    }
    let place = file.under(repo.root());
    // A staged file that has since been deleted is only in the index.
    if let Some(TreeFile { id, mode }) = staged
        && place.symlink_metadata().is_err()
    {
        let bytes = repo.blob(id)?;
        return Ok(Some(Content { bytes, mode }));
    }
    // A file that cannot be read is counted as left out, and the others are still saved.
    Ok(read_content(&place, room).unwrap_or(None))
}

/// Saves these files, less those that are ignored or that the filter keeps out.
pub fn save(
    repo: &Repo,
    files: BTreeSet<RepoPath>,
    cause: &str,
    filter: &impl SnapshotFilter,
    mode: SaveMode,
) -> Result<Saved, SnapshotError> {
    let mut saved = Saved {
        id: String::new(),
        time: Timestamp::now(),
        cause: cause.into(),
        files: Vec::new(),
        left_out: 0,
        reference: String::new(),
    };
    let head = repo.head()?;
    let mut room = MAX_BYTES;
    let mut work_files = Vec::new();
    let mut staged_files = Vec::new();
    for file in files {
        if saved.files.len() >= MAX_FILES || !filter.may_keep(&file) {
            saved.left_out += 1;
            continue;
        }
        let staged = repo.staged_file(&file)?;
        let staged = staged.filter(|staged| staged.mode != FileMode::Submodule);
        let content = content_at_stake(repo, &file, staged, room)?;
        let Some(content) = content.filter(|content| !filter.has_secret(&content.bytes)) else {
            saved.left_out += 1;
            continue;
        };
        room = room.saturating_sub(content.bytes.len() as u64);
        if mode == SaveMode::Write {
            let id = repo.write_blob(&content.bytes)?;
            let mode = content.mode;
            work_files.push((file.clone(), TreeFile { id, mode }));
        }
        let committed = match &head {
            Some(head) => head.file(&file)?,
            None => None,
        };
        if let Some(staged) = staged
            && committed.map(|committed| committed.id) != Some(staged.id)
        {
            let bytes = repo.blob(staged.id)?;
            if bytes != content.bytes {
                if filter.has_secret(&bytes) {
                    saved.left_out += 1;
                } else {
                    staged_files.push((file.clone(), staged));
                }
            }
        }
        saved.files.push(file);
    }
    if work_files.is_empty() {
        return Ok(saved);
    }
    let parent = if staged_files.is_empty() {
        None
    } else {
        Some(repo.write_commit(&staged_files, "What was staged", None)?)
    };
    let commit = repo.write_commit(&work_files, cause, parent)?;
    saved.id = short(commit);
    saved.reference = format!("{REFS}{}-{}", saved.time.as_millisecond(), saved.id);
    repo.set_reference(&saved.reference, commit)?;
    prune(repo, &saved, commit);
    Ok(saved)
}

fn short(id: ObjectId) -> String {
    id.to_string()[..10].into()
}

/// Removes the snapshots that have expired, and earlier ones of the very same work.
///
/// One that stays does no harm, so errors are ignored.
fn prune(repo: &Repo, newest: &Saved, commit: ObjectId) {
    for (name, target) in repo.references_under(REFS).unwrap_or_default() {
        let is_old = time_of(&name).is_some_and(|time| newest.time.duration_since(time) > KEPT);
        if name != newest.reference && (is_old || target == commit) {
            _ = repo.delete_reference(&name);
        }
    }
}

fn time_of(reference: &str) -> Option<Timestamp> {
    let millisecond = reference.strip_prefix(REFS)?.split('-').next()?;
    Timestamp::from_millisecond(millisecond.parse().ok()?).ok()
}

fn files_of(repo: &Repo, reference: &str) -> Result<Vec<(RepoPath, TreeFile)>, GitError> {
    let mut files = repo.revision(reference)?.files()?;
    files.retain(|(_, file)| file.mode != FileMode::Submodule);
    Ok(files)
}

/// A repository's snapshots, the newest first.
pub fn list(repo: &Repo) -> Result<Vec<Saved>, SnapshotError> {
    let mut all = Vec::new();
    for (reference, commit) in repo.references_under(REFS)? {
        let files = match files_of(repo, &reference) {
            // An agent can write refs, and one that it forged must not hide the others.
            Err(GitError::InvalidPath(_)) => Vec::new(),
            files => files?,
        };
        all.push(Saved {
            id: short(commit),
            time: time_of(&reference).unwrap_or_default(),
            cause: repo.commit_message(commit)?,
            files: files.into_iter().map(|(path, _)| path).collect(),
            left_out: 0,
            reference,
        });
    }
    all.sort_by_key(|saved| std::cmp::Reverse(saved.time));
    Ok(all)
}

/// One file of a snapshot, beside what the work tree has now.
pub struct Restoration {
    /// The file.
    pub path: RepoPath,
    /// What was saved.
    pub saved: Vec<u8>,
    /// What is there now.
    pub current: Option<Vec<u8>>,
    mode: FileMode,
}

/// The files that bringing a snapshot back would change.
pub fn compare(repo: &Repo, snapshot: &Saved) -> Result<Vec<Restoration>, SnapshotError> {
    let no_place = |path: PathBuf| SnapshotError::NoPlace {
        path,
        id: snapshot.id.clone(),
    };
    // An agent can write refs, so a snapshot is not trusted to stay inside the work tree.
    let files = match files_of(repo, &snapshot.reference) {
        Err(GitError::InvalidPath(path)) => return Err(no_place(path.into())),
        files => files?,
    };
    let mut changes = Vec::new();
    for (path, TreeFile { id, mode }) in files {
        let place = path.under(repo.root());
        if path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
            || *RealPath::resolve_entry(&place) != place
            || place.symlink_metadata().is_ok_and(|found| found.is_dir())
        {
            return Err(no_place(path.into()));
        }
        let bytes = repo.blob(id)?;
        let saved = Content { bytes, mode };
        let current = read_content(&place, u64::MAX).doing("read", &place)?;
        if current.as_ref() != Some(&saved) {
            changes.push(Restoration {
                path,
                saved: saved.bytes,
                current: current.map(|current| current.bytes),
                mode,
            });
        }
    }
    Ok(changes)
}

/// Brings files back, first saving what they overwrite. It gives that new snapshot, if one was needed.
pub fn restore(
    repo: &Repo,
    snapshot: &Saved,
    changes: &[Restoration],
    filter: &impl SnapshotFilter,
) -> Result<Option<Saved>, SnapshotError> {
    let mut overwritten = BTreeSet::new();
    for change in changes.iter().filter(|change| change.current.is_some()) {
        if !repo.tracks(&change.path)? || !work_at(repo, &change.path)?.is_empty() {
            overwritten.insert(change.path.clone());
        }
    }
    let cause = format!("interlock restore {}", snapshot.id);
    let before = save(repo, overwritten, &cause, filter, SaveMode::Write)?;
    if before.left_out > 0 {
        return Err(SnapshotError::WouldLoseWork);
    }
    for change in changes {
        write_back(&change.path.under(repo.root()), change)?;
    }
    Ok((!before.files.is_empty()).then_some(before))
}

fn write_back(place: &Path, change: &Restoration) -> Result<(), FileError> {
    if place.is_symlink() || change.mode == FileMode::Symlink {
        if_there(fs::remove_file(place)).doing("replace", place)?;
    }
    if change.mode == FileMode::Symlink {
        fs::create_dir_all(place.with_file_name("")).doing("write", place)?;
        #[cfg(unix)]
        let target: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(&change.saved);
        #[cfg(not(unix))]
        let target = &*String::from_utf8_lossy(&change.saved);
        return sys::symlink(target, place).doing("write", place);
    }
    files::write(place, &change.saved)?;
    let file = fs::File::open(place).doing("write", place)?;
    sys::set_executable(&file, change.mode == FileMode::Executable).doing("write", place)
}
