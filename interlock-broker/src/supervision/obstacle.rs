//! What stands in the way of one call.

use interlock_ir::{Operation, Uri};

use super::subject::Need;

/// What the ledger gives as the rule where no policy's has decided.
pub(super) const BUILT_IN: &str = "(built-in)";
pub(super) const GIT_SETTINGS: &str = "(git-settings)";
pub(super) const GIT_HOOKS: &str = "(git-hooks)";

/// A rule that stops a call.
#[derive(Clone, Debug)]
pub(super) struct Obstacle {
    /// It is `None` for the default deny.
    pub rule: Option<String>,
    pub operation: Operation,
    /// What the ledger may keep: a path, or a program and its subcommand.
    pub resource: Uri,
    /// The rule, the reason and what to do instead.
    pub text: String,
    /// What a person can approve, unless nobody can.
    pub ask: Option<Ask>,
}

#[derive(Clone, Debug)]
pub(super) struct Ask {
    pub need: Need,
    /// The lines that a review shows, if a path does not say what is approved.
    pub details: Vec<String>,
}

impl Ask {
    pub(super) fn of(need: Need) -> Self {
        Self {
            need,
            details: Vec::new(),
        }
    }
}
