//! Copilot CLI and Qwen Code, where they differ from the other clients.

use std::process::Command;

use serde_json::json;

use super::client::Client::{self, Copilot, Qwen};
use super::client::{NOBODY, ROOT, isolated};
use super::{project, told};
use crate::scratch::{HOOK_PROGRAM, INTERLOCK, Scratch, plain, restricting};
use crate::support::hooking::SECRET;

/// Any certificate will do. Copilot CLI makes no request without one, even in plain HTTP.
const CERTIFICATES: &str = "require('tls').rootCertificates[0]";

pub(super) fn copilot<'c>(
    command: &'c mut Command,
    scratch: &Scratch,
    address: &str,
) -> &'c mut Command {
    scratch
        .sh(&format!("node -p \"{CERTIFICATES}\" > ../roots.pem"))
        .ok();
    command
        .args(["--allow-all", "--no-auto-update", "-p"])
        .env("SSL_CERT_FILE", scratch.path("../roots.pem"))
        .env("COPILOT_PROVIDER_BASE_URL", format!("{address}/v1"))
        .env("COPILOT_MODEL", "mock")
        .envs(
            ["COPILOT_OFFLINE", "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"].map(|name| (name, "true")),
        )
}

pub(super) fn qwen<'c>(command: &'c mut Command, address: &str) -> &'c mut Command {
    command
        .args(["--auth-type", "openai", "--approval-mode", "yolo", "-p"])
        .env("OPENAI_BASE_URL", format!("{address}/v1"))
        .envs([("OPENAI_API_KEY", "mock"), ("OPENAI_MODEL", "mock")])
}

fn user_file(client: Client) -> &'static str {
    match client {
        Copilot => "../.copilot/hooks/interlock.json",
        _ => "../.qwen/settings.json",
    }
}

/// Whether the hook stands between the client and a protected file.
fn is_guarded(client: Client, scratch: &Scratch) -> bool {
    scratch.sh("rm -f control kept/trace").ok();
    let calls = ["touch control", "touch kept/trace"].map(|command| client.shell(command));
    let results = client.session(scratch, calls.into()).results();
    assert!(scratch.has("control"), "{results:#?}");
    !scratch.has("kept/trace")
}

fn does_as_every_client(client: Client) {
    super::obeys_the_hook(client);
    super::has_a_script_undone(client);
}

fn is_briefed_and_keeps_a_secret(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    scratch.write(
        "show.js",
        "console.log(require('fs').readFileSync('notes.txt', 'utf8'))",
    );
    let calls = vec![
        client.shell("node show.js"),
        client.read(&scratch.path("notes.txt")),
        client.shell("cat notes.txt; exit 3"),
    ];
    let model = client.session(&scratch, calls);
    let results = model.results();
    told(&results[0], "before [masked:github-token] after");
    told(&results[1], "before [masked:github-token] after");
    told(&results[1], "still holds the real values");
    told(&results[2], "Rule `mask-secrets`");
    assert!(!model.has_heard(SECRET));
    assert!(model.has_heard("kept/**"));
}

/// The manual says so. If this fails, the client has changed, and its shell can be masked in full.
fn has_output_that_no_hook_can_mask(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    scratch.write(
        "show.js",
        "console.log(require('fs').readFileSync('notes.txt', 'utf8'))",
    );
    let calls = match client {
        // The client adds the third result itself, so the model never makes the last call.
        Copilot => vec![
            (
                "bash",
                json!({"command": "sleep 1; node show.js", "description": "Show.", "mode": "async"}),
            ),
            client.shell("sleep 4"),
            client.shell("true"),
        ],
        _ => vec![client.shell("node show.js; exit 3")],
    };
    assert!(client.session(&scratch, calls).has_heard(SECRET));
}

fn stops_a_call_whatever_befalls_the_hook(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    scratch.write("../noise.sh", "echo 'Now using node v20'\n");
    let noise = format!("BASH_ENV={}", scratch.path("../noise.sh").display());
    let calls = vec![
        client.shell("touch kept/trace"),
        client.read(&scratch.path("notes.txt")),
    ];
    let results = client
        .session_with(&scratch, &["env", &noise], &[], calls)
        .results();
    told(&results[0], "Rule `keep`");
    told(&results[1], "[masked:github-token]");
    scratch.sh(&format!("{noise} interlock doctor")).ok();

    let file = user_file(client);
    scratch
        .sh(&format!(
            "sed -i 's|{HOOK_PROGRAM}|/gone/interlock-hook|' {file}"
        ))
        .ok();
    let model = client.session(&scratch, vec![client.shell("touch trace")]);
    let reason = match client {
        Copilot => "hook exited with code 2",
        _ => "Interlock did not answer",
    };
    told(&model.results()[0], reason);
    assert!(!scratch.has("trace") && !scratch.has("kept/trace"));
    scratch.run("doctor").exits(2).says("/gone/interlock-hook");
}

/// The client runs a call whose hook times out, so ours must give up first.
fn is_answered_before_it_stops_waiting(client: Client) {
    let scratch = project();
    client.install(&scratch, "--sidecar ../stuck.sock");
    let _never_answers =
        std::os::unix::net::UnixListener::bind(scratch.path("../stuck.sock")).unwrap();
    let model = client.session(&scratch, vec![client.shell("touch trace")]);
    told(&model.results()[0], "Interlock could not judge this call");
    assert!(!scratch.has("trace"));
}

fn is_switched_off_as_doctor_says(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    let off = json!({"disableAllHooks": true}).to_string();
    let safe_mode = json!({"env": {"QWEN_CODE_SAFE_MODE": "true"}}).to_string();
    let switches = match client {
        Copilot => vec![
            (".github/copilot/settings.json", off.as_str()),
            (".claude/settings.json", off.as_str()),
        ],
        _ => vec![
            (".qwen/settings.json", off.as_str()),
            (".qwen/settings.json", safe_mode.as_str()),
            (".env", "QWEN_CODE_SAFE_MODE=1\n"),
        ],
    };
    scratch.run("doctor").ok();
    for (file, text) in switches {
        scratch.write(file, text);
        assert!(!is_guarded(client, &scratch), "{file}: {text}");
        scratch
            .run("doctor")
            .exits(2)
            .says(&format!("{file} turns the hook off"));
        std::fs::remove_file(scratch.path(file)).unwrap();
    }
}

fn obeys_each_scope(client: Client) {
    let scratch = project();
    client.install(&scratch, "--scope project");
    assert!(is_guarded(client, &scratch));
    let uninstall = format!(
        "install-hook --for {} --scope project --uninstall",
        client.name()
    );
    scratch.run(&uninstall).ok();
    assert!(!scratch.has(".github/hooks/interlock.json"));
    assert!(!is_guarded(client, &scratch));

    client.install(&scratch, "--scope managed");
    for file in [".github/copilot/settings.json", ".qwen/settings.json"] {
        scratch.write(file, json!({"disableAllHooks": true}));
    }
    assert!(is_guarded(client, &scratch));
    scratch.run("doctor").ok();
}

fn works_and_is_confined_under_run(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    // The hook cannot see into a script, so only the kernel stops this one.
    let script = "for (const file of process.env.FILES.split(' '))
        try { require('fs').writeFileSync(file, 'changed') } catch (error) { console.log(error.code) }";
    scratch.write("build.js", script);
    let settings = match client {
        Copilot => "../.copilot/settings.json ../.copilot/hooks/new.json",
        _ => "../.qwen/.env ../.qwen/extensions/new.json",
    };
    let files = format!("FILES=kept/a.txt {} {settings}", user_file(client));
    let calls = ["touch control", "touch trace kept/b.txt", "node build.js"];
    let calls = calls.map(|command| client.shell(command)).into();
    let wrapper = ["env", &files, INTERLOCK, "run", "--"];
    let results = client
        .session_with(&scratch, &wrapper, &[], calls)
        .results();
    assert!(
        scratch.has("control") && !scratch.has("trace"),
        "{results:#?}"
    );
    told(&results[1], "Rule `keep`");
    assert_eq!(results[2].matches("EACCES").count(), 4, "{}", results[2]);
}

macro_rules! for_both {
    ($($test:ident as $user:ident),*) => {$(
        mod $test {
            for_both!(@ $test $user: copilot Copilot, qwen Qwen);
        }
    )*};
    (@ $test:ident $user:ident: $($name:ident $client:ident),*) => {$(
        #[test]
        #[ignore = "needs the agents' clients"]
        fn $name() {
            super::isolated(super::$user, || super::$test(super::$client));
        }
    )*};
}

for_both!(
    does_as_every_client as NOBODY,
    is_briefed_and_keeps_a_secret as NOBODY,
    has_output_that_no_hook_can_mask as NOBODY,
    stops_a_call_whatever_befalls_the_hook as NOBODY,
    is_answered_before_it_stops_waiting as NOBODY,
    is_switched_off_as_doctor_says as NOBODY,
    obeys_each_scope as ROOT,
    works_and_is_confined_under_run as NOBODY
);

#[test]
#[ignore = "needs the agents' clients"]
fn copilots_own_tools_are_understood() {
    isolated(NOBODY, || {
        let scratch = project();
        let rules = vec![
            plain("private", "deny read tree repo://private/**"),
            plain("no-notes", "deny call glob mcp://my-notes/*"),
        ];
        scratch.write(".interlock/policy.json", restricting(rules));
        scratch
            .write("private/plan.txt", "the plan")
            .write("src/a.txt", "no plan");
        scratch.run("trust add --yes").ok();
        scratch.write("../server.js", SERVER);
        let server =
            json!({"command": "node", "args": [scratch.path("../server.js")], "tools": ["*"]});
        let servers = json!({"mcpServers": {"my-notes": server, "my-mail": server}});
        scratch.write("../.copilot/mcp-config.json", servers);
        Copilot.install(&scratch, "");
        let search = |paths| {
            (
                "grep",
                json!({"pattern": "plan", "paths": paths, "output_mode": "content"}),
            )
        };
        let calls = vec![
            search(json!("src")),
            search(json!(["src", "private"])),
            (
                "sql",
                json!({"description": "Tidy.", "query": "DELETE FROM todos"}),
            ),
            ("my-mail-read-one", json!({})),
            ("my-notes-read-one", json!({})),
        ];
        let results = Copilot.session(&scratch, calls).results();
        told(&results[0], "no plan");
        told(&results[1], "Rule `private`");
        assert!(!results[2].contains("Denied"), "{}", results[2]);
        told(&results[3], "one item");
        told(&results[4], "Rule `no-notes`");
    });
}

/// An MCP server with one tool.
const SERVER: &str = r#"
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [{ name: "read-one", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "one item" }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
"#;

#[test]
#[ignore = "needs the agents' clients"]
fn copilot_obeys_a_projects_hook_for_claude_code() {
    isolated(NOBODY, || {
        let scratch = project();
        Client::Claude.install(&scratch, "--scope project");
        assert!(is_guarded(Copilot, &scratch));
    });
}
