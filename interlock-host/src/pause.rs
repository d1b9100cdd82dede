//! Rules that a person has suspended for a while, in the hook alone.

use crate::files::{self, FormatV1};
use crate::home::Home;
use interlock_store::ledger::{Durability, Entry, Kind, Ledger};
use interlock_broker::{Result, sys};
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
    /// The machine's uptime at that moment, in milliseconds.
    pub until_uptime: i64,
    /// Who asked for it.
    pub by: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: FormatV1,
    pauses: Vec<Pause>,
}

impl Pause {
    /// The policy whose rule it is, in words.
    pub fn policy(&self) -> String {
        self.project
            .as_ref()
            .map_or("your own policy".into(), |folder| {
                format!("the policy of {}", folder.display())
            })
    }

    /// A clock that jumps back does not stretch it.
    fn is_on(&self) -> bool {
        (self.since..self.until).contains(&Timestamp::now())
            && sys::uptime_millis() < self.until_uptime
    }
}

/// The pauses that are on now.
pub fn active(home: &Home) -> Result<Vec<Pause>> {
    let stored: Stored = files::read_versioned(&home.pauses())?;
    let (on, over): (Vec<_>, Vec<_>) = stored.pauses.into_iter().partition(Pause::is_on);
    if !over.is_empty() {
        // Once it is gone, no setting of the clock brings it back. If this fails, it is still over for now.
        _ = files::update(&home.pauses(), |stored: &mut Stored| {
            stored.pauses.retain(Pause::is_on);
            Ok(())
        });
    }
    Ok(on)
}

/// Replaces the pauses of one rule, recording that first. With none, the rule is back in force.
pub fn set(home: &Home, rule: &str, pauses: Vec<Pause>, ledger: Option<&Ledger>) -> Result<()> {
    files::update(&home.pauses(), |stored: &mut Stored| {
        let note = pauses.first().map_or("resumed".into(), |pause| {
            format!("paused by {} until {:.0}", pause.by, pause.until)
        });
        ledger.map_or(Ok(()), |ledger| {
            ledger.append(
                &Entry {
                    rule: rule.into(),
                    ..Entry::event(Kind::Pause, note.into())
                },
                Durability::Synced,
            )
        })?;
        stored
            .pauses
            .retain(|pause| pause.rule != rule && pause.is_on());
        stored.pauses.extend(pauses);
        Ok(())
    })
}
