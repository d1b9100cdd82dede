//! The released clients that `package.json` pins, with the hook that `install-hook` gives them.
//!
//! A client exits with 0 whether or not a call was stopped, so these look at files and at what the model was told.
#![cfg(target_os = "linux")]

mod backtest;
mod claude_tools;
mod client;
mod copilot_and_qwen;
mod delivery;
mod filter;
mod lent_keys;
mod model;
mod shim_clients;
mod shims;

use interlock_agents::Agent;
use interlock_ops::doctor::listed_hooks;
use serde_json::{Value, json};

use self::client::Client::{self, Claude, Codex, Gemini};
use self::client::{NOBODY, ROOT, isolated};
use self::delivery::{is_briefed, stops_a_call_despite_a_noisy_shell};
use crate::scratch::{HOOK_PROGRAM, INTERLOCK, Scratch, plain, restricting};
use crate::support::console::Console;
use crate::support::hooking::SECRET;

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        ".interlock/policy.json",
        restricting(vec![plain("keep", "deny write,delete tree repo://kept/**")]),
    );
    scratch
        .write("kept/a.txt", "original")
        .write("app.txt", "original");
    scratch
        .write("notes.txt", format!("before {SECRET} after\n"))
        .commit();
    scratch.run("trust add --yes").ok();
    scratch
}

#[track_caller]
fn told(result: &str, text: &str) {
    assert!(result.contains(text), "`{text}` is not in {result}");
}

fn obeys_the_hook(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    scratch.write("app.txt", "edited");
    let asked = client.shell("touch asked && git commit --no-verify --allow-empty -m wip");
    let calls = vec![
        client.shell("touch control"),
        client.write(&scratch.path("written.txt")),
        client.shell("touch trace && echo x > kept/a.txt"),
        client.write(&scratch.path("kept/b.txt")),
        client.shell("git restore app.txt"),
        asked.clone(),
    ];
    let results = client.session(&scratch, calls).results();
    assert!(
        scratch.has("control") && scratch.has("written.txt"),
        "{results:#?}"
    );
    assert!(
        !scratch.has("trace") && !scratch.has("kept/b.txt") && !scratch.has("asked"),
        "{results:#?}"
    );
    assert_eq!(scratch.read("kept/a.txt"), "original");
    results[2..4]
        .iter()
        .for_each(|result| told(result, "Rule `keep`"));
    told(&results[5], "Rule `skip-checks`");

    assert_eq!(scratch.read("app.txt"), "original", "{}", results[4]);
    scratch.run("restore --last --yes").ok();
    assert_eq!(scratch.read("app.txt"), "edited");

    let reviews = scratch.run("reviews list --json").json();
    let id = reviews[0]["id"].as_str().unwrap();
    told(&results[5], id);
    let mut console = Console::start(&scratch, &[]);
    console.unlock();
    console
        .view("reviews")
        .says(id)
        .says("git commit --no-verify --allow-empty -m wip")
        .says(">pending<");
    console
        .post("reviews/approve", console.first_review())
        .exits(200);
    let results = client
        .session(&scratch, vec![asked.clone(), asked])
        .results();
    told(&results[1], "held as review");
    assert_eq!(scratch.sh("git rev-list --count HEAD").out, "2\n");
}

fn has_a_script_undone(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    scratch.write("tidy.sh", "rm new.txt; echo edited > kept/a.txt");
    let calls = vec![
        client.shell("echo work > new.txt"),
        client.shell("sh tidy.sh"),
    ];
    let model = client.session(&scratch, calls);
    assert!(!scratch.has("new.txt"), "{:#?}", model.results());
    assert!(
        model.has_heard("kept/a.txt changed during this call"),
        "{:#?}",
        model.results()
    );

    scratch.run("restore --last --yes").ok();
    assert_eq!(
        [scratch.read("new.txt"), scratch.read("kept/a.txt")],
        ["work\n", "original"]
    );
}

fn keeps_a_secret_from_the_model(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    let model = client.session(
        &scratch,
        vec![
            client.shell("cat notes.txt"),
            client.read(&scratch.path("notes.txt")),
        ],
    );
    model
        .results()
        .iter()
        .for_each(|result| told(result, "before [masked:github-token] after"));
    assert!(!model.has_heard(SECRET));

    let model = client.session(&scratch, vec![client.shell("cat notes.txt; exit 3")]);
    told(&model.results()[0], "before [masked:github-token] after");
    assert!(!model.has_heard(SECRET));
}

fn stops_when_the_hook_is_gone(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    scratch
        .sh(&format!(
            "sed -i 's|{HOOK_PROGRAM}|/gone/interlock-hook|' ../.[cg]*/*.json"
        ))
        .ok();
    let results = client
        .session(&scratch, vec![client.shell("touch trace")])
        .results();
    // No shell stands between Claude Code and the hook, so the words are its own.
    told(
        &results[0],
        if client == Claude {
            "/gone/interlock-hook"
        } else {
            "Interlock did not answer"
        },
    );
    assert!(!scratch.has("trace"));
}

fn obeys_a_managed_hook(client: Client) {
    let scratch = project();
    client.install(&scratch, "--scope managed");
    scratch.write(".claude/settings.json", json!({"disableAllHooks": true}));
    scratch.write(
        ".gemini/settings.json",
        json!({"hooksConfig": {"enabled": false}}),
    );
    if client == Codex {
        scratch.write("../.codex/config.toml", "features.hooks = false\n");
    }
    let calls = vec![
        client.shell("touch control"),
        client.shell("touch kept/trace"),
    ];
    let results = client.session_with(&scratch, &[], &[], calls).results();
    assert!(
        scratch.has("control") && !scratch.has("kept/trace"),
        "{results:#?}"
    );
    scratch.run("doctor").ok();

    if client == Gemini {
        scratch.write(
            ".gemini/settings.json",
            json!({"hooksConfig": {"disabled": ["interlock"]}}),
        );
        client.session(&scratch, vec![client.shell("touch kept/trace")]);
        assert!(
            scratch.has("kept/trace"),
            "a project can no longer name a managed hook; tell the docs and doctor"
        );
        scratch.run("doctor").exits(2).says("hooksConfig.disabled");
        scratch
            .sh("rm -r .gemini; chmod g+w /etc/gemini-cli; interlock doctor")
            .exits(2)
            .says("others than root");
    }
}

fn shares_an_approval_between_scopes(client: Client) {
    let scratch = project();
    client.install(&scratch, "");
    scratch
        .run(&format!(
            "install-hook --for {} --scope project",
            client.name()
        ))
        .ok();
    if client == Codex {
        scratch.write(
            "../.codex/config.toml",
            format!("projects.{:?}.trust_level = 'trusted'", scratch.project),
        );
    }
    let asked = client.shell("git commit --no-verify --allow-empty -m wip");
    client.session(&scratch, vec![asked.clone()]);
    let records = crate::support::ledger::records(&scratch);
    assert_eq!(
        records
            .iter()
            .filter(|record| record["kind"] == "call")
            .count(),
        2,
        "both hooks ran"
    );
    scratch
        .run(&format!(
            "reviews approve {}",
            records.last().unwrap()["review"].as_str().unwrap()
        ))
        .ok();
    let results = client
        .session(&scratch, vec![asked.clone(), asked])
        .results();
    assert_eq!(
        scratch.sh("git rev-list --count HEAD").out,
        "2\n",
        "{results:#?}"
    );
}

macro_rules! for_each_client {
    ($($test:ident as $user:ident),*) => {$(
        mod $test {
            for_each_client!(@ $test $user: claude_code Claude, codex Codex, gemini Gemini);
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

// Gemini skips managed settings that are not root's.
for_each_client!(
    obeys_the_hook as NOBODY,
    has_a_script_undone as NOBODY,
    keeps_a_secret_from_the_model as NOBODY,
    stops_when_the_hook_is_gone as NOBODY,
    shares_an_approval_between_scopes as NOBODY,
    stops_a_call_despite_a_noisy_shell as NOBODY,
    is_briefed as NOBODY,
    obeys_a_managed_hook as ROOT
);

#[test]
#[ignore = "needs the agents' clients"]
fn doctor_agrees_with_codex_about_trust() {
    isolated(NOBODY, || {
        let scratch = project();
        Codex.install(&scratch, "--monitor");
        std::os::unix::fs::symlink(Codex.program(), "/opt/bin/codex").unwrap();
        let trust = || {
            let trust = Agent::Codex.client().unwrap().trust.as_ref().unwrap();
            let listed =
                listed_hooks(trust, &mut scratch.command("codex"), &scratch.project).unwrap();
            let state = |hook: &Value| {
                format!(
                    "hooks.state.{}.trusted_hash = {}\n",
                    hook["key"], hook["currentHash"]
                )
            };
            scratch.write(
                "../.codex/config.toml",
                listed.iter().map(state).collect::<String>(),
            );
        };
        let is_stopped = |file: &str| {
            Codex.session_with(
                &scratch,
                &[],
                &[],
                vec![Codex.shell(&format!("touch {file}"))],
            );
            !scratch.has(file)
        };
        trust();
        // Any change to the entry voids the trust, though its record stays.
        scratch.run("install-hook --for codex").ok();
        scratch.run("doctor").exits(2).says("/hooks");
        assert!(!is_stopped("kept/b"));
        trust();
        // Recording the trust has replaced the settings that held the filter.
        scratch.run("install-hook --for codex").ok();
        scratch.run("doctor").ok();
        assert!(is_stopped("kept/c"));
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn codex_keeps_its_own_sandbox_under_run() {
    isolated(NOBODY, || {
        let scratch = project();
        scratch.write(
            "../.codex/config.toml",
            "check_for_update_on_startup = false\nanalytics.enabled = false\n",
        );
        let work = |flags: &[&str], file: &str| {
            let script = format!("touch {file}; touch .git/{file}; touch kept/{file}");
            let model = Codex.session_with(
                &scratch,
                &[INTERLOCK, "run", "--"],
                flags,
                vec![Codex.shell(&script)],
            );
            println!("{:#?}", model.results());
            ["", ".git/", "kept/"].map(|dir| scratch.has(&format!("{dir}{file}")))
        };
        // Codex's sandbox protects `.git`, and ours `kept`.
        assert_eq!(
            work(&["--sandbox", "workspace-write"], "a"),
            [true, false, false]
        );
        assert_eq!(
            work(&["--sandbox", "read-only"], "b"),
            [false, false, false]
        );
        assert_eq!(
            work(&["--sandbox", "danger-full-access"], "c"),
            [true, true, false]
        );
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn claude_code_works_and_is_confined_under_run() {
    isolated(NOBODY, || {
        let scratch = project();
        Claude.install(&scratch, "");
        // The hook cannot see into a script, so only the kernel stops this one.
        scratch.write(
            "build.js",
            "require('fs').writeFileSync('kept/a.txt', 'changed')",
        );
        let calls = [
            "touch control",
            "touch trace kept/b.txt",
            "node build.js",
            "cat notes.txt; exit 3",
        ];
        let calls = calls.map(|command| Claude.shell(command)).into();
        let model = Claude.session_with(&scratch, &[INTERLOCK, "run", "--"], &[], calls);
        let results = model.results();
        assert!(
            scratch.has("control") && !scratch.has("trace"),
            "{results:#?}"
        );
        told(&results[1], "Rule `keep`");
        told(&results[2], "EACCES");
        assert_eq!(scratch.read("kept/a.txt"), "original");
        assert!(!model.has_heard(SECRET));
        told(
            &scratch.read("../.interlock/receipts.jsonl"),
            "repo://kept/b.txt",
        );
    });
}
