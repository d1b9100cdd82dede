//! Follows a wrapper, such as `sudo`, `env`, `xargs` or `npx`, into the command that it starts.

use interlock_ir::Hazard;
use interlock_shell::wrappers::{Inner, Kind, Unwrapped, unwrap};

use super::invocation::Invocation;
use super::runners::run_package;
use crate::shell::field::Field;
use crate::shell::markers::{UNKNOWN, is_on_disk};
use crate::shell::state::Shell;

pub(super) fn follow(
    shell: &mut Shell<'_, '_>,
    call: &Invocation<'_>,
    wrapper: &Unwrapped<Field>,
) -> String {
    if wrapper.kind == Kind::OtherUser {
        shell.effects.hazard(Hazard::Privilege);
    }
    shell.read_all(&wrapper.reads);
    shell.write_all(&wrapper.writes);
    // `command cd` and `time cd` change this very shell, so a copy is made only when it is needed.
    if wrapper.dirs.is_empty() && wrapper.assignments.is_empty() {
        return start_inner(shell, call, wrapper);
    }
    shell.subshell(|shell| {
        for dir in &wrapper.dirs {
            shell.change_directory(dir);
        }
        for (name, value) in &wrapper.assignments {
            shell
                .scope
                .variables
                .insert(name.clone(), vec![value.clone()]);
        }
        start_inner(shell, call, wrapper)
    })
}

fn start_inner(
    shell: &mut Shell<'_, '_>,
    call: &Invocation<'_>,
    wrapper: &Unwrapped<Field>,
) -> String {
    match (&wrapper.inner, wrapper.kind) {
        (Inner::Script(script), _) => shell.run_script(script, &[], call.input),
        (Inner::Input, _) => shell.run_script(call.input, &[], ""),
        (Inner::Command(command), Kind::Xargs) => xargs(shell, call, command),
        (Inner::Command(command), Kind::Package) => run_package(shell, command, call.input),
        (Inner::Command(command), _) if call.name == "env" => env(shell, call, command),
        (Inner::Command(command), _) => shell.start_nested(command, call.input),
        (Inner::Nothing, Kind::Xargs) => xargs_input(call),
        // `command -v NAME` prints the program's path.
        (Inner::Nothing, _) if call.name == "command" => format!("{}\n", call.arguments.operand(0)),
        (Inner::Nothing, _) if call.name == "exec" => String::new(),
        (Inner::Nothing, _) => UNKNOWN.into(),
    }
}

/// In `env $(cat settings) PROGRAM`, the file is taken to hold assignments, and the rest is followed.
fn env(shell: &mut Shell<'_, '_>, call: &Invocation<'_>, command: &[Field]) -> String {
    let from_files = command
        .iter()
        .take_while(|word| is_on_disk(&word.text))
        .count();
    let rest = [&[Field::literal("env")], &command[from_files..]].concat();
    match unwrap(&rest) {
        Some(rest) if from_files > 0 => shell.nested(|shell| follow(shell, call, &rest)),
        _ => shell.subshell(|shell| shell.start_nested(command, call.input)),
    }
}

fn xargs_input(call: &Invocation<'_>) -> String {
    if call.input.is_empty() || call.arguments.has("-a --arg-file") {
        UNKNOWN.into()
    } else {
        call.input.into()
    }
}

fn xargs(shell: &mut Shell<'_, '_>, call: &Invocation<'_>, words: &[Field]) -> String {
    let input = xargs_input(call);
    // GNU parallel takes its items after `:::`.
    let (command, items) = match words.iter().position(|word| word.text == ":::") {
        Some(at) => (&words[..at], words[at + 1..].to_vec()),
        None => (
            words,
            input.split_whitespace().map(Field::literal).collect(),
        ),
    };
    if command.is_empty() {
        return input;
    }
    let placeholder = match call.arguments.value("-I -J") {
        Some(given) => given.text.as_str(),
        None if call.arguments.has("-i --replace") || call.name == "parallel" => "{}",
        None => "",
    };
    if placeholder.is_empty() || !command.iter().any(|word| word.text.contains(placeholder)) {
        return shell.start_nested(&[command, &items].concat(), "");
    }
    let mut output = String::new();
    for item in &items {
        let filled: Vec<_> = command
            .iter()
            .map(|word| word.filled(placeholder, &item.text))
            .collect();
        output += &shell.start_nested(&filled, "");
    }
    output
}
