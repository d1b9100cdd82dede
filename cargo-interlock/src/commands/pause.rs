use anyhow::Result;
use interlock_host::pauses::Pause;
use interlock_host::places::Location;
use interlock_host::settings::Flags;
use interlock_ops::pause::{self, PauseError};
use jiff::SignedDuration;

use super::shared::{duration, load_settings};
use crate::exit::{Exit, ResultExt};
use crate::ui;

/// Suspend one unlocked rule in the hook for a while
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Run it yourself: the guard refuses it from inside an agent. The sandbox and the gate keep a rule about files.

Example:
  interlock pause outside-project --for 30m"
)]
pub(crate) struct Args {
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
    pub(crate) fn run(self) -> Result<Exit> {
        let settings = load_settings(Flags::default())?;
        let rule = &self.rule;
        if self.end {
            pause::end(&settings, rule).exit_no_if(PauseError::is_refusal)?;
            say!(ui::GOOD, "resumed", "`{rule}`");
            return Ok(Exit::YES);
        }
        let location = Location::here(&settings.home)?;
        let pauses = match pause::start(&settings, &location, rule, self.length) {
            Err(error @ PauseError::TooLong) => return Err(Exit::USAGE.because_of(error)),
            // Passed on bare, an invalid policy is printed with its source.
            Err(PauseError::InForce(error)) => return Err(error.into()),
            started => started.exit_no_if(PauseError::is_refusal)?,
        };
        let policies: Vec<_> = pauses.iter().map(Pause::policy).collect();
        say!(
            ui::WARN,
            "paused",
            "`{rule}` of {} until {:.0}; later rules decide in its place",
            policies.join(" and of "),
            pauses[0].until
        );
        Ok(Exit::YES)
    }
}
