//! Confinement: a plan of mounts is derived from the policies, and bubblewrap carries it out.
//!
//! A mount belongs to a directory entry, and an atomic replace destroys that entry. So a file that
//! the broker publishes is protected by its folder, and every other mount is watched.

mod access;
mod candidates;
mod coverage;
mod hard_links;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod host;
mod listing;
mod plan;
mod planner;
mod setting;
mod stand_ins;
mod transcript;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use interlock_ir::{Policy, Requirement};

use self::access::Judge;
pub use self::coverage::{Coverage, Hold, coverage, secrets_in_git};
pub use self::host::{enter, hold_signals, probe};
use self::listing::Listing;
pub use self::plan::{Access, Mount, Plan};
pub use self::setting::Options;
use self::setting::Setting;
use self::stand_ins::StandIns;
pub(crate) use self::transcript::Transcript;
use interlock_host::git::Repo;
use interlock_host::home::Home;
use crate::{IoContext, Result, publish, signing};

/// Where [`Plan::own_folder`] is on a host that has `/run`.
pub const INSIDE: &str = "/run/interlock";
/// The variable that tells a program inside the sandbox where the broker's socket is.
pub const SOCKET_VARIABLE: &str = "INTERLOCK_SOCKET";
/// The argument that makes this program the first one inside a sandbox.
const ENTER: &str = "--enter-sandbox";
/// The argument that makes this program tidy up after a run that is killed.
const SWEEP: &str = "--sweep-after-run";

/// What to give [`enter`], if these are the arguments with which a sandbox starts this program.
pub fn entry_command(arguments: &[OsString]) -> Option<&[OsString]> {
    arguments
        .get(1)
        .filter(|role| *role == ENTER || *role == SWEEP)
        .map(|_| &arguments[1..])
}

/// A plan whose missing paths have been made, ready to run any number of commands.
pub struct Sandbox {
    /// What is mounted where.
    pub plan: Plan,
    /// A private folder that no sandbox can see.
    pub workspace: PathBuf,
    /// Dropped before the stand-ins, in which its sweeper has a share.
    runner: host::Runner,
    _stand_ins: StandIns,
}

/// A path of the host's to show inside, over what the plan mounts.
pub struct Bind {
    /// The path on the host.
    pub source: PathBuf,
    /// The path inside.
    pub destination: PathBuf,
    /// What the command can do with it.
    pub access: Access,
}

impl Bind {
    /// Brings a path in from a private folder, read-only and under its own name.
    pub(crate) fn in_place(path: PathBuf) -> Self {
        Self {
            source: path.clone(),
            destination: path,
            access: Access::ReadOnly,
        }
    }
}

/// One command to confine.
pub struct Job<'a> {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Its working directory.
    pub folder: &'a Path,
    /// Variables to set.
    pub variables: Vec<(&'static str, OsString)>,
    /// More to show inside.
    pub binds: Vec<Bind>,
    /// Where its output goes. Without this it has the terminal, and gets the signals sent to this process.
    pub output: Option<(Stdio, Stdio)>,
}

impl<'a> Job<'a> {
    /// A shell command with no input, whose output goes to these places.
    pub fn script(script: &str, folder: &'a Path, output: (Stdio, Stdio)) -> Self {
        let command = ["/bin/sh", "-c", script].map(OsString::from).into();
        Self {
            command,
            folder,
            variables: Vec::new(),
            binds: Vec::new(),
            output: Some(output),
        }
    }
}

impl Sandbox {
    /// Plans for the files as they are now. `agent` is the program whose own state must exist.
    pub fn prepare(
        policies: &[&Policy],
        options: &Options,
        home: &Home,
        agent: Option<&OsStr>,
    ) -> Result<Self> {
        let bubblewrap = host::find_program(options)?;
        let workspace = home.workspace(&options.root)?;
        // The lock comes first, so that no other run removes a stand-in that this plan counts on.
        // Runs in different projects share the agents' settings, so there is one list for all.
        let mut stand_ins = StandIns::join(workspace.with_file_name("stand-ins.jsonl"))?;
        setting::make_state_folders(home, agent);
        let plan = plan_now(policies, options, home)?;
        let needs_sweeper = !plan.stand_ins.is_empty() || !stand_ins.is_empty();
        let list_to_sweep = needs_sweeper.then_some(stand_ins.path.as_path());
        let runner = host::Runner::new(bubblewrap, &plan, options, &workspace, list_to_sweep)?;
        let made = stand_ins.make(&plan.stand_ins);
        let sandbox = Self {
            plan,
            workspace,
            runner,
            _stand_ins: stand_ins,
        };
        made.doing("prepare", &options.root).map(|()| sandbox)
    }

    /// Runs a command to its end and gives its exit code. It fails if protection was lost meanwhile.
    pub fn run(&self, job: Job<'_>) -> Result<u8> {
        self.run_under(&self.plan, job)
    }

    /// As [`Self::run`], under another plan for the same files.
    pub(crate) fn run_under(&self, plan: &Plan, job: Job<'_>) -> Result<u8> {
        self.runner.run(plan, job)
    }

    /// Stops every command that is running, and any that starts later. Each of them fails.
    pub fn close(&self) {
        self.runner.close();
    }
}

/// The plan for the files as they are now. It changes nothing.
pub fn plan_now(policies: &[&Policy], options: &Options, home: &Home) -> Result<Plan> {
    let rules = || policies.iter().flat_map(|policy| policy.rules());
    let needs_git = rules().any(|rule| rule.requires.contains(&Requirement::NotMerged));
    let repo = needs_git
        .then(|| Repo::discover(&options.root).ok())
        .flatten();
    let listing = Listing::new(repo.as_ref().map(Repo::merged));
    let mut setting = Setting::gather(options, home, &listing);
    // With such a key, the agent could vouch for its own candidate.
    let named: Vec<_> = rules().flat_map(publish::signing_keys).collect();
    for key in signing::private_keys_in(&home.user.join(".ssh"), &named) {
        setting.guard(listing.resolve(&key), Access::Hidden, false);
    }
    planner::plan(Judge {
        policies,
        setting: &setting,
        listing: &listing,
    })
}

/// These paths in order, less each that lies beneath another.
pub(crate) fn outermost(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.sort_unstable();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}
