//! Confinement: a plan of mounts is derived from the policies, and bubblewrap carries it out.
//!
//! A mount belongs to a directory entry, and an atomic replace destroys that entry. So a file that
//! the broker publishes is protected by its folder, and every other mount is watched.

mod access;
mod coverage;
mod hard_links;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod host;
mod listing;
mod plan;
mod planner;
mod setting;
mod stand_ins;
mod transcript;
#[cfg(target_os = "linux")]
mod watch;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use interlock_ir::Policy;

pub use self::coverage::{Coverage, Hold, coverage, secrets_in_git};
pub use self::host::{enter, probe};
pub use self::listing::{FileKind, Listing, RealFiles};
pub use self::plan::{Access, Mount, Plan};
pub use self::planner::plan;
pub use self::setting::{Options, Setting};
use self::stand_ins::StandIns;
pub use self::transcript::Transcript;
use crate::home::Home;
use crate::{IoContext, Result, project, publish, signing};

/// The folder inside the sandbox that holds the socket, the program and the candidate.
pub const INSIDE: &str = "/run/interlock";
/// The variable that tells a program inside the sandbox where the broker's socket is.
pub const SOCKET_VARIABLE: &str = "INTERLOCK_SOCKET";
/// The argument that makes this program the first one inside a sandbox.
const ENTER: &str = "--enter-sandbox";

/// The command to run, if these are the arguments of the first program inside a sandbox.
pub fn entry_command(arguments: &[OsString]) -> Option<&[OsString]> {
    arguments.get(1).filter(|first| *first == ENTER).map(|_| &arguments[2..])
}

/// A plan whose missing paths have been made, ready to run any number of commands.
pub struct Sandbox {
    /// What is mounted where.
    pub plan: Plan,
    /// A private folder that no sandbox can see.
    pub workspace: PathBuf,
    is_closed: AtomicBool,
    _stand_ins: StandIns,
}

/// One command to confine.
pub struct Job<'a> {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Its working directory.
    pub folder: &'a Path,
    /// Variables to set.
    pub variables: Vec<(&'static str, OsString)>,
    /// Host paths to show elsewhere inside, after the plan's: source, destination, and whether it is writable.
    pub binds: Vec<(PathBuf, PathBuf, bool)>,
    /// Where its output goes. Without this it has the terminal, and gets the signals sent to this process.
    pub output: Option<(Stdio, Stdio)>,
}

impl<'a> Job<'a> {
    /// A shell command with no input, whose output goes to these places.
    pub fn script(script: &str, folder: &'a Path, output: (Stdio, Stdio)) -> Self {
        let command = ["/bin/sh", "-c", script].map(OsString::from).into();
        Self { command, folder, variables: Vec::new(), binds: Vec::new(), output: Some(output) }
    }
}

impl Sandbox {
    /// Plans for the files as they are now. `agent` is the program whose own state must exist.
    pub fn prepare(policies: &[&Policy], options: &Options, home: &Home, agent: Option<&OsStr>) -> Result<Self> {
        let program = host::find_program(options)?;
        let workspace = home.workspace(&options.root)?;
        // The lock comes first, so that no other run removes a stand-in that this plan counts on.
        let mut stand_ins = StandIns::join(&workspace)?;
        setting::make_state_folders(home, agent);
        let plan = Plan { program, ..plan_now(policies, options, home)? };
        stand_ins.make(&plan.stand_ins).doing("prepare", &options.root)?;
        Ok(Self { plan, workspace, is_closed: AtomicBool::new(false), _stand_ins: stand_ins })
    }

    /// Runs a command to its end and gives its exit code. It fails if protection was lost meanwhile.
    pub fn run(&self, job: Job<'_>) -> Result<u8> {
        self.run_under(&self.plan, job)
    }

    /// As [`Self::run`], under another plan for the same files.
    pub(crate) fn run_under(&self, plan: &Plan, job: Job<'_>) -> Result<u8> {
        host::run(plan, &self.workspace, job, &self.is_closed)
    }

    /// Stops every command that is running, and any that starts later. Each of them fails.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Release);
    }
}

/// Leaves interrupts to the confined command, and to the thread that waits for it. Call it before any thread starts.
pub fn hold_signals() {
    host::hold_signals();
}

/// The plan for the files as they are now. It changes nothing.
pub fn plan_now(policies: &[&Policy], options: &Options, home: &Home) -> Result<Plan> {
    let mut setting = Setting::gather(options, home);
    // With such a key, the agent could vouch for its own candidate.
    let named: Vec<_> = policies.iter().flat_map(|policy| policy.rules()).flat_map(publish::signing_keys).collect();
    for key in signing::private_keys_in(&home.user.join(".ssh"), &named) {
        setting.guard(project::resolve(&key), Access::Hidden, false);
    }
    let needs_git = policies
        .iter()
        .flat_map(|policy| policy.rules())
        .any(|rule| rule.requires.contains(&interlock_ir::Requirement::NotMerged));
    let repo = needs_git.then(|| crate::git::Repo::discover(&options.root).ok()).flatten();
    let merged = repo.as_ref().map(crate::git::Repo::merged);
    plan(policies, &setting, &listing::Remembered::new(RealFiles { merged }))
}
