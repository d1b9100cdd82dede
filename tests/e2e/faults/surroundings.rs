//! A full disk, a read-only home, a missing key, a deleted directory and a closed pipe.

use std::fs;

use serde_json::json;

use super::{DENY, HOOK, SETTINGS, held, status, verified};
use crate::scratch::{Done, INTERLOCK, Scratch, finish};
use crate::support::agent::act;
use crate::support::hooking::{ASKED, DENIED, POLICY, bash, guarded, keeping, verdict};
use crate::support::publishing::{self, TARGET, replacing, stage};

/// Runs a script in which `$@` is `interlock` with these arguments.
fn within(scratch: &Scratch, script: &str, arguments: &str, input: impl ToString) -> Done {
    let mut command = scratch.command("sh");
    finish(
        command
            .args(["-c", script, "sh", INTERLOCK])
            .args(arguments.split_whitespace()),
        input.to_string(),
    )
}

/// Runs a script with `~/.interlock` on a disk that has no room left.
fn on_full_disk(script: &str) -> String {
    format!(
        r#"cp -a ~/.interlock ~/../kept
        bwrap --dev-bind / / --size 262144 --tmpfs ~/.interlock sh -c '
            cp -a ~/../kept/. ~/.interlock; cat /dev/zero > ~/.interlock/filler 2> /dev/null
            {script}; code=$?
            rm ~/.interlock/filler; rm -r ~/../kept; cp -a ~/.interlock ~/../kept; exit $code' sh "$@"
        code=$?; rm -r ~/.interlock; mv ~/../kept ~/.interlock; exit $code"#
    )
}

/// Each file's hash, but for the cache and those that only count losses or take turns.
fn contents(scratch: &Scratch) -> String {
    scratch
        .sh("find ~ -type f ! -name '*.head' ! -name '*.lock' ! -path '*/.interlock/cache/*' -exec sha256sum {} + | sort")
        .ok()
        .out
}

/// Every kind of write fails with this cause and changes nothing, and works once the trouble is over.
fn changes_nothing(script: &str, cause: &str) {
    let scratch = guarded();
    scratch
        .write(POLICY, keeping(&["gen"]))
        .write("policy.json", publishing::project().read("policy.json"));
    scratch.write(TARGET, "old").write(SETTINGS, "{}");
    let writes = [
        stage(&scratch, "candidate", "new", replacing("old")),
        format!("reviews approve {}", held(&scratch, ASKED)),
        "pause sudo".into(),
        "trust add --yes".into(),
        "install-hook --for claude-code".into(),
        "mcp scan --emit-policy listed.json".into(),
    ];
    let before = contents(&scratch);
    for arguments in &writes {
        let done = within(&scratch, script, arguments, "");
        assert!([1, 3].contains(&done.code), "{arguments}: {done:?}");
        done.complains("error:")
            .complains(if arguments.starts_with("reviews") {
                "the review queue"
            } else {
                cause
            });
        assert_eq!(contents(&scratch), before, "{arguments}");
    }
    within(&scratch, script, HOOK, bash("ls"))
        .ok()
        .says(DENY)
        .says(cause);
    assert_eq!(contents(&scratch), before);
    for arguments in &writes {
        scratch.run(arguments).ok();
    }
    verified(&scratch);
}

#[test]
fn no_room_to_write_changes_nothing() {
    changes_nothing(r#"trap '' XFSZ; ulimit -f 0; exec "$@""#, "File too large");
}

#[test]
fn a_read_only_home_changes_nothing() {
    changes_nothing(
        r#"exec bwrap --dev-bind / / --ro-bind ~ ~ "$@""#,
        "Read-only file system",
    );
}

#[test]
fn on_a_full_disk_each_call_is_recorded_or_denied_and_counted() {
    let scratch = guarded();
    let id = held(&scratch, ASKED);
    scratch.write("call.json", bash("ls"));
    let calls = on_full_disk(r#"for nth in $(seq 16); do "$@" < call.json; done"#);
    let denied = within(&scratch, &calls, HOOK, "")
        .ok()
        .says("No space left")
        .out
        .matches(DENY)
        .count();
    let report = verified(&scratch);
    assert_eq!(
        [&report["lost"], &report["enforced"]["pass"]],
        [denied, 16 - denied]
    );

    within(
        &scratch,
        &on_full_disk(r#""$@""#),
        &format!("reviews approve {id}"),
        "",
    )
    .exits(3)
    .complains("full");
    assert_eq!(status(&scratch, &id), "pending");
    assert_eq!(verdict(&scratch, "ls"), "pass");
    assert_eq!(verified(&scratch)["lost"], denied);
}

#[test]
fn doctor_names_a_full_or_read_only_folder_and_does_not_blame_the_hook() {
    let scratch = guarded();
    let read_only = r#"exec bwrap --dev-bind / / --ro-bind ~/.interlock ~/.interlock "$@""#;
    for (script, trouble, advice) in [
        (
            read_only.into(),
            "is on a read-only file system",
            "mount it for writing",
        ),
        (
            on_full_disk(r#""$@""#),
            "is on a full disk",
            "free some space",
        ),
    ] {
        within(&scratch, &script, "doctor", "")
            .exits(2)
            .says(&format!(".interlock {trouble}"))
            .says(advice)
            .lacks("fix: interlock install-hook");
    }
    scratch.run("doctor").ok();
}

#[test]
fn a_repair_frees_the_disk_that_a_failed_generator_filled() {
    let scratch = guarded();
    let script = on_full_disk(
        r#"mkdir -p ~/.interlock/work/0/generated; mv ~/.interlock/filler ~/.interlock/work/0/generated
        "$@" | grep -A1 "full disk"; "$@" --repair"#,
    );
    within(&scratch, &script, "doctor", "")
        .ok()
        .says("fix: interlock doctor --repair")
        .says("removed")
        .says("RESULT: enforced");
    assert!(!scratch.has("../.interlock/work/0/generated"));
}

#[test]
fn without_the_key_nothing_is_allowed_and_no_other_is_made() {
    let scratch = guarded();
    let approve = format!("reviews approve {}", held(&scratch, ASKED));
    let (key, away) = (
        scratch.path("../.interlock/receipts.key"),
        scratch.path("key"),
    );
    fs::rename(&key, &away).unwrap();
    let before = contents(&scratch);
    scratch
        .feed(HOOK, bash("ls"))
        .ok()
        .says(DENY)
        .says("receipts.key is missing");
    for arguments in [
        &approve,
        "pause sudo",
        "install-hook --for codex",
        "serve --stdio",
        "report",
    ] {
        scratch.run(arguments).exits(3).complains("receipts.key");
    }
    assert_eq!(contents(&scratch), before);
    fs::rename(away, key).unwrap();
    scratch.run(&approve).ok();
    verified(&scratch);
}

#[test]
fn a_deleted_directory_is_an_error_or_a_deny() {
    let (scratch, script) = (
        guarded(),
        r#"mkdir gone; cd gone; rmdir ../gone; exec "$@""#,
    );
    scratch
        .write(POLICY, keeping(&["gen"]))
        .run("trust add --yes")
        .ok();
    for arguments in [
        "explain",
        "why agent write a",
        "trust add --yes",
        "restore",
        "gate --base main",
        "run --plan",
    ] {
        within(&scratch, script, arguments, "")
            .exits(3)
            .complains("current directory");
    }
    within(&scratch, script, HOOK, bash("ls"))
        .ok()
        .says(DENY)
        .says("current directory");
    let mut payload = bash("touch ../gen/a");
    payload["cwd"] = json!(scratch.path("gone"));
    within(&scratch, script, HOOK, payload)
        .ok()
        .says(DENY)
        .says("`gen`");
    assert_eq!(verified(&scratch)["enforced"]["deny"], 2);
}

#[test]
fn output_that_is_lost_is_a_failure_and_no_crash() {
    let scratch = guarded();
    scratch.write(POLICY, keeping(&["gen"])).write(
        "request.json",
        crate::scratch::request("filesystem.read", "repo://a"),
    );
    let unheard = |arguments: &str, input: String| {
        let (reader, writer) = std::io::pipe().unwrap();
        // A process that another test is starting may hold the reader for a moment.
        drop(reader);
        while std::io::Write::write(&mut &writer, b"\n").is_ok() {}
        let closed = finish(
            scratch
                .command(INTERLOCK)
                .args(arguments.split(' '))
                .stdout(writer),
            input.clone(),
        );
        [
            closed,
            within(&scratch, r#"exec "$@" > /dev/full"#, arguments, input)
                .complains("No space left"),
        ]
    };
    for done in unheard(HOOK, bash(DENIED).to_string()) {
        done.exits(2).complains("denied");
    }
    let request = scratch.read("request.json");
    let commands = [
        "explain",
        "report --json",
        "completions bash",
        "detectors",
        "serve --stdio",
        "run --plan",
    ];
    for arguments in commands.into_iter().chain([
        "simulate builtin:allow-rest - run",
        "decide builtin:allow-rest -",
    ]) {
        for done in unheard(arguments, request.clone()) {
            done.exits(3).hides("panicked");
        }
    }
    assert_eq!(verified(&scratch)["records"], 4);
}

#[test]
fn a_checkpoint_on_a_full_disk_asks_and_keeps_the_earlier_ones() {
    let scratch = guarded();
    scratch.write("notes.md", "earlier work");
    act(&scratch, "rm notes.md");
    scratch.write("draft.md", "new work");
    // The ledger is on the same disk, and a call that cannot be recorded is denied.
    let unrecorded = format!("{HOOK} --no-receipts");
    within(
        &scratch,
        &on_full_disk(r#""$@""#),
        &unrecorded,
        bash("make clean"),
    )
    .ok()
    .says(r#""permissionDecision":"ask""#)
    .says("could not make a checkpoint");

    scratch.run("restore --last --yes").ok();
    act(&scratch, "rm draft.md");
    scratch.run("restore --last --yes").ok();
    assert_eq!(
        [scratch.read("notes.md"), scratch.read("draft.md")],
        ["earlier work", "new work"]
    );
}
