//! Calls that make or remove one entry of a folder.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{
    AtFlags, CWD, FileType, Mode, linkat, mkdirat, mknodat, open, symlinkat, unlinkat,
};
use rustix::io::Errno;
use rustix::net::{SocketAddrUnix, bind};
use rustix::process::{chdir, fchdir};

use super::call::{NewEntry, PathAt, Subject};
use super::caller::PLACE;
use super::host_view::{Name, Site, path_to};
use super::lookup::{self, Status, Target};
use super::reply::{Halt, Step};
use super::request::Request;
use crate::file_tree::FileKind;
use crate::judge::Action;

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl Request<'_> {
    /// A name that nothing has yet. `mkdir -p` on a protected folder is no attempt to change it.
    fn free_name(&mut self, at: &PathAt, kind: FileKind, if_taken: Errno) -> Step<Name> {
        let entry = lookup::entry(self.caller, at)?;
        match entry.found() {
            Ok(_) => Err(if_taken.into()),
            // Only a folder's name can end with `/`.
            Err(Errno::NOENT) if !entry.has_slash || kind == FileKind::Dir => {
                self.name(Target::Entry(entry))
            }
            Err(errno) => Err(errno.into()),
        }
    }

    pub(super) fn make(&mut self, at: &PathAt, entry: &NewEntry) -> Step<()> {
        let kind = match entry {
            NewEntry::Dir(_) => FileKind::Dir,
            NewEntry::Node(..) => FileKind::File,
            NewEntry::Symlink(_) => FileKind::Symlink,
        };
        let name = self.free_name(at, kind, Errno::EXIST)?;
        let (dir, written) = (&name.dir, name.written());
        match entry {
            NewEntry::Dir(mode) => {
                self.require(&name, Action::Make, kind)?;
                self.with_umask(|| mkdirat(dir, written, *mode))?;
            }
            NewEntry::Node(raw, device) => {
                self.require(&name, Action::Make, kind)?;
                let file_type = match raw & nix::libc::S_IFMT {
                    0 => FileType::RegularFile,
                    _ => FileType::from_raw_mode(*raw),
                };
                let mode = Mode::from_raw_mode(*raw);
                self.with_umask(|| mknodat(dir, written, file_type, mode, *device))?;
            }
            NewEntry::Symlink(target) => {
                let target = as_path(target);
                self.require(&name, Action::Symlink { target }, kind)?;
                symlinkat(target, dir, written)?;
            }
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, at: &PathAt, flags: AtFlags) -> Step<()> {
        let entry = lookup::entry(self.caller, at)?;
        let kind = entry.found()?.kind();
        let name = self.name(Target::Entry(entry))?;
        if let Some(kept) = self.view.kept(&name) {
            return self.remove_kept(&kept, kind, flags);
        }
        self.require(&name, Action::Remove, kind)?;
        Ok(unlinkat(&name.dir, name.written(), flags)?)
    }

    pub(super) fn link(&mut self, source: &Subject, at: &PathAt) -> Step<()> {
        let source = lookup::existing(self.caller, source)?;
        let name = self.free_name(at, FileKind::File, Errno::EXIST)?;
        let file = match self.link_source(source) {
            // Programs copy a file that they cannot link for this reason.
            Err(Halt::Leave) => return Err(Errno::XDEV.into()),
            found => found?,
        };
        let status = Status::of(&file)?;
        self.require(&name, Action::LinkTo, status.kind())?;
        let flags = AtFlags::SYMLINK_FOLLOW;
        linkat(CWD, path_to(&file), &name.dir, name.written(), flags)?;
        self.rules.note_new_link(status.inode());
        Ok(())
    }

    /// A file that may be given another name. Under that name it could be written, so it must be writable now.
    fn link_source(&mut self, source: Target) -> Step<OwnedFd> {
        let name = match source {
            Target::File(file) => {
                let status = Status::of(&file)?;
                // The kernel names such a file only if it was opened to be named later.
                if status.inode().links == 0 {
                    return Ok(file);
                }
                self.view.name_file(&file, &status)?
            }
            entry => self.name(entry)?,
        };
        let name = self.view.uncover(name);
        match name.kind() {
            None => return Err(Errno::NOENT.into()),
            // The kernel links no folder, and knows which error comes first.
            Some(FileKind::Dir) => {}
            Some(kind) => self.require(&name, Action::LinkFrom, kind)?,
        }
        self.require_for_other_names(&name, Action::LinkFrom)?;
        name.pin()
    }

    pub(super) fn bind(&mut self, socket: i32, at: &PathAt) -> Step<()> {
        let name = self.free_name(at, FileKind::File, Errno::ADDRINUSE)?;
        self.require(&name, Action::Make, FileKind::File)?;
        let socket = self.caller.descriptor(socket)?;
        let own_dir = open(".", PLACE, Mode::empty())?;
        // The socket reports the name that it was bound by, so that is the caller's if it means the same.
        let written = as_path(&at.path);
        let depth = written.iter().filter(|name| *name != ".").count();
        let start = name.path.ancestors().nth(depth);
        let address = if name.site == Site::Host && *written == *name.path {
            written
        } else if let Some(start) = start
            && name.site == Site::Host
            && written.is_relative()
            && start.join(written) == *name.path
        {
            chdir(start)?;
            written
        } else {
            fchdir(&name.dir)?;
            as_path(&name.name)
        };
        let bound = self.with_umask(|| bind(socket, &SocketAddrUnix::new(address)?));
        fchdir(own_dir)?;
        bound?;
        self.own_sockets
            .insert(super::lookup::Status::at(&name.dir, &name.name)?.identity());
        Ok(())
    }
}
