//! Work that was saved before a discard. Each snapshot is a commit under `refs/interlock/` that holds
//! only the files at stake. Saving touches neither the index, the stash nor the work tree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use git2::build::TreeUpdateBuilder;
use git2::{
    FileMode, Oid, Repository, Signature, StatusOptions, Tree, TreeWalkMode, TreeWalkResult,
};
use interlock_host::files::{self, if_there};
use interlock_host::git::Repo;
use interlock_host::project::{resolve, uri_body};
use interlock_broker::{Error, IoContext, Result, sys};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::lower::Loss;
use crate::lower::destruction::UNCOMMITTED;
use crate::{Site, detect};

const REFS: &str = "refs/interlock/snapshots/";
/// How long a snapshot is kept.
pub const KEPT: SignedDuration = SignedDuration::from_hours(14 * 24);
/// The most bytes and files in one snapshot, so that the hook stays within its deadline.
const MOST_BYTES: u64 = 64 << 20;
const MOST_FILES: usize = 5_000;

/// One snapshot.
#[derive(Clone, Debug, Serialize)]
pub struct Saved {
    /// The start of its commit's id, or nothing if saving was only imagined.
    pub id: String,
    /// When it was made.
    pub time: Timestamp,
    /// The call that it was made for, with secrets masked.
    pub cause: String,
    /// Its files, from the root.
    pub files: Vec<PathBuf>,
    /// How many files at stake are not in it: ignored ones, secrets, and any past the limits.
    pub left_out: usize,
    /// Its ref. The commit's parent, if it has one, holds what was staged where that differed.
    pub reference: String,
}

/// The uncommitted work at or beneath a path, or `None` if no repository can say.
pub(crate) fn work_at(site: &Site, path: &Path) -> Option<Loss> {
    let repo = site.repo(path)?.ok()?;
    let relative = uri_body(path.strip_prefix(repo.root()).ok()?);
    let mut options = StatusOptions::new();
    options
        .include_untracked(true)
        .recurse_untracked_dirs(true)
        .exclude_submodules(true);
    if !relative.is_empty() {
        options
            .include_ignored(true)
            .disable_pathspec_match(true)
            .pathspec(relative)
            .ok()?;
    }
    let statuses = repo.library().statuses(Some(&mut options)).ok()?;
    let at_stake = statuses.iter().filter(|entry| {
        entry
            .status()
            .intersects(UNCOMMITTED | git2::Status::WT_NEW | git2::Status::IGNORED)
    });
    Some(Loss {
        root: repo.root().into(),
        files: at_stake
            .map(|entry| PathBuf::from(&*String::from_utf8_lossy(entry.path_bytes())))
            .collect(),
    })
}

fn read_entry(path: &Path, room: u64) -> Option<(Vec<u8>, FileMode)> {
    let found = path
        .symlink_metadata()
        .ok()
        .filter(|found| found.len() <= room)?;
    if found.is_symlink() {
        return Some((
            path.read_link().ok()?.into_os_string().into_encoded_bytes(),
            FileMode::Link,
        ));
    }
    let mode = if sys::is_executable(&found) {
        FileMode::BlobExecutable
    } else {
        FileMode::Blob
    };
    Some((found.is_file().then(|| fs::read(path).ok())??, mode))
}

/// Saves these files, less those that are ignored, hold a secret or fail `may_keep`. Unless `is_real` it only counts.
pub(crate) fn save(
    root: &Path,
    files: BTreeSet<PathBuf>,
    cause: &str,
    may_keep: &dyn Fn(&Path) -> bool,
    is_real: bool,
) -> Result<Saved> {
    let repo = Repo::discover(root)?;
    let (git, mut room) = (repo.library(), MOST_BYTES);
    let (index, head) = (
        git.index()?,
        git.head().and_then(|head| head.peel_to_tree()).ok(),
    );
    let mut saved = Saved {
        id: String::new(),
        time: Timestamp::now(),
        cause: cause.into(),
        files: Vec::new(),
        left_out: 0,
        reference: String::new(),
    };
    let (mut work, mut staged) = (TreeUpdateBuilder::new(), None);
    for file in files {
        let entry = index.get_path(&file, 0);
        let is_ignored = entry.is_none() && git.is_path_ignored(&file)?;
        // A staged file that has since been deleted is only in the index.
        let from_index = || {
            entry
                .as_ref()
                .filter(|_| !root.join(&file).exists())
                .and_then(|entry| {
                    Some((
                        git.find_blob(entry.id).ok()?.content().to_vec(),
                        FileMode::Blob,
                    ))
                })
        };
        let content = (!is_ignored && saved.files.len() < MOST_FILES && may_keep(&file))
            .then(|| read_entry(&root.join(&file), room).or_else(from_index))
            .flatten();
        let Some((bytes, mode)) =
            content.filter(|(bytes, _)| !detect::has_secret(&String::from_utf8_lossy(bytes)))
        else {
            saved.left_out += 1;
            continue;
        };
        room = room.saturating_sub(bytes.len() as u64);
        let name = uri_body(&file);
        if is_real {
            work.upsert(name.as_str(), git.blob(&bytes)?, mode)?;
        }
        let committed = head
            .as_ref()
            .and_then(|tree| tree.get_path(&file).ok())
            .map(|entry| entry.id());
        if let Some(entry) = entry.filter(|entry| Some(entry.id) != committed) {
            match git.find_blob(entry.id)?.content() {
                content if content == bytes => {}
                content if detect::has_secret(&String::from_utf8_lossy(content)) => {
                    saved.left_out += 1
                }
                _ => {
                    _ = staged.get_or_insert_with(TreeUpdateBuilder::new).upsert(
                        name.as_str(),
                        entry.id,
                        FileMode::Blob,
                    )?
                }
            }
        }
        saved.files.push(file);
    }
    if !is_real || saved.files.is_empty() {
        return Ok(saved);
    }
    let commit = commit(git, work, staged, cause)?;
    saved.id = short(commit);
    saved.reference = format!("{REFS}{}-{}", saved.time.as_millisecond(), saved.id);
    git.reference(&saved.reference, commit, true, "")?;
    prune(&repo, &saved, commit);
    Ok(saved)
}

fn short(id: Oid) -> String {
    id.to_string()[..10].into()
}

fn commit(
    git: &Repository,
    mut work: TreeUpdateBuilder,
    staged: Option<TreeUpdateBuilder>,
    cause: &str,
) -> Result<Oid> {
    let empty = git.find_tree(git.treebuilder(None)?.write()?)?;
    // With no time in it, saving the same work twice gives the same commit.
    let author = Signature::new("Interlock", "interlock@localhost", &git2::Time::new(0, 0))?;
    let write = |tree: Oid, message: &str, parents: &[&git2::Commit<'_>]| {
        git.commit(
            None,
            &author,
            &author,
            message,
            &git.find_tree(tree)?,
            parents,
        )
    };
    let parent = staged
        .map(|mut staged| {
            git.find_commit(write(
                staged.create_updated(git, &empty)?,
                "What was staged",
                &[],
            )?)
        })
        .transpose()?;
    Ok(write(
        work.create_updated(git, &empty)?,
        &cause.replace('\0', ""),
        &parent.iter().collect::<Vec<_>>(),
    )?)
}

/// Removes the snapshots that have expired, and earlier ones of the very same work. One that stays does no harm.
fn prune(repo: &Repo, newest: &Saved, commit: Oid) {
    for mut reference in repo
        .library()
        .references_glob(&format!("{REFS}*"))
        .into_iter()
        .flatten()
        .flatten()
    {
        let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
        let is_old = time_of(&name).is_some_and(|time| newest.time.duration_since(time) > KEPT);
        if name != newest.reference && (is_old || reference.target() == Some(commit)) {
            _ = reference.delete();
        }
    }
}

fn time_of(reference: &str) -> Option<Timestamp> {
    Timestamp::from_millisecond(
        reference
            .strip_prefix(REFS)?
            .split('-')
            .next()?
            .parse()
            .ok()?,
    )
    .ok()
}

fn entries(tree: &Tree<'_>) -> Result<Vec<(PathBuf, Oid, i32)>> {
    let mut found = Vec::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        if entry.kind() == Some(git2::ObjectType::Blob) {
            found.push((
                Path::new(folder).join(&*String::from_utf8_lossy(entry.name_bytes())),
                entry.id(),
                entry.filemode(),
            ));
        }
        TreeWalkResult::Ok
    })?;
    Ok(found)
}

/// A repository's snapshots, the newest first.
pub fn list(repo: &Repo) -> Result<Vec<Saved>> {
    let mut all = Vec::new();
    for reference in repo.library().references_glob(&format!("{REFS}*"))? {
        let reference = reference?;
        let (name, commit) = (
            String::from_utf8_lossy(reference.name_bytes()).into_owned(),
            reference.peel_to_commit()?,
        );
        let files = entries(&commit.tree()?)?
            .into_iter()
            .map(|(path, ..)| path)
            .collect();
        let cause = String::from_utf8_lossy(commit.message_bytes()).into();
        all.push(Saved {
            id: short(commit.id()),
            time: time_of(&name).unwrap_or_default(),
            cause,
            files,
            left_out: 0,
            reference: name,
        });
    }
    all.sort_by_key(|saved| std::cmp::Reverse(saved.time));
    Ok(all)
}

/// One file of a snapshot, beside what the work tree has now.
pub struct Restoration {
    /// The file, from the root.
    pub path: PathBuf,
    /// What was saved.
    pub saved: Vec<u8>,
    /// What is there now.
    pub current: Option<Vec<u8>>,
    mode: i32,
}

/// The files that bringing a snapshot back would change.
pub fn compare(repo: &Repo, snapshot: &Saved) -> Result<Vec<Restoration>> {
    let (git, mut changes) = (repo.library(), Vec::new());
    for (path, id, mode) in entries(&git.find_reference(&snapshot.reference)?.peel_to_tree()?)? {
        // An agent can write refs, so a snapshot is not trusted to stay inside the work tree.
        let (place, folder) = (
            repo.root().join(&path),
            repo.root().join(&path).with_file_name(""),
        );
        if path
            .iter()
            .any(|name| name == ".." || name.eq_ignore_ascii_case(".git"))
            || resolve(&folder) != folder
            || place.symlink_metadata().is_ok_and(|found| found.is_dir())
        {
            return Err(Error::Refused(format!(
                "{} cannot be brought back to its place; `git show {}:FILE` prints it",
                path.display(),
                snapshot.id
            )));
        }
        let (saved, current) = (
            git.find_blob(id)?.content().to_vec(),
            read_entry(&place, u64::MAX),
        );
        if current
            .as_ref()
            .is_none_or(|(bytes, now)| *bytes != saved || i32::from(*now) != mode)
        {
            changes.push(Restoration {
                path,
                saved,
                current: current.map(|(bytes, _)| bytes),
                mode,
            });
        }
    }
    Ok(changes)
}

/// Brings files back, first saving what they overwrite. It gives that new snapshot, if one was needed.
pub fn restore(repo: &Repo, snapshot: &Saved, changes: &[Restoration]) -> Result<Option<Saved>> {
    let is_committed = |path: &Path| {
        repo.library()
            .status_file(path)
            .is_ok_and(|status| status.is_empty())
    };
    let overwritten = changes
        .iter()
        .filter(|change| change.current.is_some() && !is_committed(&change.path))
        .map(|change| change.path.clone());
    let before = save(
        repo.root(),
        overwritten.collect(),
        &format!("interlock restore {}", snapshot.id),
        &|_| true,
        true,
    )?;
    if before.left_out > 0 {
        return Err(Error::Refused(
            "a file that this would overwrite is ignored or holds a secret, so it cannot be saved; move it away first"
                .into(),
        ));
    }
    for Restoration {
        path, saved, mode, ..
    } in changes
    {
        let place = repo.root().join(path);
        if place.is_symlink() || *mode == i32::from(FileMode::Link) {
            if_there(fs::remove_file(&place)).doing("replace", &place)?;
        }
        if *mode == i32::from(FileMode::Link) {
            fs::create_dir_all(place.with_file_name(""))
                .and_then(|()| sys::symlink(&*String::from_utf8_lossy(saved), &place))
                .doing("write", &place)?;
        } else {
            files::write(&place, saved)?;
            fs::File::open(&place)
                .and_then(|file| {
                    sys::set_executable(&file, *mode == i32::from(FileMode::BlobExecutable))
                })
                .doing("write", &place)?;
        }
    }
    Ok((!before.files.is_empty()).then_some(before))
}
