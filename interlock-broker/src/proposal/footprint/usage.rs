//! What one command does with its arguments.

use super::value::Value;

/// Why a command's words do not show what it runs.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotUnderstood {
    /// Some of its text is no shell syntax, or it is too long or too deep.
    #[error("cannot be read whole as a shell command")]
    Syntax,
    /// A program, a script or a folder is known only once the command runs.
    #[error("works out what to run as it goes, so the agent might rewrite that")]
    Computed,
    /// This program has an option that might take a value or load code.
    #[error("gives `{0}` an option that Interlock does not know")]
    Option(String),
    /// It uses this construct.
    #[error("uses {0}, which Interlock does not follow")]
    Construct(String),
}

/// One thing that a command does.
pub(super) enum Use {
    /// It runs this file, or obeys what this folder holds.
    Runs(Value),
    /// It is given this word, and may run it if that names a script.
    MayRun(String),
    /// It starts this command.
    Starts(Vec<Value>),
    /// It has a shell run this script.
    Script(String),
    /// It changes to this folder for the uses that follow.
    Enters(Value),
    /// It sets this variable.
    Sets(String, Value),
    /// It may take variables away from what it starts.
    DropsVariables,
    /// It is a Python that imports from the folder of this script, or else from the current one.
    Imports { script: Option<Value> },
}

impl Value {
    /// Its text, where the command cannot be judged without that.
    pub(super) fn require(&self) -> Result<&str, NotUnderstood> {
        self.known().ok_or(NotUnderstood::Computed)
    }
}
