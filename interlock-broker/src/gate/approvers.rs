//! Whose approval lets a finding through.

use std::fmt;

use serde::Serialize;

/// Whose approval would do, from the easiest to get to the hardest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "who", content = "owners", rename_all = "lowercase")]
pub enum Approvers {
    /// Any approver's.
    Anyone,
    /// That of one owner from each of these lists, as CODEOWNERS spells them. No list is empty.
    Owners(Vec<Vec<String>>),
    /// Nobody's, since the rule is locked.
    Nobody,
}

impl Approvers {
    /// What it takes to satisfy both.
    pub(super) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Owners(mut lists), Self::Owners(more)) => {
                lists.extend(more);
                lists.sort();
                lists.dedup();
                Self::Owners(lists)
            }
            (one, other) => one.max(other),
        }
    }

    /// Whether the approvals of these people and teams are enough.
    pub(super) fn are_met_by(&self, approved_by: &[String]) -> bool {
        let has_approved = |owner: &String| {
            let owner = owner.trim_start_matches('@');
            let mut names = approved_by.iter().map(|name| name.trim_start_matches('@'));
            names.any(|name| name.eq_ignore_ascii_case(owner))
        };
        match self {
            Self::Anyone => !approved_by.is_empty(),
            Self::Owners(lists) => lists.iter().all(|list| list.iter().any(has_approved)),
            Self::Nobody => false,
        }
    }
}

/// What to do about it, as an instruction.
impl fmt::Display for Approvers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anyone => f.write_str("have someone with write access approve this commit"),
            Self::Owners(lists) => {
                let lists: Vec<_> = lists.iter().map(|list| list.join(" or ")).collect();
                write!(f, "have {} approve this commit", lists.join(", and also "))
            }
            Self::Nobody => f.write_str(
                "merge a change of the policy first, since no approval lifts a locked rule",
            ),
        }
    }
}
