//! What cannot be saved is said, and never locks the agent out.

use serde_json::Value;

use crate::scratch::{plain, restricting};
use crate::support::agent::act;
use crate::support::alone::alone;
use crate::support::hooking::{USER_POLICY, bash, decision, guarded, hook, mentions, verdict};

#[test]
fn a_file_that_is_too_large_is_named_once_and_destroying_it_asks() {
    let scratch = guarded();
    scratch
        .sh("mkdir data && truncate -s 1G data/dump.sql")
        .ok();
    let first = act(&scratch, "make");
    assert_eq!(decision(&first.before), "pass");
    mentions(&first.before["systemMessage"], "data/dump.sql (too large)");
    assert_eq!(act(&scratch, "make").before, Value::Null);

    for command in [
        "rm data/dump.sql",
        "rm -rf data",
        "echo > data/dump.sql",
        "mv src/app.ts data/dump.sql",
        "git clean -fd",
    ] {
        let answer = hook(&scratch, "claude-code", bash(command));
        assert_eq!(decision(&answer), "ask", "{command}");
        mentions(&answer, "could not save data/dump.sql (too large)");
    }
    for command in [
        "mv data/dump.sql data/old.sql",
        "cp data/dump.sql copy",
        "rm src/app.ts",
    ] {
        assert_eq!(verdict(&scratch, command), "pass", "{command}");
    }
    let strict = plain("strict", "deny risk hazard hazard://snapshot-failed");
    scratch.write(USER_POLICY, restricting(vec![strict]));
    assert_eq!(verdict(&scratch, "rm data/dump.sql"), "deny");
}

#[test]
fn a_store_that_cannot_be_used_asks_and_shows_in_doctor() {
    let scratch = guarded();
    scratch.write("notes.md", "work\n");
    act(&scratch, "rm notes.md");
    scratch.write("../.interlock/checkpoints/format", "junk");
    let answer = hook(&scratch, "claude-code", bash("make"));
    assert_eq!(decision(&answer), "ask");
    mentions(&answer, "could not make a checkpoint");
    assert_eq!(verdict(&scratch, "ls"), "pass");
    alone(&scratch, "doctor").exits(1).says("no work is saved");

    alone(&scratch, "doctor --repair").ok();
    assert_eq!(verdict(&scratch, "make"), "pass");
    scratch.run("restore --last --yes").ok();
    assert_eq!(scratch.read("notes.md"), "work\n");
}

#[test]
fn a_project_that_another_call_keeps_busy_passes_with_a_notice() {
    let scratch = guarded();
    scratch.write("notes.md", "work\n");
    act(&scratch, "make");
    let lock = scratch
        .sh("ls ~/.interlock/checkpoints/trees/*/lock")
        .ok()
        .out;
    let lock = std::fs::File::open(lock.trim_end()).unwrap();
    lock.lock().unwrap();
    let [building, removing] = std::thread::scope(|scope| {
        let scratch = &scratch;
        let calls = ["make", "rm notes.md"]
            .map(|command| scope.spawn(move || hook(scratch, "claude-code", bash(command))));
        calls.map(|call| call.join().unwrap())
    });
    assert_eq!([decision(&building), decision(&removing)], ["pass", "ask"]);
    mentions(&building["systemMessage"], "ran out of time");
}
