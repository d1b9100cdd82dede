//! Gemini CLI.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::claude::with_context;
use crate::call::Call;
use crate::client::{
    Client, Entries, JsonSyntax, Managed, McpFile, Move, OffSwitch, PerSystem, Protected,
    Registration, SettingsScope, SwitchReach,
};
use crate::handler::{CommandField, Grouping, Handler, HookShell, SwitchValue};
use crate::json::{self, first_text};
use crate::own_sandbox::{Invocation, OwnSandbox};
use crate::profile::{ArgumentKeys, Event, Evidence, Fields, Profile, Rewrites, Stage, ToolKind};
use crate::reply::{Action, Reply, as_reason, with_notice};

/// The name that the hook is registered under.
const HOOK_NAME: &str = "interlock";
/// It looks for a file in the 50 nearest folders that are not ignored. This counts ignored ones too.
const MAX_SEARCHED_DIRS: usize = 5_000;

pub(crate) static PROFILE: Profile = Profile {
    recognise: |_, event| matches!(event, "BeforeTool" | "AfterTool").then_some(Evidence::OwnEvent),
    events: &[
        ("BeforeTool", Stage::Before),
        ("AfterTool", Stage::After),
        ("SessionStart", Stage::SessionStart),
    ],
    read,
    tools: &[
        ("run_shell_command", ToolKind::SystemShell),
        ("read_file", ToolKind::Read),
        ("read_many_files", ToolKind::ReadMatching),
        ("glob", ToolKind::List),
        ("list_directory", ToolKind::List),
        ("grep_search", ToolKind::Search),
        ("search_file_content", ToolKind::Search),
        ("write_file", ToolKind::Write),
        ("replace", ToolKind::Replace),
        ("web_fetch", ToolKind::Fetch),
        ("google_web_search", ToolKind::WebSearch),
        ("invoke_agent", ToolKind::Inert),
        ("complete_task", ToolKind::Inert),
        ("write_todos", ToolKind::Inert),
    ],
    arguments: ArgumentKeys {
        command: &["command"],
        dir: &["dir_path", "directory"],
        path: &["file_path", "dir_path", "path", "absolute_path"],
        search_globs: &["include", "include_pattern"],
        read_globs: &["paths", "include"],
        ..ArgumentKeys::NONE
    },
    // A hook's ask would override a deny in the user's own Gemini policy.
    corrections,
    is_unattended: || false,
    can_ask: |_| false,
    rewrites: |_| Rewrites::All,
    masks: Rewrites::All,
    carries_notice: |_, _| true,
    render,
    exit_reason: |answer| answer["reason"].as_str(),
    reason_at: "/reason",
    placeholder: None,
    client: Some(&CLIENT),
};

static CLIENT: Client = Client {
    title: "Gemini CLI",
    program: "gemini",
    own_sandbox: Some(OwnSandbox {
        package: Some("@google/gemini-cli"),
        is_on: is_sandboxed,
        off_switch: "leave out `--sandbox`, `GEMINI_SANDBOX`, `tools.sandbox` and `security.toolSandboxing`",
    }),
    dir_name: ".gemini",
    moved_by: Some(Move::Home("GEMINI_CLI_HOME")),
    project_variable: Some("GEMINI_PROJECT_DIR"),
    protected: &[
        Protected::File {
            name: "settings.json",
            empty: "{}\n",
        },
        Protected::Dir("hooks"),
        Protected::Dir("extensions"),
    ],
    project_protected: &[],
    other_state: |_| Vec::new(),
    login_file: |home| Some(CLIENT.state_dir(home).join("oauth_creds.json")),
    user_files: &["settings.json"],
    project_files: &[".gemini/settings.json"],
    managed: Some(Managed {
        file: "settings.json",
        dirs: PerSystem {
            linux: "/etc/gemini-cli",
            macos: "/Library/Application Support/GeminiCli",
            windows: r"C:\ProgramData\gemini-cli",
        },
        switch: Some(("hooksConfig", "enabled")),
        dir_key: None,
        needs_roots_file: true,
    }),
    syntax: JsonSyntax::WithComments,
    registration: Registration::Entries(Entries {
        events: &["BeforeTool", "AfterTool", "SessionStart"],
        handler: Handler {
            grouping: Grouping::ByMatcher,
            labels: &[("name", HOOK_NAME), ("type", "command")],
            commands: &[CommandField::Shell("command")],
            shell: HookShell::Bash,
            timeout_key: "timeout",
            timeout_units_per_second: 1000,
            fail_closed: None,
        },
        file_version: None,
    }),
    off_switches: &[
        // It joins these lists from all scopes.
        OffSwitch {
            name: "hooksConfig.disabled",
            value: SwitchValue::Text(HOOK_NAME),
            reach: SwitchReach::Everything,
        },
        OffSwitch {
            name: "hooksConfig.enabled",
            value: SwitchValue::Bool(false),
            reach: SwitchReach::ManagedFromManaged,
        },
    ],
    trust: None,
    other_switch: |_, _, _| None,
    filter: None,
    next_step: |_| Some("Gemini CLI runs hooks only in folders that you have trusted"),
    mcp_files: |home| {
        vec![(
            SettingsScope::User,
            CLIENT.state_dir(home).join("settings.json"),
        )]
    },
    project_mcp_files: &[McpFile {
        path: ".gemini/settings.json",
        key: "/mcpServers",
    }],
};

fn is_sandboxed(started: &Invocation<'_>) -> bool {
    let files = started.all_files();
    started.turns_on(&["--sandbox", "-s"], "GEMINI_SANDBOX")
        || started.any_turns_on(&files, "/tools/sandbox")
        || started.any_turns_on(&files, "/security/toolSandboxing")
}

fn read(payload: &mut Value, _: &Event, fields: &mut Fields) {
    // A call has no id, but all of the hooks of one event are given the same time.
    fields.id_changes = fields.id.is_none();
    fields.id = first_text(payload, &["tool_use_id", "timestamp"]);
    // An MCP tool's own name joins the server's and the tool's with `_`, which either may hold.
    if let Some(context) = payload.get("mcp_context") {
        fields.server = first_text(context, &["server_name"]);
        if let Some(tool) = first_text(context, &["tool_name"]) {
            fields.tool = Some(tool);
        }
    }
}

/// It mends a model's slips after the hook has seen them.
fn corrections(call: &Call, written: &str) -> Vec<String> {
    if call.tool == "web_fetch" {
        return Vec::from_iter(raw_github_url(written));
    }
    let mut paths = vec![written.replace('\0', "")];
    if let Some(rest) = paths[0].strip_prefix('@') {
        paths.push(rest.trim_start_matches(['/', '\\']).into());
    }
    if let Some(rest) = paths[0].strip_prefix("file://") {
        paths.push(rest.strip_prefix("localhost").unwrap_or(rest).into());
    }
    let mut all = paths.clone();
    for mut path in paths {
        // A path may be resolved, and so decoded, more than once.
        while let Ok(Cow::Owned(decoded)) = percent_decode_str(&path).decode_utf8() {
            all.push(decoded.clone());
            path = decoded;
        }
    }
    all
}

/// It fetches a file's page on GitHub from the host that serves the bare file.
fn raw_github_url(written: &str) -> Option<String> {
    let lower = written.to_ascii_lowercase();
    let (host, path) = lower.split_once("://")?.1.split_once('/')?;
    let host = host.rsplit('@').next()?.split(':').next()?;
    (host == "github.com" && path.contains("blob/"))
        .then(|| format!("https://raw.githubusercontent.com/{path}"))
}

/// The files that `replace` may edit in place of one at a relative path that leads nowhere. It is
/// `None` if the client may find a file that is not found here, as in a folder that was added to it.
pub(crate) fn found_files(call: &Call, written: &str) -> Option<Vec<String>> {
    let mut found = Vec::new();
    // With no text to replace, it makes the file.
    if json::text(&call.input, "old_string").is_none() || Path::new(written).is_absolute() {
        return Some(found);
    }
    let mut is_there = false;
    for path in corrections(call, written) {
        if call.cwd.join(&path).exists() {
            is_there = true;
        } else if !is_there {
            found.extend(files_ending_in(&call.cwd, &path)?);
        }
    }
    (is_there || !found.is_empty()).then_some(found)
}

/// The files beneath a folder whose paths end in this text, with the same name, unless there are too
/// many folders. The client edits a file only if it finds no other, but it may find fewer.
fn files_ending_in(root: &Path, end: &str) -> Option<Vec<String>> {
    let end = end.replace('\\', "/");
    let mut found = Vec::new();
    let mut pending = VecDeque::from([root.to_path_buf()]);
    for _ in 0..MAX_SEARCHED_DIRS {
        let Some(dir) = pending.pop_front() else {
            break;
        };
        // It skips a folder that cannot be read, too.
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name(), entry.path());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                // It refuses to edit anything in these.
                if name != ".git" && name != "node_modules" {
                    pending.push_back(path);
                }
            } else if Path::new(&end).file_name() == Some(&name) {
                let text = path
                    .to_string_lossy()
                    .replace(std::path::MAIN_SEPARATOR, "/");
                if text.ends_with(&end) {
                    found.push(text);
                }
            }
        }
    }
    pending.is_empty().then_some(found)
}

fn render(
    event: &Event,
    Reply {
        action,
        notice,
        context,
    }: Reply,
) -> Value {
    let answer = match action {
        Action::Pass => json!({}),
        Action::Rewrite(result) if event.is_after() => {
            let for_model = result.get("llmContent").unwrap_or(&result);
            json!({"decision": "deny", "reason": as_reason(for_model)})
        }
        Action::Rewrite(input) => {
            json!({"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": input}})
        }
        Action::Ask(reason) | Action::Deny(reason) => json!({"decision": "deny", "reason": reason}),
    };
    // The reason for a refusal is all that the model gets of that result.
    let answer = if answer.get("reason").is_some() {
        with_notice(answer, "reason", context)
    } else {
        with_context(answer, event, context)
    };
    with_notice(answer, "systemMessage", notice)
}
