//! An agent whose commands really run, in the scratch project, and whose user says yes to every question.

use serde_json::{Value, json};

use super::hooking::{bash, decision, hook};
use crate::scratch::{Scratch, finish, merged};

/// What the hook answered before and after a call, with `null` for silence.
pub(crate) struct Answers {
    pub(crate) before: Value,
    pub(crate) after: Value,
}

/// The payload that reports the end of this call.
pub(crate) fn ended(call: Value) -> Value {
    merged(
        call,
        json!({"hook_event_name": "PostToolUse", "tool_response": {"stdout": ""}}),
    )
}

/// Runs a command between the two hooks of Claude Code. It may fail, but must not be denied.
#[track_caller]
pub(crate) fn act(scratch: &Scratch, command: &str) -> Answers {
    let before = hook(scratch, "claude-code", bash(command));
    assert_ne!(decision(&before), "deny", "{before}");
    finish(scratch.command("bash").args(["-c", command]), String::new());
    let after = hook(scratch, "claude-code", ended(bash(command)));
    Answers { before, after }
}
