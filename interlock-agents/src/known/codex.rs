//! Codex. Its hooks are modelled on Claude Code's.

use std::path::Path;

use serde_json::{Value, json};

use super::claude::{permission, specific, with_context};
use crate::client::{
    Client, Entries, HookTrust, JsonSyntax, Managed, McpFile, Move, OffSwitch, PerSystem,
    Protected, Registration, SettingsScope, SwitchReach, TrustQuery,
};
use crate::filter_slot::{FilterRoute, FilterSlot};
use crate::handler::{CommandField, Grouping, Handler, HookShell, SwitchValue};
use crate::json;
use crate::own_sandbox::{Invocation, OwnSandbox};
use crate::profile::{ArgumentKeys, Event, Evidence, Fields, Profile, Rewrites, Stage, ToolKind};
use crate::reply::{Action, Reply, as_reason, with_notice};

/// The id of the request whose answer lists the hooks.
const LIST_ID: u32 = 2;
const ENVIRONMENT_POLICY: &str = "shell_environment_policy";

pub(crate) static PROFILE: Profile = Profile {
    recognise,
    events: &[
        ("PreToolUse", Stage::Before),
        ("PostToolUse", Stage::After),
        ("SessionStart", Stage::SessionStart),
    ],
    read,
    tools: &[
        ("Bash", ToolKind::SystemShell),
        ("shell", ToolKind::SystemShell),
        ("exec_command", ToolKind::SystemShell),
        ("local_shell", ToolKind::SystemShell),
        ("view_image", ToolKind::Read),
        ("apply_patch", ToolKind::Patch),
        ("web_search", ToolKind::WebSearch),
        ("spawn_agent", ToolKind::Inert),
        ("update_plan", ToolKind::Inert),
    ],
    arguments: ArgumentKeys {
        command: &["command", "cmd"],
        dir: &["workdir"],
        path: &["path"],
        patch: &["command", "input", "patch"],
        ..ArgumentKeys::NONE
    },
    // It takes an ask for a failure of the hook, and runs the tool.
    corrections: |_, _| Vec::new(),
    is_unattended: || false,
    can_ask: |_| false,
    rewrites: |_| Rewrites::All,
    masks: Rewrites::All,
    // It runs the tool if a deny has a key too many.
    carries_notice: |event, action| {
        event.is_after() || matches!(action, Action::Pass | Action::Rewrite(_))
    },
    render,
    exit_reason: stop_reason,
    reason_at: "/hookSpecificOutput/permissionDecisionReason",
    placeholder: None,
    client: Some(&CLIENT),
};

pub(crate) static CLIENT: Client = Client {
    title: "Codex",
    program: "codex",
    own_sandbox: Some(OwnSandbox {
        package: Some("@openai/codex"),
        is_on: is_sandboxed,
        off_switch: "pass `--sandbox danger-full-access`",
    }),
    dir_name: ".codex",
    moved_by: Some(Move::Dir("CODEX_HOME")),
    project_variable: None,
    protected: &[
        Protected::File {
            name: "hooks.json",
            empty: "{}\n",
        },
        Protected::File {
            name: "config.toml",
            empty: "",
        },
        Protected::Dir("hooks"),
        Protected::Dir("rules"),
    ],
    project_protected: &[],
    other_state: |_| Vec::new(),
    login_file: |home| Some(CLIENT.state_dir(home).join("auth.json")),
    user_files: &["hooks.json", "config.toml"],
    project_files: &[".codex/hooks.json", ".codex/config.toml"],
    managed: Some(Managed {
        file: "requirements.toml",
        dirs: PerSystem {
            linux: "/etc/codex",
            macos: "/etc/codex",
            windows: r"C:\ProgramData\OpenAI\Codex",
        },
        switch: Some(("features", "hooks")),
        dir_key: Some("managed_dir"),
        needs_roots_file: false,
    }),
    syntax: JsonSyntax::Strict,
    registration: Registration::Entries(Entries {
        events: &["PreToolUse", "PostToolUse", "SessionStart"],
        handler: Handler {
            grouping: Grouping::ByMatcher,
            labels: &[("type", "command")],
            commands: &[
                CommandField::Posix("command"),
                CommandField::PowerShell("commandWindows"),
            ],
            shell: HookShell::Account,
            timeout_key: "timeout",
            timeout_units_per_second: 1,
            fail_closed: Some(("onFailure", SwitchValue::Text("block"))),
        },
        file_version: None,
    }),
    off_switches: &[
        OffSwitch {
            name: "allow_managed_hooks_only",
            value: SwitchValue::Bool(true),
            reach: SwitchReach::SparesManaged,
        },
        OffSwitch {
            name: "features.hooks",
            value: SwitchValue::Bool(false),
            reach: SwitchReach::ManagedFromManaged,
        },
    ],
    // Its trust is tied to a hash of the entry, which only Codex can work out.
    trust: Some(HookTrust {
        advice: "start Codex, and trust the hook in /hooks, for each event",
        query,
        listed,
        is_listed_as_trusted,
        is_on_record,
    }),
    other_switch: |_, _, _| None,
    filter: Some(FilterSlot {
        user_file: "config.toml",
        // `requirements.toml` takes no variables. This file outranks a project's and the user's.
        managed_file: "managed_config.toml",
        table: &[ENVIRONMENT_POLICY, "set"],
        route: FilterRoute::StartupFiles,
        dropped_by,
    }),
    next_step: |scope| match scope {
        SettingsScope::User | SettingsScope::Project => Some(
            "Codex skips a hook until you trust it: start Codex, and trust it in /hooks, for each event",
        ),
        SettingsScope::Managed => None,
    },
    mcp_files: |home| {
        vec![(
            SettingsScope::User,
            CLIENT.state_dir(home).join("config.toml"),
        )]
    },
    project_mcp_files: &[McpFile {
        path: ".codex/config.toml",
        key: "/mcp_servers",
    }],
};

/// Its sandbox is on unless a flag, or each file that could decide, says that it is off.
fn is_sandboxed(started: &Invocation<'_>) -> bool {
    const OFF: &str = "danger-full-access";
    // An administrator's requirements can overrule any of them.
    let is_required = |file: &std::path::PathBuf| {
        started.read(file).is_none_or(|required| {
            let mut keys = required
                .as_object()
                .into_iter()
                .flat_map(|table| table.keys());
            keys.any(|key| key.contains("sandbox") || key.contains("permission"))
        })
    };
    if started.has(&["sandbox", "--full-auto"])
        || started
            .files(SettingsScope::Managed)
            .iter()
            .any(is_required)
    {
        return true;
    }
    if started.has(&["--dangerously-bypass-approvals-and-sandbox", "--yolo"]) {
        return false;
    }
    if let Some(mode) = started.values(&["--sandbox", "-s"]).last() {
        return *mode != OFF;
    }
    for setting in started.values(&["--config", "-c"]).iter().rev() {
        match setting
            .split_once('=')
            .map(|(key, value)| (key.trim(), value))
        {
            Some(("sandbox_mode", mode)) => return mode.trim().trim_matches(['"', '\'']) != OFF,
            Some(("profile" | "default_permissions", _)) => return true,
            _ => {}
        }
    }
    if !started
        .values(&["--profile", "-p", "--cd", "-C"])
        .is_empty()
        || started.has(&["--ignore-user-config"])
    {
        return true;
    }
    // A project's file counts only once it is trusted, so it may turn the sandbox on and never off.
    let users = started.files(SettingsScope::User);
    let mut is_off = false;
    for file in started.all_files() {
        let Some(settings) = started.read(&file) else {
            return true;
        };
        let mode = &settings["sandbox_mode"];
        let has_profile = ["profile", "default_permissions"]
            .iter()
            .any(|key| !settings[key].is_null());
        if has_profile || !mode.is_null() && mode != OFF {
            return true;
        }
        is_off |= mode == OFF && users.contains(&file);
    }
    !is_off
}

fn recognise(payload: &Value, event: &str) -> Option<Evidence> {
    match event {
        "PreToolUse" | "PostToolUse" if payload.get("turn_id").is_some() => {
            Some(Evidence::OwnField)
        }
        "PreToolUse" | "PostToolUse" => Some(Evidence::IfConfigured),
        _ => None,
    }
}

fn read(payload: &mut Value, _: &Event, fields: &mut Fields) {
    // A command's `workdir` comes as the payload's folder.
    fields.is_cwd_chosen = true;
    if let Some(workspace) = json::text(payload, "workspace_cwd") {
        fields.workspaces.push(workspace.into());
    }
}

/// A bare allow counts as a failure of the hook, yet other arguments are taken only with an allow.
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
            json!({"decision": "block", "reason": as_reason(&result)})
        }
        Action::Ask(reason) | Action::Deny(reason) if event.is_after() => {
            json!({"decision": "block", "reason": reason})
        }
        Action::Rewrite(input) => specific(
            "PreToolUse",
            json!({"permissionDecision": "allow", "updatedInput": input}),
        ),
        Action::Ask(reason) | Action::Deny(reason) => {
            specific("PreToolUse", permission("deny", &reason))
        }
    };
    // After exit code 2 it reads nothing but the reason.
    let answer = if answer.get("reason").is_some() {
        with_notice(answer, "reason", context)
    } else {
        with_context(answer, event, context)
    };
    with_notice(answer, "systemMessage", notice)
}

/// The reason in a reply that refuses a call or blocks what has happened.
fn stop_reason(answer: &Value) -> Option<&str> {
    let specific = &answer["hookSpecificOutput"];
    if specific["permissionDecision"] == "deny" {
        return specific["permissionDecisionReason"].as_str();
    }
    answer["reason"].as_str()
}

/// A list of the variables to keep is applied after `set`. It has an older and a newer spelling.
fn dropped_by(settings: &Value, variable: &str) -> Option<&'static str> {
    let policy = &settings[ENVIRONMENT_POLICY];
    let listed = policy["include_only"].as_array().into_iter().flatten();
    if leaves_out(listed.filter_map(Value::as_str).collect(), variable) {
        return Some("shell_environment_policy.include_only");
    }
    let mut included = Vec::new();
    for (pattern, action) in policy["filters"].as_object().into_iter().flatten() {
        if action == "include" {
            included.push(pattern.as_str());
        }
    }
    leaves_out(included, variable).then_some("shell_environment_policy.filters")
}

fn leaves_out(patterns: Vec<&str>, variable: &str) -> bool {
    let matches = |pattern: &&str| {
        glob::Pattern::new(&pattern.to_uppercase()).is_ok_and(|pattern| pattern.matches(variable))
    };
    !patterns.is_empty() && !patterns.iter().any(matches)
}

fn query(dir: &Path) -> TrustQuery {
    let client = json!({"name": "interlock", "version": interlock_ir::VERSION});
    let requests = [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": LIST_ID, "method": "hooks/list", "params": {"cwds": [dir.to_string_lossy()]}}),
    ];
    TrustQuery {
        arguments: &["app-server"],
        input: requests.map(|request| format!("{request}\n")).concat(),
    }
}

fn listed(line: &str) -> Option<Vec<Value>> {
    // It prints other lines too.
    let answer = json::parse(line).ok()?;
    if answer["id"] != LIST_ID {
        return None;
    }
    answer.pointer("/result/data/0/hooks")?.as_array().cloned()
}

fn is_listed_as_trusted(listed: &[Value], command: &str) -> bool {
    let mut ours = listed
        .iter()
        .filter(|entry| entry["command"] == command)
        .peekable();
    ours.peek().is_some()
        && ours.all(|entry| entry["trustStatus"] == "trusted" && entry["enabled"] != false)
}

fn is_on_record(settings: &Value, file: &Path, (group, place): (usize, usize)) -> bool {
    let key = format!("{}:pre_tool_use:{group}:{place}", file.display());
    let state = &settings["hooks"]["state"][&key];
    state["trusted_hash"].is_string() && state["enabled"] != false
}
