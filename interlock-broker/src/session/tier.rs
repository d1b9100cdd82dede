//! The choice of what holds the rules about changing files.

use std::path::Path;

use interlock_agents::SandboxedAgent;
use interlock_sandbox::{NoSupervisor, SandboxError, Tier, check_supervisor};

/// Why mounts hold the rules, and not the write supervisor.
#[derive(Debug, thiserror::Error)]
pub enum WhyMounts {
    /// The person asked for them.
    #[error("`--tier mounts` was given")]
    Asked,
    /// A sandbox that the agent makes could not write under the supervisor.
    #[error("{}'s own sandbox is on, and cannot nest under the write supervisor; to have that instead, {}", .0.title, .0.off_switch)]
    OwnSandbox(SandboxedAgent),
    /// This host cannot supervise.
    #[error("the write supervisor cannot be used: {0}")]
    Unavailable(NoSupervisor),
}

/// `None` stands for the supervisor. It fails if that is insisted on and cannot be had.
pub(super) fn choose(
    wanted: Option<Tier>,
    agent: Option<SandboxedAgent>,
    root: &Path,
) -> Result<Option<WhyMounts>, SandboxError> {
    match wanted {
        Some(Tier::Mounts) => Ok(Some(WhyMounts::Asked)),
        Some(Tier::Supervisor) => Ok(check_supervisor(root).map(|()| None)?),
        None => Ok(match check_supervisor(root) {
            Ok(()) => agent.map(WhyMounts::OwnSandbox),
            Err(why) => Some(WhyMounts::Unavailable(why)),
        }),
    }
}
