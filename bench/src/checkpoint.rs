//! The checkpoint before a call, beside `git status` and the usual ways to take a snapshot.

use std::cell::Cell;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::support::process::{Scratch, interlock};
use crate::support::report::{Report, Target};
use crate::support::timing::race;

/// The tracked files of each project, with the rounds that it gets.
const SIZES: [(usize, usize); 3] = [(2_000, 101), (20_000, 41), (200_000, 11)];
const DEPENDENCY_FILES: usize = 100_000;
const FILES_PER_DIR: usize = 20;
const SHADOW: &str = "--git-dir=../shadow";

pub fn run(report: &mut Report) -> Result<()> {
    let dependencies = Scratch::new()?;
    write_files(&dependencies, "node_modules", DEPENDENCY_FILES)?;
    for (files, rounds) in SIZES {
        let project = sources(files)?;
        project.commit()?;
        std::fs::rename(
            dependencies.path("node_modules"),
            project.path("node_modules"),
        )?;
        compare(report, &project, files, rounds)?;
        std::fs::rename(
            project.path("node_modules"),
            dependencies.path("node_modules"),
        )?;
    }
    Ok(())
}

fn compare(report: &mut Report, project: &Scratch, files: usize, rounds: usize) -> Result<()> {
    project.interlock(&["install-hook", "--for", "claude-code"])?;
    project.run("git", &["init", "-q", "--bare", "../shadow"])?;
    // jj keeps its repository inside the project, where the others would have to look through it.
    let of_jj = sources(files)?;
    of_jj
        .run("jj", &["git", "init", "--no-colocate"])
        .context("jj must be on PATH")?;
    // Neither git nor Interlock relies on the times of files that were written a moment ago.
    std::thread::sleep(std::time::Duration::from_secs(1));
    project.run("git", &["status"])?;

    let shell = ("Bash", json!({"command": "cargo test"}));
    let first = hook(project, &shell)?;
    let edits = Cell::new(0);
    let edit = |scratch: &Scratch| {
        edits.set(edits.get() + 1);
        scratch.write(&file_name("src", 7), edits.get())
    };
    let after_edit = |scratch: &Scratch, program: &str, arguments: &[&str]| {
        edit(scratch)?;
        anyhow::Ok(scratch.ask(program, arguments, "")?.0)
    };
    let file_tool = (
        "Edit",
        json!({"file_path": file_name("src", 7), "old_string": "1", "new_string": "2"}),
    );
    let [ours, status, shadow, jj, one_file] = race(
        rounds,
        [
            &mut || edit(project).and_then(|()| hook(project, &shell)),
            &mut || after_edit(project, "git", &["status", "--porcelain"]),
            &mut || {
                let adding = after_edit(project, "git", &[SHADOW, "--work-tree=.", "add", "-A"])?;
                Ok(adding + project.ask("git", &[SHADOW, "write-tree"], "")?.0)
            },
            &mut || after_edit(&of_jj, "jj", &["util", "snapshot"]),
            &mut || edit(project).and_then(|()| hook(project, &file_tool)),
        ],
    )?;
    let name = format!("checkpoint, {files} files");
    report.time(&name, ours, ("`git status`", status), Target::Within(1.0));
    report.time(
        "The same",
        ours,
        ("shadow repository", shadow),
        Target::Faster(2.0),
    );
    report.time("The same", ours, ("jj", jj), Target::Faster(2.0));
    report.time(
        "The first one",
        first,
        ("`git status`", status),
        Target::None,
    );
    report.time_alone("Before the `Edit` tool", one_file);
    Ok(())
}

/// The seconds of the whole hook. It must be silent, since a checkpoint with gaps could be quicker.
fn hook(project: &Scratch, (tool, input): &(&str, Value)) -> Result<f64> {
    let payload = json!({"hook_event_name": "PreToolUse", "cwd": project.path(""), "tool_name": tool, "tool_input": input});
    let program = interlock()?.with_file_name("interlock-hook");
    let (seconds, answer) =
        project.ask(program, &["--agent", "claude-code"], &payload.to_string())?;
    ensure!(answer.is_empty(), "the hook said {answer}");
    Ok(seconds)
}

fn sources(files: usize) -> Result<Scratch> {
    let scratch = Scratch::new()?;
    write_files(&scratch, "src", files)?;
    scratch.write(".gitignore", "node_modules/\n")?;
    Ok(scratch)
}

fn write_files(scratch: &Scratch, top: &str, count: usize) -> Result<()> {
    for nth in 0..count {
        scratch.write(&file_name(top, nth), format!("// file {nth}\n").repeat(20))?;
    }
    Ok(())
}

fn file_name(top: &str, nth: usize) -> String {
    let dir = nth / FILES_PER_DIR;
    format!(
        "{top}/package{}/module{dir}/file{nth}.ts",
        dir / FILES_PER_DIR
    )
}
