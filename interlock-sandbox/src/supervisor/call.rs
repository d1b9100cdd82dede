//! From a system call's number and arguments to what it asks for.
//!
//! All that the arguments point at is copied here, once. Another thread can change the original at
//! any time.

use std::net::SocketAddr;

use nix::libc;
use rustix::fs::{
    Access, AtFlags, Gid, Mode, OFlags, RenameFlags, ResolveFlags, Timespec, Timestamps, Uid,
    XattrFlags,
};
use rustix::io::Errno;

use super::caller::Caller;
use super::filter::{CHANGING_FLAGS, FCHMODAT2, REMOVEXATTRAT, RENAMEAT, SETXATTRAT};
use super::kernel::Trap;
use super::reply::{Halt, Step};

const CWD: u64 = libc::AT_FDCWD as u64;
const NO_FOLLOW: u64 = libc::AT_SYMLINK_NOFOLLOW as u64;
/// `XATTR_NAME_MAX`, and the zero after it.
const MAX_ATTRIBUTE_NAME: usize = 256;
/// `XATTR_SIZE_MAX`
const MAX_ATTRIBUTE_BYTES: u64 = 1 << 16;

/// A path, with the descriptor of the folder that a relative one starts in.
#[derive(Debug)]
pub(super) struct PathAt {
    pub dir: i32,
    pub path: Vec<u8>,
}

/// A file that exists already.
#[derive(Debug)]
pub(super) enum Subject {
    /// `AT_SYMLINK_NOFOLLOW` and `AT_EMPTY_PATH` say how the path is read.
    Path(PathAt, AtFlags),
    Descriptor(i32),
}

/// Where a socket is bound or connected.
#[derive(Debug)]
pub(super) enum Address {
    Unix(PathAt),
    Internet(SocketAddr),
}

/// The arguments of an open.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenHow {
    pub flags: OFlags,
    pub mode: Mode,
    pub resolve: ResolveFlags,
}

/// A new entry that is no regular file's open.
#[derive(Debug)]
pub(super) enum NewEntry {
    Dir(Mode),
    /// Its type and mode, and its device.
    Node(u32, u64),
    Symlink(Vec<u8>),
}

/// Something to set on a file.
#[derive(Debug)]
pub(super) enum Attribute {
    Length(u64),
    Mode(Mode),
    Owner(Option<Uid>, Option<Gid>),
    Times(Timestamps),
    /// A name and a value.
    Extended(Vec<u8>, Vec<u8>, XattrFlags),
    NoExtended(Vec<u8>),
}

#[derive(Debug)]
pub(super) enum Call {
    Open(PathAt, OpenHow),
    Make(PathAt, NewEntry),
    Link(Subject, PathAt),
    Remove(PathAt, AtFlags),
    Rename(PathAt, PathAt, RenameFlags),
    Set(Subject, Attribute),
    Access(Subject, Access),
    /// A Unix socket, and its new name.
    Bind(i32, PathAt),
    Connect(i32, Address),
    Listen,
    Umask,
    /// A program, and the address of its arguments.
    Exec(Subject, u64),
}

/// Reads a trapped call. One that can change no file is left to the kernel.
pub(super) fn decode(trap: &Trap, caller: &Caller) -> Step<Call> {
    let read = Reader(caller);
    let [a, b, c, d, e, _] = trap.arguments;
    Ok(match trap.number {
        libc::SYS_openat => read.open(a, b, c, d)?,
        libc::SYS_openat2 => read.open_with(a, b, c, d)?,
        libc::SYS_mkdirat => Call::Make(read.at(a, b)?, NewEntry::Dir(mode(c))),
        libc::SYS_mknodat => Call::Make(read.at(a, b)?, node(c, d)?),
        libc::SYS_symlinkat => read.symlink(a, b, c)?,
        libc::SYS_linkat => read.link([a, b, c, d], e)?,
        libc::SYS_unlinkat => Call::Remove(read.at(a, b)?, known(c, AtFlags::REMOVEDIR)?),
        RENAMEAT => read.rename([a, b, c, d], 0)?,
        libc::SYS_renameat2 => read.rename([a, b, c, d], e)?,
        libc::SYS_truncate => Call::Set(read.file(CWD, a, 0)?, length(b)?),
        libc::SYS_fchmod => Call::Set(descriptor(a)?, Attribute::Mode(mode(b))),
        libc::SYS_fchmodat => Call::Set(read.file(a, b, 0)?, Attribute::Mode(mode(c))),
        FCHMODAT2 => Call::Set(read.file(a, b, d)?, Attribute::Mode(mode(c))),
        libc::SYS_fchown => Call::Set(descriptor(a)?, owner(b, c)),
        libc::SYS_fchownat => Call::Set(read.file(a, b, e)?, owner(c, d)),
        libc::SYS_utimensat => Call::Set(read.timed(a, b, d)?, read.times(c, 1)?),
        libc::SYS_setxattr => Call::Set(read.file(CWD, a, 0)?, read.extended([b, c, d, e])?),
        libc::SYS_lsetxattr => {
            Call::Set(read.file(CWD, a, NO_FOLLOW)?, read.extended([b, c, d, e])?)
        }
        libc::SYS_fsetxattr => Call::Set(descriptor(a)?, read.extended([b, c, d, e])?),
        libc::SYS_removexattr => Call::Set(read.file(CWD, a, 0)?, read.no_extended(b)?),
        libc::SYS_lremovexattr => Call::Set(read.file(CWD, a, NO_FOLLOW)?, read.no_extended(b)?),
        libc::SYS_fremovexattr => Call::Set(descriptor(a)?, read.no_extended(b)?),
        libc::SYS_faccessat => read.access(a, b, c, 0)?,
        libc::SYS_faccessat2 => read.access(a, b, c, d)?,
        libc::SYS_bind => match read.address(b, c)? {
            Address::Unix(at) => Call::Bind(a as i32, at),
            Address::Internet(_) => return Err(Halt::Leave),
        },
        libc::SYS_connect => Call::Connect(a as i32, read.address(b, c)?),
        libc::SYS_listen => Call::Listen,
        libc::SYS_umask => Call::Umask,
        libc::SYS_execve => Call::Exec(read.file(CWD, a, 0)?, b),
        libc::SYS_execveat => {
            let about_the_path = (libc::AT_SYMLINK_NOFOLLOW | libc::AT_EMPTY_PATH) as u64;
            Call::Exec(read.file(a, b, e & about_the_path)?, c)
        }
        // Programs then use the calls above. A ring's own operations pass no filter.
        SETXATTRAT | REMOVEXATTRAT | libc::SYS_io_uring_setup => return Err(Errno::NOSYS.into()),
        // The supervisor would write for a program that had forbidden itself to. This is what a
        // kernel says on which Landlock is switched off, so the program knows that it has none.
        libc::SYS_landlock_create_ruleset | libc::SYS_landlock_restrict_self => {
            return Err(Errno::OPNOTSUPP.into());
        }
        _ => return decode_older(trap, &read),
    })
}

#[cfg(target_arch = "x86_64")]
fn decode_older(trap: &Trap, read: &Reader<'_>) -> Step<Call> {
    const CREATE: u64 = (libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC) as u64;
    const MICROSECOND: i64 = 1_000;
    let [a, b, c, ..] = trap.arguments;
    Ok(match trap.number {
        libc::SYS_open => read.open(CWD, a, b, c)?,
        libc::SYS_creat => read.open(CWD, a, CREATE, b)?,
        libc::SYS_mkdir => Call::Make(read.at(CWD, a)?, NewEntry::Dir(mode(b))),
        libc::SYS_mknod => Call::Make(read.at(CWD, a)?, node(b, c)?),
        libc::SYS_symlink => read.symlink(a, CWD, b)?,
        libc::SYS_link => read.link([CWD, a, CWD, b], 0)?,
        libc::SYS_unlink => Call::Remove(read.at(CWD, a)?, AtFlags::empty()),
        libc::SYS_rmdir => Call::Remove(read.at(CWD, a)?, AtFlags::REMOVEDIR),
        libc::SYS_rename => read.rename([CWD, a, CWD, b], 0)?,
        libc::SYS_chmod => Call::Set(read.file(CWD, a, 0)?, Attribute::Mode(mode(b))),
        libc::SYS_chown => Call::Set(read.file(CWD, a, 0)?, owner(b, c)),
        libc::SYS_lchown => Call::Set(read.file(CWD, a, NO_FOLLOW)?, owner(b, c)),
        libc::SYS_utime if b == 0 => Call::Set(read.file(CWD, a, 0)?, read.times(0, 1)?),
        libc::SYS_utime => {
            let [accessed, modified] = read.0.read_numbers(b)?;
            let times = timestamps([accessed as i64, 0, modified as i64, 0]);
            Call::Set(read.file(CWD, a, 0)?, times)
        }
        libc::SYS_utimes => Call::Set(read.file(CWD, a, 0)?, read.times(b, MICROSECOND)?),
        libc::SYS_futimesat => Call::Set(read.timed(a, b, 0)?, read.times(c, MICROSECOND)?),
        libc::SYS_access => read.access(CWD, a, b, 0)?,
        _ => return Err(Halt::Leave),
    })
}

#[cfg(not(target_arch = "x86_64"))]
fn decode_older(_: &Trap, _: &Reader<'_>) -> Step<Call> {
    Err(Halt::Leave)
}

fn mode(raw: u64) -> Mode {
    Mode::from_bits_truncate(raw as u32 & 0o7777)
}

/// The kernel refuses any other type before it looks at the path.
fn node(raw: u64, device: u64) -> Step<NewEntry> {
    match raw as u32 & libc::S_IFMT {
        0 | libc::S_IFREG | libc::S_IFIFO | libc::S_IFSOCK | libc::S_IFCHR | libc::S_IFBLK => {
            Ok(NewEntry::Node(raw as u32, device))
        }
        _ => Err(Halt::Leave),
    }
}

fn known(raw: u64, permitted: AtFlags) -> Step<AtFlags> {
    let flags = AtFlags::from_bits_retain(raw as u32);
    if !permitted.contains(flags) {
        return Err(Errno::INVAL.into());
    }
    Ok(flags)
}

fn descriptor(raw: u64) -> Step<Subject> {
    match raw as i32 {
        ..0 => Err(Halt::Leave),
        number => Ok(Subject::Descriptor(number)),
    }
}

fn length(raw: u64) -> Step<Attribute> {
    match raw as i64 {
        ..0 => Err(Errno::INVAL.into()),
        _ => Ok(Attribute::Length(raw)),
    }
}

fn owner(user: u64, group: u64) -> Attribute {
    let [user, group] = [user, group].map(|id| (id as u32 != u32::MAX).then_some(id as u32));
    Attribute::Owner(user.map(Uid::from_raw), group.map(Gid::from_raw))
}

fn timestamps([a, a_nanos, m, m_nanos]: [i64; 4]) -> Attribute {
    let time = |tv_sec, tv_nsec| Timespec { tv_sec, tv_nsec };
    Attribute::Times(Timestamps {
        last_access: time(a, a_nanos),
        last_modification: time(m, m_nanos),
    })
}

struct Reader<'c>(&'c Caller);

impl Reader<'_> {
    fn at(&self, dir: u64, path: u64) -> Step<PathAt> {
        let path = match self.0.read_path(path) {
            // The call fails, and the kernel knows whether another argument is at fault first.
            Err(Errno::NAMETOOLONG) => return Err(Halt::Leave),
            read => read?,
        };
        Ok(PathAt {
            dir: dir as i32,
            path,
        })
    }

    fn file(&self, dir: u64, path: u64, flags: u64) -> Step<Subject> {
        let flags = known(flags, AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH)?;
        Ok(Subject::Path(self.at(dir, path)?, flags))
    }

    fn open(&self, dir: u64, path: u64, flags: u64, raw_mode: u64) -> Step<Call> {
        let how = OpenHow {
            flags: OFlags::from_bits_retain(flags as u32),
            mode: mode(raw_mode),
            resolve: ResolveFlags::empty(),
        };
        if flags as i32 & CHANGING_FLAGS == 0 || how.flags.contains(OFlags::PATH) {
            return Err(Halt::Leave);
        }
        let writes = how.flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        let is_invalid = how.flags.contains(OFlags::CREATE | OFlags::DIRECTORY)
            || how.flags.contains(OFlags::TMPFILE) && !writes;
        if is_invalid {
            return Err(Halt::Leave);
        }
        Ok(Call::Open(self.at(dir, path)?, how))
    }

    fn open_with(&self, dir: u64, path: u64, how: u64, size: u64) -> Step<Call> {
        const MAKING_FLAGS: u64 = (libc::O_CREAT | libc::O_TMPFILE & !libc::O_DIRECTORY) as u64;
        const TWO_ROOTS: u64 = libc::RESOLVE_BENEATH | libc::RESOLVE_IN_ROOT;
        if size != size_of::<libc::open_how>() as u64 {
            return Err(Halt::Leave);
        }
        let [flags, raw_mode, resolve] = self.0.read_numbers(how)?;
        let max_mode = if flags & MAKING_FLAGS == 0 { 0 } else { 0o7777 };
        // The kernel has an error for each of these.
        if flags > u32::MAX.into()
            || raw_mode > max_mode
            || resolve >= libc::RESOLVE_CACHED
            || resolve & TWO_ROOTS == TWO_ROOTS
        {
            return Err(Halt::Leave);
        }
        let mut call = self.open(dir, path, flags, raw_mode)?;
        if let Call::Open(_, how) = &mut call {
            how.resolve = ResolveFlags::from_bits_retain(resolve);
        }
        Ok(call)
    }

    fn symlink(&self, target: u64, dir: u64, path: u64) -> Step<Call> {
        let target = self.0.read_path(target)?;
        if target.is_empty() {
            return Err(Errno::NOENT.into());
        }
        Ok(Call::Make(self.at(dir, path)?, NewEntry::Symlink(target)))
    }

    fn link(&self, [from_dir, from, to_dir, to]: [u64; 4], flags: u64) -> Step<Call> {
        let given = known(flags, AtFlags::SYMLINK_FOLLOW | AtFlags::EMPTY_PATH)?;
        let mut flags = given & AtFlags::EMPTY_PATH;
        if !given.contains(AtFlags::SYMLINK_FOLLOW) {
            flags |= AtFlags::SYMLINK_NOFOLLOW;
        }
        let source = Subject::Path(self.at(from_dir, from)?, flags);
        Ok(Call::Link(source, self.at(to_dir, to)?))
    }

    fn rename(&self, [from_dir, from, to_dir, to]: [u64; 4], flags: u64) -> Step<Call> {
        let flags = RenameFlags::from_bits_retain(flags as u32);
        let supported = [RenameFlags::NOREPLACE, RenameFlags::EXCHANGE];
        if !flags.is_empty() && !supported.contains(&flags) {
            return Err(Halt::Leave);
        }
        let [from, to] = [self.at(from_dir, from)?, self.at(to_dir, to)?];
        Ok(Call::Rename(from, to, flags))
    }

    /// With no path, the calls that set times act on the descriptor.
    fn timed(&self, dir: u64, path: u64, flags: u64) -> Step<Subject> {
        match (path, flags as u32) {
            (0, 0) => descriptor(dir),
            (0, _) => Err(Halt::Leave),
            _ => self.file(dir, path, flags),
        }
    }

    /// Two times, each in seconds and in fractions of so many nanoseconds.
    fn times(&self, address: u64, fraction: i64) -> Step<Attribute> {
        if address == 0 {
            return Ok(timestamps([0, libc::UTIME_NOW, 0, libc::UTIME_NOW]));
        }
        let [a, a_part, m, m_part] = self.0.read_numbers(address)?.map(|number| number as i64);
        // With nothing to set, the kernel does not even look for the file.
        if [a_part, m_part] == [libc::UTIME_OMIT; 2] {
            return Err(Halt::Leave);
        }
        let nanos = |part: i64| part.saturating_mul(fraction);
        Ok(timestamps([a, nanos(a_part), m, nanos(m_part)]))
    }

    fn attribute_name(&self, address: u64) -> Step<Vec<u8>> {
        let name = self.0.read_string(address, MAX_ATTRIBUTE_NAME)?;
        Ok(name.filter(|name| !name.is_empty()).ok_or(Errno::RANGE)?)
    }

    fn extended(&self, [name, address, size, flags]: [u64; 4]) -> Step<Attribute> {
        if size > MAX_ATTRIBUTE_BYTES {
            return Err(Errno::TOOBIG.into());
        }
        let mut value = vec![0; size as usize];
        self.0.read(address, &mut value)?;
        let flags = XattrFlags::from_bits_retain(flags as u32);
        Ok(Attribute::Extended(
            self.attribute_name(name)?,
            value,
            flags,
        ))
    }

    fn no_extended(&self, name: u64) -> Step<Attribute> {
        Ok(Attribute::NoExtended(self.attribute_name(name)?))
    }

    fn access(&self, dir: u64, path: u64, wanted: u64, flags: u64) -> Step<Call> {
        // A confined process has one user id, so `AT_EACCESS` changes nothing.
        let subject = self.file(dir, path, flags & !(libc::AT_EACCESS as u64))?;
        Ok(Call::Access(subject, Access::from_bits_retain(wanted as _)))
    }

    fn address(&self, address: u64, size: u64) -> Step<Address> {
        let mut bytes = [0; size_of::<libc::sockaddr_storage>()];
        let bytes = bytes.get_mut(..size as u32 as usize).ok_or(Halt::Leave)?;
        self.0.read(address, bytes)?;
        parse_address(bytes).ok_or(Halt::Leave)
    }
}

fn parse_address(bytes: &[u8]) -> Option<Address> {
    let (family, rest) = bytes.split_first_chunk()?;
    let port = rest.first_chunk().copied().map(u16::from_be_bytes);
    Some(match libc::sa_family_t::from_ne_bytes(*family).into() {
        libc::AF_INET => Address::Internet((*rest.get(2..)?.first_chunk::<4>()?, port?).into()),
        libc::AF_INET6 => Address::Internet((*rest.get(6..)?.first_chunk::<16>()?, port?).into()),
        libc::AF_UNIX if bytes.len() <= size_of::<libc::sockaddr_un>() => {
            // An abstract name is no file.
            let path = rest
                .split(|byte| *byte == 0)
                .next()
                .filter(|path| !path.is_empty())?;
            Address::Unix(PathAt {
                dir: libc::AT_FDCWD,
                path: path.into(),
            })
        }
        _ => return None,
    })
}
