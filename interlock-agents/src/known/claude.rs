//! Claude Code.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use interlock_host::home::Home;
use serde_json::{Value, json};

use crate::client::{
    Client, Entries, JsonSyntax, Managed, McpFile, Move, OffSwitch, PerSystem, Protected,
    Registration, SettingsScope, StatePath, SwitchReach, path_variable,
};
use crate::filter_slot::{FilterRoute, FilterSlot, ShellPrefix};
use crate::handler::{CommandField, Grouping, Handler, HookShell, SwitchValue};
use crate::json;
use crate::own_sandbox::{Invocation, OwnSandbox};
use crate::profile::{
    ArgumentKeys, Event, Evidence, Fields, Grammar, Profile, Rewrites, Stage, ToolKind,
};
use crate::reply::{Action, Reply, with_notice};

const STATE_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
/// It ends each command with this, to learn where `cd` has led.
const COMMAND_MARK: &str = "pwd -P >|";
/// A person has typed a slash command, which is about to be expanded.
const TYPED_COMMAND: &str = "UserPromptExpansion";
/// How much of a transcript is searched.
const MAX_TRANSCRIPT_BYTES: u64 = 256 << 20;
const SKILL_TOOL: &str = "Skill";
const STATE_FILE: &str = ".claude.json";

pub(crate) static PROFILE: Profile = Profile {
    recognise,
    events: &[
        ("PreToolUse", Stage::Before),
        ("PostToolUse", Stage::After),
        ("PostToolUseFailure", Stage::AfterFailure),
        (TYPED_COMMAND, Stage::Before),
        ("SessionStart", Stage::SessionStart),
    ],
    read,
    tools: &[
        ("Bash", ToolKind::Shell(Grammar::Bash)),
        ("PowerShell", ToolKind::Shell(Grammar::PowerShell)),
        ("Monitor", ToolKind::Monitor),
        ("Read", ToolKind::Read),
        ("NotebookRead", ToolKind::Read),
        ("Glob", ToolKind::List),
        ("LS", ToolKind::List),
        ("Grep", ToolKind::Search),
        ("Write", ToolKind::Write),
        ("Edit", ToolKind::Write),
        ("MultiEdit", ToolKind::Write),
        ("NotebookEdit", ToolKind::Write),
        ("WebFetch", ToolKind::Fetch),
        ("WebSearch", ToolKind::WebSearch),
        (SKILL_TOOL, ToolKind::Skill),
        ("ExitWorktree", ToolKind::LeaveWorkTree),
        ("CronCreate", ToolKind::Schedule),
        ("Artifact", ToolKind::Send),
        ("RemoteTrigger", ToolKind::Send),
        ("PushNotification", ToolKind::Send),
        ("Agent", ToolKind::Inert),
        ("Task", ToolKind::Inert),
        ("TodoWrite", ToolKind::Inert),
        ("AskUserQuestion", ToolKind::Inert),
        ("ExitPlanMode", ToolKind::Inert),
    ],
    arguments: ArgumentKeys {
        command: &["command"],
        path: &["file_path", "notebook_path", "path"],
        search_globs: &["glob"],
        ..ArgumentKeys::NONE
    },
    // It trims a search's path after the hook has seen it.
    corrections: |_, written| vec![written.trim().into()],
    is_unattended: || std::env::var_os("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|is| is == "0"),
    can_ask: |event| !event.is_after() && !event.is(TYPED_COMMAND),
    rewrites: |event| match event.stage {
        Stage::AfterFailure => Rewrites::None,
        _ if event.is(TYPED_COMMAND) => Rewrites::None,
        _ => Rewrites::All,
    },
    masks: Rewrites::All,
    carries_notice: |_, _| true,
    render,
    // No shell stands between it and the hook.
    exit_reason: |_| None,
    reason_at: "/hookSpecificOutput/permissionDecisionReason",
    // The model is shown a result that was refused, so only a replacement keeps one back.
    placeholder: Some(placeholder),
    client: Some(&CLIENT),
};

pub(crate) static CLIENT: Client = Client {
    title: "Claude Code",
    program: "claude",
    own_sandbox: Some(OwnSandbox {
        package: Some("@anthropic-ai/claude-code"),
        is_on: is_sandboxed,
        off_switch: r#"pass `--settings '{"sandbox":{"enabled":false}}'`"#,
    }),
    dir_name: ".claude",
    moved_by: Some(Move::Dir(STATE_VARIABLE)),
    project_variable: Some(PROJECT_VARIABLE),
    protected: &[
        Protected::File {
            name: "settings.json",
            empty: "{}\n",
        },
        Protected::Dir("hooks"),
        Protected::Dir("plugins"),
    ],
    project_protected: &[],
    other_state: |home| vec![StatePath::File(home.user.join(STATE_FILE))],
    login_file: |home| Some(CLIENT.state_dir(home).join(".credentials.json")),
    user_files: &["settings.json"],
    project_files: &[".claude/settings.json", ".claude/settings.local.json"],
    managed: Some(Managed {
        file: "managed-settings.json",
        dirs: PerSystem {
            linux: "/etc/claude-code",
            macos: "/Library/Application Support/ClaudeCode",
            windows: r"C:\Program Files\ClaudeCode",
        },
        switch: None,
        dir_key: None,
        needs_roots_file: false,
    }),
    syntax: JsonSyntax::Strict,
    registration: Registration::Entries(Entries {
        events: &[
            "PreToolUse",
            "PostToolUse",
            "PostToolUseFailure",
            TYPED_COMMAND,
            "SessionStart",
        ],
        handler: Handler {
            grouping: Grouping::ByMatcher,
            labels: &[("type", "command")],
            // A line would go through the shell prefix, which a project can set.
            commands: &[CommandField::Exec {
                program: "command",
                arguments: "args",
            }],
            shell: HookShell::Sh,
            timeout_key: "timeout",
            timeout_units_per_second: 1,
            fail_closed: Some(("onFailure", SwitchValue::Text("block"))),
        },
        file_version: None,
    }),
    off_switches: &[
        OffSwitch {
            name: "disableAllHooks",
            value: SwitchValue::Bool(true),
            reach: SwitchReach::ManagedFromManaged,
        },
        OffSwitch {
            name: "allowManagedHooksOnly",
            value: SwitchValue::Bool(true),
            reach: SwitchReach::SparesManaged,
        },
    ],
    trust: None,
    other_switch: |_, _, _| None,
    filter: Some(FilterSlot {
        user_file: "settings.json",
        managed_file: "managed-settings.json",
        table: &["env"],
        route: FilterRoute::Prefix(ShellPrefix {
            variable: "CLAUDE_CODE_SHELL_PREFIX",
            is_command,
            split: split_prefix,
        }),
        dropped_by: |_, _| None,
    }),
    next_step: |_| None,
    mcp_files,
    project_mcp_files: &[McpFile {
        path: ".mcp.json",
        key: "/mcpServers",
    }],
};

/// Its sandbox is off unless a setting turns it on. Only managed settings outrank `--settings`.
fn is_sandboxed(started: &Invocation<'_>) -> bool {
    const KEY: &str = "/sandbox/enabled";
    let mut managed = started.files(SettingsScope::Managed);
    if let Some(dir) = CLIENT.managed_dir()
        && let Ok(entries) = dir.join("managed-settings.d").read_dir()
    {
        managed.extend(entries.flatten().map(|entry| entry.path()));
    }
    if started.any_turns_on(&managed, KEY) {
        return true;
    }
    let given = match started.values(&["--settings"]).last() {
        Some(text) if text.trim_start().starts_with('{') => serde_json::from_str(text).ok(),
        Some(file) => started.read(&started.cwd.join(file)),
        None => Some(Value::Null),
    };
    match given.as_ref().map(|settings| settings.pointer(KEY)) {
        None => true,
        Some(Some(enabled)) => *enabled != false,
        Some(None) => started.any_turns_on(&started.all_files(), KEY),
    }
}

/// Hooks and MCP servers are told the project's root, and commands are not. Neither sign is
/// documented, so either one is enough for a script to be filtered.
fn is_command(script: &str) -> bool {
    script.contains(COMMAND_MARK) || std::env::var_os(PROJECT_VARIABLE).is_none()
}

/// All before the last ` -` is one program. It starts an MCP server without splitting the prefix
/// at all, so only a prefix with no arguments serves for everything.
fn split_prefix(prefix: &str) -> (&str, &str) {
    match prefix.rfind(" -") {
        Some(at) if at > 0 => (&prefix[..at], &prefix[at + 1..]),
        _ => (prefix, ""),
    }
}

fn recognise(payload: &Value, event: &str) -> Option<Evidence> {
    match event {
        "PostToolUseFailure" if payload.get("timestamp").is_none() => Some(Evidence::OwnEvent),
        TYPED_COMMAND => Some(Evidence::OwnEvent),
        "PreToolUse" | "PostToolUse" => Some(Evidence::SharedEvent),
        _ => None,
    }
}

fn read(payload: &mut Value, event: &Event, fields: &mut Fields) {
    fields.is_unattended = payload["permission_mode"] == "dontAsk";
    fields.transcript = json::text(payload, "transcript_path").map(Into::into);
    if event.is(TYPED_COMMAND) {
        fields.id = json::first_text(payload, &["prompt_id"]);
        fields.tool = Some(SKILL_TOOL.into());
        fields.input =
            Some(json!({"skill": payload["command_name"], "args": payload["command_args"]}));
    }
}

/// The folders that have been added to a session, by a flag, a setting or a command. Only its
/// transcript names them all, in the last of its notes on the environment.
pub(crate) fn added_dirs(transcript: &Path) -> io::Result<Vec<PathBuf>> {
    const KEY: &str = "additionalWorkingDirectories";
    let mut dirs = Vec::new();
    // Opening a pipe would wait for a writer.
    if !transcript.is_file() {
        return Ok(dirs);
    }
    let finder = memchr::memmem::Finder::new(KEY);
    let file = File::open(transcript)?.take(MAX_TRANSCRIPT_BYTES);
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        if finder.find(&line).is_some()
            && let Ok(row) = json::parse(&String::from_utf8_lossy(&line))
            && row["attachment"]["type"] == "environment"
        {
            let listed = json::strings(&row["attachment"]["snapshot"][KEY]);
            dirs = listed.map(PathBuf::from).collect();
        }
    }
    Ok(dirs)
}

/// An explicit allow would skip Claude Code's own prompt, so a pass is silence.
fn render(
    event: &Event,
    Reply {
        action,
        notice,
        context,
    }: Reply,
) -> Value {
    let answer = match (event.stage, action) {
        (_, Action::Pass) => json!({}),
        (Stage::After | Stage::AfterFailure, Action::Rewrite(result)) => {
            specific("PostToolUse", json!({"updatedToolOutput": result}))
        }
        (Stage::After, Action::Ask(reason) | Action::Deny(reason)) => {
            json!({"decision": "block", "reason": reason})
        }
        (Stage::AfterFailure, Action::Ask(reason) | Action::Deny(reason)) => {
            specific(&event.to_string(), json!({"additionalContext": reason}))
        }
        (_, Action::Ask(reason) | Action::Deny(reason)) if event.is(TYPED_COMMAND) => {
            json!({"decision": "block", "reason": reason})
        }
        (_, Action::Rewrite(input)) => specific("PreToolUse", json!({"updatedInput": input})),
        (_, Action::Ask(reason)) => specific("PreToolUse", permission("ask", &reason)),
        (_, Action::Deny(reason)) => specific("PreToolUse", permission("deny", &reason)),
    };
    with_notice(
        with_context(answer, event, context),
        "systemMessage",
        notice,
    )
}

/// Adds text that the model gets beside a call's result.
pub(super) fn with_context(mut answer: Value, event: &Event, context: Option<String>) -> Value {
    if context.is_some() {
        let mut fields = answer["hookSpecificOutput"].take();
        fields["hookEventName"] = event.to_string().into();
        answer["hookSpecificOutput"] = with_notice(fields, "additionalContext", context);
    }
    answer
}

/// A reply whose fields are those of one event.
pub(super) fn specific(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({"hookSpecificOutput": fields})
}

pub(super) fn permission(decision: &str, reason: &str) -> Value {
    json!({"permissionDecision": decision, "permissionDecisionReason": reason})
}

/// A payload that was cut short lacks the fields after the long one, so the results that can be
/// that long are written out in full.
fn placeholder(tool: &str, shape: Value, notice: &str) -> Value {
    match tool {
        "Bash" | "PowerShell" => json!({"stdout": notice, "stderr": "", "interrupted": false}),
        "Read" => json!({
            "type": "text",
            "file": {"filePath": "", "content": notice, "numLines": 1, "startLine": 1, "totalLines": 1},
        }),
        _ if shape.is_array() => json!([{"type": "text", "text": notice}]),
        _ => shape,
    }
}

fn mcp_files(home: &Home) -> Vec<(SettingsScope, PathBuf)> {
    let user_dir = path_variable(STATE_VARIABLE).unwrap_or_else(|| home.user.to_path_buf());
    let mut files = vec![(SettingsScope::User, user_dir.join(STATE_FILE))];
    if let Some(dir) = CLIENT.managed_dir() {
        files.push((SettingsScope::Managed, dir.join("managed-mcp.json")));
    }
    files
}
