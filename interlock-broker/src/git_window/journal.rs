//! What each name held before git first changed it, so that a whole command can be undone.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use interlock_host::files::{FileError, IoContext, if_there};
use interlock_host::sys;
use tempfile::TempDir;

use super::disk;

enum Saved {
    Nothing,
    Dir(Permissions),
    /// The journal's own name for the file, or for a copy.
    File(PathBuf),
    Symlink(PathBuf),
}

/// What is about to happen to a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// It loses its name, so another link keeps it.
    Unlinked,
    /// It may be changed in place, so it has to be copied.
    Changed,
}

pub(super) struct Journal {
    work_dir: PathBuf,
    dir: Option<TempDir>,
    /// In this order a folder comes before what is in it.
    saved: BTreeMap<PathBuf, Saved>,
}

impl Journal {
    pub(super) fn new(work_dir: &Path) -> Self {
        Self {
            work_dir: work_dir.into(),
            dir: None,
            saved: BTreeMap::new(),
        }
    }

    /// Keeps what a name holds, unless that has been done.
    pub(super) fn save(&mut self, path: &Path, fate: Fate) -> Result<(), FileError> {
        if !self.saved.contains_key(path) {
            let saved = self.take(path, fate).doing("keep a copy of", path)?;
            self.saved.insert(path.into(), saved);
        }
        Ok(())
    }

    /// Takes in that a name was free until a moment ago.
    pub(super) fn note_made(&mut self, path: &Path) {
        self.saved.entry(path.into()).or_insert(Saved::Nothing);
    }

    fn take(&mut self, path: &Path, fate: Fate) -> io::Result<Saved> {
        let Some(found) = if_there(path.symlink_metadata())? else {
            return Ok(Saved::Nothing);
        };
        if found.is_dir() {
            return Ok(Saved::Dir(found.permissions()));
        }
        if found.is_symlink() {
            return path.read_link().map(Saved::Symlink);
        }
        // A pipe or a socket holds nothing.
        if !found.is_file() {
            return Ok(Saved::Nothing);
        }
        let dir = match &self.dir {
            Some(dir) => dir,
            None => self
                .dir
                .insert(TempDir::with_prefix_in("undo-", &self.work_dir)?),
        };
        let kept = dir.path().join(self.saved.len().to_string());
        if fate == Fate::Changed || fs::hard_link(path, &kept).is_err() {
            copy(
                path,
                &mut sys::private_file()
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .open(&kept)?,
            )?;
        }
        Ok(Saved::File(kept))
    }

    /// The folders that git made, each after what is in it.
    pub(super) fn new_dirs(&self) -> impl Iterator<Item = &Path> {
        let new = self
            .saved
            .iter()
            .rev()
            .filter(|(_, saved)| matches!(saved, Saved::Nothing));
        let paths = new.map(|(path, _)| path.as_path());
        paths.filter(|path| path.symlink_metadata().is_ok_and(|found| found.is_dir()))
    }

    /// Puts every name back. After an error it does what it can, and keeps the copies.
    pub(super) fn undo(&mut self) -> Result<(), FileError> {
        let saved = std::mem::take(&mut self.saved);
        let mut result = Ok(());
        for (path, before) in saved.iter().rev() {
            result = result.and(clear(path, before).doing("remove", path));
        }
        for (path, before) in &saved {
            result = result.and(restore(path, before).doing("restore", path));
        }
        if let Some(dir) = self.dir.take()
            && result.is_err()
        {
            _ = dir.keep();
        }
        result
    }
}

fn copy(source: &Path, target: &mut File) -> io::Result<()> {
    let mut source = File::open(source)?;
    let found = source.metadata()?;
    io::copy(&mut source, target)?;
    target.set_permissions(found.permissions())?;
    target.set_modified(found.modified()?)
}

/// Removes what is in the way of what was there before.
fn clear(path: &Path, before: &Saved) -> io::Result<()> {
    let found = match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(());
        }
        other => other?,
    };
    match before {
        _ if !disk::is_direct(path) => Ok(()),
        Saved::Dir(_) if found.is_dir() => Ok(()),
        Saved::File(_) if !found.is_dir() => Ok(()),
        _ if found.is_dir() => match fs::remove_dir(path) {
            // What is still in it is not git's.
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
            other => other,
        },
        _ => fs::remove_file(path),
    }
}

fn restore(path: &Path, before: &Saved) -> io::Result<()> {
    match before {
        Saved::Nothing => Ok(()),
        _ if !disk::is_direct(path) => {
            Err(io::Error::other("a folder above it has become a symlink"))
        }
        Saved::Dir(_) if path.is_dir() => Ok(()),
        Saved::Dir(permissions) => {
            fs::create_dir(path).and_then(|()| fs::set_permissions(path, permissions.clone()))
        }
        Saved::Symlink(target) => sys::symlink(target, path),
        // A copy, since a descriptor may still lead to the file that was kept.
        Saved::File(kept) => {
            let mut file = disk::temporary_beside(path, 0o600)?;
            copy(kept, file.as_file_mut())?;
            file.persist(path).map(drop).map_err(|failed| failed.error)
        }
    }
}
