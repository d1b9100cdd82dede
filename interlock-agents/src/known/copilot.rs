//! GitHub Copilot CLI. It also runs the hooks in a project's settings for Claude Code.

use std::path::Path;

use interlock_host::files;
use interlock_host::home::Home;
use interlock_ir::Uri;
use serde_json::{Value, json};

use super::claude::{self, permission, specific};
use crate::client::{
    Client, Entries, FoundSwitch, JsonSyntax, Managed, McpFile, Move, OffSwitch, PerSystem,
    Protected, Registration, SettingsScope, SwitchReach,
};
use crate::handler::{CommandField, Grouping, Handler, HookShell, SwitchValue};
use crate::json::{self, first_text, strings, take_first};
use crate::own_sandbox::{Invocation, OwnSandbox};
use crate::profile::{
    ArgumentKeys, Event, Evidence, Fields, Grammar, Profile, Rewrites, Stage, ToolKind,
};
use crate::reply::{Action, Reply, with_notice};

const OFF_SWITCH: &str = "disableAllHooks";
/// The MCP server that it comes with.
const OWN_SERVER: &str = "github-mcp-server";
/// The hook's parent is a shell, or Copilot itself.
const MAX_ANCESTORS: usize = 3;

pub(crate) static PROFILE: Profile = Profile {
    recognise,
    events: &[
        ("PreToolUse", Stage::Before),
        ("PostToolUse", Stage::After),
        ("PostToolUseFailure", Stage::AfterFailure),
        ("SessionStart", Stage::SessionStart),
    ],
    read,
    // At the events that are spelt as Claude Code's, most tools have Claude Code's names too.
    tools: &[
        ("Bash", ToolKind::SystemShell),
        ("bash", ToolKind::Shell(Grammar::Bash)),
        ("powershell", ToolKind::Shell(Grammar::PowerShell)),
        ("view", ToolKind::Read),
        ("glob", ToolKind::List),
        ("grep", ToolKind::Search),
        ("rg", ToolKind::Search),
        ("create", ToolKind::Write),
        ("edit", ToolKind::Write),
        ("apply_patch", ToolKind::Patch),
        ("web_fetch", ToolKind::Fetch),
        ("web_search", ToolKind::WebSearch),
        ("session_sql", ToolKind::Inert),
        ("session_store_sql", ToolKind::Inert),
        ("read_agent", ToolKind::Inert),
        ("write_agent", ToolKind::Inert),
        ("list_agents", ToolKind::Inert),
        ("list_bash", ToolKind::Inert),
        ("ask_user", ToolKind::Inert),
    ],
    arguments: ArgumentKeys {
        command: &["command"],
        path: &["path", "paths", "filePath"],
        ..ArgumentKeys::NONE
    },
    corrections: |_, _| Vec::new(),
    is_unattended,
    can_ask: |event| !event.is_after(),
    rewrites: |event| match event.stage {
        Stage::AfterFailure => Rewrites::None,
        _ => Rewrites::All,
    },
    // When a command ends in the background, the model gets its output and no hook is run.
    masks: Rewrites::AllButShell,
    carries_notice: |_, _| false,
    render,
    exit_reason: |answer| match answer["permissionDecision"].as_str() {
        Some("deny") => answer["permissionDecisionReason"].as_str(),
        _ => None,
    },
    reason_at: "/permissionDecisionReason",
    placeholder: None,
    client: Some(&CLIENT),
};

static CLIENT: Client = Client {
    title: "Copilot CLI",
    program: "copilot",
    own_sandbox: Some(OwnSandbox {
        package: Some("@github/copilot"),
        is_on: is_sandboxed,
        off_switch: "pass `--no-sandbox`",
    }),
    dir_name: ".copilot",
    moved_by: Some(Move::Dir("COPILOT_HOME")),
    project_variable: Some("COPILOT_PROJECT_DIR"),
    protected: &[
        Protected::File {
            name: "settings.json",
            empty: "{}\n",
        },
        Protected::Dir("hooks"),
        Protected::Dir("extensions"),
        Protected::Dir("installed-plugins"),
    ],
    project_protected: &[
        Protected::Dir(".github/hooks"),
        Protected::Dir(".github/extensions"),
    ],
    other_state: |_| Vec::new(),
    login_file: |_| None,
    user_files: &["hooks/interlock.json", "settings.json"],
    project_files: &[
        ".github/hooks/interlock.json",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
    ],
    managed: Some(Managed {
        file: "interlock.json",
        dirs: PerSystem {
            linux: "/etc/github-copilot/policy.d",
            macos: "/etc/github-copilot/policy.d",
            windows: r"C:\ProgramData\GitHub\Copilot\policy.d",
        },
        switch: None,
        dir_key: None,
        needs_roots_file: true,
    }),
    syntax: JsonSyntax::WithComments,
    registration: Registration::Entries(Entries {
        // With its own spelling, such as `preToolUse`, a payload does not name its event.
        events: &[
            "PreToolUse",
            "PostToolUse",
            "PostToolUseFailure",
            "SessionStart",
        ],
        handler: Handler {
            grouping: Grouping::Flat,
            labels: &[("type", "command")],
            commands: &[
                CommandField::Posix("bash"),
                CommandField::PowerShell("powershell"),
            ],
            shell: HookShell::QuietBash,
            timeout_key: "timeoutSec",
            timeout_units_per_second: 1,
            // It denies a call whose hook fails, and runs one whose hook times out.
            fail_closed: None,
        },
        file_version: Some(1),
    }),
    off_switches: &[OffSwitch {
        name: OFF_SWITCH,
        value: SwitchValue::Bool(true),
        reach: SwitchReach::SparesManaged,
    }],
    trust: None,
    other_switch: switch_for_claude,
    filter: None,
    next_step: |scope| {
        (scope == SettingsScope::Project)
            .then_some("Copilot CLI runs a project's hooks only in folders that you have trusted")
    },
    mcp_files: |home| {
        let file = CLIENT.state_dir(home).join("mcp-config.json");
        vec![(SettingsScope::User, file)]
    },
    project_mcp_files: &[McpFile {
        path: ".github/mcp.json",
        key: "/mcpServers",
    }],
};

fn is_sandboxed(started: &Invocation<'_>) -> bool {
    started.has(&["--sandbox"])
        || !started.has(&["--no-sandbox"])
            && started.any_turns_on(&started.all_files(), "/sandbox/enabled")
}

/// It has a payload of its own, and one that copies Claude Code's.
fn recognise(payload: &Value, event: &str) -> Option<Evidence> {
    let has = |key| payload.get(key).is_some();
    if has("toolName") {
        return Some(Evidence::OwnField);
    }
    match event {
        "PreToolUse" | "PostToolUse" | "PostToolUseFailure"
            if has("timestamp") && !has("tool_use_id") =>
        {
            Some(Evidence::Hint)
        }
        "SessionStart" if has("timestamp") && !has("transcript_path") => Some(Evidence::Hint),
        "PreToolUse" | "PostToolUse" => Some(Evidence::IfConfigured),
        _ => None,
    }
}

fn read(payload: &mut Value, _: &Event, fields: &mut Fields) {
    fields.session = first_text(payload, &["session_id", "sessionId"]);
    // A call has no id, but all of the hooks of one event are given the same time.
    fields.id_changes = fields.id.is_none();
    fields.id = first_text(payload, &["tool_use_id", "timestamp"]);
    fields.tool = first_text(payload, &["tool_name", "toolName"]);
    if fields.input.is_none() {
        fields.input = take_first(payload, &["toolArgs"]).map(json::decoded);
    }
    // This works on the session's own notes. Another agent's tool of that name may not.
    if fields.tool.as_deref() == Some("sql") {
        fields.tool = Some("session_sql".into());
    }
    if let Some((server, tool)) = fields.tool.as_deref().and_then(split_mcp_name) {
        fields.server = Some(server.into());
        fields.tool = Some(tool.into());
    }
}

/// An MCP tool is named `SERVER-TOOL`, and no other has a hyphen. Either part may hold more of
/// them, so the tool is given all that may be its name.
fn split_mcp_name(name: &str) -> Option<(&str, &str)> {
    if name.starts_with("mcp__") {
        return None;
    }
    match name
        .strip_prefix(OWN_SERVER)
        .and_then(|rest| rest.strip_prefix('-'))
    {
        Some(tool) => Some((OWN_SERVER, tool)),
        None => name.split_once('-'),
    }
}

/// The tool under each other reading of its name, in which the server's has more of the hyphens.
pub(crate) fn other_readings(server: &str, tool: &str) -> Vec<Uri> {
    let reading = |(at, _)| Uri::mcp_tool(&format!("{server}-{}", &tool[..at]), &tool[at + 1..]);
    tool.match_indices('-').map(reading).collect()
}

fn render(event: &Event, reply: Reply) -> Value {
    let answer = match (event.stage, reply.action) {
        (_, Action::Pass) => json!({}),
        (Stage::After | Stage::AfterFailure, Action::Rewrite(result)) => {
            let for_model = result.get("text_result_for_llm").unwrap_or(&result);
            let text = strings(for_model).collect::<Vec<_>>().join("\n");
            json!({"modifiedResult": {"resultType": "success", "textResultForLlm": text}})
        }
        (Stage::After, Action::Ask(reason) | Action::Deny(reason)) => {
            json!({"decision": "block", "reason": reason})
        }
        (Stage::AfterFailure, Action::Ask(reason) | Action::Deny(reason)) => {
            json!({"additionalContext": reason})
        }
        (_, Action::Rewrite(input)) => json!({"modifiedArgs": input}),
        // It is told from Claude Code only by a guess, so an ask has the shapes of both.
        (_, Action::Ask(reason)) => {
            let mut answer = specific("PreToolUse", permission("ask", &reason));
            answer["permissionDecision"] = "ask".into();
            answer["permissionDecisionReason"] = reason.into();
            answer
        }
        // Exit code 2 stops either. With that code, Claude Code's shape would cost it the reason.
        (_, Action::Deny(reason)) => permission("deny", &reason),
    };
    with_notice(answer, "additionalContext", reply.context)
}

/// Nothing in a payload or a variable tells `copilot -p` from a session with a person, so this
/// looks at its command line, where the system has `/proc`.
fn is_unattended() -> bool {
    let mut process = String::from("self");
    for _ in 0..MAX_ANCESTORS {
        let Some(parent) = parent_of(&process) else {
            return false;
        };
        let line = std::fs::read(format!("/proc/{parent}/cmdline")).unwrap_or_default();
        let line = String::from_utf8_lossy(&line);
        let mut words = line.split('\0');
        if Path::new(words.next().unwrap_or_default()).ends_with(CLIENT.program) {
            return words.any(|word| matches!(word.split('=').next(), Some("-p" | "--prompt")));
        }
        process = parent;
    }
    false
}

fn parent_of(process: &str) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The program's name, in brackets, may hold anything. Its state and its parent come next.
    let (_, rest) = stat.rsplit_once(") ")?;
    rest.split(' ').nth(1).map(String::from)
}

/// It obeys the switch in a project's settings for Claude Code, too.
fn switch_for_claude(_: &Home, _: &Path, root: &Path) -> Option<FoundSwitch> {
    let is_set = |path: &Path| {
        let text = files::read_text(path).unwrap_or_default();
        json::parse(&text).is_ok_and(|settings| settings[OFF_SWITCH] == true)
    };
    let files = claude::CLIENT.project_files(root);
    Some(FoundSwitch {
        path: files.into_iter().find(|path| is_set(path))?,
        name: OFF_SWITCH,
        reach: SwitchReach::SparesManaged,
    })
}
