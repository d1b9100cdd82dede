//! What the caller asks of a sandbox.

use std::path::PathBuf;

use interlock_host::home::Home;
use interlock_host::paths::{AbsPath, RealPath};
use interlock_ir::named_enum;

/// All that a plan depends on, besides the policies and the files.
#[derive(Clone, Debug)]
pub struct Options {
    /// The work tree.
    pub root: RealPath,
    /// Whose rules apply.
    pub actor: String,
    /// The user's folders. Interlock's own is hidden.
    pub home: Home,
    /// What the sandbox is for.
    pub purpose: Purpose,
    /// What holds the rules about changing files.
    pub tier: Tier,
    /// Whether the command can reach the network.
    pub network: Network,
    /// More folders to make writable.
    pub writable: Vec<RealPath>,
    /// The files that the policies were read from. They are read-only, and the broker never replaces one.
    pub policy_files: Vec<AbsPath>,
    /// Private keys and ledgers, to hide.
    pub secret_files: Vec<RealPath>,
    /// The organisation's policy. What it keeps from the actor, no other policy lets the broker publish.
    pub ceiling: Option<std::sync::Arc<interlock_ir::Policy>>,
    /// The files that stay readable although a rule hides them.
    pub passed_files: Vec<AbsPath>,
    /// The files of each agent that may be started inside.
    pub agents: Vec<AgentFiles>,
}

impl Options {
    /// The work tree and the other folders that were chosen to be writable.
    pub(crate) fn chosen_dirs(&self) -> Vec<&RealPath> {
        [&self.root].into_iter().chain(&self.writable).collect()
    }
}

/// What a person is told when mounts hold the rules.
pub const SUPERVISOR_ADDS: &str = "The supervisor would add renames between all folders, globs for new files, git across \
    protected files, approvals, and rules about commands";

named_enum! {
    /// What holds the rules about changing files.
    pub enum Tier {
        /// All is read-only, and the broker judges and makes each change.
        Supervisor = "supervisor",
        /// Each protected path that exists has a read-only mount.
        Mounts = "mounts",
    }
}

/// What a sandbox is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A command beside which the broker publishes.
    Run(RootSealing),
    /// Generators. Nothing is published while one runs.
    Generate,
    /// As [`Self::Generate`], in a checkout that is thrown away before anybody runs git there.
    ScratchCheckout,
}

/// Whether the top of the work tree may be closed to new entries, to protect a published file there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootSealing {
    /// A plan that needs it is refused.
    Refused,
    /// `--seal-root`
    Allowed,
}

/// What a confined command has of the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// The host's.
    Host,
    /// One of its own, from which only TCP leaves, through the broker.
    Brokered,
    /// None, not even the host's loopback.
    Off,
}

/// Where one agent keeps its state and its settings.
#[derive(Clone, Debug)]
pub struct AgentFiles {
    /// Its own folder, which is writable if it exists.
    pub state_dir: AbsPath,
    /// The entries of that folder that could switch its hooks off or add one.
    pub settings: Vec<AgentSetting>,
    /// Its state outside that folder, which is writable if it exists.
    pub state_files: Vec<AbsPath>,
    /// Its settings and folders of plug-ins in a project, from the top of a work tree. They are
    /// read-only if they exist.
    pub project_settings: Vec<PathBuf>,
}

/// An entry of an agent's state folder that is read-only whether or not it exists.
#[derive(Clone, Copy, Debug)]
pub enum AgentSetting {
    /// A folder with this name.
    Dir(&'static str),
    /// A file.
    File {
        /// Its name.
        name: &'static str,
        /// The text that the agent reads as "nothing is set".
        empty: &'static str,
    },
}
