//! Users' text, through each command that prints it. Commands in payloads are judged, never run.

use serde_json::json;

use super::held;
use crate::scratch::{INTERLOCK, finish, plain, request, restricting, rule};
use crate::support::hooking::{ASKED, POLICY, bash, call, guarded, hook};

/// Clears the screen, sets the title, turns the text round, and starts an annotation and a table's row.
const ODD: &str = "odd\u{1b}[2J\u{1b}]0;x\u{7}\u{9b}2J\u{202e}\r\n::error::forged\n| forged |end";

/// The text without the colours that Interlock itself uses.
fn uncoloured(text: &str) -> String {
    let styles = [
        "0", "1", "2", "31", "32", "33", "4", "91", "92", "93", "94", "96",
    ];
    styles.iter().fold(text.into(), |text, style| {
        text.replace(&format!("\u{1b}[{style}m"), "")
    })
}

#[test]
fn no_command_prints_them_raw() {
    let scratch = guarded();
    let (file, uri) = (format!("gen/{ODD}"), format!("repo://gen/{ODD}"));
    let policy = restricting(vec![rule(
        "keep",
        &format!("deny write file {uri}"),
        json!({"reason": ODD}),
    )]);
    let loose = restricting(vec![plain("other", "deny write tree repo://other/**")]);
    scratch
        .write(POLICY, &policy)
        .write("old.json", &policy)
        .write(&file, "old")
        .write(ODD, "old\n")
        .commit();
    scratch.run("trust add --yes").ok();
    scratch.sh("git checkout -qb topic").ok();
    scratch.write(&file, ODD).write(POLICY, loose).commit();
    scratch.write(POLICY, &policy).write(
        "invalid.json",
        json!({"protocol": "interlock.spec.v2", ODD: ODD}),
    );
    let write = json!({"file_path": scratch.path(&file), "content": ODD});
    hook(&scratch, "claude-code", call("Write", write.clone()));
    hook(
        scratch.write(ODD, ODD),
        "claude-code",
        bash(&format!("git restore '{ODD}'")),
    );
    scratch.write(ODD, "old\n");
    let review = held(&scratch, &format!("echo '{ODD}'; {ASKED}"));
    let used = json!({"type": "tool_use", "id": "a", "name": "Write", "input": write});
    scratch.write(
        "../session.jsonl",
        json!({"type": "assistant", "cwd": scratch.project, "message": {"content": [used]}}),
    );
    scratch.write(
        ".mcp.json",
        json!({"mcpServers": {ODD: {"command": ODD, "args": [], "env": {ODD: ODD}}}}),
    );
    scratch.write(
        "tools.json",
        json!({"corpus_version": 1, "surfaces": [{"name": ODD, "tools": [ODD]}]}),
    );
    let vector =
        json!({"name": ODD, "request": request("filesystem.write", &uri), "expect": "allow"});
    scratch.write(".interlock/tests.jsonl", vector);

    let with_json = [
        "why agent write FILE",
        "why agent execute ODD",
        "explain",
        "diff --base topic",
        "gate --base main",
        "check invalid.json",
        "test",
        "report",
        "reviews list",
        "reviews show REVIEW",
        "restore",
        "backtest --transcripts ../session.jsonl",
        "mcp scan",
        "drift --corpus tools.json --live true",
        "run --plan",
    ];
    let others = [
        "explain --actor agent",
        "diff --base topic --format markdown",
        "gate --base main --format markdown",
        "gate --base main --format github",
        "restore --last --show",
        "check FILE",
        "why agent ODD a",
        "why agent write a --policy ODD.json",
        "gate --base ODD",
        "reviews show ODD",
        "pause ODD",
        "ODD",
        "why agent write a --ODD",
        "report --since ODD",
        "hook --agent ODD",
    ];
    let lines = with_json
        .iter()
        .flat_map(|line| [line.to_string(), format!("{line} --json")]);
    let mut flawed = Vec::new();
    for line in lines.chain(others.map(String::from)) {
        let words = line.split(' ').map(|word| {
            word.replace("FILE", &file)
                .replace("ODD", ODD)
                .replace("REVIEW", &review)
        });
        // Without this, escapes would be stripped on the way to a pipe, as they are not on a terminal.
        let done = finish(
            scratch
                .command(INTERLOCK)
                .args(words)
                .env("CLICOLOR_FORCE", "1"),
            String::new(),
        );
        let text = uncoloured(&(done.out + &done.err));
        let acts = text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}');
        let forges = text
            .lines()
            .any(|line| line.trim_start().starts_with("::error::") || line.starts_with("| forged"));
        let splits_cell = line.ends_with("markdown") && text.contains("forged |");
        if acts || forges || splits_cell || !text.contains("odd") {
            flawed.push(format!("{line}: {text:?}"));
        }
    }
    assert!(flawed.is_empty(), "{}", flawed.join("\n\n"));
}

#[test]
fn work_in_a_file_with_an_odd_name_is_saved() {
    let scratch = guarded();
    for (name, named) in [
        ("a\nb", "a\nb"),
        ("!c", "!c"),
        ("#d#", "#d#"),
        ("e ", "e "),
        ("!f/g", "!f"),
    ] {
        scratch.write(name, "old").commit();
        hook(
            scratch.write(name, "new"),
            "claude-code",
            bash(&format!("git restore '{named}'")),
        );
        scratch.write(name, "old").run("restore --last --yes").ok();
        assert_eq!(scratch.read(name), "new", "{name:?}");
    }
}
