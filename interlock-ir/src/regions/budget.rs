//! The limit on an analysis, and what reaching it means.

use std::fmt;

/// The steps that one analysis may take: about a second in an optimised build.
pub const BUDGET: usize = 100_000_000;

/// The steps that an analysis has left.
#[derive(Debug)]
pub struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(BUDGET)
    }
}

impl Budget {
    /// A budget of this many steps.
    pub fn of(steps: usize) -> Self {
        Self(steps)
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Undecided> {
        let Some(left) = self.0.checked_sub(steps) else {
            self.0 = 0;
            return Err(Undecided);
        };
        self.0 = left;
        Ok(())
    }
}

/// The analysis ran out of its budget, so nothing is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undecided;

impl Undecided {
    /// What to change so that the analysis finishes.
    pub const HELP: &str = "start the globs with a folder, or give them fewer wildcards";
}

impl fmt::Display for Undecided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "undecided: the analysis needs more than its budget of {BUDGET} steps"
        )
    }
}

impl std::error::Error for Undecided {}
