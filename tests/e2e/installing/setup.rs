//! `setup`.

use super::{CLAUDE, CODEX, GEMINI, SAVED, settings};
use crate::scratch::Scratch;
use crate::support::alone::alone;
use crate::support::hooking::{POLICY, keeping, verdict};

#[test]
fn setup_takes_a_fresh_clone_to_enforced() {
    let scratch = Scratch::new();
    alone(&scratch, "doctor")
        .exits(2)
        .says("no agent has the hook")
        .says("no agent was found here");
    scratch
        .write(POLICY, keeping(&["gen"]))
        .write(CLAUDE, "{}")
        .write(GEMINI, "{}");
    alone(&scratch, "doctor")
        .exits(2)
        .says("fix: interlock setup");
    alone(&scratch, "install-hook --for cursor --dry-run")
        .ok()
        .says("is not trusted");
    alone(&scratch, "setup").exits(1).complains("--yes");
    assert_eq!(scratch.read(CLAUDE), "{}");
    alone(&scratch, "setup --yes")
        .ok()
        .says("RESULT: enforced")
        .says("interlock.spec.v2")
        .says("toolchain");
    assert!(scratch.read(GEMINI).contains("BeforeTool") && !scratch.has(CODEX));
    assert_eq!(verdict(&scratch, "touch gen/a"), "deny");
    alone(&scratch, "setup --yes").ok().says("unchanged");
}

#[test]
fn setup_saves_the_flags_of_lines_from_before_there_were_settings() {
    let scratch = Scratch::new();
    scratch
        .run("install-hook --for claude-code,cursor --policy builtin:coding-agent")
        .ok();
    scratch.sh(&format!("rm {SAVED}; mkdir ../.gemini")).ok();
    let lines = scratch.read(CLAUDE);
    alone(&scratch, "doctor")
        .exits(1)
        .says("has `--policy builtin:coding-agent`, unlike");
    alone(&scratch, "setup --yes")
        .ok()
        .says("saved --policy builtin:coding-agent");
    assert_eq!(scratch.read(CLAUDE), lines);
    assert_eq!(settings(&scratch, SAVED)["policy"], "builtin:coding-agent");
}
