//! The console says what the installed hook does.

use serde_json::{Value, json};

use super::{POLICY, PROJECT_POLICY, call, guarded, unlocked};
use crate::scratch::{Scratch, merged, plain, restricting};
use crate::support::console::{Console, value_of};

const COMMANDS: [&str; 4] = ["git push origin main", "touch gen/a", "touch docs/a", "ls"];

fn keeping(dir: &str) -> Value {
    restricting(vec![plain(
        &format!("keep-{dir}"),
        &format!("deny write tree repo://{dir}/**"),
    )])
}

/// The verdict of the line that is in the agent's settings.
fn installed_hooks(scratch: &Scratch, command: &str) -> String {
    let settings: Value = serde_json::from_str(&scratch.read("../.claude/settings.json")).unwrap();
    let hook = &settings["hooks"]["PreToolUse"][0]["hooks"][0];
    let mut line = hook["command"].as_str().unwrap().to_owned();
    for argument in hook["args"].as_array().into_iter().flatten() {
        line += &format!(" '{}'", argument.as_str().unwrap());
    }
    let payload = json!({"hook_event_name": "PreToolUse", "cwd": scratch.project, "tool_name": "Bash", "tool_input": {"command": command}});
    let answer = scratch
        .write("../payload", payload)
        .sh(&format!("{{ {line}\n}} < ../payload"))
        .out;
    let answer: Value = serde_json::from_str(&answer).unwrap_or_default();
    answer["hookSpecificOutput"]["permissionDecision"]
        .as_str()
        .unwrap_or("pass")
        .into()
}

#[track_caller]
fn both_say(scratch: &Scratch, console: &Console, expected: [&str; 4]) {
    assert_eq!(
        COMMANDS.map(|command| console.judge(command).unwrap()),
        expected,
        "the console"
    );
    assert_eq!(
        COMMANDS.map(|command| installed_hooks(scratch, command)),
        expected,
        "the hook"
    );
}

#[test]
fn under_a_pause() {
    let scratch = guarded();
    scratch
        .write(PROJECT_POLICY, keeping("gen"))
        .run("trust add --yes")
        .ok();
    let console = unlocked(&scratch);
    both_say(&scratch, &console, ["ask", "deny", "pass", "pass"]);
    console
        .once_it_says("activity", "checked at")
        .lacks("paused");

    scratch.run("pause push-main --for 30m").ok();
    scratch.run("pause keep-gen --for 30m").ok();
    both_say(&scratch, &console, ["pass"; 4]);
    console
        .view("activity")
        .lacks("The hook stopped a forbidden probe");
    console.once_it_says("ops", "paused <code>push-main");
    if cfg!(target_os = "linux") {
        console.view("scopes").says("paused in the hook");
    }
}

#[test]
fn under_a_pinned_policy_which_is_the_one_that_is_saved() {
    let scratch = Scratch::new();
    scratch.write("../team.json", keeping("gen"));
    scratch
        .run("install-hook --for claude-code --policy ../team.json")
        .ok();
    let console = unlocked(&scratch);
    both_say(&scratch, &console, ["pass", "deny", "pass", "pass"]);

    let version = value_of("version", &console.view("policy?tab=edit"));
    let draft = json!({"text": keeping("docs").to_string(), "version": version});
    let confirm = value_of("confirm", &console.post("policy/save", draft.clone()));
    let saved = console.post("policy/save", merged(draft, json!({"confirm": confirm})));
    saved.says("It applies to the next call");
    both_say(&scratch, &console, ["pass", "pass", "deny", "pass"]);
}

#[test]
fn under_a_project_policy_that_is_untrusted_changed_broken_or_gone() {
    let scratch = guarded();
    let console = unlocked(scratch.write(PROJECT_POLICY, keeping("gen")));
    let rules = || console.view("policy?file=project");
    both_say(&scratch, &console, ["ask", "pass", "pass", "pass"]);
    rules().says("not in force");

    let version = value_of("version", &console.view("policy?file=project&tab=edit"));
    let draft = json!({"file": "project", "text": keeping("gen").to_string(), "version": version});
    let confirm = value_of("confirm", &console.post("policy/save", draft.clone()));
    console
        .post("policy/save", merged(draft, json!({"confirm": confirm})))
        .says("its rules do not apply");

    scratch.run("trust add --yes").ok();
    scratch.write(PROJECT_POLICY, keeping("docs"));
    both_say(&scratch, &console, ["ask", "deny", "deny", "pass"]);

    scratch.write(PROJECT_POLICY, "{");
    both_say(&scratch, &console, ["ask", "deny", "pass", "pass"]);
    rules()
        .says("does not load")
        .says("keep-gen")
        .lacks("denies every call");

    std::fs::remove_file(scratch.path(PROJECT_POLICY)).unwrap();
    both_say(&scratch, &console, ["ask", "deny", "pass", "pass"]);
    rules().says("is missing").says("keep-gen");
}

#[test]
fn an_uncompiled_source_is_to_be_compiled_and_an_ask_is_called_one() {
    let scratch = guarded();
    let console = unlocked(scratch.write(".interlock/policy.yaml", keeping("gen")));
    console
        .view("policy?file=project")
        .says("interlock compile")
        .lacks("interlock init");
    console.view("policy").says(">ask<").lacks(">require<");
}

#[cfg(target_os = "linux")]
#[test]
fn scopes_has_each_row_of_the_plan() {
    let scratch = Scratch::new();
    let rule = merged(
        plain("locks", "deny write file repo://Cargo.lock"),
        json!({"hook_only": true}),
    );
    let policy = merged(restricting(vec![rule]), json!({"extends": []}));
    let console = unlocked(scratch.write(PROJECT_POLICY, policy));
    let (plan, screen) = (
        scratch.run("run --plan").ok().out,
        console.view("scopes").out,
    );
    for text in ["(default deny)", "hook alone", "push-main"] {
        assert!(plan.contains(text) && screen.contains(text), "{text}");
    }
}

#[test]
fn a_backtest_lists_what_the_draft_changes_and_nothing_else() {
    let scratch = guarded();
    let mut rows = String::new();
    for nth in 0..80 {
        let command = if nth < 5 {
            format!("touch docs/{nth}")
        } else {
            "git push origin main".into()
        };
        let content = json!([{"type": "tool_use", "id": format!("t{nth}"), "name": "Bash", "input": {"command": command}}]);
        let row = json!({"type": "assistant", "sessionId": format!("s{nth}"), "cwd": scratch.project, "timestamp": jiff::Timestamp::now(), "message": {"content": content}});
        rows += &format!("{row}\n");
    }
    call(&scratch, "ls");
    scratch.write("../.claude/projects/p/s.jsonl", rows);
    let own: Value = serde_json::from_str(&scratch.read(POLICY)).unwrap();
    let draft = merged(keeping("docs"), json!({"extends": own["extends"]}));
    let report = unlocked(&scratch).post("policy/backtest", json!({"text": draft.to_string()}));
    report
        .says("changes 5 of 80")
        .says("touch docs/0")
        .says("touch docs/4")
        .lacks("git push");
}
