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

use crate::scratch::Scratch;
use crate::support::hooking::bash;
use crate::support::ledger::verified;
use crate::support::reviews::{self, status};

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

/// The review that holds a command of Codex's.
#[track_caller]
fn held(scratch: &Scratch, command: &str) -> String {
    reviews::held(scratch, &bash(command))
}
