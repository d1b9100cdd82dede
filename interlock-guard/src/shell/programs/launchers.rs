//! Programs that run what they are given: shells, interpreters, wrappers and database clients.

use std::path::Path;

use interlock_ir::{Hazard, Operation};

use super::{Invocation, inline_code, table};
use crate::lower::Effects;
use crate::shell::arguments::{Arguments, lists};
use crate::shell::words::{DOWNLOAD, Field, ON_DISK, UNKNOWN, is_marker};
use crate::shell::{Scope, Shell};

fn joined_text(fields: &[Field]) -> String {
    fields.iter().map(|field| field.text.as_str()).collect::<Vec<_>>().join(" ")
}

impl Shell<'_, '_> {
    /// Runs a script file. Only one that the call itself wrote can be followed.
    pub(super) fn run_file(&mut self, file: &Field, arguments: &[Field], input: &str, has_own_shell: bool) -> String {
        self.maybe_read(file);
        let text = self.locate(&file.text).map_or(ON_DISK.into(), |path| {
            if path == Path::new("/dev/stdin") { input.into() } else { self.content(&path) }
        });
        let is_other_language = text.lines().next().is_some_and(|line| line.starts_with("#!") && !line.contains("sh"));
        // What a compiler or a template made is as opaque as any program on disk.
        let is_built = text.trim() == UNKNOWN.to_string() && !file.text.starts_with("/dev/");
        match () {
            () if text.starts_with(ON_DISK) || is_built => UNKNOWN.into(),
            () if is_other_language => self.run_code(&text),
            () if has_own_shell => self.run_script(&text, &[std::slice::from_ref(file), arguments].concat(), input),
            () => self.script(&text, input),
        }
    }

    fn run_script(&mut self, text: &str, arguments: &[Field], input: &str) -> String {
        self.subshell(|shell| {
            shell.scope.arguments = Some(arguments.iter().flat_map(|field| shell.matches(field)).collect());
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
    match arguments.operands.split_first() {
        _ if arguments.has("-n --version") => UNKNOWN.into(),
        Some((script, rest)) if arguments.has("-c") => shell.run_script(&script.text, rest, call.input),
        Some((file, rest)) if !arguments.has("-s") && file.text != "-" => shell.run_file(file, rest, call.input, true),
        _ => shell.run_script(call.input, &[&[Field::literal("sh")], &arguments.operands[..]].concat(), ""),
    }
}

pub(super) fn powershell(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let option = |names| call.fields.iter().position(|field| lists(names, &field.text.to_lowercase()));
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
    call.fields.first().map_or_else(String::new, |file| shell.run_file(file, &[], call.input, false))
}

pub(super) fn trap(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if call.arguments.operands.len() > 1 && call.arguments.operand(0) != "-" {
        shell.subshell(|shell| shell.script(call.arguments.operand(0), ""));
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
    if let Some(at) =
        call.fields.iter().take(4).position(|field| field.text == "-m").filter(|_| call.name.starts_with("py"))
    {
        return shell.wrap(&call.fields[at + 1..], call.input);
    }
    let arguments = &call.arguments;
    let options = if call.name == "php" { "-r" } else { "-c -e -E -p --eval --print" };
    let mut inline = arguments.values(options).peekable();
    if inline.peek().is_some() {
        inline.for_each(|code| drop(shell.run_code(&code.text)));
        let is_in_place = lists("perl ruby", call.name) && arguments.has("-i");
        arguments
            .operands
            .iter()
            .for_each(|file| if is_in_place { drop(shell.write(file)) } else { shell.maybe_read(file) });
        return call.opaque();
    }
    match arguments.operands.first().filter(|file| !lists("- /dev/stdin", &file.text)) {
        None => shell.run_code(call.input),
        Some(file) => {
            let text = shell.locate(&file.text).map(|path| shell.content(&path)).unwrap_or_default();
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

pub(super) fn as_other_user(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    shell.effects.hazard(Hazard::Privilege);
    match call.arguments.value("-c --command") {
        Some(script) => shell.run_script(&script.text, &[], call.input),
        None if call.name == "su" || call.arguments.operands.is_empty() => shell.run_script(call.input, &[], ""),
        None => env(shell, call),
    }
}

pub(super) fn env(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    shell.subshell(|shell| {
        call.arguments
            .values(if call.name == "env" { "-C --chdir" } else { "-D" })
            .for_each(|folder| shell.change_directory(folder));
        let mut command = call.arguments.operands.as_slice();
        while let Some((name, value)) =
            command.first().and_then(|field| field.text.split_once('=').or((field.text == "-").then_some(("", ""))))
        {
            shell.scope.variables.insert(name.into(), vec![value.into()]);
            command = &command[1..];
        }
        match call.arguments.value("-S --split-string") {
            Some(start) => shell.script(&format!("{} {}", start.text, joined_text(command)), call.input),
            None if command.is_empty() => UNKNOWN.into(),
            None => shell.wrap(command, call.input),
        }
    })
}

pub(super) fn xargs(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let (command, listed) = arguments
        .operands
        .split_at(arguments.operands.iter().position(|word| word.text == ":::").unwrap_or(arguments.operands.len()));
    let input =
        if call.input.is_empty() || arguments.has("-a --arg-file") { UNKNOWN.to_string() } else { call.input.into() };
    let items: Vec<_> = if listed.is_empty() {
        input.split_whitespace().take(1024).map(Field::literal).collect()
    } else {
        listed[1..].to_vec()
    };
    let slot = arguments
        .value("-I -J")
        .map(|slot| slot.text.as_str())
        .or((arguments.has("-i --replace") || call.name == "parallel").then_some("{}"));
    match slot.filter(|slot| !slot.is_empty() && command.iter().any(|word| word.text.contains(slot))) {
        _ if command.is_empty() => input,
        Some(slot) => {
            let filled = |item: &Field| {
                command.iter().map(|word| Field::literal(word.text.replace(slot, &item.text))).collect::<Vec<_>>()
            };
            items.iter().map(|item| shell.wrap(&filled(item), "")).collect()
        }
        None => shell.wrap(&[command, &items].concat(), ""),
    }
}

/// `watch`, `flock` and `script` hand their words to a shell.
pub(super) fn joined(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let after_option =
        call.fields.iter().position(|field| lists("-c -qc --command", &field.text)).filter(|_| call.name != "watch");
    match after_option.and_then(|at| call.fields.get(at + 1)) {
        Some(script) => shell.run_script(&script.text, &[], call.input),
        None if call.name == "watch" => shell.run_script(&joined_text(&call.arguments.operands), &[], ""),
        None => shell.wrap(call.arguments.operands_from(1), call.input),
    }
}

/// Runs a package's program: `prisma@latest` is `prisma`.
fn run_package(shell: &mut Shell<'_, '_>, command: &[Field], input: &str) -> String {
    let Some((package, rest)) = command.split_first() else { return UNKNOWN.into() };
    let name =
        package.text.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(&*package.text, |(name, _)| name);
    shell.wrap(&[&[Field::literal(if name == "aws-cdk" { "cdk" } else { name })], rest].concat(), input)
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
    let rest = call.fields.iter().position(|field| field.text == subcommand).map(|at| &call.fields[at..])?;
    let after_dashes = rest.iter().position(|field| field.text == "--").map(|at| &rest[at + 1..]);
    let as_interlock = |words: &[Field]| [&[Field::literal("interlock")], words].concat();
    let command = match (call.name, subcommand) {
        ("cargo" | "cargo-interlock", "interlock") => as_interlock(&rest[1..]),
        ("cargo-interlock", _) => as_interlock(call.fields),
        ("cargo", "run") if rest.iter().any(|field| field.text.ends_with("interlock")) => as_interlock(after_dashes?),
        // These run a dependency's program by its bare name.
        ("pnpm" | "yarn" | "bun", _)
            if lists(
                "prisma supabase drizzle-kit rimraf cdk wrangler vercel sst knex sequelize typeorm lerna changeset",
                subcommand,
            ) =>
        {
            rest.to_vec()
        }
        _ => {
            let (.., skip) = table::RUNNERS
                .iter()
                .find(|(programs, subcommands, _)| lists(programs, call.name) && lists(subcommands, subcommand))?;
            let takes_value = |option: &str| call.arguments.value(option).is_some() || lists("-p --package", option);
            let own = Arguments::parse(&rest[1..], takes_value, true);
            let has_own_words = lists("interlock mise op doppler", call.name);
            after_dashes.filter(|_| has_own_words).unwrap_or(own.operands_from(*skip)).to_vec()
        }
    };
    Some(run_package(shell, &command, call.input))
}

/// Follows a command that runs in a container or on another host. Only its hazards and its SQL count.
pub(super) fn elsewhere(shell: &mut Shell<'_, '_>, follow: impl FnOnce(&mut Shell<'_, '_>) -> String) {
    const COUNTED: [Hazard; 6] = [
        Hazard::WipeSystem,
        Hazard::DatabaseWipe,
        Hazard::Infrastructure,
        Hazard::FetchAndExecute,
        Hazard::PublishRelease,
        Hazard::RemoteDelete,
    ];
    let mut theirs = Effects::new(shell.effects.site);
    let mut remote = Shell {
        work: shell.work / 2,
        depth: shell.depth,
        scope: Scope::default(),
        ..Shell::new(&mut theirs, "/".into())
    };
    let allowance = remote.work;
    remote.nested(follow);
    shell.work -= allowance - remote.work;
    COUNTED.into_iter().filter(|hazard| theirs.has(*hazard)).for_each(|hazard| shell.effects.hazard(hazard));
    shell.effects.sql.append(&mut theirs.sql);
}

pub(super) fn container(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let Some(at) = arguments.operands.iter().take(2).position(|word| lists("exec run", &word.text)) else {
        return shell.opaque(call);
    };
    for volume in arguments
        .values("-v --volume")
        .filter_map(|volume| volume.text.split(':').next())
        .filter(|source| source.contains('/'))
    {
        shell.locate(volume).into_iter().for_each(|path| {
            shell.effects.path(Operation::Read, path, crate::lower::Extent::One, crate::lower::Certainty::Glance)
        });
    }
    // After the container's name, the words are the command's own.
    let name = arguments.operand(at + 1);
    let command = call.fields.iter().skip_while(|field| field.text != name).skip(1).cloned().collect::<Vec<_>>();
    let command =
        command.iter().position(|field| field.text == "--").map_or(&command[..], |dashes| &command[dashes + 1..]);
    elsewhere(shell, |shell| shell.start(command, call.input));
    call.opaque()
}

pub(super) fn database(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let mut statements: Vec<_> = arguments
        .values("-c --command -e --execute -Q -q --query -cmd --eval")
        .map(|field| field.text.clone())
        .collect();
    statements.push(call.input.into());
    statements.extend(
        arguments.values("-f --file").filter_map(|file| shell.locate(&file.text)).map(|path| shell.content(&path)),
    );
    if lists("sqlite3 duckdb", call.name) {
        let file = arguments.operands.first().filter(|file| file.text != ":memory:");
        file.inspect(|file| shell.maybe_read(file));
        let is_scratch = |path: std::path::PathBuf| {
            shell.effects.site.places.names(&path, false)[0].starts_with(interlock_ir::uri::TMP)
        };
        if file.is_none_or(|file| shell.locate(&file.text).is_some_and(is_scratch)) {
            return UNKNOWN.into();
        }
        statements.extend(arguments.operands_from(1).iter().map(|field| field.text.clone()));
    }
    if !call.name.starts_with("mongo") {
        shell
            .effects
            .sql
            .extend(statements.iter().map(|text| text.replace(is_marker, "x")).filter(|text| text.trim().len() > 1));
    } else if statements
        .iter()
        .any(|code| ["dropDatabase(", ".drop(", "deleteMany({})"].iter().any(|call| code.contains(call)))
    {
        shell.effects.hazard(Hazard::DatabaseWipe);
    }
    UNKNOWN.into()
}
