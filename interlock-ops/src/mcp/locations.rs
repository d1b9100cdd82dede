//! Where each client keeps its MCP servers.

use std::path::{Path, PathBuf};

use interlock_host::home::Home;
use interlock_host::project;

use interlock_agents::Agent;
use crate::install::{Scope, state_folder};

/// An operating system, as far as locations go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Os {
    Linux,
    Mac,
    Windows,
}

/// The folders that locations start from.
#[derive(Clone, Debug)]
pub struct Host {
    os: Os,
    home: Home,
    /// `~/.config`, `~/Library/Application Support` or `%APPDATA%`.
    settings: PathBuf,
}

/// One file that may define servers.
pub(super) struct Location {
    pub client: &'static str,
    pub scope: Scope,
    pub path: PathBuf,
    /// The key that holds the servers, as a JSON Pointer.
    pub key: &'static str,
}

impl Host {
    /// This machine.
    pub fn this(home: &Home) -> Self {
        let (os, variable) = match std::env::consts::OS {
            "macos" => (Os::Mac, None),
            "windows" => (Os::Windows, std::env::var_os("APPDATA")),
            _ => (Os::Linux, std::env::var_os("XDG_CONFIG_HOME")),
        };
        let usual = Self::usual(os, home);
        Self {
            settings: variable
                .filter(|folder| !folder.is_empty())
                .map_or(usual.settings.clone(), PathBuf::from),
            ..usual
        }
    }

    /// A machine with this system, on which no variable moves anything.
    pub fn usual(os: Os, home: &Home) -> Self {
        let settings = match os {
            Os::Linux => ".config",
            Os::Mac => "Library/Application Support",
            Os::Windows => "AppData/Roaming",
        };
        Self {
            os,
            home: home.clone(),
            settings: home.user.join(settings),
        }
    }

    pub(super) fn locations(&self, cwd: &Path) -> Vec<Location> {
        const USUAL: &str = "/mcpServers";
        let (home, settings) = (&self.home.user, &self.settings);
        let claude_state = std::env::var_os("CLAUDE_CONFIG_DIR")
            .map_or_else(|| home.clone(), PathBuf::from)
            .join(".claude.json");
        let devin = if self.os == Os::Mac {
            home.join(".config")
        } else {
            settings.clone()
        }
        .join("devin/mcp_config.json");
        let mut user = vec![
            (
                "claude-desktop",
                settings.join("Claude/claude_desktop_config.json"),
                USUAL,
            ),
            ("claude-code", claude_state, USUAL),
            ("cursor", home.join(".cursor/mcp.json"), USUAL),
            ("vscode", settings.join("Code/User/mcp.json"), "/servers"),
            (
                "vscode",
                settings.join("Code/User/settings.json"),
                "/mcp/servers",
            ),
            ("vscode", home.join(".copilot/mcp-config.json"), USUAL),
            (
                "windsurf",
                home.join(".codeium/windsurf/mcp_config.json"),
                USUAL,
            ),
            ("windsurf", devin, USUAL),
            ("gemini", home.join(".gemini/settings.json"), USUAL),
            (
                "codex",
                state_folder(Agent::Codex, &self.home).join("config.toml"),
                "/mcp_servers",
            ),
        ];
        let inside = |folder: PathBuf, start: &'static str| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            entries
                .filter(move |entry| entry.file_name().to_string_lossy().starts_with(start))
                .map(|entry| entry.path())
        };
        user.extend(
            inside(settings.join("Code/User/profiles"), "")
                .map(|profile| ("vscode", profile.join("mcp.json"), "/servers")),
        );
        // A packaged install of Claude Desktop gets a settings folder of its own.
        let packages = inside(home.join("AppData/Local/Packages"), "Claude_")
            .filter(|_| self.os == Os::Windows);
        user.extend(packages.map(|package| {
            (
                "claude-desktop",
                package.join("LocalCache/Roaming/Claude/claude_desktop_config.json"),
                USUAL,
            )
        }));

        let in_project = [
            ("claude-code", ".mcp.json", USUAL),
            ("cursor", ".cursor/mcp.json", USUAL),
            ("vscode", ".vscode/mcp.json", "/servers"),
            ("windsurf", ".devin/mcp_config.json", USUAL),
            ("gemini", ".gemini/settings.json", USUAL),
            ("codex", ".codex/config.toml", "/mcp_servers"),
        ];
        let mut all: Vec<_> = user
            .into_iter()
            .map(|(client, path, key)| Location {
                client,
                scope: Scope::User,
                path,
                key,
            })
            .collect();
        for folder in cwd
            .ancestors()
            .take_while(|folder| folder.starts_with(project::root(cwd)))
        {
            let found = in_project.map(|(client, name, key)| Location {
                client,
                scope: Scope::Project,
                path: folder.join(name),
                key,
            });
            let new: Vec<_> = found
                .into_iter()
                .filter(|location| all.iter().all(|known| known.path != location.path))
                .collect();
            all.extend(new);
        }
        let managed =
            crate::install::settings_files(Agent::ClaudeCode, Scope::Managed, &self.home, cwd)
                .swap_remove(0)
                .with_file_name("managed-mcp.json");
        all.push(Location {
            client: "claude-code",
            scope: Scope::Managed,
            path: managed,
            key: USUAL,
        });
        all
    }
}
