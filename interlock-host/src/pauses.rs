//! Rules that a person has suspended for a while, in the hook alone.

use std::path::{Path, PathBuf};

use interlock_ir::Rule;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::files::{self, FormatV1, StateError};
use crate::home::Home;
use crate::in_force::LayerOwner;
use crate::sys;

/// One suspended rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    /// The rule's id.
    pub rule: String,
    /// The project whose rule it is, or `None` for the user's policy.
    pub project: Option<PathBuf>,
    since: Timestamp,
    /// When it ends by itself.
    pub until: Timestamp,
    /// The machine's uptime at that moment, in milliseconds.
    until_uptime: i64,
    /// Who asked for it.
    pub by: String,
}

#[derive(Default, Serialize, Deserialize)]
struct PauseFile {
    version: FormatV1,
    pauses: Vec<Pause>,
}

impl Pause {
    /// A pause by this process's account, from now on.
    pub fn starting_now(rule: &str, project: Option<PathBuf>, length: SignedDuration) -> Self {
        let since = Timestamp::now();
        Self {
            rule: rule.into(),
            project,
            since,
            // A length that no timestamp can hold gives a pause that is over at once.
            until: since.checked_add(length).unwrap_or(since),
            until_uptime: sys::uptime_millis().saturating_add(length.as_millis() as i64),
            by: sys::account(),
        }
    }

    /// Whether it suspends this rule of that owner's policy.
    pub fn lifts(&self, owner: &LayerOwner, rule: &Rule) -> bool {
        let project: Option<&Path> = owner.project().map(AsRef::as_ref);
        *owner != LayerOwner::Organisation
            && !rule.locked
            && rule.id == self.rule
            && self.project.as_deref() == project
    }

    /// The policy whose rule it is, in words.
    pub fn policy(&self) -> String {
        match &self.project {
            Some(dir) => format!("the policy of {}", dir.display()),
            None => "your own policy".into(),
        }
    }

    /// The uptime is checked too, so that setting the clock back does not stretch a pause.
    fn is_active(&self) -> bool {
        (self.since..self.until).contains(&Timestamp::now())
            && sys::uptime_millis() < self.until_uptime
    }
}

/// The pauses that are on now.
pub fn active(home: &Home) -> Result<Vec<Pause>, StateError> {
    let file: PauseFile = files::read_state(&home.pauses())?;
    let (active, ended): (Vec<_>, Vec<_>) = file.pauses.into_iter().partition(Pause::is_active);
    if !ended.is_empty() {
        // Once a pause is deleted, no setting of the clock brings it back. If deleting it fails, it
        // has still ended for this call.
        let _: Result<(), StateError> =
            files::update_state(&home.pauses(), |file: &mut PauseFile| {
                file.pauses.retain(Pause::is_active);
                Ok(())
            });
    }
    Ok(active)
}

/// Replaces the pauses of one rule. With none, the rule is back in force.
///
/// `record` runs first, under the file's lock. If it fails, nothing changes.
pub fn replace<E: From<StateError>>(
    home: &Home,
    rule: &str,
    pauses: &[Pause],
    record: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    files::update_state(&home.pauses(), |file: &mut PauseFile| {
        record()?;
        file.pauses
            .retain(|pause| pause.rule != rule && pause.is_active());
        file.pauses.extend_from_slice(pauses);
        Ok(())
    })
}
