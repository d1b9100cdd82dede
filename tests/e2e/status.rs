//! `interlock` with no command, and its `--help`.

use serde_json::json;

use crate::scratch::{Scratch, plain, restricting};
use crate::support::hooking::{POLICY, USER_POLICY};

#[test]
fn the_next_step_follows_a_project_from_nothing_to_a_held_call() {
    let scratch = Scratch::new();
    let status = || scratch.sh("interlock").ok();
    status()
        .says("not installed")
        .says("Next: `interlock init`");
    assert!(!scratch.has("../.interlock"));

    scratch.write(
        POLICY,
        restricting(vec![plain("keep", "deny write tree repo://gen/**")]),
    );
    status()
        .says("is not trusted")
        .lacks("keep:")
        .says("Next: `interlock setup`");
    scratch.run("install-hook --for codex").ok();
    status()
        .says("installed for codex")
        .says("Next: `interlock trust add`");
    scratch.run("trust add --yes").ok();
    status()
        .says("keep:")
        .says("repo://gen/**")
        .says("of the default pack")
        .says("for you: nothing");
    scratch.run("reviews list").ok().says("Nothing is waiting");

    let payload = json!({"hook_event_name": "PreToolUse", "cwd": scratch.project, "tool_name": "Bash", "tool_input": {"command": "npm publish"}});
    scratch.feed("hook --agent codex", payload);
    scratch.run("pause keep").ok();
    status()
        .says("1 review")
        .says("`keep` of the policy")
        .says("Next: `interlock reviews list`");
    assert_eq!(scratch.run("--json").ok().json()["pending_reviews"], 1);
    scratch.run("--json version").exits(64);

    scratch.write(USER_POLICY, "{");
    scratch
        .sh("interlock")
        .exits(3)
        .complains("denies every call");
}

#[test]
fn help_puts_the_first_steps_first() {
    let help = Scratch::new().run("--help").ok().out;
    let places = ["First steps:", "  setup ", "Write a policy:", "  simulate "]
        .map(|text| help.find(text).unwrap());
    assert!(places.is_sorted(), "{help}");
    assert!(
        help.lines().all(|line| line.chars().count() <= 110),
        "{help}"
    );
}

#[test]
fn verify_sums_up_its_self_checks_unless_asked_for_them() {
    let scratch = Scratch::new();
    scratch.run("init --template secrets").ok();
    scratch
        .run("verify")
        .ok()
        .says("its own self-checks")
        .lacks("Canonical IR");
    scratch.run("verify --proof-only").ok().says("Canonical IR");
}
