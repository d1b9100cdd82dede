//! Programs that run what they are given: shells and interpreters.

use std::path::Path;

use interlock_ir::Hazard;
use interlock_shell::getopt::{joined, lists};
use interlock_shell::program_name;

use super::invocation::Invocation;
use super::{inline_code, opaque};
use crate::shell::field::{Field, after};
use crate::shell::markers::{DOWNLOAD, ON_DISK, UNKNOWN};
use crate::shell::state::Shell;

/// Which shell runs a script file.
#[derive(Clone, Copy)]
pub(super) enum Launch<'a> {
    /// A new one, with these arguments.
    NewShell(&'a [Field]),
    /// This one, as with `source`.
    SameShell,
}

impl Shell<'_, '_> {
    /// Runs a script file. Only one that the call itself wrote can be followed.
    pub(super) fn run_file(&mut self, file: &Field, launch: Launch<'_>, input: &str) -> String {
        self.maybe_read(file);
        let text = match self.locate(&file.text) {
            Some(path) if path == Path::new("/dev/stdin") => input.into(),
            Some(path) => self.text_of(&path),
            None => return UNKNOWN.into(),
        };
        // What a compiler or a template made is as opaque as any program on disk.
        let is_built = text.trim().chars().eq([UNKNOWN]) && !file.text.starts_with("/dev/");
        if text.starts_with(ON_DISK) || is_built {
            return UNKNOWN.into();
        }
        let first_line = text.lines().next().unwrap_or("");
        if first_line.starts_with("#!") && !first_line.contains("sh") {
            return self.run_code(&text);
        }
        match launch {
            Launch::NewShell(arguments) => self.run_script(
                &text,
                &[std::slice::from_ref(file), arguments].concat(),
                input,
            ),
            Launch::SameShell => self.script(&text, input),
        }
    }

    /// Runs a script in a new shell. Its arguments start with `$0`.
    pub(super) fn run_script(&mut self, text: &str, arguments: &[Field], input: &str) -> String {
        self.subshell(|shell| {
            shell.scope.arguments = Some(shell.match_all(arguments));
            shell.scope.functions.clear();
            shell.script(text, input)
        })
    }

    /// Runs code in a language that has no parser here.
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
            shell.run_file(file, Launch::NewShell(rest), call.input)
        }
        _ => {
            let words = [&[Field::literal("sh")], &arguments.operands[..]].concat();
            shell.run_script(call.input, &words, "")
        }
    }
}

pub(super) fn powershell(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let option = |names| {
        let mut fields = call.fields.iter();
        fields.position(|field| lists(names, &field.text.to_lowercase()))
    };
    if let Some(at) = option("-c -command") {
        shell.nested(|shell| {
            shell.powershell(&joined(&call.fields[at + 1..]));
            String::new()
        });
    } else if option("-e -ec -enc -encodedcommand").is_some() {
        shell.note_unreadable();
    }
    shell.run_code(call.input)
}

pub(super) fn eval(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    shell.script(&joined(call.fields), call.input)
}

pub(super) fn source(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    match call.fields.first() {
        Some(file) => shell.run_file(file, Launch::SameShell, call.input),
        None => String::new(),
    }
}

pub(super) fn trap(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if call.arguments.operands.len() > 1 && call.arguments.operand(0) != "-" {
        shell.scope.traps.push(call.arguments.operand(0).into());
    }
    String::new()
}

pub(super) fn interpreter(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    // What follows Python's `-m` is a module, and then that module's own words.
    if call.name.starts_with("py")
        && arguments.has("-m")
        && let Some(command) = after(call.fields, "-m")
    {
        return shell.start_nested(command, call.input);
    }
    let code_options = match call.name {
        "php" => "-r",
        _ => "-c -e -E -p --eval --print",
    };
    if arguments.value(code_options).is_some() {
        for code in arguments.values(code_options) {
            shell.run_code(&code.text);
        }
        if lists("perl ruby", call.name) && arguments.has("-i") {
            shell.write_all(&arguments.operands);
        } else {
            shell.maybe_read_all(&arguments.operands);
        }
        return call.unknown_output();
    }
    let file = arguments.operand(0);
    if arguments.operands.is_empty() || lists("- /dev/stdin", file) {
        return shell.run_code(call.input);
    }
    if let Some(path) = shell.locate(file)
        && shell.text_of(&path).starts_with(DOWNLOAD)
    {
        shell.effects.hazard(Hazard::FetchAndExecute);
    }
    // `php artisan` and `python manage.py` are programs of their own.
    if lists("artisan manage.py console", program_name(file)) {
        shell.start_nested(&arguments.operands, call.input)
    } else {
        opaque::follow(shell, call)
    }
}
