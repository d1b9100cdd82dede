//! The gate on a large change, beside git's own list of it.

use anyhow::Result;

use crate::support::policies;
use crate::support::process::Scratch;
use crate::support::report::{Report, Target};
use crate::support::timing::race;

const FILES: usize = 10_000;

pub fn run(report: &mut Report) -> Result<()> {
    for (folder, what) in [("src", "allowed"), ("vendor", "protected")] {
        let scratch = Scratch::new()?;
        scratch.write(".interlock/policy.json", policies::everyday())?;
        for version in ["old", "new"] {
            for file in 0..FILES {
                scratch.write(
                    &format!("{folder}/module{}/file{file}.rs", file / 50),
                    format!("{version} {file}"),
                )?;
            }
            scratch.commit()?;
        }
        // As in a fresh clone.
        scratch.run("git", &["repack", "-adq"])?;
        // The approval makes it succeed. Every finding is still made.
        let mut gate = || {
            Ok(scratch
                .interlock(&["gate", "--base", "HEAD~", "--approved-by", "someone"])?
                .seconds)
        };
        let [gate, git] = race(
            41,
            [&mut gate, &mut || {
                Ok(scratch
                    .run("git", &["diff", "--raw", "HEAD~", "HEAD"])?
                    .seconds)
            }],
        )?;
        report.time(
            &format!("gate, 10,000 {what} files"),
            gate,
            ("git diff --raw", git),
            Target::Within(2.0),
        );
    }
    Ok(())
}
