use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use interlock_host::home::Home;
use interlock_broker::server::Client;
use interlock_broker::{Error, IoContext, files};
use interlock_agents::Agent;
use interlock_guard::hook::{Hook, Reviews, Settings};
use interlock_host::layers::user_policy;
use interlock_ops::sidecar::HookMessage;

use super::shared::{LedgerArgs, ledger_if_set_up, one_of};
use crate::exit::Exit;
use crate::ui;

/// Well within the time that an agent waits, after which some run the tool.
const DEADLINE: Duration = Duration::from_secs(10);

/// Decide one tool call of a coding agent, which runs this itself
#[derive(Debug, Parser)]
#[command(
    name = "interlock hook",
    version,
    after_help = r#"Any failure is answered with a deny.

Example:
  echo '{"tool_name":"Bash","tool_input":{"command":"git push -f"}}' | interlock hook --agent claude-code"#
)]
pub struct Args {
    /// The agent that it is installed for; a payload that is plainly another's is answered in that dialect
    #[arg(long, value_parser = one_of(Agent::INSTALLABLE.map(Agent::name), Agent::from_name))]
    agent: Agent,
    /// The user's policy [default: ~/.interlock/policy.json, else builtin:coding-agent]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Ask `interlock serve` on this socket instead
    #[arg(long, value_name = "PATH")]
    sidecar: Option<PathBuf>,
    /// Leave the project's policy out
    #[arg(long)]
    no_overlay: bool,
    /// Record what would happen, and never block
    #[arg(long)]
    monitor: bool,
    /// When an ask goes to the review queue; `fallback` is when the agent cannot ask
    #[arg(long, default_value = "fallback", value_parser = one_of(Reviews::names(), Reviews::from_name))]
    reviews: Reviews,
    /// The review queue [default: ~/.interlock/reviews.db]
    #[arg(long, value_name = "FILE")]
    review_db: Option<PathBuf>,
    /// Marks the managed hook, so that one approval serves it and the user's
    #[arg(long)]
    managed: bool,
    #[command(flatten)]
    ledger: LedgerArgs,
}

/// Runs `hook …`. Exit code 2 with a message blocks in every agent, whatever its dialect.
pub fn main(name: &'static str, arguments: &[OsString]) -> Exit {
    let arguments: Vec<_> = arguments
        .iter()
        .filter(|word| *word != "--no-color")
        .cloned()
        .collect();
    match Args::usual(&arguments).map_or_else(|| Args::try_parse_from(&arguments), Ok) {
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
fn finish(answer: &str) -> ! {
    static ANSWERED: Once = Once::new();
    ANSWERED.call_once(|| {
        let mut out = io::stdout().lock();
        if let Err(error) = out.write_all(answer.as_bytes()).and_then(|()| out.flush()) {
            ui::to_stderr(
                ui::BAD,
                "Interlock could not answer, so the call is denied:",
                &error.to_string(),
            );
            std::process::exit(Exit::BROKEN.0.into());
        }
    });
    std::process::exit(0)
}

impl Args {
    /// Reads the line that `install-hook` writes by default. Setting clap up would add a tenth to the call.
    fn usual(arguments: &[OsString]) -> Option<Self> {
        let [_, flag, name] = arguments else {
            return None;
        };
        Some(Self {
            agent: Agent::INSTALLABLE
                .into_iter()
                .find(|agent| flag == "--agent" && name == agent.name())?,
            policy: None,
            sidecar: None,
            no_overlay: false,
            monitor: false,
            reviews: Reviews::Fallback,
            review_db: None,
            managed: false,
            ledger: LedgerArgs::default(),
        })
    }

    pub fn run(self) -> Result<Exit> {
        static PAYLOAD: OnceLock<String> = OnceLock::new();
        let started = Instant::now();
        let settings = Settings {
            monitor: self.monitor,
            no_overlay: self.no_overlay,
            reviews: self.reviews,
            ..Settings::new(self.agent)
        };
        let fail = |settings: &Settings, why: &str| {
            finish(&settings.failure(PAYLOAD.get().map_or("", String::as_str), why))
        };

        let watched = settings.clone();
        let watchdog = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(DEADLINE);
            fail(&watched, "it ran out of time")
        });
        let answer = std::panic::catch_unwind(|| {
            let text = files::text_from(io::stdin().lock()).doing("read", "the hook's input")?;
            self.answer(&settings, PAYLOAD.get_or_init(|| text), started)
        });
        match (watchdog, answer) {
            (Err(error), _) => fail(
                &settings,
                &format!("it could not watch its deadline: {error}"),
            ),
            (_, Ok(Ok(answer))) => finish(&answer),
            (_, Ok(Err(error))) => fail(&settings, &error.to_string()),
            (_, Err(_)) => fail(&settings, "it met a bug of its own"),
        }
    }

    fn answer(
        &self,
        settings: &Settings,
        payload: &str,
        started: Instant,
    ) -> interlock_broker::Result<String> {
        if let Some(socket) = Client::broker_socket().or(self.sidecar.clone()) {
            let answer = Client::connect(&socket, Some(DEADLINE))?.ask(&HookMessage {
                settings: settings.clone(),
                payload: payload.into(),
            })?;
            return answer["stdout"]
                .as_str()
                .map(String::from)
                .ok_or_else(|| Error::Unavailable("the server gave no answer".into()));
        }
        let home = Home::find()?;
        let LedgerArgs {
            receipts,
            key_file,
            no_receipts,
        } = &self.ledger;
        let ledger = if receipts.is_some() || key_file.is_some() || *no_receipts {
            self.ledger.open()?
        } else {
            ledger_if_set_up(&home)?
        };
        // The process is about to end, so freeing the policy would only cost time.
        let never_freed = |policy: &Arc<_>| std::mem::forget(Arc::clone(policy));
        let hook = Hook {
            settings,
            home: &home,
            user_policy: &|| {
                user_policy(&home, self.policy.as_deref())
                    .map(Arc::new)
                    .inspect(never_freed)
            },
            ledger: ledger.as_ref(),
            queue: &self.review_db.clone().unwrap_or_else(|| home.reviews()),
            confined: None,
            started,
        };
        Ok(hook.answer(payload).0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_line_is_read_as_clap_reads_it() {
        let names =
            Agent::INSTALLABLE
                .map(Agent::name)
                .into_iter()
                .chain(["pitot", "", "--monitor"]);
        for line in names.flat_map(|name| {
            ["--agent", "--policy"].map(|flag| ["hook", flag, name].map(OsString::from))
        }) {
            assert_eq!(
                format!("{:?}", Args::usual(&line)),
                format!("{:?}", Args::try_parse_from(&line).ok())
            );
        }
    }
}
