use anyhow::Result;
use interlock_host::home::Home;
use interlock_broker::{project, reviews, sys};
use interlock_guard::Site;
use interlock_host::layers::{Layers, hooked_user_policy};
use interlock_host::pause::{self, Pause};
use interlock_ir::suggest;
use jiff::{SignedDuration, Timestamp};

use super::shared::{duration, ledger_if_set_up};
use crate::exit::Exit;
use crate::ui;

/// For longer than this, change the policy.
const LONGEST: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Suspend one unlocked rule in the hook for a while
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Run it yourself: the guard refuses it from inside an agent. The sandbox and the gate keep the rule.

Example:
  interlock pause outside-project --for 30m"
)]
pub struct Args {
    /// The rule's id, in the user's policy or this project's
    rule: String,
    /// How long, up to 7d
    #[arg(long = "for", value_name = "DURATION", default_value = "30m", value_parser = duration)]
    length: SignedDuration,
    /// End its pause now
    #[arg(long, conflicts_with = "length")]
    end: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let (home, id) = (Home::find()?, &self.rule);
        let ledger = ledger_if_set_up(&home)?;
        if self.end {
            if !pause::active(&home)?.iter().any(|pause| pause.rule == *id) {
                return Err(Exit::NO.because(format!("`{id}` is not paused")));
            }
            pause::set(&home, id, Vec::new(), ledger.as_ref())?;
            say!(ui::GOOD, "resumed", "`{id}`");
            return Ok(Exit::YES);
        } else if self.length > LONGEST {
            return Err(Exit::USAGE
                .because("a pause lasts 7d at most; for longer, name the rule in `disable`"));
        }
        let site = Site::new(&home, &project::current_dir()?, &[]);
        let layers = Layers::only(hooked_user_policy(&home)?.into()).with_overlays(&site, false)?;
        let rules = || {
            layers
                .all
                .iter()
                .flat_map(|layer| layer.policy.rules().iter().map(move |rule| (layer, rule)))
        };
        let (locked, named): (Vec<_>, Vec<_>) = rules()
            .filter(|(_, rule)| rule.id == *id)
            .partition(|(_, rule)| rule.locked);
        let since = Timestamp::now();
        let until = since.checked_add(self.length)?;
        match named.first() {
            None if locked.is_empty() => {
                let help = suggest("rule", id, rules().map(|(_, rule)| rule.id.as_str()));
                return Err(
                    Exit::NO.because(format!("no policy in force here has a rule `{id}`; {help}"))
                );
            }
            None => return Err(Exit::NO.because(format!("`{id}` is locked, and cannot be paused"))),
            Some((_, rule)) if rule.is_allow_rest() => {
                return Err(Exit::NO.because("pausing `allow-rest` would deny every call"));
            }
            Some(_) => {}
        }
        let pauses = named.iter().map(|(layer, _)| Pause {
            rule: id.clone(),
            project: layer.project.clone(),
            since,
            until,
            until_uptime: sys::uptime_millis() + self.length.as_millis() as i64,
            by: reviews::account(),
        });
        let pauses: Vec<_> = pauses.collect();
        let policies: Vec<_> = pauses.iter().map(Pause::policy).collect();
        pause::set(&home, id, pauses, ledger.as_ref())?;
        say!(
            ui::WARN,
            "paused",
            "`{id}` of {} until {until:.0}; later rules decide in its place",
            policies.join(" and of ")
        );
        Ok(Exit::YES)
    }
}
