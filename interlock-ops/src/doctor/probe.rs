//! Sends a harmless and a forbidden call through a hook's own command line.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use interlock_agents::{Agent, Channel, SettingsScope};
use interlock_host::paths::RealPath;
use interlock_host::places::Location;
use interlock_store::ledger::PROBE_SESSION;
use wait_timeout::ChildExt;

use super::check::{Health, TIMEOUT};
use crate::install::{HookLine, Registered, Switch, ValueFlag};

/// These are only judged, and never run.
const HARMLESS: &str = "pwd";
const FORBIDDEN: &str = "interlock install-hook --for all --uninstall";

/// What is wrong with a hook. Each text goes on from "the hook in FILE".
#[derive(Debug, thiserror::Error)]
pub(super) enum Flaw {
    #[error("has the argument `{0}`, which the hook does not take, so it was not run")]
    ForeignArgument(String),
    #[error("was not run, because the project chose a file for it with `{0}`")]
    ProjectsFile(ValueFlag),
    #[error("runs {0}, which is not there or cannot be run")]
    NoProgram(String),
    #[error("runs a program from inside the project, which the agent can replace")]
    ProjectsProgram,
    #[error("does not answer: {0}")]
    NoAnswer(#[from] io::Error),
    #[error("stops a harmless call: {0}")]
    StopsHarmless(String),
    #[error("only monitors, and blocks nothing")]
    OnlyMonitors,
    #[error("lets the agent remove it; extend builtin:coding-agent in the user's policy")]
    Removable,
    #[error("is called for some tools only")]
    SomeToolsOnly,
    #[error("is not registered as fail-closed")]
    FailsOpen,
}

impl Flaw {
    pub(super) fn health(&self) -> Health {
        match self {
            Self::ProjectsFile(_) | Self::OnlyMonitors | Self::SomeToolsOnly | Self::FailsOpen => {
                Health::Degraded
            }
            Self::ForeignArgument(_)
            | Self::NoProgram(_)
            | Self::ProjectsProgram
            | Self::NoAnswer(_)
            | Self::StopsHarmless(_)
            | Self::Removable => Health::Unprotected,
        }
    }
}

/// Whether a program belongs to the project. Checking a clone must run none of the clone's.
pub(super) fn is_in_project(location: &Location, program: &Path) -> bool {
    location.is_in_work_tree(&RealPath::resolve(&location.cwd.join(program)))
}

pub(super) fn probe(
    location: &Location,
    agent: Agent,
    scope: SettingsScope,
    hook: &Registered,
) -> Result<(), Flaw> {
    let line = &hook.line;
    let program = runnable_program(location, scope, line)?;
    let stop_of = |command| {
        let payload = agent.probe_payload(PROBE_SESSION, command, &location.cwd);
        let printed = run(&program, line, &payload)?;
        let reason = Channel::before(agent).read_reply(&printed);
        reason.map_err(io::Error::from)
    };
    if let Some(reason) = stop_of(HARMLESS)? {
        return Err(Flaw::StopsHarmless(reason));
    }
    match stop_of(FORBIDDEN)? {
        None if line.has(Switch::Monitor) => Err(Flaw::OnlyMonitors),
        None => Err(Flaw::Removable),
        Some(_) if !hook.matches_all => Err(Flaw::SomeToolsOnly),
        Some(_) if !hook.fails_closed => Err(Flaw::FailsOpen),
        Some(_) => Ok(()),
    }
}

/// The line's program, if it is safe to run with the line's arguments.
fn runnable_program(
    location: &Location,
    scope: SettingsScope,
    line: &HookLine,
) -> Result<PathBuf, Flaw> {
    if let Some(argument) = line.foreign_argument() {
        return Err(Flaw::ForeignArgument(argument.into()));
    }
    if scope == SettingsScope::Project
        && let Some(flag) = line.path_flag()
    {
        return Err(Flaw::ProjectsFile(flag));
    }
    own_program(location, line.program_path())
}

/// The program of this name, unless the project brings it.
pub(super) fn own_program(location: &Location, name: &str) -> Result<PathBuf, Flaw> {
    let program = which::which(name).map_err(|_| Flaw::NoProgram(name.into()))?;
    let real = RealPath::resolve(&location.cwd.join(&program));
    let is_beside_this_one = std::env::current_exe().is_ok_and(|own| own.parent() == real.parent());
    if !is_beside_this_one && is_in_project(location, &program) {
        return Err(Flaw::ProjectsProgram);
    }
    Ok(program)
}

/// What the hook prints for a payload.
fn run(program: &Path, line: &HookLine, payload: &str) -> io::Result<String> {
    let mut child = Command::new(program)
        .args(line.argument_words())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // A hook that ends without reading is judged by its exit code and its output.
        _ = input.write_all(payload.as_bytes());
    }
    if child.wait_timeout(TIMEOUT)?.is_none() {
        child.kill()?;
    }
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(io::Error::other(output.status.to_string()));
    }
    String::from_utf8(output.stdout).map_err(io::Error::other)
}
