//! `console` and `demo`, over HTTP. What needs a browser is in `interlock-console/browser`.

mod agreement;
mod checkpoints;
mod playground;
mod records;
mod reviews;
mod serving;

use serde_json::json;

use crate::scratch::Scratch;
use crate::support::console::Console;

const POLICY: &str = "../.interlock/policy.json";
const PROJECT_POLICY: &str = ".interlock/policy.json";
const SETTINGS: &str = "../.interlock/settings.json";

fn guarded() -> Scratch {
    let scratch = Scratch::new();
    scratch.run("install-hook --for claude-code").ok();
    scratch
}

/// Sends a command through the hook, and notes it in a transcript.
fn call(scratch: &Scratch, command: &str) {
    let (input, cwd) = (json!({"command": command}), &scratch.project);
    let payload = json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "t", "cwd": cwd, "tool_name": "Bash", "tool_input": input});
    scratch
        .feed("hook --agent claude-code --reviews always", payload)
        .ok();
    let content = json!([{"type": "tool_use", "id": "t", "name": "Bash", "input": input}]);
    let row = json!({"type": "assistant", "sessionId": "s", "cwd": cwd, "timestamp": jiff::Timestamp::now(), "message": {"content": content}});
    scratch.write("../.claude/projects/p/s.jsonl", format!("{row}\n"));
}

fn unlocked(scratch: &Scratch) -> Console {
    let mut console = Console::start(scratch, &[]);
    console.unlock();
    console
}
