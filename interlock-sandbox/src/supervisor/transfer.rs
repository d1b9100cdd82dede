//! A rename between file systems, made by copying.
//!
//! The sandbox's temporary folders and a generator's private copy lie on other file systems than the
//! work tree. A program that renames between them works unconfined, and must work here.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use interlock_host::random::random_hex;
use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, RenameFlags, StatxTimestamp, Timespec, Timestamps, fchmod,
    futimens, mkdirat, readlinkat, renameat_with, symlinkat, unlinkat,
};
use rustix::io::Errno;

use super::host_view::{Name, Site, path_to};
use super::lookup::Status;
use super::rename::{MAX_DEPTH, create, names_in, open_dir, open_entry};
use super::reply::Step;
use super::request::Request;

pub(super) fn temporary_name() -> Step<Vec<u8>> {
    let random = random_hex::<8>().map_err(|_| Errno::IO)?;
    Ok(format!(".interlock-{random}").into_bytes())
}

/// An entry of an open folder.
type Place<'p> = (&'p OwnedFd, &'p [u8]);

impl Request<'_> {
    /// Copies beside the new name, renames the copy, and removes the original.
    pub(super) fn transfer(&mut self, from: &Name, to: &Name, flags: RenameFlags) -> Step<()> {
        let temporary = temporary_name()?;
        let source = (&from.dir, &from.name[..]);
        // Between two of the host's file systems, an unconfined rename fails too.
        let is_ours = from.site != Site::Host || to.site != Site::Host;
        let Some(status) = from.status.filter(|_| is_ours) else {
            return Err(Errno::XDEV.into());
        };
        let moved = self
            .copy(source, &status, (&to.dir, &temporary), to, Path::new(""))
            .and_then(|()| {
                Ok(renameat_with(
                    &to.dir,
                    &temporary,
                    &to.dir,
                    to.written(),
                    flags,
                )?)
            });
        if moved.is_err() {
            // The first error is the one to report.
            _ = remove((&to.dir, &temporary));
            return moved;
        }
        Ok(remove(source)?)
    }

    /// The caller can change its temporary folders meanwhile, so each entry is judged as it is copied.
    fn copy(
        &mut self,
        from: Place<'_>,
        status: &Status,
        copy: Place<'_>,
        to: &Name,
        within: &Path,
    ) -> Step<()> {
        if status.file_type() == FileType::Symlink {
            return Ok(symlinkat(
                readlinkat(from.0, from.1, Vec::new())?,
                copy.0,
                copy.1,
            )?);
        }
        let is_copyable = match status.file_type() {
            FileType::Directory => within.iter().count() <= MAX_DEPTH,
            other => other == FileType::RegularFile,
        };
        // A program such as `mv` has its own way on from this error.
        if !is_copyable {
            return Err(Errno::XDEV.into());
        }
        let source = open_entry(from.0, from.1, OFlags::empty())?;
        if !Status::of(&source)?.is_same_file(status) {
            return Err(Errno::XDEV.into());
        }
        let made = if status.file_type() == FileType::Directory {
            mkdirat(copy.0, copy.1, Mode::RWXU)?;
            let made = open_dir(copy.0, copy.1)?;
            for name in names_in(&source)? {
                let status = Status::at(&source, &name)?;
                let within = within.join(OsStr::from_bytes(&name));
                let path = path_to(&source).join(OsStr::from_bytes(&name));
                self.require_within(to, &within, &path, status.kind())?;
                self.copy((&source, &name), &status, (&made, &name), to, &within)?;
            }
            made
        } else {
            let mut made = create(copy.0, copy.1)?;
            io::copy(&mut File::from(source), &mut made)?;
            made.into()
        };
        fchmod(&made, status.mode())?;
        Ok(futimens(&made, &times(status))?)
    }
}

fn times(status: &Status) -> Timestamps {
    let time = |stamp: StatxTimestamp| Timespec {
        tv_sec: stamp.tv_sec,
        tv_nsec: stamp.tv_nsec.into(),
    };
    Timestamps {
        last_access: time(status.0.stx_atime),
        last_modification: time(status.0.stx_mtime),
    }
}

fn remove((dir, name): Place<'_>) -> io::Result<()> {
    match unlinkat(dir, name, AtFlags::empty()) {
        Err(Errno::ISDIR) => fs::remove_dir_all(path_to(dir).join(OsStr::from_bytes(name))),
        removed => Ok(removed?),
    }
}
