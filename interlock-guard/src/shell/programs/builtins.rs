//! The shell's own commands, and the small programs whose output is a name.

use std::path::Path;

use interlock_shell::getopt::{joined, lists};
use interlock_shell::{bash, unescape_c};

use super::invocation::Invocation;
use crate::shell::field::{Field, after};
use crate::shell::markers::UNKNOWN;
use crate::shell::state::Shell;

pub(super) fn change_directory(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if call.name == "popd" {
        if let Some(earlier) = shell.scope.pushed.pop() {
            shell.scope.cwd = earlier;
        }
        return String::new();
    }
    let target = match call.arguments.operands.first() {
        None => Field::literal(shell.first_value("HOME")),
        Some(target) if target.text == "-" => Field::literal(shell.first_value("OLDPWD")),
        Some(target) if target.text.is_empty() => return String::new(),
        Some(target) => target.clone(),
    };
    if call.name == "pushd" {
        shell.scope.pushed.push(shell.scope.cwd.clone());
    }
    shell.change_directory(&target);
    String::new()
}

pub(super) fn echo(_: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let line = joined(&call.arguments.operands) + "\n";
    if call.arguments.has("-e") {
        unescape_c(&line)
    } else {
        line
    }
}

pub(super) fn printf(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let format = unescape_c(call.arguments.operand(0));
    let Some((start, conversions)) = format.split_once('%') else {
        return format;
    };
    let mut words = call.arguments.operands_from(1);
    let mut printed = String::new();
    // The format is used again until the words run out.
    while shell.spend(format.len() / 16) {
        printed += start;
        for conversion in conversions.split('%') {
            if let Some(word) = words.split_off_first() {
                printed += &word.text;
            }
            if let Some((_, text)) = conversion.split_once(|c: char| c.is_ascii_alphabetic()) {
                printed += text;
            }
        }
        if words.is_empty() {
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
    let names = &call.arguments.operands;
    let mut values: Vec<String> = call.input.lines().map(String::from).collect();
    if names.len() != 1 || values.is_empty() || !shell.spend(values.len() / 8) {
        // A token is lost from sight in a value that is not followed, so it counts as shown.
        shell.reveal(call.input);
        values = vec![call.unknown_output()];
    }
    for name in names {
        shell
            .scope
            .variables
            .insert(name.text.clone(), values.clone());
    }
    String::new()
}

pub(super) fn set(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if call.arguments.separator.is_some() {
        let words = call
            .arguments
            .operands
            .iter()
            .map(|field| field.text.clone());
        shell.scope.arguments = Some(["sh".into()].into_iter().chain(words).collect());
    } else {
        shell.scope.exits_on_error |= call.arguments.has("-e");
        shell.is_traced |= call.fits("-x|-o=xtrace");
    }
    String::new()
}

pub(super) fn unset(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    for name in &call.arguments.operands {
        shell
            .scope
            .variables
            .insert(name.text.clone(), vec![String::new()]);
    }
    String::new()
}

pub(super) fn shift(shell: &mut Shell<'_, '_>, _: &Invocation<'_>) -> String {
    if let Some(arguments) = &mut shell.scope.arguments
        && arguments.len() > 1
    {
        arguments.remove(1);
    }
    String::new()
}

/// An alias is followed as a function that ends with its arguments.
pub(super) fn alias(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    for definition in &call.arguments.operands {
        if let Some((name, text)) = definition.text.split_once('=')
            && let Some(body) = shell.parse(&format!("command {text} \"$@\""), bash::parse)
        {
            shell.scope.functions.insert(name.into(), body.into());
        }
    }
    String::new()
}

pub(super) fn name(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    printed_name(shell, call).unwrap_or(UNKNOWN.into()) + "\n"
}

fn printed_name(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> Option<String> {
    let operand = call.arguments.operand(0);
    Some(match call.name {
        // Such text goes into the names of new files, where any value serves.
        "date" | "uuidgen" => "1".into(),
        "whoami" => shell.first_value("USER"),
        "which" => operand.into(),
        _ if !call.arguments.operands.iter().all(Field::is_known) => return None,
        "basename" => {
            let name = Path::new(operand).file_name()?.to_string_lossy();
            name.strip_suffix(call.arguments.operand(1))
                .unwrap_or(&name)
                .into()
        }
        "dirname" => match Path::new(operand).parent()?.to_string_lossy() {
            dir if dir.is_empty() => ".".into(),
            dir => dir.into(),
        },
        "realpath" => shell.locate(operand)?.to_string_lossy().into(),
        _ => temporary_name(shell, call)?,
    })
}

/// The path that `mktemp` would print. It reads the words itself, since its row is shared with
/// `date`, whose `-d` takes a value.
fn temporary_name(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> Option<String> {
    let template = call.fields.iter().find(|word| word.text.contains("XXX"));
    let is_in_temporary_dir = template.is_none()
        || call
            .fields
            .iter()
            .any(|word| lists("-t -dt --tmpdir", &word.text));
    let dir = match after(call.fields, "-p") {
        Some([dir, ..]) => shell.locate(&dir.text)?,
        _ if is_in_temporary_dir => std::env::temp_dir(),
        _ => shell.scope.cwd.clone()?,
    };
    let name = template.map_or("tmp.XXXXXX", |word| &word.text);
    let path = dir.join(format!("{name}.{}", shell.made.len()));
    shell.make_dir(&path);
    Some(path.to_string_lossy().into())
}
