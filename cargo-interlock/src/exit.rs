//! Exit codes, and the one place where an error becomes a message.

use std::error::Error;
use std::process::ExitCode;
use std::{fmt, io};

use interlock_host::policy_file::Diagnostics;

use crate::ui;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Exit(pub(crate) u8);

impl Exit {
    pub(crate) const YES: Self = Self(0);
    /// The inputs were read, and the answer is no.
    pub(crate) const NO: Self = Self(1);
    /// A second, worse kind of no: `check` could not load the policy, `report` found a broken
    /// chain, `doctor` found no protection, or the hook could not answer.
    pub(crate) const BROKEN: Self = Self(2);
    /// An input could not be read. Any error that names no code ends with this one.
    pub(crate) const UNREADABLE: Self = Self(3);
    pub(crate) const USAGE: Self = Self(64);
    /// As a shell reports a program that is there and cannot be run.
    pub(crate) const NOT_RUNNABLE: Self = Self(126);
    /// As a shell reports a command that it cannot start.
    pub(crate) const NOT_STARTED: Self = Self(127);

    pub(crate) fn yes_if(condition: bool) -> Self {
        if condition { Self::YES } else { Self::NO }
    }

    /// An error with this message that ends with this code.
    pub(crate) fn because(self, message: impl Into<String>) -> anyhow::Error {
        self.because_of(anyhow::Error::msg(message.into()))
    }

    /// The same error, ending with this code.
    pub(crate) fn because_of(self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        anyhow::Error::new(WithExit {
            exit: self,
            error: error.into(),
        })
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.0.into()
    }
}

/// Gives a library's error its exit code.
pub(crate) trait ResultExt<T, E> {
    /// An error ends with [`Exit::NO`] if it is a refusal, and else with [`Exit::UNREADABLE`].
    fn exit_no_if(self, is_refusal: impl FnOnce(&E) -> bool) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> ResultExt<T, E> for Result<T, E> {
    fn exit_no_if(self, is_refusal: impl FnOnce(&E) -> bool) -> anyhow::Result<T> {
        match self {
            Ok(value) => Ok(value),
            Err(error) if is_refusal(&error) => Err(Exit::NO.because_of(error)),
            Err(error) => Err(error.into()),
        }
    }
}

/// An error with the code that it ends with. It adds nothing to the message.
#[derive(Debug)]
struct WithExit {
    exit: Exit,
    error: anyhow::Error,
}

impl fmt::Display for WithExit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.error)
    }
}

impl Error for WithExit {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.error.source()
    }
}

/// The validator's findings, if this cause in a chain holds them.
fn as_diagnostics<'e>(cause: &'e (dyn Error + 'static)) -> Option<&'e Diagnostics> {
    cause.downcast_ref::<Box<Diagnostics>>().map(Box::as_ref)
}

/// An error's message, followed by those of its causes.
pub(crate) fn message(error: &anyhow::Error) -> String {
    // The error of an invalid policy quotes its findings already.
    let causes = error
        .chain()
        .filter(|cause| as_diagnostics(*cause).is_none());
    let texts: Vec<_> = causes.map(ToString::to_string).collect();
    texts.join(": ")
}

/// The validator's findings, if the error is that a policy is invalid, however it is wrapped.
pub(crate) fn diagnostics_in(error: &anyhow::Error) -> Option<&Diagnostics> {
    error.chain().find_map(as_diagnostics)
}

/// Prints an error, and gives the code that it ends with.
pub(crate) fn report(error: &anyhow::Error) -> Exit {
    report_with(error, |line| ui::to_stderr(ui::DIM, "     |", line))
}

/// As [`report`], for an error whose later lines are another program's output.
pub(crate) fn report_with_output(error: &anyhow::Error) -> Exit {
    report_with(error, |line| ui::program_output("     | ", line))
}

fn report_with(error: &anyhow::Error, print_later_line: fn(&str)) -> Exit {
    if let Some(diagnostics) = diagnostics_in(error) {
        ui::rendered_to_stderr(&diagnostics.render());
    } else {
        let text = message(error);
        let mut lines = text.lines();
        ui::to_stderr(ui::BAD, "error:", lines.next().unwrap_or_default());
        // Later lines are indented, so that none can pass for a message of its own.
        lines.for_each(print_later_line);
    }
    exit_of(error)
}

fn exit_of(error: &anyhow::Error) -> Exit {
    match error.downcast_ref::<WithExit>() {
        Some(error) => error.exit,
        None => Exit::UNREADABLE,
    }
}

/// Flushes standard output. Output that was lost turns a success into a failure.
pub(crate) fn finish(exit: Exit) -> Exit {
    let Err(error) = ui::flush() else {
        return exit;
    };
    if error.kind() != io::ErrorKind::BrokenPipe {
        let text = format!("cannot write the output: {error}");
        ui::to_stderr(ui::BAD, "error:", &text);
    }
    if exit == Exit::YES {
        Exit::UNREADABLE
    } else {
        exit
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use interlock_host::in_force::InForceError;
    use interlock_host::policy_file::{self, Disk};

    use super::*;

    fn invalid() -> Result<(), InForceError> {
        policy_file::parse(&Disk, Path::new("p.json"), "{")?;
        Ok(())
    }

    #[test]
    fn only_a_refusal_ends_with_no() {
        let refused = invalid().exit_no_if(|_| true).unwrap_err();
        assert_eq!(exit_of(&refused.context("while asking")), Exit::NO);
        let failed = invalid().exit_no_if(|_| false).unwrap_err();
        assert_eq!(exit_of(&failed), Exit::UNREADABLE);
    }

    #[test]
    fn a_wrapped_invalid_policy_keeps_its_findings_and_says_them_once() {
        let said = invalid().unwrap_err().to_string();
        let error = invalid()
            .exit_no_if(|_| true)
            .unwrap_err()
            .context("in force");
        assert_eq!(diagnostics_in(&error).unwrap().list().len(), 1);
        assert_eq!(message(&error), format!("in force: {said}"));
    }
}
