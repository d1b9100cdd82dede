//! What the supervisor says when it refuses, and how an approval gets a write through.

use serde_json::{Value, json};

use super::checks::{SUPERVISOR, generated};
use crate::scratch::{Scratch, plain, rule};
use crate::support::confined::{MOUNTS, Running, inside, project};
use crate::support::hooking::{bash, call, decision, mentions, result};

/// The reviews that wait for a person.
pub(super) fn pending(scratch: &Scratch) -> Vec<Value> {
    let all = scratch.run("reviews list --json").ok().json();
    let all = all.as_array().or(all["reviews"].as_array()).unwrap().iter();
    all.filter(|review| review["status"] == "pending")
        .cloned()
        .collect()
}

/// Approves the one review that waits, and gives what it showed.
#[track_caller]
pub(super) fn approve(scratch: &Scratch) -> String {
    let [review] = &pending(scratch)[..] else {
        panic!("{:#?}", pending(scratch));
    };
    scratch
        .run(&format!(
            "reviews approve {}",
            review["id"].as_str().unwrap()
        ))
        .ok();
    review["preview"].as_str().unwrap().into()
}

/// A line of shell that gives a payload to the hook.
pub(super) fn hook_line(payload: &Value) -> String {
    format!("printf %s '{payload}' | interlock hook --agent claude-code")
}

fn hook_inside(scratch: &Scratch, flags: &[&str], payload: &Value) -> Value {
    let done = inside(scratch, flags, &hook_line(payload)).ok();
    if done.out.trim().is_empty() {
        json!({})
    } else {
        done.json()
    }
}

fn with_asks() -> Scratch {
    let rules = vec![plain("ci", "ask modify tree repo://ci/**")];
    project(rules, &["ci/a.yml", "ci/b.yml"])
}

#[test]
fn a_refusal_is_worded_as_the_hooks_and_recorded_once() {
    let keys = rule(
        "keys",
        "deny modify glob repo://**/*.pem",
        json!({"reason": "keys come from the vault"}),
    );
    let scratch = project(vec![keys, generated()], &["a/b/gen/x"]);
    let words = "Interlock denied this. Rule `keys` of the project policy, for write a.pem: keys come from the vault.";
    inside(
        &scratch,
        SUPERVISOR,
        "for n in $(seq 50); do touch a.pem; done",
    )
    .exits(1)
    .complains(words);
    let records = scratch.read("../.interlock/receipts.jsonl");
    assert_eq!(records.matches("repo://a.pem").count(), 1, "{records}");
    scratch
        .run("report")
        .ok()
        .says("keys")
        .says("write repo://a.pem");
    scratch
        .run("learn --out learnt")
        .complains("no allowed call");

    let write = call("Write", json!({"file_path": "a.pem", "content": ""}));
    mentions(&hook_inside(&scratch, SUPERVISOR, &write), words);
    inside(&scratch, SUPERVISOR, "touch .interlock/x").complains("describe the change to the user");
}

#[test]
fn the_hook_tells_of_a_refusal_that_the_agent_did_not_see() {
    let scratch = project(vec![plain("keys", "deny modify glob repo://**/*.pem")], &[]);
    let after = hook_line(&result(json!({"stdout": "built"})));
    let done = inside(
        &scratch,
        SUPERVISOR,
        &format!("touch a.pem 2> /dev/null; {after}; {after}"),
    )
    .ok();
    assert_eq!(done.out.matches("for write a.pem").count(), 1, "{done:?}");

    let shown = hook_line(&result(json!({"stderr": "SHOWN"})))
        .replace("SHOWN", "'\"$(touch a.pem 2>&1 | head -1)\"'");
    inside(&scratch, SUPERVISOR, &shown).ok().lacks("a.pem");
}

#[test]
fn one_approval_lets_one_save_through_while_the_run_goes_on() {
    for save in [
        "echo new > ci/a.yml",
        "sed -i s/original/new/ ci/a.yml",
        "echo new > ci/a.yml.tmp.$$.1 && chmod 644 ci/a.yml.tmp.$$.1 && mv ci/a.yml.tmp.$$.1 ci/a.yml",
        "echo new > draft && mv draft ci/a.yml && chmod +x ci/a.yml",
    ] {
        let scratch = with_asks();
        let script = format!(
            "for try in 1 2 3; do {save}; done; echo ready; read go; {save} && ! touch ci/b.yml && ! touch ci/c.yml"
        );
        let running = Running::start(&scratch, SUPERVISOR, &script);
        assert_eq!(scratch.read("ci/a.yml"), "original");
        assert!(
            approve(&scratch).contains("Any change to ci/a.yml"),
            "{save}"
        );
        running
            .resume()
            .ok()
            .complains("interlock reviews approve r-");
        assert_eq!(scratch.read("ci/a.yml").trim(), "new");
        inside(&scratch, SUPERVISOR, "touch ci/a.yml").exits(1);
    }
}

#[test]
fn an_approved_file_gets_no_second_way_in() {
    let scratch = with_asks();
    inside(&scratch, SUPERVISOR, "touch ci/a.yml").exits(1);
    approve(&scratch);
    let script = "set -e; exec 3> draft; echo new >&3; mv draft ci/a.yml; echo later >&3
        ! ln ci/a.yml hard || exit; ln -s ../free soft; ! mv soft ci/a.yml";
    inside(&scratch, SUPERVISOR, script)
        .ok()
        .complains("No approval covers a link");
    assert_eq!(scratch.read("ci/a.yml"), "new\n");
}

#[test]
fn a_rejection_is_passed_on_and_a_folder_is_one_review() {
    let scratch = with_asks();
    inside(&scratch, SUPERVISOR, "rm ci/a.yml").exits(1);
    let id = pending(&scratch)[0]["id"].as_str().unwrap().to_owned();
    scratch
        .run(&format!("reviews reject {id} --reason needed"))
        .ok();
    inside(&scratch, SUPERVISOR, "rm ci/a.yml")
        .exits(1)
        .complains("rejected this")
        .complains("needed");

    inside(&scratch, SUPERVISOR, "mv ci old").exits(1);
    assert!(approve(&scratch).contains("ci/ and what is in it"));
    inside(&scratch, SUPERVISOR, "mv ci old").ok();
}

#[test]
fn one_approval_serves_the_hook_and_the_supervisor() {
    let edit = call(
        "Edit",
        json!({"file_path": ".env", "old_string": "o", "new_string": "n"}),
    );
    let hook = call(
        "Write",
        json!({"file_path": ".git/hooks/pre-commit", "content": "make lint"}),
    );
    for (payload, work) in [
        (bash("echo new > ci/a.yml"), "echo new > ci/a.yml"),
        (
            bash("mkdir -p ci/x; echo new > ci/x/c.yml"),
            "mkdir -p ci/x; echo new > ci/x/c.yml",
        ),
        (bash("rm -r ci"), "rm -r ci"),
        (edit, "sed -i s/o/n/ .env"),
        (hook, "echo make lint > .git/hooks/pre-commit"),
    ] {
        let scratch = with_asks();
        scratch.write(".env", "PORT=80\n");
        let script = format!(
            "{} > answer; echo ready; read go; {}; {work}",
            hook_line(&payload),
            hook_line(&payload)
        );
        let running = Running::start(&scratch, SUPERVISOR, &script);
        let answer: Value = serde_json::from_str(&scratch.read("answer")).unwrap();
        assert_eq!(decision(&answer), "deny", "{answer}");
        mentions(&answer, "interlock reviews approve");
        approve(&scratch);
        running.resume().ok().lacks("\"deny\"").lacks("\"ask\"");
        assert_eq!(pending(&scratch), [] as [Value; 0]);
    }
}

#[test]
fn the_hook_prompts_only_for_what_the_sandbox_would_let_through() {
    let scratch = with_asks();
    for (flags, command, why) in [
        (MOUNTS, "echo x > ci/a.yml", "whatever a person approves"),
        (SUPERVISOR, "echo x > /usr/x", "--writable"),
        (
            SUPERVISOR,
            "echo x > .claude/settings.json",
            "No approval would let it through",
        ),
    ] {
        let answer = hook_inside(&scratch, flags, &bash(command));
        assert_eq!(decision(&answer), "deny", "{answer}");
        mentions(&answer, why);
    }
    assert_eq!(pending(&scratch), [] as [Value; 0]);
    for command in [
        "echo x > .husky/pre-commit",
        "git push --force origin topic",
        "git config --unset core.hooksPath",
    ] {
        assert_eq!(
            decision(&hook_inside(&scratch, SUPERVISOR, &bash(command))),
            "ask",
            "{command}"
        );
    }
    let install = bash("git config core.hooksPath .husky/_");
    assert_ne!(
        decision(&hook_inside(&scratch, SUPERVISOR, &install)),
        "ask"
    );
}

#[test]
fn the_default_pack_asks_only_about_an_env_file_that_was_there() {
    let scratch = project(
        vec![plain("live", "ask modify file repo://live.env")],
        &[".env.example", "api/.env", "src/a"],
    );
    let day = "set -e; cp .env.example .env; echo A=1 >> .env; sed -i s/1/2/ .env; chmod 600 .env; rm .env
        mkdir -p t/.env; touch t/.env/x t/.env.test; mv t u; rm -r u src; git checkout -q -- src; git clean -fdq";
    inside(&scratch, SUPERVISOR, day)
        .ok()
        .never_complains("Interlock");
    assert_eq!(pending(&scratch), [] as [Value; 0]);
    inside(&scratch, SUPERVISOR, "rm -f api/.env")
        .exits(1)
        .complains("`env-files`");
    inside(&scratch, SUPERVISOR, "touch live.env")
        .exits(1)
        .complains("`live`");
}
