//! The rules of pausing: which rules may be suspended, for how long, and what is recorded.

use interlock_host::files::StateError;
use interlock_host::in_force::{InForce, InForceError, LayerOwner, ProjectPolicies, in_force};
use interlock_host::pauses::{self, Pause};
use interlock_host::places::Location;
use interlock_host::settings::Settings;
use interlock_host::trust::Tightenings;
use interlock_ir::suggest;
use interlock_store::ledger::{self, Durability, Entry, Event, Ledger, LedgerError};
use jiff::SignedDuration;

/// To do without a rule for longer than this, change the policy.
const MAX_LENGTH: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Why a rule was not paused or resumed.
#[derive(Debug, thiserror::Error)]
pub enum PauseError {
    /// The length is over the limit.
    #[error("a pause lasts 7d at most; for longer, name the rule in `disable`")]
    TooLong,
    /// No layer has the rule.
    #[error("no policy in force here has a rule `{rule}`; {help}")]
    UnknownRule {
        /// The id that was given.
        rule: String,
        /// What may have been meant.
        help: String,
    },
    /// The rule is locked in every layer that has it.
    #[error("`{rule}` is locked, and cannot be paused")]
    Locked {
        /// Its id.
        rule: String,
    },
    /// The rule is the organisation's.
    #[error("`{rule}` is the organisation's rule, and cannot be paused")]
    Organisations {
        /// Its id.
        rule: String,
    },
    /// The rule is the one that allows what no other names.
    #[error("pausing `allow-rest` would deny every call")]
    AllowRest,
    /// There is no pause to end.
    #[error("`{rule}` is not paused")]
    NotPaused {
        /// The id that was given.
        rule: String,
    },
    /// It cannot be said which rules are in force.
    #[error(transparent)]
    InForce(#[from] InForceError),
    /// The file of pauses cannot be used.
    #[error(transparent)]
    State(#[from] StateError),
    /// The change could not be recorded, so it was not made.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

impl PauseError {
    /// Whether the policies were read and the answer is no.
    pub fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::UnknownRule { .. }
                | Self::Locked { .. }
                | Self::Organisations { .. }
                | Self::AllowRest
                | Self::NotPaused { .. }
        )
    }
}

/// Suspends a rule in each layer that has it unlocked, and gives those pauses. There is at least one.
pub fn start(
    settings: &Settings,
    location: &Location,
    rule: &str,
    length: SignedDuration,
) -> Result<Vec<Pause>, PauseError> {
    if length > MAX_LENGTH {
        return Err(PauseError::TooLong);
    }
    let projects = ProjectPolicies::Trusted(Tightenings::LookOnly);
    let pauses = pauses_of(&in_force(settings, location, &projects)?, rule, length)?;
    let event = Event::Pause(ledger::Pause {
        rule: rule.into(),
        person: pauses[0].by.as_str().into(),
        until: pauses[0].until,
    });
    replace(settings, rule, &pauses, event)?;
    Ok(pauses)
}

/// Ends a rule's pauses now.
pub fn end(settings: &Settings, rule: &str) -> Result<(), PauseError> {
    let active = pauses::active(&settings.home)?;
    if !active.iter().any(|pause| pause.rule == rule) {
        return Err(PauseError::NotPaused { rule: rule.into() });
    }
    replace(settings, rule, &[], Event::Resume { rule: rule.into() })
}

fn pauses_of(
    in_force: &InForce,
    id: &str,
    length: SignedDuration,
) -> Result<Vec<Pause>, PauseError> {
    let mut pauses = Vec::new();
    let mut is_locked = false;
    for layer in in_force.layers() {
        let Some(rule) = layer.unpaused.rules().iter().find(|rule| rule.id == id) else {
            continue;
        };
        if layer.owner == LayerOwner::Organisation {
            if pauses.is_empty() {
                return Err(PauseError::Organisations { rule: id.into() });
            }
        } else if rule.locked {
            is_locked = true;
        } else if rule.is_allow_rest() {
            return Err(PauseError::AllowRest);
        } else {
            let project = layer.owner.project().map(|dir| dir.to_path_buf());
            pauses.push(Pause::starting_now(id, project, length));
        }
    }
    if !pauses.is_empty() {
        return Ok(pauses);
    }
    if is_locked {
        return Err(PauseError::Locked { rule: id.into() });
    }
    let rules = in_force
        .layers()
        .iter()
        .flat_map(|layer| layer.unpaused.rules());
    Err(PauseError::UnknownRule {
        rule: id.into(),
        help: suggest("rule", id, rules.map(|rule| rule.id.as_str())),
    })
}

/// Records the change in the ledger in use, and then makes it.
fn replace(
    settings: &Settings,
    rule: &str,
    pauses: &[Pause],
    event: Event<'_>,
) -> Result<(), PauseError> {
    let ledger = Ledger::open_if_set_up(&settings.ledger)?;
    pauses::replace(&settings.home, rule, pauses, || {
        if let Some(ledger) = ledger {
            let mut entry = Entry::now(event);
            entry.repo = pauses
                .iter()
                .find_map(|pause| Some(pause.project.as_ref()?.to_string_lossy()));
            ledger.append(&entry, Durability::Synced)?;
        }
        Ok(())
    })
}
