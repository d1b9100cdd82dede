//! Keeps the terminal and the standard streams from leading out of the sandbox.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Stdio;

use interlock_host::files::IoContext;
use nix::libc;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use crate::access::Access;
use crate::bubblewrap::mount_table::MountTable;
use crate::error::SandboxError;

/// The number of `ioctl` in the x32 calling convention, which a 64-bit process can use too.
const X32_IOCTL: i64 = 0x4000_0202;

/// A filter that stops a command from typing into the terminal that it shares with the user's shell.
pub(super) fn terminal_filter() -> io::Result<OwnedFd> {
    let mut bytes = Vec::new();
    for step in filter_program().map_err(io::Error::other)? {
        bytes.extend(step.code.to_ne_bytes());
        bytes.extend([step.jt, step.jf]);
        bytes.extend(step.k.to_ne_bytes());
    }
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(&bytes)?;
    Ok(reader.into())
}

fn filter_program() -> Result<BpfProgram, BackendError> {
    #[allow(
        clippy::useless_conversion,
        clippy::unnecessary_cast,
        reason = "the type differs between C libraries"
    )]
    let requests = [libc::TIOCSTI as u64, libc::TIOCLINUX as u64];
    let mut rules = Vec::new();
    for request in requests {
        let is_request =
            SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, request)?;
        rules.push(SeccompRule::new(vec![is_request])?);
    }
    let calls = [(libc::SYS_ioctl, rules.clone()), (X32_IOCTL, rules)].into();
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(calls, SeccompAction::Allow, refuse, architecture)?.try_into()
}

/// A descriptor can be opened again, for writing and past every mount. So a file that the command
/// may not write reaches it through a pipe, and a folder does not reach it at all.
pub(super) fn safe_input(table: &MountTable) -> Result<Stdio, SandboxError> {
    let streams = ["/proc/self/fd/0", "/proc/self/fd/1", "/proc/self/fd/2"].map(Path::new);
    if streams.iter().any(|stream| stream.is_dir()) {
        return Err(SandboxError::StreamIsDir);
    }
    let [input, ..] = streams;
    let is_writable = || {
        input
            .read_link()
            .is_ok_and(|file| table.access(&file) == Access::Writable)
    };
    if !input.is_file() || is_writable() {
        return Ok(Stdio::inherit());
    }
    let (reader, mut writer) = io::pipe().doing("make", "a pipe")?;
    std::thread::spawn(move || io::copy(&mut io::stdin(), &mut writer));
    Ok(reader.into())
}
