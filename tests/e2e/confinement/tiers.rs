//! The choice between the supervisor and mounts, for an agent with a sandbox of its own and for a host.

use crate::scratch::{INTERLOCK, Scratch, finish};
use crate::support::confined::project;

#[track_caller]
fn check(scratch: &Scratch, tier: &str, command: &str) {
    let plan = scratch
        .sh(&format!("interlock run --plan --json -- {command}"))
        .ok()
        .json();
    assert_eq!(plan["plan"]["tier"], tier, "{command}");
}

#[test]
fn an_agents_own_sandbox_gets_mounts() {
    let scratch = project(vec![], &["x"]);
    for command in [
        "codex",
        "/opt/bin/codex exec -s read-only",
        "codex -c sandbox_mode=danger-full-access --sandbox=workspace-write",
        "codex exec -- --yolo",
        "npx -y @openai/codex@latest",
        "bash -lc 'cd x; codex exec hello'",
        "env GEMINI_SANDBOX=docker gemini",
        "gemini -s",
        "node node_modules/@qwen-code/qwen-code/cli-entry.js --sandbox",
        r#"claude --settings '{"sandbox":{"enabled":true}}'"#,
        "copilot --sandbox",
        "cursor-agent",
    ] {
        check(&scratch, "mounts", command);
    }
    for command in [
        "codex --yolo",
        "codex exec --sandbox danger-full-access",
        r#"codex -c 'sandbox_mode="danger-full-access"'"#,
        "npm exec @openai/codex -- --dangerously-bypass-approvals-and-sandbox",
        "grep codex x",
        "claude",
        "gemini --sandbox=false",
        "copilot",
        "cursor-agent --sandbox disabled",
        "opencode",
    ] {
        check(&scratch, "supervisor", command);
    }
}

#[test]
fn an_agents_settings_count_and_doubt_means_on() {
    let scratch = project(vec![], &["x"]);
    let off = "sandbox_mode = 'danger-full-access'";
    check(scratch.write(".codex/config.toml", off), "mounts", "codex");
    check(
        scratch.write("../.codex/config.toml", off),
        "supervisor",
        "codex",
    );
    check(&scratch, "mounts", "codex --profile careful");
    check(
        scratch.write(".codex/config.toml", "sandbox_mode = 'read-only'"),
        "mounts",
        "codex",
    );

    let on = r#"{"sandbox": {"enabled": true}}"#;
    check(
        scratch.write(".claude/settings.local.json", on),
        "mounts",
        "claude",
    );
    check(
        &scratch,
        "supervisor",
        r#"claude --settings '{"sandbox":{"enabled":false}}'"#,
    );
    check(
        scratch.write("../.copilot/settings.json", on),
        "mounts",
        "copilot",
    );
    check(&scratch, "supervisor", "copilot --no-sandbox");
    check(
        scratch.write("../.gemini/settings.json", "{"),
        "mounts",
        "gemini",
    );
    let tools = r#"{"tools": {"executionSandbox": {"network": "closed"}}}"#;
    check(
        scratch.write("../.qwen/settings.json", tools),
        "mounts",
        "qwen",
    );
}

#[test]
fn run_says_why_it_took_mounts_and_how_to_have_the_supervisor() {
    let scratch = project(vec![], &["x"]);
    scratch.sh("ln -s /bin/true codex").ok();
    scratch
        .run("run -- ./codex")
        .ok()
        .complains("Codex's own sandbox is on")
        .complains("`--sandbox danger-full-access`")
        .complains("The supervisor would add");
    scratch
        .run("run --tier supervisor -- ./codex")
        .ok()
        .complains("cannot write under the supervisor");
}

#[test]
fn doctor_tries_the_supervisor() {
    let scratch = project(vec![], &["x"]);
    scratch
        .run("doctor")
        .says("works, with the write supervisor");
}

#[test]
fn doctor_prints_the_apparmor_remedy_only_where_apparmor_restricts() {
    let scratch = project(vec![], &["x"]);
    let doctor = |restriction: &str| {
        scratch.write(
            "../kernel/apparmor_restrict_unprivileged_userns",
            restriction,
        );
        let mut command = scratch.command("bwrap");
        command.args("--unshare-user --disable-userns --dev-bind / / --ro-bind".split(' '));
        command
            .arg(scratch.path("../kernel"))
            .args(["/proc/sys/kernel", INTERLOCK, "doctor"]);
        finish(&mut command, String::new()).says("will refuse to start")
    };
    doctor("1\n")
        .says("sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict")
        .lacks("sysctl");
    doctor("0\n").lacks("apparmor_parser");
}
