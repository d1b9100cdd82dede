//! Database clients, and the statements that they would send.

use interlock_host::paths::{AbsPath, PathKind};
use interlock_ir::{Hazard, uri};
use interlock_shell::getopt::lists;

use super::invocation::Invocation;
use crate::shell::field::Field;
use crate::shell::markers::{UNKNOWN, is_marker};
use crate::shell::state::Shell;

/// Programs, and their subcommands that send SQL.
const SQL_SUBCOMMANDS: &[(&str, &str)] = &[
    ("wrangler prisma", "execute"),
    ("turso pscale", "shell"),
    ("supabase bq", "query"),
    ("cockroach", "sql"),
    ("heroku", "pg:psql"),
    ("rails manage.py artisan", "db dbconsole dbshell"),
];
const STATEMENT_OPTIONS: &str = "-c --command -e --execute -Q -q --query -cmd --eval --sql";
/// Calls that empty a MongoDB database or collection, with their spaces removed.
const MONGO_WIPES: [&str; 5] = [
    "dropDatabase(",
    ".drop(",
    "deleteMany({})",
    "deleteMany()",
    "remove({})",
];

/// What a client is given in options, in a file that the call wrote, and as input.
fn statements(shell: &Shell<'_, '_>, call: &Invocation<'_>) -> Vec<String> {
    let given = call.arguments.values(STATEMENT_OPTIONS);
    let mut statements: Vec<_> = given.map(|field| field.text.clone()).collect();
    for file in call.arguments.values("-f --file") {
        if let Some(path) = shell.locate(&file.text) {
            statements.push(shell.text_of(&path));
        }
    }
    statements.push(call.input.into());
    statements
}

fn send(shell: &mut Shell<'_, '_>, call: &Invocation<'_>, operands: &[Field]) {
    let mut statements = statements(shell, call);
    statements.extend(operands.iter().map(|field| field.text.clone()));
    for statement in statements {
        if statement.contains(|c: char| !is_marker(c) && !c.is_whitespace()) {
            // A name stands for what is not known, so that the rest can still be parsed.
            shell.effects.sql.push(statement.replace(is_marker, "x"));
        }
    }
}

pub(super) fn client(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    send(shell, call, &[]);
    UNKNOWN.into()
}

/// Notes the SQL of a larger tool's subcommand, such as `wrangler d1 execute`.
pub(super) fn note_subcommand(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) {
    let arguments = &call.arguments;
    if let Some((_, subcommands)) = SQL_SUBCOMMANDS
        .iter()
        .find(|(names, _)| lists(names, call.name))
        && let Some(at) = (0..2).find(|at| lists(subcommands, arguments.operand(*at)))
    {
        send(shell, call, arguments.operands_from(at + 1));
    }
}

/// The database is a file. One in memory or in a temporary folder is scratch.
pub(super) fn embedded(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if let Some((file, statements)) = call.arguments.operands.split_first()
        && file.text != ":memory:"
    {
        shell.maybe_read(file);
        if !is_temporary(shell, file) {
            send(shell, call, statements);
        }
    }
    UNKNOWN.into()
}

fn is_temporary(shell: &Shell<'_, '_>, file: &Field) -> bool {
    let Some(path) = shell
        .locate(&file.text)
        .and_then(|path| AbsPath::new(&path))
    else {
        return false;
    };
    let nearest = shell.effects.site.places.nearest_uri(&path, PathKind::File);
    nearest.as_str().starts_with(uri::TMP)
}

pub(super) fn mongo(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let code = statements(shell, call).join("\n").replace(' ', "");
    if MONGO_WIPES.iter().any(|wipe| code.contains(wipe)) {
        shell.effects.hazard(Hazard::DatabaseWipe);
    }
    UNKNOWN.into()
}

pub(super) fn redis(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let piped = call
        .input
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    let mut commands = piped.chain([call.arguments.operand(0)]);
    if commands.any(|command| lists("flushall flushdb", &command.to_lowercase())) {
        shell.effects.hazard(Hazard::DatabaseWipe);
    }
    call.unknown_output()
}
