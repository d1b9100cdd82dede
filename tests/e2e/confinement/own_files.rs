//! Interlock's own files, and the agents'.

use serde_json::json;

use super::checks::{SUPERVISOR, generated, hides, holds, holds_ledger, publishes};
use crate::scratch::{restricting, spec};
use crate::support::confined::{POLICY, inside, project};

#[test]
fn policies_ledgers_and_keys_are_out_of_reach() {
    let scratch = project(vec![publishes("tree repo://out/**")], &["x"]);
    inside(&scratch, &[], "interlock propose x out/x").ok();
    let everything = ["--writable", ".."];
    holds(
        &scratch,
        &everything,
        &[
            POLICY,
            ".interlock/new",
            "../.interlock/policy.json",
            ".git/hooks/pre-commit",
        ],
    );
    hides(
        &scratch,
        &everything,
        &["../.interlock/receipts.jsonl", "../.interlock/receipts.key"],
    );

    scratch.write("conf/base.json", restricting(vec![generated()]));
    scratch.write(
        "conf/own.json",
        spec(
            vec![publishes("tree repo://out/**")],
            json!({"extends": ["base.json"]}),
        ),
    );
    holds(
        &scratch,
        &["--policy", "conf/own.json"],
        &["conf/own.json", "conf/base.json", POLICY],
    );

    scratch
        .sh("mkdir log && ssh-keygen -q -t ed25519 -N '' -f log/ssh")
        .ok();
    let moved = [
        "--receipts",
        "log/ledger",
        "--key-file",
        "log/key",
        "--sign",
        "log/ssh",
    ];
    inside(
        &scratch,
        &moved,
        "interlock propose x out/y && interlock propose x out/z",
    )
    .ok();
    hides(&scratch, &moved, &["log/ledger", "log/key", "log/ssh"]);
    holds(&scratch, &moved, &["log/key", "log/ssh"]);
    holds_ledger(&scratch, &moved, "log/ledger");
}

#[test]
fn an_agent_keeps_its_state_but_not_its_hook_settings() {
    let scratch = project(
        vec![],
        &["../.claude/history", "../.cache/x", ".claude/settings.json"],
    );
    inside(
        &scratch,
        &[],
        "echo x > ../.claude/history && echo x > ../.cache/y",
    )
    .ok();
    holds(
        &scratch,
        &[],
        &[
            "../.claude/settings.json",
            "../.claude/hooks/x",
            ".claude/settings.json",
            "../.gitconfig",
        ],
    );
    assert_eq!(
        scratch.sh("find ../.claude -type f").out,
        "../.claude/history\n"
    );
    holds(
        &scratch,
        SUPERVISOR,
        &[".codex/config.toml", ".claude/settings.local.json"],
    );
}

#[test]
fn an_agents_settings_are_protected_where_a_variable_has_moved_them() {
    let scratch = project(vec![], &["../.cache/other"]);
    let run = |script: &str| {
        scratch.sh(&format!(
            "GEMINI_CLI_HOME=$HOME/.cache/g interlock run -- sh -c '{script}'"
        ))
    };
    let change = "mkdir -p ../.cache/g/.gemini && echo x > ../.cache/g/.gemini/settings.json";
    run(&format!("echo x > ../.cache/other && ! ({change})")).ok();
    assert!(!scratch.has("../.cache/g/.gemini/settings.json"));

    scratch.write("../.cache/g/.gemini/settings.json", "{}");
    run(&format!(
        "echo x > ../.cache/g/.gemini/history && ! ({change})"
    ))
    .ok();
    assert_eq!(scratch.read("../.cache/g/.gemini/settings.json"), "{}");
    scratch.sh(change).ok();
}

#[test]
fn the_ledger_that_the_settings_name_is_hidden_whatever_this_run_records_in() {
    let scratch = project(vec![], &["log/notes"]);
    let settings =
        json!({"version": 1, "receipts": "~/project/log/ledger", "key_file": "~/project/log/key"});
    scratch.write("../.interlock/settings.json", settings);
    for flags in [
        &["--no-receipts"][..],
        &[],
        &["--receipts", "../other.jsonl"],
    ] {
        inside(&scratch, flags, "cat log/notes").ok();
        hides(&scratch, flags, &["log/ledger", "log/key"]);
    }
}
