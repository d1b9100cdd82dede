//! Cursor. It also runs the hooks in Claude Code's settings, and sends them its own payloads.

use std::path::PathBuf;

use interlock_host::files;
use interlock_host::home::Home;
use serde_json::{Value, json};

use crate::client::{
    Client, Entries, JsonSyntax, Managed, McpFile, PerSystem, Protected, Registration,
    SettingsScope,
};
use crate::handler::{CommandField, Grouping, Handler, HookShell, SwitchValue};
use crate::json::{self, first_text};
use crate::own_sandbox::{Invocation, OwnSandbox};
use crate::profile::{ArgumentKeys, Event, Evidence, Fields, Profile, Rewrites, Stage, ToolKind};
use crate::reply::{Action, Reply, with_notice};

const SHELL: &str = "Shell";

pub(crate) static PROFILE: Profile = Profile {
    recognise,
    events: &[
        ("preToolUse", Stage::Before),
        ("beforeShellExecution", Stage::Before),
        ("beforeMCPExecution", Stage::Before),
        ("beforeReadFile", Stage::Before),
        ("postToolUse", Stage::After),
        ("postToolUseFailure", Stage::AfterFailure),
        ("sessionStart", Stage::SessionStart),
    ],
    read,
    tools: &[
        (SHELL, ToolKind::SystemShell),
        ("Read", ToolKind::Read),
        ("ReadFile", ToolKind::Read),
        ("Grep", ToolKind::Search),
        ("Write", ToolKind::Write),
        ("StrReplace", ToolKind::Write),
        ("Delete", ToolKind::Delete),
        ("WebFetch", ToolKind::Fetch),
        ("WebSearch", ToolKind::WebSearch),
        ("Task", ToolKind::Inert),
    ],
    arguments: ArgumentKeys {
        command: &["command"],
        dir: &["working_directory", "cwd"],
        path: &["file_path", "path", "target_file"],
        search_globs: &["glob"],
        ..ArgumentKeys::NONE
    },
    corrections: |_, _| Vec::new(),
    is_unattended: || false,
    can_ask: |event| event.is("beforeShellExecution") || event.is("beforeMCPExecution"),
    rewrites: |event| match event.stage {
        Stage::After => Rewrites::McpTools,
        _ if event.is("preToolUse") => Rewrites::All,
        _ => Rewrites::None,
    },
    masks: Rewrites::McpTools,
    carries_notice: |_, _| true,
    render,
    exit_reason: |_| None,
    reason_at: "/agent_message",
    placeholder: Some(|_, _, notice| json!({"content": [{"type": "text", "text": notice}]})),
    client: Some(&CLIENT),
};

static CLIENT: Client = Client {
    title: "Cursor",
    program: "cursor-agent",
    own_sandbox: Some(OwnSandbox {
        package: None,
        is_on: is_sandboxed,
        off_switch: "pass `--sandbox disabled`",
    }),
    dir_name: ".cursor",
    moved_by: None,
    project_variable: None,
    protected: &[
        Protected::File {
            name: "hooks.json",
            empty: "{\"version\":1,\"hooks\":{}}\n",
        },
        Protected::Dir("hooks"),
    ],
    project_protected: &[],
    other_state: |_| Vec::new(),
    login_file: |_| None,
    user_files: &["hooks.json"],
    project_files: &[".cursor/hooks.json"],
    managed: Some(Managed {
        file: "hooks.json",
        dirs: PerSystem {
            linux: "/etc/cursor",
            macos: "/Library/Application Support/Cursor",
            windows: r"C:\ProgramData\Cursor",
        },
        switch: None,
        dir_key: None,
        needs_roots_file: false,
    }),
    syntax: JsonSyntax::WithComments,
    registration: Registration::Entries(Entries {
        events: &[
            "preToolUse",
            "beforeShellExecution",
            "beforeMCPExecution",
            "beforeReadFile",
            "postToolUse",
            "sessionStart",
        ],
        handler: Handler {
            grouping: Grouping::Flat,
            labels: &[],
            commands: &[CommandField::Piped("command")],
            shell: HookShell::Sh,
            timeout_key: "timeout",
            timeout_units_per_second: 1,
            fail_closed: Some(("failClosed", SwitchValue::Bool(true))),
        },
        file_version: Some(1),
    }),
    off_switches: &[],
    trust: None,
    other_switch: |_, _, _| None,
    filter: None,
    next_step: |scope| match scope {
        SettingsScope::Project => Some("Cursor runs a project's hooks only in a trusted workspace"),
        SettingsScope::User | SettingsScope::Managed => None,
    },
    mcp_files: |home| vec![(SettingsScope::User, CLIENT.state_dir(home).join("mcp.json"))],
    project_mcp_files: &[McpFile {
        path: ".cursor/mcp.json",
        key: "/mcpServers",
    }],
};

/// Its sandbox counts as on unless it is known to be off.
fn is_sandboxed(started: &Invocation<'_>) -> bool {
    const OFF: &str = "disabled";
    if let Some(mode) = started.values(&["--sandbox"]).last() {
        return *mode != OFF;
    }
    let settings = started.read(&CLIENT.state_dir(started.home).join("cli-config.json"));
    settings.is_none_or(|settings| settings["sandbox"]["mode"] != OFF)
}

fn recognise(payload: &Value, event: &str) -> Option<Evidence> {
    if payload.get("cursor_version").is_some() {
        return Some(Evidence::Signature);
    }
    let is_own = PROFILE.events.iter().any(|(name, _)| *name == event);
    is_own.then_some(Evidence::OwnEvent)
}

fn read(payload: &mut Value, event: &Event, fields: &mut Fields) {
    fields.session = first_text(payload, &["session_id", "conversation_id"]);
    // Only the generation's id is the same in each of the events for one call.
    fields.id = first_text(payload, &["generation_id", "tool_use_id"]);
    fields.cwd = json::text(payload, "cwd").map(native_path);
    let roots = payload["workspace_roots"].as_array().into_iter().flatten();
    fields.workspaces = roots.filter_map(Value::as_str).map(native_path).collect();
    fields.result = fields.result.take().map(json::decoded);

    let mcp_tool = fields
        .tool
        .as_deref()
        .and_then(|name| name.strip_prefix("MCP:"));
    if event.is("beforeShellExecution") {
        fields.tool = Some(SHELL.into());
        fields.input = Some(json!({"command": payload["command"]}));
    } else if event.is("beforeReadFile") {
        fields.tool = Some("Read".into());
        fields.input = Some(json!({"file_path": payload["file_path"]}));
        fields.content = first_text(payload, &["content"]);
    } else if mcp_tool.is_some() || event.is("beforeMCPExecution") {
        if let Some(tool) = mcp_tool {
            fields.tool = Some(tool.into());
        }
        // It does not always say which server a tool is from.
        let server = first_text(payload, &["mcp_server_name", "server"]);
        if server.is_none() {
            fields.server_address = first_text(payload, &["url", "command"]);
        }
        fields.server = Some(server.unwrap_or_else(|| "unknown".into()));
    }
}

/// The names under which its settings have the MCP server with this URL, command line or name.
pub(crate) fn servers_at(address: &str, home: &Home, workspaces: &[PathBuf]) -> Vec<String> {
    let mut paths: Vec<_> = (CLIENT.mcp_files)(home)
        .into_iter()
        .map(|(_, path)| path)
        .collect();
    paths.extend(
        workspaces
            .iter()
            .map(|root| root.join(CLIENT.project_mcp_files[0].path)),
    );
    let mut names = Vec::new();
    for path in paths {
        // A server whose file cannot be read stays `unknown`, which a policy can name.
        let Ok(Some(text)) = files::read_text_if_there(&path) else {
            continue;
        };
        let Ok(settings) = json::parse(&text) else {
            continue;
        };
        for (name, server) in settings["mcpServers"].as_object().into_iter().flatten() {
            let words = json::strings(&server["command"]).chain(json::strings(&server["args"]));
            let line = words.collect::<Vec<_>>().join(" ");
            if name == address || server["url"] == address || line == address.trim() {
                names.push(name.clone());
            }
        }
    }
    names
}

/// Cursor writes `C:\x` as `/C:/x`.
fn native_path(text: &str) -> PathBuf {
    match text.as_bytes() {
        [b'/', _, b':', ..] if cfg!(windows) => text[1..].into(),
        _ => text.into(),
    }
}

/// Whether each of the events for one call has this argument. The two for a shell command have
/// only the command in common.
pub(crate) fn is_in_every_event(tool: &str, argument: &str) -> bool {
    tool != SHELL || argument == "command"
}

/// A fail-closed hook that prints nothing blocks the call, so a pass is an explicit allow.
fn render(
    event: &Event,
    Reply {
        action,
        notice,
        context,
    }: Reply,
) -> Value {
    let stop = |permission: &str, reason: String| json!({"permission": permission, "user_message": reason, "agent_message": reason});
    let answer = if event.stage != Stage::Before {
        match action {
            Action::Pass => json!({}),
            Action::Rewrite(result) => json!({"updated_mcp_tool_output": result}),
            Action::Ask(reason) | Action::Deny(reason) => json!({"additional_context": reason}),
        }
    } else {
        match action {
            Action::Pass => json!({"permission": "allow"}),
            Action::Rewrite(input) => json!({"permission": "allow", "updated_input": input}),
            Action::Ask(reason) => stop("ask", reason),
            Action::Deny(reason) => stop("deny", reason),
        }
    };
    let answer = with_notice(answer, "additional_context", context);
    with_notice(answer, "user_message", notice)
}
