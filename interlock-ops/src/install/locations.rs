//! Where each agent keeps its settings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use interlock_host::home::Home;
use interlock_ir::named_enum;

use interlock_agents::Agent;

named_enum! {
    /// Whose settings.
    pub enum Scope {
        /// This user's, in every project.
        User = "user",
        /// This project's, for everyone who clones it, cloud agents too.
        Project = "project",
        /// This machine's, which no project can switch off.
        Managed = "managed",
    }
}

fn folder_name(agent: Agent) -> &'static str {
    match agent {
        Agent::ClaudeCode | Agent::Copilot => ".claude",
        Agent::Codex => ".codex",
        Agent::Cursor => ".cursor",
        Agent::Gemini => ".gemini",
    }
}

/// The agent's folder in the home folder, or wherever its variable has moved it.
pub fn state_folder(agent: Agent, home: &Home) -> PathBuf {
    let variable = match agent {
        Agent::ClaudeCode => std::env::var_os("CLAUDE_CONFIG_DIR"),
        Agent::Codex => std::env::var_os("CODEX_HOME"),
        _ => None,
    };
    let is_set = |folder: &OsString| !folder.is_empty();
    let own_home = std::env::var_os("GEMINI_CLI_HOME")
        .filter(|folder| agent == Agent::Gemini && is_set(folder));
    let usual = own_home
        .map_or_else(|| home.user.clone(), PathBuf::from)
        .join(folder_name(agent));
    variable.filter(is_set).map_or(usual, PathBuf::from)
}

/// Whether the agent has been used here, or its program is on `PATH`.
pub fn is_present(agent: Agent, home: &Home) -> bool {
    let program = if agent == Agent::Cursor {
        "cursor-agent"
    } else {
        &folder_name(agent)[1..]
    };
    state_folder(agent, home).is_dir() || which::which(program).is_ok()
}

/// The files of one scope that can hold hooks. The first is the one to install into.
pub fn settings_files(agent: Agent, scope: Scope, home: &Home, root: &Path) -> Vec<PathBuf> {
    let names: &[&str] = match (agent, scope) {
        (Agent::ClaudeCode | Agent::Copilot, Scope::Managed) => &["managed-settings.json"],
        (Agent::ClaudeCode | Agent::Copilot, Scope::Project) => {
            &["settings.json", "settings.local.json"]
        }
        (Agent::ClaudeCode | Agent::Copilot | Agent::Gemini, _) => &["settings.json"],
        (Agent::Codex, Scope::Managed) => &["requirements.toml"],
        (Agent::Codex, _) => &["hooks.json", "config.toml"],
        (Agent::Cursor, _) => &["hooks.json"],
    };
    let folder = match scope {
        Scope::User => state_folder(agent, home),
        Scope::Project => root.join(folder_name(agent)),
        Scope::Managed => managed_folder(agent).into(),
    };
    names.iter().map(|name| folder.join(name)).collect()
}

/// The files of every scope. In the home folder, a project's would be the user's again.
pub fn all_settings_files(agent: Agent, home: &Home, root: &Path) -> Vec<(Scope, PathBuf)> {
    let scopes = Scope::ALL
        .iter()
        .copied()
        .filter(|scope| *scope != Scope::Project || root != home.user);
    scopes
        .flat_map(|scope| {
            settings_files(agent, scope, home, root)
                .into_iter()
                .map(move |path| (scope, path))
        })
        .collect()
}

pub(super) fn managed_folder(agent: Agent) -> &'static str {
    let [linux, macos, windows] = match agent {
        Agent::ClaudeCode | Agent::Copilot => [
            "/etc/claude-code",
            "/Library/Application Support/ClaudeCode",
            r"C:\Program Files\ClaudeCode",
        ],
        Agent::Codex => ["/etc/codex", "/etc/codex", r"C:\ProgramData\OpenAI\Codex"],
        Agent::Cursor => [
            "/etc/cursor",
            "/Library/Application Support/Cursor",
            r"C:\ProgramData\Cursor",
        ],
        Agent::Gemini => [
            "/etc/gemini-cli",
            "/Library/Application Support/GeminiCli",
            r"C:\ProgramData\gemini-cli",
        ],
    };
    match std::env::consts::OS {
        "macos" => macos,
        "windows" => windows,
        _ => linux,
    }
}
