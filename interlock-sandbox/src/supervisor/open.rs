//! Opens that write, make or truncate a file.
//!
//! A descriptor that is handed over lies on a writable mount, and leads past every check from then
//! on. So it is only ever one of a regular file that the caller may write.

use rustix::fs::{FileType, Mode, OFlags, ResolveFlags, openat, openat2};
use rustix::io::Errno;

use super::call::{OpenHow, PathAt};
use super::lookup::{self, Last, Status, Target};
use super::reply::{Halt, Opened, Step};
use super::request::{Request, plainly_allowed};
use crate::file_tree::FileKind;
use crate::judge::{Action, Verdict};

/// `VALID_OPEN_FLAGS`. `openat` ignores any other, and `openat2` fails.
const KNOWN_FLAGS: OFlags = OFlags::from_bits_retain(0o37_777_703);

impl Request<'_> {
    pub(super) fn open(&mut self, at: &PathAt, how: OpenHow) -> Step<Opened> {
        let OpenHow { flags, mode, .. } = how;
        // The kernel refuses this without looking at the last name.
        if flags.contains(OFlags::CREATE) && at.path.ends_with(b"/") {
            return Err(Halt::Leave);
        }
        let is_exclusive = flags.contains(OFlags::CREATE | OFlags::EXCL);
        let last = if is_exclusive || flags.contains(OFlags::NOFOLLOW) {
            Last::Keep
        } else {
            Last::Follow
        };
        let target = lookup::resolve(self.caller, at, last, how.resolve)?;
        if flags.contains(OFlags::TMPFILE) {
            return self.open_unnamed(target, how);
        }
        let (status, has_slash) = match &target {
            Target::Entry(entry) => (entry.status, entry.has_slash),
            Target::File(file) => (Some(Status::of(file)?), false),
        };
        // The kernel has an error for each other case, or can open it as it is: a pipe, a device, or
        // a file that is only to be read.
        let changes_a_file = match status {
            Some(_) if is_exclusive && !has_slash => return Err(Errno::EXIST.into()),
            Some(found) => {
                let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC);
                writes && found.file_type() == FileType::RegularFile
            }
            None if flags.contains(OFlags::CREATE) => true,
            None => return Err(Errno::NOENT.into()),
        };
        if !changes_a_file || has_slash || flags.contains(OFlags::DIRECTORY) {
            return Err(Halt::Leave);
        }

        let name = self.name(target)?;
        let name = self.view.uncover(name);
        match self.ask(&name, Action::Write, FileKind::File)? {
            Verdict::Divert(file) => {
                let kept = status.map(|found| found.mode());
                rustix::fs::fchmod(&file, kept.unwrap_or(mode & !self.umask))?;
                return Ok(Opened {
                    file: file.into(),
                    flags,
                    made: None,
                });
            }
            verdict => plainly_allowed(verdict)?,
        }
        self.require_for_other_names(&name, Action::Write)?;
        // `O_NOFOLLOW` would show among the descriptor's flags.
        let limits = ResolveFlags::NO_SYMLINKS;
        let own_flags = flags & KNOWN_FLAGS | OFlags::NOCTTY | OFlags::CLOEXEC;
        let mode = if flags.contains(OFlags::CREATE) {
            mode
        } else {
            Mode::empty()
        };
        Ok(Opened {
            file: self.with_umask(|| openat2(&name.dir, &name.name, own_flags, mode, limits))?,
            flags,
            made: status.is_none().then_some(name),
        })
    }

    /// Such a file is judged when it is given a name.
    fn open_unnamed(&mut self, dir: Target, OpenHow { flags, mode, .. }: OpenHow) -> Step<Opened> {
        let dir = self.name(dir)?;
        let dir = self.view.uncover(dir);
        if dir.kind() != Some(FileKind::Dir) || !self.may_write(&dir, FileKind::Dir) {
            return Err(Halt::Leave);
        }
        let dir = dir.pin()?;
        Ok(Opened {
            file: self.with_umask(|| openat(dir, ".", flags | OFlags::CLOEXEC, mode))?,
            flags,
            made: None,
        })
    }
}
