//! The agents' hook protocols: their payloads in, and their answers out.

mod reply;

use std::path::PathBuf;

use interlock_broker::{Error, Result};
use interlock_ir::named_enum;
use serde_json::{Value, json};

pub use self::reply::{Action, Reply};

named_enum! {
    /// A coding agent, and so a dialect.
    pub enum Agent {
        /// Claude Code.
        ClaudeCode = "claude-code",
        /// Codex.
        Codex = "codex",
        /// Cursor.
        Cursor = "cursor",
        /// Gemini CLI.
        Gemini = "gemini",
        /// Copilot CLI, which runs the hooks in Claude Code's project settings.
        Copilot = "copilot",
    }
}

impl Agent {
    /// Those that a hook can be installed for.
    pub const INSTALLABLE: [Self; 4] = [Self::ClaudeCode, Self::Codex, Self::Cursor, Self::Gemini];

    /// Agents read one another's settings, so the payload says more about its sender than the flag does.
    fn of(payload: &Value, configured: Self) -> Self {
        let has = |key: &str| payload.get(key).is_some();
        match payload["hook_event_name"].as_str().unwrap_or_default() {
            _ if has("cursor_version") => Self::Cursor,
            "BeforeTool" | "AfterTool" => Self::Gemini,
            "PostToolUseFailure" if !has("timestamp") => Self::ClaudeCode,
            "preToolUse"
            | "postToolUse"
            | "beforeShellExecution"
            | "beforeMCPExecution"
            | "beforeReadFile" => Self::Cursor,
            _ if has("toolName") => Self::Copilot,
            "PreToolUse" | "PostToolUse" if has("turn_id") || configured == Self::Codex => {
                Self::Codex
            }
            "PreToolUse" | "PostToolUse" if has("timestamp") && !has("tool_use_id") => {
                Self::Copilot
            }
            "PreToolUse" | "PostToolUse" => Self::ClaudeCode,
            _ => configured,
        }
    }
}

/// Who is listening, and at which point of a call.
#[derive(Clone, Debug)]
pub struct Channel {
    /// The sender.
    pub agent: Agent,
    /// Its name for the event.
    pub event: String,
}

/// A tool call, or its result, in terms that all agents share.
#[derive(Clone, Debug)]
pub struct Call {
    /// Where it came from.
    pub channel: Channel,
    /// The agent's session.
    pub session: String,
    /// The agent's id for the call, if it has one.
    pub id: String,
    /// The call that this is a step of.
    pub parent: String,
    /// The tool's name, without its server's.
    pub tool: String,
    /// The MCP server that it belongs to.
    pub server: Option<String>,
    /// Its arguments.
    pub input: Value,
    /// What it returned, once it has.
    pub result: Option<Value>,
    /// The directory that it runs in.
    pub cwd: PathBuf,
    /// The folders that the agent was started on.
    pub workspaces: Vec<PathBuf>,
}

impl Channel {
    /// The channel that a payload came on, as far as it can be read.
    pub fn of(payload: &Value, configured: Agent) -> Self {
        Self {
            agent: Agent::of(payload, configured),
            event: payload["hook_event_name"]
                .as_str()
                .unwrap_or_default()
                .into(),
        }
    }

    /// Whether the tool has already run.
    pub fn is_after(&self) -> bool {
        matches!(
            self.event.as_str(),
            "PostToolUse" | "AfterTool" | "postToolUse"
        ) || self.is_failure()
    }

    /// Whether the tool has run and failed, for which Claude Code has an event of its own.
    fn is_failure(&self) -> bool {
        self.event.eq_ignore_ascii_case("PostToolUseFailure")
    }

    /// Whether an ask reaches a person. Gemini's would also override a deny of the user's own.
    pub fn can_ask(&self) -> bool {
        match self.agent {
            Agent::ClaudeCode | Agent::Copilot => !self.is_after(),
            Agent::Cursor => matches!(
                self.event.as_str(),
                "beforeShellExecution" | "beforeMCPExecution"
            ),
            Agent::Codex | Agent::Gemini => false,
        }
    }
}

/// Cursor writes `C:\x` as `/C:/x`.
fn folder(text: &str) -> PathBuf {
    let has_drive = cfg!(windows) && text.as_bytes().get(2) == Some(&b':');
    text.strip_prefix('/')
        .filter(|_| has_drive)
        .unwrap_or(text)
        .into()
}

/// Some agents send an object as a string of JSON.
fn unwrapped(value: Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok())
        .filter(|inner| inner.is_object() || inner.is_array())
        .unwrap_or(value)
}

impl Call {
    /// Reads a payload. Fields that it does not know are ignored, since envelopes gain them.
    pub fn from_payload(mut payload: Value, channel: Channel) -> Result<Self> {
        let malformed = |why: &str| Error::Refused(format!("the hook's input {why}"));
        if !payload.is_object() {
            return Err(malformed("is not a JSON object"));
        }
        let mut take = |keys: &[&str]| {
            keys.iter().find_map(|key| {
                payload
                    .get_mut(key)
                    .map(Value::take)
                    .filter(|value| !value.is_null())
            })
        };
        let (input, result) = (
            take(&["tool_input", "toolArgs"]).map(unwrapped),
            take(&["tool_response", "tool_output", "tool_result", "error"]),
        );
        let text = |keys: &[&str]| {
            keys.iter()
                .find_map(|key| {
                    payload
                        .pointer(key)?
                        .as_str()
                        .filter(|text| !text.is_empty())
                })
                .unwrap_or_default()
                .to_owned()
        };

        let (name, input) = match channel.event.as_str() {
            "beforeShellExecution" => ("Shell".into(), json!({"command": payload["command"]})),
            "beforeReadFile" => ("Read".into(), json!({"file_path": payload["file_path"]})),
            "" | "PreToolUse" | "preToolUse" | "BeforeTool" | "beforeMCPExecution" => (
                text(&["/tool_name", "/toolName"]),
                input.unwrap_or(json!({})),
            ),
            _ if channel.is_after() => (text(&["/tool_name"]), input.unwrap_or(json!({}))),
            other => {
                return Err(malformed(&format!(
                    "is for the event `{other}`, which is no tool call"
                )));
            }
        };
        if name.is_empty() {
            return Err(malformed("names no tool"));
        }
        let named_server = Some(text(&[
            "/mcp_context/server_name",
            "/mcp_server_name",
            "/server",
        ]))
        .filter(|name| !name.is_empty());
        let (server, tool) = match (
            name.strip_prefix("mcp__")
                .and_then(|rest| rest.split_once("__")),
            name.strip_prefix("MCP:"),
        ) {
            (Some((server, tool)), _) => (Some(server.into()), tool.into()),
            _ if payload.get("mcp_context").is_some() => (
                named_server,
                Some(text(&["/mcp_context/tool_name"]))
                    .filter(|tool| !tool.is_empty())
                    .unwrap_or(name),
            ),
            // Cursor does not always say which server a tool is from.
            (_, tool) if tool.is_some() || channel.event == "beforeMCPExecution" => (
                named_server.or(Some("unknown".into())),
                tool.unwrap_or(&name).into(),
            ),
            _ => (None, name),
        };
        let roots = payload["workspace_roots"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(payload.get("workspace_cwd"));
        let workspaces: Vec<_> = roots.filter_map(Value::as_str).map(folder).collect();
        let cwd = Some(text(&["/cwd"]))
            .filter(|cwd| !cwd.is_empty())
            .map(|cwd| folder(&cwd))
            .or(workspaces.first().cloned());
        let cwd = match cwd {
            Some(cwd) if cwd.has_root() => cwd,
            relative => {
                interlock_host::project::current_dir()?.join(relative.unwrap_or_default())
            }
        };
        let result = channel.is_after().then(|| {
            if channel.agent == Agent::Cursor {
                result.map(unwrapped)
            } else {
                result
            }
            .unwrap_or_default()
        });
        Ok(Self {
            session: text(&["/session_id", "/conversation_id", "/sessionId"]),
            // Only the generation's id is the same in each of Cursor's events for one call.
            // Gemini has no id, but gives all the hooks of one call the same time.
            id: text(&["/generation_id", "/tool_use_id", "/timestamp"]),
            parent: text(&["/parent_tool_use_id"]),
            channel,
            tool,
            server,
            input,
            result,
            cwd,
            workspaces,
        })
    }

    /// A call as Claude Code would send it, for trying things out and for transcripts.
    pub fn of_claude(
        tool: &str,
        input: Value,
        result: Option<Value>,
        cwd: &std::path::Path,
    ) -> Result<Self> {
        let event = if result.is_some() {
            "PostToolUse"
        } else {
            "PreToolUse"
        };
        let payload = json!({"tool_name": tool, "tool_input": input, "tool_response": result, "cwd": cwd.to_string_lossy()});
        Self::from_payload(
            payload,
            Channel {
                agent: Agent::ClaudeCode,
                event: event.into(),
            },
        )
    }

    /// `mcp://server/tool` or `tool://Name`.
    pub fn tool_uri(&self) -> String {
        self.server.as_ref().map_or_else(
            || format!("tool://{}", self.tool),
            |server| format!("mcp://{server}/{}", self.tool),
        )
    }

    /// The arguments that make two calls the same call. The model words a description anew each time.
    pub fn identity(&self) -> Value {
        let mut input = self.input.clone();
        if let Some(fields) = input.as_object_mut().filter(|_| self.server.is_none()) {
            fields.remove("description");
            // Cursor's two events for one command have only this in common.
            fields.retain(|key, _| self.tool != "Shell" || key == "command");
        }
        input
    }

    /// The bytes that the ledger's digest is of.
    pub fn digested(&self) -> Vec<u8> {
        interlock_ir::canonical::to_line(&(self.tool_uri(), self.identity())).into_bytes()
    }

    /// The arguments for a person to read, with secrets masked.
    pub fn preview(&self, most: usize) -> String {
        let command = self.input["command"]
            .as_str()
            .filter(|_| self.server.is_none());
        let text = crate::detect::mask_secrets(&command.map_or_else(
            || crate::detect::masked_value(&self.input).to_string(),
            String::from,
        ));
        match text.char_indices().nth(most) {
            Some((end, _)) => format!("{}… ({} more bytes)", &text[..end], text.len() - end),
            None => text,
        }
    }
}
