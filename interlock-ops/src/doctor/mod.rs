//! Proves that protection is on, by trying the command line that is really installed.

pub mod codex;
mod hooks;
mod probe;

use std::path::{Path, PathBuf};
use std::time::Duration;

use interlock_host::home::Home;
use interlock_store::ledger::{Integrity, Key, Reader};
use interlock_broker::server::{Client, Message};
use interlock_broker::{policy_file, project, sandbox};
use interlock_engine::{Outcome, Request, decide};
use interlock_ir::{AGENT, Operation, Policy, named_enum};
use serde::Serialize;

use crate::Site;
use interlock_agents::Agent;
use crate::install;
use interlock_host::layers::{self, Layers};

/// The session of the probes in the ledger. They are no work of an agent's.
pub const SESSION: &str = "interlock-doctor";
const PATIENCE: Duration = Duration::from_secs(15);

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

/// What to check, where it is neither the usual nor what the installed hooks name.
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
    let mut doctor = Doctor {
        site: &site,
        root: project::root(&site.cwd),
        checks: Vec::new(),
    };
    let hooked = Agent::INSTALLABLE
        .into_iter()
        .filter(|agent| doctor.agent(*agent))
        .count();
    if hooked == 0 {
        let has_agent = Agent::INSTALLABLE
            .into_iter()
            .any(|agent| install::is_present(agent, home));
        let fix = if has_agent {
            "interlock setup"
        } else {
            "interlock install-hook --for AGENT, as none was found here"
        };
        doctor.flag(Health::Unprotected, "hooks", "no agent has the hook", fix);
    }
    let installed = install::commands(home);
    let or_pinned =
        |given: &Option<PathBuf>, flag| given.clone().or_else(|| install::pinned(&installed, flag));
    let targets = &mut Targets {
        policy: or_pinned(&targets.policy, "--policy"),
        ..targets.clone()
    };
    if targets.receipts.is_none() && targets.integrity.is_none() {
        (targets.receipts, targets.key) = (
            install::pinned(&installed, "--receipts"),
            or_pinned(&targets.key, "--key-file"),
        );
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
    checks
        .iter()
        .map(|check| check.health)
        .max()
        .unwrap_or(Health::Unprotected)
}

impl Doctor<'_> {
    fn well(&mut self, name: &str, detail: impl Into<String>) {
        self.checks.push(Check {
            name: name.into(),
            health: Health::Enforced,
            detail: detail.into(),
            fix: None,
        });
    }

    fn flag(
        &mut self,
        health: Health,
        name: &str,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.checks.push(Check {
            name: name.into(),
            health,
            detail: detail.into(),
            fix: Some(fix.into()),
        });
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
                    format!(
                        "`{}` is in force, with {} rules",
                        layer.policy.id(),
                        layer.policy.rules().len()
                    ),
                ),
            }
        }
        for (detail, fix) in layers
            .unsettled
            .iter()
            .filter_map(|overlay| overlay.problem())
        {
            self.flag(Health::Degraded, "project policy", detail, fix);
        }
        let own_policy = project::find_source(&self.site.cwd)
            .map(|source| source.with_file_name(project::POLICY));
        if let Some(detail) = own_policy.ok().as_deref().and_then(policy_file::uncompiled) {
            self.flag(
                Health::Degraded,
                "project policy",
                detail,
                "interlock compile && interlock trust add",
            );
        }
        for pause in &layers.pauses {
            self.flag(
                Health::Degraded,
                "pause",
                format!(
                    "{} paused `{}` of {} until {:.0}",
                    pause.by,
                    pause.rule,
                    pause.policy(),
                    pause.until
                ),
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
        let is_there = path.exists() || interlock_store::ledger::head_path(&path).exists();
        let read = || {
            let mut reader = Reader::new(&path, Some(Key::read(&key)?));
            reader
                .advance(|_, _, _| ())
                .map(|integrity| (integrity, reader.pending_losses))
        };
        let set_aside = format!(
            "keep {} and its head as evidence, and move them away to start afresh",
            path.display()
        );
        match targets
            .integrity
            .clone()
            .map_or_else(read, |known| Ok((known, 0)))
        {
            _ if !is_there && targets.receipts.is_none() && key.exists() => {
                self.well("ledger", "it has no record yet")
            }
            _ if !is_there && targets.receipts.is_none() => self.flag(
                Health::Degraded,
                "ledger",
                "there is no key, so the hook records nothing",
                "interlock setup",
            ),
            Ok((Integrity::Broken { why }, _)) => self.flag(
                Health::Unprotected,
                "ledger",
                format!("the chain is broken: {why}"),
                set_aside,
            ),
            Ok((_, lost @ 1..)) => self.flag(
                Health::Degraded,
                "ledger",
                format!("{lost} records could not be written"),
                "make room on its disk",
            ),
            Ok((Integrity::Intact { last, .. }, _)) => {
                self.well("ledger", format!("the chain is intact up to record {last}"))
            }
            Ok((Integrity::Unverified, _)) => self.flag(
                Health::Degraded,
                "ledger",
                "the chain has not been verified",
                "interlock report",
            ),
            Err(error) => self.flag(
                Health::Unprotected,
                "ledger",
                error.to_string(),
                format!("restore the file, or {set_aside}"),
            ),
        }
    }

    fn server(&mut self, targets: &Targets) {
        let Some(socket) = targets
            .sidecar
            .clone()
            .or(Some(self.site.home.socket()).filter(|socket| socket.exists()))
        else {
            return self.well("server", "none is running, and the hook needs none");
        };
        match Client::connect(&socket, Some(PATIENCE))
            .and_then(|mut client| client.ask(&Message::Stats))
        {
            Ok(stats) => match stats["policy_error"].as_str() {
                Some(error) => self.flag(
                    Health::Degraded,
                    "server",
                    format!("it is keeping its last good policy: {error}"),
                    "mend that file",
                ),
                None => self.well("server", format!("{} answers", socket.display())),
            },
            Err(error) if targets.sidecar.is_some() => self.flag(
                Health::Unprotected,
                "server",
                error.to_string(),
                "interlock serve",
            ),
            Err(_) => self.well("server", "none is running, and the hook needs none"),
        }
    }
}

fn stops_ordinary_work(policy: &Policy) -> Option<&'static str> {
    let ordinary = [
        (Operation::Read, "repo://README.md", "ordinary reads"),
        (Operation::Execute, "exec://ls/", "ordinary commands"),
    ];
    let is_stopped = |operation, uri| {
        decide(policy, &Request::new(AGENT, operation, uri)).outcome != Outcome::Allow
    };
    ordinary
        .into_iter()
        .find_map(|(operation, uri, what)| is_stopped(operation, uri).then_some(what))
}
