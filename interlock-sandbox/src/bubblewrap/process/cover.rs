//! Adds mounts to a sandbox that is running.
//!
//! Only a process with one thread can join a user namespace, so this program is started again for it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use interlock_host::paths::AbsPath;
use nix::sched::{CloneFlags, setns, unshare};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MoveMountFlags, OpenTreeFlags, mount, mount_bind, mount_remount, move_mount,
    open_tree,
};

use super::spawn::spawn_with_only;
use crate::supervisor::owner_of_namespace;

/// The argument that makes this program do the mounting.
pub(super) const ARGUMENT: &str = "--cover-in-sandbox";
/// What comes before each cover's own arguments. Those are absolute paths.
const NEXT: &str = "--";

const READ_ONLY: MountFlags = MountFlags::BIND
    .union(MountFlags::RDONLY)
    .union(MountFlags::NOSUID)
    .union(MountFlags::NODEV)
    .union(MountFlags::NOEXEC);

/// A path to hide.
pub(super) struct Cover {
    pub path: AbsPath,
    /// What to mount there, if it is no folder.
    pub file: PathBuf,
    /// What stays in sight beneath it, if it is one.
    pub exceptions: Vec<AbsPath>,
}

/// Hides these paths in a mount namespace. One that has gone meanwhile is passed over.
pub(super) fn apply(namespace: File, covers: &[Cover]) -> io::Result<()> {
    // This is the running program, even if its file has been replaced.
    let mut command = Command::new("/proc/self/exe");
    // In a group of its own it does not get the Ctrl-C that is meant for the command.
    command.arg(ARGUMENT).process_group(0);
    for cover in covers {
        command
            .arg(NEXT)
            .arg(cover.path.as_os_str())
            .arg(&cover.file);
        command.args(cover.exceptions.iter().map(|path| path.as_os_str()));
    }
    command
        .stdin(namespace)
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let done = spawn_with_only(command, Vec::new())?.wait_with_output()?;
    if done.status.success() {
        return Ok(());
    }
    let cause = String::from_utf8_lossy(&done.stdout);
    Err(io::Error::other(match cause.trim() {
        "" => done.status.to_string(),
        cause => cause.into(),
    }))
}

/// The other side of [`apply`]. Its standard input is the namespace.
pub(super) fn main(arguments: &[OsString]) -> ! {
    if let Err(error) = mount_all(arguments) {
        println!("{error}");
        std::process::exit(1);
    }
    std::process::exit(0)
}

fn mount_all(arguments: &[OsString]) -> io::Result<()> {
    let namespace = io::stdin();
    setns(
        owner_of_namespace(namespace.as_fd())?,
        CloneFlags::CLONE_NEWUSER,
    )?;
    // The files are out of sight inside, so they are picked up in a copy of the host's mounts.
    unshare(CloneFlags::CLONE_NEWNS)?;
    let mut covers = Vec::new();
    for words in arguments.split(|word| word == NEXT).skip(1) {
        let [path, file, exceptions @ ..] = words else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        mount_bind(file, file)?;
        mount_remount(file, READ_ONLY, "")?;
        covers.push((Path::new(path), detached_copy(Path::new(file))?, exceptions));
    }
    setns(namespace.as_fd(), CloneFlags::CLONE_NEWNS)?;
    for (path, file, exceptions) in covers {
        let covered = match is_dir(path) {
            Ok(true) => cover_dir(path, exceptions),
            Ok(false) => attach(file, path).map_err(io::Error::from),
            Err(errno) => Err(errno.into()),
        };
        // Whatever replaced the path meanwhile is seen as a change of its own.
        let has_changed = |error: &io::Error| {
            matches!(
                Errno::from_io_error(error),
                Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP)
            )
        };
        match covered {
            Err(error) if has_changed(&error) => {}
            other => other?,
        }
    }
    Ok(())
}

fn cover_dir(dir: &Path, exceptions: &[OsString]) -> io::Result<()> {
    let mut kept = Vec::new();
    for path in exceptions.iter().map(Path::new) {
        // One that cannot be picked up is hidden with the rest.
        if let (Ok(is_dir), Ok(copy)) = (is_dir(path), detached_copy(path)) {
            kept.push((path, is_dir, copy));
        }
    }
    let mode = if kept.is_empty() {
        c"mode=0000"
    } else {
        c"mode=0555"
    };
    mount(
        "tmpfs",
        dir,
        "tmpfs",
        MountFlags::NOSUID | MountFlags::NODEV,
        mode,
    )?;
    for (path, is_dir, copy) in kept {
        if is_dir {
            fs::create_dir_all(path)?;
        } else {
            fs::create_dir_all(path.parent().unwrap_or(dir))?;
            File::create_new(path)?;
        }
        attach(copy, path)?;
    }
    Ok(mount_remount(dir, READ_ONLY, "")?)
}

fn open_exactly(path: &Path) -> Result<OwnedFd, Errno> {
    openat2(
        CWD,
        path,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )
}

fn is_dir(path: &Path) -> Result<bool, Errno> {
    Ok(FileType::from_raw_mode(fstat(open_exactly(path)?)?.st_mode).is_dir())
}

fn detached_copy(path: &Path) -> Result<OwnedFd, Errno> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    open_tree(CWD, path, flags)
}

fn attach(copy: OwnedFd, path: &Path) -> Result<(), Errno> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    move_mount(copy, "", open_exactly(path)?, "", flags)
}
