//! Starting a program: find its row, sort its arguments, and note what it would do.

use std::path::Path;

use interlock_ir::{Hazard, Uri};
use interlock_shell::getopt::lists;
use interlock_shell::program_name;
use interlock_shell::wrappers::unwrap;

use super::invocation::Invocation;
use super::launchers::Launch;
use super::table::{self, Program, Role};
use super::{
    databases, files, formatters, hazards, opaque, printers, runners, text, tokens, wrappers,
};
use crate::effects::Certainty;
use crate::shell::field::Field;
use crate::shell::follower::Shell;
use crate::shell::text::{GAP, Gap, Text};

/// A longer word is more likely the user's data than a subcommand, and so is not recorded.
const MAX_SUBCOMMAND_BYTES: usize = 24;

/// `python3.12`, `mkfs.ext4` and `git.exe` go by the names in the table.
fn family(name: &str) -> &str {
    let mut bare_names = [".exe", ".cmd", ".bat"]
        .into_iter()
        .filter_map(|end| name.strip_suffix(end));
    let name = bare_names.next().unwrap_or(name);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match name {
        _ if name.starts_with("mkfs.") => "mkfs",
        _ if lists("python pypy pip php perl ruby", unversioned) => unversioned,
        _ => name,
    }
}

fn looks_like_subcommand(word: &str) -> bool {
    word.len() <= MAX_SUBCOMMAND_BYTES
        && word.starts_with(|c: char| c.is_ascii_lowercase())
        && word
            .chars()
            .all(|c| c.is_ascii_lowercase() || "-_:".contains(c))
}

/// `git -C x push` is judged as `git push`, and also as it was written. Each form comes with how
/// many of its words are names that hold nothing of the user's.
fn forms<'w>(
    name: &'w str,
    arguments: &[&'w str],
    program: &Program,
    subcommand: &str,
) -> Vec<(Vec<&'w str>, usize)> {
    let from = |at: usize| [&[name], &arguments[at..]].concat();
    match arguments.iter().position(|word| *word == subcommand) {
        Some(at) if program.has_subcommands && looks_like_subcommand(subcommand) => {
            let as_written = (at > 0).then(|| (from(0), 1));
            [(from(at), 2)].into_iter().chain(as_written).collect()
        }
        _ => vec![(from(0), 1)],
    }
}

/// The URIs under which a program with its arguments is judged, each with the part that may be recorded.
pub fn command_forms(words: &[&str]) -> Vec<(Uri, Uri)> {
    let Some((name, arguments)) = words.split_first() else {
        return Vec::new();
    };
    let program = table::find(family(name));
    let mut subcommand = String::new();
    if program.has_subcommands {
        let fields: Vec<_> = arguments.iter().map(|word| Field::literal(*word)).collect();
        subcommand = program.parse(&fields).operand(0).into();
    }
    let as_uris =
        |(words, known): (Vec<&str>, usize)| (Uri::command(&words), Uri::command(&words[..known]));
    forms(name, arguments, program, &subcommand)
        .into_iter()
        .map(as_uris)
        .collect()
}

impl Shell<'_, '_> {
    /// Follows a command that is no function.
    pub(in crate::shell) fn start(&mut self, fields: &[Field], input: &Text) -> Text {
        let Some((first, rest)) = fields.split_first() else {
            return Text::default();
        };
        if !self.spend(1) {
            return Text::unknown();
        }
        // A program may be named by a glob.
        let path = self.matches(first).swap_remove(0);
        let written_name = program_name(&path);
        if path.part(written_name).holds(&Gap::Download) {
            self.effects.hazard(Hazard::FetchAndExecute);
            return Text::unknown();
        }
        if written_name.contains(GAP) {
            self.note_unreadable();
            return Text::unknown();
        }
        let name = family(written_name);
        let program = table::find(name);
        let wrapper = unwrap(&[&[Field::literal(name)], rest].concat());
        let arguments = match &wrapper {
            Some(wrapper) => wrapper.arguments.clone(),
            None => program.parse(rest),
        };
        let call = Invocation {
            name,
            fields: rest,
            arguments,
            input,
        };

        self.note_execution(written_name, program, &call);
        if let Some(cwd) = self.cwd().map(Path::to_owned) {
            self.effects.note_working_dir(&cwd);
        }
        if path.contains('/') {
            self.perhaps(|shell| {
                shell.run_file(&Field::literal(path.clone()), Launch::NewShell(rest), input)
            });
        }
        hazards::note(self.effects, &call);
        self.read_all(call.arguments.values(program.reads));
        self.write_all(call.arguments.values(program.writes));
        databases::note_subcommand(self, &call);
        formatters::note_rewrites(self, &call);
        let token = tokens::printed(&call);
        self.has_token |= token.is_some();
        tokens::note_use(self, &call, wrapper.as_ref());

        let mut output = match &wrapper {
            Some(wrapper) => wrappers::follow(self, &call, wrapper),
            None => self.follow_role(program.role, &call),
        };
        if let Some(token) = token {
            output = Text::from(token) + "\n";
        }
        output += &printers::trace(self, &call, wrapper.as_ref());
        if !self.is_captured {
            self.show(&output);
            self.reveal(&output);
        }
        output
    }

    /// Follows a command that another one starts.
    pub(in crate::shell) fn start_nested(&mut self, command: &[Field], input: &Text) -> Text {
        self.nested(|shell| shell.start(command, input))
            .unwrap_or_else(Text::unknown)
    }

    fn note_execution(&mut self, name: &str, program: &Program, call: &Invocation<'_>) {
        let mut certainty = match table::is_builtin(call.name) {
            true => Certainty::Maybe,
            false => Certainty::Sure,
        };
        let texts: Vec<_> = call
            .fields
            .iter()
            .map(|field| field.text.as_str())
            .collect();
        for (words, known) in forms(name, &texts, program, call.arguments.operand(0)) {
            self.effects.execute(&words, known, certainty);
            certainty = Certainty::Maybe;
        }
    }

    fn follow_role(&mut self, role: Role, call: &Invocation<'_>) -> Text {
        match role {
            Role::Special(handler) => handler(self, call),
            Role::Opaque => match runners::inner_command(call) {
                Some(command) => self.perhaps(|shell| {
                    shell.subshell(|shell| runners::run_package(shell, &command, call.input))
                }),
                None => opaque::follow(self, call),
            },
            Role::Data => call.unknown_output(),
            Role::Glance => files::list(self, call),
            Role::Read => text::filter(self, call, &call.arguments.operands),
            Role::Write(skip) => {
                self.write_all(call.arguments.operands_from(skip));
                call.unknown_output()
            }
        }
    }
}
