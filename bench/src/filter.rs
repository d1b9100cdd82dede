//! What the filter adds to a command's start, and how fast it copies, beside `cat`.

use std::fmt::Write;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::support::process::{Scratch, interlock};
use crate::support::report::{Report, Target};
use crate::support::timing::race;

const PREFIX: &str = "../home/.claude/hooks/interlock/shell-prefix";
const STARTUP_FILE: &str = "../home/.codex/hooks/interlock/bash-env";
const BASH: &str = "/bin/bash";
const EMPTY_PROGRAM: &str = "/usr/bin/true";
const LOG_BYTES: usize = 128 << 20;

pub fn run(report: &mut Report) -> Result<()> {
    let scratch = Scratch::new()?;
    scratch.write(".gitignore", ".env\nlog\n")?;
    scratch.commit()?;
    let values = (0..5_u64).map(|n| format!("APP{n}_PASSWORD={:x}\n", mix(u64::MAX - n)));
    scratch.write(".env", values.collect::<String>())?;
    scratch.interlock(&["install-hook", "--for", "claude-code,codex"])?;
    start(report, &scratch)?;
    throughput(report, &scratch)
}

fn start(report: &mut Report, scratch: &Scratch) -> Result<()> {
    let script = "echo done";
    let bash = |script: &str| {
        let mut command = scratch.command(BASH);
        command.args(["-c", script]).env("SHELL", BASH);
        command
    };
    let as_claude_code = format!("{PREFIX} '{script}'");
    let startup_file = scratch.path(STARTUP_FILE);
    let [empty, plain, filtered, claude_code, codex] = race(
        301,
        [
            &mut || Ok(drain(&mut scratch.command(EMPTY_PROGRAM))?.0),
            &mut || Ok(drain(&mut bash(script))?.0),
            &mut || Ok(drain(&mut prefixed(scratch, script))?.0),
            &mut || Ok(drain(&mut bash(&as_claude_code))?.0),
            &mut || Ok(drain(bash(script).env("BASH_ENV", &startup_file))?.0),
        ],
    )?;
    let baseline = ("an empty program", empty);
    report.time(
        "filter, time added to a command",
        filtered - plain,
        baseline,
        Target::Within(2.0),
    );
    // Both agents start a shell of their own, only for it to start the filter.
    report.time(
        "The same, with Claude Code's outer shell",
        claude_code - plain,
        baseline,
        Target::None,
    );
    report.time(
        "The same, with Codex's outer shell",
        codex - plain,
        baseline,
        Target::None,
    );
    Ok(())
}

fn throughput(report: &mut Report, scratch: &Scratch) -> Result<()> {
    let log = log()?;
    scratch.write("log", &log)?;
    let copied = |command: &mut Command| {
        let (seconds, bytes) = drain(command)?;
        ensure!(bytes == log.len(), "the log has no secret, and was changed");
        Ok(seconds)
    };
    let [ours, cat] = race(
        11,
        [
            &mut || copied(&mut prefixed(scratch, "cat log")),
            &mut || copied(scratch.command(BASH).args(["-c", "cat log | cat"])),
        ],
    )?;
    let what = format!("filter, a log of {} MiB", LOG_BYTES >> 20);
    report.time(&what, ours, ("cat", cat), Target::Within(2.0));
    let hook = interlock()?.with_file_name("interlock-hook");
    let usage = scratch.run(hook, &["--mask", "--", "cat", "log"])?;
    report.memory("The same, peak memory", usage.bytes, 16);
    Ok(())
}

fn prefixed(scratch: &Scratch, script: &str) -> Command {
    let mut command = scratch.command(scratch.path(PREFIX));
    command.arg(script).env("SHELL", BASH);
    command
}

/// The seconds from spawn to exit, and the bytes that came through a pipe.
fn drain(command: &mut Command) -> Result<(f64, usize)> {
    let mut buffer = vec![0; 128 << 10];
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    let start = Instant::now();
    let mut child = command.spawn()?;
    let mut output = child.stdout.take().context("there is no pipe")?;
    let mut bytes = 0;
    while let length @ 1.. = output.read(&mut buffer)? {
        bytes += length;
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok((start.elapsed().as_secs_f64(), bytes))
}

/// Lines as a web server, a JSON logger, a compiler and a test runner print them.
fn log() -> Result<String> {
    let mut log = String::with_capacity(LOG_BYTES + 1024);
    let mut line = 0;
    while log.len() < LOG_BYTES {
        line += 1;
        let id = mix(line);
        let (small, time) = (
            id % 900,
            format!("2025-03-04T10:{:02}:{:02}Z", id % 60, line % 60),
        );
        match id % 5 {
            0 => writeln!(
                log,
                r#"10.0.3.{} - - [{time}] "GET /api/v1/orders/{small}?page=2 HTTP/1.1" 200 5120 "https://shop.example/cart""#,
                id % 255
            ),
            1 => writeln!(
                log,
                r#"{{"time":"{time}","level":"info","request_id":"{id:016x}","msg":"cache refreshed","duration_ms":{small}}}"#
            ),
            2 => writeln!(
                log,
                "   Compiling widget-{small} v0.4.2 (/home/dev/project/crates/widget-{small})"
            ),
            3 => writeln!(log, "test orders::totals::rounds_case_{small} ... ok"),
            _ => writeln!(
                log,
                "{time} WARN worker={small} retrying job after timeout, attempt=2 queue=default"
            ),
        }?;
    }
    Ok(log)
}

fn mix(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
}
