//! Puts the hook into an agent's settings, finds it there, and takes it out, leaving all else as it was.

mod command;
mod json;
mod locations;
mod toml;

use std::path::{Path, PathBuf};

use interlock_host::home::Home;
use interlock_store::ledger::Ledger;
use interlock_broker::{Error, IoContext, Result, files, sys};

pub use self::command::{HookCommand, quoted};
pub use self::locations::{Scope, all_settings_files, is_present, settings_files, state_folder};
use interlock_agents::Agent;
use interlock_host::layers::DEFAULT_USER_POLICY;

/// How long an agent waits for the hook, in seconds. The hook's own deadline is shorter.
const TIMEOUT: u32 = 30;

/// The events that the hook is registered for. The first is the one before a tool runs.
fn events(agent: Agent) -> &'static [&'static str] {
    match agent {
        Agent::Gemini => &["BeforeTool", "AfterTool"],
        Agent::Cursor => &[
            "preToolUse",
            "beforeShellExecution",
            "beforeMCPExecution",
            "beforeReadFile",
            "postToolUse",
        ],
        Agent::ClaudeCode => &["PreToolUse", "PostToolUse", "PostToolUseFailure"],
        Agent::Codex | Agent::Copilot => &["PreToolUse", "PostToolUse"],
    }
}

/// A change to one settings file.
#[derive(Debug)]
pub struct Edit {
    /// The file.
    pub path: PathBuf,
    /// Its text, if it exists.
    pub before: Option<String>,
    /// Its new text.
    pub after: String,
}

/// One of our hooks, as it is registered.
#[derive(Clone, Debug)]
pub struct Registered {
    /// Its command line.
    pub command: String,
    /// Its position among the event's groups, and within its group.
    pub position: (usize, usize),
    /// Whether the agent is told to block when the hook fails.
    pub fails_closed: bool,
    /// Whether it is called for every tool.
    pub matches_all: bool,
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "toml")
}

fn unusable(path: &Path, why: &str) -> Error {
    Error::Refused(format!("{} was left alone: {why}", path.display()))
}

/// The edit that registers this command in a file, or with `None` removes ours.
pub fn edit(agent: Agent, path: &Path, command: Option<&HookCommand>) -> Result<Edit> {
    let before = files::read_text_if_there(path)?;
    let text = before.as_deref().unwrap_or_default();
    let is_managed = path.starts_with(locations::managed_folder(agent));
    let after = if is_toml(path) {
        toml::edit(text, command)
    } else {
        json::edit(agent, text, command, is_managed)
    };
    Ok(Edit {
        path: path.into(),
        after: after.map_err(|why| unusable(path, &why))?,
        before,
    })
}

/// A settings file as JSON, whichever its syntax. One that is not there is `null`.
pub fn read_settings(path: &Path) -> Result<serde_json::Value> {
    let text = files::read_text_if_there(path)?.unwrap_or_default();
    let value = if is_toml(path) {
        toml::to_json(&text)
    } else {
        json::to_json(&text)
    };
    value.map_err(|why| Error::Unavailable(format!("cannot read {}: {why}", path.display())))
}

/// As [`read_settings`], but only if the agent itself can read the file.
pub(crate) fn read_as(agent: Agent, path: &Path) -> Result<serde_json::Value> {
    if let Some(text) = files::read_text_if_there(path)?.filter(|_| !is_toml(path)) {
        json::check_syntax(agent, &text)
            .map_err(|why| Error::Unavailable(format!("cannot read {}: {why}", path.display())))?;
    }
    read_settings(path)
}

/// Our hooks for the event before a tool runs.
pub fn registered(agent: Agent, settings: &serde_json::Value) -> Vec<Registered> {
    registered_for(events(agent)[0], agent, settings)
}

/// Our command line in a settings file, if it has one and can be read.
pub fn command_in(agent: Agent, path: &Path) -> Option<HookCommand> {
    HookCommand::parse(
        &registered(agent, &read_settings(path).ok()?)
            .first()?
            .command,
    )
}

/// The command lines of the user's and the machine's hooks. A project's settings are a stranger's, and are left out.
pub fn commands(home: &Home) -> Vec<HookCommand> {
    let of_agent = |agent| {
        let files = all_settings_files(agent, home, &home.user).into_iter();
        files
            .filter_map(|(_, path)| read_settings(&path).ok())
            .flat_map(move |settings| registered(agent, &settings))
    };
    Agent::INSTALLABLE
        .into_iter()
        .flat_map(of_agent)
        .filter_map(|hook| HookCommand::parse(&hook.command))
        .collect()
}

/// The path that every one of these command lines gives for a flag.
pub fn pinned(commands: &[HookCommand], flag: &str) -> Option<PathBuf> {
    let first = commands.first()?.option(flag)?;
    commands
        .iter()
        .all(|command| command.option(flag) == Some(first))
        .then(|| first.into())
}

/// The events for which these settings lack our hook.
pub(crate) fn missing_events(agent: Agent, settings: &serde_json::Value) -> Vec<&'static str> {
    events(agent)
        .iter()
        .copied()
        .filter(|event| registered_for(event, agent, settings).is_empty())
        .collect()
}

fn registered_for(event: &str, agent: Agent, settings: &serde_json::Value) -> Vec<Registered> {
    let groups = settings["hooks"][event]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate();
    let handlers = groups.flat_map(|(at, group)| {
        let inner = group["hooks"]
            .as_array()
            .map_or(std::slice::from_ref(group), Vec::as_slice);
        inner
            .iter()
            .enumerate()
            .map(move |(nth, handler)| ((at, nth), group, handler))
    });
    let ours = handlers.filter_map(|(position, group, handler)| {
        Some(Registered {
            command: handler["command"]
                .as_str()
                .filter(|text| HookCommand::parse(text).is_some())?
                .into(),
            position,
            fails_closed: agent == Agent::Gemini
                || handler["onFailure"] == "block"
                || handler["failClosed"] == true,
            matches_all: matches!(group["matcher"].as_str(), None | Some("" | "*" | ".*")),
        })
    });
    ours.collect()
}

impl Edit {
    /// Whether there is nothing to do.
    pub fn is_empty(&self) -> bool {
        self.before.as_deref().unwrap_or_default() == self.after
    }

    /// Backs the file up and replaces it. A symlink stays one, and the file keeps its mode.
    pub fn apply(&self) -> Result<()> {
        if files::read_text_if_there(&self.path)? != self.before {
            return Err(unusable(&self.path, "it changed meanwhile"));
        }
        if self.before.is_some() {
            // With its byte-order mark, which `before` lacks.
            let bytes = std::fs::File::open(&self.path)
                .and_then(files::bytes_from)
                .doing("read", &self.path)?;
            // Settings often hold tokens.
            let mut backup = files::Replacement::with_mode(
                &self.path.with_added_extension("interlock-bak"),
                0o600,
            )?;
            backup
                .append(&bytes)
                .and_then(|()| backup.sync())
                .and_then(|()| backup.commit())?;
        }
        files::write(
            &interlock_host::project::resolve(
                &std::path::absolute(&self.path).doing("write", &self.path)?,
            ),
            &self.after,
        )
    }
}

/// Makes `~/.interlock`, with a policy that extends the default pack and a key for the ledger, where they are missing.
pub fn prepare_home(home: &Home, receipts: Option<&Path>, key: Option<&Path>) -> Result<()> {
    sys::private_folder()
        .create(&home.folder)
        .doing("make", &home.folder)?;
    if home.policy().symlink_metadata().is_err() {
        files::write(&home.policy(), DEFAULT_USER_POLICY)?;
    }
    Ledger::open(
        receipts.unwrap_or(&home.receipts()),
        key.unwrap_or(&home.key()),
    )
    .map(drop)
}

/// What the user must still do before this agent runs the hook.
pub fn next_step(agent: Agent, scope: Scope) -> Option<&'static str> {
    match (agent, scope) {
        (Agent::Codex, Scope::User | Scope::Project) => Some(
            "Codex skips a hook until you trust it: start Codex, and trust it in /hooks, for both events",
        ),
        (Agent::Gemini, _) => Some("Gemini CLI runs hooks only in folders that you have trusted"),
        (Agent::Cursor, Scope::Project) => {
            Some("Cursor runs a project's hooks only in a trusted workspace")
        }
        _ => None,
    }
}
