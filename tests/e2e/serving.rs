//! `serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr};

use interlock_broker::server::Client;
use serde_json::{Value, json};

use crate::ledger::records;
use crate::scratch::{INTERLOCK, Scratch, finish, merged, plain, request, restricting, rule, spec};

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

struct Server {
    process: Child,
    said: BufReader<ChildStderr>,
    admin: String,
}

impl Server {
    fn start(scratch: &Scratch) -> Self {
        let mut process = scratch
            .command(INTERLOCK)
            .args(["serve", "--admin", "localhost:0"])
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
    done.says("too long").lacks("allow");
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
                        .ask(&merged(write("gen/a"), json!({"request_id": id})))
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
    scratch.run("serve").exits(1).says("already listening");
    drop(server);
    client.ask(&write("a")).unwrap_err();
    let mut generate = scratch.command(INTERLOCK);
    generate
        .arg("generate")
        .env("INTERLOCK_SOCKET", scratch.path(SOCKET));
    finish(&mut generate, String::new())
        .exits(3)
        .says("cannot reach the server");
    let _server = Server::start(&scratch);
    assert_eq!(
        connect(&scratch).ask(&write("a")).unwrap()["outcome"],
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
            .says("is no socket");
    }
}

#[test]
fn admin_is_read_only_and_on_loopback() {
    let scratch = project();
    scratch
        .run("serve --admin 0.0.0.0:0 --policy missing")
        .exits(64)
        .says("loopback");
    let server = Server::start(&scratch);
    let mut client = connect(&scratch);
    let hash = client.ask(&write("gen/a")).unwrap()["policy_hash"].take();
    client.ask(&json!(1)).unwrap_err();
    assert_eq!(
        server.get("/healthz"),
        json!({"status": "ok", "policy_hash": hash, "policy_error": null})
    );
    assert_eq!(
        server.get("/stats")["decisions"],
        json!({"allow": 0, "require": 0, "deny": 1, "fault": 0})
    );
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
        ["gen", "docs", "tests"]
            .into_iter()
            .find(|folder| client.ask(&write(&format!("{folder}/a"))).unwrap()["outcome"] == "deny")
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
fn it_does_not_start_without_a_valid_policy() {
    project()
        .write(POLICY, "{")
        .feed("serve --stdio", write("a"))
        .exits(3)
        .lacks("outcome");
}
