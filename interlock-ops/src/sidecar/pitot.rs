//! Answers Pitot as one of its Controllers.

use std::io::{self, BufRead, Read, Write};

use interlock_agents::pitot::{self, Kind, Response};
use interlock_agents::{Action, Agent, Call};
use interlock_broker::server::Server;
use interlock_engine::{Outcome, Request, explain};
use interlock_host::files::MAX_DOCUMENT_BYTES;
use interlock_host::paths::RealPath;
use interlock_ir::canonical;
use serde_json::Value;

use super::guard::Sidecar;

/// The id that a Controller has unless it is given another.
pub const DEFAULT_CONTROLLER_ID: &str = "interlock";

/// A server, as Pitot talks to it.
pub struct Controller<'a> {
    server: &'a Server,
    sidecar: &'a Sidecar,
    id: &'a str,
    /// Where commands are taken to run, since Pitot does not say.
    dir: RealPath,
}

impl<'a> Controller<'a> {
    pub(crate) fn new(
        server: &'a Server,
        sidecar: &'a Sidecar,
        id: &'a str,
        dir: RealPath,
    ) -> Self {
        Self {
            server,
            sidecar,
            id,
            dir,
        }
    }

    /// Answers each line until the input ends.
    pub fn converse(&self, mut input: impl BufRead, mut output: impl Write) -> io::Result<()> {
        let mut line = Vec::new();
        loop {
            line.clear();
            let length = (&mut input)
                .take(MAX_DOCUMENT_BYTES)
                .read_until(b'\n', &mut line)?;
            if length == 0 {
                return Ok(());
            }
            let is_cut = length as u64 == MAX_DOCUMENT_BYTES && !line.ends_with(b"\n");
            if is_cut {
                input.skip_until(b'\n')?;
            } else if line.trim_ascii().is_empty() {
                continue;
            }
            let response = match str::from_utf8(&line) {
                Ok(text) if !is_cut => self.answer(text),
                // An empty line is no request, and so is denied.
                _ => self.answer(""),
            };
            output.write_all(canonical::to_line(&response).as_bytes())?;
            output.flush()?;
        }
    }

    /// Answers any line, since Pitot drops a Controller that says anything else.
    pub fn answer(&self, line: &str) -> Response {
        let request = pitot::Request::parse(line);
        let action = match &request.kind {
            Kind::Shell(command) => self.judge_command(command, request.action_id.as_deref()),
            Kind::Effect(data) => self.decide_effect(data),
            Kind::Unreadable(why) => Action::Deny((*why).into()),
        };
        request.respond(self.id, &action)
    }

    fn judge_command(&self, command: &str, action_id: Option<&str>) -> Action {
        let mut call = Call::shell(Agent::Pitot, command, &self.dir).with_session(pitot::SESSION);
        if let Some(id) = action_id {
            call = call.with_id(id);
        }
        match self.sidecar.answer_call(self.server, &call) {
            Ok(answer) => answer.reply.action,
            Err(error) => Action::Deny(error.to_string()),
        }
    }

    fn decide_effect(&self, data: &Value) -> Action {
        let text = data.to_string();
        let request = match serde_json::from_str::<Request<'_>>(&text) {
            Ok(request) => request,
            Err(error) => {
                return Action::Deny(format!(
                    "the data is no interlock.effect.v1 request: {error}"
                ));
            }
        };
        let decided = self
            .server
            .decide(request, &text, |decision| match decision.outcome {
                Outcome::Allow => Action::Pass,
                Outcome::Require | Outcome::Deny | Outcome::Fault => {
                    Action::Deny(explain::refusal(decision))
                }
            });
        decided.unwrap_or_else(|error| Action::Deny(error.to_string()))
    }
}
