//! The timeline, and what `restore` touches.

use serde_json::{Value, json};

use crate::scratch::Scratch;
use crate::support::agent::act;
use crate::support::hooking::{SECRET, guarded};

fn timeline(scratch: &Scratch) -> Value {
    scratch.run("restore --json").ok().json()
}

fn id_of(step: &Value) -> &str {
    step["id"].as_str().unwrap()
}

#[test]
fn the_timeline_has_each_call_that_changed_or_removed_something() {
    let scratch = guarded();
    scratch.run("restore").ok().says("No call has changed");
    scratch.run("restore --last --yes").exits(1);
    scratch.write("notes.md", "work\n");
    act(
        &scratch,
        &format!("rm notes.md; sed -i s/committed/{SECRET}/ src/app.ts"),
    );
    act(&scratch, "touch only-made");

    let steps = timeline(&scratch);
    assert_eq!(steps.as_array().unwrap().len(), 1);
    assert_eq!(
        json!([
            steps[0]["agent"],
            steps[0]["cause"],
            steps[0]["work_tree"],
            steps[0]["files"]
        ]),
        json!([
            "claude-code",
            "rm, sed",
            scratch.project,
            ["notes.md", "src/app.ts"]
        ])
    );
    scratch
        .run("restore")
        .ok()
        .says(id_of(&steps[0]))
        .says("claude-code: rm, sed")
        .says("removed  notes.md")
        .says("changed  src/app.ts");
}

#[test]
fn only_what_that_call_changed_is_put_back() {
    let scratch = guarded();
    scratch
        .write("a", "first a")
        .write("b", "first b")
        .write("c", "first c");
    act(&scratch, "rm a b; echo made > made");
    act(&scratch, "echo later > c");
    let steps = timeline(&scratch);
    let id = id_of(&steps[1]);

    scratch
        .sh(&format!(
            "cd src && interlock restore {} ../a --yes",
            &id[..6]
        ))
        .ok();
    assert!(scratch.has("a") && !scratch.has("b"));
    scratch
        .run(&format!("restore {id} c --yes"))
        .exits(1)
        .complains("changed nothing at c");
    scratch.run(&format!("restore {id} --yes")).ok();
    assert_eq!(
        ["a", "b", "c", "made"].map(|name| scratch.read(name)),
        ["first a", "first b", "later\n", "made\n"]
    );
    scratch
        .run(&format!("restore {id} --yes"))
        .ok()
        .says("nothing to put back");
    scratch
        .run(&format!("restore {id} made --yes"))
        .ok()
        .says("removed");
    assert!(!scratch.has("made"));
    scratch
        .run("restore zzz")
        .exits(1)
        .complains("no id starts with `zzz`");
}

#[test]
fn a_restore_asks_first_and_can_be_undone() {
    let scratch = guarded();
    scratch.write("src/app.ts", "edited\n");
    act(&scratch, "git restore src/app.ts");
    scratch.write("src/app.ts", "later\n");
    scratch
        .run("restore --last --show")
        .ok()
        .says("-later")
        .says("+edited");
    scratch.run("restore --last").exits(1).complains("--yes");
    for expected in ["edited\n", "later\n", "edited\n"] {
        scratch.run("restore --last --yes").ok();
        assert_eq!(scratch.read("src/app.ts"), expected);
    }
}

#[test]
fn a_preview_shows_an_agent_nothing_that_it_may_not_read() {
    let scratch = guarded();
    scratch
        .write(".env", "MOTTO=private")
        .write("settings.ini", format!("token {SECRET}\n"));
    act(&scratch, "git clean -f");
    scratch
        .run("restore --last --show")
        .ok()
        .hides("private")
        .hides(SECRET)
        .says(".env: it differs")
        .says("+token [masked");
}

#[test]
fn the_last_call_of_this_work_tree_comes_before_a_later_one_elsewhere() {
    let scratch = guarded();
    scratch.sh("git worktree add -q ../other && echo here > notes.md && echo there > ../other/notes.md").ok();
    act(&scratch, "rm notes.md");
    let call = json!({"hook_event_name": "PreToolUse", "cwd": scratch.path("../other"), "tool_name": "Bash", "tool_input": {"command": "make clean"}});
    scratch.feed("hook --agent claude-code", call).ok();
    scratch.sh("rm ../other/notes.md").ok();

    scratch.run("restore --last --yes").ok();
    assert!(scratch.has("notes.md") && !scratch.has("../other/notes.md"));
    let steps = timeline(&scratch);
    scratch
        .run(&format!("restore {} --yes", id_of(&steps[0])))
        .ok();
    assert_eq!(
        [scratch.read("notes.md"), scratch.read("../other/notes.md")],
        ["here\n", "there\n"]
    );
}
