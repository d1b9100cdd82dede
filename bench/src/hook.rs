//! A hook call from spawn to exit, beside cc-toolgate on the same payload.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use interlock_ir::{AGENT, Operation};
use serde_json::{Value, json};

use crate::support::policies;
use crate::support::process::{Scratch, interlock};
use crate::support::report::{Report, Target};
use crate::support::timing::race;

const PEER: &str = "cc-toolgate";
const PEER_VERSION: &str = "0.6.3";
const HOOK: [&str; 3] = ["hook", "--agent", "claude-code"];
/// Commands that only read. They are judged, and never run.
const READING: [&str; 2] = ["git status", "cat src/main.rs | head -20"];
const CHANGING: [&str; 2] = [
    "cargo test --workspace",
    "mkdir -p out && echo done > out/log.txt",
];
/// The target for a call that only reads.
const READING_TARGET: Target = Target::Within(1.4);

/// A tool and its input.
type Call = (&'static str, Value);

pub fn run(report: &mut Report) -> Result<()> {
    let (plain, overlaid) = (project()?, project()?);
    overlaid.write(
        ".interlock/policy.json",
        policies::load(&overlay(200)?.to_string())?.canonical(),
    )?;
    overlaid.interlock(&["trust", "add", "--yes"])?;
    // How a program came into the page cache moves its start by a fifth, so each is copied as an installer would.
    let programs = [
        interlock()?.with_file_name("interlock-hook"),
        interlock()?.into(),
        peer()?,
    ];
    let [hook, main, peer] = programs
        .each_ref()
        .map(|program| plain.path("..").join(program.file_name().unwrap()));
    for (program, copy) in programs.iter().zip([&hook, &main, &peer]) {
        std::fs::copy(program, copy)?;
        File::open(copy)?.sync_all()?;
    }

    let compare = |report: &mut Report, name: &str, ours: &Call, theirs: &Call, target| {
        let inputs = [
            payload(&plain, ours),
            payload(&overlaid, ours),
            payload(&plain, theirs),
        ];
        let [default, with_overlay, as_subcommand, baseline] = race(
            301,
            [
                &mut || passed(plain.ask(&hook, &HOOK[1..], &inputs[0])?),
                &mut || passed(overlaid.ask(&hook, &HOOK[1..], &inputs[1])?),
                &mut || passed(plain.ask(&main, &HOOK, &inputs[0])?),
                &mut || Ok(plain.ask(&peer, &[], &inputs[2])?.0),
            ],
        )?;
        report.time(&format!("hook, {name}"), default, (PEER, baseline), target);
        report.time(
            "The same, with 200 more rules",
            with_overlay,
            ("without", default),
            Target::Within(1.5),
        );
        report.time(
            "The same, as `interlock hook`",
            as_subcommand,
            (PEER, baseline),
            Target::None,
        );
        anyhow::Ok(())
    };
    let shell = |command: &str| ("Bash", json!({"command": command}));
    for (commands, target) in [(READING, READING_TARGET), (CHANGING, Target::None)] {
        for command in commands {
            let name = format!("`{}`", command.replace('|', "\\|"));
            compare(report, &name, &shell(command), &shell(command), target)?;
        }
    }
    let status = shell(READING[0]);
    // cc-toolgate judges no file tool, so an edit is set against its first command.
    let edit = (
        "Edit",
        json!({"file_path": "src/main.rs", "old_string": "main", "new_string": "start"}),
    );
    compare(report, "`Edit`", &edit, &status, Target::None)?;
    results(report, &plain, &hook)?;

    #[cfg(target_os = "linux")]
    {
        use nix::fcntl::{PosixFadviseAdvice::POSIX_FADV_DONTNEED, posix_fadvise};
        for program in [&hook, &main, &peer] {
            posix_fadvise(File::open(program)?, 0, 0, POSIX_FADV_DONTNEED)?;
        }
        let name = format!("`{}`, cached from the disk", READING[0]);
        compare(report, &name, &status, &status, READING_TARGET)?;
    }
    Ok(())
}

/// Each result is searched for secrets and for text that would steer the agent. The peer has no such hook.
fn results(report: &mut Report, scratch: &Scratch, hook: &Path) -> Result<()> {
    let source = [include_str!("commands.rs"), include_str!("../../README.md")].concat();
    let [small, large] = [5_000, 50_000].map(|bytes| {
        let text: String = source.chars().cycle().take(bytes).collect();
        json!({"hook_event_name": "PostToolUse", "tool_name": "Read", "cwd": scratch.path(""), "tool_response": text})
            .to_string()
    });
    let time = |payload| passed(scratch.ask(hook, &HOOK[1..], payload)?);
    let [small, large] = race(301, [&mut || time(&small), &mut || time(&large)])?;
    report.time(
        "hook, a result of 50 kB",
        large,
        ("5 kB", small),
        Target::Within(10.0),
    );
    Ok(())
}

/// The seconds of a call that must pass, since a failure could be quicker than a verdict.
fn passed((seconds, answer): (f64, String)) -> Result<f64> {
    ensure!(matches!(answer.trim(), "" | "{}"), "the hook said {answer}");
    Ok(seconds)
}

/// A repository, and a home in which the hook is installed.
fn project() -> Result<Scratch> {
    let scratch = Scratch::new()?;
    scratch.write("src/main.rs", "fn main() {}\n")?;
    scratch.commit()?;
    scratch.interlock(&["install-hook", "--for", "claude-code"])?;
    Ok(scratch)
}

/// A spec of rules for the agent, a tenth of them globs, over `allow-rest`.
pub fn overlay(count: usize) -> Result<Value> {
    let mut rules = policies::rules(count, count / 10);
    for rule in &mut rules {
        rule.actor = AGENT;
        rule.extension = rule.extension.take().map(|_| format!("e{}", rule.id));
        if rule.operation == Operation::Publish {
            rule.operation = Operation::Write;
        }
    }
    let mut spec: Value = serde_json::from_str(&policies::spec(&rules))?;
    spec["extends"] = json!(["builtin:allow-rest"]);
    Ok(spec)
}

fn payload(scratch: &Scratch, (tool, input): &Call) -> String {
    json!({
        "session_id": "bench", "hook_event_name": "PreToolUse", "permission_mode": "default", "cwd": scratch.path(""),
        "tool_use_id": "toolu_1", "tool_name": tool, "tool_input": input,
    })
    .to_string()
}

/// The peer, installed under this crate's `target` on first use.
fn peer() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/peers");
    let program = root.join("bin").join(PEER);
    if !program.exists() {
        let mut install = Command::new(env!("CARGO"));
        let status = install
            .args(["install", PEER, "--version", PEER_VERSION, "--root"])
            .arg(&root)
            .status();
        ensure!(
            status.context("cannot run cargo")?.success(),
            "{PEER} could not be installed"
        );
    }
    Ok(program)
}
