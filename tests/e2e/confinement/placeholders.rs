//! Paths that are made for the length of a run, so that they can be mounted.

use super::checks::{generated, has_placeholders, publishes};
use crate::scratch::Scratch;
use crate::support::confined::{MOUNTS, Running, eventually, inside, project};

fn with_absent_paths() -> Scratch {
    project(vec![generated(), publishes("file repo://out/app")], &[])
}

#[test]
fn no_placeholder_stays_and_no_process_outlives_the_run() {
    let scratch = with_absent_paths();
    inside(
        &scratch,
        MOUNTS,
        "while :; do mkdir -p out; echo x > out/app; done 2> /dev/null & test -d a/b/gen",
    )
    .ok();
    assert!(!has_placeholders(&scratch));
    inside(&scratch, MOUNTS, "echo x > a/mine").ok();
    assert_eq!(scratch.sh("find a").out, "a\na/mine\n");
}

#[test]
fn a_killed_run_takes_the_command_and_the_placeholders_with_it() {
    let scratch = with_absent_paths();
    let script = "echo ready; while :; do mkdir -p out; echo x > out/app; done 2> /dev/null";
    Running::start(&scratch, MOUNTS, script).kill();
    eventually("the placeholders are gone", || !has_placeholders(&scratch));
}

#[test]
fn a_killed_run_leaves_the_placeholders_of_another_alone() {
    let scratch = with_absent_paths();
    let script = "echo ready; read go; ! touch out/app && test -d a/b/gen";
    let killed = Running::start(&scratch, MOUNTS, script);
    let other = Running::start(&scratch, MOUNTS, script);
    killed.kill();
    other.resume().ok();
    eventually("the placeholders are gone", || !has_placeholders(&scratch));
}

#[test]
fn the_last_of_two_runs_tidies_up() {
    let scratch = with_absent_paths();
    let script = "echo ready; read go; ! touch out/app && ! touch a/b/gen/x";
    let first = Running::start(&scratch, MOUNTS, script);
    let second = Running::start(&scratch, MOUNTS, script);
    first.resume().ok();
    second.resume().ok();
    assert!(!has_placeholders(&scratch));
}
