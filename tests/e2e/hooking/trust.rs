//! Which version of a project's policy the hook applies, and what it says about that.

use serde_json::{Value, json};

use super::answers::keys;
use crate::scratch::{INTERLOCK, finish, merged, restricting, rule};
use crate::support::hooking::{
    DENIED, POLICY, USER_POLICY, bash, decision, guarded, hook, keeping, mentions, result, verdict,
};
use crate::support::ledger::records;

#[test]
fn what_is_trusted_stays_in_force_until_a_person_says_otherwise() {
    let scratch = guarded();
    let epoch = || records(&scratch).last().unwrap()["epoch"].clone();
    scratch.write(POLICY, keeping(&["gen"]));
    mentions(
        &hook(&scratch, "claude-code", bash("touch gen/a"))["systemMessage"],
        "is not trusted",
    );
    assert_eq!(
        hook(&scratch, "claude-code", bash("touch gen/a")),
        Value::Null,
        "it is said once in a session"
    );
    scratch
        .run(&format!("policy check {USER_POLICY} --overlay {POLICY}"))
        .says("UNTRUSTED");
    let untrusted = epoch();

    scratch
        .run("trust add")
        .exits(1)
        .says("repo://gen")
        .complains("--yes");
    scratch.run("trust add --yes").ok();
    assert_eq!(verdict(&scratch, "touch gen/a"), "deny");
    let trusted = epoch();
    assert_ne!(trusted, untrusted);
    assert_eq!(
        hook(&scratch, "claude-code --no-overlay", bash("touch gen/a")),
        Value::Null
    );

    for (change, state) in [
        ("echo '{' >", "CHANGED"),
        ("cp ../loose.json", "CHANGED"),
        ("rm", "MISSING"),
    ] {
        scratch
            .write("../loose.json", keeping(&[]))
            .sh(&format!("{change} {POLICY}"))
            .ok();
        let answer = hook(&scratch, "claude-code", bash("touch gen/a"));
        assert_eq!(decision(&answer), "deny");
        // A file that loads applies as well.
        assert_eq!(epoch() == trusted, !change.starts_with("cp"));
        mentions(&answer["systemMessage"], "stays in force");
        scratch.run("trust list").ok().says(state);
    }
    scratch.write(POLICY, keeping(&["gen", "docs"]));
    assert_eq!(
        verdict(&scratch, "touch docs/a"),
        "deny",
        "a tightening applies at once"
    );
    let answer = hook(
        scratch.write(POLICY, keeping(&["docs2"])),
        "claude-code",
        bash("touch docs/a"),
    );
    assert_eq!(
        decision(&answer),
        "deny",
        "and outlasts a change that is not trusted"
    );
    mentions(
        &answer["hookSpecificOutput"]["permissionDecisionReason"],
        "interlock trust add",
    );
    scratch.write(POLICY, keeping(&["gen"]));
    assert_eq!(
        verdict(&scratch, "touch docs/a"),
        "pass",
        "but what a person trusted can come back"
    );
    scratch.run("trust list").ok().lacks("CHANGED");
    scratch.run("trust remove").ok();
    assert_eq!(verdict(&scratch, "touch gen/a"), "pass");
    scratch.run("trust remove").exits(1);
}

#[test]
fn trust_reaches_linked_work_trees_and_calls_from_elsewhere() {
    let scratch = guarded();
    scratch.write(POLICY, keeping(&["gen"])).commit();
    scratch
        .sh("interlock trust add --yes && git worktree add -q ../linked && mkdir ../other")
        .ok();
    for (dir, command) in [
        ("../linked", "touch gen/a"),
        ("../other", "touch ../project/gen/a"),
    ] {
        let mut there = scratch.command(INTERLOCK);
        there
            .current_dir(scratch.path(dir))
            .args(["hook", "--agent", "claude-code"]);
        finish(&mut there, bash(command).to_string()).says("Rule `gen`");
    }
}

#[test]
fn an_announcement_waits_for_an_answer_that_can_carry_it() {
    let scratch = guarded();
    scratch.write(POLICY, keeping(&["gen"]));
    assert_eq!(
        keys(&hook(&scratch, "codex", bash(DENIED))),
        ["hookSpecificOutput"]
    );
    mentions(
        &hook(&scratch, "codex", bash("ls"))["systemMessage"],
        "is not trusted",
    );
}

#[test]
fn a_project_cannot_raise_the_users_limit_on_a_result() {
    let scratch = guarded();
    let rules = vec![rule(
        "large",
        "allow risk hazard hazard://oversized-result",
        json!({"requires": [{"kind": "redacted"}]}),
    )];
    let looser = json!({"detectors": {"oversized-result": {"max_bytes": 999_999_999}}});
    scratch.write(USER_POLICY, restricting(rules));
    scratch
        .write(POLICY, merged(restricting(vec![]), looser))
        .run("trust add --yes")
        .ok();
    let answer = hook(
        &scratch,
        "claude-code",
        result("ab ".repeat(400_000).into()),
    );
    let shown = answer["hookSpecificOutput"]["updatedToolOutput"]
        .as_str()
        .unwrap();
    assert!(shown.len() <= 1_000_000 && shown.ends_with("[cut by Interlock]"));
}
