//! One confined command, with the broker serving it from outside.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use interlock_host::programs::{SOCKET_NAME, SOCKET_VARIABLE};
use interlock_host::random::random_hex;
use interlock_host::sys::UnixStream;
use interlock_sandbox::{Access, Confinement, Job, Sandbox};
use interlock_store::ledger::Ledger;

use super::error::SessionError;
use super::setup::Setup;
use super::{agents, socket};
use crate::git_window::{self, GitWindows};
use crate::remotes::Remotes;
use crate::server::{self, Extension, RunContext, Server};
use crate::signing::Signer;
use crate::supervision::Supervision;
use crate::tools;

/// The variable that tells a confined command which run its envelopes must name.
const RUN_ID_VARIABLE: &str = "INTERLOCK_RUN_ID";

/// A command whose sandbox is ready.
pub struct Run {
    setup: Setup,
    sandbox: Sandbox,
    job_sandbox: Option<Sandbox>,
    ledger: Option<Ledger>,
    supervision: Arc<Supervision>,
    command: Vec<OsString>,
    git: GitWindows,
}

impl Run {
    /// Plans, which may walk a large tree. Until [`Self::start`], Ctrl-C ends this process.
    pub fn prepare(setup: Setup, command: Vec<OsString>) -> Result<Self, SessionError> {
        if let Some(program) = command.first() {
            agents::make_state_dirs(program, &setup.settings.home, &setup.cwd);
        }
        let (mut sandbox, ledger, supervision) = setup.prepare()?;
        Ok(Self {
            git: GitWindows::install(&mut sandbox, &setup.settings.home)?,
            job_sandbox: setup.prepare_for_jobs(&supervision)?,
            setup,
            sandbox,
            ledger,
            supervision,
            command,
        })
    }

    /// What the command will and will not be able to do.
    pub fn confinement(&self) -> &Confinement {
        self.sandbox.confinement()
    }

    /// What the sandbox has refused.
    pub fn supervision(&self) -> Arc<Supervision> {
        Arc::clone(&self.supervision)
    }

    /// Runs the command to its end, and gives its exit code. `extension` answers the hook inside.
    ///
    /// Call it while there is one thread: a signal that is meant for the command could otherwise
    /// reach another thread, and end this process.
    pub fn start(
        self,
        run_id: Option<String>,
        signer: Option<Signer>,
        extension: Arc<dyn Extension>,
    ) -> Result<u8, SessionError> {
        let Self {
            setup,
            job_sandbox,
            mut sandbox,
            ledger,
            supervision,
            command,
            git,
        } = self;
        interlock_sandbox::hold_signals();
        let run_id = match run_id {
            Some(given) => given,
            None => random_hex::<8>()?,
        };
        let socket = socket::new_path()?;
        let listener = server::bind(&socket)?;

        let socket_inside = sandbox.confinement().own_dir().join(SOCKET_NAME);
        let mut job = Job::interactive(command, &setup.cwd);
        job.supply(&socket, &socket_inside, Access::Writable);
        git_window::offer_shim(&mut job, &sandbox)?;
        let remotes = Remotes::at_start(&sandbox, &git)?;
        remotes.offer(&mut job, &mut sandbox)?;
        job.set_variable(SOCKET_VARIABLE, socket_inside);
        job.set_variable(RUN_ID_VARIABLE, &run_id);
        tools::offer(&mut job, &sandbox, &setup.settings.home)?;

        supervision.start_run(&run_id, &setup.settings.reviews, Arc::clone(&extension));
        let context = RunContext {
            supervision,
            remotes,
            passed_variables: setup.credentials().passed.clone(),
            actor: setup.options.actor,
            sandbox,
            job_sandbox,
            reviews: setup.settings.reviews,
            verifiers: setup.verifiers,
            signer,
            run_id,
            git,
        };
        let server = Server::for_run(setup.live, ledger, context, extension);
        let run = server.run().expect("the server was made for a run");
        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| server.listen(&listener, || is_over.load(Ordering::Acquire)));
            let code = run.sandbox.run(job);
            // Nobody is left to wait for a verifier or a generator.
            run.close();
            is_over.store(true, Ordering::Release);
            // One more client wakes the listener, which then lets a publish that is under way finish.
            _ = UnixStream::connect(&socket);
            Ok(code?)
        })
    }
}
