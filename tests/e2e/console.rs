//! `console` and `demo`, over HTTP. What needs a browser is in `interlock-console/browser`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;
use std::time::Duration;

use serde_json::{Value, json};

use crate::scratch::{Done, INTERLOCK, Scratch, plain, restricting};

const POLICY: &str = "../.interlock/policy.json";
const LEDGER: &str = "../.interlock/receipts.jsonl";

pub struct Console {
    pub process: Child,
    host: String,
    code: String,
    token: String,
}

impl Console {
    pub fn start(scratch: &Scratch, flags: &[&str]) -> Self {
        let mut process = scratch
            .command(INTERLOCK)
            .args(["console", "--port", "0"])
            .args(flags)
            .spawn()
            .unwrap();
        let link = BufReader::new(process.stderr.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let (host, code) = link
            .split_once("http://")
            .unwrap()
            .1
            .split_once("/#/unlock/")
            .unwrap();
        Self {
            host: host.into(),
            code: code.into(),
            token: String::new(),
            process,
        }
    }

    fn begin(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let request = format!(
            "{line} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    /// Starts a confirmed save of the user's policy, and does not wait for the answer.
    pub fn begin_save(&self, text: &str) -> TcpStream {
        let version = value_of("version", &self.view("policy?tab=edit"));
        let fields = json!({"text": text, "version": version, "confirm": interlock_ir::Hash::of(text.as_bytes())});
        self.begin(
            "POST /api/policy/save",
            &self.headers(),
            &fields.to_string(),
        )
    }

    /// The status is the `code`, the body is `out`, and the headers are `err`.
    fn send(&self, line: &str, headers: &str, body: &str) -> Done {
        let mut answer = String::new();
        self.begin(line, headers, body)
            .read_to_string(&mut answer)
            .unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        Done {
            code: head[9..12].parse().unwrap(),
            out: body.into(),
            err: head.into(),
        }
    }

    fn headers(&self) -> String {
        format!(
            "Host: {}\r\nContent-Type: application/json\r\nX-Interlock-Token: {}",
            self.host, self.token
        )
    }

    fn view(&self, screen: &str) -> Done {
        self.send(&format!("GET /api/view/{screen}"), &self.headers(), "")
            .exits(200)
    }

    fn post(&self, route: &str, fields: Value) -> Done {
        self.send(
            &format!("POST /api/{route}"),
            &self.headers(),
            &fields.to_string(),
        )
    }

    pub fn unlock(&mut self) {
        self.token = self.post("unlock", json!({"code": self.code})).json()["token"]
            .as_str()
            .unwrap()
            .into();
    }

    #[track_caller]
    fn once_it_says(&self, screen: &str, text: &str) -> Done {
        for _ in 0..1_200 {
            let seen = self.view(screen);
            if seen.out.contains(text) {
                return seen;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        self.view(screen).says(text)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn guarded() -> Scratch {
    let scratch = Scratch::new();
    scratch.run("install-hook --for claude-code").ok();
    scratch
}

/// Sends a command through the hook, and notes it in a transcript.
fn call(scratch: &Scratch, command: &str) {
    let (input, cwd) = (json!({"command": command}), &scratch.project);
    let payload = json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "t", "cwd": cwd, "tool_name": "Bash", "tool_input": input});
    scratch
        .feed("hook --agent claude-code --reviews always", payload)
        .ok();
    let content = json!([{"type": "tool_use", "id": "t", "name": "Bash", "input": input}]);
    let row = json!({"type": "assistant", "sessionId": "s", "cwd": cwd, "timestamp": jiff::Timestamp::now(), "message": {"content": content}});
    scratch.write("../.claude/projects/p/s.jsonl", format!("{row}\n"));
}

fn value_of(name: &str, page: &Done) -> String {
    page.out
        .split_once(&format!(r#"name="{name}" value=""#))
        .unwrap()
        .1
        .split('"')
        .next()
        .unwrap()
        .into()
}

#[test]
fn only_its_own_name_and_origin_are_answered() {
    let scratch = Scratch::new();
    scratch
        .run("console --host 0.0.0.0")
        .exits(64)
        .says("loopback");
    let console = Console::start(&scratch, &[]);
    let host = format!("Host: {}", console.host);
    console
        .send("GET /", &host, "")
        .exits(200)
        .says("default-src 'self'")
        .says("DENY")
        .lacks("access-control");
    console
        .send("GET /", &host.replace("127.0.0.1", "elsewhere.invalid"), "")
        .exits(421);
    console.send("GET /", "Host: 127.0.0.1:1", "").exits(421);
    for origin in ["http://elsewhere.invalid", "http://127.0.0.1:1", "null"] {
        console
            .send("GET /api/state", &format!("{host}\r\nOrigin: {origin}"), "")
            .exits(403);
    }
    console
        .send(
            "POST /api/unlock",
            &format!("{host}\r\nContent-Type: text/plain"),
            "",
        )
        .exits(415);
}

#[test]
fn an_empty_home_says_what_to_do_and_gets_no_queue() {
    let scratch = Scratch::new();
    let console = Console::start(&scratch, &[]);
    console
        .once_it_says("activity", "No decisions yet")
        .says("interlock setup");
    console.view("reviews").says("Nothing is waiting");
    console.view("audit").says("No ledger yet");
    console.view("scopes").says("interlock init");
    console.view("ops").says("interlock install-hook");
    assert!(!scratch.has("../.interlock/reviews.db"));
}

#[test]
fn protection_follows_the_hook_while_the_console_runs() {
    let scratch = Scratch::new();
    let console = Console::start(&scratch, &[]);
    console.once_it_says("activity", "Unprotected");
    scratch.run("install-hook --for claude-code").ok();
    console.once_it_says("ops", "stops a forbidden one");
    scratch.write("../.claude/settings.json", "{}");
    console.once_it_says("activity", "Unprotected");
}

#[test]
fn a_write_needs_a_token_that_is_still_good() {
    let scratch = guarded();
    call(&scratch, "git push --force origin main");
    let mut console = Console::start(&scratch, &[]);
    let review = json!({"id": value_of("id", &console.view("reviews"))});
    let refuses_all = |console: &Console| {
        for route in [
            "reviews/approve",
            "reviews/reject",
            "reviews/revoke",
            "policy/save",
            "policy/backtest",
        ] {
            console.post(route, review.clone()).exits(403);
        }
    };
    refuses_all(&console);
    console.token.clone_from(&console.code);
    refuses_all(&console);
    console.unlock();
    console
        .post("reviews/approve", review.clone())
        .exits(200)
        .says("approved");
    console.post("relock", json!({})).exits(204);
    refuses_all(&console);
}

#[test]
fn a_locked_tab_sees_no_values_and_no_tab_sees_a_secret() {
    let (scratch, secret) = (guarded(), format!("ghp_{}", "a1B2c3".repeat(6)));
    call(&scratch, &format!("TOKEN={secret} cat plans/zebra/.env"));
    let mut console = Console::start(&scratch, &[]);
    console.once_it_says("audit", "Verified");
    let screens = [
        "activity",
        "reviews",
        "audit",
        "audit?record=1",
        "playground",
        "playground?call=t",
    ];
    screens
        .iter()
        .for_each(|screen| _ = console.view(screen).lacks("zebra"));
    console.view("audit?q=zebra").says("No record to show");
    console
        .post("playground", json!({"call": "t"}))
        .exits(409)
        .lacks("zebra");
    console
        .post("detectors/sweep", json!({}))
        .exits(200)
        .lacks("zebra");

    console.unlock();
    screens
        .iter()
        .for_each(|screen| _ = console.view(screen).says("zebra").lacks(&secret));
    console.view("audit?q=zebra").lacks("No record to show");
    console.view("audit?record=1").says("Proven by its digest");
    console
        .post("playground", json!({"call": "t"}))
        .says("zebra")
        .lacks(&secret);
}

#[test]
fn the_badge_stops_saying_verified_when_a_record_is_edited() {
    let scratch = guarded();
    call(&scratch, "git status");
    call(&scratch, "git log");
    let console = Console::start(&scratch, &[]);
    console.once_it_says("audit", "All 2 records");
    let modified = scratch.path(LEDGER).metadata().unwrap().modified().unwrap();
    scratch.write(
        LEDGER,
        scratch.read(LEDGER).replacen("git/status", "git/commit", 1),
    );
    std::fs::File::open(scratch.path(LEDGER))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    console.view("audit").lacks("Verified");
    console.once_it_says("audit", "Broken");
}

#[test]
fn the_badge_needs_the_key_and_the_given_head() {
    let scratch = guarded();
    call(&scratch, "git status");
    scratch.write("copy.jsonl", scratch.read(LEDGER));
    Console::start(&scratch, &["--receipts", "copy.jsonl"]).once_it_says("audit", "Unverified");
    Console::start(&scratch, &["--receipts-head", &"0".repeat(64)]).once_it_says("audit", "Broken");
}

#[test]
fn an_invalid_draft_and_a_changed_file_are_not_saved() {
    let scratch = guarded();
    let (mut console, before) = (Console::start(&scratch, &[]), scratch.read(POLICY));
    console.unlock();
    let version = value_of("version", &console.view("policy?tab=edit"));
    let save = |text: &str, confirm: &str| {
        console.post(
            "policy/save",
            json!({"text": text, "version": version, "confirm": confirm}),
        )
    };
    save("{", interlock_ir::Hash::of(b"{").as_str())
        .exits(409)
        .says("Nothing was saved");
    let draft = restricting(vec![plain("keep", "deny write tree repo://gen/**")]).to_string();
    let seal = value_of("confirm", &save(&draft, "").exits(200).says("0 approvals"));
    assert_eq!(scratch.read(POLICY), before);

    scratch.write(POLICY, format!("{before}\n"));
    save(&draft, &seal).exits(409).says("has changed");
    assert_eq!(scratch.read(POLICY), format!("{before}\n"));
    scratch.write(POLICY, before);
    save(&draft, &seal).exits(200);
    assert_eq!(scratch.read(POLICY), draft);
}

#[test]
fn the_demo_fills_its_own_folder_with_a_ledger_that_verifies() {
    let (scratch, visitor) = (Scratch::new(), Scratch::new());
    visitor
        .run("demo --no-console --dir .")
        .exits(1)
        .says("not empty");
    visitor
        .run(&format!(
            "demo --no-console --dir {}",
            scratch.path("demo").display()
        ))
        .ok();
    assert!(!visitor.has("../.interlock") && !visitor.has("../.claude"));
    let flags = [
        "--receipts",
        "demo/.interlock/receipts.jsonl",
        "--key-file",
        "demo/.interlock/receipts.key",
    ];
    let console = Console::start(&scratch, &flags);
    console.once_it_says("audit", "Verified");
    for class in [
        "pass", "rewrite", "ask", "deny", "observed", "publish", "snapshot", "review",
    ] {
        console
            .view(&format!("audit?show={class}"))
            .lacks("No record to show");
    }
}

#[test]
fn four_eyes_refuses_the_account_that_filed_the_review() {
    let scratch = guarded();
    call(&scratch, "git push --force origin main");
    let mut console = Console::start(&scratch, &["--four-eyes"]);
    console.unlock();
    let review = json!({"id": value_of("id", &console.view("reviews"))});
    console
        .post("reviews/approve", review.clone())
        .exits(409)
        .says("someone else must approve");
    console.post("reviews/reject", review).exits(200);
}

#[test]
fn its_own_assets_can_be_replaced_and_no_other_file_is_served() {
    let scratch = Scratch::new();
    scratch
        .write("theme/console.css", "/* ours */")
        .write("theme/notes.txt", "private");
    let console = Console::start(&scratch, &["--static", "theme"]);
    let get = |name: &str| console.send(&format!("GET /assets/{name}"), &console.headers(), "");
    assert_eq!(get("console.css").exits(200).out, "/* ours */");
    assert!(get("console.js").exits(200).out.contains("/api/"));
    get("notes.txt").exits(404);
}

#[test]
fn ops_reads_a_servers_figures_from_its_admin_address() {
    let scratch = Scratch::new();
    let serve = [
        "serve",
        "--stdio",
        "--no-receipts",
        "--admin",
        "127.0.0.1:0",
    ];
    let mut server = scratch.command(INTERLOCK).args(serve).spawn().unwrap();
    let said = BufReader::new(server.stderr.as_mut().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let console = Console::start(
        &scratch,
        &["--sidecar-admin", said.split_once("http://").unwrap().1],
    );
    console.view("ops").says("policy reloads");
    server.wait().unwrap();
    console.view("ops").says("None is answering");
}
