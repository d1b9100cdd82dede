//! The place that a resource names, reached from the root without following a symlink.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, File, OpenOptions};
use cap_tempfile::TempFile;
use interlock_ir::canonical::Hasher;
use interlock_ir::{Domain, Hash, uri};

use super::copy::{self, CopyError};
use interlock_host::files::if_there;
use interlock_host::project::normalize;
use crate::{Error, IoContext, Result, sys};

pub(crate) struct Target {
    root: PathBuf,
    relative: PathBuf,
    /// The deepest folder on the way that exists.
    nearest: Dir,
    /// The folders beneath it that are still to be made.
    missing: Vec<String>,
    name: String,
}

/// The broker's own copy of a candidate. On Linux it has no name until it is put in place.
pub(crate) struct Staged<'t> {
    file: TempFile<'t>,
    pub hash: Hash,
}

impl Target {
    pub fn open(root: &Path, resource: &str) -> Result<Self> {
        let refuse = |why: &dyn std::fmt::Display| {
            Error::Refused(format!("cannot publish `{resource}`: {why}"))
        };
        let (scheme, body) = uri::check(Domain::Path, resource).map_err(|flaw| refuse(&flaw))?;
        let mut names: Vec<_> = body.split('/').map(String::from).collect();
        // On Windows one segment can hold a `\` or a drive.
        let is_name = |name: &String| {
            Path::new(name)
                .components()
                .eq([Component::Normal(name.as_ref())])
        };
        if scheme != uri::REPO || !names.iter().all(is_name) {
            return Err(refuse(&"it is not the `repo://` URI of a file"));
        }
        if names.iter().any(|name| {
            [".git", interlock_host::project::FOLDER]
                .iter()
                .any(|own| name.eq_ignore_ascii_case(own))
        }) {
            return Err(refuse(
                &"git's and Interlock's own files are never published",
            ));
        }
        let root = root.canonicalize().doing("open", root)?;
        let nearest =
            Dir::open_ambient_dir(&root, cap_std::ambient_authority()).doing("open", &root)?;
        let relative = names.iter().collect();
        let name = names.pop().unwrap_or_default();
        let mut target = Self {
            root,
            relative,
            nearest,
            missing: Vec::new(),
            name,
        };
        for name in names {
            let inner = if target.missing.is_empty() {
                target.enter(&target.nearest, &name)?
            } else {
                None
            };
            match inner {
                Some(inner) => target.nearest = inner,
                None => target.missing.push(name),
            }
        }
        Ok(target)
    }

    pub fn path(&self) -> PathBuf {
        self.root.join(&self.relative)
    }

    fn enter(&self, folder: &Dir, name: &str) -> Result<Option<Dir>> {
        if_there(folder.open_dir_nofollow(name)).or_else(|error| {
            match folder.symlink_metadata(name) {
                Ok(found) if !found.is_dir() => {
                    let what = if found.is_symlink() {
                        "a symlink"
                    } else {
                        "not a folder"
                    };
                    Err(Error::Refused(format!(
                        "`{name}`, on the way to {}, is {what}",
                        self.path().display()
                    )))
                }
                _ => Err(error).doing("reach", self.path()),
            }
        })
    }

    /// Refuses a path that is not this target's, under any spelling of the root.
    pub fn confirm_path(&self, claimed: &Path) -> Result<()> {
        let absolute = std::path::absolute(claimed)
            .map(|path| normalize(&path))
            .unwrap_or_default();
        let its_root = absolute
            .ancestors()
            .nth(self.relative.components().count())
            .and_then(|top| top.canonicalize().ok());
        if normalize(claimed) == self.relative
            || absolute.ends_with(&self.relative) && its_root.as_ref() == Some(&self.root)
        {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "`target_path` is {}, but the resource is {}",
            claimed.display(),
            self.path().display()
        )))
    }

    /// Copies a candidate, which errors call `label`, to the target's file system.
    pub fn stage(&self, candidate: impl Read, label: &Path) -> Result<Staged<'_>> {
        let file = TempFile::new(&self.nearest).doing("write", self.path())?;
        let handle = file
            .as_file()
            .try_clone()
            .doing("write", self.path())?
            .into_std();
        match copy::hashing(candidate, &handle) {
            Ok(hash) => Ok(Staged { file, hash }),
            Err(CopyError::Read(cause)) => Err(cause).doing("read", label),
            Err(CopyError::Write(cause)) => Err(cause).doing("write", self.path()),
        }
    }

    /// The target's folder, made if need be.
    fn folder(&self) -> Result<Dir> {
        let mut folder = self.nearest.try_clone().doing("reach", self.path())?;
        for name in &self.missing {
            match folder.create_dir(name) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
                made => made.and_then(|()| sys::sync_folder(&folder)),
            }
            .doing("make the folder of", self.path())?;
            folder = self
                .enter(&folder, name)?
                .ok_or(io::ErrorKind::NotFound)
                .doing("reach", self.path())?;
        }
        Ok(folder)
    }

    fn existing(&self, folder: &Dir) -> Result<Option<File>> {
        let Some(found) =
            if_there(folder.symlink_metadata(&self.name)).doing("read", self.path())?
        else {
            return Ok(None);
        };
        if !found.is_file() {
            let what = if found.is_symlink() {
                "a symlink"
            } else {
                "not a regular file"
            };
            return Err(Error::Refused(format!(
                "{} is {what}",
                self.path().display()
            )));
        }
        folder
            .open_with(
                &self.name,
                OpenOptions::new().read(true).follow(FollowSymlinks::No),
            )
            .map(Some)
            .doing("read", self.path())
    }

    /// The hash of what the target holds now, if it exists.
    pub fn current(&self) -> Result<Option<Hash>> {
        let existing = if self.missing.is_empty() {
            self.existing(&self.nearest)?
        } else {
            None
        };
        existing
            .map(hash_stream)
            .transpose()
            .doing("read", self.path())
    }

    /// Puts a copy in place, or without one removes the target, if the target is as expected.
    /// Publishers take turns for both steps. `commit` runs between them, with the new executable bit.
    pub fn change(
        &self,
        expected: Option<Hash>,
        staged: Option<Staged<'_>>,
        is_executable: Option<bool>,
        commit: impl FnOnce(bool) -> Result<()>,
    ) -> Result<()> {
        let path = self.path();
        if expected.is_some() && !self.missing.is_empty() {
            return Err(self.mismatch(expected, None));
        }
        let folder = self.folder()?;
        let turn = sys::lock_handle(&folder).doing("lock", &path)?;
        turn.lock().doing("lock", &path)?;

        let existing = self.existing(&folder)?;
        let found = existing
            .as_ref()
            .map(hash_stream)
            .transpose()
            .doing("read", &path)?;
        if found != expected {
            return Err(self.mismatch(expected, found));
        }
        let Some(Staged { file, .. }) = staged else {
            commit(false)?;
            return folder
                .remove_file(&self.name)
                .and_then(|()| sys::sync_folder(&folder))
                .doing("remove", &path);
        };
        let finish_copy = || {
            if let Some(existing) = existing {
                file.as_file()
                    .set_permissions(existing.metadata()?.permissions())?;
            }
            let handle = file.as_file().try_clone()?.into_std();
            is_executable.map_or(Ok(()), |wanted| sys::set_executable(&handle, wanted))?;
            handle.sync_all()?;
            io::Result::Ok(sys::is_executable(&handle.metadata()?))
        };
        commit(finish_copy().doing("write", &path)?)?;
        self.put_in_place(file, &folder)
            .and_then(|()| sys::sync_folder(&folder))
            .doing("write", &path)
    }

    fn put_in_place(&self, file: TempFile<'_>, folder: &Dir) -> io::Result<()> {
        if self.missing.is_empty() {
            return file.replace(&self.name);
        }
        // The copy was made before its folder, so that a refusal would leave none behind.
        let passing = format!(
            ".interlock-{}",
            Hash::of(self.path().as_os_str().as_encoded_bytes()).digits()
        );
        file.replace(&passing)?;
        self.nearest
            .rename(&passing, folder, &self.name)
            .inspect_err(|_| _ = self.nearest.remove_file(&passing))
    }

    fn mismatch(&self, expected: Option<Hash>, found: Option<Hash>) -> Error {
        let path = self.path();
        Error::Refused(match (expected, found) {
            (None, Some(found)) => {
                format!(
                    "{} exists; to replace it, give `expected_target_hash`: {found}",
                    path.display()
                )
            }
            (Some(expected), Some(found)) => {
                format!("{} is {found}, not the expected {expected}", path.display())
            }
            (_, None) => format!("{} was expected to exist, and does not", path.display()),
        })
    }
}

pub(super) fn hash_stream(stream: impl Read) -> io::Result<Hash> {
    let mut hasher = Hasher::default();
    io::copy(
        &mut io::BufReader::with_capacity(256 << 10, stream),
        &mut hasher,
    )?;
    Ok(hasher.finish())
}
