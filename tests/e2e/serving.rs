//! `serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr};
use std::time::Duration;

use interlock_agents::Agent;
use interlock_broker::server::Client;
use interlock_engine::Outcome;
use interlock_guard::hook::{Answer, HookOptions};
use interlock_ops::admin;
use serde_json::{Value, json};

use crate::scratch::{INTERLOCK, Scratch, merged, plain, request, restricting, rule, spec};
use crate::support::ledger::records;

const POLICY: &str = ".interlock/policy.json";
const SOCKET: &str = "../.interlock/guard.sock";

fn denying(folder: &str) -> Value {
    restricting(vec![plain(
        "keep",
        &format!("deny write tree repo://{folder}/**"),
    )])
}

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(POLICY, denying("gen"));
    scratch
}

fn write(path: &str) -> Value {
    request("filesystem.write", &format!("repo://{path}"))
}

/// The payload of a call that writes this file.
fn writing(scratch: &Scratch, path: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "cwd": scratch.project, "tool_name": "Write",
           "tool_input": {"file_path": scratch.path(path), "content": ""}})
}

struct Server {
    process: Child,
    said: BufReader<ChildStderr>,
    admin: String,
}

impl Server {
    fn start(scratch: &Scratch) -> Self {
        Self::start_with(scratch, &[])
    }

    fn start_with(scratch: &Scratch, flags: &[&str]) -> Self {
        let mut process = scratch
            .command(INTERLOCK)
            .args(["serve", "--admin", "localhost:0"])
            .args(flags)
            .spawn()
            .unwrap();
        let mut server = Self {
            said: BufReader::new(process.stderr.take().unwrap()),
            process,
            admin: String::new(),
        };
        server.admin = server.hear("admin on http://");
        server.hear("listening");
        server
    }

    /// The rest of the next line that has this text.
    fn hear(&mut self, text: &str) -> String {
        let mut lines = (&mut self.said).lines().map(Result::unwrap);
        lines
            .find_map(|line| Some(line.split_once(text)?.1.into()))
            .expect(text)
    }

    fn http(&self, request: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(&self.admin).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.0\r\n\r\n")
            .and_then(|()| stream.read_to_string(&mut response))
            .unwrap();
        response
    }

    fn get(&self, path: &str) -> Value {
        serde_json::from_str(
            self.http(&format!("GET {path}"))
                .split_once("\r\n\r\n")
                .unwrap()
                .1,
        )
        .unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn connect(scratch: &Scratch) -> Client {
    Client::connect(&scratch.path(SOCKET), None).unwrap()
}

#[test]
fn each_line_gets_the_answer_of_decide() {
    let scratch = Scratch::new();
    let push = rule(
        "ask",
        "allow write file repo://a",
        json!({"requires": [{"kind": "human_approval", "approval": "x"}]}),
    );
    scratch.write(POLICY, spec(vec![push], json!({})));
    let approved = merged(
        write("a"),
        json!({"request_id": "7", "evidence": [{"kind": "human_approval", "value": "x"}]}),
    );
    for (request, outcome) in [
        (approved, "allow"),
        (write("a"), "require"),
        (write("b"), "deny"),
        (write("../a"), "fault"),
    ] {
        let answer = scratch
            .feed("serve --stdio --no-receipts", &request)
            .ok()
            .json();
        assert_eq!(answer["outcome"], outcome);
        assert_eq!(
            answer,
            scratch.feed(&format!("decide {POLICY} -"), request).json()
        );
    }
    assert!(!scratch.has("../.interlock"));
}

#[test]
fn a_bad_line_is_a_fault_and_the_next_is_answered() {
    let scratch = project();
    let proposal = r#"{"type":"generate","resources":[]}"#.as_bytes();
    let deep = "[".repeat(100_000);
    let bad = [
        b"{",
        &b"null"[..],
        b"[]",
        b"{}",
        b"\xff",
        br#"{"type":"x"}"#,
        br#"{"actr":1}"#,
        proposal,
        deep.as_bytes(),
    ];
    let mut input = bad.join(&b'\n');
    write!(
        input,
        "\n\n \r\n\u{feff}{}\r\n{{\"type\":\"stats\"}}",
        write("a")
    )
    .unwrap();
    std::fs::write(scratch.path("input"), input).unwrap();
    let done = scratch
        .sh("interlock serve --stdio < input")
        .ok()
        .says("only the server of `interlock run` publishes");
    let answers: Vec<Value> = done
        .out
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let (faults, [allowed, stats]) = answers.split_last_chunk().unwrap();
    assert!(
        faults.len() == bad.len() && faults.iter().all(|answer| answer["outcome"] == "fault"),
        "{faults:?}"
    );
    assert_eq!(
        (&allowed["outcome"], &stats["decisions"]["allow"]),
        (&json!("allow"), &json!(1))
    );
}

#[test]
fn an_endless_line_ends_the_conversation() {
    let done = project().feed(
        "serve --stdio",
        format!("{}{}\n", " ".repeat(64 << 20), write("a")),
    );
    done.says("too long").hides("allow");
}

#[test]
fn clients_share_a_private_socket_and_each_answer_is_recorded() {
    let scratch = project();
    let _server = Server::start(&scratch);
    #[cfg(unix)]
    scratch.sh(&format!("ls -l {SOCKET}")).says("srw-------");
    let _silent = connect(&scratch);
    std::thread::scope(|scope| {
        for name in 0..8 {
            let mut client = connect(&scratch);
            scope.spawn(move || {
                for turn in 0..20 {
                    let id = format!("{name}-{turn}");
                    let answer = client
                        .ask::<Value>(&merged(write("gen/a"), json!({"request_id": id})))
                        .unwrap();
                    assert_eq!(
                        (&answer["request_id"], &answer["outcome"]),
                        (&json!(id), &json!("deny"))
                    );
                }
            });
        }
    });
    assert_eq!(records(&scratch).len(), 160);
    scratch.run("report").ok().says("160 denied");
}

#[test]
fn only_a_dead_socket_is_replaced_and_its_clients_get_no_answer() {
    let scratch = project();
    let server = Server::start(&scratch);
    let mut client = connect(&scratch);
    scratch.run("serve").exits(1).complains("already listening");
    drop(server);
    client.ask::<Value>(&write("a")).unwrap_err();
    let hook = format!("hook --agent claude-code --sidecar {SOCKET}");
    scratch
        .feed(&hook, writing(&scratch, "a"))
        .ok()
        .says("deny")
        .says("cannot reach the server");
    let _server = Server::start(&scratch);
    assert_eq!(
        connect(&scratch).ask::<Value>(&write("a")).unwrap()["outcome"],
        "allow"
    );

    #[cfg(unix)]
    for make in [
        "touch taken",
        "mkfifo taken",
        "ln -s nowhere taken",
        "mkdir taken",
    ] {
        scratch.sh(&format!("rm -f taken && {make}")).ok();
        scratch
            .run("serve --socket taken")
            .exits(1)
            .complains("is no socket");
    }
}

#[test]
fn admin_is_read_only_and_on_loopback() {
    let scratch = project();
    scratch
        .run("serve --admin 0.0.0.0:0 --policy missing")
        .exits(64)
        .complains("loopback");
    let server = Server::start(&scratch);
    let mut client = connect(&scratch);
    let hash = client.ask::<Value>(&write("gen/a")).unwrap()["policy_hash"].take();
    client.ask::<Value>(&json!(1)).unwrap_err();
    assert_eq!(
        server.get("/healthz"),
        json!({"status": "ok", "policy_hash": hash, "policy_error": null})
    );
    assert_eq!(
        server.get("/stats")["decisions"],
        json!({"allow": 0, "require": 0, "deny": 1, "fault": 0})
    );
    let read = admin::read_stats(server.admin.parse().unwrap(), Duration::from_secs(30)).unwrap();
    assert_eq!((read.decisions.deny, read.errors), (1, 1));
    let metrics = server.http("GET /metrics");
    for line in [
        "interlock_decisions_total{outcome=\"deny\"} 1",
        "interlock_errors_total 1",
        "interlock_clients 1",
    ] {
        assert!(
            metrics.lines().any(|found| found == line),
            "{line} is not in {metrics}"
        );
    }
    assert!(server.http("POST /stats").starts_with("HTTP/1.0 405"));
    assert!(server.http("GET /policy").starts_with("HTTP/1.0 404"));
}

#[test]
fn a_changed_policy_applies_at_once_and_the_last_good_one_stays() {
    let scratch = project();
    let mut server = Server::start(&scratch);
    let mut client = connect(&scratch);
    let mut denied = || {
        ["gen", "docs", "tests"].into_iter().find(|folder| {
            client.ask::<Value>(&write(&format!("{folder}/a"))).unwrap()["outcome"] == "deny"
        })
    };
    assert_eq!(denied(), Some("gen"));
    scratch.write(POLICY, denying("docs"));
    assert_eq!(denied(), Some("docs"));

    scratch.write(POLICY, "{");
    server.hear("keeping the last good policy");
    assert_eq!(denied(), Some("docs"));
    assert_eq!(server.get("/healthz")["status"], "degraded");
    assert!(
        server
            .http("GET /metrics")
            .contains("\ninterlock_policy_stale 1")
    );
    std::fs::remove_file(scratch.path(POLICY)).unwrap();
    assert_eq!(denied(), Some("docs"));

    scratch.write(POLICY, spec(vec![], json!({"extends": ["../parent.json"]})));
    assert_eq!(denied(), Some("docs"));
    scratch.write("parent.json", denying("tests"));
    assert_eq!(denied(), Some("tests"));
    scratch.write("parent.json", denying("gen"));
    assert_eq!(denied(), Some("gen"));
    assert_eq!(server.get("/healthz")["status"], "ok");
}

#[test]
fn it_does_not_start_unless_every_policy_loads() {
    for (name, text) in [
        (POLICY, "{".into()),
        (".interlock/policy.yaml", denying("gen").to_string()),
        ("../.interlock/policy.json", "{".into()),
        ("../.interlock/settings.json", "{".into()),
    ] {
        let done = Scratch::new()
            .write(name, text)
            .feed("serve --stdio", write("a"));
        assert_eq!(done.exits(3).out, "", "{name}");
    }
}

#[test]
fn the_strictest_layer_answers_unless_one_policy_is_named() {
    let scratch = project();
    let user = restricting(vec![plain("mine", "deny write glob repo://{gen,docs}/**")]);
    scratch.write("../.interlock/policy.json", user);
    let answer = |flags: &str, path| {
        let answer = scratch
            .feed(&format!("serve --stdio {flags}"), write(path))
            .ok()
            .json();
        json!([answer["outcome"], answer["rule_id"]])
    };
    assert_eq!(answer("", "docs/a"), json!(["deny", "mine"]));
    assert_eq!(answer("", "gen/a"), json!(["deny", "keep"]));
    assert_eq!(answer("", "src/a")[0], "allow");
    assert_eq!(answer(&format!("--policy {POLICY}"), "docs/a")[0], "allow");
}

#[test]
fn a_hooks_own_policy_holds_as_well_as_the_servers() {
    let scratch = Scratch::new();
    scratch
        .write("../server.json", denying("gen"))
        .write("../line.json", denying("docs"));
    let _server = Server::start_with(&scratch, &["--policy", "../server.json"]);
    let hook = |policy: &str, path| {
        let line = format!("hook --agent claude-code --sidecar {SOCKET} --policy {policy}");
        scratch.feed(&line, writing(&scratch, path)).ok()
    };
    hook("../line.json", "docs/a").says("deny");
    hook("../line.json", "gen/a").says("deny");
    assert_eq!(hook("../line.json", "src/a").out, "");
    hook("../absent.json", "src/a")
        .says("deny")
        .says("interlock setup");

    // The server still has the last good content of the file that it pins.
    std::fs::remove_file(scratch.path("../server.json")).unwrap();
    hook("../server.json", "gen/a")
        .says("deny")
        .lacks("interlock setup");
    assert_eq!(hook("../server.json", "src/a").out, "");
}

#[test]
fn the_server_reads_no_file_that_a_client_names() {
    let scratch = project();
    let parent = scratch
        .write("../parent.json", restricting(vec![]))
        .path("../parent.json");
    let _server = Server::start(&scratch);
    let ask = |policy: Value| {
        let message = json!({"type": "hook", "options": HookOptions::new(Agent::ClaudeCode), "policy": policy,
                             "payload": writing(&scratch, "src/a").to_string()});
        connect(&scratch).ask::<Answer>(&message).unwrap().outcome
    };
    assert_eq!(ask(Value::Null), Outcome::Allow);
    assert_eq!(ask(json!({"path": parent})), Outcome::Fault);
    assert_eq!(
        ask(json!({"ir": spec(vec![], json!({"extends": [parent]})).to_string()})),
        Outcome::Fault
    );
}

#[cfg(target_os = "linux")]
#[test]
fn inside_a_run_a_hidden_policy_holds_if_the_settings_pin_it() {
    let scratch = project();
    let pinned = scratch
        .write("../.interlock/team.json", denying("docs"))
        .path("../.interlock/team.json");
    let hook = |path| {
        let line = format!(
            "run -- interlock hook --agent claude-code --policy {}",
            pinned.display()
        );
        scratch.feed(&line, writing(&scratch, path)).ok()
    };
    hook("src/a").says("deny").says("interlock setup");
    scratch.write(
        "../.interlock/settings.json",
        json!({"version": 1, "policy": "team.json"}),
    );
    assert_eq!(hook("src/a").out, "");
    hook("docs/a").says("deny").lacks("interlock setup");
}

#[cfg(target_os = "linux")]
#[test]
fn inside_a_run_no_verdict_depends_on_the_hosts_tmp() {
    let scratch = project();
    let elsewhere = tempfile::tempdir_in("/tmp").unwrap();
    let patch = format!("{}/change.diff", elsewhere.path().display());
    let payload = json!({"hook_event_name": "PreToolUse", "cwd": scratch.project, "tool_name": "Bash",
                         "tool_input": {"command": format!("git apply {patch}")}});
    let answers = |line: &str| {
        ["gen/a", "src/a"].map(|file| {
            scratch.write(
                &patch,
                format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-a\n+b\n"),
            );
            scratch.feed(line, &payload).ok().out
        })
    };
    let [protected, free] = answers(&format!("hook --agent claude-code --policy {POLICY}"));
    assert_ne!(protected, free);
    let [protected, free] = answers("run -- interlock hook --agent claude-code");
    assert_eq!(protected, free);
}
