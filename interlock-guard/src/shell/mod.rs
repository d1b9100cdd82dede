//! Follows a shell command far enough to see what it would do. Nothing is ever run.
//!
//! `walk` and `powershell` go through a syntax tree, and `flow` carries one `state` along every path
//! through it. `words` expands each word to `text`, whose typed gaps stand for what cannot be known.
//! `programs` knows what each program does with its arguments, and `operands` turns an argument into
//! effects on paths.

mod braces;
mod choices;
mod commands;
mod exposures;
mod field;
mod find;
mod find_expression;
mod flow;
mod follower;
mod globs;
mod held_reads;
mod key_filters;
mod key_patterns;
mod listing;
mod operands;
mod pathnames;
mod powershell;
mod programs;
mod read_only;
mod redirects;
mod script;
mod state;
mod text;
mod tracer;
mod variables;
mod walk;
mod words;

use std::path::PathBuf;

use interlock_agents::Grammar;
use interlock_shell::bash;

use self::follower::Shell;
pub(crate) use self::globs::{add_search_glob, by_file_type, split_glob};
pub use self::programs::{command_forms, has_subcommands};
use self::text::Text;
use self::tracer::Tracer;
use crate::effects::{Effects, Exposure, SecretFinder};

/// Adds the effects of a script that starts in this folder.
pub(crate) fn lower(effects: &mut Effects<'_>, dir: PathBuf, script: &str, grammar: Grammar) {
    Shell::new(effects, script, Some(dir)).follow_call(script, grammar);
}

/// Adds the effects of a script that runs on a server.
pub(crate) fn lower_on_server(effects: &mut Effects<'_>, script: &str, grammar: Grammar) {
    programs::on_server(&mut Shell::new(effects, script, None), |remote| {
        remote.follow_call(script, grammar);
        Text::default()
    });
}

/// The secrets that a script would plainly print. Of its other effects, only a limit is noted.
pub(crate) fn exposures(
    effects: &mut Effects<'_>,
    dir: PathBuf,
    script: &str,
    grammar: Grammar,
    find: SecretFinder<'_>,
) -> Vec<Exposure> {
    let mut unused = Effects::new(effects.site, effects.gate());
    let mut shell = Shell::new(&mut unused, script, Some(dir));
    shell.tracer = Some(Tracer::new(find));
    shell.follow_call(script, grammar);
    if shell.has_reached_limit {
        effects.hazard(interlock_ir::Hazard::UnreadableCommand);
    }
    shell.tracer.map_or_else(Vec::new, |tracer| tracer.shown)
}

impl Shell<'_, '_> {
    fn follow_call(&mut self, script: &str, grammar: Grammar) {
        let (script, input) = (Text::from(script), Text::default());
        if grammar == Grammar::PowerShell {
            self.effects.note_unpredictable();
            self.subshell(|shell| shell.powershell(&script));
            return;
        }
        let node = self.parse(&script, bash::parse);
        if !node.as_ref().is_some_and(read_only::only_reads) {
            self.effects.note_unpredictable();
        }
        if let Some(node) = node {
            self.in_subshell(|shell| shell.run(&node, &input));
        }
    }
}
