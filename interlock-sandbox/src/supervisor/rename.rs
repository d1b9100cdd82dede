//! Renames. A folder's is judged as that of everything in it, under both names.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{
    AtFlags, Dir, Mode, OFlags, RenameFlags, ResolveFlags, fchmod, fstatfs, openat, openat2,
    renameat_with, unlinkat,
};
use rustix::io::{Errno, Result};

use super::call::PathAt;
use super::host_view::{Mount, Name, Site, path_to};
use super::kept::Kept;
use super::lookup::{self, Entry, Status, Target};
use super::reply::{Halt, Step};
use super::request::{Request, plainly_allowed};
use super::transfer::temporary_name;
use crate::file_tree::FileKind;
use crate::judge::{Action, Verdict};

/// A folder that is nested deeper is not moved. No path that long can be written out.
pub(super) const MAX_DEPTH: usize = 500;

impl Request<'_> {
    pub(super) fn rename(&mut self, from: &PathAt, to: &PathAt, flags: RenameFlags) -> Step<()> {
        let from = lookup::entry(self.caller, from)?;
        let to = lookup::entry(self.caller, to)?;
        let (found, replaced) = (from.found(), to.found());
        let (from, to) = (self.end_of_rename(from)?, self.end_of_rename(to)?);
        let status = found?;
        match (flags, replaced) {
            (RenameFlags::NOREPLACE, Ok(_)) => return Err(Errno::EXIST.into()),
            (RenameFlags::EXCHANGE, Err(errno)) => return Err(errno.into()),
            _ => {}
        }
        if from.site == Site::Private && to.site == Site::Private {
            return Err(Halt::Leave);
        }

        let [kept_from, kept_to] = [&from, &to].map(|name| {
            self.view
                .kept(name)
                .filter(|_| flags != RenameFlags::EXCHANGE)
        });
        let from = kept_from.as_ref().map_or(&from, |kept| &kept.original);
        if let Some(kept) = &kept_to {
            if from
                .status
                .zip(to.status)
                .is_some_and(|(from, to)| from.is_same_file(&to))
            {
                return Ok(());
            }
            // What takes its place stays in the copy, and is judged when it leaves.
            plainly_allowed(self.ask_to_move(from, &kept.mount_point, status.kind())?)?;
            let expected = match status.kind() {
                FileKind::Dir => AtFlags::REMOVEDIR,
                _ => AtFlags::empty(),
            };
            self.remove_kept(kept, to.kind().ok_or(Errno::NOENT)?, expected)?;
        }
        let to = kept_to.as_ref().map_or(&to, |kept| &kept.mount_point);
        self.move_entry(from, to, &status, flags)?;
        kept_from.as_ref().map_or(Ok(()), Kept::unmount)
    }

    fn move_entry(
        &mut self,
        from: &Name,
        to: &Name,
        status: &Status,
        flags: RenameFlags,
    ) -> Step<()> {
        let verdict = self.ask_to_move(from, to, status.kind())?;
        if let Verdict::Copy(bytes) = &verdict
            && flags != RenameFlags::EXCHANGE
            && status.kind() == FileKind::File
        {
            put_copy(bytes, status.mode(), to, flags)?;
            return Ok(unlinkat(&from.dir, &from.name, AtFlags::empty())?);
        }
        plainly_allowed(verdict)?;
        if let (RenameFlags::EXCHANGE, Some(kind)) = (flags, to.kind()) {
            plainly_allowed(self.ask_to_move(to, from, kind)?)?;
        }
        match renameat_with(&from.dir, from.written(), &to.dir, to.written(), flags) {
            Err(Errno::XDEV) if flags != RenameFlags::EXCHANGE => self.transfer(from, to, flags),
            renamed => Ok(renamed?),
        }
    }

    /// One end may lie in the sandbox's temporary folders.
    fn end_of_rename(&mut self, entry: Entry) -> Step<Name> {
        let mount = self.view.mount_of(&entry.dir, &Status::of(&entry.dir)?)?;
        // The supervisor can read more of `/proc` than the caller can.
        let is_temporary = |dir| {
            fstatfs(dir)
                .is_ok_and(|found| found.f_type == nix::libc::TMPFS_MAGIC as rustix::fs::FsWord)
        };
        if mount != Mount::Writable || !is_temporary(&entry.dir) {
            return self.name(Target::Entry(entry));
        }
        Ok(Name {
            path: (self.view.path_of(&entry.dir)?).locate(OsStr::from_bytes(&entry.name)),
            dir: entry.dir,
            name: entry.name,
            has_slash: entry.has_slash,
            status: entry.status,
            site: Site::Private,
        })
    }

    /// The verdict on the new name, once all else has been allowed.
    fn ask_to_move(&mut self, from: &Name, to: &Name, kind: FileKind) -> Step<Verdict> {
        self.require(from, Action::MoveAway, kind)?;
        let source = path_to(&from.dir).join(OsStr::from_bytes(&from.name));
        let action = Action::MoveIn {
            source: &source,
            is_in_folder: false,
        };
        let verdict = self.ask(to, action, kind)?;
        if kind == FileKind::Dir {
            let dir = open_dir(&from.dir, &from.name)?;
            self.require_for_contents(&dir, Path::new(""), from, to)?;
        }
        Ok(verdict)
    }

    fn require_for_contents(
        &mut self,
        dir: &OwnedFd,
        within: &Path,
        from: &Name,
        to: &Name,
    ) -> Step<()> {
        if within.iter().count() > MAX_DEPTH {
            return Err(Errno::NAMETOOLONG.into());
        }
        for name in names_in(dir)? {
            let kind = Status::at(dir, &name)?.kind();
            let within = within.join(OsStr::from_bytes(&name));
            if from.site == Site::Host {
                let old = from.path.locate(&within);
                plainly_allowed(self.ask_about(&old, Action::MoveAway, kind, true)?)?;
            }
            let source = path_to(dir).join(OsStr::from_bytes(&name));
            self.require_within(to, &within, &source, kind)?;
            if kind == FileKind::Dir {
                self.require_for_contents(&open_dir(dir, &name)?, &within, from, to)?;
            }
        }
        Ok(())
    }

    /// Fails unless `source` may arrive at this path within a folder that gets the name `to`.
    pub(super) fn require_within(
        &mut self,
        to: &Name,
        within: &Path,
        source: &Path,
        kind: FileKind,
    ) -> Step<()> {
        if to.site != Site::Host {
            return Ok(());
        }
        let action = Action::MoveIn {
            source,
            is_in_folder: true,
        };
        plainly_allowed(self.ask_about(&to.path.locate(within), action, kind, false)?)
    }
}

/// Opens an entry for reading, through no symlink and no mount.
pub(super) fn open_entry(dir: &OwnedFd, name: &[u8], flags: OFlags) -> Result<OwnedFd> {
    let flags = flags | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let limits = ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    openat2(dir, name, flags, Mode::empty(), limits)
}

pub(super) fn open_dir(dir: &OwnedFd, name: &[u8]) -> Result<OwnedFd> {
    open_entry(dir, name, OFlags::DIRECTORY)
}

pub(super) fn names_in(dir: &OwnedFd) -> Result<Vec<Vec<u8>>> {
    let mut names = Vec::new();
    for entry in Dir::read_from(dir)? {
        let name = entry?.file_name().to_bytes().to_vec();
        if name != b"." && name != b".." {
            names.push(name);
        }
    }
    Ok(names)
}

/// Makes a file that only its owner can open.
pub(super) fn create(dir: &OwnedFd, name: &[u8]) -> Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    openat(dir, name, flags, Mode::RUSR | Mode::WUSR).map(File::from)
}

fn put_copy(bytes: &[u8], mode: Mode, to: &Name, flags: RenameFlags) -> Step<()> {
    let temporary = temporary_name()?;
    let mut file = create(&to.dir, &temporary)?;
    let mut put = || -> Step<()> {
        file.write_all(bytes)?;
        fchmod(&file, mode)?;
        Ok(renameat_with(
            &to.dir,
            &temporary,
            &to.dir,
            to.written(),
            flags,
        )?)
    };
    let result = put();
    if result.is_err() {
        // The first error is the one to report.
        _ = unlinkat(&to.dir, &temporary, AtFlags::empty());
    }
    result
}
