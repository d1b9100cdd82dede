//! How validation grows with the policy.

use anyhow::Result;
use interlock_ir::Spec;

use crate::support::policies;
use crate::support::report::{Report, Target};
use crate::support::timing::{race, seconds};

/// About ten: a cost of n log n would give 13.3.
const GROWTH: Target = Target::Within(13.0);

pub fn run(report: &mut Report) -> Result<()> {
    for (shape, thirds) in [("trees", 0), ("a third globs", 1)] {
        let spec = |count| {
            serde_json::from_str::<Spec>(&policies::spec(&policies::rules(
                count,
                count * thirds / 3,
            )))
        };
        let (small, large) = (spec(1_000)?, spec(10_000)?);
        let time = |spec| seconds(|| policies::validate(spec));
        let [small, large] = race(21, [&mut || time(&small), &mut || time(&large)])?;
        report.time(
            &format!("validate 10,000 rules, {shape}"),
            large,
            ("1,000 rules", small),
            GROWTH,
        );
    }
    Ok(())
}
