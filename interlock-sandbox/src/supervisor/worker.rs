//! Takes each trapped call in turn, has it judged and carried out, and answers it.
//!
//! One call at a time keeps a name from changing between its verdict and its use. It also means that
//! the supervisor's copy of a descriptor is closed before a program can be started from that file.

use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::libc;
use rustc_hash::FxHashSet;
use rustix::fs::{AtFlags, OFlags, unlinkat};
use rustix::io::Errno;

use super::call::{self, Call, Subject};
use super::caller::{Caller, Callers};
use super::host_view::{HostView, Mount};
use super::kernel::{Listener, Trap};
use super::lookup::{Identity, Status};
use super::reply::{Halt, Opened, Step};
use super::request::Request;
use super::threads::Assignment;
use crate::judge::ProcessId;

/// So many refusals are remembered, so that a process is not told the same thing twice.
const MAX_TOLD: usize = 1_024;

pub(super) struct Worker {
    listener: Listener,
    assignment: Assignment,
    callers: Callers,
    /// It is `None` while bubblewrap sets the sandbox up.
    view: Option<HostView>,
    has_started: bool,
    told: FxHashSet<(ProcessId, String)>,
    own_sockets: FxHashSet<Identity>,
}

impl Worker {
    pub(super) fn new(listener: Listener, assignment: Assignment) -> Self {
        Self {
            listener,
            assignment,
            callers: Callers::new(),
            view: None,
            has_started: false,
            told: FxHashSet::default(),
            own_sockets: FxHashSet::default(),
        }
    }

    /// Serves until a call comes for which `is_last` holds.
    pub(super) fn serve(mut self, is_last: impl Fn(&Trap) -> bool) -> Result<(), Errno> {
        loop {
            let trap = match self.listener.receive() {
                // The second means that the caller was interrupted before its call was taken.
                Err(Errno::INTR | Errno::NOENT) => continue,
                received => received?,
            };
            if is_last(&trap) {
                return Ok(());
            }
            let answered = match catch_unwind(AssertUnwindSafe(|| self.answer(&trap))) {
                Ok(answered) => answered,
                Err(_) => self.listener.finish(&trap, Err(Errno::IO)),
            };
            match answered {
                // The caller has been killed.
                Ok(()) | Err(Errno::NOENT | Errno::SRCH) => {}
                Err(errno) => return Err(errno),
            }
        }
    }

    fn answer(&mut self, trap: &Trap) -> Result<(), Errno> {
        let is_exec = [libc::SYS_execve, libc::SYS_execveat].contains(&trap.number);
        // The first program is bubblewrap, which may have rights that keep this thread from looking at it.
        if !self.has_started || self.view.is_none() && !is_exec {
            self.has_started |= is_exec;
            return self.listener.resume(trap);
        }
        let caller = match self.callers.find(&self.listener, trap) {
            Ok(caller) => caller,
            Err(errno) => return self.listener.finish(trap, Err(errno)),
        };
        let result = match self.carry_out(trap, &caller) {
            Ok(Some(opened)) => return self.hand_over(trap, opened),
            Ok(None) | Err(Halt::Pretend) => Ok(()),
            Err(Halt::Leave) => return self.listener.resume(trap),
            Err(Halt::Fail(errno)) => Err(errno),
            Err(Halt::Refuse(text)) => {
                self.assignment
                    .stops
                    .note_refused(|| format!("a call ({text})"));
                self.tell(&caller, text);
                Err(Errno::ACCESS)
            }
        };
        self.listener.finish(trap, result)
    }

    fn carry_out(&mut self, trap: &Trap, caller: &Caller) -> Step<Option<Opened>> {
        if self.view.is_none() {
            self.view = self.view_once_inside(caller)?;
        }
        let view = self.view.as_mut().ok_or(Halt::Leave)?;
        let call = call::decode(trap, caller)?;
        // An archiver sets three things on each file that it has just been handed.
        if let Call::Set(Subject::Descriptor(number), _) = call {
            let file = caller.descriptor(number)?;
            if view.mount_of(&file, &Status::of(&file)?)? == Mount::Writable {
                return Err(Halt::Leave);
            }
        }
        // A judge that has panicked may have been left in any state.
        let mut judge = self.assignment.judge.lock().map_err(|_| Errno::IO)?;
        judge.before_call(caller.process);
        let mut request = Request {
            caller,
            umask: caller.umask,
            view,
            judge: &mut **judge,
            rules: &self.assignment.rules,
            stops: &self.assignment.stops,
            own_sockets: &mut self.own_sockets,
        };
        let gateway = self.assignment.gateway.as_deref().ok_or(Halt::Leave);
        match call {
            Call::Open(at, how) => return request.open(&at, how).map(Some),
            Call::Make(at, entry) => request.make(&at, &entry)?,
            Call::Link(source, at) => request.link(&source, &at)?,
            Call::Remove(at, flags) => request.remove(&at, flags)?,
            Call::Rename(from, to, flags) => request.rename(&from, &to, flags)?,
            Call::Set(subject, attribute) => request.set(&subject, &attribute)?,
            Call::Access(subject, wanted) => request.access(&subject, wanted)?,
            Call::Bind(socket, at) => request.bind(socket, &at)?,
            Call::Connect(socket, address) => request.connect(gateway?, socket, address)?,
            Call::Listen => {
                gateway?.note_listening();
                return Err(Halt::Leave);
            }
            Call::Exec(..) if !self.assignment.checks_commands => return Err(Halt::Leave),
            Call::Exec(program, arguments) => request.exec(&program, arguments)?,
            Call::Umask => {
                self.callers.expect_new_umask(caller);
                return Err(Halt::Leave);
            }
        }
        Ok(None)
    }

    /// The first program to start under another root than the host's is the confined command.
    fn view_once_inside(&self, caller: &Caller) -> Result<Option<HostView>, Errno> {
        let root = caller.root()?;
        if Status::of(&root)?.is_same_place(&Status::at(rustix::fs::CWD, b"/")?) {
            return Ok(None);
        }
        let view = HostView::new(root, self.assignment.substitutions.clone())?;
        // bubblewrap follows a symlink that the agent has put in an entry's place since it was listed.
        if !self
            .assignment
            .kept
            .iter()
            .all(|path| view.shows_host_at(path))
        {
            return Err(Errno::STALE);
        }
        Ok(Some(view))
    }

    fn hand_over(&self, trap: &Trap, opened: Opened) -> Result<(), Errno> {
        let flags = (opened.flags & OFlags::CLOEXEC).bits();
        let Err(errno) = self.listener.inject(trap, opened.file.as_fd(), flags) else {
            return Ok(());
        };
        // The kernel makes no file for a caller that has no room for its descriptor.
        if let Some(made) = opened.made
            && errno == Errno::MFILE
        {
            _ = unlinkat(&made.dir, &made.name, AtFlags::empty());
        }
        self.listener.finish(trap, Err(errno))
    }

    fn tell(&mut self, caller: &Caller, text: String) {
        if self.told.len() >= MAX_TOLD {
            self.told.clear();
        }
        let told = (caller.process, text);
        if !told.1.is_empty() && !self.told.contains(&told) {
            // The call is refused whether or not the caller can be told why.
            _ = caller.tell(&told.1);
            self.told.insert(told);
        }
    }
}
