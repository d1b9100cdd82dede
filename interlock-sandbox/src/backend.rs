//! The choice of a back end. A system that has none refuses, and never runs anything unconfined.

use std::ffi::OsString;
use std::path::Path;

use interlock_host::paths::RealPath;
use serde::Serialize;

use crate::bubblewrap::MountTable;
#[cfg(target_os = "linux")]
use crate::bubblewrap::process;
use crate::confinement::Confinement;
#[cfg(not(target_os = "linux"))]
use crate::error::Unsupported;
use crate::error::{NoSupervisor, SandboxError};
use crate::job::Job;
use crate::options::{Options, Tier};
use crate::owner::Owner;

/// How a back end holds a plan.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Mechanism {
    /// With these mounts.
    Bubblewrap(MountTable),
}

/// A back end that was found on this host. It is chosen before planning, so that it can take the
/// locks that keep the plan true.
pub(crate) enum Backend {
    #[cfg(target_os = "linux")]
    Bubblewrap(process::Launcher),
}

/// A back end that is ready to run jobs.
pub(crate) enum Runner {
    #[cfg(target_os = "linux")]
    Bubblewrap(process::Runner),
}

#[cfg_attr(
    not(target_os = "linux"),
    allow(unused_variables, reason = "there is no back end")
)]
impl Backend {
    pub(crate) fn choose(options: &Options) -> Result<Self, SandboxError> {
        #[cfg(target_os = "linux")]
        return process::Launcher::new(options).map(Self::Bubblewrap);
        #[cfg(not(target_os = "linux"))]
        return Err(Unsupported::System.into());
    }

    pub(crate) fn start(
        self,
        confinement: &Confinement,
        options: &Options,
        work_dir: &Path,
    ) -> Result<Runner, SandboxError> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(launcher) => launcher
                .start(confinement, options, work_dir)
                .map(Runner::Bubblewrap),
        }
    }
}

#[cfg_attr(
    not(target_os = "linux"),
    allow(unused_variables, reason = "there is no back end")
)]
impl Runner {
    pub(crate) fn run(
        &self,
        mechanism: &Mechanism,
        owner: &Owner,
        job: Job,
    ) -> Result<u8, SandboxError> {
        let Mechanism::Bubblewrap(table) = mechanism;
        match *self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(ref runner) => runner.run(table, owner, job),
        }
    }

    pub(crate) fn close(&self) {
        match *self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(ref runner) => runner.close(),
        }
    }
}

/// Says why the write supervisor cannot be used in this work tree, if it cannot. It starts no process.
#[cfg_attr(
    not(target_os = "linux"),
    allow(unused_variables, reason = "there is no back end")
)]
pub fn check_supervisor(root: &Path) -> Result<(), NoSupervisor> {
    #[cfg(target_os = "linux")]
    return crate::supervisor::check_support(root);
    #[cfg(not(target_os = "linux"))]
    return Err(NoSupervisor::OldKernel);
}

/// The better tier that this work tree can have.
pub fn best_tier(root: &Path) -> Tier {
    match check_supervisor(root) {
        Ok(()) => Tier::Supervisor,
        Err(_) => Tier::Mounts,
    }
}

/// Tries to confine a command here. It fails if this host cannot, and otherwise says why the
/// supervisor cannot be used, if it cannot.
pub fn probe() -> Result<Option<NoSupervisor>, SandboxError> {
    // A program in the work tree is a stranger's, even if `PATH` leads to it.
    let here = RealPath::current_dir()?;
    let work_tree = here.work_tree().filter(|root| root.parent().is_some());
    let untrusted = Vec::from_iter(work_tree.as_ref());
    probe_avoiding(&untrusted)?;
    if let Err(why) = check_supervisor(work_tree.as_ref().unwrap_or(&here)) {
        return Ok(Some(why));
    }
    #[cfg(target_os = "linux")]
    return process::try_supervisor(&process::Bubblewrap::find(&untrusted)?);
    #[cfg(not(target_os = "linux"))]
    return Err(Unsupported::System.into());
}

/// Tries to confine a command with the programs that a sandbox with these options would use.
pub fn probe_for(options: &Options) -> Result<(), SandboxError> {
    probe_avoiding(&options.chosen_dirs())
}

#[cfg(target_os = "linux")]
fn probe_avoiding(untrusted: &[&RealPath]) -> Result<(), SandboxError> {
    process::Bubblewrap::find(untrusted)?.probe()
}

#[cfg(not(target_os = "linux"))]
fn probe_avoiding(_: &[&RealPath]) -> Result<(), SandboxError> {
    Err(Unsupported::System.into())
}

/// Leaves interrupts to the confined command, and to the thread that waits for it. Call it while
/// there is one thread.
pub fn hold_signals() {
    #[cfg(target_os = "linux")]
    process::hold_signals();
}

/// What to give [`enter`], if these are the arguments with which a sandbox starts this program.
#[cfg_attr(
    not(target_os = "linux"),
    allow(unused_variables, reason = "there is no back end")
)]
pub fn entry_command(arguments: &[OsString]) -> Option<&[OsString]> {
    #[cfg(target_os = "linux")]
    return process::entry_command(arguments);
    #[cfg(not(target_os = "linux"))]
    return None;
}

/// Plays the part that a sandbox started this program for. It returns only to say why it cannot.
#[cfg_attr(
    not(target_os = "linux"),
    allow(unused_variables, reason = "there is no back end")
)]
pub fn enter(role: &[OsString]) -> SandboxError {
    #[cfg(target_os = "linux")]
    return process::enter(role);
    #[cfg(not(target_os = "linux"))]
    return Unsupported::System.into();
}
