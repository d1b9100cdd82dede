//! Starting a command as an agent does that has the filter.
#![cfg(unix)]

use std::process::Command;

use serde_json::Value;

use super::hooking::SECRET;
use crate::scratch::Scratch;

pub(crate) const MASK: &str = "[masked:github-token]";
pub(crate) const PREFIX: &str = "../.claude/hooks/interlock/shell-prefix";
pub(crate) const CLAUDE_SETTINGS: &str = "../.claude/settings.json";
pub(crate) const CODEX_CONFIG: &str = "../.codex/config.toml";

/// A project with a secret in the file `token`, for a user whose agents have the filter.
pub(crate) fn filtered() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("token", format!("{SECRET}\n"));
    scratch.run("install-hook --for claude-code,codex").ok();
    scratch
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    /// Claude Code's.
    Prefix,
    /// Codex's, in bash.
    BashEnv,
    /// Codex's, in zsh.
    Zshenv,
}

impl Route {
    pub(crate) const ALL: [Self; 3] = [Self::Prefix, Self::BashEnv, Self::Zshenv];

    pub(crate) fn shell(self) -> &'static str {
        match self {
            Self::Prefix | Self::BashEnv => "bash",
            Self::Zshenv => "zsh",
        }
    }

    /// A script, started by what the agent's settings say.
    pub(crate) fn command(self, scratch: &Scratch, script: &str) -> Command {
        if let Self::Prefix = self {
            let settings: Value = serde_json::from_str(&scratch.read(CLAUDE_SETTINGS)).unwrap();
            let prefix = settings["env"]["CLAUDE_CODE_SHELL_PREFIX"]
                .as_str()
                .unwrap();
            let mut command = scratch.command(prefix);
            command.env("SHELL", self.shell()).arg(script);
            return command;
        }
        let config: Value = toml_edit::de::from_str(&scratch.read(CODEX_CONFIG)).unwrap();
        let mut command = scratch.command(self.shell());
        for (name, value) in config["shell_environment_policy"]["set"]
            .as_object()
            .unwrap()
        {
            command.env(name, value.as_str().unwrap());
        }
        command.args(["-c", script]);
        command
    }
}
