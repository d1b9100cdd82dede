//! Starting a program: find its row, sort its arguments, and note what it would do.

mod archives;
mod builtins;
mod databases;
mod files;
mod find;
mod formatters;
mod git;
mod hazards;
mod inline_code;
mod launchers;
mod network;
mod patches;
mod remote;
mod search;
mod table;
mod text;
mod tokens;
mod wrappers;

use interlock_ir::Hazard;

pub(super) use self::find::Find;
pub(super) use self::git::GitState;
pub(crate) use self::search::{add_search_glob, by_file_type, split_glob};
pub(crate) use self::table::has_subcommands;
use self::table::{Program, Role};
use super::Shell;
use super::arguments::{Arguments, lists};
use super::markers::{DOWNLOAD, ON_DISK, UNKNOWN, is_marker};
use super::words::Field;
use crate::lower::Certainty;

/// One start of a program.
pub(super) struct Invocation<'a> {
    /// Without its folder or version.
    name: &'a str,
    /// All that follows the name.
    fields: &'a [Field],
    arguments: Arguments,
    /// What it would read from standard input.
    input: &'a str,
}

/// Notes a program's effects, and gives what it would print.
type Handler = fn(&mut Shell<'_, '_>, &Invocation<'_>) -> String;

impl Invocation<'_> {
    /// Whether it is one of these programs, [fits](Arguments::fits) the shape, and has none of the harmless words.
    fn is(&self, programs: &str, shape: &str, harmless: &str) -> bool {
        lists(programs, self.name) && self.arguments.fits(shape) && !self.is_harmless(harmless)
    }

    fn is_harmless(&self, words: &str) -> bool {
        let arguments = &self.arguments;
        arguments.has(words)
            || arguments
                .operands
                .iter()
                .any(|operand| lists(words, &operand.text))
            || arguments.has("--help -help --version")
            || arguments.has("-h") && arguments.value("-h").is_none()
    }

    /// Output that cannot be known. What is made from a download is still one.
    fn opaque(&self) -> String {
        if self.input.contains(DOWNLOAD) {
            DOWNLOAD.into()
        } else {
            UNKNOWN.into()
        }
    }
}

/// `python3.12`, `mkfs.ext4` and `git.exe` go by the names in the table.
fn family(name: &str) -> &str {
    let name = name.strip_suffix(".exe").unwrap_or(name);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match name {
        _ if name.starts_with("mkfs.") => "mkfs",
        _ if lists("python pypy pip php perl ruby", unversioned) => unversioned,
        _ => name,
    }
}

impl Shell<'_, '_> {
    /// Follows a command that is no function.
    pub(super) fn start(&mut self, fields: &[Field], input: &str) -> String {
        let Some((first, rest)) = fields.split_first().filter(|_| self.spend(1)) else {
            return String::new();
        };
        // A program may be named by a glob.
        let path = if first.glob.is_some() {
            self.matches(first).swap_remove(0)
        } else {
            first.text.clone()
        };
        let written_name = path.rsplit('/').next().unwrap_or_default();
        if written_name.contains(is_marker) {
            if written_name.contains(DOWNLOAD) {
                self.effects.hazard(Hazard::FetchAndExecute);
            } else if !written_name.starts_with(ON_DISK) {
                self.give_up();
            }
            return UNKNOWN.into();
        }
        let name = family(written_name);
        let builtin = table::BUILTINS.iter().find(|row| lists(row.names, name));
        let program = builtin
            .or_else(|| table::PROGRAMS.iter().find(|row| lists(row.names, name)))
            .unwrap_or(&table::UNKNOWN);
        let takes_value = |option: &str| {
            [program.valued, program.reads, program.writes]
                .iter()
                .any(|options| lists(options, option))
        };
        let call = Invocation {
            name,
            fields: rest,
            arguments: Arguments::parse(rest, takes_value, program.stops),
            input,
        };

        self.note_execution(
            written_name,
            program,
            &call,
            if builtin.is_some() {
                Certainty::Maybe
            } else {
                Certainty::Sure
            },
        );
        if path.contains('/') {
            self.run_file(&Field::literal(path.as_str()), rest, input, true);
        }
        hazards::of(&call).for_each(|hazard| self.effects.hazard(hazard));
        self.read_all(call.arguments.values(program.reads));
        self.write_all(call.arguments.values(program.writes));
        databases::note_subcommand(self, &call);
        formatters::note_rewrites(self, &call);
        let token = tokens::printed(&call);
        self.has_token |= token.is_some();
        if self.has_token {
            self.note_token_use(program.role, &call);
        }
        let output = self.follow_role(program.role, &call);
        let output = token.map_or(output, |token| format!("{token}\n"));
        if !self.is_captured {
            self.reveal(&output);
        }
        output
    }

    /// `git -C x push` is judged as `git push`, and as it was written.
    fn note_execution(
        &mut self,
        name: &str,
        program: &Program,
        call: &Invocation<'_>,
        certainty: Certainty,
    ) {
        let words: Vec<_> = [name]
            .into_iter()
            .chain(call.fields.iter().map(|field| field.text.as_str()))
            .collect();
        let subcommand = call.arguments.operand(0);
        let is_name = subcommand.len() <= 24
            && subcommand.starts_with(|c: char| c.is_ascii_lowercase())
            && subcommand
                .chars()
                .all(|c| c.is_ascii_lowercase() || "-_:".contains(c));
        match words
            .iter()
            .skip(1)
            .position(|word| *word == subcommand)
            .filter(|_| program.has_subcommands && is_name)
        {
            Some(at) => {
                self.effects
                    .execute(&[&[name], &words[at + 1..]].concat(), 2, certainty);
                if at > 0 {
                    self.effects.execute(&words, 1, Certainty::Maybe);
                }
            }
            None => self.effects.execute(&words, 1, certainty),
        }
    }

    fn follow_role(&mut self, role: Role, call: &Invocation<'_>) -> String {
        let arguments = &call.arguments;
        match role {
            Role::Special(handler) => return handler(self, call),
            Role::Wrap(skip) => return self.wrap(arguments.operands_from(skip), call.input),
            Role::Opaque => {
                return wrappers::run_subcommand(self, call).unwrap_or_else(|| self.opaque(call));
            }
            Role::Data => {}
            Role::Glance => return files::list(self, call),
            Role::Read(skip) => return text::filter(self, call, arguments.operands_from(skip)),
            Role::Write(skip) => self.write_all(arguments.operands_from(skip)),
        }
        call.opaque()
    }

    fn wrap(&mut self, command: &[Field], input: &str) -> String {
        self.nested(|shell| shell.start(command, input))
    }

    /// A program of which nothing is known but its words.
    fn opaque(&mut self, call: &Invocation<'_>) -> String {
        // It asks the policy about a path, and opens none.
        if call.is("interlock", "why", "--policy") {
            return UNKNOWN.into();
        }
        let is_text = |option: &str| {
            lists(table::UNKNOWN.valued, option)
                || lists(
                    "-m -t -b -S -k --search --notes --comment --kubeconfig --key",
                    option,
                )
        };
        let values = call
            .arguments
            .options
            .iter()
            .filter(|(name, _)| !is_text(name))
            .filter_map(|(_, value)| value.as_ref());
        for field in call.arguments.operands.iter().chain(values) {
            self.effects.note_console_call(&field.text, false);
            self.maybe_read(field);
        }
        // These print lines for a shell to evaluate, which set variables and nothing more.
        let sets_up_shell = lists("ssh-agent dircolors", call.name)
            || call.arguments.operands.iter().take(3).any(|word| {
                lists("init env shellenv hook completion completions activate export docker-env shell.bash", &word.text)
            });
        if sets_up_shell && !call.input.contains(DOWNLOAD) {
            ON_DISK.into()
        } else {
            call.opaque()
        }
    }
}
