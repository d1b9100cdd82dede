//! What every kind of call needs: a name on the host, and a verdict on it.

use std::path::Path;

use interlock_host::paths::AbsPath;
use rustc_hash::FxHashSet;
use rustix::fs::Mode;
use rustix::io::Errno;
use rustix::process::umask;

use super::caller::Caller;
use super::host_view::{HostView, Mount, Name, Site};
use super::lookup::{Entry, Identity, Status, Target};
use super::reply::{Halt, Step};
use crate::file_tree::FileKind;
use crate::judge::{Action, Change, Judge, Verdict};
use crate::plan::NameRules;
use crate::stop_log::StopLog;

const NESTED: &str = "interlock: a sandbox within this run cannot write here. \
    Switch that sandbox off, or start the run with `--tier mounts`";

/// One call, with all that it takes to judge it and carry it out.
pub(super) struct Request<'w> {
    pub caller: &'w Caller,
    pub umask: Mode,
    pub view: &'w mut HostView,
    pub judge: &'w mut dyn Judge,
    pub rules: &'w NameRules,
    pub stops: &'w StopLog,
    /// The Unix sockets that the job has bound among the host's files.
    pub own_sockets: &'w mut FxHashSet<Identity>,
}

impl Request<'_> {
    /// The host's name for a target. One that the supervisor does not act on is left to the kernel.
    pub(super) fn name(&mut self, target: Target) -> Step<Name> {
        let (Target::Entry(Entry { dir: file, .. }) | Target::File(file)) = &target;
        let status = Status::of(file)?;
        match self.view.mount_of(file, &status)? {
            Mount::Supervised => self.view.name(target, &status),
            Mount::Writable => Err(Halt::Leave),
            Mount::Nested => {
                let dir = self.view.path_of(file)?;
                if status.inode().links > 0 && self.judge.may_write(&dir, status.kind()) {
                    return Err(Halt::Refuse(NESTED.into()));
                }
                Err(Halt::Leave)
            }
        }
    }

    /// Makes a file under the caller's umask. The judge's own files are made on this thread too.
    pub(super) fn with_umask<T>(&self, make: impl FnOnce() -> T) -> T {
        let own = umask(self.umask);
        let made = make();
        umask(own);
        made
    }

    /// The verdict on a name, if it has the call made in some way.
    pub(super) fn ask(&mut self, name: &Name, action: Action<'_>, kind: FileKind) -> Step<Verdict> {
        if matches!(name.site, Site::Copy | Site::Private) {
            return Ok(Verdict::Allow);
        }
        let verdict = self.ask_about(&name.path, action, kind, name.status.is_some())?;
        if name.site == Site::Covered {
            self.note_refused(&name.path);
        }
        match name.site {
            Site::Covered if name.status.is_some() => Err(Errno::BUSY.into()),
            Site::Covered => Err(Halt::Leave),
            _ => Ok(verdict),
        }
    }

    pub(super) fn ask_about(
        &mut self,
        path: &AbsPath,
        action: Action<'_>,
        kind: FileKind,
        exists: bool,
    ) -> Step<Verdict> {
        let change = Change {
            path,
            action,
            kind,
            exists,
            process: self.caller.process,
        };
        match self.judge.change(&change) {
            Verdict::Leave => {
                self.stops.note_outside(path);
                Err(Halt::Leave)
            }
            Verdict::Refuse(text) => {
                self.note_refused(path);
                Err(Halt::Refuse(text))
            }
            Verdict::Pretend => Err(Halt::Pretend),
            verdict => Ok(verdict),
        }
    }

    fn note_refused(&self, path: &Path) {
        self.stops
            .note_refused(|| format!("changing {}", path.display()));
    }

    /// Fails unless the call may be made as it is.
    pub(super) fn require(&mut self, name: &Name, action: Action<'_>, kind: FileKind) -> Step<()> {
        plainly_allowed(self.ask(name, action, kind)?)
    }

    /// Fails if a file has another hard link under which this may not be done to it.
    pub(super) fn require_for_other_names(&mut self, name: &Name, action: Action<'_>) -> Step<()> {
        let Some(status) = name.status else {
            return Ok(());
        };
        if status.kind() != FileKind::File || status.inode().links < 2 {
            return Ok(());
        }
        let protected = self
            .rules
            .protected_names(status.inode(), status.0.stx_ctime.tv_sec);
        let protected =
            protected.map_err(|error| Halt::Refuse(unknown_links(&name.path, &error)))?;
        for other in protected.iter().filter(|other| **other != name.path) {
            match self.ask_about(other, action, FileKind::File, true) {
                Err(Halt::Pretend) => return Err(Errno::ACCESS.into()),
                verdict => plainly_allowed(verdict?)?,
            }
        }
        Ok(())
    }
}

/// A verdict that asks for something which this call cannot do is a refusal.
pub(super) fn plainly_allowed(verdict: Verdict) -> Step<()> {
    match verdict {
        Verdict::Allow => Ok(()),
        _ => Err(Errno::ACCESS.into()),
    }
}

fn unknown_links(path: &Path, error: &crate::SandboxError) -> String {
    format!("interlock: {path:?} has other hard links, which may be protected: {error}")
}
