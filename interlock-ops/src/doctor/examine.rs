//! Runs every check.

use std::path::PathBuf;

use interlock_broker::server::Client;
use interlock_host::git::Repo;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::places::Location;
use interlock_host::settings::Settings;
use interlock_sandbox::{NoSupervisor, SUPERVISOR_ADDS};
use interlock_store::ledger::Integrity;

use super::check::{Check, Health, TIMEOUT, overall};
use super::{export, hooks, ledger, policies, space, stores};

/// What the caller knows beyond the settings.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The socket of a server that must be running.
    pub sidecar: Option<PathBuf>,
    /// What is known of the ledger already, which spares reading it.
    pub integrity: Option<Integrity>,
}

/// Runs every check for this folder.
pub fn examine(settings: &Settings, cwd: &RealPath, options: &Options) -> Vec<Check> {
    let location = Location::new(&settings.home, cwd.clone(), &[]);
    // The hooks are tried first, so that the ledger is checked with the records of that.
    let hooks = hooks::check(&settings.home, &location);

    let mut grounds = space::check(settings);
    grounds.extend(stores::check(settings));
    grounds.extend(policies::check(settings, &location));
    grounds.push(ledger::check(&settings.ledger, options.integrity.as_ref()));
    grounds.push(server(&settings.home, options));

    let mut checks = Vec::new();
    for mut finding in hooks {
        // A hook denies everything while what it rests on fails, however often it is installed.
        if finding.denies_everything && overall(&grounds) == Health::Unprotected {
            finding.check.fix = Some("mend the other failures, then run this again".into());
        }
        checks.push(finding.check);
    }
    checks.extend(grounds);
    checks.extend(export::check(settings));
    checks.extend(repository(cwd));
    checks.extend([sandbox(), toolchain()]);
    checks
}

fn server(home: &Home, options: &Options) -> Check {
    let socket = options.sidecar.clone().unwrap_or_else(|| home.socket());
    let stats = Client::connect(&socket, Some(TIMEOUT)).and_then(|mut client| client.stats());
    match stats.map(|stats| stats.policy_error) {
        Ok(None) => Check::well("server", format!("{} answers", socket.display())),
        Ok(Some(error)) => Check::degraded(
            "server",
            format!("it is keeping its last good policy: {error}"),
            "mend that file",
        ),
        Err(error) if options.sidecar.is_some() => {
            Check::failed("server", error.to_string(), "interlock serve")
        }
        Err(_) => Check::well("server", "none is running, and the hook needs none"),
    }
}

/// A finding only if the repository around this folder cannot be read.
fn repository(cwd: &RealPath) -> Option<Check> {
    let error = match Repo::discover(cwd) {
        Ok(None) => return None,
        Ok(Some(repo)) => repo.check_readable().err()?,
        Err(error) => error,
    };
    Some(Check::degraded(
        "repository",
        format!("the hook cannot tell what a destructive call here would lose: {error}"),
        "mend what `git status` and `git fsck` report; if they report nothing, upgrade Interlock",
    ))
}

fn sandbox() -> Check {
    match interlock_sandbox::probe() {
        Ok(None) => Check::well(
            "sandbox",
            "this host can confine, so `interlock run` works, with the write supervisor",
        ),
        // `run` tries no command beforehand, and so would choose the supervisor.
        Ok(Some(why @ NoSupervisor::TrialFailed(_))) => Check::new(
            Health::Enforced,
            "sandbox",
            format!(
                "this host can confine, but not with the write supervisor: {why}. {SUPERVISOR_ADDS}"
            ),
            "interlock run --tier mounts",
        ),
        Ok(Some(why)) => Check::well(
            "sandbox",
            format!(
                "this host can confine, so `interlock run` works, with mounts. The write supervisor cannot be used: {why}. {SUPERVISOR_ADDS}"
            ),
        ),
        // The hook does not need the sandbox, so this is worth knowing and is no fault.
        Err(why) => Check::new(
            Health::Enforced,
            "sandbox",
            "`interlock run` will refuse to start here",
            why.to_string(),
        ),
    }
}

fn toolchain() -> Check {
    let detail = match which::which("cargo") {
        Ok(_) => "cargo is there to build policy crates",
        Err(_) => "there is no cargo, which only policy crates need",
    };
    Check::well("toolchain", detail)
}
