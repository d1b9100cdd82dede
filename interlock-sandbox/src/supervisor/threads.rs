//! The two threads of one supervised job.
//!
//! A filter is inherited from the thread that starts a process. So one thread puts itself under the
//! filter, starts bubblewrap and waits, and nothing inside has to be trusted to install it. The other
//! answers the calls.

use std::io;
use std::path::PathBuf;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use nix::sched::{CloneFlags, unshare};
use rustix::fs::{Access, access};
use rustix::thread::{CapabilitySet, CapabilitySets, gettid, set_capabilities};

use super::filter;
use super::kernel::Listener;
use super::worker::Worker;
use crate::gateway::Gateway;
use crate::judge::SharedJudge;
use crate::plan::NameRules;
use crate::stop_log::StopLog;

/// What the supervisor of one job goes by.
pub(crate) struct Assignment {
    pub judge: SharedJudge,
    pub gateway: Option<Arc<dyn Gateway>>,
    pub rules: NameRules,
    /// Whether the job is the actor's own. The rules about commands are not for generators and verifiers.
    pub checks_commands: bool,
    /// Each folder for which the job sees a copy, with that copy.
    pub substitutions: Vec<(PathBuf, PathBuf)>,
    /// The host's entries that are mounted within those copies.
    pub kept: Vec<PathBuf>,
    pub stops: StopLog,
}

/// A job's supervisor. Dropping it ends both threads, and with them the job.
pub(crate) struct Supervisor {
    /// The thread that started the job waits until this is gone.
    lifeline: Option<Sender<()>>,
    threads: Vec<JoinHandle<()>>,
}

impl Supervisor {
    /// Supervises the process that `spawn` starts.
    pub(crate) fn start(
        assignment: Assignment,
        spawn: impl FnOnce() -> io::Result<Child> + Send + 'static,
    ) -> io::Result<(Child, Self)> {
        let has_gateway = assignment.gateway.is_some();
        let (lifeline, released) = channel();
        let (to_worker, from_parent) = channel();
        let (started, outcome) = channel();
        let is_over = Arc::new(AtomicBool::new(false));
        let mut supervisor = Self {
            lifeline: Some(lifeline),
            threads: Vec::new(),
        };

        let (ended, failed) = (Arc::clone(&is_over), started.clone());
        let serve = move || {
            let prepared = become_unprivileged();
            let Ok((listener, parent)) = from_parent.recv() else {
                return;
            };
            // On any error the listener is closed, and every trapped call fails from then on.
            match prepared {
                Ok(()) => {
                    let worker = Worker::new(listener, assignment);
                    _ = worker.serve(|trap| trap.thread == parent && ended.load(Ordering::Acquire));
                }
                Err(error) => _ = failed.send(Err(error)),
            }
        };
        supervisor
            .threads
            .push(thread::Builder::new().spawn(serve)?);

        let parent = move || {
            let child = install(has_gateway).and_then(|listener| {
                _ = to_worker.send((listener, gettid().as_raw_pid() as u32));
                spawn()
            });
            drop(to_worker);
            _ = started.send(child);
            // bubblewrap ends with the thread that started it.
            _ = released.recv();
            is_over.store(true, Ordering::Release);
            // This call is trapped, and so wakes the worker.
            _ = access("/", Access::WRITE_OK);
        };
        supervisor
            .threads
            .push(thread::Builder::new().spawn(parent)?);

        let child = outcome.recv().map_err(io::Error::other)??;
        Ok((child, supervisor))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.lifeline = None;
        for thread in self.threads.drain(..) {
            // A panic has been printed, and has failed the calls that it was to answer.
            _ = thread.join();
        }
    }
}

/// Puts this thread under the filter.
fn install(has_gateway: bool) -> io::Result<Listener> {
    Ok(Listener::install(
        &filter::program(has_gateway).map_err(io::Error::other)?,
    )?)
}

/// Gives this thread a umask and a working folder of its own, and no right that a confined command lacks.
pub(super) fn become_unprivileged() -> io::Result<()> {
    unshare(CloneFlags::CLONE_FS)?;
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    Ok(set_capabilities(None, none)?)
}
