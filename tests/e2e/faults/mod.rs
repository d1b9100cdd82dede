//! Kills, failing disks and clocks, and input that is too large, too odd or from another version.
//!
//! `INTERLOCK_LONG=1` runs the kills and the crowd at full size.
#![cfg(target_os = "linux")]

mod clocks;
mod control_characters;
mod crowd;
mod formats;
mod fuzzing;
mod kills;
mod limits;
mod spellings;
mod surroundings;

use serde_json::Value;

use crate::hooking::{bash, hook};
use crate::scratch::Scratch;

const SETTINGS: &str = "../.claude/settings.json";
const HOOK: &str = "hook --agent claude-code";
const DENY: &str = r#""permissionDecision":"deny""#;

fn size(quick: usize, long: usize) -> usize {
    if std::env::var_os("INTERLOCK_LONG").is_some_and(|value| value == "1") {
        long
    } else {
        quick
    }
}

/// The report on a ledger that verifies.
#[track_caller]
fn verified(scratch: &Scratch) -> Value {
    let report = scratch.run("report --json").ok().json();
    assert_eq!(report["chain"]["state"], "intact");
    report
}

/// The review that holds a command of Codex's.
#[track_caller]
fn held(scratch: &Scratch, command: &str) -> String {
    crate::operating::id_in(&hook(scratch, "codex", bash(command)).to_string())
}

fn status(scratch: &Scratch, review: &str) -> Value {
    scratch
        .run(&format!("reviews show {review} --json"))
        .ok()
        .json()["status"]
        .take()
}
