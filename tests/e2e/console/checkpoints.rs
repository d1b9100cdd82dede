//! The timeline of checkpoints, and restoring from it.

use serde_json::json;

use super::{call, guarded, unlocked};
use crate::support::console::Console;

#[test]
fn a_loss_is_shown_as_a_diff_and_put_back_by_file_or_whole() {
    let scratch = guarded();
    let secret = format!("ghp_{}", "a1B2c3".repeat(6));
    let notes = format!("an idea <b>\nTOKEN={secret}\n");
    scratch
        .write("notes.md", &notes)
        .write("plan.md", "first\n");
    call(&scratch, "make clean");
    scratch.sh("rm notes.md && echo second > plan.md").ok();
    call(&scratch, "make");
    Console::start(&scratch, &[])
        .view("checkpoints")
        .says("Unlock")
        .lacks("notes.md");

    let console = unlocked(&scratch);
    let timeline = console
        .view("checkpoints")
        .says("removed")
        .says("notes.md")
        .out;
    let step = &timeline.split_once("step=").unwrap().1[..10];
    let preview = console.view(&format!("checkpoints?step={step}"));
    preview
        .says("+ an idea &lt;b&gt;")
        .says("- second")
        .lacks(&secret);
    assert!(!scratch.has("notes.md"));

    let restore = |fields| console.post("checkpoints/restore", fields);
    restore(json!({"step": "0"})).exits(409);
    restore(json!({"step": step, "path": "../outside"})).exits(409);
    restore(json!({"step": step, "path": "plan.md"})).says("Restored 1 file");
    assert_eq!(
        (scratch.read("plan.md"), scratch.has("notes.md")),
        ("first\n".into(), false)
    );
    restore(json!({"step": step})).says("undoes this");
    assert_eq!(scratch.read("notes.md"), notes);
    console
        .view(&format!("checkpoints?step={step}"))
        .says("nothing to put back");

    let undo = &scratch.run("restore --json").json()[0];
    console.view("checkpoints").says("returned");
    restore(json!({"step": undo["id"]})).exits(200);
    assert!(!scratch.has("notes.md"));
}
