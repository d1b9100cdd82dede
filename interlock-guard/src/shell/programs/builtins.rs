//! The shell's own commands, and the small programs whose output is a name.

use std::path::Path;

use super::Invocation;
use crate::shell::Shell;
use crate::shell::markers::UNKNOWN;
use crate::shell::words::{Field, MOST_FIELDS, unescape_c};

pub(super) fn change_directory(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    match (call.name, call.arguments.operands.first()) {
        ("popd", _) => {
            shell.scope.cwd = shell.scope.pushed.pop().unwrap_or(shell.scope.cwd.clone())
        }
        (_, Some(target)) if target.text.is_empty() => {}
        (name, target) => {
            shell
                .scope
                .pushed
                .extend((name == "pushd").then(|| shell.scope.cwd.clone()));
            let variable = |name| Field::literal(shell.first_value(name));
            let target = target.map_or_else(
                || variable("HOME"),
                |target| {
                    if target.text == "-" {
                        variable("OLDPWD")
                    } else {
                        target.clone()
                    }
                },
            );
            shell.change_directory(&target);
        }
    }
    String::new()
}

pub(super) fn print(_: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let mut words = call
        .arguments
        .operands
        .iter()
        .map(|field| field.text.as_str());
    if call.name == "echo" {
        let line = words.collect::<Vec<_>>().join(" ") + "\n";
        return if call.arguments.has("-e") {
            unescape_c(&line)
        } else {
            line
        };
    }
    let format = unescape_c(words.next().unwrap_or_default());
    let (mut words, mut printed) = (words.peekable(), String::new());
    // The format is used again until the words run out.
    while printed.len() < 1 << 20 {
        let mut pieces = format.split('%');
        printed += pieces.next().unwrap_or_default();
        for piece in pieces {
            printed += words.next().unwrap_or_default();
            printed += piece
                .split_once(|c: char| c.is_ascii_alphabetic())
                .map_or("", |(_, rest)| rest);
        }
        if words.peek().is_none() || !format.contains('%') {
            break;
        }
    }
    printed
}

pub(super) fn working_directory(shell: &mut Shell<'_, '_>, _: &Invocation<'_>) -> String {
    shell.first_value("PWD") + "\n"
}

/// One name takes a whole line, which may be any line of the input.
pub(super) fn read(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let lines: Vec<String> = call
        .input
        .lines()
        .take(MOST_FIELDS + 1)
        .map(String::from)
        .collect();
    let is_followed =
        call.arguments.operands.len() == 1 && (1..=MOST_FIELDS).contains(&lines.len());
    let values = if is_followed {
        lines
    } else {
        vec![call.opaque()]
    };
    if !is_followed {
        shell.reveal(call.input);
    }
    for name in &call.arguments.operands {
        shell
            .scope
            .variables
            .insert(name.text.clone(), values.clone());
    }
    String::new()
}

pub(super) fn set(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let (scope, words) = (
        &mut shell.scope,
        call.arguments
            .operands
            .iter()
            .map(|field| field.text.clone()),
    );
    match call.name {
        "unset" => words.for_each(|name| drop(scope.variables.insert(name, vec![String::new()]))),
        "shift" => scope
            .arguments
            .iter_mut()
            .filter(|arguments| arguments.len() > 1)
            .for_each(|arguments| drop(arguments.remove(1))),
        _ if call.arguments.separator.is_some() => {
            scope.arguments = Some(["sh".into()].into_iter().chain(words).collect())
        }
        _ => {
            scope.exits_on_error |= call.arguments.has("-e");
            shell.is_traced |= call.arguments.fits("-x|-o=xtrace");
        }
    }
    String::new()
}

/// An alias is followed as a function that ends with its arguments.
pub(super) fn alias(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    for (name, text) in call
        .arguments
        .operands
        .iter()
        .filter_map(|field| field.text.split_once('='))
    {
        if let Some((body, _)) = crate::shell::syntax::parse(&format!("command {text} \"$@\""))
            .filter(|_| shell.spend(16))
        {
            shell.scope.functions.insert(name.into(), body.into());
        }
    }
    String::new()
}

pub(super) fn name(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let operand = call.arguments.operand(0);
    let path = Path::new(operand);
    let text = |path: Option<&Path>| path.map(|path| path.to_string_lossy().into_owned());
    let printed = match call.name {
        "date" | "uuidgen" => Some("1".into()),
        "whoami" => shell.variable("USER").pop(),
        "which" => Some(operand.into()),
        _ if !call.arguments.operands.iter().all(Field::is_known) => None,
        "basename" => text(path.file_name().map(Path::new)).map(|name| {
            name.strip_suffix(call.arguments.operand(1))
                .unwrap_or(&name)
                .into()
        }),
        "dirname" => text(path.parent()).map(|folder| {
            if folder.is_empty() {
                ".".into()
            } else {
                folder
            }
        }),
        "realpath" => text(shell.locate(operand).as_deref()),
        _ => temporary_name(shell, call),
    };
    printed.unwrap_or(UNKNOWN.into()) + "\n"
}

fn temporary_name(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> Option<String> {
    // `-d` is listed as taking a value, for `date`.
    let given = call
        .fields
        .iter()
        .map(|field| field.text.as_str())
        .find(|word| word.contains("XXX"));
    let in_temporary = given.is_none()
        || call
            .fields
            .iter()
            .any(|field| matches!(field.text.as_str(), "-t" | "-dt" | "--tmpdir"));
    let folder = match call
        .fields
        .iter()
        .position(|field| field.text == "-p")
        .and_then(|at| call.fields.get(at + 1))
    {
        Some(folder) => shell.locate(&folder.text)?,
        None if in_temporary => std::env::temp_dir(),
        None => shell.scope.cwd.clone()?,
    };
    let path = folder.join(format!(
        "{}.{}",
        given.unwrap_or("tmp.XXXXXX"),
        shell.made.len()
    ));
    shell.make_folder(&path);
    Some(path.to_string_lossy().into())
}
