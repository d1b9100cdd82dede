//! A push through the broker to a remote that is a folder, beside a direct one.

use std::fs;

use anyhow::Result;

use crate::support::policies;
use crate::support::process::Scratch;
use crate::support::report::{Report, Target};
use crate::support::timing::race;

/// Makes a commit, and writes down how many nanoseconds its push takes. A run's start is not counted.
const PUSH: &str = "date +%N > src/new; git add src; git commit -qm new
    start=$(date +%s%N); git push -q origin work; echo $(($(date +%s%N) - start)) > .git/took";

pub fn run(report: &mut Report) -> Result<()> {
    if !cfg!(target_os = "linux") {
        eprintln!("skipped: only Linux can confine");
        return Ok(());
    }
    for commits in [100, 100_000] {
        let scratch = with_history(commits)?;
        let took = || -> Result<f64> {
            Ok(fs::read_to_string(scratch.path(".git/took"))?
                .trim()
                .parse::<f64>()?
                / 1e9)
        };
        let [ours, direct] = race(
            21,
            [
                &mut || {
                    scratch
                        .interlock(&["run", "--", "sh", "-ec", PUSH])
                        .and_then(|_| took())
                },
                &mut || scratch.run("sh", &["-ec", PUSH]).and_then(|_| took()),
            ],
        )?;
        report.time(
            &format!("a push, after {commits} commits"),
            ours,
            ("direct", direct),
            Target::Within(3.0),
        );
    }
    Ok(())
}

fn with_history(commits: usize) -> Result<Scratch> {
    let scratch = Scratch::new()?;
    scratch.write(".interlock/policy.json", policies::everyday())?;
    scratch.commit()?;
    let mut history = String::new();
    for number in 0..commits {
        let (time, text) = (1_500_000_000 + number * 600, format!("{number}\n"));
        let parent = if number == 0 {
            "from refs/heads/main\n"
        } else {
            ""
        };
        history += &format!(
            "commit refs/heads/work\ncommitter Dev <dev@example.invalid> {time} +0000\ndata 0\n{parent}"
        );
        history += &format!(
            "M 100644 inline src/{}/{}\ndata {}\n{text}\n",
            number % 20,
            number % 1_000,
            text.len()
        );
    }
    scratch.write(".git/history", history)?;
    let script = "git config --global user.name Dev; git config --global user.email dev@example.invalid; git config --global gc.auto 0
        git fast-import --quiet < .git/history; git switch -q work; git clone -q --bare . ~/origin; git -C ~/origin symbolic-ref HEAD refs/heads/main
        git remote add origin ~/origin; git fetch -q";
    scratch.run("sh", &["-ec", script])?;
    Ok(scratch)
}
