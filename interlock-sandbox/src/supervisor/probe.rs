//! Whether this host can supervise. It is quick enough to ask at every start.

use std::fs;
use std::io;
use std::path::Path;

use nix::libc;
use rustix::thread::gettid;

use super::caller::Caller;
use super::kernel::Listener;
use super::threads::become_unprivileged;
use crate::error::NoSupervisor;

/// At this level, Yama lets no process read another's memory.
const YAMA_FORBIDS_ALL: &str = "3";

/// Tries what the supervisor needs, on a thread of its own, for a work tree at `root`.
pub(crate) fn check_support(root: &Path) -> Result<(), NoSupervisor> {
    if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        return Err(NoSupervisor::Architecture);
    }
    let yama = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
    if yama.is_ok_and(|level| level.trim() == YAMA_FORBIDS_ALL) {
        return Err(NoSupervisor::Yama);
    }
    if ignores_case(root) {
        return Err(NoSupervisor::IgnoresCase);
    }
    let tried = std::thread::Builder::new().spawn(try_calls);
    let tried = tried.map_err(NoSupervisor::Forbidden)?.join();
    tried.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn try_calls() -> Result<(), NoSupervisor> {
    inspect_this_thread().map_err(NoSupervisor::Forbidden)?;
    let allow_all = libc::sock_filter {
        code: (libc::BPF_RET | libc::BPF_K) as u16,
        jt: 0,
        jf: 0,
        k: libc::SECCOMP_RET_ALLOW,
    };
    match Listener::install(&[allow_all]) {
        Ok(_) => Ok(()),
        Err(rustix::io::Errno::BUSY) => Err(NoSupervisor::ListenerTaken),
        Err(rustix::io::Errno::INVAL) => Err(NoSupervisor::OldKernel),
        Err(errno) => Err(NoSupervisor::Forbidden(errno.into())),
    }
}

/// A container's own filter may forbid any of the calls that this takes.
fn inspect_this_thread() -> io::Result<()> {
    become_unprivileged()?;
    let this = Caller::look_up(gettid().as_raw_pid() as u32)?;
    let root = this.root()?;
    this.descriptor(std::os::fd::AsRawFd::as_raw_fd(&root))?;
    super::host_view::open_exactly(&root, Path::new("."), rustix::fs::ResolveFlags::empty())?;
    Ok(this.read(YAMA_FORBIDS_ALL.as_ptr() as u64, &mut [0])?)
}

/// There a protected file has many names, and the supervisor judges by name.
fn ignores_case(root: &Path) -> bool {
    let inode = |name: &str| {
        let found = root.join(name).symlink_metadata().ok()?;
        Some(interlock_host::sys::inode(&found).id)
    };
    [".git", interlock_host::project::DIR]
        .iter()
        .any(|name| inode(name).is_some() && inode(name) == inode(&name.to_uppercase()))
}
