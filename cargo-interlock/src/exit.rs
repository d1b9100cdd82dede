//! Exit codes, and the one place where an error becomes a message.

use std::fmt;
use std::process::ExitCode;

use interlock_broker::Error;

use crate::ui;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exit(pub u8);

impl Exit {
    pub const YES: Self = Self(0);
    pub const NO: Self = Self(1);
    /// What the few commands with a second kind of no use for it.
    pub const BROKEN: Self = Self(2);
    pub const UNREADABLE: Self = Self(3);
    pub const USAGE: Self = Self(64);
    /// As a shell reports a command that it cannot start.
    pub const NOT_STARTED: Self = Self(127);

    pub fn yes_if(condition: bool) -> Self {
        if condition { Self::YES } else { Self::NO }
    }

    /// An error that ends with this code.
    pub fn because(self, message: impl Into<String>) -> anyhow::Error {
        Stop {
            exit: self,
            message: message.into(),
        }
        .into()
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.0.into()
    }
}

#[derive(Debug)]
struct Stop {
    exit: Exit,
    message: String,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Stop {}

/// Prints an error, and gives the code that it ends with.
pub fn report(error: &anyhow::Error) -> Exit {
    match error.downcast_ref::<Error>() {
        Some(Error::Invalid(findings)) => ui::rendered_to_stderr(&findings.render()),
        _ => {
            // Later lines are set in, so that none can pass for a message of its own.
            let text = format!("{error:#}");
            let mut lines = text.lines();
            ui::to_stderr(ui::BAD, "error:", lines.next().unwrap_or_default());
            lines.for_each(|line| ui::to_stderr(ui::DIM, "     |", line));
        }
    }
    match (error.downcast_ref::<Stop>(), error.downcast_ref::<Error>()) {
        (Some(stop), _) => stop.exit,
        (_, Some(Error::Refused(_))) => Exit::NO,
        _ => Exit::UNREADABLE,
    }
}
