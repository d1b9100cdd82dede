//! OpenCode. It has no command hooks, so a plug-in starts ours.

use std::path::{Path, PathBuf};

use interlock_host::home::Home;
use serde_json::Value;

use super::shim;
use crate::client::{
    Client, JsonSyntax, McpFile, Move, Protected, Registration, SettingsScope, StatePath,
    path_variable,
};
use crate::plugin::{Plugin, Skipped};
use crate::profile::{ArgumentKeys, Evidence, Grammar, Profile, Rewrites, Stage, ToolKind};

const EVENTS: &[(&str, Stage)] = &[
    ("tool.execute.before", Stage::Before),
    ("tool.execute.after", Stage::After),
    ("experimental.chat.system.transform", Stage::SessionStart),
];
const USER_SETTINGS: [&str; 3] = ["config.json", "opencode.json", "opencode.jsonc"];

pub(crate) static PROFILE: Profile = Profile {
    recognise: |_, event| {
        let is_own = EVENTS.iter().any(|(name, _)| *name == event);
        is_own.then_some(Evidence::OwnEvent)
    },
    events: EVENTS,
    read: shim::read,
    tools: &[
        ("bash", ToolKind::Shell(Grammar::Bash)),
        // The plug-in's name for `bash` where that tool runs PowerShell.
        ("powershell", ToolKind::Shell(Grammar::PowerShell)),
        ("read", ToolKind::Read),
        ("lsp", ToolKind::Read),
        ("glob", ToolKind::List),
        ("grep", ToolKind::Search),
        ("write", ToolKind::Write),
        ("edit", ToolKind::Write),
        ("apply_patch", ToolKind::Patch),
        ("webfetch", ToolKind::Fetch),
        ("websearch", ToolKind::WebSearch),
        ("task", ToolKind::Inert),
        ("todowrite", ToolKind::Inert),
        ("question", ToolKind::Inert),
        ("plan_exit", ToolKind::Inert),
        ("invalid", ToolKind::Inert),
    ],
    arguments: ArgumentKeys {
        command: &["command"],
        dir: &["workdir"],
        path: &["filePath", "path"],
        search_globs: &["include"],
        patch: &["patchText"],
        ..ArgumentKeys::NONE
    },
    corrections: |_, _| Vec::new(),
    is_unattended: || false,
    // A plug-in cannot raise its prompt.
    can_ask: |_| false,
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
    title: "OpenCode",
    program: "opencode",
    own_sandbox: None,
    dir_name: ".config/opencode",
    moved_by: Some(Move::Parent("XDG_CONFIG_HOME")),
    project_variable: None,
    protected: &[
        settings_file("config.json"),
        settings_file("opencode.json"),
        settings_file("opencode.jsonc"),
        Protected::Dir("plugin"),
        Protected::Dir("plugins"),
        Protected::Dir("tool"),
        Protected::Dir("tools"),
    ],
    project_protected: &[
        settings_file("opencode.json"),
        settings_file("opencode.jsonc"),
        settings_file(".opencode/opencode.json"),
        settings_file(".opencode/opencode.jsonc"),
        Protected::Dir(".opencode/plugin"),
        Protected::Dir(".opencode/plugins"),
        Protected::Dir(".opencode/tool"),
        Protected::Dir(".opencode/tools"),
    ],
    other_state,
    login_file: |home| Some(home.user.join(".local/share/opencode/auth.json")),
    user_files: &["plugins/interlock.ts"],
    project_files: &[".opencode/plugins/interlock.ts"],
    managed: None,
    syntax: JsonSyntax::WithComments,
    registration: Registration::Plugin(Plugin {
        shared: shim::SHARED_SOURCE,
        own: include_str!("../../plugins/opencode.ts"),
        skipped,
    }),
    off_switches: &[],
    trust: None,
    other_switch: |_, _, _| None,
    filter: None,
    next_step: |_| None,
    mcp_files: |home| {
        let dir = CLIENT.state_dir(home);
        let files = USER_SETTINGS.map(|name| (SettingsScope::User, dir.join(name)));
        files.into()
    },
    project_mcp_files: &[
        mcp_file("opencode.json"),
        mcp_file("opencode.jsonc"),
        mcp_file(".opencode/opencode.json"),
        mcp_file(".opencode/opencode.jsonc"),
    ],
};

const fn settings_file(name: &'static str) -> Protected {
    Protected::File {
        name,
        empty: "{}\n",
    }
}

const fn mcp_file(path: &'static str) -> McpFile {
    McpFile { path, key: "/mcp" }
}

fn other_state(home: &Home) -> Vec<StatePath> {
    let bases = [
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_STATE_HOME", ".local/state"),
        ("XDG_CACHE_HOME", ".cache"),
    ];
    let dirs = bases.map(|(variable, usual)| {
        let base = path_variable(variable).unwrap_or_else(|| home.user.join(usual));
        StatePath::Dir(base.join("opencode"))
    });
    dirs.into()
}

/// No setting switches a plug-in off, but variables do.
fn skipped(scope: SettingsScope, _: &Path, _: &[(PathBuf, Value)]) -> Option<Skipped> {
    let mut variables = vec!["OPENCODE_PURE"];
    if scope == SettingsScope::Project {
        variables.push("OPENCODE_DISABLE_PROJECT_CONFIG");
    }
    let is_on = |name: &&str| {
        let value = std::env::var(name).unwrap_or_default().to_lowercase();
        matches!(value.as_str(), "1" | "true" | "yes" | "y" | "on")
    };
    let name = variables.into_iter().find(is_on)?;
    Some(Skipped {
        cause: format!("`{name}` is set"),
        fix: "unset that variable",
    })
}
