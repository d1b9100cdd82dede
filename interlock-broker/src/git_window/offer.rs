//! Puts the shim first on a command's `PATH`.

use std::path::PathBuf;

use interlock_host::files::{FileError, IoContext};
use interlock_host::programs::{self, SANDBOX_DIRS};
use interlock_sandbox::{Access, Job, Sandbox, Tier};

/// The name under which this program acts as the shim.
pub(super) const SHIM_NAME: &str = "git";

/// Without git there is no shim, so that a script can tell that git is missing.
pub(crate) fn offer_shim(job: &mut Job, sandbox: &Sandbox) -> Result<(), FileError> {
    let confinement = sandbox.confinement();
    if confinement.tier() == Tier::Supervisor && real_git().is_some() {
        let program = programs::quickest().doing("find", "this program")?;
        let inside = confinement.own_dir().join("bin").join(SHIM_NAME);
        job.supply(&program, &inside, Access::ReadOnly);
    }
    Ok(())
}

/// The first `git` on `PATH` that is not the shim.
pub(super) fn real_git() -> Option<PathBuf> {
    let is_shim = |program: &PathBuf| {
        let real = program.canonicalize().unwrap_or_default();
        SANDBOX_DIRS.iter().any(|dir| real.starts_with(dir))
    };
    which::which_all(SHIM_NAME)
        .ok()?
        .find(|program| !is_shim(program))
}
