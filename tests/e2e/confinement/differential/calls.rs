//! Each call, with random arguments. `nix` and `std` make the older forms, through the C library.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;

use nix::sys::time::TimeVal;
use rustix::fs::{
    self, Access, AtFlags, FileType, Mode, OFlags, RenameFlags, ResolveFlags, Timespec, Timestamps,
    XattrFlags,
};
use rustix::process::{getgid, getuid};

use super::player::{Player, Slot};
use super::tree::MAX_SET_TIME;

/// What a call gave, beyond its success.
type Outcome = io::Result<String>;

type Call = fn(&mut Player) -> Outcome;

pub(super) const ALL: &[(&str, Call)] = &[
    ("open", open),
    ("openat", openat),
    ("openat2", openat2),
    ("open to create", create),
    ("open unnamed and link", unnamed),
    ("mkdir", |p| {
        done(nix::unistd::mkdir(&p.path(), nix_mode(p)))
    }),
    ("mkdirat", mkdirat),
    ("mknodat", mknodat),
    ("symlink", |p| {
        done(std::os::unix::fs::symlink(p.symlink_target(), p.path()))
    }),
    ("symlinkat", symlinkat),
    ("linkat", linkat),
    ("unlink", |p| done(std::fs::remove_file(p.path()))),
    ("rmdir", |p| done(std::fs::remove_dir(p.path()))),
    ("unlinkat", unlinkat),
    ("rename", |p| {
        done(std::fs::rename(p.movable_path_from(None), p.path()))
    }),
    ("renameat", renameat),
    ("truncate", |p| {
        done(nix::unistd::truncate(
            &p.path(),
            p.argument(&[-1, 0, 2, 40]),
        ))
    }),
    ("ftruncate", ftruncate),
    ("chmod", |p| {
        done(std::fs::set_permissions(
            p.path(),
            PermissionsExt::from_mode(mode(p).bits()),
        ))
    }),
    ("fchmod", fchmod),
    ("fchmodat", fchmodat),
    ("chown", chown),
    ("fchown", fchown),
    ("fchownat", fchownat),
    ("utimes", utimes),
    ("utimensat", utimensat),
    ("futimens", futimens),
    ("setxattr", setxattr),
    ("removexattr", removexattr),
    ("access", access),
    ("bind", bind),
    ("umask", umask),
    ("chdir", |p| done(std::env::set_current_dir(p.path()))),
    ("fchdir", |p| done(rustix::process::fchdir(p.fd(Some(0))))),
];

fn done<E: Into<io::Error>>(result: Result<(), E>) -> Outcome {
    result.map(|()| String::new()).map_err(Into::into)
}

/// Most leave a file open to its owner, or the rest of a round would only be refused.
fn mode(p: &mut Player) -> Mode {
    let closed = p.pick(&[0, 0o100, 0o300, 0o444, 0o555, 0o600]);
    let bits = p.pick(&[0o777, 0o755, 0o755, 0o700, 0o1777, 0o2775, 0o4755, closed]);
    p.noted(format_args!("{bits:o}"));
    Mode::from_bits_retain(bits)
}

fn nix_mode(p: &mut Player) -> nix::sys::stat::Mode {
    nix::sys::stat::Mode::from_bits_retain(mode(p).bits())
}

fn open_flags(p: &mut Player, dir: Slot, path: &Path) -> OFlags {
    let mut flags = p.pick(&[OFlags::RDONLY, OFlags::WRONLY, OFlags::WRONLY, OFlags::RDWR]);
    for (flag, rarity) in [
        (OFlags::CREATE, 2),
        (OFlags::TRUNC, 4),
        (OFlags::EXCL, 5),
        (OFlags::APPEND, 4),
        (OFlags::CLOEXEC, 2),
        (OFlags::NOFOLLOW, 6),
        (OFlags::DIRECTORY, 12),
        (OFlags::PATH, 16),
        (OFlags::TMPFILE, 20),
        (OFlags::NONBLOCK, 8),
        (OFlags::NOATIME, 12),
        (OFlags::NOCTTY, 12),
        (OFlags::DSYNC, 60),
        (OFlags::ASYNC, 30),
        (OFlags::ACCMODE, 40),
    ] {
        if p.one_in(rarity) {
            flags |= flag;
        }
    }
    // Opening a pipe would wait for its other end.
    let found = fs::statat(p.fd(dir), path, AtFlags::empty());
    if found.is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_fifo()) {
        flags |= OFlags::NONBLOCK;
    }
    p.noted(flags)
}

/// Writes to a new descriptor, keeps it, and says what it is.
fn opened(p: &mut Player, file: OwnedFd) -> Outcome {
    let found = fs::fstat(&file)?;
    let text = p.rng.u16(..).to_string();
    let written = rustix::io::write(&file, text.as_bytes());
    let flags = (fs::fcntl_getfl(&file)?, rustix::io::fcntl_getfd(&file)?);
    p.keep(file);
    Ok(format!("{:o} {flags:?} {written:?}", found.st_mode))
}

fn open(p: &mut Player) -> Outcome {
    let path = p.path();
    let file = fs::open(&path, open_flags(p, None, &path), mode(p))?;
    opened(p, file)
}

fn openat(p: &mut Player) -> Outcome {
    let (dir, path) = p.path_at();
    let (flags, mode) = (open_flags(p, dir, &path), mode(p));
    let file = fs::openat(p.fd(dir), path, flags, mode)?;
    opened(p, file)
}

fn create(p: &mut Player) -> Outcome {
    let flags = OFlags::CREATE | OFlags::RDWR | OFlags::NONBLOCK;
    let file = fs::open(p.path(), flags, mode(p))?;
    opened(p, file)
}

fn openat2(p: &mut Player) -> Outcome {
    let (dir, path) = p.path_at();
    let mut flags = open_flags(p, dir, &path);
    let mut limits = ResolveFlags::empty();
    for limit in [
        ResolveFlags::BENEATH,
        ResolveFlags::IN_ROOT,
        ResolveFlags::NO_SYMLINKS,
        ResolveFlags::NO_MAGICLINKS,
    ] {
        if p.one_in(5) {
            limits |= limit;
        }
    }
    // The path may lead to another file then, which may be a pipe.
    if limits.contains(ResolveFlags::IN_ROOT) {
        flags |= OFlags::NONBLOCK;
    }
    let has_mode = flags.contains(OFlags::CREATE) || p.one_in(10);
    let mode = if has_mode { mode(p) } else { Mode::empty() };
    p.noted(limits);
    loop {
        match fs::openat2(p.fd(dir), &path, flags, mode, limits) {
            // Any rename on the machine makes a limited walk through `..` ask for another try.
            Err(rustix::io::Errno::AGAIN) => {}
            file => return opened(p, file?),
        }
    }
}

fn unnamed(p: &mut Player) -> Outcome {
    let flags =
        OFlags::TMPFILE | p.argument(&[OFlags::RDWR, OFlags::WRONLY, OFlags::RDWR | OFlags::EXCL]);
    let file = fs::open(p.top.clone(), flags, mode(p))?;
    rustix::io::write(&file, b"unnamed")?;
    let (dir, path) = p.path_at();
    let link = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
    done(fs::linkat(
        fs::CWD,
        link,
        p.fd(dir),
        path,
        AtFlags::SYMLINK_FOLLOW,
    ))
}

fn mkdirat(p: &mut Player) -> Outcome {
    let ((dir, path), mode) = (p.path_at(), mode(p));
    done(fs::mkdirat(p.fd(dir), path, mode))
}

fn mknodat(p: &mut Player) -> Outcome {
    use FileType::{CharacterDevice, Directory, Fifo, RegularFile, Socket, Symlink};
    let ((dir, path), mode) = (p.path_at(), mode(p));
    let kind = p.argument(&[
        Fifo,
        Fifo,
        RegularFile,
        Socket,
        CharacterDevice,
        Directory,
        Symlink,
    ]);
    done(fs::mknodat(p.fd(dir), path, kind, mode, fs::makedev(1, 3)))
}

fn symlinkat(p: &mut Player) -> Outcome {
    let (target, (dir, path)) = (p.symlink_target(), p.path_at());
    done(fs::symlinkat(target, p.fd(dir), path))
}

fn linkat(p: &mut Player) -> Outcome {
    let ((from_dir, from), (to_dir, to)) = (p.path_at(), p.path_at());
    let flags = p.argument(&[AtFlags::empty(), AtFlags::SYMLINK_FOLLOW]);
    done(fs::linkat(p.fd(from_dir), from, p.fd(to_dir), to, flags))
}

fn unlinkat(p: &mut Player) -> Outcome {
    let (dir, path) = p.path_at();
    let flags = p.argument(&[
        AtFlags::empty(),
        AtFlags::REMOVEDIR,
        AtFlags::SYMLINK_FOLLOW,
    ]);
    done(fs::unlinkat(p.fd(dir), path, flags))
}

fn renameat(p: &mut Player) -> Outcome {
    let (from_dir, to_dir) = (p.dir(), p.dir());
    let (from, to) = (p.movable_path_from(from_dir), p.movable_path_from(to_dir));
    let (keep, swap) = (RenameFlags::NOREPLACE, RenameFlags::EXCHANGE);
    done(
        match p.argument(&[None, Some(keep), Some(swap), Some(swap), Some(keep | swap)]) {
            None => fs::renameat(p.fd(from_dir), from, p.fd(to_dir), to),
            Some(flags) => fs::renameat_with(p.fd(from_dir), from, p.fd(to_dir), to, flags),
        },
    )
}

fn ftruncate(p: &mut Player) -> Outcome {
    let (file, length) = (p.file()?, p.argument(&[0, 3]));
    done(fs::ftruncate(p.fd(file), length))
}

fn fchmod(p: &mut Player) -> Outcome {
    let (file, mode) = (p.file()?, mode(p));
    fs::fchmod(p.fd(file), mode)?;
    Ok(format!("{:o}", fs::fstat(p.fd(file))?.st_mode))
}

fn fchmodat(p: &mut Player) -> Outcome {
    use nix::sys::stat::FchmodatFlags::{FollowSymlink, NoFollowSymlink};
    let ((dir, path), mode) = (p.path_at(), nix_mode(p));
    let flags = p.argument(&[FollowSymlink, NoFollowSymlink]);
    done(nix::sys::stat::fchmodat(p.fd(dir), &path, mode, flags))
}

/// The sandbox knows one user and one group, so these are the only ones to give a file to.
fn owner(p: &mut Player) -> (Option<fs::Uid>, Option<fs::Gid>) {
    (
        p.argument(&[None, Some(getuid())]),
        p.argument(&[None, Some(getgid())]),
    )
}

fn at_flags(p: &mut Player) -> AtFlags {
    p.argument(&[
        AtFlags::empty(),
        AtFlags::SYMLINK_NOFOLLOW,
        AtFlags::EMPTY_PATH,
    ])
}

fn chown(p: &mut Player) -> Outcome {
    let path = p.path();
    // In `/proc` the sandbox's own namespace answers, which has no other user.
    let other = path.is_relative().then_some(4_242);
    let user = p.argument(&[None, Some(getuid().as_raw()), other]);
    done(match p.argument(&["follow", "keep"]) {
        "follow" => std::os::unix::fs::chown(path, user, None),
        _ => std::os::unix::fs::lchown(path, user, None),
    })
}

fn fchown(p: &mut Player) -> Outcome {
    let (file, (user, group)) = (p.file()?, owner(p));
    done(fs::fchown(p.fd(file), user, group))
}

fn fchownat(p: &mut Player) -> Outcome {
    let ((dir, path), (user, group), flags) = (p.path_at(), owner(p), at_flags(p));
    done(fs::chownat(p.fd(dir), path, user, group, flags))
}

fn times(p: &mut Player) -> Timestamps {
    let [last_access, last_modification] = [(); 2].map(|()| Timespec {
        tv_sec: p.rng.i64(0..MAX_SET_TIME),
        tv_nsec: p.argument(&[
            0,
            7,
            7,
            999_999_999,
            fs::UTIME_NOW,
            fs::UTIME_OMIT,
            1_000_000_000,
        ]),
    });
    Timestamps {
        last_access,
        last_modification,
    }
}

fn utimes(p: &mut Player) -> Outcome {
    let [accessed, modified] = [(); 2].map(|()| TimeVal::new(p.rng.i64(0..MAX_SET_TIME), 5));
    done(nix::sys::stat::utimes(&p.path(), &accessed, &modified))
}

fn utimensat(p: &mut Player) -> Outcome {
    let ((dir, path), times, flags) = (p.path_at(), times(p), at_flags(p));
    done(fs::utimensat(p.fd(dir), path, &times, flags))
}

/// Reading a file moves its time of access on the host alone, so that is compared here, just after it is set.
fn futimens(p: &mut Player) -> Outcome {
    let (file, times) = (p.file()?, times(p));
    fs::futimens(p.fd(file), &times)?;
    let is_set = fs::fstat(p.fd(file))?.st_atime == times.last_access.tv_sec;
    Ok(is_set.to_string())
}

fn attribute_name(p: &mut Player) -> &'static str {
    p.argument(&[
        "user.a",
        "user.a",
        "user.a",
        "user.a",
        "user.b",
        "trusted.a",
        "other",
        "",
    ])
}

fn setxattr(p: &mut Player) -> Outcome {
    let (name, value) = (
        attribute_name(p),
        p.argument(&["", "one", "two"]).as_bytes(),
    );
    let flags = p.argument(&[XattrFlags::empty(), XattrFlags::CREATE, XattrFlags::REPLACE]);
    done(match p.argument(&["follow", "keep", "descriptor"]) {
        "follow" => fs::setxattr(p.path(), name, value, flags),
        "keep" => fs::lsetxattr(p.path(), name, value, flags),
        _ => {
            let file = p.file()?;
            fs::fsetxattr(p.fd(file), name, value, flags)
        }
    })
}

fn removexattr(p: &mut Player) -> Outcome {
    let name = attribute_name(p);
    done(match p.argument(&["follow", "keep", "descriptor"]) {
        "follow" => fs::removexattr(p.path(), name),
        "keep" => fs::lremovexattr(p.path(), name),
        _ => {
            let file = p.file()?;
            fs::fremovexattr(p.fd(file), name)
        }
    })
}

fn access(p: &mut Player) -> Outcome {
    let wanted = Access::WRITE_OK | p.argument(&[Access::EXISTS, Access::READ_OK, Access::EXEC_OK]);
    if p.one_in(3) {
        return done(fs::access(p.path(), wanted));
    }
    let (dir, path) = p.path_at();
    let flags = p.argument(&[
        AtFlags::empty(),
        AtFlags::EACCESS,
        AtFlags::SYMLINK_NOFOLLOW,
    ]);
    done(fs::accessat(p.fd(dir), path, wanted, flags))
}

/// It says whether the socket reports the name that it was given, where that is a plain one.
fn bind(p: &mut Player) -> Outcome {
    let path = p.path();
    let address = UnixDatagram::bind(&path)?.local_addr()?;
    let is_plain = std::path::absolute(&path)
        .is_ok_and(|whole| whole.canonicalize().is_ok_and(|real| real == whole));
    Ok((!is_plain || address.as_pathname() == Some(&path)).to_string())
}

fn umask(p: &mut Player) -> Outcome {
    let mask = Mode::from_bits_retain(p.argument(&[0, 0o022, 0o027, 0o077]));
    Ok(format!("{:?}", rustix::process::umask(mask)))
}
