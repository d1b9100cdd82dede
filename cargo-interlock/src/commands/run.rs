use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use interlock_broker::proposal::{Reach, Verifier};
use interlock_sandbox::{
    self, Access, Bind, Coverage, Hold, Job, Mount, Plan, SOCKET_VARIABLE, Sandbox,
};
use interlock_broker::server::{self, LivePolicy, Server, Session};
use interlock_host::sys::{UnixListener, UnixStream};
use interlock_broker::{home, project};
use interlock_ops::sidecar::Sidecar;
use serde_json::json;
use tempfile::TempPath;

use super::confine::{ConfineArgs, Confinement};
use super::shared::{LedgerArgs, open_signer};
use crate::exit::Exit;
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
pub struct Args {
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
    /// Protect a published file at the top of the work tree, where nothing can then be added or renamed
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

/// A socket's path must be short, and the home folder's may not be. Memory is quicker than a disk to tidy.
fn socket_path() -> Result<TempPath> {
    const PREFIX: &str = "interlock-run-";
    let is_usable = |folder: &&str| tempfile::tempfile_in(folder).is_ok();
    let folder = Path::new(Some("/dev/shm").filter(is_usable).unwrap_or("/tmp"));
    // A run that was killed has left its socket behind.
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_dead = || {
            UnixStream::connect(entry.path())
                .is_err_and(|why| why.kind() == ErrorKind::ConnectionRefused)
        };
        let is_socket = entry
            .file_type()
            .is_ok_and(|kind| !(kind.is_file() || kind.is_dir() || kind.is_symlink()));
        if is_socket && entry.file_name().to_string_lossy().starts_with(PREFIX) && is_dead() {
            _ = std::fs::remove_file(entry.path());
        }
    }
    Ok(TempPath::try_from_path(
        folder.join(format!("{PREFIX}{}", home::random_hex::<8>()?)),
    )?)
}

/// Runs the job in the server's sandbox, and answers its socket for that long.
fn serve_during(
    job: Job<'_>,
    server: &Server,
    listener: &UnixListener,
    socket: &Path,
) -> Result<u8> {
    let Session { sandbox, .. } = server.session.as_ref().expect("the server has a session");
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| server.listen(listener, || is_over.load(Ordering::Acquire)));
        let code = sandbox.run(job);
        // Nobody is left to wait for a verifier or a generator.
        sandbox.close();
        is_over.store(true, Ordering::Release);
        // One more client wakes the listener, which then lets a publish that is under way finish.
        _ = UnixStream::connect(socket);
        Ok(code?)
    })
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let mut confinement = self.confine.load()?;
        confinement.options.may_seal_root = self.seal_root;
        if self.plan {
            return self.show_plan(&confinement);
        }
        let signer = self.confine.sign.as_deref().map(open_signer).transpose()?;
        let ledger = confinement.open_ledger(&self.ledger)?;
        let spinner = ui::spinner("preparing the sandbox");
        let sandbox = Sandbox::prepare(
            &confinement.policies(),
            &confinement.options,
            &confinement.home,
            Some(&self.command[0]),
        )?;
        self.check_verifiers(&sandbox.plan, &confinement)?;
        drop(spinner);
        if ui::is_interactive() {
            forewarn(&sandbox.plan);
        }
        // Until here Ctrl-C ends this process, which may be walking a large tree.
        sandbox::hold_signals();

        let (socket, socket_inside) = (socket_path()?, sandbox.plan.own_folder().join("socket"));
        let listener = server::bind(&socket)?;
        let run_id = self.run_id.map_or_else(home::random_hex::<8>, Ok)?;
        let here = project::current_dir()?;
        let job = Job {
            command: self.command,
            folder: &here,
            variables: vec![
                (SOCKET_VARIABLE, socket_inside.clone().into()),
                ("INTERLOCK_RUN_ID", run_id.clone().into()),
            ],
            binds: vec![Bind {
                source: socket.to_path_buf(),
                destination: socket_inside,
                access: Access::Writable,
            }],
            output: None,
        };
        let mut server = Server::new(LivePolicy::fixed(confinement.project.policy.into()), ledger);
        let session = Session {
            actor: self.confine.actor,
            reviews: confinement.home.reviews(),
            sandbox,
            verifiers: self.verifier,
            signer,
            run_id,
        };
        server.session = Some(session);
        let sidecar = Sidecar {
            home: confinement.home,
            pins_policy: false,
            controller_id: "interlock".into(),
            folder: here.clone(),
        };
        server.extension = Some(Box::new(sidecar));

        Ok(Exit(serve_during(job, &server, &listener, &socket)?))
    }

    fn check_verifiers(&self, plan: &Plan, confinement: &Confinement) -> Result<()> {
        let reach = Reach::new(plan, &confinement.project.policy);
        Ok(self
            .verifier
            .iter()
            .try_for_each(|verifier| verifier.check_is_out_of_reach(&reach))?)
    }

    fn show_plan(&self, confinement: &Confinement) -> Result<Exit> {
        let Confinement { options, home, .. } = confinement;
        let policies = confinement.policies();
        let spinner = ui::spinner("planning");
        let plan = sandbox::plan_now(&policies, options, home)?;
        self.check_verifiers(&plan, confinement)?;
        let rules = sandbox::coverage(&policies, &options.actor);
        let secrets = sandbox::secrets_in_git(&policies, &options.actor, &options.root)?;
        let host = sandbox::probe().err().map(|error| error.to_string());
        drop(spinner);
        if self.json {
            ui::json(
                &json!({"rules": rules, "secrets_in_git": secrets, "host_problem": host, "plan": plan}),
            );
            return Ok(Exit::yes_if(host.is_none()));
        }
        print_rules(&rules);
        print_mounts(&plan);
        if !secrets.is_empty() {
            say!();
            say!(
                ui::WARN,
                "Git still has a copy of these secrets,",
                "which the agent can read from it:"
            );
            secrets.iter().for_each(|path| say!("  {path}"));
        }
        host.map_or(Ok(Exit::YES), |problem| Err(Exit::NO.because(problem)))
    }
}

fn forewarn(plan: &Plan) {
    let is_writable_file = |mount: &Mount| mount.access == Access::Writable && !mount.is_folder;
    let holds_own_files = |folder: &Path| {
        plan.mounts
            .iter()
            .any(|(path, mount)| path.parent() == Some(folder) && is_writable_file(mount))
    };
    for folder in plan.sealed.iter().filter(|folder| holds_own_files(folder)) {
        let folder = ui::short(folder);
        note!(
            "{} is sealed for a protected file: the others there can be written, but not made, removed or replaced",
            folder.display()
        );
    }
    // The command gets the terminal the moment that they are made, so no spinner could be cleared in time.
    if plan.mounts.len() >= MOUNTS_IN_A_SECOND {
        note!("making {} mounts, which takes a while", plan.mounts.len());
    }
}

fn print_rules(rules: &[Coverage<'_>]) {
    for of_policy in rules.chunk_by(|a, b| a.policy == b.policy) {
        say!(ui::BOLD, of_policy[0].policy);
        for rule in of_policy {
            let (style, label) = match rule.hold {
                Hold::Kernel => (ui::GOOD, "kernel"),
                Hold::Broker => (ui::GOOD, "broker"),
                Hold::ExistingFiles => (ui::WARN, "existing files"),
                Hold::HookAndGate => (ui::WARN, "hook and gate"),
                Hold::Permits => (ui::DIM, "permits"),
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

fn print_mounts(plan: &Plan) {
    say!(
        ui::BOLD,
        "Mounts",
        "(all else is read-only, the temporary folders are private, and the network is {})",
        if plan.has_network { "on" } else { "off" }
    );
    for (path, mount) in &plan.mounts {
        let label = match mount.access {
            _ if plan.sealed.contains(path) => "sealed",
            Access::Writable => "writable",
            Access::ReadOnly => "read-only",
            Access::Hidden => "hidden",
        };
        say!(
            ui::DIM,
            &format!("  {label:<14}"),
            "{}",
            ui::short(path).display()
        );
    }
}
