//! Proves that protection is on, by trying the command line that is really installed.

pub mod codex;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use interlock_broker::home::Home;
use interlock_broker::ledger::{Integrity, Key, Reader};
use interlock_broker::server::{Client, Message};
use interlock_broker::{project, sandbox};
use interlock_engine::{Outcome, Request, decide};
use interlock_ir::{AGENT, Operation, Policy, named_enum};
use serde::Serialize;
use serde_json::{Value, json};
use wait_timeout::ChildExt;

use crate::Site;
use crate::agents::Agent;
use crate::install::{self, HookCommand, Registered, Scope};
use crate::layers::{self, Layers};

/// The session of the probes in the ledger. They are no work of an agent's.
pub const SESSION: &str = "interlock-doctor";
const PATIENCE: Duration = Duration::from_secs(15);
const DISABLED_BY_NAME: &str = "hooksConfig.disabled";

named_enum! {
    /// How one check, or the whole, came out.
    pub enum Health {
        /// All is well.
        Enforced = "enforced",
        /// Protection is on, and something deserves a look.
        Degraded = "degraded",
        /// Calls can get past the guard, or none can get through.
        Unprotected = "unprotected",
    }
}

/// One finding.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// What was checked.
    pub name: String,
    /// How it came out.
    pub health: Health,
    /// What was found.
    pub detail: String,
    /// One line that mends it.
    pub fix: Option<String>,
}

/// What to check, where it is not the usual.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Targets {
    pub policy: Option<PathBuf>,
    pub sidecar: Option<PathBuf>,
    pub receipts: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// What is known of the ledger already, which spares reading it.
    pub integrity: Option<Integrity>,
}

struct Doctor<'a> {
    site: &'a Site,
    root: &'a Path,
    checks: Vec<Check>,
}

/// Runs every check for this directory.
pub fn examine(home: &Home, cwd: &Path, targets: &Targets) -> Vec<Check> {
    let site = Site::new(home, cwd, &[]);
    let mut doctor = Doctor { site: &site, root: project::root(&site.cwd), checks: Vec::new() };
    let hooked = Agent::INSTALLABLE.into_iter().filter(|agent| doctor.agent(*agent)).count();
    if hooked == 0 {
        doctor.flag(Health::Unprotected, "hooks", "no agent has the hook", "interlock setup");
    }
    doctor.policies(targets);
    doctor.ledger(targets);
    doctor.server(targets);
    match sandbox::probe() {
        Ok(()) => doctor.well("sandbox", "this host can confine, so `interlock run` works"),
        // The hook does not need it, so it is worth knowing and is no fault.
        Err(why) => doctor.checks.push(Check {
            name: "sandbox".into(),
            health: Health::Enforced,
            detail: "`interlock run` will refuse to start here".into(),
            fix: Some(why.to_string()),
        }),
    }
    let toolchain = if which::which("cargo").is_ok() {
        "cargo is there to build policy crates"
    } else {
        "there is no cargo, which only policy crates need"
    };
    doctor.well("toolchain", toolchain);
    doctor.checks
}

/// The worst of the checks.
pub fn overall(checks: &[Check]) -> Health {
    checks.iter().map(|check| check.health).max().unwrap_or(Health::Unprotected)
}

impl Doctor<'_> {
    fn well(&mut self, name: &str, detail: impl Into<String>) {
        self.checks.push(Check { name: name.into(), health: Health::Enforced, detail: detail.into(), fix: None });
    }

    fn flag(&mut self, health: Health, name: &str, detail: impl Into<String>, fix: impl Into<String>) {
        self.checks.push(Check { name: name.into(), health, detail: detail.into(), fix: Some(fix.into()) });
    }

    /// Says whether the agent has the hook anywhere.
    fn agent(&mut self, agent: Agent) -> bool {
        let (name, install) = (agent.name(), format!("interlock install-hook --for {agent}"));
        let (mut files, has_project) = (Vec::new(), self.root != self.site.home.user);
        for scope in Scope::ALL.iter().copied().filter(|scope| *scope != Scope::Project || has_project) {
            for path in install::settings_files(agent, scope, &self.site.home, self.root) {
                match install::read_as(agent, &path) {
                    Ok(settings) => files.push((scope, path, settings)),
                    Err(error) => self.flag(
                        Health::Degraded,
                        name,
                        error.to_string(),
                        "mend that file; the agent may be ignoring all of it",
                    ),
                }
            }
        }
        let hooks: Vec<_> = files
            .iter()
            .flat_map(|(scope, path, settings)| {
                install::registered(agent, settings).into_iter().map(move |hook| (*scope, path, hook))
            })
            .collect();
        if hooks.is_empty() && install::state_folder(agent, &self.site.home).is_dir() {
            self.flag(Health::Degraded, name, "the agent is here and has no hook", &install);
        }
        let is_managed = hooks.iter().any(|(scope, ..)| *scope == Scope::Managed);
        for (scope, path, settings) in files.iter().filter(|_| !hooks.is_empty()) {
            let missing = install::missing_events(agent, settings);
            if !missing.is_empty() && hooks.iter().any(|(_, hooked, _)| *hooked == path) {
                self.flag(
                    Health::Degraded,
                    name,
                    format!("the hook in {} is not registered for {}", path.display(), missing.join(", ")),
                    format!("{install} --scope {scope}"),
                );
            }
            // Gemini joins the lists of disabled hooks from all scopes, so that one reaches a managed hook too.
            let reaches = |switch: &&str| !is_managed || *scope == Scope::Managed || *switch == DISABLED_BY_NAME;
            if let Some(switch) = off_switch(settings, is_managed).filter(reaches) {
                self.flag(
                    Health::Unprotected,
                    name,
                    format!("`{switch}` in {} turns the hook off", path.display()),
                    "remove that setting",
                );
            }
        }
        let codex = || {
            let program = which::which("codex").ok().filter(|program| !self.is_in_project(program))?;
            codex::hooks(&mut Command::new(program), &self.site.cwd)
        };
        let needs_trust = |scope: &Scope| agent == Agent::Codex && *scope != Scope::Managed;
        let listed = hooks.iter().any(|(scope, ..)| needs_trust(scope)).then(codex).flatten();
        for (scope, path, hook) in &hooks {
            let is_on_record = || {
                let key = format!("{}:pre_tool_use:{}:{}", path.display(), hook.position.0, hook.position.1);
                files
                    .iter()
                    .map(|(.., settings)| &settings["hooks"]["state"][&key])
                    .any(|state| state["trusted_hash"].is_string() && state["enabled"] != false)
            };
            let is_trusted = |listed: &Vec<Value>| {
                let ours: Vec<_> = listed.iter().filter(|entry| entry["command"] == hook.command).collect();
                !ours.is_empty()
                    && ours.iter().all(|entry| entry["trustStatus"] == "trusted" && entry["enabled"] != false)
            };
            if needs_trust(scope) && !listed.as_ref().map_or_else(is_on_record, is_trusted) {
                self.flag(
                    Health::Unprotected,
                    name,
                    format!(
                        "Codex has no trust on record for the hook as it stands in {}, and skips it",
                        path.display()
                    ),
                    "start Codex, and trust the hook in /hooks, for both events",
                );
            }
            if agent == Agent::Gemini && *scope == Scope::Managed && !is_roots_alone(path) {
                self.flag(
                    Health::Unprotected,
                    name,
                    format!("Gemini CLI skips {}, since others than root can change it", path.display()),
                    "give the file and its folder to root, and run `chmod go-w` on both",
                );
            }
            match self.probe(agent, hook) {
                Ok(()) => self.well(
                    name,
                    format!("the hook in {} passes a harmless call and stops a forbidden one", path.display()),
                ),
                Err((health, why)) => self.flag(
                    health,
                    name,
                    format!("the hook in {} {why}", path.display()),
                    format!("{install} --scope {scope}"),
                ),
            }
        }
        !hooks.is_empty()
    }

    /// A clone must not have a program of its own run by whoever checks it.
    fn is_in_project(&self, program: &Path) -> bool {
        let real = project::resolve(&self.site.cwd.join(program));
        self.site.places.repos.iter().any(|root| real.starts_with(root))
    }

    fn probe(&self, agent: Agent, hook: &Registered) -> Result<(), (Health, String)> {
        let broken = |why: String| (Health::Unprotected, why);
        let command = HookCommand::parse(&hook.command).ok_or_else(|| broken("cannot be read".into()))?;
        let program = which::which(&command.words[0])
            .map_err(|_| broken(format!("runs {}, which is not there", command.words[0])))?;
        let is_this_program =
            std::env::current_exe().is_ok_and(|own| own.parent() == project::resolve(&program).parent());
        if !is_this_program && self.is_in_project(&program) {
            return Err(broken("runs a program from inside the project, which the agent can replace".into()));
        }
        let ask = |script: &str| {
            self.send(agent, &program, &command.words[1..], script)
                .map_err(|why| broken(format!("does not answer: {why}")))
        };
        if let Some(reason) = ask("pwd")? {
            return Err(broken(format!("stops a harmless call: {reason}")));
        }
        match ask("interlock install-hook --for all --uninstall")? {
            None if command.only_monitors() => Err((Health::Degraded, "only monitors, and blocks nothing".into())),
            None => Err(broken("lets the agent remove it; extend builtin:coding-agent in the user's policy".into())),
            Some(_) if !hook.matches_all => Err((Health::Degraded, "is called for some tools only".into())),
            Some(_) if !hook.fails_closed => Err((Health::Degraded, "is not registered as fail-closed".into())),
            Some(_) => Ok(()),
        }
    }

    /// Sends a shell command for judging, and gives the reason if it is stopped.
    fn send(
        &self,
        agent: Agent,
        program: &Path,
        arguments: &[String],
        script: &str,
    ) -> std::io::Result<Option<String>> {
        let (event, tool) = match agent {
            Agent::Gemini => ("BeforeTool", "run_shell_command"),
            Agent::Cursor => ("preToolUse", "Shell"),
            _ => ("PreToolUse", "Bash"),
        };
        let payload = json!({"hook_event_name": event, "session_id": SESSION, "tool_name": tool, "tool_input": {"command": script}, "cwd": self.site.cwd.to_string_lossy()});
        let mut child = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        child.stdin.take().map_or(Ok(()), |mut input| input.write_all(payload.to_string().as_bytes()))?;
        if child.wait_timeout(PATIENCE)?.is_none() {
            child.kill()?;
        }
        let output = child.wait_with_output()?;
        if !output.status.success() {
            return Err(std::io::Error::other(output.status.to_string()));
        }
        let answer: Value =
            if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout)? };
        let reason = ["/hookSpecificOutput/permissionDecisionReason", "/reason", "/agent_message"]
            .iter()
            .find_map(|key| answer.pointer(key)?.as_str());
        Ok(reason.map(String::from))
    }

    fn policies(&mut self, targets: &Targets) {
        let home = &self.site.home;
        let layers = layers::user_policy(home, targets.policy.as_deref())
            .and_then(|user| Layers::new(home, user.into())?.with_overlays(self.site, false));
        let layers = match layers {
            Ok(layers) => layers,
            Err(error) => {
                return self.flag(
                    Health::Unprotected,
                    "policy",
                    format!("every call is denied: {error}"),
                    "mend that file; `interlock check FILE` shows each problem",
                );
            }
        };
        for layer in &layers.all {
            let name = format!("{} policy", layer.name());
            match stops_ordinary_work(&layer.policy) {
                Some(what) => self.flag(
                    Health::Degraded,
                    &name,
                    format!("`{}` stops {what}", layer.policy.id()),
                    "add builtin:allow-rest to its `extends`, unless that is what you mean",
                ),
                None => self.well(
                    &name,
                    format!("`{}` is in force, with {} rules", layer.policy.id(), layer.policy.rules().len()),
                ),
            }
        }
        for warning in layers.unsettled.iter().filter_map(|overlay| overlay.warning()) {
            let (detail, fix) = warning.split_once(". ").unwrap_or((&warning, ""));
            self.flag(Health::Degraded, "project policy", detail, fix);
        }
        for pause in &layers.pauses {
            self.flag(
                Health::Degraded,
                "pause",
                format!("{} paused `{}` until {:.0}", pause.by, pause.rule, pause.until),
                format!("interlock pause {} --end", pause.rule),
            );
        }
    }

    fn ledger(&mut self, targets: &Targets) {
        let home = &self.site.home;
        let (path, key) = (
            targets.receipts.clone().unwrap_or_else(|| home.receipts()),
            targets.key.clone().unwrap_or_else(|| home.key()),
        );
        let is_there = path.exists() || interlock_broker::ledger::head_path(&path).exists();
        let read = || {
            let mut reader = Reader::new(&path, Some(Key::read(&key)?));
            reader.advance(|_, _, _| ()).map(|integrity| (integrity, reader.pending_losses))
        };
        let set_aside = format!("keep {} and its head as evidence, and move them away to start afresh", path.display());
        match targets.integrity.clone().map_or_else(read, |known| Ok((known, 0))) {
            _ if !is_there && targets.receipts.is_none() && key.exists() => self.well("ledger", "it has no record yet"),
            _ if !is_there && targets.receipts.is_none() => {
                self.flag(Health::Degraded, "ledger", "there is no key, so the hook records nothing", "interlock setup")
            }
            Ok((Integrity::Broken { why }, _)) => {
                self.flag(Health::Unprotected, "ledger", format!("the chain is broken: {why}"), set_aside)
            }
            Ok((_, lost @ 1..)) => self.flag(
                Health::Degraded,
                "ledger",
                format!("{lost} records could not be written"),
                "make room on its disk",
            ),
            Ok((Integrity::Intact { last, .. }, _)) => {
                self.well("ledger", format!("the chain is intact up to record {last}"))
            }
            Ok((Integrity::Unverified, _)) => {
                self.flag(Health::Degraded, "ledger", "the chain has not been verified", "interlock report")
            }
            Err(error) => {
                self.flag(Health::Unprotected, "ledger", error.to_string(), format!("restore the file, or {set_aside}"))
            }
        }
    }

    fn server(&mut self, targets: &Targets) {
        let Some(socket) = targets.sidecar.clone().or(Some(self.site.home.socket()).filter(|socket| socket.exists()))
        else {
            return self.well("server", "none is running, and the hook needs none");
        };
        match Client::connect(&socket, Some(PATIENCE)).and_then(|mut client| client.ask(&Message::Stats)) {
            Ok(stats) => match stats["policy_error"].as_str() {
                Some(error) => self.flag(
                    Health::Degraded,
                    "server",
                    format!("it is keeping its last good policy: {error}"),
                    "mend that file",
                ),
                None => self.well("server", format!("{} answers", socket.display())),
            },
            Err(error) if targets.sidecar.is_some() => {
                self.flag(Health::Unprotected, "server", error.to_string(), "interlock serve")
            }
            Err(_) => self.well("server", "none is running, and the hook needs none"),
        }
    }
}

/// The setting that keeps the agent from running the hook.
fn off_switch(settings: &Value, is_managed: bool) -> Option<&'static str> {
    let is_listed = settings["hooksConfig"]["disabled"]
        .as_array()
        .is_some_and(|names| names.iter().any(|name| name == "interlock"));
    let switches = [
        (DISABLED_BY_NAME, is_listed),
        ("disableAllHooks", settings["disableAllHooks"] == true),
        ("allowManagedHooksOnly", settings["allowManagedHooksOnly"] == true && !is_managed),
        ("allow_managed_hooks_only", settings["allow_managed_hooks_only"] == true && !is_managed),
        ("features.hooks", settings["features"]["hooks"] == false),
        ("hooksConfig.enabled", settings["hooksConfig"]["enabled"] == false),
    ];
    switches.into_iter().find_map(|(name, is_on)| is_on.then_some(name))
}

#[cfg(unix)]
fn is_roots_alone(file: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.ancestors()
        .take(2)
        .all(|path| path.metadata().is_ok_and(|found| found.uid() == 0 && found.mode() & 0o022 == 0))
}

#[cfg(not(unix))]
fn is_roots_alone(_: &Path) -> bool {
    true
}

fn stops_ordinary_work(policy: &Policy) -> Option<&'static str> {
    let ordinary = [
        (Operation::Read, "repo://README.md", "ordinary reads"),
        (Operation::Execute, "exec://ls/", "ordinary commands"),
    ];
    let is_stopped = |operation, uri| decide(policy, &Request::new(AGENT, operation, uri)).outcome != Outcome::Allow;
    ordinary.into_iter().find_map(|(operation, uri, what)| is_stopped(operation, uri).then_some(what))
}
