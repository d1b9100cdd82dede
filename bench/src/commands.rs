//! Each command on a project of the usual size, and on one with ten times as much of everything.

use anyhow::Result;
use interlock_ir::Operation;
use interlock_store::ledger::{Durability, Entry, Event};
use serde_json::{Value, json};

use crate::hook::overlay;
use crate::support::process::{Scratch, Usage, interlock};
use crate::support::report::{Report, Target};
use crate::support::timing::race;
use crate::support::{ledger, policies};

/// Those that have no benchmark of their own. Commands in the transcript are judged, and never run.
const COMMANDS: &[&str] = &[
    "--json",
    "version",
    "check",
    "compile .interlock/policy.json",
    "test",
    "verify",
    "explain",
    "why agent read src/module0/file0.rs",
    "diff --base main",
    "decide .interlock/policy.json request.json",
    "run --plan",
    "attest transcript.jsonl --schema s --run-id 1",
    "generate",
    "install-hook --for claude-code",
    "trust add --yes",
    "doctor",
    "report",
    "reviews list",
    "pause sudo",
    "restore",
    "detectors",
    "learn --out draft.json",
    "backtest --transcripts transcript.jsonl",
    "mcp scan",
    "drift --corpus tools.json --record --live ./tools",
];

/// Those that start from nothing.
const WITHOUT_INPUT: [&str; 5] = [
    "init",
    "init --authoring rust",
    "demo --no-console --dir demo",
    "man pages",
    "completions bash",
];

pub fn run(report: &mut Report) -> Result<()> {
    let (usual, large, program) = (project(1)?, project(10)?, interlock()?.to_string_lossy());
    let mut compare = |name: &str, time: &dyn Fn(&Scratch) -> Result<Usage>| {
        let [small, big] = race(
            7,
            [&mut || Ok(time(&usual)?.seconds), &mut || {
                Ok(time(&large)?.seconds)
            }],
        )?;
        report.time(
            &format!("`{name}`, ten times the size"),
            big,
            ("usual", small),
            Target::Within(10.0),
        );
        anyhow::Ok(())
    };
    // With no `PATH`, it finds no agent of this machine's.
    compare("setup --yes", &|scratch| {
        scratch.run("env", &["PATH=", &program, "setup", "--yes"])
    })?;
    for line in COMMANDS {
        compare(line, &|scratch| {
            scratch.interlock(&line.split(' ').collect::<Vec<_>>())
        })?;
    }
    compare("run -- interlock propose", &|scratch| {
        scratch.run("rm", &["-f", "release/built"])?;
        scratch.interlock(&[
            "run",
            "--",
            "interlock",
            "propose",
            "built",
            "release/built",
        ])
    })?;
    for line in WITHOUT_INPUT {
        let words: Vec<_> = line.split(' ').collect();
        let [seconds] = race(5, [&mut || Ok(Scratch::new()?.interlock(&words)?.seconds)])?;
        report.time_alone(&format!("`{line}`"), seconds);
    }
    Ok(())
}

pub fn project(scale: usize) -> Result<Scratch> {
    let scratch = Scratch::new()?;
    let lines = |count: usize, line: &dyn Fn(usize) -> Value| {
        (0..count * scale)
            .map(|nth| format!("{}\n", line(nth)))
            .collect::<String>()
    };
    let file = |nth: usize| format!("src/module{}/file{nth}.rs", nth / 50);
    (0..1_000 * scale).try_for_each(|nth| scratch.write(&file(nth), nth))?;

    let mut spec = overlay(100 * scale)?;
    let mut add = |key: &str, value| {
        spec[key]
            .as_array_mut()
            .into_iter()
            .zip([value])
            .for_each(|(list, value)| list.push(value))
    };
    add(
        "resources",
        json!({"id": "made", "kind": "tree", "uri": "repo://made/**"}),
    );
    add(
        "rules",
        json!({"generated": "made", "by": "mkdir -p made && cp -r src/module0 made"}),
    );
    add(
        "resources",
        json!({"id": "release", "kind": "tree", "uri": "repo://release/**"}),
    );
    add(
        "rules",
        json!({"id": "ship", "effect": "allow", "actor": "agent", "operations": ["publish"], "resource": "release"}),
    );
    scratch.write(
        ".interlock/policy.json",
        policies::load(&spec.to_string())?.canonical(),
    )?;
    let request = |nth| {
        json!(interlock_engine::Request::new(
            "agent",
            Operation::Read,
            format!("repo://{}", file(nth))
        ))
    };
    scratch.write("request.json", request(0))?;
    let vector =
        |nth| json!({"name": format!("case {nth}"), "request": request(nth), "expect": "allow"});
    scratch.write(".interlock/tests.jsonl", lines(100, &vector))?;

    let call = |nth| {
        let input =
            json!({"command": format!("cd src && grep -n start ../{} | head -5", file(nth))});
        let block =
            json!({"type": "tool_use", "id": format!("t{nth}"), "name": "Bash", "input": input});
        json!({"type": "assistant", "sessionId": "s", "cwd": scratch.path(""), "message": {"content": [block]}})
    };
    scratch.write("transcript.jsonl", lines(200, &call))?;
    let server = |nth| {
        (
            format!("s{nth}"),
            json!({"command": "npx", "args": ["-y", format!("server{nth}@1.0.0")]}),
        )
    };
    scratch.write(
        ".mcp.json",
        json!({"mcpServers": (0..10 * scale).map(server).collect::<Value>()}),
    )?;
    let tools = lines(
        50,
        &|nth| json!({"name": format!("tool{nth}"), "description": "Does one thing"}),
    );
    scratch.write("tools", format!("#!/bin/sh\ncat <<END\n{tools}END\n"))?;
    scratch.run("chmod", &["+x", "tools"])?;
    scratch.commit()?;
    scratch.write("built", "x".repeat(scale << 20))?;
    scratch.interlock(&["install-hook", "--for", "claude-code"])?;

    // Each held call is a review, and each discard a step of the timeline.
    for nth in 0..5 * scale {
        scratch.write(&file(nth), "edited")?;
        for command in [
            format!("git push --force origin topic{nth}"),
            format!("git restore {}", file(nth)),
        ] {
            let payload = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
            scratch.ask(
                interlock()?,
                &["hook", "--agent", "claude-code", "--reviews", "always"],
                &payload.to_string(),
            )?;
        }
        scratch.run("git", &["restore", &file(nth)])?;
    }
    let record = |nth| {
        Entry::now(Event::Call(ledger::write_of(format!(
            "repo://{}",
            file(nth)
        ))))
    };
    let dir = scratch.path("../home/.interlock");
    let ledger = ledger::open(dir.join("receipts.jsonl"), dir.join("receipts.key"))?;
    ledger.append_all(
        &(0..10_000 * scale).map(record).collect::<Vec<_>>(),
        Durability::Written,
    )?;
    Ok(scratch)
}
