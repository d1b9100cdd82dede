//! Database clients, and the statements that they would send.

use interlock_ir::{Hazard, uri};

use super::{Invocation, table};
use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::markers::{UNKNOWN, is_marker};
use crate::shell::words::Field;

/// What a client is given in options, in a file that the call wrote, and as input.
fn statements(shell: &Shell<'_, '_>, call: &Invocation<'_>) -> Vec<String> {
    let given = call
        .arguments
        .values("-c --command -e --execute -Q -q --query -cmd --eval --sql");
    let files = call
        .arguments
        .values("-f --file")
        .filter_map(|file| shell.locate(&file.text));
    let from_files = files.map(|path| shell.content(&path));
    given
        .map(|field| field.text.clone())
        .chain(from_files)
        .chain([call.input.into()])
        .collect()
}

fn send(shell: &mut Shell<'_, '_>, call: &Invocation<'_>, operands: &[Field]) {
    let all = statements(shell, call)
        .into_iter()
        .chain(operands.iter().map(|field| field.text.clone()));
    shell.effects.sql.extend(
        all.map(|text| text.replace(is_marker, "x"))
            .filter(|text| text.trim().len() > 1),
    );
}

pub(super) fn client(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    send(shell, call, &[]);
    UNKNOWN.into()
}

/// Notes the SQL of a larger tool's subcommand, such as `wrangler d1 execute`.
pub(super) fn note_subcommand(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) {
    let operands = &call.arguments.operands;
    let Some((_, subcommands)) = table::SQL_SUBCOMMANDS
        .iter()
        .find(|(names, _)| lists(names, call.name))
    else {
        return;
    };
    if let Some(at) = operands
        .iter()
        .take(2)
        .position(|word| lists(subcommands, &word.text))
    {
        send(shell, call, &operands[at + 1..]);
    }
}

/// The database is a file. One in memory or in a temporary folder is scratch.
pub(super) fn embedded(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if let Some(file) = call
        .arguments
        .operands
        .first()
        .filter(|file| file.text != ":memory:")
    {
        shell.maybe_read(file);
        let places = &shell.effects.site.places;
        if !shell
            .locate(&file.text)
            .is_some_and(|path| places.names(&path, false)[0].starts_with(uri::TMP))
        {
            send(shell, call, call.arguments.operands_from(1));
        }
    }
    UNKNOWN.into()
}

pub(super) fn mongo(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    const WIPES: [&str; 5] = [
        "dropDatabase(",
        ".drop(",
        "deleteMany({})",
        "deleteMany()",
        "remove({})",
    ];
    let code = statements(shell, call).join("\n").replace(' ', "");
    if WIPES.iter().any(|wipe| code.contains(wipe)) {
        shell.effects.hazard(Hazard::DatabaseWipe);
    }
    UNKNOWN.into()
}

pub(super) fn redis(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let piped = call
        .input
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    if piped
        .chain([call.arguments.operand(0)])
        .any(|command| lists("flushall flushdb", &command.to_lowercase()))
    {
        shell.effects.hazard(Hazard::DatabaseWipe);
    }
    call.opaque()
}
