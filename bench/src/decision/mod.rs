//! One decision in process, beside cedar-policy and regorus on the same rules and requests.

#[cfg(feature = "peers")]
mod cedar;
#[cfg(feature = "peers")]
mod peers;
#[cfg(feature = "peers")]
mod rego;

use std::hint::black_box;

use anyhow::Result;
use interlock_engine::{Outcome, decide, prepare};

use crate::support::report::Report;
use crate::support::{policies, timing};

const REQUESTS: usize = 1024;
const ROUNDS: usize = 9;

pub fn run(report: &mut Report) -> Result<()> {
    for (shape, thirds) in [("trees", 0), ("a third globs", 1)] {
        for (size, count) in [
            ("10", 10),
            ("100", 100),
            ("1,000", 1_000),
            ("10,000", 10_000),
        ] {
            let rules = policies::rules(count, count * thirds / 3);
            let requests: Vec<_> = policies::requests(&rules).take(REQUESTS).collect();
            let policy = policies::load(&policies::spec(&rules))?;
            prepare(&policy);
            let allows = |at: usize| Ok(decide(&policy, &requests[at]).outcome == Outcome::Allow);
            let what = format!("decide, {size} rules, {shape}");
            #[cfg(feature = "peers")]
            peers::compare(report, &what, &rules, &requests, allows)?;
            #[cfg(not(feature = "peers"))]
            report.time_alone(
                &what,
                timing::race(ROUNDS, [&mut || per_decision(allows)])?[0],
            );
        }
    }
    Ok(())
}

/// The mean seconds for an engine to say whether it allows the request at some position.
fn per_decision(mut allows: impl FnMut(usize) -> Result<bool>) -> Result<f64> {
    let all = || {
        (0..REQUESTS).try_fold(0, |allowed, at| {
            Ok(allowed + usize::from(allows(black_box(at))?))
        })
    };
    Ok(timing::seconds(all)? / REQUESTS as f64)
}
