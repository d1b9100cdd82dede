//! What the hook decides before a call: a stop where output cannot be masked, and none where no value is at stake.

use serde_json::{Value, json};

use crate::scratch::{Scratch, merged, plain, restricting};
use crate::support::agent::act;
use crate::support::hooking::{
    POLICY, SECRET, USER_POLICY, bash, call, decision, guarded, hook, mentions, verdict,
};
use crate::support::ledger::records;

fn project() -> Scratch {
    let scratch = guarded();
    scratch
        .write("app.py", format!("DEBUG = True\nTOKEN = '{SECRET}'\n"))
        .write(".env.example", "PORT=\n");
    scratch
}

fn cursor_shell(scratch: &Scratch, command: &str) -> Value {
    let payload = json!({"hook_event_name": "beforeShellExecution", "command": command});
    hook(scratch, "cursor", payload)
}

#[test]
fn a_stop_says_where_the_secret_is_and_does_not_quote_it() {
    let scratch = project();
    let answer = cursor_shell(&scratch, "cat app.py");
    assert_eq!(decision(&answer), "deny");
    mentions(&answer, "app.py holds one on line 2");
    mentions(&answer, "interlock pause mask-secrets");
    let said = format!("{answer}{:?}", records(&scratch));
    assert!(!said.contains(SECRET), "{said}");
    assert_eq!(decision(&cursor_shell(&scratch, "sed 2d app.py")), "allow");
}

#[test]
fn only_an_agent_that_cannot_mask_is_stopped() {
    let scratch = project();
    assert_eq!(verdict(&scratch, "env"), "pass");
    assert_eq!(decision(&hook(&scratch, "codex", bash("env"))), "pass");
    let copilot = json!({"toolName": "bash", "toolArgs": {"command": "env"}});
    assert_eq!(decision(&hook(&scratch, "claude-code", copilot)), "deny");
}

#[test]
fn a_command_that_quotes_the_secret_is_denied_and_not_rewritten() {
    let scratch = project();
    let shell = call("Shell", json!({"command": format!("grep {SECRET} app.py")}));
    let payload = merged(shell, json!({"hook_event_name": "preToolUse"}));
    assert_eq!(decision(&hook(&scratch, "cursor", payload)), "deny");
}

#[test]
fn a_read_is_judged_by_the_content_that_cursor_sends_or_else_by_the_file() {
    let scratch = project();
    let read = |file: &str, content: &str| {
        let payload =
            json!({"hook_event_name": "beforeReadFile", "file_path": file, "content": content});
        decision(&hook(&scratch, "cursor", payload)).to_owned()
    };
    assert_eq!(read("src/app.ts", &format!("unsaved {SECRET}")), "deny");
    assert_eq!(read("src/app.ts", "committed"), "allow");
    assert_eq!(read("app.py", ""), "deny");
}

#[test]
fn a_known_value_stops_the_read_of_any_file_that_holds_it() {
    let scratch = project();
    scratch.write("app.log", "login failed for app (plum-Orchard-71)\n");
    assert_eq!(decision(&cursor_shell(&scratch, "cat app.log")), "allow");
    scratch
        .write(".gitignore", ".env\n")
        .write(".env", "DB_PASSWORD=plum-Orchard-71\n");
    assert_eq!(decision(&cursor_shell(&scratch, "cat app.log")), "deny");
}

#[test]
fn pausing_or_disabling_the_rule_lifts_the_stop() {
    let paused = project();
    paused.run("pause mask-secrets --for 30m").ok();
    assert_eq!(decision(&cursor_shell(&paused, "env")), "allow");

    let disabled = project();
    assert_eq!(decision(&cursor_shell(&disabled, "env")), "deny");
    disabled.write(
        USER_POLICY,
        json!({"protocol": "interlock.spec.v2", "policy_id": "user", "actors": ["agent"],
               "extends": ["builtin:coding-agent"], "disable": ["mask-secrets"]}),
    );
    assert_eq!(decision(&cursor_shell(&disabled, "env")), "allow");
}

#[test]
fn a_script_may_make_a_file_of_variables_but_not_replace_one() {
    let scratch = project();
    scratch.write("../setup.sh", "echo PORT=$1 > .env");
    assert_eq!(act(&scratch, "sh ../setup.sh 1").after, Value::Null);
    mentions(&act(&scratch, "sh ../setup.sh 22").after, "env-files");
}

#[test]
fn a_new_file_that_the_project_denies_is_still_reported() {
    let scratch = project();
    let policy = restricting(vec![plain("no-env", "deny modify file repo://.env")]);
    scratch
        .write(POLICY, policy)
        .write("../setup.sh", "cp .env.example .env");
    scratch.run("trust add --yes").ok();
    mentions(&act(&scratch, "sh ../setup.sh").after, "no-env");
}

#[test]
fn the_question_about_a_file_of_variables_names_a_way_to_list_its_keys() {
    let scratch = project();
    scratch.write(".env", "PORT=1\n");
    mentions(
        &hook(&scratch, "claude-code", bash("cat .env")),
        "cut -d= -f1",
    );
    assert_eq!(verdict(&scratch, "cut -d= -f1 .env"), "pass");
}
