//! The thread behind a trapped call: its memory, its folders and its descriptors.

use std::fs::File;
use std::io::{IoSliceMut, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, open, openat};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use rustix::termios::{LocalModes, tcgetattr};

use super::kernel::{Listener, Trap};
use crate::judge::ProcessId;

/// The flags of a descriptor that only marks a place.
pub(super) const PLACE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// Memory is mapped in multiples of this, so a read that stays within one cannot end early.
const PAGE_BYTES: usize = 4096;
/// Most paths are shorter.
const FIRST_READ_BYTES: usize = 256;
const MAX_KNOWN_THREADS: usize = 64;
/// What is known of a thread is forgotten long before its id could pass to another.
const KNOWN_FOR: Duration = Duration::from_secs(1);

pub(super) struct Caller {
    thread: u32,
    pub process: ProcessId,
    /// Its folder in the host's `/proc`.
    proc_dir: OwnedFd,
    handle: OwnedFd,
    pub umask: Mode,
}

/// The threads that have called lately. Looking one up takes longer than most calls do.
pub(super) struct Callers {
    known: FxHashMap<u32, Rc<Caller>>,
    /// The threads whose last call sets a umask, which `/proc` shows only once the call has been made.
    /// Other threads of the process may or may not share it.
    setting_umask: FxHashMap<u32, ProcessId>,
    since: Instant,
}

impl Callers {
    pub(super) fn new() -> Self {
        Self {
            known: FxHashMap::default(),
            setting_umask: FxHashMap::default(),
            since: Instant::now(),
        }
    }

    pub(super) fn find(&mut self, listener: &Listener, trap: &Trap) -> Result<Rc<Caller>> {
        if self.since.elapsed() > KNOWN_FOR {
            *self = Self::new();
        }
        if let Some(process) = self.setting_umask.remove(&trap.thread) {
            self.known.retain(|_, caller| caller.process != process);
        }
        if let Some(caller) = self.known.get(&trap.thread)
            && !self.setting_umask.values().any(|id| *id == caller.process)
        {
            return Ok(Rc::clone(caller));
        }
        if self.known.len() >= MAX_KNOWN_THREADS {
            self.known.clear();
        }
        let caller = Rc::new(Caller::look_up(trap.thread)?);
        listener.check_is_waiting(trap)?;
        self.known.insert(trap.thread, Rc::clone(&caller));
        Ok(caller)
    }

    pub(super) fn expect_new_umask(&mut self, caller: &Caller) {
        self.setting_umask.insert(caller.thread, caller.process);
    }
}

fn pid(id: u32) -> Result<Pid> {
    Pid::from_raw(id as i32).ok_or(Errno::SRCH)
}

impl Caller {
    pub(super) fn look_up(thread: u32) -> Result<Self> {
        let proc_dir = open(format!("/proc/{thread}"), PLACE, Mode::empty())?;
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        // Both fields come right after the name, which is short.
        let mut start = [0; 256];
        let mut status = File::from(openat(&proc_dir, "status", flags, Mode::empty())?);
        status.read_exact(&mut start).map_err(|_| Errno::SRCH)?;
        let text = String::from_utf8_lossy(&start);
        let field = |name, radix| {
            let value = text.split('\n').find_map(|line| line.strip_prefix(name));
            value
                .and_then(|value| u32::from_str_radix(value.trim(), radix).ok())
                .ok_or(Errno::SRCH)
        };
        let process = field("Tgid:", 10)?;
        // Before Linux 6.9 only a process has a handle. Its threads nearly always share its descriptors.
        let of_thread = PidfdFlags::from_bits_retain(libc::PIDFD_THREAD);
        let handle = match pidfd_open(pid(thread)?, of_thread) {
            Err(Errno::INVAL) => pidfd_open(pid(process)?, PidfdFlags::empty())?,
            opened => opened?,
        };
        Ok(Self {
            thread,
            process: ProcessId(process),
            proc_dir,
            handle,
            umask: Mode::from_raw_mode(field("Umask:", 8)?),
        })
    }

    /// Fills a buffer from its memory.
    pub(super) fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        let remote = RemoteIoVec {
            base: address as usize,
            len: buffer.len(),
        };
        let thread = nix::unistd::Pid::from_raw(self.thread as i32);
        match process_vm_readv(thread, &mut [IoSliceMut::new(buffer)], &[remote]) {
            Ok(length) if length == remote.len => Ok(()),
            Ok(_) => Err(Errno::FAULT),
            Err(errno) => Err(Errno::from_raw_os_error(errno as i32)),
        }
    }

    /// So many 64-bit numbers from its memory.
    pub(super) fn read_numbers<const N: usize>(&self, address: u64) -> Result<[u64; N]> {
        let mut bytes = [[0; 8]; N];
        self.read(address, bytes.as_flattened_mut())?;
        Ok(bytes.map(u64::from_ne_bytes))
    }

    /// The bytes before the next zero in its memory, or `None` if there are `limit` or more.
    pub(super) fn read_string(&self, address: u64, limit: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        while bytes.len() < limit {
            let known = bytes.len();
            let next = address.checked_add(known as u64).ok_or(Errno::FAULT)?;
            let in_page = PAGE_BYTES - next as usize % PAGE_BYTES;
            let length = in_page.min(limit - known).min(FIRST_READ_BYTES + known * 4);
            bytes.resize(known + length, 0);
            self.read(next, &mut bytes[known..])?;
            if let Some(end) = bytes[known..].iter().position(|byte| *byte == 0) {
                bytes.truncate(known + end);
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    pub(super) fn read_path(&self, address: u64) -> Result<Vec<u8>> {
        self.read_string(address, libc::PATH_MAX as usize)?
            .ok_or(Errno::NAMETOOLONG)
    }

    /// Its root folder.
    pub(super) fn root(&self) -> Result<OwnedFd> {
        openat(&self.proc_dir, "root", PLACE, Mode::empty())
    }

    /// What its `/proc/self` stands for.
    pub(super) fn proc_dir(&self) -> Result<OwnedFd> {
        rustix::io::fcntl_dupfd_cloexec(&self.proc_dir, 0)
    }

    /// A copy of one of its descriptors, or for `AT_FDCWD` its working folder.
    pub(super) fn descriptor(&self, number: i32) -> Result<OwnedFd> {
        if number == libc::AT_FDCWD {
            return openat(&self.proc_dir, "cwd", PLACE, Mode::empty());
        }
        pidfd_getfd(&self.handle, number, PidfdGetfdFlags::empty())
    }

    /// Writes a line to its standard error, unless that would wait or spoil a full-screen program.
    pub(super) fn tell(&self, text: &str) -> Result<()> {
        let errors = self.descriptor(libc::STDERR_FILENO)?;
        if tcgetattr(&errors).is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ICANON)) {
            return Ok(());
        }
        let mut wanted = [PollFd::new(&errors, PollFlags::OUT)];
        poll(&mut wanted, Some(&Timespec::default()))?;
        if wanted[0].revents() == PollFlags::OUT {
            // A pipe that has any room takes this much at once.
            let fitting = &text[..text.floor_char_boundary(libc::PIPE_BUF - 1)];
            rustix::io::write(errors.as_fd(), format!("{fitting}\n").as_bytes())?;
        }
        Ok(())
    }
}
