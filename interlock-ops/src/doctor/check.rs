//! One line of the report.

use std::time::Duration;

use interlock_ir::named_enum;
use serde::Serialize;

/// How long a hook, a server or an agent's program has to answer.
pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
pub(super) const REPAIR: &str = "interlock doctor --repair";

named_enum! {
    /// How one check, or the whole, came out.
    pub enum Health {
        /// All is well.
        Enforced = "enforced",
        /// Protection is on, and something deserves a look.
        Degraded = "degraded",
        /// Calls can get past the guard, or none can get through.
        Unprotected = "unprotected",
    }
}

/// One finding.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// What was checked.
    pub name: String,
    /// How it came out.
    pub health: Health,
    /// What was found.
    pub detail: String,
    /// One line that mends it.
    pub fix: Option<String>,
}

impl Check {
    pub(super) fn well(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            health: Health::Enforced,
            detail: detail.into(),
            fix: None,
        }
    }

    pub(super) fn new(
        health: Health,
        name: &str,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            health,
            detail: detail.into(),
            fix: Some(fix.into()),
        }
    }

    pub(super) fn degraded(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Health::Degraded, name, detail, fix)
    }

    pub(super) fn failed(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Health::Unprotected, name, detail, fix)
    }
}

/// The worst of the checks.
pub fn overall(checks: &[Check]) -> Health {
    let worst = checks.iter().map(|check| check.health).max();
    worst.unwrap_or(Health::Unprotected)
}
