//! Programs that start the command that follows their own words: `sudo`, `env`, `xargs`, `npx` and their kind.

use interlock_ir::Hazard;

use super::launchers::joined_text;
use super::{Invocation, table};
use crate::shell::Shell;
use crate::shell::arguments::{Arguments, lists};
use crate::shell::markers::UNKNOWN;
use crate::shell::words::Field;

pub(super) fn as_other_user(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    shell.effects.hazard(Hazard::Privilege);
    match call.arguments.value("-c --command") {
        Some(script) => shell.run_script(&script.text, &[], call.input),
        None if call.name == "su" || call.arguments.operands.is_empty() => {
            shell.run_script(call.input, &[], "")
        }
        None => env(shell, call),
    }
}

pub(super) fn env(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    shell.subshell(|shell| {
        call.arguments
            .values(if call.name == "env" {
                "-C --chdir"
            } else {
                "-D"
            })
            .for_each(|folder| shell.change_directory(folder));
        let mut command = call.arguments.operands.as_slice();
        if command.first().is_some_and(|word| word.text == "-") {
            command = &command[1..];
        }
        while let Some((name, value)) = command.first().and_then(|word| word.text.split_once('=')) {
            shell
                .scope
                .variables
                .insert(name.into(), vec![value.into()]);
            command = &command[1..];
        }
        match call.arguments.value("-S --split-string") {
            Some(start) => shell.script(
                &format!("{} {}", start.text, joined_text(command)),
                call.input,
            ),
            None if command.is_empty() => UNKNOWN.into(),
            None => shell.wrap(command, call.input),
        }
    })
}

pub(super) fn xargs(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let (command, listed) = arguments.operands.split_at(
        arguments
            .operands
            .iter()
            .position(|word| word.text == ":::")
            .unwrap_or(arguments.operands.len()),
    );
    let input = if call.input.is_empty() || arguments.has("-a --arg-file") {
        UNKNOWN.to_string()
    } else {
        call.input.into()
    };
    let items: Vec<_> = if listed.is_empty() {
        input.split_whitespace().map(Field::literal).collect()
    } else {
        listed[1..].to_vec()
    };
    let slot = arguments
        .value("-I -J")
        .map(|slot| slot.text.as_str())
        .or((arguments.has("-i --replace") || call.name == "parallel").then_some("{}"));
    match slot
        .filter(|slot| !slot.is_empty() && command.iter().any(|word| word.text.contains(slot)))
    {
        _ if command.is_empty() => input,
        Some(slot) => {
            let filled = |item: &Field| {
                command
                    .iter()
                    .map(|word| Field::literal(word.text.replace(slot, &item.text)))
                    .collect::<Vec<_>>()
            };
            items
                .iter()
                .map(|item| shell.wrap(&filled(item), ""))
                .collect()
        }
        None => shell.wrap(&[command, &items].concat(), ""),
    }
}

/// `watch`, `flock` and `script` hand their words to a shell.
pub(super) fn joined(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let after_option = call
        .fields
        .iter()
        .position(|field| lists("-c -qc --command", &field.text))
        .filter(|_| call.name != "watch");
    match after_option.and_then(|at| call.fields.get(at + 1)) {
        Some(script) => shell.run_script(&script.text, &[], call.input),
        None if call.name == "watch" => {
            shell.run_script(&joined_text(&call.arguments.operands), &[], "")
        }
        None => shell.wrap(call.arguments.operands_from(1), call.input),
    }
}

/// Runs a package's program: `prisma@latest` is `prisma`.
fn run_package(shell: &mut Shell<'_, '_>, command: &[Field], input: &str) -> String {
    let Some((package, rest)) = command.split_first() else {
        return UNKNOWN.into();
    };
    let name = package
        .text
        .rsplit_once('@')
        .filter(|(name, _)| !name.is_empty())
        .map_or(&*package.text, |(name, _)| name);
    shell.wrap(
        &[
            &[Field::literal(if name == "aws-cdk" { "cdk" } else { name })],
            rest,
        ]
        .concat(),
        input,
    )
}

pub(super) fn package(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    match call.arguments.value("-c --call") {
        Some(script) => shell.run_script(&script.text, &[], call.input),
        None => run_package(shell, &call.arguments.operands, call.input),
    }
}

/// Follows a subcommand that runs another command, if this is one.
pub(super) fn run_subcommand(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> Option<String> {
    let subcommand = call
        .arguments
        .operands
        .iter()
        .map(|field| field.text.as_str())
        .find(|word| !word.starts_with('+'))
        .unwrap_or_default();
    let rest = call
        .fields
        .iter()
        .position(|field| field.text == subcommand)
        .map(|at| &call.fields[at..])?;
    let after_dashes = rest
        .iter()
        .position(|field| field.text == "--")
        .map(|at| &rest[at + 1..]);
    let as_interlock = |words: &[Field]| [&[Field::literal("interlock")], words].concat();
    let command = match (call.name, subcommand) {
        ("cargo" | "cargo-interlock", "interlock") => as_interlock(&rest[1..]),
        ("cargo-interlock", _) => as_interlock(call.fields),
        ("cargo", "run") if rest.iter().any(|field| field.text.ends_with("interlock")) => {
            as_interlock(after_dashes?)
        }
        ("cargo", "fmt") if !call.arguments.has("--check") => {
            [&[Field::literal("rustfmt")], after_dashes?].concat()
        }
        // These run a dependency's program by its bare name.
        ("pnpm" | "yarn" | "bun", _) if lists(table::DEPENDENCIES, subcommand) => rest.to_vec(),
        ("pnpm" | "yarn" | "bun", "run")
            if rest
                .get(1)
                .is_some_and(|name| lists(table::DEPENDENCIES, &name.text)) =>
        {
            rest[1..].to_vec()
        }
        _ => {
            let (.., skip) = table::RUNNERS.iter().find(|(programs, subcommands, _)| {
                lists(programs, call.name) && lists(subcommands, subcommand)
            })?;
            let takes_value = |option: &str| {
                call.arguments.value(option).is_some() || lists("-p --package", option)
            };
            let own = Arguments::parse(&rest[1..], takes_value, true);
            let has_own_words = lists(table::DASHES_BEFORE_COMMAND, call.name);
            after_dashes
                .filter(|_| has_own_words)
                .unwrap_or(own.operands_from(*skip))
                .to_vec()
        }
    };
    Some(run_package(shell, &command, call.input))
}
