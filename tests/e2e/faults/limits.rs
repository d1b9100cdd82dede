//! Input past the limits in `docs/limits.md`, under a cap on memory and time. Commands are judged, never run.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{DENY, HOOK, SETTINGS};
use crate::scratch::{Done, Scratch, plain, request, restricting};
use crate::support::hooking::{
    POLICY, USER_POLICY, bash, call, decision, guarded, keeping, verdict,
};
use crate::support::ledger::LEDGER;

const TOO_LARGE: &str = "larger than 64 MiB";

fn capped(scratch: &Scratch, arguments: &str) -> Done {
    scratch.sh(&format!(
        "ulimit -v 1048576; exec timeout 60 interlock {arguments}"
    ))
}

fn judged(scratch: &Scratch, payload: impl ToString) -> Done {
    capped(
        scratch.write("../call.json", payload),
        &format!("{HOOK} < ../call.json"),
    )
    .ok()
}

fn nested(open: &str, close: &str) -> String {
    open.repeat(20_000) + &close.repeat(20_000)
}

/// Runs a check while a file has no end.
fn endless(scratch: &Scratch, name: &str, check: impl FnOnce() -> Done) {
    let (path, old) = (scratch.path(name), fs::read(scratch.path(name)));
    fs::remove_file(scratch.write(name, "").path(name))
        .and_then(|()| symlink("/dev/zero", &path))
        .unwrap();
    check();
    fs::remove_file(&path).unwrap();
    if let Ok(bytes) = old {
        fs::write(&path, bytes).unwrap();
    }
}

/// Each file, a command that reads it, and the code of its refusal.
const DOCUMENTS: [(&str, &str, i32); 9] = [
    ("spec.json", "check spec.json", 2),
    ("spec.yaml", "check spec.yaml", 2),
    (".interlock/tests.jsonl", "test", 3),
    ("request.json", "decide builtin:allow-rest request.json", 3),
    ("request.json", "publish builtin:allow-rest request.json", 3),
    ("../.interlock/trusted.json", "trust list", 3),
    (SETTINGS, "install-hook --for claude-code", 1),
    (
        "requirements.toml",
        "install-hook --for codex --settings requirements.toml",
        1,
    ),
    (".mcp.json", "mcp scan", 1),
];

/// `mcp scan` lists a file that it cannot read among its findings. Every other command stops at it.
#[track_caller]
fn check_refusal(done: Done, arguments: &str, why: &str) {
    if arguments == "mcp scan" {
        done.says(why);
    } else {
        done.complains(why);
    }
}

#[test]
fn a_document_that_is_too_large_is_refused() {
    let scratch = guarded();
    scratch.write(POLICY, keeping(&["gen"]));
    for (name, arguments, code) in DOCUMENTS {
        fs::File::create(scratch.path(name))
            .unwrap()
            .set_len(1 << 36)
            .unwrap();
        check_refusal(
            capped(&scratch, arguments).exits(code),
            arguments,
            TOO_LARGE,
        );
    }
}

#[test]
fn a_document_that_is_too_deep_is_refused() {
    let scratch = guarded();
    scratch.write(POLICY, keeping(&["gen"]));
    for (name, arguments, code) in DOCUMENTS {
        let deep = nested("[", "]");
        let text = match name.rsplit('.').next() {
            Some("toml") => format!("a = {deep}"),
            _ => format!(
                r#"{{"protocol": "interlock.spec.v2", "detectors": {{"canary": {{"strings": {deep}}}}}}}"#
            ),
        };
        check_refusal(
            capped(scratch.write(name, &text), arguments).exits(code),
            arguments,
            name.trim_start_matches("../"),
        );
        assert!(scratch.read(name) == text);
    }
}

#[test]
fn a_json_document_of_too_many_values_is_refused() {
    let scratch = guarded();
    scratch.write(POLICY, keeping(&["gen"]));
    let text = format!(
        r#"{{"detectors": {{"canary": {{"strings": [{}0]}}}}}}"#,
        "[0],".repeat(4_000_000)
    );
    for (name, arguments, code) in DOCUMENTS
        .into_iter()
        .filter(|(name, ..)| name.contains(".json") && !name.contains("trusted"))
    {
        check_refusal(
            capped(scratch.write(name, &text), arguments).exits(code),
            arguments,
            "500000 values",
        );
    }
    capped(&scratch, "serve --stdio < request.json").says("500000 values");
}

#[test]
fn toml_of_too_many_values_is_refused() {
    let scratch = guarded();
    scratch.write(
        "../.codex/config.toml",
        format!("a = [{}0]", "[0],".repeat(4_000_000)),
    );
    capped(
        &scratch,
        "install-hook --for codex --settings ../.codex/config.toml",
    )
    .exits(1)
    .complains("2 MiB");
    capped(&scratch, "mcp scan").exits(1).says("2 MiB");
}

#[test]
fn a_policy_that_multiplies_is_refused() {
    let scratch = Scratch::new();
    let doubling = (0..40).map(|nth| format!("      - &a{} [*a{nth}, *a{nth}]\n", nth + 1));
    let aliases = format!(
        "detectors:\n  canary:\n    strings:\n      - &a0 x\n{}",
        String::from_iter(doubling)
    );
    capped(scratch.write("spec.yaml", aliases), "check spec.yaml").exits(2);
    for (body, limit) in [
        ("{a,b}".repeat(40), "1024"),
        ("*a".repeat(13), "12"),
        ("a".repeat(4_097), "4096"),
    ] {
        let policy = restricting(vec![plain("it", &format!("deny write glob repo://{body}"))]);
        capped(scratch.write("spec.json", policy), "check spec.json")
            .exits(2)
            .complains(limit);
    }
    for nth in 0..70 {
        let policy = crate::scratch::spec(
            Vec::new(),
            json!({"extends": [format!("{}.json", nth + 1)]}),
        );
        scratch.write(&format!("{nth}.json"), policy);
    }
    capped(&scratch, "check 0.json")
        .exits(2)
        .complains("more than 64 files");
}

#[test]
fn a_line_without_end_is_refused() {
    let scratch = guarded();
    capped(&scratch, "simulate builtin:allow-rest /dev/zero run")
        .exits(3)
        .complains("over 16 MiB");
    assert_eq!(
        capped(&scratch, "serve --stdio < /dev/zero")
            .says("too long")
            .json()["outcome"],
        "fault"
    );
    scratch.write(
        "lines",
        format!(
            "{}\n{}\n",
            nested(r#"{"type":"#, "}"),
            request("filesystem.read", "repo://a")
        ),
    );
    let answers = capped(
        &scratch,
        "serve --stdio --policy builtin:allow-rest < lines",
    )
    .ok()
    .out;
    let outcomes = answers
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["outcome"].take());
    assert_eq!(Vec::from_iter(outcomes), ["fault", "allow"]);
    let records = scratch.read(LEDGER);
    for line in [
        "x".repeat(17 << 20),
        format!(
            r#"{{"v":1,"seq":3,"a":{},"prev":"","mac":""}}"#,
            nested("[", "]")
        ),
    ] {
        capped(
            scratch.write(LEDGER, format!("{records}{line}\n")),
            "report",
        )
        .exits(2)
        .says("no record");
    }
}

#[test]
fn the_hook_denies_a_payload_that_is_too_large_or_deep() {
    let scratch = guarded();
    capped(&scratch, &format!("{HOOK} < /dev/zero"))
        .ok()
        .says(DENY)
        .says(TOO_LARGE);
    let deep = call("Read", json!("here"))
        .to_string()
        .replace("\"here\"", &nested("[", "]"));
    judged(&scratch, deep).says(DENY).says("recursion limit");
    let holding = |value: &str| {
        call("Bash", json!({"command": "ls", "a": "here"}))
            .to_string()
            .replace("\"here\"", value)
    };
    judged(&scratch, holding(&format!("[{}0]", "0,".repeat(20 << 20))))
        .says(DENY)
        .says("500000 values");
    assert_eq!(
        judged(
            &scratch,
            holding(&format!("\"\\\"{}\"", ",".repeat(600_000)))
        )
        .out,
        ""
    );
    let patch = format!(
        "*** Begin Patch\n*** Add File: a\n+{}\n*** End Patch",
        "a".repeat(64 << 20)
    );
    let payload = call("apply_patch", json!({"command": "here"})).to_string();
    judged(
        &scratch,
        payload.replace("here", &patch.replace('\n', "\\n")),
    )
    .says(DENY)
    .says(TOO_LARGE);
}

#[test]
fn no_file_that_the_hook_reads_can_exhaust_it() {
    let scratch = guarded();
    for name in [
        USER_POLICY,
        "../.interlock/receipts.key",
        "../.interlock/trusted.json",
        "../.interlock/pauses.json",
    ] {
        endless(&scratch, name, || {
            judged(&scratch, bash("ls")).says(DENY).says(TOO_LARGE)
        });
    }
    // A repository chooses these.
    for (name, command) in [
        (POLICY, "ls"),
        ("policy/Cargo.toml", "touch policy/a"),
        ("a.diff", "git apply a.diff"),
    ] {
        // Running out of memory may be survived, so the peak is what shows it.
        endless(&scratch, name, || {
            scratch.write("../call.json", bash(command));
            let done = scratch
                .sh(&format!(
                    "ulimit -v 4194304; time -f %M interlock {HOOK} < ../call.json"
                ))
                .ok();
            assert!(
                done.err.trim().parse::<u64>().unwrap() < 512 << 10,
                "{name}: {done:?}"
            );
            done
        });
    }
}

#[test]
fn a_command_that_is_too_long_or_deep_does_not_pass() {
    let scratch = guarded();
    assert_eq!(
        verdict(&scratch, &format!("echo {}", "a".repeat(100_000))),
        "pass"
    );
    scratch.write("large.diff", "\n".repeat(9 << 20));
    let commands = [
        "git apply large.diff".into(),
        format!("echo {}", "a".repeat(1 << 20)),
        nested("$(", ")"),
        nested("{ ", "; }"),
        format!("echo {}", nested("${a:-", "}")),
        format!("{}ls", "env ".repeat(1_000)),
        format!("{}ls", "eval ".repeat(1_000)),
        format!("a=x; {} sh -c \"$a\"", "a=$a$a; ".repeat(64)),
    ];
    for command in commands {
        let done = judged(&scratch, bash(&command));
        assert!(
            !done.out.is_empty() && decision(&done.json()) != "pass",
            "{command:.40}"
        );
    }
}

#[test]
fn a_call_that_multiplies_hides_nothing_after_it() {
    let scratch = guarded();
    let commands = [
        format!("echo {}", "{a,b}".repeat(64)),
        format!("echo {}", nested("{a,", "}")),
        "echo {1..9999999999}".into(),
        "printf %9999999999s a | sh".into(),
        "f() { f; f; }; f".into(),
        format!("find . {}", nested("\\( ", "\\) ")),
        format!("{}:", ": && ".repeat(20_000)),
        format!("psql -c 'select {}'", nested("(", ")")),
    ];
    for command in commands {
        let answer = judged(&scratch, bash(&format!("{command}\ncat ~/.ssh/id_rsa"))).json();
        assert_ne!(decision(&answer), "pass", "{command:.40}");
    }
}
