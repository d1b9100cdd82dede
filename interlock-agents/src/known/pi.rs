//! pi. It has no command hooks, so an extension starts ours.

use std::path::{Path, PathBuf};

use interlock_host::files;
use serde_json::Value;

use super::shim;
use crate::client::{Client, JsonSyntax, McpFile, Move, Protected, Registration, SettingsScope};
use crate::plugin::{Plugin, Skipped};
use crate::profile::{ArgumentKeys, Evidence, Grammar, Profile, Rewrites, Stage, ToolKind};

const EVENTS: &[(&str, Stage)] = &[
    ("tool_call", Stage::Before),
    ("tool_result", Stage::After),
    ("before_agent_start", Stage::SessionStart),
];

pub(crate) static PROFILE: Profile = Profile {
    recognise: |_, event| {
        let is_own = EVENTS.iter().any(|(name, _)| *name == event);
        is_own.then_some(Evidence::OwnEvent)
    },
    events: EVENTS,
    read: shim::read,
    tools: &[
        ("bash", ToolKind::Shell(Grammar::Bash)),
        ("powershell", ToolKind::Shell(Grammar::PowerShell)),
        ("read", ToolKind::Read),
        ("find", ToolKind::List),
        ("ls", ToolKind::List),
        ("grep", ToolKind::Search),
        ("write", ToolKind::Write),
        ("edit", ToolKind::Write),
        // Its scripts can only call other tools, and each such call comes to the hook.
        ("codemode", ToolKind::Inert),
        ("tool_search", ToolKind::Inert),
    ],
    arguments: ArgumentKeys {
        command: &["command"],
        path: &["path"],
        search_globs: &["glob"],
        ..ArgumentKeys::NONE
    },
    corrections: |_, _| Vec::new(),
    is_unattended: || false,
    can_ask: |event| event.stage == Stage::Before,
    rewrites: |_| Rewrites::All,
    masks: Rewrites::All,
    carries_notice: |_, _| true,
    render: shim::render,
    exit_reason: |_| None,
    reason_at: "/reason",
    placeholder: None,
    client: Some(&CLIENT),
};

static CLIENT: Client = Client {
    title: "pi",
    program: "pi",
    own_sandbox: None,
    dir_name: ".pi/agent",
    moved_by: Some(Move::Dir("PI_CODING_AGENT_DIR")),
    project_variable: None,
    // It keeps the packages that bring extensions in `npm` and `git`.
    protected: &[
        Protected::File {
            name: "settings.json",
            empty: "{}\n",
        },
        Protected::Dir("extensions"),
        Protected::Dir("npm"),
        Protected::Dir("git"),
    ],
    project_protected: &[
        Protected::Dir(".pi/extensions"),
        Protected::Dir(".pi/npm"),
        Protected::Dir(".pi/git"),
    ],
    other_state: |_| Vec::new(),
    login_file: |home| Some(CLIENT.state_dir(home).join("auth.json")),
    user_files: &["extensions/interlock.ts", "settings.json"],
    project_files: &[".pi/extensions/interlock.ts", ".pi/settings.json"],
    managed: None,
    syntax: JsonSyntax::Strict,
    registration: Registration::Plugin(Plugin {
        shared: shim::SHARED_SOURCE,
        own: include_str!("../../plugins/pi.ts"),
        skipped,
    }),
    off_switches: &[],
    trust: None,
    other_switch: |_, _, _| None,
    filter: None,
    next_step: |scope| {
        (scope == SettingsScope::Project)
            .then_some("pi loads a project's extensions only once you have trusted the project")
    },
    mcp_files: |home| vec![(SettingsScope::User, CLIENT.state_dir(home).join("mcp.json"))],
    project_mcp_files: &[McpFile {
        path: ".pi/mcp.json",
        key: "/mcpServers",
    }],
};

fn skipped(_: SettingsScope, plugin: &Path, settings: &[(PathBuf, Value)]) -> Option<Skipped> {
    for (file, content) in settings {
        if let Some(entry) = excluding_entry(plugin, file.parent()?, &content["extensions"]) {
            return Some(Skipped {
                cause: format!("{} has `{entry}` under `extensions`", file.display()),
                fix: "remove that entry",
            });
        }
    }
    let hider = hiding_file(plugin)?;
    Some(Skipped {
        cause: format!("{} hides it", hider.display()),
        fix: "move that file out of the folder",
    })
}

/// The entry of a list in the settings of the folder `base` that leaves an extension out. `-path`
/// outranks `+path`, which outranks `!glob`.
fn excluding_entry<'l>(plugin: &Path, base: &Path, list: &'l Value) -> Option<&'l str> {
    let entries: Vec<_> = list.as_array()?.iter().filter_map(Value::as_str).collect();
    let names_it = |path: &str| match path.strip_prefix("~/") {
        Some(in_home) => plugin.ends_with(in_home),
        None => interlock_host::paths::normalize(&base.join(path)) == plugin,
    };
    // A list reaches another scope's extension only if it also names that, or its folder.
    let reaches = |entry: &&str| {
        let inside = Path::new(entry).join(plugin.file_name().unwrap_or_default());
        names_it(entry) || names_it(&inside.to_string_lossy())
    };
    if !plugin.starts_with(base) && !entries.iter().any(reaches) {
        return None;
    }
    let matches_it = |pattern: &str| {
        let forms = [
            Some(plugin),
            plugin.strip_prefix(base).ok(),
            plugin.file_name().map(Path::new),
        ];
        forms
            .into_iter()
            .flatten()
            .any(|form| is_match(pattern, form))
    };
    let marked = |mark: char, test: &dyn Fn(&str) -> bool| {
        let mut all = entries.iter().copied();
        all.find(|entry| entry.strip_prefix(mark).is_some_and(test))
    };
    match (marked('-', &names_it), marked('+', &names_it)) {
        (Some(entry), _) => Some(entry),
        (None, Some(_)) => None,
        (None, None) => marked('!', &matches_it),
    }
}

/// A file beside an extension that keeps pi from finding it: an entry point, which makes the whole
/// folder one extension, or an ignore file.
fn hiding_file(plugin: &Path) -> Option<PathBuf> {
    let name = Path::new(plugin.file_name()?);
    let read = |file: &str| {
        let path = plugin.with_file_name(file);
        // pi passes over a file that it cannot read, too.
        let text = files::read_text_if_there(&path).ok()??;
        Some((path, text))
    };
    if let Some((path, text)) = read("package.json")
        && let Ok(manifest) = serde_json::from_str::<Value>(&text)
        && let Some(listed) = manifest["pi"]["extensions"].as_array()
    {
        let listed = listed.iter().filter_map(Value::as_str);
        let mut present: Vec<_> = listed.map(|entry| plugin.with_file_name(entry)).collect();
        present.retain(|entry| entry.exists());
        if !present.is_empty() {
            return (!present.iter().any(|entry| entry == plugin)).then_some(path);
        }
    }
    if let Some((path, _)) = read("index.ts").or_else(|| read("index.js")) {
        return Some(path);
    }
    let mut ignored_by = None;
    for (path, text) in [".gitignore", ".ignore", ".fdignore"]
        .into_iter()
        .filter_map(read)
    {
        for line in text.lines().map(str::trim_end) {
            let (pattern, ignorer) = match line.strip_prefix('!') {
                Some(pattern) => (pattern, None),
                None => (line, Some(&path)),
            };
            if is_match(pattern.trim_start_matches('/'), name) {
                ignored_by = ignorer.cloned();
            }
        }
    }
    ignored_by
}

fn is_match(pattern: &str, path: &Path) -> bool {
    let options = glob::MatchOptions {
        require_literal_separator: true,
        ..glob::MatchOptions::new()
    };
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_path_with(path, options))
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn entries_exclude_an_extension_in_pis_order() {
        let plugin = Path::new("/h/.pi/agent/extensions/interlock.ts");
        let (user, project) = ("/h/.pi/agent", "/h/p/.pi");
        for (base, list, is_excluded) in [
            (user, json!(["-extensions/interlock.ts"]), true),
            (
                user,
                json!(["-./extensions/interlock.ts", "+extensions/interlock.ts"]),
                true,
            ),
            (user, json!(["!*.ts"]), true),
            (user, json!(["!extensions/**"]), true),
            (user, json!(["!*.ts", "+extensions/interlock.ts"]), false),
            (
                user,
                json!(["-builtin:mcp", "!other.ts", "-interlock.ts"]),
                false,
            ),
            (project, json!(["!*.ts"]), false),
            (project, json!(["~/.pi/agent/extensions", "!*.ts"]), true),
            (
                project,
                json!(["../../.pi/agent/extensions/interlock.ts", "!interlock.ts"]),
                true,
            ),
        ] {
            let entry = excluding_entry(plugin, Path::new(base), &list);
            assert_eq!(entry.is_some(), is_excluded, "{base} {list}");
        }
    }

    #[test]
    fn files_beside_an_extension_can_hide_it() {
        for (name, text, is_hidden) in [
            ("index.js", "", true),
            (".gitignore", "node_modules\n/*.ts\n", true),
            (".ignore", "*\n!interlock.ts\n", false),
            (
                "package.json",
                r#"{"pi": {"extensions": ["other.ts"]}}"#,
                true,
            ),
            (
                "package.json",
                r#"{"pi": {"extensions": ["other.ts", "./interlock.ts"]}}"#,
                false,
            ),
            (
                "package.json",
                r#"{"pi": {"extensions": ["gone.ts"]}}"#,
                false,
            ),
        ] {
            let dir = tempfile::tempdir().unwrap();
            for (file, content) in [("interlock.ts", ""), ("other.ts", ""), (name, text)] {
                std::fs::write(dir.path().join(file), content).unwrap();
            }
            let hider = hiding_file(&dir.path().join("interlock.ts"));
            assert_eq!(hider.is_some(), is_hidden, "{name} {text}");
        }
    }
}
