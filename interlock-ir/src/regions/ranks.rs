//! The two lists of patterns, and which rule of each wins in a region.

use crate::Pattern;

/// A pattern in one of the two lists.
#[derive(Clone, Copy, Debug)]
pub struct RankedPattern<'a> {
    /// What it matches.
    pub pattern: &'a Pattern,
    /// Which list: 0 or 1.
    pub list: usize,
    /// Its rule's position. The lowest that matches wins.
    pub rule: usize,
    /// Only regions inside some focused pattern are sure to be found.
    pub focus: bool,
}

/// The first rule that matches in each list.
pub type Winners = [Option<usize>; 2];

/// The URIs that have the same winners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// The first rule that matches in each list.
    pub winners: Winners,
    /// One of the URIs.
    pub example: String,
}

/// Rule positions by list, with `u32::MAX` for none, so that the first match is the minimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Ranks([u32; 2]);

impl Ranks {
    pub(super) const NONE: Self = Self([u32::MAX; 2]);

    pub(super) fn of(entry: &RankedPattern<'_>) -> Self {
        let mut ranks = Self::NONE;
        ranks.0[entry.list] =
            u32::try_from(entry.rule).expect("a policy has fewer than 2^32 rules");
        ranks
    }

    pub(super) fn first(self, other: Self) -> Self {
        Self([self.0[0].min(other.0[0]), self.0[1].min(other.0[1])])
    }

    pub(super) fn winners(self) -> Winners {
        self.0
            .map(|rank| (rank != u32::MAX).then_some(rank as usize))
    }
}
