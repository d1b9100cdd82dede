//! Finds our hooks in an agent's settings.

use std::collections::BTreeSet;
use std::path::Path;

use interlock_agents::{
    Client, Entries, HookShell, JsonSyntax, Plugin, Registration, SettingsScope,
};
use interlock_host::files;
use interlock_host::home::Home;
use serde_json::Value;

use super::error::SettingsError;
use super::line::HookLine;
use super::{handler, json, plugin, toml};

/// One of our hooks, as it is registered.
#[derive(Clone, Debug)]
pub(crate) struct Registered {
    /// Its command line, as it is written.
    pub text: String,
    pub line: HookLine,
    /// The shell that the agent runs it in, if any.
    pub shell: Option<HookShell>,
    /// Its position among the event's groups, and within its group.
    pub position: (usize, usize),
    /// Whether the agent blocks when the hook fails, as far as it can be told to.
    pub fails_closed: bool,
    /// Whether it is called for every tool.
    pub matches_all: bool,
}

impl Registered {
    /// Whether PowerShell can read it. Windows PowerShell has no `||`, and takes a quoted program
    /// for a text.
    pub(crate) fn suits_powershell(&self) -> bool {
        self.shell.is_none()
            || self.text.contains("& ")
            || !self.text.contains("||") && !self.text.starts_with(['"', '\''])
    }
}

/// One of an agent's settings files.
pub(crate) struct AgentSettings {
    client: &'static Client,
    pub content: Value,
    /// Our hooks for the event before a tool runs.
    pub hooks: Vec<Registered>,
    /// Whether it is a plug-in of ours that has been edited, or that another release wrote.
    pub is_altered_plugin: bool,
}

/// A settings file as JSON, whatever its format. One that is not there sets nothing.
///
/// A JSON file must be in this syntax, or with `None` in any that editors accept.
pub(crate) fn read_as_json(
    path: &Path,
    syntax: Option<JsonSyntax>,
) -> Result<Value, SettingsError> {
    let text = files::read_text_if_there(path)?.unwrap_or_default();
    let content = if toml::is_toml(path) {
        toml::to_json(&text)
    } else {
        json::to_json(&text, syntax)
    };
    content.map_err(|cause| SettingsError::Syntax {
        path: path.into(),
        cause,
    })
}

impl AgentSettings {
    /// Reads a file as the agent would.
    pub(crate) fn read(client: &'static Client, path: &Path) -> Result<Self, SettingsError> {
        let mut settings = Self {
            client,
            content: Value::Null,
            hooks: Vec::new(),
            is_altered_plugin: false,
        };
        match &client.registration {
            Registration::Plugin(source) if Plugin::is_source_file(path) => {
                let text = files::read_text_if_there(path)?.unwrap_or_default();
                if let Some(line) = plugin::line_in(&text) {
                    settings.is_altered_plugin = !plugin::is_current(source, &text, &line);
                    settings.hooks.push(Registered {
                        text: line.text(),
                        line,
                        shell: None,
                        position: (0, 0),
                        fails_closed: true,
                        matches_all: true,
                    });
                }
            }
            Registration::Plugin(_) => settings.content = read_as_json(path, Some(client.syntax))?,
            Registration::Entries(entries) => {
                settings.content = read_as_json(path, Some(client.syntax))?;
                settings.hooks = hooks_for(entries, &settings.content, entries.events[0]);
            }
        }
        Ok(settings)
    }

    /// The events for which the file lacks our hook.
    pub(crate) fn missing_events(&self) -> Vec<&'static str> {
        let Registration::Entries(entries) = &self.client.registration else {
            return Vec::new();
        };
        let mut events = entries.events.to_vec();
        events.retain(|event| hooks_for(entries, &self.content, event).is_empty());
        events
    }

    pub(super) fn into_lines(self) -> Vec<HookLine> {
        self.hooks.into_iter().map(|hook| hook.line).collect()
    }
}

fn hooks_for(entries: &Entries, content: &Value, event: &str) -> Vec<Registered> {
    let mut hooks = Vec::new();
    let groups = content["hooks"][event].as_array().into_iter().flatten();
    for (group_index, group) in groups.enumerate() {
        let handlers = match group["hooks"].as_array() {
            Some(handlers) => handlers.as_slice(),
            None => std::slice::from_ref(group),
        };
        for (index, handler) in handlers.iter().enumerate() {
            if let Some((text, line)) = handler::read(&entries.handler, handler) {
                let switch = entries.handler.fail_closed;
                hooks.push(Registered {
                    text,
                    line,
                    shell: handler::shell_of(&entries.handler, handler),
                    position: (group_index, index),
                    fails_closed: switch.is_none_or(|(key, on)| on.matches(&handler[key])),
                    matches_all: matches!(group["matcher"].as_str(), None | Some("" | "*" | ".*")),
                });
            }
        }
    }
    hooks
}

/// Whether an administrator has set Interlock up for every user: with an organisation's files, or a managed hook.
pub fn is_managed(home: &Home) -> bool {
    let has_managed_hook = |client: &'static Client| {
        let files = client.settings_files(SettingsScope::Managed, home, &home.user);
        files.iter().any(|path| has_hook(client, path))
    };
    interlock_host::organisation::dir().is_dir()
        || interlock_agents::Agent::clients().any(|(_, client)| has_managed_hook(client))
}

/// An agent finds no hook in a file that it cannot read.
fn has_hook(client: &'static Client, path: &Path) -> bool {
    AgentSettings::read(client, path).is_ok_and(|file| !file.hooks.is_empty())
}

/// The scopes in which an agent finds the hook.
pub fn installed_scopes(
    client: &'static Client,
    home: &Home,
    root: &Path,
) -> BTreeSet<SettingsScope> {
    let mut scopes = BTreeSet::new();
    for (scope, path) in client.all_settings_files(home, root) {
        if has_hook(client, &path) {
            scopes.insert(scope);
        }
    }
    scopes
}
