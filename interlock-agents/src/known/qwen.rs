//! Qwen Code. It has Claude Code's events, and much of Gemini CLI's tools.

use std::path::Path;

use interlock_host::files;
use interlock_host::home::Home;
use serde_json::{Value, json};

use super::claude::{permission, specific, with_context};
use crate::client::{
    Client, Entries, FoundSwitch, JsonSyntax, Managed, McpFile, Move, OffSwitch, PerSystem,
    Protected, Registration, SettingsScope, SwitchReach,
};
use crate::handler::{CommandField, Grouping, Handler, HookShell, SwitchValue};
use crate::own_sandbox::{Invocation, OwnSandbox};
use crate::profile::{ArgumentKeys, Event, Evidence, Fields, Profile, Rewrites, Stage, ToolKind};
use crate::reply::{Action, Reply, as_reason, with_notice};

/// Either variable switches off every hook.
const SAFE_MODES: [&str; 2] = ["QWEN_CODE_SAFE_MODE", "QWEN_CODE_SIMPLE"];
/// It ignores a reply of over 1 MiB, and JSON takes up to six bytes for one.
const MAX_RESULT_BYTES: usize = 160 << 10;
/// On Windows it would start the hook in `cmd`.
const HOOK_SHELL: &str = if cfg!(windows) { "powershell" } else { "bash" };

pub(crate) static PROFILE: Profile = Profile {
    // It runs no other agent's hooks, and no other runs its own.
    recognise: |_, event| {
        let is_own = PROFILE.events.iter().any(|(name, _)| *name == event);
        is_own.then_some(Evidence::IfConfigured)
    },
    events: &[
        ("PreToolUse", Stage::Before),
        ("PostToolUse", Stage::After),
        ("PostToolUseFailure", Stage::AfterFailure),
        ("SessionStart", Stage::SessionStart),
    ],
    read,
    tools: &[
        ("run_shell_command", ToolKind::SystemShell),
        ("monitor", ToolKind::SystemShell),
        ("read_file", ToolKind::Read),
        ("zoom_image", ToolKind::Read),
        ("glob", ToolKind::List),
        ("list_directory", ToolKind::List),
        ("grep_search", ToolKind::Search),
        ("write_file", ToolKind::Write),
        ("edit", ToolKind::Write),
        ("notebook_edit", ToolKind::Write),
        ("web_fetch", ToolKind::Fetch),
        ("web_search", ToolKind::WebSearch),
        ("cron_create", ToolKind::Schedule),
        ("agent", ToolKind::Inert),
        ("todo_write", ToolKind::Inert),
        ("ask_user_question", ToolKind::Inert),
        ("enter_plan_mode", ToolKind::Inert),
        ("exit_plan_mode", ToolKind::Inert),
        ("tool_search", ToolKind::Inert),
        ("get_goal", ToolKind::Inert),
        ("update_goal", ToolKind::Inert),
    ],
    arguments: ArgumentKeys {
        command: &["command"],
        dir: &["directory"],
        path: &["file_path", "notebook_path", "path"],
        search_globs: &["glob"],
        ..ArgumentKeys::NONE
    },
    // It trims and unescapes a path before it tells the hook.
    corrections: |_, _| Vec::new(),
    is_unattended: || false,
    can_ask: |event| !event.is_after(),
    // Its manual has `updatedInput`, which its code ignores.
    rewrites: |event| match event.stage {
        Stage::After => Rewrites::All,
        _ => Rewrites::None,
    },
    // The output of a command that fails cannot be replaced, and its settings can hold no filter.
    masks: Rewrites::AllButShell,
    carries_notice: |_, _| true,
    render,
    exit_reason: |answer| {
        let fields = &answer["hookSpecificOutput"];
        match fields["permissionDecision"].as_str() {
            Some("deny") => fields["permissionDecisionReason"].as_str(),
            _ => None,
        }
    },
    reason_at: "/hookSpecificOutput/permissionDecisionReason",
    placeholder: None,
    client: Some(&CLIENT),
};

static CLIENT: Client = Client {
    title: "Qwen Code",
    program: "qwen",
    own_sandbox: Some(OwnSandbox {
        package: Some("@qwen-code/qwen-code"),
        is_on: is_sandboxed,
        off_switch: "leave out `--sandbox`, `QWEN_SANDBOX`, `tools.sandbox` and `tools.executionSandbox`",
    }),
    dir_name: ".qwen",
    moved_by: Some(Move::Dir("QWEN_HOME")),
    project_variable: Some("QWEN_PROJECT_DIR"),
    protected: &[
        Protected::File {
            name: "settings.json",
            empty: "{}\n",
        },
        Protected::File {
            name: ".env",
            empty: "",
        },
        Protected::Dir("hooks"),
        Protected::Dir("extensions"),
    ],
    project_protected: &[Protected::File {
        name: ".qwen/.env",
        empty: "",
    }],
    other_state: |_| Vec::new(),
    login_file: |home| Some(CLIENT.state_dir(home).join("oauth_creds.json")),
    user_files: &["settings.json"],
    project_files: &[".qwen/settings.json"],
    managed: Some(Managed {
        file: "settings.json",
        dirs: PerSystem {
            linux: "/etc/qwen-code",
            macos: "/Library/Application Support/QwenCode",
            windows: r"C:\ProgramData\qwen-code",
        },
        switch: None,
        dir_key: None,
        needs_roots_file: false,
    }),
    syntax: JsonSyntax::WithComments,
    registration: Registration::Entries(Entries {
        events: &[
            "PreToolUse",
            "PostToolUse",
            "PostToolUseFailure",
            "SessionStart",
        ],
        handler: Handler {
            grouping: Grouping::ByMatcher,
            labels: &[
                ("name", "interlock"),
                ("type", "command"),
                ("shell", HOOK_SHELL),
            ],
            commands: &[CommandField::Shell("command")],
            shell: HookShell::QuietBash,
            timeout_key: "timeout",
            // It reads 1000 or more as milliseconds, and older releases read any number so.
            timeout_units_per_second: 1000,
            fail_closed: None,
        },
        file_version: None,
    }),
    off_switches: &[OffSwitch {
        name: "disableAllHooks",
        value: SwitchValue::Bool(true),
        reach: SwitchReach::UnlessPinned,
    }],
    trust: None,
    other_switch: safe_mode,
    filter: None,
    next_step: |_| None,
    mcp_files: |home| {
        let file = CLIENT.state_dir(home).join("settings.json");
        vec![(SettingsScope::User, file)]
    },
    project_mcp_files: &[McpFile {
        path: ".qwen/settings.json",
        key: "/mcpServers",
    }],
};

fn is_sandboxed(started: &Invocation<'_>) -> bool {
    let files = started.all_files();
    started.turns_on(&["--sandbox", "-s"], "QWEN_SANDBOX")
        || started.any_turns_on(&files, "/tools/sandbox")
        || started.any_turns_on(&files, "/tools/executionSandbox")
}

fn read(payload: &mut Value, _: &Event, fields: &mut Fields) {
    // A payload does not say whether a person is there. This is the mode of runs without one.
    fields.is_unattended = payload["permission_mode"] == "yolo";
}

/// An explicit allow would skip its own prompt, so a pass is silence.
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
        (Stage::After, Action::Rewrite(result)) => {
            let text = as_reason(result.get("llmContent").unwrap_or(&result));
            in_place_of_result(&text, context.as_deref())
        }
        (Stage::After, Action::Ask(reason) | Action::Deny(reason)) => {
            in_place_of_result(&reason, context.as_deref())
        }
        (Stage::AfterFailure, Action::Ask(reason) | Action::Deny(reason)) => {
            specific(&event.to_string(), json!({"additionalContext": reason}))
        }
        (_, Action::Ask(reason)) => specific("PreToolUse", permission("ask", &reason)),
        (_, Action::Deny(reason)) => specific("PreToolUse", permission("deny", &reason)),
        (_, Action::Rewrite(_)) => {
            let reason =
                "Interlock would have to change this call, which Qwen Code does not allow.";
            specific("PreToolUse", permission("deny", reason))
        }
    };
    let context = context.filter(|_| answer.get("stopReason").is_none());
    with_notice(
        with_context(answer, event, context),
        "systemMessage",
        notice,
    )
}

/// After a call it ignores a decision. A stop makes the reason all that the model gets of the
/// result, and the session goes on.
fn in_place_of_result(text: &str, context: Option<&str>) -> Value {
    let mut reason = text[..text.floor_char_boundary(MAX_RESULT_BYTES)].to_owned();
    if reason.len() < text.len() {
        reason +=
            "\n[Interlock left out the rest, which is more than Qwen Code takes from a hook.]";
    }
    let answer = json!({"continue": false, "stopReason": reason});
    with_notice(answer, "stopReason", context.map(String::from))
}

/// It loads variables from dotenv files and from its settings before it looks for a safe mode.
fn safe_mode(home: &Home, cwd: &Path, _: &Path) -> Option<FoundSwitch> {
    let state_dir = CLIENT.state_dir(home);
    let nearest = cwd
        .ancestors()
        .flat_map(|dir| [dir.join(".qwen/.env"), dir.join(".env")])
        .find(|path| path.is_file());
    let others = [
        state_dir.join(".env"),
        home.user.join(".env"),
        cwd.join(".qwen/settings.json"),
        state_dir.join("settings.json"),
    ];
    for path in nearest.into_iter().chain(others) {
        let text = files::read_text(&path).unwrap_or_default();
        if let Some(name) = SAFE_MODES.into_iter().find(|name| turns_on(&text, name)) {
            let reach = SwitchReach::Everything;
            return Some(FoundSwitch { path, name, reach });
        }
    }
    None
}

/// Whether a dotenv or JSON text gives a variable a value that counts as true.
fn turns_on(text: &str, variable: &str) -> bool {
    let mut lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with(['#', '/']));
    lines.any(|line| {
        let words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
        let mut words = words.filter(|word| !word.is_empty());
        words.any(|word| word == variable)
            && words.next().is_some_and(|value| {
                matches!(value.to_lowercase().as_str(), "1" | "true" | "yes" | "on")
            })
    })
}

#[cfg(test)]
mod tests {
    use super::turns_on;

    #[test]
    fn a_variable_is_found_in_dotenv_and_json() {
        for (text, expected) in [
            ("A=0\nMODE=1", true),
            ("export MODE='True'", true),
            (r#"{"env": {"MODE": "yes"}}"#, true),
            ("MODE=0", false),
            ("# MODE=1", false),
            ("MY_MODE=1", false),
            ("MODE=\nA=1", false),
        ] {
            assert_eq!(turns_on(text, "MODE"), expected, "{text}");
        }
    }
}
