//! Rules that a person has suspended for a while, in the hook alone.

use interlock_broker::Result;
use interlock_broker::files::{self, FormatV1};
use interlock_broker::home::Home;
use interlock_broker::ledger::{Durability, Entry, Kind, Ledger};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One suspended rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    /// The rule's id, in either layer.
    pub rule: String,
    /// The project whose rule it is, or `None` for the user's policy.
    pub project: Option<std::path::PathBuf>,
    /// When it began.
    pub since: Timestamp,
    /// When it ends by itself.
    pub until: Timestamp,
    /// Who asked for it.
    pub by: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: FormatV1,
    pauses: Vec<Pause>,
}

impl Pause {
    /// A clock that jumps back does not stretch it.
    fn is_on(&self) -> bool {
        (self.since..self.until).contains(&Timestamp::now())
    }
}

/// The pauses that are on now.
pub fn active(home: &Home) -> Result<Vec<Pause>> {
    Ok(files::read_versioned::<Stored>(&home.pauses())?.pauses.into_iter().filter(Pause::is_on).collect())
}

/// Replaces the pauses of one rule, recording that first. With none, the rule is back in force.
pub fn set(home: &Home, rule: &str, pauses: Vec<Pause>, ledger: Option<&Ledger>) -> Result<()> {
    files::update(&home.pauses(), |stored: &mut Stored| {
        let note =
            pauses.first().map_or("resumed".into(), |pause| format!("paused by {} until {:.0}", pause.by, pause.until));
        ledger.map_or(Ok(()), |ledger| {
            ledger.append(&Entry { rule: rule.into(), ..Entry::event(Kind::Pause, note.into()) }, Durability::Synced)
        })?;
        stored.pauses.retain(|pause| pause.rule != rule && pause.is_on());
        stored.pauses.extend(pauses);
        Ok(())
    })
}
