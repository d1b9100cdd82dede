//! Files as editors save them.

use std::fs;

use serde_json::json;

use super::{HOOK, SETTINGS};
use crate::scratch::request;
use crate::support::hooking::{DENIED, POLICY, bash, guarded, keeping};

const YAML: &str = "protocol: interlock.spec.v2\npolicy_id: test\nactors:\n  - agent\nextends: [builtin:allow-rest]\n";

fn spellings(text: &str) -> [String; 4] {
    [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        format!("\n{}", text.replace('\n', "\n \n")),
        text.trim().into(),
    ]
}

#[test]
fn each_gives_the_same_result_or_names_its_encoding() {
    let scratch = guarded();
    scratch
        .write(POLICY, keeping(&["gen"]))
        .run("trust add --yes")
        .ok();
    let write = request("filesystem.write", "repo://gen/a");
    let vector = json!({"name": "kept", "request": write, "expect": "deny"});
    let files = [
        (
            "spec.json",
            format!("{:#}\n", keeping(&["gen"])),
            "check spec.json".into(),
        ),
        ("spec.yaml", YAML.into(), "check spec.yaml".into()),
        (
            "ir.json",
            interlock_ir::packs::ALLOW_REST.ir.into(),
            "check ir.json".into(),
        ),
        (
            ".interlock/tests.jsonl",
            format!("{vector}\n{vector}\n"),
            "test".into(),
        ),
        (
            "request.json",
            format!("{write:#}\n"),
            "decide builtin:allow-rest request.json".into(),
        ),
        (
            "requests",
            format!("{write}\n{write}\n"),
            format!("simulate {POLICY} requests run"),
        ),
        (
            "requests",
            format!("{write}\n{write}\n"),
            "serve --stdio < requests".into(),
        ),
        (
            "call.json",
            format!("{:#}\n", bash(DENIED)),
            format!("{HOOK} < call.json"),
        ),
        (
            SETTINGS,
            scratch.read(SETTINGS),
            "install-hook --for claude-code".into(),
        ),
        (
            ".mcp.json",
            format!("{:#}\n", json!({"mcpServers": {"a": {"command": "a"}}})),
            "mcp scan".into(),
        ),
    ];
    for (name, text, arguments) in files {
        let run = || scratch.sh(&format!("interlock {arguments}"));
        scratch.write(name, &text);
        let usual = run().ok().out;
        for spelling in spellings(&text) {
            scratch.write(name, &spelling);
            assert_eq!(run().ok().out, usual, "{spelling:?}");
        }
        let wide = format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>();
        fs::write(scratch.path(name), wide).unwrap();
        let done = run();
        assert!(
            done.out.contains("UTF-8") || done.err.contains("UTF-8"),
            "{done}"
        );
        scratch.write(name, text);
    }
}

#[test]
fn settings_are_backed_up_byte_for_byte_and_keep_their_line_ends() {
    let scratch = guarded();
    for (name, text) in [
        ("hooks.json", "{\n  \"a\": 1\n}\n"),
        ("requirements.toml", "# Ours.\na = 1\n"),
    ] {
        for spelling in spellings(text) {
            scratch
                .write(name, &spelling)
                .run(&format!("install-hook --for codex --settings {name}"))
                .ok();
            assert_eq!(scratch.read(&format!("{name}.interlock-bak")), spelling);
            let saved = scratch.read(name);
            assert!(saved.contains("--agent codex"));
            let lines = if spelling.contains('\r') {
                saved.matches('\n').count()
            } else {
                0
            };
            assert_eq!(saved.matches("\r\n").count(), lines, "{saved:?}");
        }
    }
}

#[test]
fn a_refusal_names_the_line_and_the_cause() {
    let scratch = guarded();
    for text in ["[\n{}\n]\n", "{}\r{}\r", "// mine\n{}\n"] {
        let done = scratch
            .write("requests", text)
            .run("simulate builtin:allow-rest requests run");
        done.exits(3)
            .complains("requests:1:")
            .complains("on each line");
    }
    scratch
        .write("a.toml", "a = 1\nb =\n")
        .run("install-hook --for codex --settings a.toml")
        .exits(1)
        .complains("line 2");
}
