//! What each of the agents' tools does with its arguments.

use std::path::PathBuf;

use interlock_broker::{Error, Result};
use interlock_ir::{Hazard, Operation};
use serde_json::Value;

use super::{Certainty, Effects, Extent, Filter, Object, patch};
use interlock_agents::Call;
use crate::detect::strings;
use crate::shell;
use crate::site::Site;

const PATH_KEYS: &[&str] = &[
    "file_path",
    "notebook_path",
    "path",
    "absolute_path",
    "target_file",
    "dir_path",
    "filePath",
];
const FOLDER_KEYS: &[&str] = &[
    "working_directory",
    "workdir",
    "dir_path",
    "directory",
    "cwd",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Shell,
    /// A shell whose grammar is not Bash's.
    PowerShell,
    Read,
    ReadMany,
    List,
    Search,
    Write,
    Delete,
    Patch,
    Fetch,
    WebSearch,
    /// It only talks to the model or the user.
    Inert,
    Unknown,
}

fn role(tool: &str) -> Role {
    match tool {
        "Bash" | "Monitor" | "Shell" | "run_shell_command" | "bash" | "shell" | "exec_command"
        | "local_shell" => Role::Shell,
        "PowerShell" | "powershell" => Role::PowerShell,
        "Read" | "NotebookRead" | "ReadFile" | "read_file" | "view_image" | "view" => Role::Read,
        "read_many_files" => Role::ReadMany,
        "Glob" | "LS" | "glob" | "list_directory" => Role::List,
        "Grep" | "grep_search" | "search_file_content" | "grep" | "rg" => Role::Search,
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "StrReplace" | "write_file"
        | "replace" | "create" | "edit" => Role::Write,
        "Delete" => Role::Delete,
        "apply_patch" => Role::Patch,
        "WebFetch" | "web_fetch" => Role::Fetch,
        "WebSearch" | "web_search" | "google_web_search" => Role::WebSearch,
        "Agent" | "Task" | "TodoWrite" | "AskUserQuestion" | "ExitPlanMode" | "spawn_agent"
        | "update_plan" | "invoke_agent" | "complete_task" | "write_todos" => Role::Inert,
        _ => Role::Unknown,
    }
}

/// The effects of a call. One whose arguments lack what its tool needs is an error.
pub(crate) fn lower<'s>(
    call: &Call,
    site: &'s Site,
    access: &'s dyn super::ReadAccess,
) -> Result<Effects<'s>> {
    let mut effects = Effects::new(site);
    effects.access = Some(access);
    let input = &call.input;
    let role = match role(&call.tool) {
        _ if call.server.is_some() => Role::Unknown,
        Role::Write if input.is_string() => Role::Patch,
        role => role,
    };
    match role {
        Role::Shell | Role::PowerShell => run(&mut effects, call, role)?,
        Role::Read => paths(&effects, call)?
            .into_iter()
            .for_each(|path| effects.read(path)),
        Role::Write => paths(&effects, call)?
            .into_iter()
            .for_each(|path| effects.write(path)),
        Role::Delete => paths(&effects, call)?
            .into_iter()
            .for_each(|path| effects.delete(path, true)),
        Role::ReadMany => {
            let globs = ["paths", "include"]
                .iter()
                .filter_map(|key| input.get(key))
                .flat_map(strings);
            globs.for_each(|glob| read_matching(&mut effects, glob));
        }
        Role::List => list(&mut effects, input),
        Role::Search => {
            let folder = effects.locate(text(input, PATH_KEYS).unwrap_or("."));
            search(
                &mut effects,
                folder,
                text(input, &["glob", "include", "include_pattern"]),
                text(input, &["type"]),
            );
        }
        Role::Patch => {
            let patch = input
                .as_str()
                .or(text(input, &["command", "input", "patch"]))
                .unwrap_or_default();
            if !patch::agent_patch(&mut effects, &site.cwd, patch) {
                effects.hazard(Hazard::UnreadableCommand);
            }
        }
        Role::Fetch => {
            effects.is_outbound = true;
            match text(input, &["url"]) {
                Some(url) => effects.connect(url),
                None => urls(text(input, &["prompt"]).unwrap_or_default())
                    .for_each(|url| effects.connect(url)),
            }
        }
        Role::WebSearch => effects.is_outbound = true,
        Role::Inert => {}
        Role::Unknown => guess(&mut effects, input),
    }
    effects.is_outbound |= call.server.is_some();
    effects.note_deleted_work();
    // A policy need not allow the tools whose effects it has just been asked about.
    let certainty = if role == Role::Unknown {
        Certainty::Sure
    } else {
        Certainty::Maybe
    };
    effects.add(Operation::Call, Object::Uri(call.tool_uri()), certainty);
    if role == Role::Unknown {
        guess_changes(&mut effects, call);
    }
    Ok(effects)
}

/// The text under the first of these keys that has any.
fn text<'v>(input: &'v Value, keys: &[&str]) -> Option<&'v str> {
    keys.iter()
        .find_map(|key| input.get(key)?.as_str().filter(|text| !text.is_empty()))
}

fn lacks(call: &Call, what: &str) -> Error {
    Error::Refused(format!("the `{}` call has no {what}", call.tool))
}

fn paths(effects: &Effects<'_>, call: &Call) -> Result<Vec<PathBuf>> {
    let given = PATH_KEYS.iter().filter_map(|key| text(&call.input, &[key]));
    let paths: Vec<_> = given.map(|path| effects.locate(path)).collect();
    if paths.is_empty() {
        Err(lacks(call, "path"))
    } else {
        Ok(paths)
    }
}

fn run(effects: &mut Effects<'_>, call: &Call, role: Role) -> Result<()> {
    let input = &call.input;
    let folder = text(input, FOLDER_KEYS)
        .map_or_else(|| effects.site.cwd.clone(), |folder| effects.locate(folder));
    match input.get("command").or(input.get("cmd")) {
        Some(Value::String(script)) if role == Role::PowerShell => {
            shell::lower_powershell(effects, folder, script)
        }
        Some(Value::String(script)) => shell::lower(effects, folder, script),
        Some(Value::Array(words)) if words.iter().all(Value::is_string) => {
            let script = shlex::try_join(words.iter().filter_map(Value::as_str));
            shell::lower(
                effects,
                folder,
                &script.map_err(|_| lacks(call, "readable command"))?,
            );
        }
        None if call.tool == "Monitor" => guess(effects, input),
        _ => return Err(lacks(call, "command")),
    }
    Ok(())
}

fn list(effects: &mut Effects<'_>, input: &Value) {
    let folder = effects.locate(text(input, PATH_KEYS).unwrap_or("."));
    let pattern = text(input, &["pattern"]).unwrap_or_default();
    let start = pattern
        .split(['*', '?', '[', '{'])
        .next()
        .unwrap_or(pattern);
    let start = if start.starts_with('~') {
        effects.locate(start)
    } else {
        folder.join(start)
    };
    effects.path(Operation::Read, start, Extent::One, Certainty::Glance);
}

fn search(effects: &mut Effects<'_>, folder: PathBuf, glob: Option<&str>, file_type: Option<&str>) {
    let included = file_type.map(shell::by_file_type).unwrap_or_default();
    let mut filter = Filter {
        skips_ignored: true,
        included,
        ..Filter::default()
    };
    // Some agents put several globs in one argument.
    let is_separator = |c: char| c == ' ' || c == ',' && !glob.unwrap_or_default().contains('{');
    for glob in glob
        .into_iter()
        .flat_map(|globs| globs.split(is_separator))
        .filter(|glob| !glob.is_empty())
    {
        shell::add_search_glob(effects, &mut filter, &folder, glob);
    }
    effects.search(folder, filter);
}

fn read_matching(effects: &mut Effects<'_>, glob: &str) {
    match shell::split_glob(glob) {
        Some((folder, rest)) => search(effects, effects.locate(folder), Some(rest), None),
        None => effects.search(effects.locate(glob), Filter::default()),
    }
}

/// The URLs in prose.
fn urls(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'<>()`".contains(c));
    words.filter_map(|word| {
        let start = word[..word.find("://")?]
            .rfind(|c: char| !c.is_ascii_alphanumeric())
            .map_or(0, |before| word.ceil_char_boundary(before + 1));
        Some(word[start..].trim_end_matches([',', '.', ';', '!']))
    })
}

/// A tool that is not known may read any path, or reach any URL, that is one of its arguments.
fn guess(effects: &mut Effects<'_>, input: &Value) {
    for text in strings(input).filter(|text| is_one_word(text)) {
        if text.contains("://") {
            let before = effects.acts.len();
            effects.connect(text);
            effects.acts[before..]
                .iter_mut()
                .filter(|act| act.operation != Operation::Risk)
                .for_each(|act| act.certainty = Certainty::Maybe);
        } else {
            effects.maybe_read(effects.locate(text), text);
        }
    }
    let fields = input.as_object().into_iter().flatten();
    let statements = fields.filter(|(key, _)| {
        ["sql", "query", "statement", "statements", "queries"]
            .contains(&key.to_lowercase().as_str())
    });
    effects.sql.extend(
        statements
            .flat_map(|(_, value)| strings(value))
            .map(String::from),
    );
}

fn is_one_word(text: &str) -> bool {
    !text.is_empty()
        && text.len() <= 1024
        && !text.contains(['\n', '\0'])
        && (text.starts_with(['/', '~']) || !text.contains(' '))
}

/// A file server's tools say in their names what they do.
fn guess_changes(effects: &mut Effects<'_>, call: &Call) {
    let name = call.tool.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let operation = if says(&["delete", "remove", "move", "rename"]) {
        Operation::Delete
    } else if says(&["write", "edit", "create", "append", "replace", "patch"]) {
        Operation::Write
    } else {
        return;
    };
    // A hosted repository's paths are not this machine's.
    if call.input.get("repo").is_none() {
        let paths = PATH_KEYS
            .iter()
            .chain(&["paths", "source", "destination"])
            .filter_map(|key| call.input.get(key))
            .flat_map(strings);
        paths.filter(|text| is_one_word(text)).for_each(|text| {
            effects.path(
                operation,
                effects.locate(text),
                Extent::Tree,
                Certainty::Maybe,
            )
        });
    }
}
