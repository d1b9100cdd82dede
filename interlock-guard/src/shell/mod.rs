//! Follows a shell command far enough to see what it would do. Nothing is ever run.
//!
//! `walk` goes through the syntax tree, `words` expands each word, `programs` knows what each
//! program does with its arguments, and `operands` turns an argument into effects on paths. Each
//! step gives the text that it would print, with `markers` for what cannot be known.

mod absence;
mod braces;
mod exposures;
mod field;
mod find;
mod find_expression;
mod globs;
mod held_reads;
mod key_filters;
mod key_patterns;
mod listing;
mod markers;
mod operands;
mod powershell;
mod programs;
mod read_only;
mod state;
mod tracer;
mod walk;
mod words;

use std::path::PathBuf;

use interlock_shell::bash;

pub(crate) use self::globs::{add_search_glob, by_file_type, split_glob};
pub use self::programs::has_subcommands;
use self::state::Shell;
use crate::effects::{Effects, Exposure, SecretFinder};

/// Adds the effects of a Bash script that starts in this folder.
pub(crate) fn lower(effects: &mut Effects<'_>, dir: PathBuf, script: &str) {
    let mut shell = Shell::new(effects, dir);
    let node = shell.parse(script, bash::parse);
    if !node.as_ref().is_some_and(read_only::only_reads) {
        shell.effects.note_unpredictable();
    }
    if let Some(node) = node {
        shell.subshell(|shell| shell.nested(|shell| shell.run(&node, "")));
    }
}

/// Adds the effects of a PowerShell script that starts in this folder.
pub(crate) fn lower_powershell(effects: &mut Effects<'_>, dir: PathBuf, script: &str) {
    effects.note_unpredictable();
    Shell::new(effects, dir).powershell(script);
}

/// The secrets that a Bash script would plainly print.
pub(crate) fn bash_exposures(
    effects: &mut Effects<'_>,
    dir: PathBuf,
    script: &str,
    find: SecretFinder<'_>,
) -> Vec<Exposure> {
    exposures::trace(effects, dir, find, |shell| {
        shell.subshell(|shell| shell.script(script, ""));
    })
}

/// The secrets that a PowerShell script would plainly print.
pub(crate) fn powershell_exposures(
    effects: &mut Effects<'_>,
    dir: PathBuf,
    script: &str,
    find: SecretFinder<'_>,
) -> Vec<Exposure> {
    exposures::trace(effects, dir, find, |shell| shell.powershell(script))
}
