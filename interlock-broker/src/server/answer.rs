//! From one message to its reply.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use interlock_engine::{Decision, Outcome, Request, decide};
use interlock_host::files::{self, FileError, IoContext};
use interlock_host::in_force::{InForce, LiveInForce};
use interlock_sandbox::Sandbox;
use interlock_store::ledger::{Decided, Durability, Entry, Event, Ledger, LedgerError};
use serde::Deserialize;

use super::git::GitClient;
use super::protocol::{EncodedReply, FaultReply, GenerateReply, Message, ProposeReply};
use super::stats::{Counters, Stats};
use crate::generate::{GenerateError, Generator, work_tree_of};
use crate::git_window::GitWindows;
use crate::proposal::{Proposal, ProposalError, ProposalHandler, Verifier};
use crate::publish::Broker;
use crate::remotes::{FindSecrets, RemoteError, Remotes};
use crate::signing::Signer;
use crate::supervision::{CommandForm, Supervision};

/// Why a message is answered with a fault.
#[derive(Debug, thiserror::Error)]
pub enum AnswerError {
    /// The message is malformed, or cannot be received.
    #[error(transparent)]
    Message(#[from] FileError),
    /// The line does not end within the limit.
    #[error("the message is too long")]
    TooLong,
    /// The line is no text.
    #[error("the message is not UTF-8")]
    NotUtf8,
    /// It asks a server that has no run to publish.
    #[error("only the server of `interlock run` publishes")]
    NoRun,
    /// Its decision cannot be recorded.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// A proposal stopped.
    #[error(transparent)]
    Proposal(#[from] ProposalError),
    /// A generator stopped.
    #[error(transparent)]
    Generate(#[from] GenerateError),
    /// A remote was not reached.
    #[error(transparent)]
    Remote(#[from] RemoteError),
}

impl From<serde_json::Error> for AnswerError {
    fn from(error: serde_json::Error) -> Self {
        Self::Message(FileError::json(Path::new("the message"), 1, &error))
    }
}

/// What the broker does not know: the agents' messages, the options of programs, and the looks of secrets.
pub trait Extension: Send + Sync {
    /// The reply to a message whose `type` is `kind`, or `None` if it does not know that type either.
    fn answer(
        &self,
        server: &Server,
        kind: &str,
        message: &str,
    ) -> Result<Option<EncodedReply>, AnswerError>;

    /// The forms in which the hook judges a program with these arguments.
    fn command_forms(&self, words: &[&str]) -> Vec<CommandForm>;

    /// The text with a mask in place of whatever looks like a secret.
    fn mask(&self, text: &str) -> String;

    /// What finds secrets in a run's commits. The error is why there is none.
    fn secret_finder<'s>(
        &self,
        server: &'s Server,
        run: &'s RunContext,
    ) -> Result<FindSecrets<'s>, String>;
}

/// The one confined actor that the server of a run answers.
pub struct RunContext {
    /// Whoever asks is this actor, and brings no evidence.
    pub actor: String,
    /// Where the actor runs.
    pub sandbox: Sandbox,
    /// Where the verifiers and the generators run, if they can have a better tier than the actor.
    pub job_sandbox: Option<Sandbox>,
    /// What the sandbox has refused, and what a person has approved.
    pub supervision: Arc<Supervision>,
    /// The review queue, from which the broker takes approvals.
    pub reviews: PathBuf,
    /// The checks that make envelopes.
    pub verifiers: Vec<Verifier>,
    /// The key that signs each publish.
    pub signer: Option<Signer>,
    /// The run that envelopes must belong to.
    pub run_id: String,
    /// What lets git change protected files.
    pub git: GitWindows,
    /// The remotes that the broker talks to.
    pub remotes: Remotes,
    /// The secret variables that the actor has as they are.
    pub passed_variables: Vec<String>,
}

impl RunContext {
    fn sandbox_for_jobs(&self) -> &Sandbox {
        self.job_sandbox.as_ref().unwrap_or(&self.sandbox)
    }

    /// Stops every command of the run.
    pub(crate) fn close(&self) {
        self.sandbox.close();
        self.sandbox_for_jobs().close();
    }
}

/// The server behind both `run` and `serve`.
pub struct Server {
    in_force: Arc<LiveInForce>,
    ledger: Option<Ledger>,
    run: Option<RunContext>,
    extension: Arc<dyn Extension>,
    started: Instant,
    pub(super) counters: Counters,
}

/// All that is read of a message in order to choose who reads the rest.
#[derive(Deserialize)]
struct Tagged<'m> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'m, str>,
}

impl Server {
    /// A server that decides requests, and publishes nothing.
    pub fn new(
        in_force: impl Into<Arc<LiveInForce>>,
        ledger: Option<Ledger>,
        extension: Arc<dyn Extension>,
    ) -> Self {
        Self {
            in_force: in_force.into(),
            ledger,
            run: None,
            extension,
            started: Instant::now(),
            counters: Counters::default(),
        }
    }

    /// The server of a run. The nearest project's policy alone decides what is published.
    pub fn for_run(
        in_force: Arc<LiveInForce>,
        ledger: Option<Ledger>,
        run: RunContext,
        extension: Arc<dyn Extension>,
    ) -> Self {
        Self {
            run: Some(run),
            ..Self::new(in_force, ledger, extension)
        }
    }

    /// What it decides from.
    pub fn in_force(&self) -> Arc<InForce> {
        self.in_force.current()
    }

    /// Where it records each decision before it answers.
    pub fn ledger(&self) -> Option<&Ledger> {
        self.ledger.as_ref()
    }

    /// The run that it serves, if it serves one.
    pub fn run(&self) -> Option<&RunContext> {
        self.run.as_ref()
    }

    /// Decides a request whose text is `message`, records the decision, and only then hands it on.
    pub fn decide<T>(
        &self,
        mut request: Request<'_>,
        message: &str,
        then: impl FnOnce(&Decision<'_, '_>) -> T,
    ) -> Result<T, LedgerError> {
        let started = Instant::now();
        if let Some(run) = &self.run {
            request.actor = run.actor.clone().into();
            request.run_id = run.run_id.clone().into();
            request.evidence.clear();
        }
        let in_force = self.in_force.current();
        let decision = strictest(&in_force, &request);
        let micros = started.elapsed().as_micros() as u64;
        if let Some(ledger) = &self.ledger {
            let decided = Decided {
                digest: Some(ledger.key().digest(message.as_bytes()).into()),
                micros,
                ..Decided::of_decision(&decision)
            };
            ledger.append(&Entry::now(Event::Request(decided)), Durability::Written)?;
        }
        self.count(decision.outcome, micros);
        Ok(then(&decision))
    }

    /// Adds a decision to the statistics.
    pub fn count(&self, outcome: Outcome, micros: u64) {
        self.counters.add_decision(outcome, micros);
    }

    /// What it has done since it started, and what it decides from.
    pub fn stats(&self) -> Stats {
        let in_force = self.in_force.current();
        let policy = &in_force
            .projects()
            .next()
            .unwrap_or(in_force.user())
            .unpaused;
        Stats {
            clients: self.counters.clients.load(Relaxed),
            decision_micros: self.counters.micros.load(Relaxed),
            decisions: self.counters.decisions(),
            errors: self.counters.errors.load(Relaxed),
            policy_error: self.in_force.error(),
            policy_hash: *policy.hash(),
            policy_id: policy.id().into(),
            policy_reloads: self.in_force.reloads(),
            uptime_seconds: self.started.elapsed().as_secs(),
            version: interlock_ir::VERSION.into(),
        }
    }

    /// Answers a line. `input` holds what follows it.
    pub(super) fn answer<'s>(
        &'s self,
        message: &str,
        input: &mut impl Read,
        git: &mut GitClient<'s>,
    ) -> Result<EncodedReply, AnswerError> {
        files::check_values(message)?;
        let not_a_request = match serde_json::from_str(message) {
            Ok(request) => {
                return Ok(self.decide(request, message, |decision| EncodedReply::new(decision))?);
            }
            Err(error) => error,
        };
        let Ok(Tagged { kind }) = serde_json::from_str(message) else {
            return Err(not_a_request.into());
        };
        if let Some(reply) = self.extension.answer(self, &kind, message)? {
            return Ok(reply);
        }
        match serde_json::from_str(message)? {
            Message::GitOpen { dir } => Ok(EncodedReply::new(&git.open(self.run(), &dir))),
            Message::GitClose => Ok(EncodedReply::new(&git.close())),
            Message::GitRemote { request } => {
                let (Some(run), Some(helper)) = (&self.run, git.stream) else {
                    return Err(AnswerError::NoRun);
                };
                Ok(run.remotes.answer(run, &request, helper, || {
                    self.extension.secret_finder(self, run)
                })?)
            }
            Message::Stats => Ok(EncodedReply::new(&self.stats())),
            Message::Generate { resources, dir } => Ok(EncodedReply::new(
                &self.generate(&resources, dir.as_deref())?,
            )),
            Message::Propose(proposal) => {
                let mut candidate = input.take(proposal.size);
                let reply = self.propose(&proposal, &mut candidate);
                // Whatever is left of a refused candidate must not be read as messages.
                io::copy(&mut candidate, &mut io::sink()).doing("receive", "the candidate")?;
                Ok(EncodedReply::new(&reply?))
            }
        }
    }

    /// Counts an error, and gives its reply.
    pub(super) fn fault(&self, error: &AnswerError) -> EncodedReply {
        self.counters.errors.fetch_add(1, Relaxed);
        EncodedReply::new(&FaultReply {
            error: error.to_string(),
            outcome: Outcome::Fault,
        })
    }

    fn generate(
        &self,
        resources: &[String],
        dir: Option<&Path>,
    ) -> Result<GenerateReply, AnswerError> {
        let in_force = self.in_force.current();
        let (run, broker) = self.broker(&in_force)?;
        let sandbox = run.sandbox_for_jobs();
        let root = work_tree_of(sandbox, dir.unwrap_or(sandbox.root()))?;
        let generated = Generator::new(broker, sandbox, &root, &run.run_id).generate(resources)?;
        Ok(GenerateReply { generated })
    }

    fn propose(
        &self,
        proposal: &Proposal,
        candidate: impl Read,
    ) -> Result<ProposeReply, AnswerError> {
        let in_force = self.in_force.current();
        let (run, broker) = self.broker(&in_force)?;
        let handler = ProposalHandler {
            broker,
            sandbox: &run.sandbox,
            verifier_sandbox: run.sandbox_for_jobs(),
            verifiers: &run.verifiers,
            run_id: &run.run_id,
        };
        let mut result = handler.handle(proposal, candidate)?;
        Ok(ProposeReply {
            refusal: result.refusal.take(),
            result,
        })
    }

    fn broker<'s>(
        &'s self,
        in_force: &'s InForce,
    ) -> Result<(&'s RunContext, Broker<'s>), AnswerError> {
        let (Some(run), Some(project)) = (&self.run, in_force.projects().next()) else {
            return Err(AnswerError::NoRun);
        };
        let broker = Broker {
            policy: &project.unpaused,
            root: run.sandbox.root(),
            ledger: self.ledger.as_ref(),
            signer: run.signer.as_ref(),
            reviews: Some(&run.reviews),
        };
        Ok((run, broker))
    }
}

/// The strictest decision of the layers. Of equal ones, it is the nearest project's.
fn strictest<'p, 'r>(in_force: &'p InForce, request: &'r Request<'r>) -> Decision<'p, 'r> {
    let mut strictest = None;
    for layer in in_force.layers_for(&request.actor) {
        let decision = decide(&layer.unpaused, request);
        let rank = (decision.outcome, layer.owner.project().is_some());
        if strictest.is_none_or(|(highest, _)| rank > highest) {
            strictest = Some((rank, decision));
        }
    }
    strictest.expect("some layer decides for every actor").1
}
