//! What differs between operating systems, confinement aside.

use std::borrow::Cow;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;
use std::process::Command;

use cap_std::fs::Dir;

/// Which file a path leads to, and how many names it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Inode {
    /// Its device and number.
    pub id: (u64, u64),
    /// Its hard links.
    pub links: u64,
}

/// The account that this process runs as, whatever its environment says.
pub fn account() -> String {
    whoami::username().unwrap_or_else(|_| imp::nameless_account())
}

/// The name in `USER`, or else the account. The hook goes by this, since a static program cannot look every account up.
pub fn login_name() -> String {
    match std::env::var("USER") {
        Ok(name) if !name.is_empty() => name,
        _ => account(),
    }
}

/// This machine's name.
pub fn host_name() -> String {
    whoami::hostname().unwrap_or_else(|_| "unknown".into())
}

#[cfg(unix)]
mod imp {
    pub use std::os::unix::fs::symlink;
    use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
    pub use std::os::unix::net::{UnixListener, UnixStream};

    use super::{Command, Cow, Dir, DirBuilder, File, Inode, Metadata, OpenOptions, Path, io};

    pub fn with_mode<'a, 'b>(
        mut builder: tempfile::Builder<'a, 'b>,
        mode: u32,
    ) -> tempfile::Builder<'a, 'b> {
        builder.permissions(PermissionsExt::from_mode(mode));
        builder
    }

    pub fn private_file() -> OpenOptions {
        let mut options = File::options();
        options.mode(0o600);
        options
    }

    pub fn private_dir() -> DirBuilder {
        let mut builder = DirBuilder::new();
        builder.mode(0o700).recursive(true);
        builder
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode))
    }

    pub fn is_executable(metadata: &Metadata) -> bool {
        metadata.mode() & 0o100 != 0
    }

    /// Whoever may read the file may then run it, or nobody may.
    pub fn set_executable(file: &File, is_executable: bool) -> io::Result<()> {
        let mode = file.metadata()?.mode();
        let wanted = if is_executable {
            mode | (mode & 0o444) >> 2
        } else {
            mode & !0o111
        };
        if (mode & 0o100 != 0) == is_executable {
            Ok(())
        } else {
            file.set_permissions(PermissionsExt::from_mode(wanted))
        }
    }

    pub fn inode(metadata: &Metadata) -> Inode {
        Inode {
            id: (metadata.dev(), metadata.ino()),
            links: metadata.nlink(),
        }
    }

    /// When a file last changed. Whoever edits it can put its modification time back, but not this one.
    pub fn changed_at(metadata: &Metadata) -> (i64, i64) {
        (metadata.ctime(), metadata.ctime_nsec())
    }

    /// Whether nobody but root can change a file or its folder.
    pub fn only_root_can_change(file: &Path) -> bool {
        // In a user namespace, root's files have another number.
        let root = Path::new("/usr").metadata().map_or(0, |found| found.uid());
        let is_roots =
            |found: Metadata| [0, root].contains(&found.uid()) && found.mode() & 0o022 == 0;
        file.ancestors()
            .take(2)
            .all(|path| path.metadata().is_ok_and(is_roots))
    }

    pub(super) fn nameless_account() -> String {
        format!("uid {}", nix::unistd::getuid())
    }

    /// The time of a file's last change in nanoseconds, and its number.
    pub fn change_time_and_inode(metadata: &cap_std::fs::Metadata) -> (i64, u64) {
        use cap_std::fs::MetadataExt;
        let nanoseconds = metadata
            .ctime()
            .wrapping_mul(1_000_000_000)
            .wrapping_add(metadata.ctime_nsec());
        (nanoseconds, metadata.ino())
    }

    pub fn permission_bits(metadata: &cap_std::fs::Metadata) -> u32 {
        cap_std::fs::MetadataExt::mode(metadata) & 0o7777
    }

    pub fn with_permission_bits(
        _: cap_std::fs::Permissions,
        mode: u32,
    ) -> cap_std::fs::Permissions {
        cap_std::fs::PermissionsExt::from_mode(mode)
    }

    pub fn path_from_bytes(bytes: &[u8]) -> Cow<'_, Path> {
        Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes)).into()
    }

    pub fn symlink_in(dir: &Dir, target: &Path, link: &Path) -> io::Result<()> {
        dir.symlink_contents(target, link)
    }

    pub fn may_be_socket(metadata: &Metadata) -> bool {
        std::os::unix::fs::FileTypeExt::is_socket(&metadata.file_type())
    }

    pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.read_at(buffer, offset)
    }

    pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    pub fn lock_handle(dir: &Dir) -> io::Result<File> {
        Ok(dir.open(".")?.into_std())
    }

    pub fn sync_dir(dir: &Dir) -> io::Result<()> {
        dir.open(".")?.sync_all()
    }

    /// Waits for every write to the file system that holds a file.
    pub fn sync_file_system(file: &File) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        return Ok(nix::unistd::syncfs(file)?);
        #[cfg(not(target_os = "linux"))]
        file.metadata().and(Err(io::ErrorKind::Unsupported.into()))
    }

    /// Lets [`kill_group`] reach whatever the command starts.
    pub fn in_own_group(mut command: Command) -> Command {
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
    }

    pub fn kill_group(leader: u32) {
        _ = nix::sys::signal::killpg(
            nix::unistd::Pid::from_raw(leader as i32),
            nix::sys::signal::Signal::SIGKILL,
        );
    }

    /// Milliseconds since the machine started, sleep included. Setting the clock does not move it.
    pub fn uptime_millis() -> i64 {
        use nix::time::ClockId;
        #[cfg(target_os = "linux")]
        let clock = ClockId::CLOCK_BOOTTIME;
        #[cfg(not(target_os = "linux"))]
        let clock = ClockId::CLOCK_MONOTONIC;
        clock
            .now()
            .map_or(0, |time| std::time::Duration::from(time).as_millis() as i64)
    }

    pub fn shell(script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        command
    }
}

#[cfg(windows)]
mod imp {
    pub use std::os::windows::fs::symlink_file as symlink;
    use std::os::windows::fs::{FileExt, MetadataExt};
    use std::os::windows::process::CommandExt;

    pub use uds_windows::{UnixListener, UnixStream};

    use super::{Command, Cow, Dir, DirBuilder, File, Inode, Metadata, OpenOptions, Path, io};

    pub fn with_mode<'a, 'b>(
        builder: tempfile::Builder<'a, 'b>,
        _: u32,
    ) -> tempfile::Builder<'a, 'b> {
        builder
    }

    /// Files in a user's profile inherit its private access list.
    pub fn private_file() -> OpenOptions {
        File::options()
    }

    pub fn private_dir() -> DirBuilder {
        let mut builder = DirBuilder::new();
        builder.recursive(true);
        builder
    }

    pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub fn set_executable(_: &File, _: bool) -> io::Result<()> {
        Ok(())
    }

    pub fn inode(metadata: &Metadata) -> Inode {
        Inode {
            id: (0, metadata.creation_time()),
            links: 1,
        }
    }

    pub fn changed_at(metadata: &Metadata) -> (i64, i64) {
        (metadata.last_write_time().cast_signed(), 0)
    }

    pub fn only_root_can_change(_: &Path) -> bool {
        true
    }

    pub(super) fn nameless_account() -> String {
        "unknown".into()
    }

    /// Windows has no time of change that programs cannot set, so this is the time of modification.
    pub fn change_time_and_inode(metadata: &cap_std::fs::Metadata) -> (i64, u64) {
        let modified = metadata
            .modified()
            .ok()
            .map(cap_std::time::SystemTime::into_std);
        let since_epoch = modified.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        // A time that lies in the future is never trusted.
        (
            since_epoch.map_or(i64::MAX, |time| time.as_nanos() as i64),
            0,
        )
    }

    pub fn permission_bits(metadata: &cap_std::fs::Metadata) -> u32 {
        if metadata.permissions().readonly() {
            0o444
        } else {
            0o666
        }
    }

    pub fn with_permission_bits(
        mut permissions: cap_std::fs::Permissions,
        mode: u32,
    ) -> cap_std::fs::Permissions {
        permissions.set_readonly(mode & 0o200 == 0);
        permissions
    }

    pub fn path_from_bytes(bytes: &[u8]) -> Cow<'_, Path> {
        match String::from_utf8_lossy(bytes) {
            Cow::Borrowed(text) => Path::new(text).into(),
            Cow::Owned(text) => std::path::PathBuf::from(text).into(),
        }
    }

    pub fn symlink_in(dir: &Dir, target: &Path, link: &Path) -> io::Result<()> {
        dir.symlink_file(target, link)
    }

    pub fn may_be_socket(metadata: &Metadata) -> bool {
        !metadata.is_dir()
    }

    pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.seek_read(buffer, offset)
    }

    pub fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
        io::Write::write_all(&mut file, bytes)
    }

    /// A folder cannot be locked here, so all of a user's publishers share one lock.
    pub fn lock_handle(_: &Dir) -> io::Result<File> {
        File::options()
            .create(true)
            .append(true)
            .read(true)
            .open(std::env::temp_dir().join("interlock-publish.lock"))
    }

    /// NTFS journals a rename, and has no call to flush a folder.
    pub fn sync_dir(_: &Dir) -> io::Result<()> {
        Ok(())
    }

    pub fn sync_file_system(_: &File) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn in_own_group(command: Command) -> Command {
        command
    }

    pub fn kill_group(leader: u32) {
        _ = Command::new("taskkill")
            .args(["/T", "/F", "/PID", &leader.to_string()])
            .output();
    }

    /// Without it, only the time of day ends a pause or an approval.
    pub fn uptime_millis() -> i64 {
        0
    }

    pub fn shell(script: &str) -> Command {
        let mut command = Command::new("cmd");
        command.arg("/C").raw_arg(script);
        command
    }
}

pub use self::imp::*;
