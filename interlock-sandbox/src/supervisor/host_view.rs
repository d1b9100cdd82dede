//! Finds on the host, where it can be written, what a caller sees read-only.
//!
//! A caller's path only says where to look. It counts if the host has the very same file there, with
//! no symlink on the way. So the name that is judged is the name that is acted on.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use interlock_host::paths::AbsPath;
use rustc_hash::FxHashMap;
use rustix::fs::{
    CWD, Mode, OFlags, ResolveFlags, StatVfsMountFlags, fstatvfs, open, openat, openat2, readlinkat,
};
use rustix::io::{Errno, Result};

use super::caller::PLACE;
use super::kept::Kept;
use super::lookup::{Entry, Status, Target};
use super::reply::{Halt, Step};
use crate::file_tree::FileKind;

/// A name on the host.
#[derive(Debug)]
pub(super) struct Name {
    /// The path by which the caller and the policies know it.
    pub path: AbsPath,
    /// Its folder, on a mount that can be written.
    pub dir: OwnedFd,
    pub name: Vec<u8>,
    pub has_slash: bool,
    /// What the caller sees there.
    pub status: Option<Status>,
    pub site: Site,
}

/// Where a name lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Site {
    /// Among the host's own files.
    Host,
    /// In a job's private copy, where nothing is protected.
    Copy,
    /// In the sandbox's own temporary folders, which the caller can write itself.
    Private,
    /// Beneath a mount, so that the caller sees another file there than the host has.
    Covered,
}

impl Name {
    pub(super) fn kind(&self) -> Option<FileKind> {
        self.status.map(|status| status.kind())
    }

    /// The last name as the caller wrote it, for a call that never follows it.
    pub(super) fn written(&self) -> Vec<u8> {
        let slash: &[u8] = if self.has_slash { b"/" } else { b"" };
        [&self.name, slash].concat()
    }

    /// A descriptor of the entry itself, if that is still the file that the caller saw.
    pub(super) fn pin(&self) -> Step<OwnedFd> {
        let file = openat(
            &self.dir,
            &self.name,
            PLACE | OFlags::NOFOLLOW,
            Mode::empty(),
        )?;
        let now = Status::of(&file)?;
        if !self.status.is_some_and(|seen| seen.is_same_file(&now)) {
            return Err(Halt::Leave);
        }
        Ok(file)
    }
}

/// A path that leads to a descriptor's own file, for a call that takes no descriptor of a place.
pub(super) fn path_to(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Whose a mount is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mount {
    /// The sandbox's, and read-only.
    Supervised,
    /// One that the caller can write by itself.
    Writable,
    /// A sandbox's within the sandbox. It looks the same whether it was meant to be writable or not.
    Nested,
}

pub(super) struct HostView {
    /// The root that the sandbox gave its command.
    sandbox_root: OwnedFd,
    own_descriptors: OwnedFd,
    /// Each folder for which the job sees a copy, with that copy.
    substitutions: Vec<(PathBuf, PathBuf)>,
    /// Nested mounts are left out, since they come and go and their ids are used again.
    mounts: FxHashMap<u64, Mount>,
}

pub(super) fn open_exactly(
    dir: impl std::os::fd::AsFd,
    path: &Path,
    limits: ResolveFlags,
) -> Result<OwnedFd> {
    let limits = limits | ResolveFlags::NO_SYMLINKS;
    openat2(dir, path, PLACE | OFlags::NOFOLLOW, Mode::empty(), limits)
}

impl HostView {
    pub(super) fn new(
        sandbox_root: OwnedFd,
        substitutions: Vec<(PathBuf, PathBuf)>,
    ) -> Result<Self> {
        Ok(Self {
            sandbox_root,
            own_descriptors: open("/proc/self/fd", PLACE, Mode::empty())?,
            substitutions,
            mounts: FxHashMap::default(),
        })
    }

    /// The path that a descriptor has in the namespace that it comes from.
    pub(super) fn path_of(&self, file: &OwnedFd) -> Step<AbsPath> {
        let number = rustix::path::DecInt::from_fd(file);
        let text = readlinkat(&self.own_descriptors, number, Vec::new())?;
        AbsPath::new(Path::new(OsStr::from_bytes(text.as_bytes()))).ok_or(Halt::Leave)
    }

    pub(super) fn mount_of(&mut self, file: &OwnedFd, status: &Status) -> Step<Mount> {
        if let Some(known) = self.mounts.get(&status.mount()) {
            return Ok(*known);
        }
        let mount = if fstatvfs(file)?.f_flag.contains(StatVfsMountFlags::RDONLY) {
            let found = open_exactly(
                &self.sandbox_root,
                &self.path_of(file)?,
                ResolveFlags::IN_ROOT,
            );
            if !found
                .and_then(Status::of)
                .is_ok_and(|found| found.is_same_place(status))
            {
                return Ok(Mount::Nested);
            }
            Mount::Supervised
        } else {
            Mount::Writable
        };
        self.mounts.insert(status.mount(), mount);
        Ok(mount)
    }

    /// The host's name for a target on a supervised mount, whose own status or whose folder's is `status`.
    pub(super) fn name(&self, target: Target, status: &Status) -> Step<Name> {
        match target {
            Target::Entry(entry) => self.name_entry(entry, status),
            Target::File(file) => self.name_file(&file, status),
        }
    }

    fn name_entry(&self, entry: Entry, dir_status: &Status) -> Step<Name> {
        let dir_path = self.path_of(&entry.dir)?;
        // The folder may have been removed, and its path then only says so.
        if dir_status.inode().links == 0 {
            return Err(Errno::NOENT.into());
        }
        let mut found = None;
        for (path, site) in self.places_for(&dir_path) {
            if let Ok(dir) = open_exactly(CWD, &path, ResolveFlags::empty())
                && Status::of(&dir)?.is_same_file(dir_status)
            {
                found = Some((dir, site));
                break;
            }
        }
        let is_covered = entry
            .status
            .is_some_and(|own| own.mount() != dir_status.mount());
        let (dir, site) = match found {
            Some((dir, site)) if !is_covered => (dir, site),
            // A folder that is hidden has no counterpart, and is judged all the same.
            _ => (entry.dir, Site::Covered),
        };
        Ok(Name {
            path: dir_path.locate(OsStr::from_bytes(&entry.name)),
            dir,
            name: entry.name,
            has_slash: entry.has_slash,
            status: entry.status,
            site,
        })
    }

    /// The host's name for a file that a descriptor leads to, on any mount.
    pub(super) fn name_file(&self, file: &OwnedFd, status: &Status) -> Step<Name> {
        let path = self.path_of(file)?;
        for (on_host, site) in self.places_for(&path) {
            if let (Some(parent), Some(name)) = (on_host.parent(), on_host.file_name())
                && let Ok(dir) = open_exactly(CWD, parent, ResolveFlags::empty())
                && Status::at(&dir, name.as_bytes()).is_ok_and(|found| found.is_same_file(status))
            {
                return Ok(Name {
                    path,
                    dir,
                    name: name.as_bytes().into(),
                    has_slash: false,
                    status: Some(*status),
                    site,
                });
            }
        }
        Err(Halt::Leave)
    }

    /// A name that is covered by a mount of a host's file stands for that file.
    pub(super) fn uncover(&self, name: Name) -> Name {
        if name.site != Site::Covered {
            return name;
        }
        let (Ok(file), Some(status)) = (name.pin(), &name.status) else {
            return name;
        };
        self.name_file(&file, status).unwrap_or(name)
    }

    /// Whether the sandbox has the host's own file at a path.
    pub(super) fn shows_host_at(&self, path: &Path) -> bool {
        let inside =
            open_exactly(&self.sandbox_root, path, ResolveFlags::IN_ROOT).and_then(Status::of);
        let on_host = open_exactly(CWD, path, ResolveFlags::empty()).and_then(Status::of);
        matches!((inside, on_host), (Ok(inside), Ok(on_host)) if inside.is_same_file(&on_host))
    }

    /// What a name stands for, if it is a host's entry that is mounted within a private copy.
    pub(super) fn kept(&self, name: &Name) -> Option<Kept> {
        if name.site != Site::Covered {
            return None;
        }
        let mut original = self.name_file(&name.pin().ok()?, &name.status?).ok()?;
        original.has_slash = name.has_slash;
        let (copy, site) = self.places_for(name.path.parent()?).into_iter().next()?;
        let dir = open_exactly(CWD, &copy, ResolveFlags::empty()).ok()?;
        let is_in_copy = site == Site::Copy
            && Status::of(&dir)
                .ok()?
                .is_same_file(&Status::of(&name.dir).ok()?);
        let mount_point = Name {
            path: name.path.clone(),
            dir,
            name: name.name.clone(),
            has_slash: name.has_slash,
            status: None,
            site,
        };
        (is_in_copy && original.site == Site::Host).then_some(Kept {
            original,
            mount_point,
        })
    }

    /// Where on the host a path may lie.
    fn places_for(&self, path: &Path) -> Vec<(PathBuf, Site)> {
        let mut places = Vec::new();
        for (dir, copy) in &self.substitutions {
            if let Ok(rest) = path.strip_prefix(dir) {
                places.push((copy.join(rest), Site::Copy));
            }
        }
        places.push((path.into(), Site::Host));
        places
    }
}
