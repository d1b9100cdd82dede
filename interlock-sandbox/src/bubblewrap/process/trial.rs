//! Has the write supervisor make one file for a real confined command.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use interlock_host::files::IoContext;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;

use super::program::Bubblewrap;
use super::spawn::spawn_with_only;
use crate::error::{NoSupervisor, SandboxError};
use crate::options::{Network, Options, Purpose, Tier};
use crate::plan::NameRules;
use crate::supervisor::{Assignment, Supervisor};

/// Says why the supervisor does not work, if it does not. It writes only in a temporary folder.
pub(crate) fn try_supervisor(
    bubblewrap: &Bubblewrap,
) -> Result<Option<NoSupervisor>, SandboxError> {
    let scratch = tempfile::tempdir().doing("make", "a temporary folder")?;
    let dir = RealPath::resolve_from_cwd(scratch.path())?;
    let root = dir.child("project");
    std::fs::create_dir(&root).doing("make", &root)?;
    let file = root.join("made");
    let options = Options {
        root,
        actor: interlock_ir::AGENT.into(),
        home: Home::at(&dir.child("home"))?,
        purpose: Purpose::ScratchCheckout,
        tier: Tier::Supervisor,
        network: Network::Host,
        writable: Vec::new(),
        policy_files: Vec::new(),
        secret_files: Vec::new(),
        ceiling: None,
        passed_files: Vec::new(),
        agents: Vec::new(),
    };
    let rules = NameRules::new(&[], &options)?;
    let assignment = Assignment {
        checks_commands: true,
        judge: Arc::new(Mutex::new(Box::new(rules.clone()))),
        gateway: None,
        rules,
        substitutions: Vec::new(),
        kept: Vec::new(),
        stops: Default::default(),
    };
    let mut command = bubblewrap.isolated();
    command.args(["/bin/sh", "-c", ": > \"$0\""]).arg(&file);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let started = Supervisor::start(assignment, move || spawn_with_only(command, Vec::new()));
    let complaint = match started.and_then(|(child, _supervisor)| child.wait_with_output()) {
        Ok(_) if file.exists() => return Ok(None),
        Ok(done) => String::from_utf8_lossy(&done.stderr).trim().into(),
        Err(error) => error.to_string(),
    };
    Ok(Some(NoSupervisor::TrialFailed(complaint)))
}
