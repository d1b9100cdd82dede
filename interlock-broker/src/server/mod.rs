//! The broker's socket: one JSON object a line, and one line in answer.
//!
//! A line is an `interlock.effect.v1` request, or an object whose `type` is `propose`, `generate`,
//! `stats`, or something for the [`Extension`]. Every failure is answered with a `fault`.

mod client;
mod live_policy;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use interlock_engine::{Outcome, Request, decide};
use interlock_ir::Policy;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::client::Client;
pub use self::live_policy::LivePolicy;
use interlock_host::files::{self, LARGEST_DOCUMENT};
use crate::generate::Generator;
use interlock_store::ledger::{Durability, Entry, Kind, Ledger};
use crate::proposal::{Desk, Proposal, Verifier};
use crate::publish::Broker;
use interlock_sandbox::Sandbox;
use crate::signing::Signer;
use interlock_host::sys::{self, UnixListener, UnixStream};
use crate::{Error, IoContext, Result};

/// The most clients that are served at once.
const MOST_CLIENTS: u64 = 256;

/// Answers the messages that the broker does not know.
pub trait Extension: Send + Sync {
    /// The answer to a message of this type, or `None` if it does not know the type either.
    fn answer(&self, server: &Server, kind: &str, message: &str) -> Option<Result<Value>>;
}

/// The one confined actor that a server answers.
pub struct Session {
    /// Whoever asks is this actor, and brings no evidence.
    pub actor: String,
    /// Where the actor, the verifiers and the generators run.
    pub sandbox: Sandbox,
    /// The review queue, from which the broker takes approvals.
    pub reviews: std::path::PathBuf,
    /// The checks that make envelopes.
    pub verifiers: Vec<Verifier>,
    /// The key that signs each publish.
    pub signer: Option<Signer>,
    /// The run that envelopes must belong to.
    pub run_id: String,
}

/// What a server has done since it started.
#[derive(Debug, Default, Serialize)]
pub struct Stats {
    /// Decisions, in the order of [`Outcome::ALL`].
    outcomes: [AtomicU64; 4],
    /// Messages that were answered with an error.
    errors: AtomicU64,
    /// The time spent deciding.
    micros: AtomicU64,
    /// Clients that are connected now.
    clients: AtomicU64,
}

/// The server behind both `run` and `serve`.
pub struct Server {
    /// What it decides from.
    pub policy: LivePolicy,
    /// Where it records each decision before it answers.
    pub ledger: Option<Ledger>,
    /// Set under `run`.
    pub session: Option<Session>,
    /// Answers the types that it does not know.
    pub extension: Option<Box<dyn Extension>>,
    stats: Stats,
    started: Instant,
}

#[derive(Deserialize)]
struct Typed<'m> {
    #[serde(rename = "type", borrow)]
    kind: Option<std::borrow::Cow<'m, str>>,
}

/// The messages that the broker knows, besides requests.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub enum Message {
    /// The candidate's bytes follow the line.
    Propose(Proposal),
    /// Runs the generators of these resources, or of all.
    Generate {
        /// Ids of resources.
        resources: Vec<String>,
    },
    /// Asks for [`Server::stats`].
    Stats,
}

/// Listens on a socket that only this user can reach, in place of one that nobody serves.
pub fn bind(path: &Path) -> Result<UnixListener> {
    if UnixStream::connect(path).is_ok() {
        return Err(Error::Refused(format!(
            "a server is already listening on {}",
            path.display()
        )));
    }
    if path
        .symlink_metadata()
        .is_ok_and(|found| !sys::may_be_socket(&found))
    {
        return Err(Error::Refused(format!(
            "{} exists and is no socket",
            path.display()
        )));
    }
    let listen = || {
        // The socket gets its mode in a private folder, and only then its name.
        let folder = std::path::absolute(path)?.with_file_name("");
        sys::private_folder().create(&folder)?;
        let private = sys::with_mode(tempfile::Builder::new(), 0o700)
            .prefix(".")
            .tempdir_in(folder)?;
        let unnamed = private.path().join("s");
        let listener = UnixListener::bind(&unnamed)?;
        sys::set_mode(&unnamed, 0o600)?;
        std::fs::rename(unnamed, path).map(|()| listener)
    };
    listen().doing("listen on", path)
}

impl Server {
    /// A server with no session and no extension.
    pub fn new(policy: LivePolicy, ledger: Option<Ledger>) -> Self {
        Self {
            policy,
            ledger,
            session: None,
            extension: None,
            stats: Stats::default(),
            started: Instant::now(),
        }
    }

    /// Serves each client on a thread of its own, until `is_over` says so as one connects.
    pub fn listen(&self, listener: &UnixListener, is_over: impl Fn() -> bool) {
        std::thread::scope(|scope| {
            for stream in listener.incoming().take_while(|_| !is_over()) {
                let Ok(stream) = stream else {
                    std::thread::sleep(std::time::Duration::from_millis(10));
                    continue;
                };
                // A client that is dropped gets no answer, and so denies.
                if self.stats.clients.load(Relaxed) < MOST_CLIENTS {
                    self.stats.clients.fetch_add(1, Relaxed);
                    scope.spawn(move || {
                        _ = self.converse(BufReader::new(&stream), &stream);
                        self.stats.clients.fetch_sub(1, Relaxed);
                    });
                }
            }
        });
    }

    /// Answers one client until it has no more to say.
    pub fn converse(&self, mut input: impl BufRead, mut output: impl Write) -> io::Result<()> {
        let (mut line, mut answer) = (Vec::new(), Vec::new());
        loop {
            line.clear();
            answer.clear();
            let length = (&mut input)
                .take(LARGEST_DOCUMENT)
                .read_until(b'\n', &mut line)? as u64;
            let message =
                str::from_utf8(&line).map(|text| text.trim_start_matches('\u{feff}').trim());
            let result = match message {
                _ if length == 0 => return Ok(()),
                _ if length == LARGEST_DOCUMENT => {
                    Err(Error::Refused("the message is too long".into()))
                }
                Ok("") => continue,
                Ok(message) => self.answer(message, &mut input, &mut answer),
                Err(_) => Err(Error::Refused("the message is not UTF-8".into())),
            };
            if let Err(error) = result {
                self.stats.errors.fetch_add(1, Relaxed);
                answer.clear();
                serde_json::to_writer(
                    &mut answer,
                    &json!({"outcome": Outcome::Fault, "error": error.to_string()}),
                )?;
            }
            answer.push(b'\n');
            output.write_all(&answer).and_then(|()| output.flush())?;
            if length == LARGEST_DOCUMENT {
                return Ok(());
            }
        }
    }

    fn answer(&self, message: &str, input: &mut impl Read, out: &mut Vec<u8>) -> Result<()> {
        let malformed = |error| Error::json(Path::new("the message"), 1, &error);
        files::check_values(message).map_err(malformed)?;
        let not_a_request = match serde_json::from_str(message) {
            Ok(request) => {
                return self.decide(request, message, |decision| {
                    interlock_ir::canonical::write(decision, out)
                });
            }
            Err(error) => error,
        };
        let kind = serde_json::from_str::<Typed<'_>>(message)
            .ok()
            .and_then(|typed| typed.kind)
            .ok_or_else(|| malformed(not_a_request))?;
        let value = match self
            .extension
            .as_ref()
            .and_then(|extension| extension.answer(self, &kind, message))
        {
            Some(answer) => answer?,
            None => self.carry_out(serde_json::from_str(message).map_err(malformed)?, input)?,
        };
        interlock_ir::canonical::write(&value, out);
        Ok(())
    }

    /// Decides a request whose text is `message`, records the decision, and only then hands it on.
    pub fn decide<T>(
        &self,
        mut request: Request<'_>,
        message: &str,
        then: impl FnOnce(&interlock_engine::Decision<'_, '_>) -> T,
    ) -> Result<T> {
        let started = Instant::now();
        if let Some(session) = &self.session {
            (request.actor, request.run_id) =
                (session.actor.clone().into(), session.run_id.clone().into());
            request.evidence.clear();
        }
        let policy = self.policy.current();
        let decision = decide(&policy, &request);
        let micros = started.elapsed().as_micros() as u64;
        if let Some(ledger) = &self.ledger {
            let digest = ledger.key().digest(message.as_bytes()).into();
            ledger.append(
                &Entry {
                    digest,
                    micros,
                    ..Entry::of_decision(Kind::Request, &decision)
                },
                Durability::Written,
            )?;
        }
        self.count(decision.outcome, micros);
        Ok(then(&decision))
    }

    /// Adds a decision to the statistics.
    pub fn count(&self, outcome: Outcome, micros: u64) {
        self.stats.outcomes[outcome as usize].fetch_add(1, Relaxed);
        self.stats.micros.fetch_add(micros, Relaxed);
    }

    fn carry_out(&self, message: Message, input: &mut impl Read) -> Result<Value> {
        let policy = self.policy.current();
        match message {
            Message::Stats => Ok(self.stats()),
            Message::Generate { resources } => {
                let (session, broker) = self.broker(&policy)?;
                let generator = Generator {
                    broker,
                    sandbox: &session.sandbox,
                    run_id: &session.run_id,
                };
                Ok(json!({"generated": generator.generate(&resources)?}))
            }
            Message::Propose(proposal) => {
                let mut bytes = input.take(proposal.size);
                let result = self.broker(&policy).and_then(|(session, broker)| {
                    let Session {
                        sandbox,
                        verifiers,
                        run_id,
                        ..
                    } = session;
                    Desk {
                        broker,
                        sandbox,
                        verifiers,
                        run_id,
                    }
                    .consider(&proposal, &mut bytes)
                });
                // Whatever is left of a refused candidate must not be read as messages.
                io::copy(&mut bytes, &mut io::sink()).doing("receive", "the candidate")?;
                result.map(|result| json!({"refusal": result.refusal, "result": result}))
            }
        }
    }

    fn broker<'s>(&'s self, policy: &'s Policy) -> Result<(&'s Session, Broker<'s>)> {
        let session = self
            .session
            .as_ref()
            .ok_or_else(|| Error::Refused("only the server of `interlock run` publishes".into()))?;
        Ok((
            session,
            Broker {
                policy,
                root: &session.sandbox.plan.root,
                ledger: self.ledger.as_ref(),
                signer: session.signer.as_ref(),
                reviews: Some(&session.reviews),
            },
        ))
    }

    /// What it has done since it started, and what it decides from.
    pub fn stats(&self) -> Value {
        let policy = self.policy.current();
        let decisions: serde_json::Map<_, _> = Outcome::names()
            .zip(&self.stats.outcomes)
            .map(|(name, count)| (name.into(), json!(count)))
            .collect();
        json!({
            "version": interlock_ir::VERSION,
            "uptime_seconds": self.started.elapsed().as_secs(),
            "policy_id": policy.id(),
            "policy_hash": policy.hash(),
            "policy_reloads": self.policy.reloads(),
            "policy_error": self.policy.error(),
            "decisions": decisions,
            "decision_micros": self.stats.micros,
            "errors": self.stats.errors,
            "clients": self.stats.clients,
        })
    }
}
