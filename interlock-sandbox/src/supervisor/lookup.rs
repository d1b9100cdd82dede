//! Resolves a path as its caller would: from the caller's folders, under its root and its mounts.
//!
//! The kernel would take `/`, `..` and `/proc/self` to be the supervisor's. So it is given only
//! stretches of a path that have no symlink and no `..`.

use std::os::fd::{AsFd, OwnedFd};

use interlock_host::sys::Inode;
use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, PROC_SUPER_MAGIC, ResolveFlags, Statx, StatxFlags, fstatfs,
    openat, openat2, readlinkat, statx,
};
use rustix::io::{Errno, Result};

use super::call::{PathAt, Subject};
use super::caller::{Caller, PLACE};
use super::reply::{Halt, Step};
use crate::file_tree::FileKind;

/// `NAME_MAX`
const MAX_NAME_BYTES: usize = 255;
/// `MAXSYMLINKS`
const MAX_SYMLINKS: usize = 40;

/// A device and an inode, with the time of its creation.
pub(super) type Identity = ((u64, u64), i64, u32);

/// What is known of a file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Status(pub Statx);

impl Status {
    /// Of an entry itself, or with no name, of the descriptor's own file.
    pub(super) fn at(dir: impl AsFd, name: &[u8]) -> Result<Self> {
        let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH | AtFlags::NO_AUTOMOUNT;
        statx(
            dir,
            name,
            flags,
            StatxFlags::BASIC_STATS | StatxFlags::BTIME | StatxFlags::MNT_ID,
        )
        .map(Self)
    }

    pub(super) fn of(file: impl AsFd) -> Result<Self> {
        Self::at(file, b"")
    }

    pub(super) fn if_there(dir: impl AsFd, name: &[u8]) -> Result<Option<Self>> {
        match Self::at(dir, name) {
            Err(Errno::NOENT) => Ok(None),
            found => found.map(Some),
        }
    }

    pub(super) fn file_type(&self) -> FileType {
        FileType::from_raw_mode(self.0.stx_mode.into())
    }

    pub(super) fn kind(&self) -> FileKind {
        match self.file_type() {
            FileType::Directory => FileKind::Dir,
            FileType::Symlink => FileKind::Symlink,
            _ => FileKind::File,
        }
    }

    pub(super) fn mode(&self) -> Mode {
        Mode::from_raw_mode(self.0.stx_mode.into())
    }

    pub(super) fn mount(&self) -> u64 {
        self.0.stx_mnt_id
    }

    pub(super) fn inode(&self) -> Inode {
        let device = rustix::fs::makedev(self.0.stx_dev_major, self.0.stx_dev_minor);
        Inode {
            id: (device, self.0.stx_ino),
            links: self.0.stx_nlink.into(),
        }
    }

    /// What tells this file from others, and from a later one that is given its number.
    pub(super) fn identity(&self) -> Identity {
        (
            self.inode().id,
            self.0.stx_btime.tv_sec,
            self.0.stx_btime.tv_nsec,
        )
    }

    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        self.inode().id == other.inode().id
    }

    /// Whether the two are one file, seen through one mount.
    pub(super) fn is_same_place(&self, other: &Self) -> bool {
        self.is_same_file(other) && self.mount() == other.mount()
    }
}

/// A name in a folder, as the caller sees it.
#[derive(Debug)]
pub(super) struct Entry {
    pub dir: OwnedFd,
    pub name: Vec<u8>,
    /// Whether it was written with a `/` after it, and so must be a folder.
    pub has_slash: bool,
    pub status: Option<Status>,
}

impl Entry {
    /// What is there, or the kernel's error for a call that needs something there.
    pub(super) fn found(&self) -> Result<Status> {
        match self.status {
            Some(status) => Ok(status),
            None if self.name.len() > MAX_NAME_BYTES => Err(Errno::NAMETOOLONG),
            None => Err(Errno::NOENT),
        }
    }
}

/// Where a path leads.
#[derive(Debug)]
#[allow(
    clippy::large_enum_variant,
    reason = "nearly every one is the large kind, and none is stored"
)]
pub(super) enum Target {
    Entry(Entry),
    /// What a descriptor, `/`, `.`, `..` or a link in `/proc` stands for.
    File(OwnedFd),
}

/// Whether a symlink in the last place is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Last {
    Follow,
    /// Only if a `/` comes after it.
    Keep,
    /// Never, as when an entry is made, removed or renamed.
    Entry,
}

/// The entry that a call would make, remove or rename. The kernel has an error for a path that names none.
pub(super) fn entry(caller: &Caller, at: &PathAt) -> Step<Entry> {
    match resolve(caller, at, Last::Entry, ResolveFlags::empty())? {
        Target::Entry(entry) => Ok(entry),
        Target::File(_) => Err(Halt::Leave),
    }
}

/// A file that must exist.
pub(super) fn existing(caller: &Caller, subject: &Subject) -> Step<Target> {
    let (at, flags) = match subject {
        Subject::Descriptor(number) => return Ok(Target::File(caller.descriptor(*number)?)),
        Subject::Path(at, flags) => (at, flags),
    };
    if at.path.is_empty() && flags.contains(AtFlags::EMPTY_PATH) {
        return Ok(Target::File(caller.descriptor(at.dir)?));
    }
    let last = if flags.contains(AtFlags::SYMLINK_NOFOLLOW) {
        Last::Keep
    } else {
        Last::Follow
    };
    let target = resolve(caller, at, last, ResolveFlags::empty())?;
    if let Target::Entry(entry) = &target {
        let kind = entry.status.ok_or(Errno::NOENT)?.kind();
        if entry.has_slash && kind != FileKind::Dir {
            return Err(Errno::NOTDIR.into());
        }
    }
    Ok(target)
}

/// Resolves a path under the restrictions that `openat2` knows.
pub(super) fn resolve(
    caller: &Caller,
    at: &PathAt,
    last: Last,
    limits: ResolveFlags,
) -> Step<Target> {
    if at.path.is_empty() {
        return Err(Errno::NOENT.into());
    }
    let mut walk = Walk {
        caller,
        start: at.dir,
        limits,
        links: 0,
    };
    let dir = walk.first_dir(&at.path, None)?;
    if !limits.contains(ResolveFlags::NO_XDEV) {
        return walk.follow_path(dir, &at.path, last);
    }
    let mount = Status::of(&dir)?.mount();
    let target = walk.follow_path(dir, &at.path, last)?;
    let (Target::Entry(Entry { dir: end, .. }) | Target::File(end)) = &target;
    if Status::of(end)?.mount() != mount {
        return Err(Errno::XDEV.into());
    }
    Ok(target)
}

struct Walk<'c> {
    caller: &'c Caller,
    /// The descriptor that a relative path starts at.
    start: i32,
    limits: ResolveFlags,
    links: usize,
}

impl Walk<'_> {
    /// The folder that `..` does not lead out of.
    fn top(&self) -> Result<OwnedFd> {
        if (self.limits).intersects(ResolveFlags::IN_ROOT | ResolveFlags::BENEATH) {
            self.caller.descriptor(self.start)
        } else {
            self.caller.root()
        }
    }

    /// Where a path starts. A relative one starts in `current`, or else where the call says.
    fn first_dir(&self, path: &[u8], current: Option<OwnedFd>) -> Result<OwnedFd> {
        if !path.starts_with(b"/") {
            return current.map_or_else(|| self.caller.descriptor(self.start), Ok);
        }
        if self.limits.contains(ResolveFlags::BENEATH) {
            return Err(Errno::XDEV);
        }
        self.top()
    }

    fn follow_path(&mut self, dir: OwnedFd, path: &[u8], last: Last) -> Step<Target> {
        let is_name = |byte: &u8| *byte != b'/';
        let (Some(start), Some(end)) = (
            path.iter().position(is_name),
            path.iter().rposition(is_name),
        ) else {
            return Ok(Target::File(dir));
        };
        let has_slash = end + 1 < path.len();
        let path = &path[start..=end];
        let (dir, name) = match path.iter().rposition(|byte| *byte == b'/') {
            Some(slash) => (self.enter_all(dir, &path[..slash])?, &path[slash + 1..]),
            None => (dir, path),
        };
        if name == b"." || name == b".." {
            return Ok(Target::File(self.enter(dir, name)?));
        }
        let status = match Status::if_there(&dir, name) {
            // A process may have closed its folders in `/proc` to all but itself.
            Err(Errno::ACCESS) if is_in_proc(&dir)? => return Err(Halt::Leave),
            // A rename finds both of its folders before it looks at either name.
            Err(Errno::NAMETOOLONG) if last == Last::Entry => None,
            found => found?,
        };
        let is_followed = last == Last::Follow || last == Last::Keep && has_slash;
        if is_followed && status.is_some_and(|status| status.kind() == FileKind::Symlink) {
            let mut target = self.follow_link(dir, name)?;
            match &mut target {
                Target::Entry(entry) => entry.has_slash |= has_slash,
                Target::File(file) if has_slash && Status::of(&file)?.kind() != FileKind::Dir => {
                    return Err(Halt::Leave);
                }
                Target::File(_) => {}
            }
            return Ok(target);
        }
        Ok(Target::Entry(Entry {
            dir,
            name: name.into(),
            has_slash,
            status,
        }))
    }

    fn enter_all(&mut self, mut dir: OwnedFd, path: &[u8]) -> Step<OwnedFd> {
        let names = path.split(|byte| *byte == b'/');
        if names.clone().all(|name| name != b"..") {
            let flags = PLACE | OFlags::DIRECTORY;
            match openat2(&dir, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
                Err(Errno::LOOP) => {}
                entered => return Ok(entered?),
            }
        }
        for name in names.filter(|name| !name.is_empty()) {
            dir = self.enter(dir, name)?;
        }
        Ok(dir)
    }

    fn enter(&mut self, dir: OwnedFd, name: &[u8]) -> Step<OwnedFd> {
        if name == b".." && Status::of(&dir)?.is_same_place(&Status::of(self.top()?)?) {
            if self.limits.contains(ResolveFlags::BENEATH) {
                return Err(Errno::XDEV.into());
            }
            return Ok(dir);
        }
        let flags = PLACE | OFlags::NOFOLLOW | OFlags::DIRECTORY;
        match openat(&dir, name, flags, Mode::empty()) {
            Err(Errno::NOTDIR) if Status::at(&dir, name)?.kind() == FileKind::Symlink => {}
            Err(Errno::ACCESS) if is_in_proc(&dir)? => return Err(Halt::Leave),
            entered => return Ok(entered?),
        }
        match self.follow_link(dir, name)? {
            Target::File(dir) => Ok(dir),
            Target::Entry(entry) => Ok(openat(entry.dir, entry.name, flags, Mode::empty())?),
        }
    }

    fn follow_link(&mut self, dir: OwnedFd, name: &[u8]) -> Step<Target> {
        self.links += 1;
        if self.links > MAX_SYMLINKS || self.limits.contains(ResolveFlags::NO_SYMLINKS) {
            return Err(Errno::LOOP.into());
        }
        if is_in_proc(&dir)? {
            return self.follow_proc_link(&dir, name).map(Target::File);
        }
        let target = readlinkat(&dir, name, Vec::new())?.into_bytes();
        let dir = self.first_dir(&target, Some(dir))?;
        self.follow_path(dir, &target, Last::Follow)
    }

    /// Such a link leads straight to a file, whatever its text says.
    fn follow_proc_link(&self, dir: &OwnedFd, name: &[u8]) -> Step<OwnedFd> {
        if !self.limits.is_empty() {
            return Err(Halt::Leave);
        }
        if name == b"self" || name == b"thread-self" {
            return Ok(self.caller.proc_dir()?);
        }
        openat(dir, name, PLACE, Mode::empty()).map_err(|_| Halt::Leave)
    }
}

fn is_in_proc(dir: &OwnedFd) -> Result<bool> {
    Ok(fstatfs(dir)?.f_type == PROC_SUPER_MAGIC)
}
