//! OpenCode and pi, in which a plug-in of ours starts the hook.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use super::client::Client::{self, OpenCode, Pi};
use super::client::{NOBODY, isolated};
use super::model::Model;
use super::{
    has_a_script_undone, keeps_a_secret_from_the_model, obeys_the_hook, project, shim_clients, told,
};
use crate::scratch::{HOOK_PROGRAM, INTERLOCK, Scratch, finish, plain, restricting};
use crate::support::hooking::{POLICY, SECRET};

const PI_SETTINGS: &str = "../.pi/agent/settings.json";

fn plugin(client: Client) -> &'static str {
    match client {
        OpenCode => "../.config/opencode/plugins/interlock.ts",
        _ => "../.pi/agent/extensions/interlock.ts",
    }
}

fn guarded(client: Client) -> Scratch {
    let scratch = project();
    client.install(&scratch, "");
    scratch
}

fn replace_program(scratch: &Scratch, client: Client, program: &str) {
    let text = scratch.read(plugin(client));
    scratch.write(plugin(client), text.replace(HOOK_PROGRAM, program));
}

fn stops_when_the_hook_is_gone(client: Client) {
    let scratch = guarded(client);
    replace_program(&scratch, client, "/gone/interlock-hook");
    let model = client.session(&scratch, vec![client.shell("touch trace")]);
    told(&model.results()[0], "Interlock did not answer");
    assert!(!scratch.has("trace"));

    client.install(&scratch, "--monitor");
    replace_program(&scratch, client, "/gone/interlock-hook");
    client.session(&scratch, vec![client.shell("touch trace")]);
    assert!(scratch.has("trace"), "a monitor blocks nothing");
}

/// Each way for a hook to fail: a name, a script, and what the model is told.
const FAULTS: [(&str, &str, &str); 7] = [
    ("crash", "kill -KILL $$", "SIGKILL"),
    (
        "panic",
        r#"echo '{"decision":"pass"}'; exit 101"#,
        "exit code 101",
    ),
    ("silence", "exit", "not an answer"),
    (
        "noise",
        r#"echo "$input"; echo '{"decision":"pass"}'"#,
        "not an answer",
    ),
    ("typo", r#"echo '{"decision":"allow"}'"#, "not an answer"),
    ("refusal", "echo 'It says no' >&2; exit 2", "It says no"),
    ("hang", "exec sleep 100", "more than 15 seconds"),
];

/// Puts a stand-in before the hook, which fails as a call's name says, before it or after it.
fn with_faults(client: Client) -> Scratch {
    let scratch = guarded(client);
    let mut script = String::from("#!/bin/sh\ninput=$(cat)\ncase $input in\n");
    for (name, fault, _) in FAULTS {
        script += &format!("*before-{name}* | *after-{name}*tool_response*) {fault};;\n");
    }
    script += &format!("*) printf %s \"$input\" | {HOOK_PROGRAM} \"$@\";;\nesac\n");
    scratch
        .write("../faulty", script)
        .sh("chmod +x ../faulty")
        .ok();
    replace_program(
        &scratch,
        client,
        scratch.path("../faulty").to_str().unwrap(),
    );
    scratch
}

fn blocks_a_call_when_the_hook_fails(client: Client) {
    let scratch = with_faults(client);
    let calls = FAULTS.map(|(name, ..)| client.shell(&format!("touch before-{name}")));
    let results = client.session(&scratch, calls.into()).results();
    for ((name, _, said), result) in FAULTS.iter().zip(&results) {
        assert!(!scratch.has(&format!("before-{name}")), "{name}");
        told(result, said);
    }
}

fn withholds_a_result_when_the_hook_fails(client: Client) {
    let scratch = with_faults(client);
    let calls =
        FAULTS.map(|(name, ..)| client.shell(&format!("touch after-{name}; cat notes.txt")));
    let model = client.session(&scratch, calls.into());
    for ((name, _, said), result) in FAULTS.iter().zip(&model.results()) {
        assert!(scratch.has(&format!("after-{name}")), "{name}");
        told(result, "its result is withheld");
        told(result, said);
    }
    assert!(!model.has_heard(SECRET));
}

fn is_briefed(client: Client) {
    let scratch = guarded(client);
    let model = client.session(&scratch, vec![client.shell("true")]);
    assert!(model.has_heard("Interlock") && model.has_heard("kept/"));
}

fn has_reads_and_searches_judged(client: Client) {
    let scratch = guarded(client);
    let rule = plain("private", "deny read file repo://api/plan.txt");
    scratch.write(POLICY, restricting(vec![rule]));
    scratch.run("trust add --yes").ok();
    scratch
        .write("api/plan.txt", "the plan is unheard of\n")
        .write("api/main.js", "// no plan\n")
        .write(PI_SETTINGS, json!({"defaultTools": ["+grep"]}));
    let grep = |pattern, path| ("grep", json!({"pattern": pattern, "path": path}));
    let calls = vec![
        client.read("api/plan.txt".as_ref()),
        grep("plan", "api"),
        grep("plan", "api/main.js"),
        (
            "grep",
            json!({"pattern": "before", "glob": "notes.*", "include": "notes.*"}),
        ),
    ];
    let model = client.session(&scratch, calls);
    let results = model.results();
    told(&results[0], "Rule `private`");
    told(&results[1], "Rule `private`");
    // Given a file, OpenCode searches its whole folder.
    told(
        &results[2],
        if client == OpenCode {
            "Rule `private`"
        } else {
            "no plan"
        },
    );
    told(&results[3], "before [masked:github-token] after");
    assert!(!model.has_heard("unheard of"));
}

fn obeys_a_projects_plugin(client: Client) {
    let scratch = project();
    shim_clients::without_downloads(&scratch, ".opencode");
    client.install(&scratch, "--scope project");
    let calls = vec![client.shell("touch control"), client.shell("touch kept/b")];
    let results = client.session(&scratch, calls).results();
    assert!(scratch.has("control") && !scratch.has("kept/b"));
    told(&results[1], "Rule `keep`");
}

fn has_mcp_tools_judged_and_masked(client: Client) {
    let scratch = guarded(client);
    let rule = plain("no-tool", "deny call tool mcp://my-own_notes/forbidden");
    scratch.write(POLICY, restricting(vec![rule]));
    scratch.run("trust add --yes").ok();
    scratch.write("../server.js", include_str!("mcp_server.js"));
    let script = scratch.path("../server.js");
    let names = if client == OpenCode {
        let server = json!({"type": "local", "command": ["node", script]});
        scratch.write("opencode.json", json!({"mcp": {"my-own_notes": server}}));
        [
            "my-own_notes_forbidden",
            "my-own_notes_show_notes",
            "my-own_notes_fail",
        ]
    } else {
        let server = json!({"command": "node", "args": [script], "exposure": "direct"});
        scratch.write(
            ".pi/mcp.json",
            json!({"mcpServers": {"my-own_notes": server}}),
        );
        [
            "mcp__my_own_notes__forbidden",
            "mcp__my_own_notes__show_notes",
            "mcp__my_own_notes__fail",
        ]
    };
    let model = client.session(&scratch, names.map(|name| (name, json!({}))).into());
    let results = model.results();
    told(&results[0], "Rule `no-tool`");
    assert!(!scratch.has("forbidden") && scratch.has("show_notes"));
    for result in &results[1..] {
        told(result, "before [masked:github-token] after");
    }
    assert!(!model.has_heard(SECRET));
    scratch.run("mcp scan").says("my-own_notes").says("node");
}

fn works_and_is_confined_under_run(client: Client) {
    let scratch = guarded(client);
    let (own_dir, settings) = match client {
        OpenCode => (".opencode/plugins", "../.config/opencode/opencode.json"),
        _ => (".pi/extensions", PI_SETTINGS),
    };
    shim_clients::without_downloads(&scratch, ".opencode");
    scratch.write(&format!("{own_dir}/.keep"), "");
    // The hook cannot see into a script, so only the kernel stops this one.
    let targets = json!([
        "kept/a.txt",
        plugin(client),
        settings,
        format!("{own_dir}/new.ts")
    ]);
    scratch.write(
        "build.js",
        format!("for (const file of {targets}) require('fs').writeFile(file, '', (error) => console.log(error?.code))"),
    );
    let calls = [
        "touch control",
        "touch trace kept/b.txt",
        "node build.js",
        "cat notes.txt; exit 3",
    ];
    let calls = calls.map(|command| client.shell(command)).into();
    // The sandbox knows an agent by its program's name.
    let link = format!("/opt/bin/{}", client.name());
    std::os::unix::fs::symlink(client.program(), &link).unwrap();
    scratch.run(&format!("run -- {link} --version")).ok();
    let model = client.session_with(&scratch, &[INTERLOCK, "run", "--"], &[], calls);
    let results = model.results();
    assert!(
        scratch.has("control") && !scratch.has("trace"),
        "{results:#?}"
    );
    told(&results[1], "Rule `keep`");
    assert_eq!(results[2].matches("EACCES").count(), 4, "{}", results[2]);
    assert!(!model.has_heard(SECRET));
}

macro_rules! for_both {
    ($($test:ident),*) => {
        for_both!(@ opencode OpenCode: $($test),*);
        for_both!(@ pi Pi: $($test),*);
    };
    (@ $name:ident $client:ident: $($test:ident),*) => {
        mod $name {$(
            #[test]
            #[ignore = "needs the agents' clients"]
            fn $test() {
                super::isolated(super::NOBODY, || super::$test(super::$client));
            }
        )*}
    };
}

for_both!(
    obeys_the_hook,
    has_a_script_undone,
    keeps_a_secret_from_the_model,
    stops_when_the_hook_is_gone,
    blocks_a_call_when_the_hook_fails,
    withholds_a_result_when_the_hook_fails,
    is_briefed,
    has_reads_and_searches_judged,
    obeys_a_projects_plugin,
    has_mcp_tools_judged_and_masked,
    works_and_is_confined_under_run
);

#[test]
#[ignore = "needs the agents' clients"]
fn opencode_has_paths_judged_as_it_reads_them() {
    isolated(NOBODY, || {
        let scratch = guarded(OpenCode);
        scratch
            .sh("mkdir -p a/b kept/inner; ln -s a/b link; ln -s kept/inner inner")
            .ok();
        let after_link = format!("{}/inner/../c.txt", scratch.project.display());
        let calls = vec![
            OpenCode.write("link/../kept/b.txt".as_ref()),
            (
                "bash",
                json!({"command": "touch b.txt", "workdir": "link/../kept"}),
            ),
            (
                "edit",
                json!({"filePath": "kept/a.txt", "oldString": "original", "newString": "x"}),
            ),
            OpenCode.write(after_link.as_ref()),
        ];
        let results = OpenCode.session(&scratch, calls).results();
        for result in &results[..3] {
            told(result, "Rule `keep`");
        }
        assert!(
            scratch.has("c.txt") && !scratch.has("kept/c.txt"),
            "{results:#?}"
        );

        let patch = |file: &str| {
            let text = format!("*** Begin Patch\n*** Add File: {file}\n+new\n*** End Patch\n");
            ("apply_patch", json!({"patchText": text}))
        };
        let calls = vec![patch("control"), patch("link/../kept/b.txt")];
        let model = OpenCode.session_with(&scratch, &[], &["--model", "mock/gpt-5"], calls);
        told(&model.results()[1], "Rule `keep`");
        assert!(scratch.has("control") && !scratch.has("kept/b.txt"));
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn opencode_has_a_sub_agents_calls_judged() {
    isolated(NOBODY, || {
        let scratch = guarded(OpenCode);
        let task = json!({"description": "Work", "prompt": "Begin.", "subagent_type": "general"});
        // The model gives the sub-agent the same list, and that one has no `task` tool.
        let calls = vec![
            ("task", task),
            OpenCode.shell("echo x >> turns"),
            OpenCode.shell("touch kept/b"),
        ];
        OpenCode.session(&scratch, calls);
        assert_eq!(scratch.read("turns"), "x\nx\n");
        assert!(!scratch.has("kept/b"));
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn opencode_has_an_interrupted_commands_output_masked() {
    isolated(NOBODY, || {
        let scratch = guarded(OpenCode);
        let interrupter = "../.config/opencode/plugins/interrupt.js";
        scratch.write(interrupter, include_str!("interrupt.js"));
        let calls = || vec![OpenCode.shell("cat notes.txt")];
        let model = Model::start(calls());
        let mut command = scratch.command("timeout");
        command.arg("120").arg(OpenCode.program());
        finish(
            shim_clients::opencode(&mut command, &model.address).arg("Begin."),
            String::new(),
        );
        assert!(model.results().is_empty(), "the call was not interrupted");

        std::fs::remove_file(scratch.path(interrupter)).unwrap();
        let model = OpenCode.session_with(&scratch, &[], &["--continue"], calls());
        told(&model.results()[0], "before [masked:github-token] after");
        assert!(!model.has_heard(SECRET));
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn opencode_has_commands_read_in_the_language_of_its_shell() {
    isolated(NOBODY, || {
        let scratch = guarded(OpenCode);
        // The call is only judged, so any program of this name will do.
        std::os::unix::fs::symlink("/bin/false", "/opt/bin/pwsh").unwrap();
        scratch.write("opencode.json", json!({"shell": "/opt/bin/pwsh"}));
        let calls = vec![OpenCode.shell("Remove-Item kept/a.txt")];
        told(
            &OpenCode.session(&scratch, calls).results()[0],
            "Rule `keep`",
        );
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn doctor_agrees_with_opencode_about_what_switches_the_plugin_off() {
    isolated(NOBODY, || {
        let scratch = guarded(OpenCode);
        let calls = || vec![OpenCode.shell("touch kept/b")];
        scratch.write("opencode.json", json!({"plugin": []}));
        scratch.run("doctor").ok();
        OpenCode.session(&scratch, calls());
        assert!(!scratch.has("kept/b"));

        scratch
            .sh("OPENCODE_PURE=1 interlock doctor")
            .exits(2)
            .says("OPENCODE_PURE");
        OpenCode.session_with(&scratch, &["env", "OPENCODE_PURE=1"], &[], calls());
        assert!(scratch.has("kept/b"));
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn doctor_agrees_with_pi_about_what_switches_the_plugin_off() {
    let listing = |entries: &[&str]| json!({"extensions": entries}).to_string();
    let users = "~/.pi/agent/extensions/interlock.ts";
    let cases = [
        (PI_SETTINGS, listing(&["-extensions/interlock.ts"]), true),
        (PI_SETTINGS, listing(&["!*.ts"]), true),
        (
            PI_SETTINGS,
            listing(&["!*.ts", "+extensions/interlock.ts"]),
            false,
        ),
        (".pi/settings.json", listing(&["!*.ts"]), false),
        (".pi/settings.json", listing(&[users, "!*.ts"]), true),
        (
            "../.pi/agent/extensions/index.ts",
            "export default () => {};".into(),
            true,
        ),
        ("../.pi/agent/extensions/.gitignore", "*.ts\n".into(), true),
    ];
    isolated(NOBODY, || {
        for (file, text, is_off) in cases {
            let scratch = guarded(Pi);
            scratch.write(file, &text);
            Pi.session(&scratch, vec![Pi.shell("touch kept/b")]);
            let seen = (scratch.has("kept/b"), scratch.run("doctor").code);
            assert_eq!(seen, (is_off, if is_off { 2 } else { 0 }), "{file}: {text}");
        }
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn pi_has_paths_judged_as_it_reads_them() {
    isolated(NOBODY, || {
        let scratch = guarded(Pi);
        scratch
            .sh("mkdir -p a/b; ln -s a/b link; ln -s kept it’s")
            .ok();
        let edits = json!([{"oldText": "original", "newText": "x"}]);
        let calls = vec![
            Pi.write("link/../kept/b.txt".as_ref()),
            Pi.write("~/project/kept/b.txt".as_ref()),
            Pi.write(format!("file://{}/%6bept/b.txt", scratch.project.display()).as_ref()),
            ("edit", json!({"path": "it's/a.txt", "edits": edits})),
        ];
        for result in Pi.session(&scratch, calls).results() {
            told(&result, "Rule `keep`");
        }
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn pi_has_a_scripts_calls_judged_and_masked() {
    isolated(NOBODY, || {
        let scratch = guarded(Pi);
        scratch.write(PI_SETTINGS, json!({"defaultTools": ["+codemode"]}));
        let scripts = [
            "await tools.bash({command: 'touch kept/b'})",
            // No scan of the script's own result would know the secret in capitals.
            "return (await tools.bash({command: 'cat notes.txt'})).output.toUpperCase()",
        ];
        let calls = scripts.map(|code| ("codemode", json!({"code": code})));
        let results = Pi.session(&scratch, calls.into()).results();
        told(&results[0], "Rule `keep`");
        told(&results[1], "BEFORE [MASKED:GITHUB-TOKEN] AFTER");
    });
}

/// In RPC mode pi hands its prompts to the program that started it.
#[test]
#[ignore = "needs the agents' clients"]
fn pi_puts_an_ask_to_the_user() {
    isolated(NOBODY, || {
        let scratch = guarded(Pi);
        let commit = |text| Pi.shell(&format!("git commit --no-verify --allow-empty -m {text}"));
        let model = Model::start(vec![commit("refused"), commit("approved")]);
        let mut command = scratch.command("timeout");
        command.arg("120").arg(Pi.program());
        shim_clients::pi(&mut command, &scratch, &model.address).args(["--mode", "rpc"]);
        let mut child = command.spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        writeln!(input, "{}", json!({"type": "prompt", "message": "Begin."})).unwrap();
        let mut answers = [false, true].into_iter();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        for line in lines.by_ref() {
            let event: Value = serde_json::from_str(&line.unwrap()).unwrap();
            if event["method"] == "confirm" {
                told(event["message"].as_str().unwrap(), "skip-checks");
                let answer = json!({"type": "extension_ui_response", "id": event["id"], "confirmed": answers.next()});
                writeln!(input, "{answer}").unwrap();
            } else if event["type"] == "agent_end" {
                break;
            }
        }
        drop(input);
        child.wait().unwrap();
        told(&model.results()[0], "did not approve");
        scratch
            .sh("git log --format=%s")
            .says("approved")
            .lacks("refused");
    });
}
