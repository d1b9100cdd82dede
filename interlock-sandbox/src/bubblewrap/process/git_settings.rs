//! Keeps a run from leaving a setting in git's folder that would have git run a program outside.
//!
//! A mount cannot do it. Git saves an upstream or a remote by replacing the whole file, which a mount
//! would stop inside, and which would take the mount away when done outside.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use interlock_host::files::{self, FileError, IoContext};
use interlock_host::git::{Layout, doubtful_lines};
use interlock_host::paths::RealPath;

use crate::access::Access;
use crate::bubblewrap::mount_table::MountTable;
use crate::error::{GitSettingChange, SandboxError, Undoing};

/// A tool that sets its hooks up once should not end a run. One that keeps at it must, as each
/// change stands for a moment.
const MAX_UNDONE: usize = 3;

/// The file that sends git to another folder for its settings and hooks.
const REDIRECTION: &str = "commondir";

/// The files that git takes its settings from, as they were before any command ran.
pub(super) struct GitSettings {
    files: Vec<(PathBuf, Option<Content>)>,
    /// Where a file that is put back is kept as it was changed.
    rejected: PathBuf,
}

struct Content {
    bytes: Vec<u8>,
    permissions: Permissions,
    /// Where it leads, if it is a symlink.
    link: Option<PathBuf>,
}

impl GitSettings {
    /// No file at all.
    pub(super) fn unwatched(work_dir: &Path) -> Self {
        Self {
            files: Vec::new(),
            rejected: work_dir.join("rejected-git-settings"),
        }
    }

    /// The files that a command could write. One that cannot be read could not be watched, and is an error.
    pub(super) fn read(table: &MountTable, work_dir: &Path) -> Result<Self, SandboxError> {
        let mut settings = Self::unwatched(work_dir);
        let Some(Layout { common, .. }) = Layout::of(&table.root)? else {
            return Ok(settings);
        };
        for path in settings_files(&common)? {
            if table.access(&path) == Access::Writable {
                let content = read(&path).doing("read", &path)?;
                settings.files.push((path, content));
            }
        }
        Ok(settings)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|(path, _)| path)
    }

    /// Puts back each file that has gained anything not known to be harmless, and adds the change to
    /// `undone`. If the command must be stopped, it fails with all of `undone`.
    pub(super) fn undo_unsafe_changes(
        &self,
        undone: &mut Vec<GitSettingChange>,
    ) -> Result<(), SandboxError> {
        for (path, before) in &self.files {
            undone.extend(self.undo_unsafe_change(path, before.as_ref()));
        }
        let has_failed = undone
            .iter()
            .any(|change| matches!(change.undoing, Undoing::Failed(_)));
        if has_failed || undone.len() > MAX_UNDONE {
            return Err(SandboxError::StoppedForGitSettings(std::mem::take(undone)));
        }
        Ok(())
    }

    fn undo_unsafe_change(
        &self,
        path: &Path,
        before: Option<&Content>,
    ) -> Option<GitSettingChange> {
        let mut kept_at = None;
        let change = match read(path) {
            // A file that is not there names no program.
            Ok(None) => return None,
            Ok(Some(now)) => {
                let change = unsafe_change(path, before, &now)?;
                if fs::write(&self.rejected, now.bytes).is_ok() {
                    kept_at = Some(self.rejected.clone());
                }
                change
            }
            Err(_) => "was replaced".into(),
        };
        let undoing = match restore(path, before) {
            Ok(()) => Undoing::PutBack { kept_at },
            Err(error) => Undoing::Failed(error),
        };
        Some(GitSettingChange {
            path: path.into(),
            change,
            undoing,
        })
    }
}

/// The repository's own file, and those that each of its work trees has or could have.
fn settings_files(common: &RealPath) -> Result<Vec<PathBuf>, FileError> {
    let mut dirs = vec![common.to_path_buf()];
    let list = common.join("worktrees");
    if let Some(entries) = files::if_there(fs::read_dir(&list)).doing("list", &list)? {
        for entry in entries {
            let entry = entry.doing("list", &list)?;
            if !entry.file_type().doing("list", &list)?.is_file() {
                dirs.push(entry.path());
            }
        }
    }
    let mut paths = vec![common.join("config")];
    for dir in dirs {
        paths.extend(["config.worktree", REDIRECTION].map(|name| dir.join(name)));
    }
    Ok(paths)
}

fn read(path: &Path) -> io::Result<Option<Content>> {
    let Some(entry) = files::if_there(path.symlink_metadata())? else {
        return Ok(None);
    };
    let link = if entry.is_symlink() {
        Some(path.read_link()?)
    } else {
        None
    };
    // A pipe in its place must not stall the watch.
    let opened = File::options()
        .read(true)
        .custom_flags(nix::libc::O_NONBLOCK)
        .open(path);
    let file = match opened {
        Err(error) if error.kind() == io::ErrorKind::NotFound && link.is_none() => return Ok(None),
        opened => opened?,
    };
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it is no regular file",
        ));
    }
    Ok(Some(Content {
        bytes: files::bytes_from(file)?,
        permissions: found.permissions(),
        link,
    }))
}

/// Replaces the entry itself, wherever a symlink in its place may lead.
fn restore(path: &Path, before: Option<&Content>) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    if **RealPath::resolve(dir) != *dir {
        return Err(io::Error::other("its folder is behind a symlink"));
    }
    let Some(before) = before else {
        return files::if_there(fs::remove_file(path)).map(drop);
    };
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.as_file().set_permissions(before.permissions.clone())?;
    file.write_all(&before.bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// What a file has gained that is not known to be harmless, in words.
fn unsafe_change(path: &Path, before: Option<&Content>, now: &Content) -> Option<String> {
    if before.is_some_and(|before| before.bytes == now.bytes && before.link == now.link) {
        return None;
    }
    let has_new_link = now.link.is_some() && before.is_none_or(|before| before.link != now.link);
    if has_new_link || path.ends_with(REDIRECTION) {
        return Some("was made to lead elsewhere".into());
    }
    let known = before.map_or_else(Vec::new, |before| doubtful_lines(&before.bytes));
    let line = doubtful_lines(&now.bytes)
        .into_iter()
        .find(|line| !known.contains(line))?;
    Some(format!("gained `{}`", line.key()))
}
