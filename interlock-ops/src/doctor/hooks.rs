//! Whether each agent's settings make it run the hook.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::process::Command;

use interlock_agents::{
    Agent, Client, FilterRoute, FoundSwitch, HookTrust, Registration, SettingsScope, SwitchReach,
};
use interlock_host::home::Home;
use interlock_host::places::Location;
use interlock_host::settings::SettingsFile;
use interlock_host::{project, sys};
use serde_json::Value;

use super::check::Check;
use super::filter;
use super::flags::Comparison;
use super::hook_trust::listed_hooks;
use super::probe::{Flaw, is_in_project, probe};
use crate::install::{AgentSettings, Registered, Switch};

/// A check of a hook.
pub(super) struct HookFinding {
    pub check: Check,
    /// Whether it found a hook that stops even a harmless call, for which the cause may lie elsewhere.
    pub denies_everything: bool,
}

impl From<Check> for HookFinding {
    fn from(check: Check) -> Self {
        Self {
            check,
            denies_everything: false,
        }
    }
}

/// One of an agent's settings files.
struct File {
    scope: SettingsScope,
    path: PathBuf,
    settings: AgentSettings,
}

/// One agent, with those of its settings files that can be read.
struct Inspection<'a> {
    home: &'a Home,
    saved: Option<&'a SettingsFile>,
    location: &'a Location,
    agent: Agent,
    client: &'static Client,
    files: Vec<File>,
    /// The hooks that the agent's program lists, once it has been asked.
    listed: OnceCell<Option<Vec<Value>>>,
}

pub(super) fn check(home: &Home, location: &Location) -> Vec<HookFinding> {
    // Settings that cannot be read have a check of their own.
    let saved = SettingsFile::read(home).ok();
    let root = project::root(&location.cwd);
    let mut findings = Vec::new();
    let mut has_any_hook = false;
    for (agent, client) in Agent::clients() {
        let mut files = Vec::new();
        for (scope, path) in client.all_settings_files(home, &root) {
            match AgentSettings::read(client, &path) {
                Ok(settings) => files.push(File {
                    scope,
                    path,
                    settings,
                }),
                Err(error) => {
                    let fix = "mend that file; the agent may be ignoring all of it";
                    findings.push(Check::degraded(agent.name(), error.to_string(), fix).into());
                }
            }
        }
        if files.iter().any(|file| !file.settings.hooks.is_empty()) {
            has_any_hook = true;
            let inspection = Inspection {
                home,
                saved: saved.as_ref(),
                location,
                agent,
                client,
                files,
                listed: OnceCell::new(),
            };
            inspection.run(&mut findings);
        } else if client.state_dir(home).is_dir() {
            let fix = format!("interlock install-hook --for {agent}");
            let check = Check::degraded(agent.name(), "the agent is here and has no hook", fix);
            findings.push(check.into());
        }
    }
    if !has_any_hook {
        let fix = if Agent::clients().any(|(_, client)| client.is_present(home)) {
            "interlock setup"
        } else {
            "no agent was found here; install one, then run `interlock setup`"
        };
        findings.push(Check::failed("hooks", "no agent has the hook", fix).into());
    }
    findings
}

impl Inspection<'_> {
    fn run(&self, findings: &mut Vec<HookFinding>) {
        for file in &self.files {
            findings.extend(self.missing_events(file).map(Into::into));
            findings.extend(self.off_switch(file).map(Into::into));
        }
        findings.extend(self.other_switch().map(Into::into));
        for file in &self.files {
            for hook in &file.settings.hooks {
                self.try_hook(file, hook, findings);
            }
        }
        findings.extend(self.filter().map(Into::into));
    }

    /// The filter is looked for unless every hook only monitors, which is reported already.
    fn filter(&self) -> Option<Check> {
        let mut enforcing = Vec::new();
        for file in &self.files {
            let hooks = file.settings.hooks.iter();
            let hooks = hooks.filter(|hook| !hook.line.has(Switch::Monitor));
            enforcing.extend(hooks.map(|hook| (file, hook)));
        }
        // A project's hook brings no filter, so installing that one again would mend nothing.
        let own = enforcing
            .iter()
            .rfind(|(file, _)| file.scope != SettingsScope::Project);
        let reinstall = match own {
            Some((file, hook)) => self.comparison(file, hook).reinstall(),
            None if enforcing.is_empty() => return None,
            None => format!("interlock install-hook --for {}", self.agent),
        };
        filter::check(self.home, self.location, self.agent, &reinstall)
    }

    fn comparison<'a>(&'a self, file: &File, hook: &'a Registered) -> Comparison<'a> {
        Comparison {
            home: self.home,
            saved: self.saved,
            agent: self.agent,
            scope: file.scope,
            line: &hook.line,
        }
    }

    fn try_hook(&self, file: &File, hook: &Registered, findings: &mut Vec<HookFinding>) {
        let name = self.agent.name();
        let subject = format!("the hook in {}", file.path.display());
        let comparison = self.comparison(file, hook);
        let skipped = self.why_skipped(file, hook);
        match probe(self.location, self.agent, file.scope, hook) {
            Ok(()) if skipped.is_some() => {}
            Ok(()) => {
                let detail = format!("{subject} passes a harmless call and stops a forbidden one");
                findings.push(Check::well(name, detail).into());
            }
            Err(flaw) => {
                let detail = format!("{subject} {flaw}");
                findings.push(HookFinding {
                    check: Check::new(
                        flaw.health(),
                        name,
                        detail,
                        flaw.own_fix().unwrap_or_else(|| comparison.reinstall()),
                    ),
                    denies_everything: matches!(flaw, Flaw::StopsHarmless(_)),
                });
            }
        }
        findings.extend(skipped.map(Into::into));
        // The probe has already reported a project's line that names a file.
        if file.scope != SettingsScope::Project || hook.line.path_flag().is_none() {
            findings.extend(comparison.check(&file.path).map(Into::into));
        }
    }

    fn missing_events(&self, file: &File) -> Option<Check> {
        let hook = file.settings.hooks.first()?;
        let missing = file.settings.missing_events();
        if missing.is_empty() {
            return None;
        }
        let path = file.path.display();
        let detail = format!(
            "the hook in {path} is not registered for {}",
            missing.join(", ")
        );
        let fix = self.comparison(file, hook).reinstall();
        Some(Check::degraded(self.agent.name(), detail, fix))
    }

    fn off_switch(&self, file: &File) -> Option<Check> {
        let switches = self.client.off_switches.iter();
        let mut set = switches.filter(|switch| switch.is_set(&file.settings.content));
        set.find_map(|switch| {
            let found = FoundSwitch {
                path: file.path.clone(),
                name: switch.name,
                reach: switch.reach,
            };
            self.switched_off(&found, file.scope == SettingsScope::Managed)
        })
    }

    fn other_switch(&self) -> Option<Check> {
        let cwd = &self.location.cwd;
        let found = (self.client.other_switch)(self.home, cwd, &project::root(cwd))?;
        self.switched_off(&found, false)
    }

    /// A finding, unless a managed hook is there that the switch does not reach.
    fn switched_off(&self, switch: &FoundSwitch, is_in_managed: bool) -> Option<Check> {
        let is_spared = |file: &File| {
            let is_reached = match switch.reach {
                SwitchReach::SparesManaged => false,
                SwitchReach::ManagedFromManaged => is_in_managed,
                SwitchReach::UnlessPinned => file.settings.content[switch.name] != false,
                SwitchReach::Everything => true,
            };
            file.scope == SettingsScope::Managed && !file.settings.hooks.is_empty() && !is_reached
        };
        if self.files.iter().any(is_spared) {
            return None;
        }
        let path = switch.path.display();
        let detail = format!("`{}` in {path} turns the hook off", switch.name);
        Some(Check::failed(
            self.agent.name(),
            detail,
            "remove that setting",
        ))
    }

    /// A finding, if the agent may not run this hook although it is registered.
    fn why_skipped(&self, file: &File, hook: &Registered) -> Option<Check> {
        let title = self.client.title;
        let path = file.path.display();
        if file.settings.is_altered_plugin {
            return Some(Check::failed(
                self.agent.name(),
                format!("the plug-in {path} has been edited, or is from another release"),
                self.comparison(file, hook).reinstall(),
            ));
        }
        if let Registration::Plugin(plugin) = &self.client.registration {
            let content = |file: &File| (file.path.clone(), file.settings.content.clone());
            let settings: Vec<_> = self.files.iter().map(content).collect();
            let skipped = (plugin.skipped)(file.scope, &file.path, &settings)?;
            let detail = format!("{title} does not load {path}, since {}", skipped.cause);
            return Some(Check::failed(self.agent.name(), detail, skipped.fix));
        }
        if let Some(project) = self.project_with_prefix()
            && hook.shell.is_some()
            && file.scope != SettingsScope::Managed
            && !self
                .files
                .iter()
                .flat_map(|file| &file.settings.hooks)
                .any(|other| other.shell.is_none())
        {
            return Some(Check::failed(
                self.agent.name(),
                format!(
                    "{title} hands the hook in {path} to the shell prefix that {} sets",
                    project.path.display()
                ),
                format!(
                    "remove that setting, or run `interlock install-hook --for {}` to add a hook that needs no shell",
                    self.agent
                ),
            ));
        }
        if file.scope == SettingsScope::Managed {
            let needs_roots_file = self.client.managed.as_ref()?.needs_roots_file;
            if !needs_roots_file || sys::only_root_can_change(&file.path) {
                return None;
            }
            return Some(Check::failed(
                self.agent.name(),
                format!("{title} skips {path}, since others than root can change it"),
                "give the file and its folder to root, and run `chmod go-w` on both",
            ));
        }
        let trust = self.client.trust.as_ref()?;
        if self.is_trusted(trust, file, hook) {
            return None;
        }
        let detail = format!(
            "{title} has no trust on record for the hook as it stands in {path}, and skips it"
        );
        Some(Check::failed(self.agent.name(), detail, trust.advice))
    }

    /// The project's file that names a program to hand each command line to, if there is one.
    fn project_with_prefix(&self) -> Option<&File> {
        let slot = self.client.filter.as_ref()?;
        let FilterRoute::Prefix(prefix) = &slot.route else {
            return None;
        };
        self.files.iter().find(|file| {
            let value = slot.value(&file.settings.content, prefix.variable);
            file.scope == SettingsScope::Project && value.is_some_and(|value| value != "")
        })
    }

    /// Goes by what the agent's program lists, or else by whether any trust is on record.
    fn is_trusted(&self, trust: &HookTrust, file: &File, hook: &Registered) -> bool {
        let listed = self.listed.get_or_init(|| {
            let program = which::which(self.client.program).ok()?;
            if is_in_project(self.location, &program) {
                return None;
            }
            listed_hooks(trust, &mut Command::new(program), &self.location.cwd)
        });
        match listed {
            Some(listed) => (trust.is_listed_as_trusted)(listed, &hook.text),
            None => self.files.iter().any(|holder| {
                (trust.is_on_record)(&holder.settings.content, &file.path, hook.position)
            }),
        }
    }
}
