//! The rules about commands, as the supervisor checks them when a program starts.

use serde_json::{Value, json};

use super::asks::{approve, hook_line, pending};
use super::checks::SUPERVISOR;
use crate::scratch::{Scratch, plain, rule};
use crate::support::confined::{inside, project};
use crate::support::hooking::bash;

/// A project whose `bin/deployer` is a symlink to a script that prints its arguments.
fn with_deployer(rules: Vec<Value>) -> Scratch {
    let scratch = project(rules, &["x"]);
    scratch.write("bin/deployer-2", "#!/bin/sh\necho \"did $*\"\n");
    scratch
        .sh("chmod +x bin/deployer-2 && ln -s deployer-2 bin/deployer")
        .ok();
    scratch
}

#[test]
fn a_rule_reaches_into_a_script_and_keeps_the_arguments_out_of_the_ledger() {
    let scratch = with_deployer(vec![plain(
        "keep",
        "deny execute command deployer ** destroy",
    )]);
    scratch.write(
        "release.sh",
        "PATH=$PWD/none:$PWD/bin:$PATH; deployer plan; env deployer --word=plum destroy",
    );
    let done = inside(&scratch, SUPERVISOR, "sh release.sh")
        .complains("Rule `keep` of the project policy, for running deployer");
    assert_eq!(done.out, "did plan\n");
    let records = scratch.read("../.interlock/receipts.jsonl");
    assert!(
        records.contains("exec://deployer/") && !records.contains("plum"),
        "{records}"
    );

    scratch.run("trust add --yes").ok();
    scratch.run("pause keep --for 5m").ok();
    inside(&scratch, SUPERVISOR, "sh release.sh")
        .ok()
        .says("destroy");
}

#[test]
fn gits_options_are_skipped_and_its_own_steps_are_not_judged() {
    let scratch = project(
        vec![plain("keep", "deny execute command git reset --hard")],
        &["x"],
    );
    inside(
        &scratch,
        SUPERVISOR,
        "echo new > x; git -C . -c a.b=c reset --hard",
    )
    .complains("for running git reset");
    assert_eq!(scratch.read("x"), "new\n");
    inside(&scratch, SUPERVISOR, "git stash -q && git log --grep reset").ok();
    assert_eq!(scratch.read("x"), "original");
}

#[test]
fn only_a_rule_that_names_the_command_counts() {
    let scratch = with_deployer(vec![
        rule(
            "mine",
            "deny execute command deployer",
            json!({"hook_only": true}),
        ),
        plain("typed", "allow execute command make"),
        plain("rest", "deny execute glob exec://**"),
    ]);
    inside(&scratch, SUPERVISOR, "bin/deployer plan")
        .ok()
        .says("did plan");
}

#[test]
fn an_approval_is_for_one_start_of_one_command() {
    let scratch = with_deployer(vec![plain("ship", "ask execute command deployer ship")]);
    inside(
        &scratch,
        SUPERVISOR,
        "bin/deployer ship eu; bin/deployer ship eu",
    )
    .lacks("did");
    assert!(approve(&scratch).contains("deployer ship eu"));
    let done = inside(
        &scratch,
        SUPERVISOR,
        "bin/deployer ship us; bin/deployer ship eu; bin/deployer ship eu; true",
    );
    assert_eq!(done.out, "did ship eu\n");
}

#[test]
fn a_command_passes_on_the_hooks_prompt_until_the_next_one() {
    let scratch = with_deployer(vec![plain("ship", "ask execute command deployer ship")]);
    let asked = hook_line(&bash("bin/deployer ship eu"));
    inside(
        &scratch,
        SUPERVISOR,
        &format!("{asked}; bin/deployer ship eu"),
    )
    .ok()
    .says("\"ask\"")
    .says("did ship");
    assert_eq!(pending(&scratch), [] as [Value; 0]);
    let next = hook_line(&bash("make"));
    inside(
        &scratch,
        SUPERVISOR,
        &format!("{asked}; {next}; bin/deployer ship eu"),
    )
    .lacks("did ship");
    assert_eq!(pending(&scratch).len(), 1);
}

#[test]
fn a_generator_may_run_what_the_agent_may_not() {
    let scratch = with_deployer(vec![plain("tool", "deny execute command deployer")]);
    let mut policy: Value = serde_json::from_str(&scratch.read(".interlock/policy.json")).unwrap();
    let resource = json!({"id": "out", "kind": "tree", "uri": "repo://out/**"});
    policy["resources"].as_array_mut().unwrap().push(resource);
    let recipe = json!({"generated": "out", "by": "bin/deployer client > out/api"});
    policy["rules"].as_array_mut().unwrap().push(recipe);
    scratch
        .write(".interlock/policy.json", policy)
        .write("out/api", "old");
    inside(
        &scratch,
        SUPERVISOR,
        "! bin/deployer && ! touch out/api && interlock generate",
    )
    .ok()
    .complains("interlock generate out");
    assert_eq!(scratch.read("out/api"), "did client\n");
}
