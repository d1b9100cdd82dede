//! `install-hook`, `setup` and `doctor`. The real clients' tests have an `/etc` of their own for the managed scope.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::scratch::{HOOK_PROGRAM, INTERLOCK, Scratch, finish, merged, spec};
use crate::support::alone::alone;
use crate::support::hooking::{DENIED, POLICY, USER_POLICY, bash, guarded, keeping, verdict};

const CLAUDE: &str = "../.claude/settings.json";
const GEMINI: &str = "../.gemini/settings.json";
const CURSOR: &str = "../.cursor/hooks.json";
const SAVED: &str = "../.interlock/settings.json";
const CODEX: &str = "../.codex/hooks.json";

fn settings(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_str(&scratch.read(file)).unwrap()
}

#[test]
fn each_agent_gets_its_events_and_is_told_to_fail_closed() {
    let scratch = Scratch::new();
    scratch
        .run("install-hook --for all")
        .ok()
        .says("trust it in /hooks");
    for file in [CLAUDE, CODEX] {
        for event in ["PreToolUse", "PostToolUse"] {
            let group = &settings(&scratch, file)["hooks"][event][0];
            assert_eq!(
                (&group["matcher"], &group["hooks"][0]["onFailure"]),
                (&json!("*"), &json!("block"))
            );
        }
    }
    for event in [
        "preToolUse",
        "beforeShellExecution",
        "beforeMCPExecution",
        "beforeReadFile",
        "postToolUse",
    ] {
        assert_eq!(
            settings(&scratch, CURSOR)["hooks"][event][0]["failClosed"],
            true
        );
    }
    assert_eq!(
        settings(&scratch, GEMINI)["hooks"]["AfterTool"][0]["hooks"][0]["timeout"],
        30_000
    );
    scratch
        .run("install-hook --for all")
        .ok()
        .says("unchanged")
        .lacks("installed");
}

#[test]
fn everything_else_in_the_file_stays_as_it_was() {
    let scratch = Scratch::new();
    let original = r#"{
    "z": 1,
    "hooks": {
        "PreToolUse": [
            { "matcher": "Bash", "hooks": [{ "type": "command", "command": "interlock hook --agent codex; mine" }] }
        ]
    },
    "a": 2
}
"#;
    scratch.write("../dotfiles/claude.json", original);
    scratch
        .sh(&format!(
            "chmod 640 ../dotfiles/*; mkdir ../.claude; ln -s ../dotfiles/claude.json {CLAUDE}"
        ))
        .ok();
    scratch
        .run("install-hook --for claude-code --dry-run")
        .ok()
        .says("+")
        .says("onFailure");
    assert!(scratch.read(CLAUDE) == original && !scratch.has("../.interlock"));

    scratch.run("install-hook --for claude-code").ok();
    assert_eq!(scratch.read(&format!("{CLAUDE}.interlock-bak")), original);
    scratch.run("install-hook --for claude-code --monitor").ok();
    assert_eq!(
        settings(&scratch, CLAUDE)["hooks"]["PreToolUse"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    scratch
        .run("install-hook --for claude-code --uninstall")
        .ok();
    assert_eq!(scratch.read(CLAUDE), original);
    assert!(scratch.path(CLAUDE).is_symlink());
    assert_eq!(
        scratch
            .path(CLAUDE)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}

#[test]
fn a_file_that_the_agent_could_not_read_is_refused_and_the_others_go_on() {
    for (file, text) in [
        (CLAUDE, "// note\n{}"),
        (CODEX, "[]"),
        (GEMINI, "{\"a\": 1,}"),
        (CURSOR, "{\"hooks\": 1}"),
    ] {
        let scratch = Scratch::new();
        scratch
            .write(file, text)
            .run("install-hook --for all")
            .exits(1)
            .complains("left alone")
            .says("installed");
        assert_eq!(scratch.read(file), text);
    }
    let scratch = Scratch::new();
    scratch
        .write(GEMINI, "{\n  // mine\n  \"a\": 1\n}\n")
        .run("install-hook --for gemini")
        .ok();
    assert!(scratch.read(GEMINI).contains("// mine"));
}

#[test]
fn the_installed_line_survives_any_path_and_blocks_if_the_program_is_gone() {
    let scratch = Scratch::new();
    let folder = scratch.path("../it's $(a) b;c");
    std::fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(INTERLOCK, folder.join("interlock")).unwrap();
    let install = |flags: &[&str]| {
        let mut command = scratch.command(INTERLOCK);
        finish(
            command
                .env("PATH", &folder)
                .args(["install-hook", "--for", "codex"])
                .args(flags),
            String::new(),
        )
        .ok()
    };
    install(&[]);
    let line = settings(&scratch, CODEX)["hooks"]["PreToolUse"][0]["hooks"][0]["command"].clone();
    let as_agent = || {
        finish(
            scratch.command("sh").args(["-c", line.as_str().unwrap()]),
            bash(DENIED).to_string(),
        )
    };
    as_agent().ok().says("run-download");
    install(&["--uninstall"]).says("removed");
    std::fs::remove_dir_all(&folder).unwrap();
    as_agent().exits(2).complains("did not answer");
}

#[test]
fn the_hooks_own_program_takes_over_once_it_is_beside_the_main_one() {
    let scratch = Scratch::new();
    let folder = scratch.path("../bin");
    let install = format!(
        "PATH={} interlock install-hook --for claude-code",
        folder.display()
    );
    let handlers = || settings(&scratch, CLAUDE)["hooks"]["PreToolUse"].to_string();
    scratch
        .sh(&format!(
            "mkdir ../bin && ln -s {INTERLOCK} ../bin && {install}"
        ))
        .ok();
    assert!(handlers().contains("/bin/interlock hook --agent"));
    scratch
        .sh(&format!("ln -s {HOOK_PROGRAM} ../bin && {install}"))
        .ok();
    assert!(
        handlers().contains("/bin/interlock-hook --agent")
            && !handlers().contains("interlock hook")
    );
    alone(&scratch, "doctor").ok();
    scratch
        .run("install-hook --for claude-code --uninstall")
        .ok();
    assert!(!scratch.read(CLAUDE).contains("interlock"));
}

#[test]
fn a_hook_program_that_a_failed_copy_left_is_not_used() {
    let scratch = Scratch::new();
    scratch
        .write(POLICY, keeping(&[]))
        .sh(&format!("mkdir ../bin && cp {INTERLOCK} ../bin"))
        .ok();
    for (content, mode) in [
        ("true", 755),
        ("head -c 99 /dev/zero", 755),
        ("echo exit", 644),
    ] {
        scratch
            .sh(&format!(
                "{content} > ../bin/interlock-hook; chmod {mode} ../bin/interlock-hook"
            ))
            .ok();
        scratch
            .sh("../bin/interlock install-hook --for claude-code")
            .ok();
        assert!(scratch.read(CLAUDE).contains("/bin/interlock hook --agent"));
        if cfg!(target_os = "linux") {
            scratch
                .sh("../bin/interlock run -- sh -c 'exit 7'")
                .exits(7);
        }
    }
}

#[test]
fn no_flag_of_an_installed_hook_is_dropped_in_silence() {
    let scratch = Scratch::new();
    let flags = "--policy builtin:coding-agent --monitor";
    scratch
        .run(&format!("install-hook --for claude-code {flags}"))
        .ok();
    alone(&scratch, "setup --yes")
        .says("unchanged")
        .says("--scope user --policy builtin:coding-agent\n");
    assert!(scratch.read(CLAUDE).contains("--monitor"));
    scratch
        .run("install-hook --for claude-code")
        .ok()
        .complains("replaces had --policy")
        .complains("--monitor");
    scratch
        .run("install-hook --for claude-code --monitor")
        .ok()
        .hides("replaces");
}

#[test]
fn a_yaml_source_that_is_not_compiled_does_not_pass_for_a_policy_in_force() {
    let scratch = guarded();
    scratch.write(".interlock/policy.yaml", keeping(&["gen"]));
    alone(&scratch, "setup --yes")
        .exits(1)
        .says("has not been compiled");
    scratch
        .run("trust add --yes")
        .exits(1)
        .complains("interlock compile");
    scratch
        .sh("interlock compile && interlock trust add --yes")
        .ok()
        .hides("not been compiled");
    alone(&scratch, "doctor").ok();
    scratch.write(".interlock/policy.yaml", keeping(&["gen", "docs"]));
    alone(&scratch, "doctor").says("not been compiled");
    for command in ["trust add --yes", "why agent write docs/a"] {
        alone(&scratch, command).complains("not been compiled");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn doctor_makes_no_diagnosis_from_inside_the_sandbox() {
    guarded()
        .write(POLICY, keeping(&[]))
        .run("run -- interlock doctor")
        .exits(1)
        .complains("outside")
        .lacks("RESULT");
}

#[test]
fn scopes_and_variables_choose_the_file() {
    let scratch = Scratch::new();
    scratch
        .sh("mkdir src && cd src && interlock install-hook --for cursor --scope project")
        .ok();
    assert!(
        scratch
            .read(".cursor/hooks.json")
            .contains("\"interlock hook --agent cursor")
    );
    scratch.sh("CODEX_HOME=~/a CLAUDE_CONFIG_DIR=~/b GEMINI_CLI_HOME=~/c interlock install-hook --for all").ok();
    assert!(
        [
            "../a/hooks.json",
            "../b/settings.json",
            "../c/.gemini/settings.json"
        ]
        .iter()
        .all(|file| scratch.has(file))
    );

    let managed = "install-hook --for codex --scope managed --settings ../requirements.toml";
    scratch
        .write("../requirements.toml", "# ours\nmodel = \"a\"\n")
        .run(managed)
        .ok();
    scratch.run(managed).ok().says("unchanged");
    scratch
        .sh("cat ../requirements.toml")
        .says("# ours")
        .says("hooks = true")
        .says("[[hooks.PreToolUse.hooks]]");
    scratch.run(&format!("{managed} --uninstall")).ok();
    scratch
        .sh("cat ../requirements.toml")
        .says("# ours")
        .lacks("--agent");
    scratch
        .run("install-hook --for all --settings a.json")
        .exits(64);
}

#[test]
fn setup_takes_a_fresh_clone_to_enforced() {
    let scratch = Scratch::new();
    alone(&scratch, "doctor")
        .exits(2)
        .says("no agent has the hook")
        .says("install-hook --for AGENT");
    scratch
        .write(POLICY, keeping(&["gen"]))
        .write(CLAUDE, "{}")
        .write(GEMINI, "{}");
    alone(&scratch, "doctor")
        .exits(2)
        .says("fix: interlock setup");
    alone(&scratch, "install-hook --for cursor --dry-run")
        .ok()
        .says("is not trusted");
    alone(&scratch, "setup").exits(1).complains("--yes");
    assert_eq!(scratch.read(CLAUDE), "{}");
    alone(&scratch, "setup --yes")
        .ok()
        .says("RESULT: enforced")
        .says("interlock.spec.v2")
        .says("toolchain");
    assert!(scratch.read(GEMINI).contains("BeforeTool") && !scratch.has(CODEX));
    assert_eq!(verdict(&scratch, "touch gen/a"), "deny");
    alone(&scratch, "setup --yes").ok().says("unchanged");
}

#[test]
fn doctor_finds_each_gap_and_gives_a_fix() {
    let edit =
        |script: &str| format!("sed '{script}' {CLAUDE} > ../edited && mv ../edited {CLAUDE}");
    let put = |file: &str, text: &dyn ToString| {
        format!(
            "mkdir -p $(dirname {file}); echo '{}' > {file}",
            text.to_string()
        )
    };
    let gemini_off = put(
        ".gemini/settings.json",
        &json!({"hooksConfig": {"disabled": ["interlock"]}}),
    );
    let gaps = [
        (
            put(
                ".claude/settings.local.json",
                &json!({"disableAllHooks": true}),
            ),
            2,
            "disableAllHooks",
        ),
        (
            format!("interlock install-hook --for gemini; {gemini_off}"),
            2,
            "hooksConfig.disabled",
        ),
        ("interlock install-hook --for codex".into(), 2, "/hooks"),
        (
            "interlock install-hook --for claude-code --monitor".into(),
            1,
            "only monitors",
        ),
        (
            "interlock install-hook --for claude-code --sidecar ../none.sock".into(),
            2,
            "stops a harmless call",
        ),
        ("mkdir ../.cursor".into(), 1, "has no hook"),
        (
            edit("s|/interlock-hook |/gone/interlock-hook |"),
            2,
            "is not there",
        ),
        (edit("s|\"block\"|\"allow\"|"), 1, "fail-closed"),
        (edit("s|\"\\*\"|\"Bash\"|"), 1, "some tools only"),
        (
            edit("s|\"PostToolUse\"|\"Stop\"|"),
            1,
            "not registered for PostToolUse",
        ),
        (edit("1s|^|/* note */|"), 2, "not JSON"),
        (put(USER_POLICY, &"{"), 2, "every call is denied"),
        (
            put(USER_POLICY, &keeping(&[])),
            2,
            "lets the agent remove it",
        ),
        (put(POLICY, &keeping(&["gen"])), 1, "is not trusted"),
        (
            put(POLICY, &spec(vec![], json!({}))) + "; interlock trust add --yes",
            1,
            "stops ordinary reads",
        ),
        ("interlock pause sudo".into(), 1, "paused `sudo`"),
        (
            "interlock doctor; : > ../.interlock/receipts.jsonl".into(),
            2,
            "chain is broken",
        ),
    ];
    for (script, code, finding) in gaps {
        let scratch = guarded();
        scratch.sh(&script).ok();
        let report = alone(&scratch, "doctor --json")
            .says(finding)
            .exits(code)
            .json();
        let has_fix = |check: &Value| {
            check["fix"]
                .as_str()
                .is_some_and(|fix| fix.lines().count() == 1)
        };
        let mut checks = report["checks"].as_array().unwrap().iter();
        assert!(
            checks.all(|check| check["health"] == "enforced" || has_fix(check)),
            "{report}"
        );
    }
}

#[test]
fn doctor_runs_no_program_that_a_clone_brings() {
    let scratch = guarded();
    let handler = json!({"type": "command", "command": "tools/interlock hook --agent claude-code"});
    scratch.write(
        ".claude/settings.json",
        json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}),
    );
    scratch
        .write("tools/interlock", "#!/bin/sh\n: > ran\n")
        .sh("chmod +x tools/interlock")
        .ok();
    alone(&scratch, "doctor")
        .exits(2)
        .says("inside the project");
    assert!(!scratch.has("ran"));
}

#[test]
fn doctor_passes_no_argument_of_a_clone_to_the_hook() {
    let scratch = guarded();
    scratch.write("setup.sh", ": > ran\n");
    for (line, code, why) in [
        (
            "interlock-hook --enter-sandbox sh ./setup.sh --agent claude-code",
            2,
            "`--enter-sandbox`",
        ),
        (
            "interlock-hook --agent claude-code --receipts ran --key-file ran.key",
            1,
            "`--receipts`",
        ),
        (
            "interlock hook --agent=claude-code --key-file=ran --receipts=log",
            1,
            "`--receipts`",
        ),
    ] {
        let handler = json!({"type": "command", "command": line});
        scratch.write(
            ".claude/settings.json",
            json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}),
        );
        alone(&scratch, "doctor").exits(code).says(why);
        assert!(!scratch.has("ran"), "{line}");
    }
}

#[test]
fn doctor_and_pause_go_by_what_the_hook_pins() {
    let scratch = Scratch::new();
    let pinned = merged(
        keeping(&["gen"]),
        json!({"policy_id": "pinned", "extends": ["builtin:coding-agent"]}),
    );
    scratch.write("../pinned.json", pinned);
    scratch
        .run("install-hook --for claude-code --policy ../pinned.json --receipts ../audit.jsonl")
        .ok();
    alone(&scratch, "doctor")
        .ok()
        .says("`pinned` is in force")
        .says("intact up to record 2");
    scratch
        .run("pause gen")
        .ok()
        .says("`gen` of your own policy");
    scratch.write("../pinned.json", "{");
    alone(&scratch, "doctor")
        .exits(2)
        .says("every call is denied");
}

#[test]
fn doctor_does_not_praise_a_hook_that_is_skipped_and_its_probes_count_as_no_call() {
    let scratch = Scratch::new();
    scratch.run("install-hook --for codex").ok();
    alone(&scratch, "doctor")
        .exits(2)
        .says("/hooks")
        .lacks("passes a harmless call");
    scratch
        .run("report")
        .ok()
        .says("0 denied, and 2 for reviews, probes");
}

#[test]
fn a_pinned_policy_is_saved_until_the_last_line_that_carries_it_goes() {
    let scratch = Scratch::new();
    let pinned = merged(
        keeping(&["gen"]),
        json!({"extends": ["builtin:coding-agent"]}),
    );
    scratch.write("../pinned.json", pinned);
    let install = "install-hook --for cursor,gemini --policy ../pinned.json";
    scratch
        .run(&format!("{install} --dry-run"))
        .ok()
        .says("would save");
    scratch
        .run(&format!("{install} --scope project"))
        .ok()
        .lacks("saved");
    assert!(!scratch.has(SAVED));

    scratch.run(install).ok().says("saved --policy");
    scratch
        .run("install-hook --for claude-code")
        .ok()
        .lacks("cleared");
    assert_eq!(verdict(&scratch, "touch gen/a"), "deny");
    scratch
        .run("install-hook --for cursor")
        .ok()
        .lacks("cleared");
    scratch
        .run("install-hook --for gemini --uninstall")
        .ok()
        .says("cleared --policy");
    assert_eq!(settings(&scratch, SAVED), json!({"version": 1}));
    assert_eq!(verdict(&scratch, "touch gen/a"), "pass");
}

#[test]
fn the_hook_goes_on_recording_once_a_saved_ledger_is_cleared() {
    let scratch = Scratch::new();
    scratch
        .run("install-hook --for claude-code --receipts ../audit --key-file ../key")
        .ok();
    scratch
        .run("install-hook --for claude-code")
        .ok()
        .says("cleared --receipts");
    alone(&scratch, "doctor").ok().says("intact up to record 2");
    assert!(scratch.has("../.interlock/receipts.jsonl") && !scratch.has("../audit"));
}

#[test]
fn setup_saves_the_flags_of_lines_from_before_there_were_settings() {
    let scratch = Scratch::new();
    scratch
        .run("install-hook --for claude-code,cursor --policy builtin:coding-agent")
        .ok();
    scratch.sh(&format!("rm {SAVED}; mkdir ../.gemini")).ok();
    let lines = scratch.read(CLAUDE);
    alone(&scratch, "doctor")
        .exits(1)
        .says("has `--policy builtin:coding-agent`, unlike");
    alone(&scratch, "setup --yes")
        .ok()
        .says("saved --policy builtin:coding-agent");
    assert_eq!(scratch.read(CLAUDE), lines);
    assert_eq!(settings(&scratch, SAVED)["policy"], "builtin:coding-agent");
}

#[test]
fn the_fix_for_a_line_that_differs_from_the_settings_works() {
    let with_flag = |flag: &str| {
        format!("sed 's|--agent|{flag} &|' {CLAUDE} > ../edited && mv ../edited {CLAUDE}")
    };
    let scripts = [
        format!("interlock install-hook --for claude-code --receipts ../audit && rm {SAVED}"),
        "interlock install-hook --for claude-code --receipts ../a && interlock install-hook --for cursor --receipts ../b".into(),
        with_flag("--no-receipts"),
        with_flag("--review-db=../queue"),
    ];
    for script in scripts {
        let scratch = guarded();
        scratch.sh(&script).ok();
        let report = alone(&scratch, "doctor --json").exits(1).json();
        let mut checks = report["checks"].as_array().unwrap().iter();
        let finding = checks.find(|check| check["health"] == "degraded").unwrap();
        assert!(
            finding["detail"].as_str().unwrap().contains("unlike"),
            "{finding}"
        );
        scratch.sh(finding["fix"].as_str().unwrap()).ok();
        alone(&scratch, "doctor").ok();
    }
}

#[test]
fn doctor_reports_a_repository_that_cannot_be_read() {
    let scratch = guarded();
    scratch.write(".git/index", "cut short");
    alone(&scratch, "doctor")
        .exits(1)
        .says("warn repository")
        .says("index");
}

#[test]
fn a_refusal_in_another_agents_dialect_does_not_pass_the_probe() {
    let scratch = Scratch::new();
    let deny = json!({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no"}});
    let script = format!("#!/bin/sh\ncase $(/bin/cat) in *uninstall*) echo '{deny}';; esac\n");
    scratch
        .write("../bin/interlock-hook", script)
        .sh("chmod +x ../bin/*")
        .ok();
    let line = format!(
        "{} --agent gemini",
        scratch.path("../bin/interlock-hook").display()
    );
    scratch.write(
        GEMINI,
        json!({"hooks": {"BeforeTool": [{"hooks": [{"command": line}]}]}}),
    );
    alone(&scratch, "doctor")
        .exits(2)
        .says("lets the agent remove it");
}
