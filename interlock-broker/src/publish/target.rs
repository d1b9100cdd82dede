//! The place that a resource names, reached from the root without following a symlink.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, File, OpenOptions};
use cap_tempfile::TempFile;
use interlock_host::files::{FileError, IoContext, if_there};
use interlock_host::paths::normalize;
use interlock_host::{project, sys};
use interlock_ir::{Domain, Hash, Uri, uri};

use super::copy::{self, CopyError, hash_stream};
use super::error::{Mismatch, PublishError, TargetError};

/// A file to publish, which need not exist.
pub(crate) struct Target {
    root: PathBuf,
    root_dir: Arc<Dir>,
    relative: PathBuf,
    /// The deepest folder on the way that exists.
    nearest: Arc<Dir>,
    /// The folders beneath it that are still to be made.
    missing: Vec<String>,
    name: String,
}

/// The broker's own copy of a candidate. On Linux it has no name until it is put in place.
pub(crate) struct Staged<'t> {
    file: TempFile<'t>,
    pub(crate) hash: Hash,
}

/// What becomes of the executable bit.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    /// It stays as the target has it.
    Keep,
    /// It is set.
    Executable,
    /// It is cleared.
    Plain,
}

/// A change that only has to be applied, while its folder is locked.
pub(super) struct ReadyChange<'t> {
    target: &'t Target,
    dir: Arc<Dir>,
    /// `None` removes the target.
    staged: Option<Staged<'t>>,
    is_executable: bool,
}

/// A folder in which no other publisher can change a target.
pub(super) struct DirLock {
    dir: Arc<Dir>,
    _lock: std::fs::File,
}

impl DirLock {
    /// Waits until the folder's changes are on disk.
    pub(super) fn release(self) -> io::Result<()> {
        sys::sync_dir(&self.dir)
    }
}

/// The names on the way from the root to a resource.
fn names_of(resource: &Uri) -> Result<Vec<String>, TargetError> {
    let (scheme, body) = uri::check(Domain::Path, resource)
        .map_err(|flaw| TargetError::MalformedUri(resource.clone(), flaw))?;
    let names: Vec<_> = body.split('/').map(String::from).collect();
    // On Windows one segment can hold a `\` or a drive.
    let is_name = |name: &String| {
        Path::new(name)
            .components()
            .eq([Component::Normal(name.as_ref())])
    };
    if scheme != uri::REPO || !names.iter().all(is_name) {
        return Err(TargetError::NotInRepository(resource.clone()));
    }
    let is_reserved = |name: &String| {
        name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(project::DIR)
    };
    if names.iter().any(is_reserved) {
        return Err(TargetError::Reserved(resource.clone()));
    }
    Ok(names)
}

/// Opens an absolute path, and fails if there is a symlink on the way.
pub(crate) fn open_real_dir(path: &Path) -> io::Result<Dir> {
    let top = path.ancestors().last().unwrap_or(path);
    let mut dir = Dir::open_ambient_dir(top, cap_std::ambient_authority())?;
    for name in path.strip_prefix(top).map_err(io::Error::other)? {
        dir = dir.open_dir_nofollow(name)?;
    }
    Ok(dir)
}

impl Target {
    pub(crate) fn open(root: &Path, resource: &Uri) -> Result<Self, PublishError> {
        let names = names_of(resource)?;
        let root = root.canonicalize().doing("open", root)?;
        let dir =
            Dir::open_ambient_dir(&root, cap_std::ambient_authority()).doing("open", &root)?;
        Self::walk(root, dir.into(), names)
    }

    /// As [`Self::open`], for a root that the agent could have replaced with a symlink.
    pub(super) fn open_under_real(root: &Path, resource: &Uri) -> Result<Self, PublishError> {
        let dir = open_real_dir(root).doing("open", root)?;
        Self::walk(root.into(), dir.into(), names_of(resource)?)
    }

    /// Another target under the same root. One in the same folder shares its descriptor.
    pub(super) fn open_near(&self, resource: &Uri) -> Result<Self, PublishError> {
        let mut names = names_of(resource)?;
        let relative = PathBuf::from_iter(&names);
        if !self.missing.is_empty() || relative.parent() != self.relative.parent() {
            return Self::walk(self.root.clone(), Arc::clone(&self.root_dir), names);
        }
        Ok(Self {
            root: self.root.clone(),
            root_dir: Arc::clone(&self.root_dir),
            relative,
            nearest: Arc::clone(&self.nearest),
            missing: Vec::new(),
            name: names.pop().expect("splitting gives at least one name"),
        })
    }

    fn walk(
        root: PathBuf,
        root_dir: Arc<Dir>,
        mut names: Vec<String>,
    ) -> Result<Self, PublishError> {
        let relative = names.iter().collect();
        let name = names.pop().expect("splitting gives at least one name");
        let mut target = Self {
            root,
            relative,
            nearest: Arc::clone(&root_dir),
            root_dir,
            missing: Vec::new(),
            name,
        };
        for name in names {
            if target.missing.is_empty()
                && let Some(inner) = target.enter(&target.nearest, &name)?
            {
                target.nearest = inner.into();
            } else {
                target.missing.push(name);
            }
        }
        Ok(target)
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.root.join(&self.relative)
    }

    pub(crate) fn file_name(&self) -> &str {
        &self.name
    }

    /// The deepest folder on the way that exists.
    pub(super) fn dir(&self) -> &Dir {
        &self.nearest
    }

    pub(super) fn shares_dir(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.nearest, &other.nearest)
    }

    fn enter(&self, dir: &Dir, name: &str) -> Result<Option<Dir>, PublishError> {
        let opened = if_there(dir.open_dir_nofollow(name));
        if opened.is_err()
            && let Ok(found) = dir.symlink_metadata(name)
        {
            if found.is_symlink() {
                return Err(TargetError::BehindSymlink(name.into(), self.path()).into());
            }
            if !found.is_dir() {
                return Err(TargetError::BehindFile(name.into(), self.path()).into());
            }
        }
        Ok(opened.doing("reach", self.path())?)
    }

    /// Refuses a path that is not this target's, under any spelling of the root.
    pub(super) fn confirm_path(&self, claimed: &Path) -> Result<(), TargetError> {
        if normalize(claimed) == self.relative || self.is_named_from_cwd(claimed) {
            return Ok(());
        }
        Err(TargetError::OtherPath {
            claimed: claimed.into(),
            target: self.path(),
        })
    }

    fn is_named_from_cwd(&self, claimed: &Path) -> bool {
        let Ok(absolute) = std::path::absolute(claimed) else {
            return false;
        };
        let absolute = normalize(&absolute);
        let Some(its_root) = absolute.ancestors().nth(self.relative.components().count()) else {
            return false;
        };
        absolute.ends_with(&self.relative)
            && its_root.canonicalize().is_ok_and(|real| real == self.root)
    }

    /// Copies a candidate, which errors call `label`, to the target's file system.
    pub(crate) fn stage(
        &self,
        candidate: impl Read,
        label: &Path,
    ) -> Result<Staged<'_>, FileError> {
        let file = TempFile::new(&self.nearest).doing("write", self.path())?;
        match copy::hashing(candidate, file.as_file()) {
            Ok(hash) => Ok(Staged { file, hash }),
            Err(CopyError::Read(cause)) => Err(cause).doing("read", label),
            Err(CopyError::Write(cause)) => Err(cause).doing("write", self.path()),
        }
    }

    /// The target's folder, made if need be. `changed` gets each folder that has a new entry.
    fn make_dir(
        &self,
        expected: Option<Hash>,
        mut changed: impl FnMut(&Dir) -> io::Result<()>,
    ) -> Result<Arc<Dir>, PublishError> {
        let mut dir = Arc::clone(&self.nearest);
        for name in &self.missing {
            // A refusal must leave no new folder behind.
            self.compare(expected, None)?;
            let made = match dir.create_dir(name) {
                Ok(()) => changed(&dir),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
                Err(error) => Err(error),
            };
            made.doing("make the folder of", self.path())?;
            let inner = self.enter(&dir, name)?;
            dir = inner
                .ok_or(io::ErrorKind::NotFound)
                .doing("reach", self.path())?
                .into();
        }
        Ok(dir)
    }

    /// Makes the target's folder before anything is staged, as [`Self::check`] and [`Self::make_ready`] need.
    pub(super) fn make_dir_for(
        &mut self,
        expected: Option<Hash>,
        changed: impl FnMut(&Dir) -> io::Result<()>,
    ) -> Result<(), PublishError> {
        self.nearest = self.make_dir(expected, changed)?;
        self.missing.clear();
        Ok(())
    }

    fn open_existing(&self, dir: &Dir) -> Result<Option<File>, PublishError> {
        let Some(found) = if_there(dir.symlink_metadata(&self.name)).doing("read", self.path())?
        else {
            return Ok(None);
        };
        if found.is_symlink() {
            return Err(TargetError::Symlink(self.path()).into());
        }
        if !found.is_file() {
            return Err(TargetError::NotRegular(self.path()).into());
        }
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No);
        Ok(Some(
            dir.open_with(&self.name, &options)
                .doing("read", self.path())?,
        ))
    }

    fn hash_of(&self, existing: Option<&File>) -> Result<Option<Hash>, FileError> {
        existing
            .map(hash_stream)
            .transpose()
            .doing("read", self.path())
    }

    /// The hash of what the target holds now, if it exists.
    pub(crate) fn current(&self) -> Result<Option<Hash>, PublishError> {
        if !self.missing.is_empty() {
            return Ok(None);
        }
        Ok(self.hash_of(self.open_existing(&self.nearest)?.as_ref())?)
    }

    /// Locks the target, checks that it is as expected, and makes the copy durable.
    /// Without a copy, the change is to remove the target.
    pub(super) fn prepare<'t>(
        &'t self,
        expected: Option<Hash>,
        staged: Option<Staged<'t>>,
        mode: Mode,
    ) -> Result<(ReadyChange<'t>, DirLock), PublishError> {
        let dir = self.make_dir(expected, sys::sync_dir)?;
        let lock = sys::lock_handle(&dir).doing("lock", self.path())?;
        lock.lock().doing("lock", self.path())?;

        let existing = self.check_in(&dir, expected)?;
        let change = ReadyChange {
            dir: Arc::clone(&dir),
            ..self.make_ready(staged, existing.as_ref(), mode)?
        };
        change.sync_copy()?;
        Ok((change, DirLock { dir, _lock: lock }))
    }

    /// The file that is there, if that is as expected.
    pub(super) fn check(&self, expected: Option<Hash>) -> Result<Option<File>, PublishError> {
        self.check_in(&self.nearest, expected)
    }

    fn check_in(&self, dir: &Dir, expected: Option<Hash>) -> Result<Option<File>, PublishError> {
        let existing = self.open_existing(dir)?;
        self.compare(expected, self.hash_of(existing.as_ref())?)?;
        Ok(existing)
    }

    /// Gives the copy the permissions that it has in place of `existing`.
    pub(super) fn make_ready<'t>(
        &'t self,
        staged: Option<Staged<'t>>,
        existing: Option<&File>,
        mode: Mode,
    ) -> Result<ReadyChange<'t>, FileError> {
        let is_executable = match &staged {
            Some(staged) => staged
                .set_mode(existing, mode)
                .doing("write", self.path())?,
            None => false,
        };
        Ok(ReadyChange {
            target: self,
            dir: Arc::clone(&self.nearest),
            staged,
            is_executable,
        })
    }

    fn compare(&self, expected: Option<Hash>, found: Option<Hash>) -> Result<(), TargetError> {
        match (expected, found) {
            (None, Some(found)) => Err(TargetError::Exists(self.path(), found)),
            (Some(_), None) => Err(TargetError::Missing(self.path())),
            (Some(expected), Some(found)) if expected != found => Err(TargetError::Changed(
                self.path(),
                Mismatch { found, expected }.into(),
            )),
            _ => Ok(()),
        }
    }

    fn put_in_place(&self, file: TempFile<'_>, dir: &Dir) -> io::Result<()> {
        if self.missing.is_empty() {
            return file.replace(&self.name);
        }
        // The copy was made before its folder, so it gets a name where it is and is then moved.
        let hash = Hash::of(self.path().as_os_str().as_encoded_bytes());
        let temporary = format!(".interlock-{}", hash.digits());
        file.replace(&temporary)?;
        let moved = self.nearest.rename(&temporary, dir, &self.name);
        if moved.is_err() {
            // The failed move is the error to report.
            _ = self.nearest.remove_file(&temporary);
        }
        moved
    }
}

impl Staged<'_> {
    /// Gives the copy its permissions, and says whether it is executable.
    fn set_mode(&self, existing: Option<&File>, mode: Mode) -> io::Result<bool> {
        let file = self.file.as_file();
        match (existing, mode) {
            (Some(existing), _) => file.set_permissions(existing.metadata()?.permissions())?,
            (None, Mode::Executable) => {}
            // A new file is not executable.
            (None, Mode::Keep | Mode::Plain) => return Ok(false),
        }
        let handle = file.try_clone()?.into_std();
        match mode {
            Mode::Keep => {}
            Mode::Executable => sys::set_executable(&handle, true)?,
            Mode::Plain => sys::set_executable(&handle, false)?,
        }
        Ok(sys::is_executable(&handle.metadata()?))
    }
}

impl ReadyChange<'_> {
    pub(super) fn new_hash(&self) -> Option<Hash> {
        self.staged.as_ref().map(|staged| staged.hash)
    }

    pub(super) fn is_executable(&self) -> bool {
        self.is_executable
    }

    /// Waits until the copy is on disk.
    pub(super) fn sync_copy(&self) -> Result<(), FileError> {
        let Some(staged) = &self.staged else {
            return Ok(());
        };
        staged
            .file
            .as_file()
            .sync_all()
            .doing("write", self.target.path())
    }

    pub(super) fn apply(self) -> Result<(), FileError> {
        let (action, changed) = match self.staged {
            Some(staged) => ("write", self.target.put_in_place(staged.file, &self.dir)),
            None => ("remove", self.dir.remove_file(&self.target.name)),
        };
        changed.doing(action, self.target.path())
    }
}
