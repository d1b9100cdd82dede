//! `interlock run`

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use anyhow::Result;
use interlock_broker::credentials::Credentials;
use interlock_broker::proposal::Verifier;
use interlock_broker::session::{Run, SessionError, Setup, WhyMounts};
use interlock_host::paths::PathKind;
use interlock_ops::sidecar::Sidecar;
use interlock_sandbox::{
    Access, Confinement, Coverage, Enforcement, Mechanism, MountTable, Network, Purpose,
    RootSealing, SUPERVISOR_ADDS,
};
use serde_json::json;

use super::confine::ConfineArgs;
use super::shared::LedgerArgs;
use crate::exit::{Exit, ResultExt};
use crate::ui;

/// About how many mounts bubblewrap makes in its first second.
const MOUNTS_IN_A_SECOND: usize = 600;

/// Run a command, or an agent, with the kernel holding the policy
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits with the command's code, or 1 if it could not be confined or protection was lost.

Example:
  interlock run --plan
  interlock run --verifier 'tests:passed=tar tf \"$INTERLOCK_CANDIDATE\"' -- claude"
)]
pub(crate) struct Args {
    /// The program and its arguments
    #[arg(required_unless_present = "plan", trailing_var_arg = true)]
    command: Vec<OsString>,
    /// Say what would hold each rule, and run nothing
    #[arg(long)]
    plan: bool,
    /// Write the plan as JSON
    #[arg(long, requires = "plan")]
    json: bool,
    /// A shell command that makes an envelope for a proposed $INTERLOCK_CANDIDATE by exiting 0
    #[arg(long, value_name = "SCHEMA:STATUS=COMMAND")]
    verifier: Vec<Verifier>,
    /// With mounts, protect a published file at the top of the work tree, where nothing can then be added or renamed
    #[arg(long)]
    seal_root: bool,
    /// The run that signed envelopes must name [default: random, and in $INTERLOCK_RUN_ID inside]
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    #[command(flatten)]
    confine: ConfineArgs,
    #[command(flatten)]
    ledger: LedgerArgs,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let settings = self.ledger.settings()?;
        let sealing = if self.seal_root {
            RootSealing::Allowed
        } else {
            RootSealing::Refused
        };
        let setup = self.confine.setup(
            &settings,
            Purpose::Run(sealing),
            self.verifier.clone(),
            &self.command,
        )?;
        for file in setup.loosened_policies() {
            note!(
                "{} permits more than the version that you trusted, which applies too until `interlock trust add`",
                ui::short(&file).display()
            );
        }
        if self.plan {
            return self.show_plan(&setup);
        }
        if let Some(why) = setup.why_mounts()
            && !matches!(why, WhyMounts::Asked)
        {
            note!("mounts hold the rules, because {why}. {SUPERVISOR_ADDS}");
        }
        if let (None, Some(agent)) = (setup.why_mounts(), setup.sandboxed_agent()) {
            note!(
                "{}'s own sandbox seems to be on, and its commands cannot write under the supervisor; {}, or leave out `--tier`",
                agent.title,
                agent.off_switch
            );
        }
        for loan in setup
            .credentials()
            .lent
            .iter()
            .filter(|loan| loan.hosts.is_empty())
        {
            note!(
                "{0} is lent to no host over TLS, so the command has a stand-in that works nowhere. `--pass-env {0}` gives it the real value",
                loan.variable
            );
        }
        let signer = self.confine.signer()?;
        let spinner = ui::spinner("preparing the sandbox");
        let run = Run::prepare(setup, self.command).exit_no_if(SessionError::is_refusal)?;
        // This ends the spinner's thread, as starting requires.
        drop(spinner);
        if ui::is_interactive() {
            let Mechanism::Bubblewrap(table) = run.confinement().mechanism();
            forewarn(table);
        }
        let hook_server = Arc::new(Sidecar::for_run(settings));
        let supervision = run.supervision();
        let ended = run.start(self.run_id, signer, hook_server);
        for text in supervision.take_for_user() {
            note!("{text}");
        }
        ended.map(Exit).exit_no_if(SessionError::is_refusal)
    }

    fn show_plan(&self, setup: &Setup) -> Result<Exit> {
        let spinner = ui::spinner("planning");
        let confinement = setup.plan().exit_no_if(SessionError::is_refusal)?;
        let rules = setup.coverage();
        let secrets = setup.secrets_in_git()?;
        let host_problem = setup.probe().err();
        drop(spinner);
        if self.json {
            ui::json(&json!({
                "rules": rules,
                "secrets_in_git": secrets,
                "host_problem": host_problem.as_ref().map(ToString::to_string),
                "why_mounts": setup.why_mounts().map(ToString::to_string),
                "why_brokered": setup.why_brokered().as_ref().map(ToString::to_string),
                "secrets": setup.credentials(),
                "plan": confinement.mechanism(),
                "paths": BTreeMap::from_iter(confinement.held_paths()?.iter().map(|(path, access)| (path.to_string_lossy(), access))),
            }));
            return Ok(Exit::yes_if(host_problem.is_none()));
        }
        match setup.why_mounts() {
            None => say!(
                ui::BOLD,
                "Tier",
                "supervisor: each change is judged when it is made"
            ),
            Some(why) => say!(ui::BOLD, "Tier", "mounts, because {why}. {SUPERVISOR_ADDS}"),
        }
        match (setup.why_brokered(), confinement.network()) {
            (Some(why), _) => say!(
                ui::BOLD,
                "Network",
                "its own, whose connections the broker makes, because {why}"
            ),
            (None, Network::Off) => say!(ui::BOLD, "Network", "off"),
            (None, _) => say!(
                ui::BOLD,
                "Network",
                "the host's, since no policy has a rule about hosts"
            ),
        }
        say!();
        print_rules(&rules);
        print_secrets(setup.credentials());
        print_paths(&confinement)?;
        if !secrets.is_empty() {
            say!();
            say!(
                ui::WARN,
                "Git still has a copy of these secrets,",
                "which the agent can read from it:"
            );
            for path in &secrets {
                say!("  {path}");
            }
        }
        match host_problem {
            Some(problem) => Err(Exit::NO.because_of(problem)),
            None => Ok(Exit::YES),
        }
    }
}

/// Tells a person of the costs of these mounts that would otherwise come as a surprise.
fn forewarn(table: &MountTable) {
    for dir in table.sealed() {
        let holds_writable_files = table.mounts().iter().any(|(path, mount)| {
            path.parent() == Some(dir)
                && mount.access == Access::Writable
                && mount.kind == PathKind::File
        });
        if holds_writable_files {
            note!(
                "{} is sealed for a protected file: the others there can be written, but not made, removed or replaced",
                ui::short(dir).display()
            );
        }
    }
    // The command gets the terminal as soon as the mounts are made, so no spinner could be cleared in time.
    let count = table.mounts().len();
    if count >= MOUNTS_IN_A_SECOND {
        note!("making {count} mounts, which takes a while");
    }
}

fn print_rules(rules: &[Coverage<'_>]) {
    for of_policy in rules.chunk_by(|a, b| a.policy == b.policy) {
        say!(ui::BOLD, of_policy[0].policy);
        for rule in of_policy {
            let (style, label) = match rule.enforcement {
                Enforcement::Kernel => (ui::GOOD, "kernel"),
                Enforcement::Broker => (ui::GOOD, "broker"),
                Enforcement::Supervised => (ui::WARN, "supervised"),
                Enforcement::ExistingFiles => (ui::WARN, "existing files"),
                Enforcement::HookAndGate => (ui::WARN, "hook and gate"),
                Enforcement::HookAlone => (ui::WARN, "hook alone"),
                Enforcement::Permits => (ui::DIM, "permits"),
            };
            say!(
                style,
                &format!("  {label:<14}"),
                "{}: {}",
                rule.rule,
                rule.detail
            );
        }
        say!();
    }
}

fn print_secrets(credentials: &Credentials) {
    let mut rows = Vec::from_iter(
        credentials
            .withheld
            .iter()
            .map(|name| ("withheld", name.clone())),
    );
    for loan in &credentials.lent {
        let hosts = Vec::from_iter(loan.hosts.iter().map(ToString::to_string));
        let hosts = if hosts.is_empty() {
            "no host".into()
        } else {
            hosts.join(", ")
        };
        rows.push(("lent", format!("{}, to {hosts}", loan.variable)));
    }
    rows.extend(
        credentials
            .passed
            .iter()
            .map(|name| ("passed through", name.clone())),
    );
    rows.extend(
        credentials
            .cleaned
            .iter()
            .map(|file| ("withheld from", ui::short(file).display().to_string())),
    );
    if rows.is_empty() {
        return;
    }
    say!(
        ui::BOLD,
        "Secrets",
        "(`--pass-env NAME` lets a variable through)"
    );
    for (label, text) in rows {
        say!(ui::DIM, &format!("  {label:<14}"), "{text}");
    }
    say!();
}

fn print_paths(confinement: &Confinement) -> Result<()> {
    let Mechanism::Bubblewrap(table) = confinement.mechanism();
    say!(
        ui::BOLD,
        "Paths",
        "(all else is read-only, and the temporary folders are private)"
    );
    let stand_ins = table.stand_ins();
    let mut paths = confinement.held_paths()?;
    for passed in table.passed() {
        if !table.mounts().contains_key(passed) {
            paths.push((passed.to_path_buf(), Access::ReadOnly));
        }
    }
    for (path, access) in paths {
        let label = match access {
            _ if stand_ins.iter().any(|file| ***file == path) => "stand-in",
            _ if table.passed().iter().any(|file| **file == path) => "passed through",
            _ if table.sealed().iter().any(|dir| **dir == path) => "sealed",
            Access::Writable => "writable",
            Access::ReadOnly => "read-only",
            Access::Hidden => "hidden",
        };
        say!(
            ui::DIM,
            &format!("  {label:<14}"),
            "{}",
            ui::short(&path).display()
        );
    }
    Ok(())
}
