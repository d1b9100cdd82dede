//! The timeline, and what `restore` touches.

use serde_json::{Value, json};

use crate::scratch::Scratch;
use crate::support::agent::{act, ended};
use crate::support::hooking::{SECRET, bash, guarded, hook};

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
    // The newest step is that restore.
    let steps = timeline(&scratch);
    scratch
        .run(&format!("restore {} --yes", id_of(&steps[1])))
        .ok();
    assert_eq!(
        [scratch.read("notes.md"), scratch.read("../other/notes.md")],
        ["here\n", "there\n"]
    );
}

#[test]
fn of_two_calls_that_overlap_the_last_is_the_one_that_ended_last() {
    let scratch = guarded();
    scratch.write("early", "1").write("late", "2");
    let [long, short] = ["make all", "make one"].map(bash);
    for call in [&long, &short] {
        hook(&scratch, "claude-code", call);
    }
    for (call, name) in [(short, "early"), (long, "late")] {
        scratch.sh(&format!("rm {name}")).ok();
        hook(&scratch, "claude-code", ended(call));
    }
    scratch.run("restore --last --yes").ok();
    assert!(scratch.has("late") && !scratch.has("early"));
}

#[test]
fn a_database_comes_back_without_a_later_journal() {
    let sql = |statements: &str, ending: &str| {
        format!(
            "python3 -c \"import os, sqlite3; db = sqlite3.connect('app.db'); db.executescript('{statements}'); {ending}\""
        )
    };
    let crash = "os._exit(0)";
    for statements in [
        "delete from t",
        "update t set a = 2; pragma wal_checkpoint; update t set a = 3",
    ] {
        let scratch = guarded();
        scratch
            .sh(&sql(
                "pragma journal_mode = wal; create table t(a); insert into t values (1)",
                "db.close()",
            ))
            .ok();
        act(&scratch, &sql(statements, crash));
        assert!(scratch.has("app.db-wal"));
        scratch.run("restore --last --yes").ok();
        let rows = scratch.sh(&sql("", "print(db.execute('select a from t').fetchall())"));
        assert_eq!(rows.ok().out, "[(1,)]\n", "{statements}");
    }
}

#[test]
fn a_removed_clone_comes_back_whole_after_a_fetch() {
    let scratch = guarded();
    scratch.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -qu origin main
        echo unpushed > a && git add a && git commit -qm a && echo staged > a && git add a && echo edited > a").ok();
    let state = || {
        scratch
            .sh("git log --format=%H; git status --porcelain; git show :a; cat a src/app.ts")
            .ok()
            .out
    };
    let before = state();
    scratch.write("../wipe.sh", "find . -mindepth 1 -delete");
    act(&scratch, "sh ../wipe.sh");
    let restore = format!("restore {} --yes", id_of(&timeline(&scratch)[0]));
    scratch.run(&restore).exits(1).complains("run `git fetch`");
    scratch.sh("git fetch -q").ok();
    scratch.run(&restore).ok();
    assert_eq!(state(), before);
}

#[test]
fn a_submodule_that_has_lost_its_repository_keeps_nothing_else_from_coming_back() {
    let scratch = guarded();
    scratch.sh("git clone -q . ../lib && git -c protocol.file.allow=always submodule add -q ../lib sub && git commit -qm sub").ok();
    scratch
        .write("notes.md", "work")
        .write("../wipe.sh", "rm -rf .git notes.md");
    act(&scratch, "sh ../wipe.sh");
    scratch
        .run("restore --last --yes")
        .exits(1)
        .complains("its repository is gone");
    assert_eq!(scratch.read("notes.md"), "work");
    assert_eq!(scratch.sh("git log --format=%s").ok().out, "sub\nchange\n");
}

#[test]
fn a_restore_ends_a_call_whose_end_was_never_reported_and_is_undone_next() {
    let scratch = guarded();
    scratch.write("notes.md", "work\n");
    hook(&scratch, "claude-code", bash("make clean"));
    scratch
        .sh("rm notes.md && interlock restore --last --yes")
        .ok();
    scratch.write("src/app.ts", "mine\n");
    scratch
        .run("restore")
        .ok()
        .says("returned notes.md")
        .says("between calls");
    scratch.run("restore --last --yes").ok();
    assert_eq!(
        (scratch.has("notes.md"), scratch.read("src/app.ts")),
        (false, "mine\n".into())
    );
}
