//! Programs that run what they are given: shells and interpreters.

use std::path::Path;

use interlock_ir::Hazard;

use super::{Invocation, inline_code};
use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::markers::{DOWNLOAD, ON_DISK, UNKNOWN};
use crate::shell::words::Field;

pub(super) fn joined_text(fields: &[Field]) -> String {
    fields
        .iter()
        .map(|field| field.text.as_str())
        .collect::<Vec<_>>()
        .join(" ")
}

impl Shell<'_, '_> {
    /// Runs a script file. Only one that the call itself wrote can be followed.
    pub(super) fn run_file(
        &mut self,
        file: &Field,
        arguments: &[Field],
        input: &str,
        has_own_shell: bool,
    ) -> String {
        self.maybe_read(file);
        let text = self.locate(&file.text).map_or(ON_DISK.into(), |path| {
            if path == Path::new("/dev/stdin") {
                input.into()
            } else {
                self.content(&path)
            }
        });
        let is_other_language = text
            .lines()
            .next()
            .is_some_and(|line| line.starts_with("#!") && !line.contains("sh"));
        // What a compiler or a template made is as opaque as any program on disk.
        let is_built = text.trim() == UNKNOWN.to_string() && !file.text.starts_with("/dev/");
        if text.starts_with(ON_DISK) || is_built {
            UNKNOWN.into()
        } else if is_other_language {
            self.run_code(&text)
        } else if has_own_shell {
            self.run_script(
                &text,
                &[std::slice::from_ref(file), arguments].concat(),
                input,
            )
        } else {
            self.script(&text, input)
        }
    }

    pub(super) fn run_script(&mut self, text: &str, arguments: &[Field], input: &str) -> String {
        self.subshell(|shell| {
            shell.scope.arguments = Some(
                arguments
                    .iter()
                    .flat_map(|field| shell.matches(field))
                    .collect(),
            );
            shell.scope.functions.clear();
            shell.script(text, input)
        })
    }

    fn run_code(&mut self, code: &str) -> String {
        if code.trim_start().starts_with(DOWNLOAD) {
            self.effects.hazard(Hazard::FetchAndExecute);
        }
        inline_code::scan(self, code);
        UNKNOWN.into()
    }
}

pub(super) fn shell(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    shell.is_traced |= arguments.has("-x");
    match arguments.operands.split_first() {
        _ if arguments.has("-n --version") => UNKNOWN.into(),
        Some((script, rest)) if arguments.has("-c") => {
            shell.run_script(&script.text, rest, call.input)
        }
        Some((file, rest)) if !arguments.has("-s") && file.text != "-" => {
            shell.run_file(file, rest, call.input, true)
        }
        _ => shell.run_script(
            call.input,
            &[&[Field::literal("sh")], &arguments.operands[..]].concat(),
            "",
        ),
    }
}

pub(super) fn powershell(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let option = |names| {
        call.fields
            .iter()
            .position(|field| lists(names, &field.text.to_lowercase()))
    };
    if let Some(at) = option("-c -command") {
        shell.nested(|shell| {
            crate::shell::powershell::follow(shell, &joined_text(&call.fields[at + 1..]));
            String::new()
        });
    } else if option("-e -ec -enc -encodedcommand").is_some() {
        shell.give_up();
    }
    shell.run_code(call.input)
}

pub(super) fn eval(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    shell.script(&joined_text(call.fields), call.input)
}

pub(super) fn source(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    call.fields.first().map_or_else(String::new, |file| {
        shell.run_file(file, &[], call.input, false)
    })
}

pub(super) fn trap(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if call.arguments.operands.len() > 1 && call.arguments.operand(0) != "-" {
        shell.scope.traps.push(call.arguments.operand(0).into());
    }
    String::new()
}

pub(super) fn command(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if call.arguments.has("-v -V") {
        format!("{}\n", call.arguments.operand(0))
    } else {
        shell.wrap(&call.arguments.operands, call.input)
    }
}

pub(super) fn interpreter(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    // What follows Python's `-m MODULE` is the module's own.
    if let Some(at) = call
        .fields
        .iter()
        .take(4)
        .position(|field| field.text == "-m")
        .filter(|_| call.name.starts_with("py"))
    {
        return shell.wrap(&call.fields[at + 1..], call.input);
    }
    let arguments = &call.arguments;
    let options = if call.name == "php" {
        "-r"
    } else {
        "-c -e -E -p --eval --print"
    };
    let mut inline = arguments.values(options).peekable();
    if inline.peek().is_some() {
        for code in inline {
            shell.run_code(&code.text);
        }
        if lists("perl ruby", call.name) && arguments.has("-i") {
            shell.write_all(&arguments.operands);
        } else {
            arguments
                .operands
                .iter()
                .for_each(|file| shell.maybe_read(file));
        }
        return call.opaque();
    }
    match arguments
        .operands
        .first()
        .filter(|file| !lists("- /dev/stdin", &file.text))
    {
        None => shell.run_code(call.input),
        Some(file) => {
            let text = shell
                .locate(&file.text)
                .map(|path| shell.content(&path))
                .unwrap_or_default();
            if text.starts_with(DOWNLOAD) {
                shell.effects.hazard(Hazard::FetchAndExecute);
            }
            // `php artisan` and `python manage.py` are programs of their own.
            let name = file.text.rsplit('/').next().unwrap_or_default();
            if lists("artisan manage.py console", name) {
                shell.wrap(&arguments.operands, call.input)
            } else {
                shell.opaque(call)
            }
        }
    }
}
