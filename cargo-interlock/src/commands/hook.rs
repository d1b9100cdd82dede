use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Once, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use interlock_agents::{Agent, Payload};
use interlock_guard::hook::{
    Answer, Hook, HookError, HookOptions, Mode, ProjectLayers, Reviews, failure, route_of,
};
use interlock_guard::masking::Environment;
use interlock_host::programs;
use interlock_host::settings::Flags;
use interlock_ops::{install, sidecar};
use interlock_store::ledger::Ledger;

use super::mask;
use super::shared::{LedgerArgs, load_settings, one_of};
use crate::exit::{self, Exit};
use crate::ui;

/// Well within the time that an agent waits, after which some run the tool.
const DEADLINE: Duration = Duration::from_secs(10);

/// The input, once it has been read. The watchdog needs it to answer in the right shape.
static PAYLOAD: OnceLock<Payload> = OnceLock::new();

/// Decide one tool call of a coding agent, which runs this itself
#[derive(Debug, Parser)]
#[command(
    name = "interlock hook",
    version,
    after_help = r#"Any failure is answered with a deny.
With --mask as its first argument it is the filter on a command's output instead: see `--mask --help`.

Example:
  echo '{"tool_name":"Bash","tool_input":{"command":"git push -f"}}' | interlock hook --agent claude-code"#
)]
pub(crate) struct Args {
    /// The agent that it is installed for; a payload that is plainly another's is answered in that dialect
    #[arg(long, value_parser = one_of(Agent::installable().map(Agent::name), Agent::from_name))]
    agent: Agent,
    /// The user's policy [default: ~/.interlock/policy.json, else builtin:coding-agent]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Ask `interlock serve` on this socket instead; --policy then applies as well as the server's
    #[arg(long, value_name = "PATH")]
    sidecar: Option<PathBuf>,
    /// Leave the project's policy out
    #[arg(long)]
    no_overlay: bool,
    /// Record what would happen, and never block
    #[arg(long)]
    monitor: bool,
    /// When an ask goes to the review queue; `fallback` is when the agent cannot ask, or nobody is there
    #[arg(long, default_value = "fallback", value_parser = one_of(Reviews::names(), Reviews::from_name))]
    reviews: Reviews,
    /// The review queue [default: ~/.interlock/reviews.db]
    #[arg(long, value_name = "FILE")]
    review_db: Option<PathBuf>,
    /// Marks the managed hook, so that one approval serves it and the user's
    #[arg(long)]
    managed: bool,
    /// Marks a hook that was installed without the filter, so that `setup` leaves it out too
    #[arg(long)]
    no_filter: bool,
    #[command(flatten)]
    ledger: LedgerArgs,
}

/// Runs `hook …`. Exit code 2 with a message blocks in every agent, whatever its dialect.
pub(crate) fn main(name: &'static str, arguments: &[OsString]) -> Exit {
    if arguments.get(1).is_some_and(|first| first == "--mask") {
        return mask::main(name, arguments);
    }
    let mut arguments: Vec<_> = arguments
        .iter()
        .filter(|word| *word != "--no-color")
        .cloned()
        .collect();
    // An agent that runs the hooks in Claude Code's settings may not know their `args`.
    if name == programs::HOOK && arguments.len() == 1 && !io::stdin().is_terminal() {
        arguments.extend(["--agent", Agent::ClaudeCode.name()].map(OsString::from));
    }
    match Args::try_parse_from(&arguments) {
        Ok(args) => args.run().unwrap_or(Exit::BROKEN),
        Err(error) => {
            _ = ui::usage(&error, Args::command().bin_name(name), &arguments);
            if error.use_stderr() {
                Exit::BROKEN
            } else {
                Exit::YES
            }
        }
    }
}

/// Prints the one answer and ends the process, whichever thread has it first.
fn finish(answer: &Answer) -> ! {
    static ANSWERED: Once = Once::new();
    ANSWERED.call_once(|| {
        let printed = answer.print();
        let mut out = io::stdout().lock();
        if let Err(error) = out
            .write_all(printed.stdout.as_bytes())
            .and_then(|()| out.flush())
        {
            ui::to_stderr(
                ui::BAD,
                "Interlock could not answer, so the call is denied:",
                &error.to_string(),
            );
            std::process::exit(Exit::BROKEN.0.into());
        }
        if let Some(reason) = printed.exit_reason {
            // The exit code and the JSON stand without it.
            _ = writeln!(io::stderr(), "{reason}");
            std::process::exit(Exit::BROKEN.0.into());
        }
    });
    std::process::exit(0)
}

fn fail(options: &HookOptions, why: &str) -> ! {
    let unread = Payload::new("");
    finish(&failure(options, PAYLOAD.get().unwrap_or(&unread), why))
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let started = Instant::now();
        let options = self.options();
        let watched = options.clone();
        let watchdog = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(DEADLINE);
            fail(&watched, "it ran out of time")
        });
        let payload = PAYLOAD.get_or_init(|| Payload::read(io::stdin().lock()));
        if let Err(error) = watchdog {
            fail(
                &options,
                &format!("it could not watch its deadline: {error}"),
            );
        }
        match catch_unwind(AssertUnwindSafe(|| self.answer(&options, payload, started))) {
            Ok(Ok(answer)) => finish(&answer),
            Ok(Err(error)) => match error.downcast_ref::<HookError>() {
                Some(error) => fail(&options, &error.with_way_out()),
                None => fail(&options, &exit::message(&error)),
            },
            Err(_) => fail(&options, &HookError::Bug.to_string()),
        }
    }

    fn options(&self) -> HookOptions {
        HookOptions {
            agent: self.agent,
            mode: if self.monitor {
                Mode::Monitor
            } else {
                Mode::Enforce
            },
            project_layers: if self.no_overlay {
                ProjectLayers::Omit
            } else {
                ProjectLayers::Apply
            },
            reviews: self.reviews,
            workspaces: Agent::project_dirs(),
            started_in: std::env::current_dir().ok(),
            is_unattended: self.agent.is_unattended(),
            environment: Environment::of_process(),
            route: route_of(std::env::args_os()),
        }
    }

    fn answer(&self, options: &HookOptions, payload: &Payload, started: Instant) -> Result<Answer> {
        // Inside `interlock run` only the broker can reach the ledger and the user's policy.
        if let Some(socket) = programs::broker_socket().or_else(|| self.sidecar.clone()) {
            let policy = self.policy.as_deref();
            return Ok(sidecar::ask_hook(
                &socket,
                options,
                policy,
                payload.text()?,
                DEADLINE,
            )?);
        }
        let settings = load_settings(Flags {
            policy: self.policy.clone(),
            reviews: self.review_db.clone(),
            ..self.ledger.flags()
        })?;
        let files = match settings.ledger.files_if_set_up() {
            // Nobody runs `setup` where an administrator has done it for them.
            None if install::is_managed(&settings.home) => settings.ledger.files(),
            files => files,
        };
        let ledger = files
            .map(Ledger::open)
            .transpose()
            .map_err(HookError::from)?;
        let hook = Hook::new(options, &settings, ledger.as_ref()).started_at(started);
        Ok(hook.answer(payload))
    }
}
