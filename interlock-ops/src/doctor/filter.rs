//! Whether an agent's commands run behind the filter, and whether that masks.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use interlock_agents::{Agent, Client, FilterRoute, FilterSlot, SettingsScope};
use interlock_host::home::Home;
use interlock_host::places::Location;
use interlock_host::project;
use serde_json::Value;
use wait_timeout::ChildExt;

use super::check::{Check, Health, TIMEOUT};
use super::probe::{self, is_in_project, own_program};
use crate::filter::{FilterFolder, FilterRecord, SHELLS};
use crate::install::read_as_json;

/// The parts of a made-up token, which only the probe's shell joins.
const TOKEN: [&str; 2] = ["ghp_", "R4tVq8LmZ2xKc7NbW5yHd3JsF9gPa6EuT1oX"];
const EXIT_CODE: i32 = 7;
/// Where a shell is looked for if it is not on `PATH`.
const SYSTEM_DIRS: &str = "/bin:/usr/bin";

/// What is wrong with a filter.
#[derive(Debug, thiserror::Error)]
enum Flaw {
    #[error(
        "has no output filter, so a secret in the output of a failed or running command can reach the model"
    )]
    Missing,
    #[error("`{setting}` in {} turns the output filter off", file.display())]
    SwitchedOff {
        setting: &'static str,
        file: PathBuf,
    },
    #[error("the output filter's files in {} are missing or were changed", .0.display())]
    Damaged(PathBuf),
    #[error("the output filter {0}")]
    Program(probe::Flaw),
    #[error(
        "the output filter was not run, because it goes on to {0}, which is inside the project"
    )]
    ChainsIntoProject(String),
    #[error("the output filter does not run a command: {0}")]
    Broken(#[from] io::Error),
    #[error("the output filter lets a made-up token through under {}", .0.display())]
    Leaks(PathBuf),
}

/// A settings file that can set the filter's variables.
struct Layer {
    scope: SettingsScope,
    path: PathBuf,
    content: Value,
}

/// The check of an agent that can have a filter. `reinstall` is the command that installs it.
pub(super) fn check(
    home: &Home,
    location: &Location,
    agent: Agent,
    reinstall: &str,
) -> Option<Check> {
    let client = agent.client()?;
    let slot = client.filter.as_ref()?;
    if !cfg!(unix) {
        return None;
    }
    let layers = layers(client, home, location);
    let flaw = match examine(location, slot, &layers) {
        Ok(file) => {
            let file = file.display();
            let detail = format!("the output filter in {file} masks a failed command's secret");
            return Some(Check::well(agent.name(), detail));
        }
        Err(flaw) => flaw,
    };
    let (health, fix) = match &flaw {
        Flaw::Missing => (Health::Degraded, reinstall),
        Flaw::SwitchedOff { .. } => (Health::Degraded, "remove that setting"),
        Flaw::ChainsIntoProject(_) => (Health::Degraded, "move that out of the project"),
        Flaw::Leaks(_) => (
            Health::Degraded,
            "extend builtin:coding-agent in your policy, and end any pause of `mask-secrets`",
        ),
        Flaw::Damaged(_) | Flaw::Program(_) | Flaw::Broken(_) => (Health::Unprotected, reinstall),
    };
    Some(Check::new(health, agent.name(), flaw.to_string(), fix))
}

/// Each outranks those after it. The agent takes nothing from a file that it cannot read.
fn layers(client: &Client, home: &Home, location: &Location) -> Vec<Layer> {
    let mut layers = Vec::new();
    for (scope, path) in client.filter_files(home, &project::root(&location.cwd)) {
        if let Ok(content) = read_as_json(&path, Some(client.syntax)) {
            layers.push(Layer {
                scope,
                path,
                content,
            });
        }
    }
    layers
}

/// The file that holds a filter which works.
fn examine<'l>(
    location: &Location,
    slot: &'static FilterSlot,
    layers: &'l [Layer],
) -> Result<&'l Path, Flaw> {
    let (place, folder) = installed(slot, layers).ok_or(Flaw::Missing)?;
    let mut variables = folder.entry_points();
    for (name, value) in &variables {
        let off = |setting, layer: &Layer| Flaw::SwitchedOff {
            setting,
            file: layer.path.clone(),
        };
        for layer in &layers[..place] {
            if slot
                .value(&layer.content, name)
                .is_some_and(|set| !names(set, value))
            {
                return Err(off(name, layer));
            }
        }
        for layer in layers {
            if let Some(setting) = (slot.dropped_by)(&layer.content, name) {
                return Err(off(setting, layer));
            }
        }
    }
    let record = match folder.record() {
        Ok(record) if folder.holds(&record) => record,
        _ => return Err(Flaw::Damaged(folder.dir)),
    };
    check_runnable(location, slot, &folder, &record)?;
    for &(name, value) in folder.fixed_variables() {
        variables.push((name, value.into()));
    }
    for shell in shells(location) {
        try_shell(&slot.route, &variables, &shell)?;
    }
    Ok(&layers[place].path)
}

/// The first layer that has every variable of its own filter. No project's has one.
fn installed(slot: &'static FilterSlot, layers: &[Layer]) -> Option<(usize, FilterFolder)> {
    for (place, layer) in layers.iter().enumerate() {
        let is_set = |(name, value): &(&str, PathBuf)| {
            let set = slot.value(&layer.content, name);
            set.is_some_and(|set| names(set, value))
        };
        if layer.scope != SettingsScope::Project
            && let Ok(folder) = FilterFolder::beside(&layer.path, &slot.route)
            && folder.entry_points().iter().all(is_set)
        {
            return Some((place, folder));
        }
    }
    None
}

fn names(setting: &Value, path: &Path) -> bool {
    setting.as_str().is_some_and(|text| Path::new(text) == path)
}

/// Refuses a filter that would run something of the project's.
fn check_runnable(
    location: &Location,
    slot: &FilterSlot,
    folder: &FilterFolder,
    record: &FilterRecord,
) -> Result<(), Flaw> {
    own_program(location, &record.program).map_err(Flaw::Program)?;
    for (name, _) in folder.entry_points() {
        let Some(chained) = record.chained(name) else {
            continue;
        };
        let path = match &slot.route {
            FilterRoute::Prefix(prefix) => {
                let program = (prefix.split)(chained).0;
                which::which(program).unwrap_or_else(|_| program.into())
            }
            FilterRoute::StartupFiles => chained.into(),
        };
        // Any other path is looked for from the probe's empty folder.
        if path.is_absolute() && is_in_project(location, &path) {
            return Err(Flaw::ChainsIntoProject(chained.into()));
        }
    }
    Ok(())
}

/// The shells of this machine that an agent may run its commands in.
fn shells(location: &Location) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for shell in SHELLS {
        let on_path = which::which(shell.program).ok();
        let in_system = which::which_in(shell.program, Some(SYSTEM_DIRS), "/").ok();
        let mut programs = on_path.into_iter().chain(in_system);
        found.extend(programs.find(|program| !is_in_project(location, program)));
    }
    found
}

/// Starts a command as the agent would. It prints a token and fails.
fn try_shell(route: &FilterRoute, variables: &[(&str, PathBuf)], shell: &Path) -> Result<(), Flaw> {
    let [start, rest] = TOKEN;
    let script = format!("printf 'probe %s%s\\n' {start} {rest}; exit {EXIT_CODE}");
    let mut command = match route {
        FilterRoute::Prefix(_) => Command::new(&variables[0].1),
        FilterRoute::StartupFiles => {
            let mut command = Command::new(shell);
            command.arg("-c");
            command
        }
    };
    for name in Agent::clients().filter_map(|(_, client)| client.project_variable) {
        command.env_remove(name);
    }
    // In an empty folder, no relative path in the user's own wrapper or start-up file leads into the project.
    let dir = tempfile::tempdir()?;
    let printed = dir.path().join("output");
    let mut child = command
        .arg(script)
        .current_dir(&dir)
        .env("SHELL", shell)
        .envs(variables.iter().cloned())
        .stdin(Stdio::null())
        .stdout(std::fs::File::create(&printed)?)
        .stderr(Stdio::null())
        .spawn()?;
    if child.wait_timeout(TIMEOUT)?.is_none() {
        child.kill()?;
    }
    let status = child.wait()?;
    let printed = std::fs::read(printed)?;
    let printed = String::from_utf8_lossy(&printed);
    if printed.contains(rest) {
        return Err(Flaw::Leaks(shell.into()));
    }
    if status.code() != Some(EXIT_CODE) || !printed.contains("probe [masked:") {
        return Err(io::Error::other(format!("{status} under {}", shell.display())).into());
    }
    Ok(())
}
