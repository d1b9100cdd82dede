//! Comparing two policies of 1,000 rules with 100 globs, beside loading them.

use anyhow::{Result, ensure};
use fastrand::Rng;
use interlock_ir::regions::Budget;

use crate::support::policies::{self, ACTORS, Rule, SEED};
use crate::support::report::{Report, Target};
use crate::support::timing::{race, seconds};

pub fn run(report: &mut Report) -> Result<()> {
    let in_folders = policies::rules(1_000, 100);
    for (shape, old) in [
        ("globs in folders", &in_folders),
        ("root globs", &at_root(&in_folders)),
    ] {
        for (change, new) in [("small edit", edited(old)), ("shuffled", shuffled(old))] {
            let (old, new) = (policies::spec(old), policies::spec(&new));
            let load = || anyhow::Ok([policies::load(&old)?, policies::load(&new)?]);
            let diff = || {
                let [old, new] = load()?;
                Ok(
                    interlock_engine::diff::diff(&old, &new, &mut Budget::default())?
                        .changes
                        .len(),
                )
            };
            let changes = diff()?;
            ensure!(changes > 0, "the two policies decide alike");
            let [diff, load] = race(11, [&mut || seconds(diff), &mut || seconds(load)])?;
            let what = format!("diff, {shape}, {change} ({changes} changes)");
            report.time(&what, diff, ("loading both", load), Target::Within(10.0));
        }
    }
    Ok(())
}

/// The hard shape: one actor, and globs such as `repo://**/*.e7` that each overlap every tree.
fn at_root(rules: &[Rule]) -> Vec<Rule> {
    let mut rules = rules.to_vec();
    for rule in &mut rules {
        rule.actor = ACTORS[0];
        if let Some(extension) = &mut rule.extension {
            (rule.folder, *extension) = ("repo://".into(), format!("e{}", rule.id));
        }
    }
    rules
}

/// One glob goes, one tree changes its effect, and one moves to the front.
fn edited(rules: &[Rule]) -> Vec<Rule> {
    let mut rules = rules.to_vec();
    rules.remove(50);
    rules[500].allows ^= true;
    rules.rotate_right(1);
    rules
}

fn shuffled(rules: &[Rule]) -> Vec<Rule> {
    let mut rules = rules.to_vec();
    Rng::with_seed(SEED).shuffle(&mut rules);
    rules
}
