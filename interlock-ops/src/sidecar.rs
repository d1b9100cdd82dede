//! The guard behind the broker's socket: hook calls that are sent there, and Pitot's Controller protocol.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use interlock_host::files::{self, LARGEST_DOCUMENT};
use interlock_host::home::Home;
use interlock_broker::server::{Extension, Server};
use interlock_broker::{Error, Result};
use interlock_engine::{Outcome, Request, explain};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use interlock_agents::Agent;
use crate::hook::{Confined, Hook, Reviews, Settings};
use interlock_host::layers::user_policy;

/// A hook's call, on its way to a server.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "hook")]
pub struct HookMessage {
    /// What the hook's command line says.
    pub settings: Settings,
    /// What the agent sent.
    pub payload: String,
}

/// Lowers and judges calls for a server.
#[derive(Clone)]
pub struct Sidecar {
    /// The user's Interlock folder.
    pub home: Home,
    /// Whether the server's own policy stands in for the user's.
    pub pins_policy: bool,
    /// The id that Pitot knows this Controller by.
    pub controller_id: String,
    /// The directory that Pitot's commands are taken to run in, since it does not say.
    pub folder: PathBuf,
}

impl Extension for Sidecar {
    fn answer(&self, server: &Server, kind: &str, message: &str) -> Option<Result<Value>> {
        match kind {
            "hook" => Some(
                serde_json::from_str(message)
                    .map_err(|error| Error::json(Path::new("the message"), 1, &error))
                    .map(|sent| self.hook(server, sent)),
            ),
            "control.requested" => Some(Ok(self.control(server, message))),
            _ => None,
        }
    }
}

impl Sidecar {
    fn hook(&self, server: &Server, HookMessage { settings, payload }: HookMessage) -> Value {
        let started = Instant::now();
        let user = || {
            if self.pins_policy {
                Ok(server.policy.current())
            } else {
                user_policy(&self.home, None).map(Arc::new)
            }
        };
        let confined = server.session.as_ref().map(|session| Confined {
            root: &session.sandbox.plan.root,
            policy: server.policy.current(),
            actor: &session.actor,
        });
        let hook = Hook {
            settings: &settings,
            home: &self.home,
            user_policy: &user,
            ledger: server.ledger.as_ref(),
            queue: &self.home.reviews(),
            confined,
            started,
        };
        let (stdout, outcome) = hook.answer(&payload);
        server.count(outcome, started.elapsed().as_micros() as u64);
        json!({"stdout": stdout, "outcome": outcome})
    }

    /// Answers each line until the input ends.
    pub fn be_controller(
        &self,
        server: &Server,
        mut input: impl BufRead,
        mut output: impl Write,
    ) -> io::Result<()> {
        let mut line = Vec::new();
        while (&mut input)
            .take(LARGEST_DOCUMENT)
            .read_until(b'\n', &mut line)?
            > 0
        {
            if !line.ends_with(b"\n") {
                input.skip_until(b'\n')?;
            }
            if !line.trim_ascii().is_empty() {
                writeln!(
                    output,
                    "{}",
                    self.control(server, str::from_utf8(&line).unwrap_or_default())
                )?;
                output.flush()?;
            }
            line.clear();
        }
        Ok(())
    }

    /// Answers any line as Pitot requires: it drops a Controller that says anything else.
    pub fn control(&self, server: &Server, line: &str) -> Value {
        let request: Value = files::from_json(line).unwrap_or_default();
        let refusal = match (
            request["pitot_version"].as_str(),
            request["type"].as_str(),
            request["kind"].as_str(),
        ) {
            (Some("1"), Some("control.requested"), Some("shell")) => self.shell(server, &request),
            (Some("1"), Some("control.requested"), _) => effect(server, &request["data"]),
            _ => Some("Interlock cannot read this request".into()),
        };
        let mut response = json!({
            "pitot_version": "1",
            "type": "control.response",
            "controller_id": self.controller_id,
            "action_id": request["action_id"].as_str().unwrap_or_default(),
            "outcome": if refusal.is_some() { "deny" } else { "allow" },
        });
        refusal.inspect(|why| response["message"] = why[..why.floor_char_boundary(8 << 10)].into());
        response
    }

    /// Pitot can neither ask nor rewrite, like Codex at its plainest, so the command goes the same way.
    fn shell(&self, server: &Server, request: &Value) -> Option<String> {
        let Some(command) = request
            .pointer("/data/content/full")
            .and_then(Value::as_str)
        else {
            return Some("the request does not hold the command's full text".into());
        };
        let payload = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command},
            "tool_use_id": request["action_id"], "session_id": "pitot", "cwd": self.folder.to_string_lossy()});
        let settings = Settings {
            agent: Agent::Codex,
            monitor: false,
            no_overlay: false,
            reviews: Reviews::Fallback,
            workspaces: Vec::new(),
            line: "pitot".into(),
            relay: Some("pitot"),
        };
        let answer = self.hook(
            server,
            HookMessage {
                settings,
                payload: payload.to_string(),
            },
        );
        let said: Value =
            serde_json::from_str(answer["stdout"].as_str().unwrap_or_default()).unwrap_or_default();
        let decision = said.get("hookSpecificOutput")?;
        Some(
            decision["permissionDecisionReason"]
                .as_str()
                .unwrap_or("the command may run only with its secrets masked")
                .into(),
        )
    }
}

fn effect(server: &Server, data: &Value) -> Option<String> {
    let text = data.to_string();
    let request = match serde_json::from_str::<Request<'_>>(&text) {
        Ok(request) => request,
        Err(error) => {
            return Some(format!(
                "the data is no interlock.effect.v1 request: {error}"
            ));
        }
    };
    let refusal = server.decide(request, &text, |decision| {
        (decision.outcome != Outcome::Allow).then(|| explain::refusal(decision))
    });
    refusal.unwrap_or_else(|error| Some(error.to_string()))
}
