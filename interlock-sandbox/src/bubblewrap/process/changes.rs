//! Learns from the kernel when a path is made, replaced, removed or written.

use std::collections::BTreeSet;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};
use nix::unistd::{AccessFlags, access};
use rustc_hash::FxHashMap;

const NEW_NAME: AddWatchFlags = AddWatchFlags::IN_CREATE.union(AddWatchFlags::IN_MOVED_TO);
const IN_DIR: AddWatchFlags = NEW_NAME
    .union(AddWatchFlags::IN_MOVED_FROM)
    .union(AddWatchFlags::IN_DELETE)
    .union(AddWatchFlags::IN_ATTRIB)
    .union(AddWatchFlags::IN_ONLYDIR);
/// A file is watched itself, since it can be written under another name.
const IN_FILE: AddWatchFlags = AddWatchFlags::IN_MODIFY
    .union(AddWatchFlags::IN_CLOSE_WRITE)
    .union(AddWatchFlags::IN_DELETE_SELF);

/// NFS, 9P, FUSE, SMB, CIFS, SMB2, Ceph and VirtualBox's shares, which another machine changes without a word.
const SHARED_FILE_SYSTEMS: [u32; 8] = [
    0x6969,
    0x0102_1997,
    0x6573_5546,
    0x517b,
    0xff53_4d42,
    0xfe53_4d42,
    0x00c3_6400,
    0x786f_4256,
];

/// What to watch.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Interests {
    /// Paths that matter if they, or a folder above them, are made, replaced or removed.
    pub names: BTreeSet<PathBuf>,
    /// Files that also matter if they are written.
    pub files: BTreeSet<PathBuf>,
}

/// What has happened.
#[derive(Default)]
pub(super) struct Seen {
    pub is_of_interest: bool,
    /// The other names that have appeared in the watched folders.
    pub new_names: Vec<PathBuf>,
}

pub(super) struct Changes {
    /// `None` if the user has no more instances.
    inotify: Option<Inotify>,
    dirs: FxHashMap<WatchDescriptor, Vec<PathBuf>>,
    /// The paths of interest, and all above them.
    paths: BTreeSet<PathBuf>,
    is_complete: bool,
}

impl Changes {
    pub(super) fn new() -> Self {
        Self {
            inotify: Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok(),
            dirs: FxHashMap::default(),
            paths: BTreeSet::new(),
            is_complete: false,
        }
    }

    pub(super) fn as_fd(&self) -> Option<BorrowedFd<'_>> {
        self.inotify.as_ref().map(AsFd::as_fd)
    }

    /// Whether every change of interest will be told. If not, the caller must look from time to time.
    pub(super) fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Watches whatever is at these paths now.
    pub(super) fn watch(&mut self, interests: &Interests) {
        let Some(inotify) = &self.inotify else {
            return;
        };
        let all = || interests.names.iter().chain(&interests.files);
        self.paths = all()
            .flat_map(|path| path.ancestors())
            .map(Path::to_path_buf)
            .collect();
        self.dirs.clear();
        self.is_complete = true;
        // Parents come first, so a folder that is made meanwhile is told of.
        let dirs: BTreeSet<_> = self.paths.iter().filter_map(|path| path.parent()).collect();
        for dir in dirs {
            match inotify.add_watch(dir, IN_DIR) {
                Ok(watch) => {
                    self.dirs.entry(watch).or_default().push(dir.into());
                    self.is_complete &= !is_shared(dir);
                }
                Err(Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP) => {}
                // Such as a `/home` that can be entered and not listed. This user changes nothing in it.
                Err(Errno::EACCES) if access(dir, AccessFlags::W_OK).is_err() => {}
                Err(_) => self.is_complete = false,
            }
        }
        for file in interests.files.iter().filter(|file| file.is_file()) {
            self.is_complete &=
                matches!(inotify.add_watch(file, IN_FILE), Ok(_) | Err(Errno::ENOENT));
        }
    }

    /// Takes in some of what has been told. The descriptor stays ready while there is more.
    pub(super) fn read(&self) -> Seen {
        let mut seen = Seen::default();
        let events = match self.inotify.as_ref().map(Inotify::read_events) {
            Some(Ok(events)) => events,
            None | Some(Err(Errno::EAGAIN)) => return seen,
            Some(Err(_)) => {
                seen.is_of_interest = true;
                return seen;
            }
        };
        for event in events {
            // An event without a name is about a watched file, or says that others were lost.
            let Some(name) = event.name else {
                seen.is_of_interest |= !event.mask.contains(AddWatchFlags::IN_ATTRIB);
                continue;
            };
            for dir in self.dirs.get(&event.wd).into_iter().flatten() {
                let path = dir.join(&name);
                if self.paths.contains(&path) {
                    seen.is_of_interest = true;
                } else if event.mask.intersects(NEW_NAME) {
                    seen.new_names.push(path);
                }
            }
        }
        seen
    }
}

fn is_shared(dir: &Path) -> bool {
    rustix::fs::statfs(dir).is_ok_and(|found| SHARED_FILE_SYSTEMS.contains(&(found.f_type as u32)))
}
