//! Where an agent lets a filter stand between its commands and the model.

use serde_json::Value;

/// The settings through which an agent starts its commands behind a filter.
#[derive(Debug)]
pub struct FilterSlot {
    pub(crate) user_file: &'static str,
    pub(crate) managed_file: &'static str,
    /// The keys that lead to the table of variables in those files.
    pub table: &'static [&'static str],
    /// Which variables.
    pub route: FilterRoute,
    /// The setting among these, if any, that keeps this variable from a command although it is set.
    pub dropped_by: fn(&Value, &str) -> Option<&'static str>,
}

/// How a command comes to run behind the filter.
#[derive(Debug)]
pub enum FilterRoute {
    /// The agent hands each script to a program, as its last argument.
    Prefix(ShellPrefix),
    /// The agent gives its shell variables, and bash and zsh read the start-up file that one names.
    StartupFiles,
}

/// A program that an agent hands its scripts to. The agent names its shell in `SHELL`.
#[derive(Debug)]
pub struct ShellPrefix {
    /// The variable that names the program.
    pub variable: &'static str,
    /// Whether this script, in this process's environment, is a command whose output the model
    /// reads. The others are hooks and servers, which the agent would give to `/bin/sh`.
    pub is_command: fn(&str) -> bool,
    /// A value of the variable, as its program and the shell text that follows that.
    pub split: fn(&str) -> (&str, &str),
}

impl FilterSlot {
    /// What these settings set a variable to.
    pub fn value<'s>(&self, settings: &'s Value, variable: &str) -> Option<&'s Value> {
        let table = self.table.iter().fold(settings, |outer, key| &outer[key]);
        table.get(variable)
    }
}
