//! Whether an agent's settings make it run the hook.

use std::path::PathBuf;
use std::process::Command;

use interlock_host::sys;
use serde_json::Value;

use super::{Doctor, Health, codex};
use interlock_agents::Agent;
use crate::install::{self, HookCommand, Registered, Scope};

const DISABLED_BY_NAME: &str = "hooksConfig.disabled";

/// One settings file, with our hooks in it.
struct File {
    scope: Scope,
    path: PathBuf,
    settings: Value,
    hooks: Vec<Registered>,
}

impl File {
    fn needs_trust(&self, agent: Agent) -> bool {
        agent == Agent::Codex && self.scope != Scope::Managed && !self.hooks.is_empty()
    }

    /// The command that installs the hook anew, with the same policy and ledger.
    fn reinstall(&self, agent: Agent) -> String {
        let mut words = [
            "interlock",
            "install-hook",
            "--for",
            agent.name(),
            "--scope",
            self.scope.name(),
        ]
        .to_vec();
        let installed = self
            .hooks
            .first()
            .and_then(|hook| HookCommand::parse(&hook.command));
        for flag in ["--policy", "--receipts", "--key-file"] {
            words.extend(
                installed
                    .iter()
                    .filter_map(|command| command.option(flag))
                    .flat_map(|path| [flag, path]),
            );
        }
        install::quoted(&words)
    }
}

impl Doctor<'_> {
    /// Says whether the agent has the hook anywhere.
    pub(super) fn agent(&mut self, agent: Agent) -> bool {
        let files = self.settings_of(agent);
        if files.iter().all(|file| file.hooks.is_empty()) {
            if install::state_folder(agent, &self.site.home).is_dir() {
                let fix = format!("interlock install-hook --for {agent}");
                self.flag(
                    Health::Degraded,
                    agent.name(),
                    "the agent is here and has no hook",
                    fix,
                );
            }
            return false;
        }
        let is_managed = files
            .iter()
            .any(|file| file.scope == Scope::Managed && !file.hooks.is_empty());
        files
            .iter()
            .for_each(|file| self.events_and_switches(agent, file, is_managed));
        let listed = files
            .iter()
            .any(|file| file.needs_trust(agent))
            .then(|| self.ask_codex())
            .flatten();
        for (file, hook) in files
            .iter()
            .flat_map(|file| file.hooks.iter().map(move |hook| (file, hook)))
        {
            let path = file.path.display();
            let skipped = if file.needs_trust(agent)
                && !codex_trusts(listed.as_deref(), &files, file, hook)
            {
                let why = format!(
                    "Codex has no trust on record for the hook as it stands in {path}, and skips it"
                );
                Some((
                    why,
                    "start Codex, and trust the hook in /hooks, for both events",
                ))
            } else if agent == Agent::Gemini
                && file.scope == Scope::Managed
                && !sys::is_roots_alone(&file.path)
            {
                let why = format!("Gemini CLI skips {path}, since others than root can change it");
                Some((
                    why,
                    "give the file and its folder to root, and run `chmod go-w` on both",
                ))
            } else {
                None
            };
            match self.probe(agent, file.scope, hook) {
                Ok(()) if skipped.is_some() => {}
                Ok(()) => self.well(
                    agent.name(),
                    format!("the hook in {path} passes a harmless call and stops a forbidden one"),
                ),
                Err((health, why)) => self.flag(
                    health,
                    agent.name(),
                    format!("the hook in {path} {why}"),
                    file.reinstall(agent),
                ),
            }
            if let Some((why, fix)) = skipped {
                self.flag(Health::Unprotected, agent.name(), why, fix);
            }
        }
        true
    }

    fn settings_of(&mut self, agent: Agent) -> Vec<File> {
        let mut files = Vec::new();
        for (scope, path) in install::all_settings_files(agent, &self.site.home, self.root) {
            match install::read_as(agent, &path) {
                Ok(settings) => files.push(File {
                    scope,
                    path,
                    hooks: install::registered(agent, &settings),
                    settings,
                }),
                Err(error) => {
                    let fix = "mend that file; the agent may be ignoring all of it";
                    self.flag(Health::Degraded, agent.name(), error.to_string(), fix);
                }
            }
        }
        files
    }

    fn events_and_switches(&mut self, agent: Agent, file: &File, is_managed: bool) {
        let (path, missing) = (
            file.path.display(),
            install::missing_events(agent, &file.settings),
        );
        if !missing.is_empty() && !file.hooks.is_empty() {
            let detail = format!(
                "the hook in {path} is not registered for {}",
                missing.join(", ")
            );
            self.flag(
                Health::Degraded,
                agent.name(),
                detail,
                file.reinstall(agent),
            );
        }
        // Gemini joins the lists of disabled hooks from all scopes, so that one reaches a managed hook too.
        let reaches = |switch: &&str| {
            !is_managed || file.scope == Scope::Managed || *switch == DISABLED_BY_NAME
        };
        if let Some(switch) = off_switch(&file.settings, is_managed).filter(reaches) {
            let detail = format!("`{switch}` in {path} turns the hook off");
            self.flag(
                Health::Unprotected,
                agent.name(),
                detail,
                "remove that setting",
            );
        }
    }

    fn ask_codex(&self) -> Option<Vec<Value>> {
        let program = which::which("codex")
            .ok()
            .filter(|program| !self.is_in_project(program))?;
        codex::hooks(&mut Command::new(program), &self.site.cwd)
    }
}

/// Goes by what Codex has `listed`, or else by whether any trust is on record.
fn codex_trusts(listed: Option<&[Value]>, files: &[File], file: &File, hook: &Registered) -> bool {
    let Some(listed) = listed else {
        let key = format!(
            "{}:pre_tool_use:{}:{}",
            file.path.display(),
            hook.position.0,
            hook.position.1
        );
        let mut states = files
            .iter()
            .map(|file| &file.settings["hooks"]["state"][&key]);
        return states.any(|state| state["trusted_hash"].is_string() && state["enabled"] != false);
    };
    let mut ours = listed
        .iter()
        .filter(|entry| entry["command"] == hook.command)
        .peekable();
    ours.peek().is_some()
        && ours.all(|entry| entry["trustStatus"] == "trusted" && entry["enabled"] != false)
}

/// The setting that keeps the agent from running the hook.
fn off_switch(settings: &Value, is_managed: bool) -> Option<&'static str> {
    let is_listed = settings["hooksConfig"]["disabled"]
        .as_array()
        .is_some_and(|names| names.iter().any(|name| name == "interlock"));
    let switches = [
        (DISABLED_BY_NAME, is_listed),
        ("disableAllHooks", settings["disableAllHooks"] == true),
        (
            "allowManagedHooksOnly",
            settings["allowManagedHooksOnly"] == true && !is_managed,
        ),
        (
            "allow_managed_hooks_only",
            settings["allow_managed_hooks_only"] == true && !is_managed,
        ),
        ("features.hooks", settings["features"]["hooks"] == false),
        (
            "hooksConfig.enabled",
            settings["hooksConfig"]["enabled"] == false,
        ),
    ];
    switches
        .into_iter()
        .find_map(|(name, is_on)| is_on.then_some(name))
}
