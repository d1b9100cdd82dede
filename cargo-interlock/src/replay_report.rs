//! What a draft policy would have made of past commits, for a terminal.

use interlock_broker::gate::{Replay, RuleCost};
use interlock_ir::text::counted;

use crate::ui;

/// The most failed commits that are listed. JSON has them all.
const MAX_SHOWN: usize = 30;

pub(crate) fn print(replay: &Replay, wanted: usize, has_regenerated: bool) {
    let failed = replay.commits.iter().filter(|commit| !commit.passed);
    for commit in failed.take(MAX_SHOWN) {
        say!(
            ui::BAD,
            "FAIL",
            "{:.8} {}",
            commit.commit.to_string(),
            commit.subject
        );
        let stopped: Vec<_> = commit
            .findings
            .iter()
            .filter(|found| !found.passes())
            .collect();
        let more = match stopped.len() - 1 {
            0 => String::new(),
            count => format!(", and {count} more"),
        };
        say!("     {} ({}){more}", stopped[0].path, stopped[0].change);
    }
    if replay.failed > MAX_SHOWN {
        say!("and {} more, which --json lists", replay.failed - MAX_SHOWN);
    }
    if replay.failed > 0 {
        say!();
    }
    if !replay.rules.is_empty() {
        say!(
            ui::BOLD,
            "Commits that each rule stops, by whose approval they need"
        );
        say!(
            ui::DIM,
            "  anyone's  an owner's  locked  monitored  passed anyway  rule"
        );
        for cost in &replay.rules {
            let RuleCost {
                rule,
                needed_anyone,
                needed_an_owner,
                locked,
                monitored,
                passed,
            } = cost;
            say!(
                "{needed_anyone:>10}{needed_an_owner:>12}{locked:>8}{monitored:>11}{passed:>15}  {rule}"
            );
        }
        say!();
    }
    let judged = replay.commits.len();
    if judged < wanted {
        note!(
            "this clone has only {} with a parent here",
            counted(judged, "commit")
        );
    }
    let mut findings = replay.commits.iter().flat_map(|commit| &commit.findings);
    if !has_regenerated && findings.any(|found| found.is_generated && !found.passes()) {
        note!(
            "changes to generated files count as failed; --regenerate passes those that it reproduces"
        );
    }
    let style = if replay.failed == 0 {
        ui::GOOD
    } else {
        ui::BAD
    };
    say!(
        style,
        "RESULT:",
        "{} of {} would have failed",
        replay.failed,
        counted(judged, "commit")
    );
}
