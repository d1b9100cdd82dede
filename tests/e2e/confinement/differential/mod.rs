//! Random file-system calls give the same results and the same tree inside a run as unconfined.
//!
//! `DIFFERENTIAL_SEEDS=0..5000` tries more seeds than the usual few.

mod calls;
mod paths;
mod player;
mod tree;

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use crate::scratch::{INTERLOCK, finish};
use crate::support::confined::project;

const SEEDS_VARIABLE: &str = "DIFFERENTIAL_SEEDS";
/// Where this is set, the test is the program that makes the calls, beneath this folder.
const ARENA_VARIABLE: &str = "DIFFERENTIAL_ARENA";
const TEST: &str = "confinement::differential::random_calls_end_as_they_do_unconfined";

fn seeds() -> Range<u64> {
    let text = env::var(SEEDS_VARIABLE).unwrap_or_else(|_| "0..40".into());
    let (first, end) = text.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn random_calls_end_as_they_do_unconfined() {
    if let Some(arena) = env::var_os(ARENA_VARIABLE) {
        return player::play_all(Path::new(&arena), seeds());
    }
    let scratch = project(vec![], &[]);
    let arena = scratch.path("arena");
    let program = env::current_exe().unwrap();
    let mut confined = scratch.command(INTERLOCK);
    confined
        .args(["run", "--tier", "supervisor", "--"])
        .arg(&program);

    let [expected, found] = [scratch.command(&program), confined].map(|mut command| {
        fs::create_dir(&arena).unwrap();
        command.args(["--exact", TEST]).env(ARENA_VARIABLE, &arena);
        command.env(SEEDS_VARIABLE, format!("{:?}", seeds()));
        finish(&mut command, String::new()).ok().says("1 passed");
        let outcome = |seed| {
            let log = fs::read_to_string(player::log_path(&arena, seed)).unwrap();
            log + &tree::describe(&player::round_dir(&arena, seed))
        };
        let outcomes: Vec<_> = seeds().map(outcome).collect();
        fs::remove_dir_all(&arena).unwrap();
        outcomes
    });

    let mut differences = Vec::new();
    for (seed, (expected, found)) in seeds().zip(expected.iter().zip(&found)) {
        let mut pairs = expected.lines().zip(found.lines());
        if let Some((expected, found)) = pairs.find(|(expected, found)| expected != found) {
            differences.push(format!(
                "seed {seed}\n  unconfined: {expected}\n  confined:   {found}"
            ));
        } else {
            assert_eq!(expected, found, "seed {seed}");
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));

    // Calls that always failed would be equal too.
    for (name, _) in calls::ALL {
        let worked = |line: &str| line.starts_with(&format!("{name} ")) && line.contains("-> Ok");
        let mut lines = expected.iter().flat_map(|outcome| outcome.lines());
        assert!(lines.any(worked), "no call of {name} succeeded");
    }
}
