//! Edits Codex's managed requirements in place.

use serde_json::Value as Json;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use super::{HookCommand, TIMEOUT, events};
use interlock_agents::Agent;

/// Once parsed, a file of tiny values takes a hundred times its size.
const LARGEST: usize = 2 << 20;

fn check_size(text: &str) -> Result<(), String> {
    if text.len() > LARGEST {
        Err(format!("it is larger than {} MiB", LARGEST >> 20))
    } else {
        Ok(())
    }
}

pub(super) fn to_json(text: &str) -> Result<Json, String> {
    check_size(text)?;
    toml_edit::de::from_str(text).map_err(|error| located(text, error.message(), error.span()))
}

/// The library's own wording quotes the line, which may hold a secret.
fn located(text: &str, message: &str, span: Option<std::ops::Range<usize>>) -> String {
    let before = span.and_then(|span| text.get(..span.start));
    before.map_or_else(
        || message.into(),
        |before| format!("{message} on line {}", before.split('\n').count()),
    )
}

fn section<'t>(parent: &'t mut Table, key: &str) -> Result<&'t mut Table, String> {
    parent
        .entry(key)
        .or_insert(Item::Table(Table::new()))
        .as_table_mut()
        .ok_or_else(|| format!("its `{key}` is not a table"))
}

fn is_ours(handler: &Table) -> bool {
    handler
        .get("command")
        .and_then(Item::as_str)
        .and_then(HookCommand::parse)
        .is_some()
}

pub(super) fn edit(text: &str, command: Option<&HookCommand>) -> Result<String, String> {
    check_size(text)?;
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        format!(
            "it is not TOML ({})",
            located(text, error.message(), error.span())
        )
    })?;
    if let Some(command) = command {
        section(&mut document, "features")?["hooks"] = value(true);
        let folder = std::path::Path::new(&command.words[0]).with_file_name("");
        section(&mut document, "hooks")?
            .entry("managed_dir")
            .or_insert(value(folder.to_string_lossy().trim_end_matches('/')));
    }
    let Some(hooks) = document.get_mut("hooks").and_then(Item::as_table_mut) else {
        return Ok(text.into());
    };
    for event in events(Agent::Codex) {
        let groups = hooks
            .entry(event)
            .or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let groups = groups
            .as_array_of_tables_mut()
            .ok_or_else(|| format!("its `hooks.{event}` is not a list of tables"))?;
        groups.retain(|group| {
            !group
                .get("hooks")
                .and_then(Item::as_array_of_tables)
                .is_some_and(|all| !all.is_empty() && all.iter().all(is_ours))
        });
        groups
            .iter_mut()
            .filter_map(|group| group.get_mut("hooks")?.as_array_of_tables_mut())
            .for_each(|all| all.retain(|handler| !is_ours(handler)));
        if let Some(command) = command {
            let fields = [
                ("type", value("command")),
                ("command", value(command.line())),
                ("timeout", value(i64::from(TIMEOUT))),
            ];
            let handler = Table::from_iter(
                fields
                    .into_iter()
                    .chain((!command.only_monitors()).then(|| ("onFailure", value("block")))),
            );
            groups.push(Table::from_iter([
                ("matcher", value("*")),
                (
                    "hooks",
                    Item::ArrayOfTables([handler].into_iter().collect()),
                ),
            ]));
        }
    }
    let mut edited = document.to_string();
    // The library writes every line's end as `\n`.
    if text.contains("\r\n") {
        edited = edited.lines().flat_map(|line| [line, "\r\n"]).collect();
    }
    Ok(if to_json(&edited) == to_json(text) {
        text.into()
    } else {
        edited
    })
}
