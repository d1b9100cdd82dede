//! Random paths, which never lead a call out of its round's folder.

use std::ffi::OsStr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, fcntl_getfl, openat, statat};

use super::player::{Player, Slot};

const NAMES: &[&[u8]] = &[b"a", b"a", b"b", b"b", b"c", b"d", b"e", b"\xff\n"];

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Whether everything in a folder can be listed.
fn is_open(dir: &Path) -> bool {
    let is_open_entry = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(found) => !found.is_dir() || is_open(&entry.path()),
        Err(_) => false,
    };
    dir.join(".")
        .read_dir()
        .is_ok_and(|entries| entries.map(Result::unwrap).all(is_open_entry))
}

impl Player {
    fn name(&mut self) -> Vec<u8> {
        match self.rng.u32(..80) {
            0 => vec![b'n'; 255],
            1 => vec![b'n'; 256],
            _ => self.pick(NAMES).into(),
        }
    }

    fn relative_path(&mut self) -> Vec<u8> {
        let mut names = Vec::new();
        for _ in 0..self.pick(&[1, 1, 1, 1, 2, 2, 3]) {
            names.push(match self.rng.u32(..24) {
                0 => b".".into(),
                1 => b"..".into(),
                _ => self.name(),
            });
        }
        let mut path = names.join(self.pick(&["/", "/", "/", "//"]).as_bytes());
        if self.one_in(10) {
            path.push(b'/');
        }
        path
    }

    fn absolute(&self, relative: &[u8]) -> Vec<u8> {
        self.top
            .join(as_path(relative))
            .as_os_str()
            .as_bytes()
            .into()
    }

    /// It has `..` only at its start, so no chain of symlinks leads further than the top's parent.
    pub(super) fn symlink_target(&mut self) -> PathBuf {
        let name = self.name();
        let target = match self.rng.u32(..12) {
            0 => self.absolute(&name),
            1 => [b"../", &name[..]].concat(),
            2 => [&name[..], b"/"].concat(),
            3 => [name, self.name()].join(&b'/'),
            4 => self.pick(&["", ".", ".."]).into(),
            _ => name,
        };
        self.noted(as_path(&target).into())
    }

    /// A path from a descriptor, and the same for the log, where descriptors have no numbers.
    fn any_path(&mut self, dir: Slot) -> (Vec<u8>, String) {
        let relative = self.relative_path();
        let path = match self.rng.u32(..40) {
            0 => Vec::new(),
            1 => [b"./".repeat(2_048), relative].concat(),
            2..6 => self.absolute(&relative),
            6 => [b"/proc/thread-self/cwd/", &relative[..]].concat(),
            7..12 => {
                let slot = self.any_slot();
                let list = self.pick(&["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"]);
                let rest = match self.pick(&[0, 0, 0, 1, 1, 2]) {
                    0 => Vec::new(),
                    1 => [b"/", &relative[..]].concat(),
                    _ => b"/".into(),
                };
                let link = format!("{list}/{}", self.fd(slot).as_raw_fd());
                let shown = format!("{list}/<{slot:?}>{}", rest.escape_ascii());
                return ([link.as_bytes(), &rest].concat(), shown);
            }
            _ => relative,
        };
        let shown = path[path.len().saturating_sub(48)..].escape_ascii();
        let shown = format!("<{dir:?}> {shown}");
        (path, shown)
    }

    /// Whether the path's last name lies in the top or beneath it, and does not lead to the top or above.
    fn stays_inside(&self, dir: Slot, path: &[u8]) -> bool {
        let identity = |dir, path: &Path| {
            let found = statat(dir, path, AtFlags::EMPTY_PATH).ok()?;
            Some((found.st_dev, found.st_ino))
        };
        let outer: Vec<_> = (self.top.ancestors())
            .map(|above| identity(self.fd(None), above))
            .collect();
        let mut lengths = (1..path.len()).filter(|at| path[*at] == b'/');
        let start = match path.first() {
            Some(b'/') if path.starts_with(self.top.as_os_str().as_bytes()) => {
                self.top.as_os_str().len()
            }
            _ => 0,
        };
        let leaves = |length: usize| {
            length > start && outer[1..].contains(&identity(self.fd(dir), as_path(&path[..length])))
        };
        let end = identity(self.fd(dir), as_path(path));
        path.len() > 4_096 || !(lengths.any(leaves) || outer.contains(&end))
    }

    /// The supervisor judges a file by its name. It cannot act on one whose name has been removed, or
    /// lies behind a closed folder. What is open for writing needs no supervisor.
    fn has_name(&self, file: BorrowedFd<'_>) -> bool {
        let name = |file| std::fs::read_link(format!("/proc/self/fd/{file}")).unwrap();
        let is_written = |slot| {
            let (open, flags) = (self.fd(slot), fcntl_getfl(self.fd(slot)).unwrap());
            flags.intersects(OFlags::WRONLY | OFlags::RDWR) && open.as_raw_fd() == file.as_raw_fd()
        };
        let is_regular =
            FileType::from_raw_mode(rustix::fs::fstat(file).unwrap().st_mode).is_file();
        name(file.as_raw_fd()).symlink_metadata().is_ok()
            || is_regular && self.slots().any(is_written)
    }

    /// Whether that holds for what a path leads to, and for its folder.
    fn has_names(&self, dir: Slot, path: &[u8]) -> bool {
        let trimmed = &path[..path.iter().rposition(|byte| *byte != b'/').unwrap_or(0)];
        let folder = match trimmed.iter().rposition(|byte| *byte == b'/') {
            Some(slash) => &path[..=slash],
            None => b".",
        };
        if path.is_empty() && dir.is_some() {
            return self.has_name(self.fd(dir));
        }
        [folder, path].into_iter().all(|path| {
            let file = openat(self.fd(dir), as_path(path), OFlags::PATH, Mode::empty());
            file.is_err() || self.has_name(file.unwrap().as_fd())
        })
    }

    /// A path for a rename. The supervisor moves no folder whose contents it cannot list, and so cannot judge.
    pub(super) fn movable_path_from(&mut self, dir: Slot) -> PathBuf {
        loop {
            let path = self.path_from(dir);
            let name = path.as_os_str().as_bytes();
            let name = &name[..name
                .iter()
                .rposition(|byte| *byte != b'/')
                .map_or(0, |end| end + 1)];
            let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::DIRECTORY;
            let found = openat(self.fd(dir), as_path(name), flags, Mode::empty());
            if found.is_err()
                || is_open(
                    format!("/proc/self/fd/{}", found.as_ref().unwrap().as_raw_fd()).as_ref(),
                )
            {
                return path;
            }
        }
    }

    fn path_from(&mut self, dir: Slot) -> PathBuf {
        loop {
            let (path, shown) = self.any_path(dir);
            if self.stays_inside(dir, &path) && self.has_names(dir, &path) {
                let kind = self.kind(dir, as_path(&path));
                self.noted(format_args!("[{shown}: {kind}]"));
                return as_path(&path).into();
            }
        }
    }

    /// What is at a path, to make a difference easier to understand.
    fn kind(&self, dir: Slot, path: &Path) -> String {
        let flags = OFlags::PATH | OFlags::NOFOLLOW;
        let found = openat(self.fd(dir), path, flags, Mode::empty()).and_then(rustix::fs::fstat);
        match found {
            Ok(found) => format!("{:o}", found.st_mode),
            Err(errno) => format!("errno {}", errno.raw_os_error()),
        }
    }

    /// A path from the current folder.
    pub(super) fn path(&mut self) -> PathBuf {
        self.path_from(None)
    }

    /// A path for one of the `*at` calls.
    pub(super) fn path_at(&mut self) -> (Slot, PathBuf) {
        let dir = self.dir();
        (dir, self.path_from(dir))
    }

    /// Where such a path starts.
    pub(super) fn dir(&mut self) -> Slot {
        let any = self.any_slot();
        self.pick(&[None, None, Some(0), Some(1), any])
    }

    /// A descriptor whose file may be changed.
    pub(super) fn file(&mut self) -> std::io::Result<Slot> {
        let usable = |slot: &Slot| self.stays_inside(*slot, b"") && self.has_name(self.fd(*slot));
        let usable: Vec<_> = self.slots().filter(usable).collect();
        let slot = self
            .rng
            .choice(usable)
            .ok_or(std::io::ErrorKind::NotFound)?;
        let (found, flags) = (
            rustix::fs::fstat(self.fd(slot)).unwrap(),
            fcntl_getfl(self.fd(slot)).unwrap(),
        );
        self.noted(format_args!(
            "[<{slot:?}>: {:o}, {} links, {flags:?}]",
            found.st_mode, found.st_nlink
        ));
        Ok(slot)
    }
}
