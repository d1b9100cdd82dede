//! The filter, behind the clients that take one.

use serde_json::json;

use super::client::Client::{self, Claude, Codex, Gemini};
use super::client::{NOBODY, ROOT, isolated};
use super::{project, told};
use crate::scratch::Scratch;
use crate::support::filtering::{CLAUDE_SETTINGS, MASK};
use crate::support::hooking::SECRET;

/// A server with one tool, which says whether it talks to the agent itself or to a filter's pipe.
const SERVER: &str = r#"
const direct = require('fs').fstatSync(1).isSocket();
require('readline').createInterface({input: process.stdin}).on('line', line => {
    const {id, method, params} = JSON.parse(line);
    const result = {
        'initialize': {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: 'demo', version: '1'}},
        'tools/list': {tools: [{name: 'route', inputSchema: {type: 'object'}}]},
        'tools/call': {content: [{type: 'text', text: `direct: ${direct}`}]},
    }[method];
    const answer = result ? {result} : {error: {code: -32601, message: 'unknown'}};
    if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, ...answer}));
});
"#;

/// Gives the client settings of the user's own, and installs the hook among them.
fn install_among(client: Client, scratch: &Scratch, file: &str, settings: impl ToString) {
    client.install(scratch, "--uninstall");
    scratch.write(file, settings);
    scratch
        .run(&format!("install-hook --for {}", client.name()))
        .ok();
}

#[test]
#[ignore = "needs the agents' clients"]
fn claude_code_masks_failed_commands_and_works_as_before() {
    isolated(NOBODY, || {
        for shell in ["/usr/bin/bash", "/usr/bin/zsh"] {
            let scratch = project();
            scratch.write("server.js", SERVER);
            let servers =
                json!({"mcpServers": {"demo": {"command": "node", "args": ["server.js"]}}});
            scratch.write("servers.json", servers);
            let settings = json!({
                "env": {"CLAUDE_CODE_SHELL": shell},
                "permissions": {"deny": ["Bash(touch denied)"]},
            });
            install_among(Claude, &scratch, CLAUDE_SETTINGS, settings);
            let calls = vec![
                Claude.shell("cat notes.txt; cat notes.txt >&2; exit 3"),
                (
                    "Bash",
                    json!({"command": "cat notes.txt; sleep 4", "timeout": 1500}),
                ),
                (
                    "Bash",
                    json!({"command": "cat notes.txt", "run_in_background": true}),
                ),
                Claude.shell("(while :; do sleep 1; done) & echo started ${ZSH_NAME-bash}"),
                Claude.shell("touch denied"),
                Claude.shell("grep absent notes.txt"),
                ("mcp__demo__route", json!({})),
                Claude.shell("cd kept"),
                Claude.shell("pwd"),
            ];
            let model =
                Claude.session_with(&scratch, &[], &["--mcp-config", "servers.json"], calls);
            let results = model.results();
            assert!(!model.has_heard(SECRET), "{results:#?}");
            told(
                &results[0],
                &format!("Exit code 3\\nbefore {MASK} after\\nbefore {MASK} after"),
            );
            told(
                &results[3],
                &format!("started {}", &shell["/usr/bin/".len()..]),
            );
            told(&results[4], "has been denied");
            assert!(!scratch.has("denied"));
            told(&results[5], "\"is_error\":false");
            told(&results[6], "direct: true");
            told(&results[8], "project/kept");
            // A command in the background writes to a file, which the model may read later.
            scratch
                .sh("cat $(find /tmp /home -name '*.output')")
                .says(MASK)
                .lacks(SECRET);
        }

        // It kills a command that runs out of time only where it cannot move it to the background.
        let scratch = project();
        let settings = json!({"env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}});
        install_among(Claude, &scratch, CLAUDE_SETTINGS, settings);
        let call = json!({"command": "cat notes.txt; sleep 200", "timeout": 1500});
        let model = Claude.session(&scratch, vec![("Bash", call)]);
        told(&model.results()[0], "timed out");
        told(&model.results()[0], MASK);
        assert!(!model.has_heard(SECRET));
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn claude_code_masks_inside_its_own_sandbox() {
    isolated(NOBODY, || {
        let scratch = project();
        let value = ["plum", "Orchard", "71"].join("-");
        scratch.write(".env", format!("DB_PASSWORD={value}\n"));
        scratch.write(
            "fail.sh",
            "cut -d= -f2 .env; cat notes.txt ../.interlock/policy.json; exit 3",
        );
        let sandbox = json!({"enabled": true, "filesystem": {"denyRead": ["~/.interlock"]}});
        install_among(
            Claude,
            &scratch,
            CLAUDE_SETTINGS,
            json!({"sandbox": sandbox}),
        );
        let model = Claude.session(&scratch, vec![Claude.shell("sh fail.sh")]);
        let result = &model.results()[0];
        for text in ["Exit code 3", MASK, "policy.json: No such file"] {
            told(result, text);
        }
        assert!(
            !model.has_heard(SECRET) && !model.has_heard(&value),
            "{result}"
        );
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn codex_masks_running_commands_and_works_as_before() {
    isolated(NOBODY, || {
        let scratch = project();
        Codex.install(&scratch, "");
        let rule = "prefix_rule(pattern=['touch', 'denied'], decision='forbidden')\n";
        scratch.write("../.codex/rules/own.rules", rule);
        let mut calls = vec![
            (
                "exec_command",
                json!({"cmd": "pwd; [ -w /opt ] || echo confined; exit 3", "workdir": scratch.path("kept")}),
            ),
            Codex.shell("touch denied"),
        ];
        for shell in ["/usr/bin/bash", "/usr/bin/zsh"] {
            for (login, tty) in [(false, false), (true, false), (true, true)] {
                let cmd = "cat notes.txt; [ -t 1 ]; echo terminal $?; sleep 200";
                let call = json!({"cmd": cmd, "shell": shell, "login": login, "tty": tty, "yield_time_ms": 2000});
                calls.push(("exec_command", call));
            }
        }
        for sandbox in ["danger-full-access", "workspace-write"] {
            let flags = ["--dangerously-bypass-hook-trust", "-s", sandbox];
            let model = Codex.session_with(&scratch, &[], &flags, calls.clone());
            let results = model.results();
            assert!(!model.has_heard(SECRET), "{results:#?}");
            told(&results[0], "exited with code 3");
            told(&results[0], "project/kept");
            let is_confined = results[0].contains("confined");
            assert_eq!(is_confined, sandbox == "workspace-write", "{}", results[0]);
            told(&results[1], "rejected");
            assert!(!scratch.has("denied"));
            for (result, (_, call)) in results.iter().zip(&calls).skip(2) {
                told(result, "Process running");
                told(result, &format!("before {MASK} after"));
                told(
                    result,
                    if call["tty"] == true {
                        "terminal 0"
                    } else {
                        "terminal 1"
                    },
                );
            }
        }
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn doctor_agrees_with_the_clients_about_whose_settings_win() {
    isolated(ROOT, || {
        for client in [Claude, Codex] {
            let scratch = project();
            let trust = format!("projects.{:?}.trust_level = 'trusted'", scratch.project);
            install_among(client, &scratch, "../.codex/config.toml", trust);
            scratch.write(
                ".claude/settings.json",
                json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}),
            );
            scratch.write(
                ".codex/config.toml",
                "shell_environment_policy.set.BASH_ENV = ''",
            );
            let leaks = || {
                let running = json!({"cmd": "cat notes.txt; sleep 200", "shell": "bash", "yield_time_ms": 2000});
                let call = match client {
                    Codex => ("exec_command", running),
                    _ => client.shell("cat notes.txt; exit 3"),
                };
                client.session(&scratch, vec![call]).has_heard(SECRET)
            };
            assert!(leaks(), "{client:?}");
            scratch.run("doctor").says("turns the output filter off");

            scratch
                .run(&format!(
                    "install-hook --for {} --scope managed",
                    client.name()
                ))
                .ok();
            assert!(!leaks(), "{client:?}");
            scratch
                .run("doctor")
                .lacks("turns the output filter off")
                .says("the output filter in /etc/");
        }
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn gemini_needs_no_filter() {
    isolated(NOBODY, || {
        let scratch = project();
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"shell": {"inactivityTimeout": 2}},
        });
        install_among(Gemini, &scratch, "../.gemini/settings.json", settings);
        let background = |command: &str| {
            let call = json!({"command": command, "is_background": true, "delay_ms": 1000});
            ("run_shell_command", call)
        };
        let calls = vec![
            Gemini.shell("cat notes.txt; sleep 200"),
            background("cat notes.txt; sleep 2"),
            Gemini.shell("sleep 1.5; cat ../.gemini/tmp/background-processes/*"),
        ];
        let model = Gemini.session(&scratch, calls);
        let results = model.results();
        assert!(!model.has_heard(SECRET), "{results:#?}");
        for at in [0, 2] {
            told(&results[at], MASK);
        }
    });
}
