//! The ledger and `report`.

use std::fs;
use std::io::Write;

use interlock_engine::Outcome;
use interlock_host::settings::LedgerFiles;
use interlock_store::ledger::{
    Caller, Decided, Durability, Enforced, Entry, Event, Integrity, Key, Kind, Ledger, LedgerError,
    Reader, segments,
};
use serde_json::{Value, json};

use crate::scratch::{INTERLOCK, Scratch, merged, plain, request, restricting, rule};
use crate::support::ledger::{HEAD, KEY, LEDGER, records};
use crate::support::publishing;

fn write(path: &str) -> String {
    format!(
        "{}\n",
        request("filesystem.write", &format!("repo://{path}"))
    )
}

/// A project whose ledger has this many records.
fn project(records: usize) -> Scratch {
    let scratch = Scratch::new();
    let watch = rule(
        "watch",
        "deny write tree repo://docs/**",
        json!({"monitor": true}),
    );
    scratch.write(
        ".interlock/policy.json",
        restricting(vec![plain("keep", "deny write tree repo://gen/**"), watch]),
    );
    scratch
        .feed("serve --stdio", write("a").repeat(records))
        .ok();
    scratch
}

fn add_one(scratch: &Scratch) -> Value {
    scratch.feed("serve --stdio", write("a")).ok().json()
}

fn kinds(scratch: &Scratch) -> Vec<String> {
    records(scratch)
        .iter()
        .map(|record| record["kind"].as_str().unwrap().into())
        .collect()
}

fn keep_lines(scratch: &Scratch, text: &str, kept: &[usize]) {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    scratch.write(LEDGER, kept.iter().map(|at| lines[*at]).collect::<String>());
}

#[test]
fn report_sums_up_what_was_stopped_and_what_would_have_been() {
    let scratch = project(2);
    scratch
        .feed(
            "serve --stdio",
            ["gen/a", "gen/a", "gen/\u{1b}[2J", "docs/a"]
                .map(write)
                .concat(),
        )
        .ok();
    let text = scratch
        .run("report")
        .ok()
        .says("intact")
        .says("6 records: 3 passed, 0 rewritten, 0 asked, 3 denied");
    text.says("3  keep")
        .says("2  write repo://gen/a")
        .says("--monitor")
        .hides("\u{1b}");
    scratch
        .run("report --monitor")
        .ok()
        .says("1  watch")
        .says("write repo://docs/a")
        .lacks("keep");
    let report = scratch.run("report --json --top 1 --since 1h").ok().json();
    assert_eq!(
        report["chain"],
        json!({"state": "intact", "first": 1, "last": 6})
    );
    assert_eq!(
        report["effects"],
        json!([{"name": "write repo://gen/a", "count": 2}])
    );
    assert_eq!(
        scratch.run("report --json --since 1ns").ok().json()["records"],
        0
    );
    scratch
        .run("report --since soon")
        .exits(64)
        .complains("24h");
}

#[test]
fn report_says_whether_it_verified() {
    Scratch::new()
        .run("report")
        .exits(3)
        .complains("receipts.jsonl");
    let scratch = project(1);
    scratch.run(&format!("report {LEDGER}")).ok().says("intact");
    scratch
        .feed(
            "serve --stdio --receipts audit.jsonl --key-file audit.key",
            write("a"),
        )
        .ok();
    scratch.run("report audit.jsonl").ok().says("not verified");
    scratch
        .run("report audit.jsonl --key-file audit.key")
        .ok()
        .says("intact");
    scratch
        .run(&format!("report audit.jsonl --key-file {KEY}"))
        .exits(2)
        .says("key is not this ledger's");
    fs::remove_file(scratch.path("audit.jsonl")).unwrap();
    scratch.run("report audit.jsonl").exits(3);
}

#[test]
fn a_record_holds_no_arguments_and_no_client_can_make_it_large() {
    let scratch = project(0);
    let about = |operation, kind, uri| {
        merged(
            request(operation, ""),
            json!({"resource": {"kind": kind, "uri": uri}}),
        )
    };
    let requests = [
        about("process.execute", "process", "exec://curl/-u/hunter2/"),
        about(
            "network.connect",
            "host",
            "net://me:hunter2@example.org/hunter2?token=hunter2",
        ),
        about("filesystem.read", "process", "exec://curl/-u/hunter2/"),
        merged(
            request("filesystem.read", "repo://a"),
            json!({"request_id": "é".repeat(9_000)}),
        ),
    ];
    scratch
        .feed(
            "serve --stdio",
            requests.map(|request| format!("{request}\n")).concat(),
        )
        .ok();
    let found = records(&scratch);
    assert!(!scratch.read(LEDGER).contains("hunter2"));
    assert_eq!(found[0]["effects"][0]["resource"], "exec://curl/");
    assert_eq!(found[1]["effects"][0]["resource"], "net://example.org");
    assert_eq!(found[3]["call"].as_str().unwrap().len(), 4_096);
    #[cfg(unix)]
    assert_eq!(
        scratch
            .sh("ls -l ~/.interlock | grep -c '^-rw-------'")
            .out
            .trim(),
        "3"
    );
}

#[test]
fn many_processes_append_at_once_from_the_first_record_on() {
    let scratch = project(0);
    fs::remove_dir_all(scratch.path("../.interlock")).unwrap();
    let mut servers: Vec<_> = (0..12)
        .map(|_| {
            scratch
                .command(INTERLOCK)
                .args(["serve", "--stdio"])
                .spawn()
                .unwrap()
        })
        .collect();
    for _ in 0..50 {
        for server in &mut servers {
            let input = server.stdin.as_mut().unwrap();
            input.write_all(write("a").as_bytes()).unwrap();
        }
    }
    for server in &mut servers {
        drop(server.stdin.take());
    }
    assert!(
        servers
            .into_iter()
            .all(|server| server.wait_with_output().unwrap().status.success())
    );
    scratch.run("report").ok().says("600 records: 600 passed");
}

#[test]
fn a_torn_line_is_repaired_and_recorded() {
    let scratch = project(2);
    scratch.write(LEDGER, scratch.read(LEDGER) + r#"{"v":1,"seq":3,"ti"#);
    scratch.run("report").ok().says("2 records");
    add_one(&scratch);
    assert_eq!(kinds(&scratch), ["request", "request", "repair", "request"]);
    scratch.run("report").ok().says("a torn line of 18 bytes");
}

#[test]
fn a_record_whose_writer_died_before_the_head_is_kept() {
    let scratch = project(1);
    let head = scratch.read(HEAD);
    add_one(&scratch);
    scratch.write(HEAD, head);
    add_one(&scratch);
    scratch.run("report").ok().says("3 records: 3 passed");
}

#[test]
fn an_edit_shows_and_later_records_do_not_hide_it() {
    let kept: [&[usize]; 6] = [&[0, 1], &[1, 2], &[0, 2], &[0, 2, 1], &[0, 1, 2, 2], &[]];
    let edits = [
        "rm $L",
        "sed s/allow/deny/ $L > t && mv t $L",
        "head -c 900 $L > t && mv t $L",
        "echo x >> $L",
    ];
    for case in 0..kept.len() + edits.len() {
        let scratch = project(3);
        match kept.get(case) {
            Some(kept) => keep_lines(&scratch, &scratch.read(LEDGER), kept),
            None => {
                _ = scratch
                    .sh(&format!("L={LEDGER}; {}", edits[case - kept.len()]))
                    .ok()
            }
        }
        scratch.run("report").exits(2).says("broken");
        assert_eq!(add_one(&scratch)["outcome"], "allow");
        assert_eq!(
            scratch.run("report --json").exits(2).json()["chain"]["state"],
            "broken"
        );
    }
}

#[test]
fn a_missing_head_shows_and_is_recorded_when_it_is_made_again() {
    let scratch = project(2);
    scratch.write(HEAD, scratch.read(HEAD).replace(r#""seq":2"#, r#""seq":1"#));
    scratch.run("report").exits(2).says("missing or forged");
    fs::remove_file(scratch.path(HEAD)).unwrap();
    scratch.run("report").exits(2).says("missing or forged");
    add_one(&scratch);
    scratch
        .run("report")
        .exits(2)
        .says("records may have been cut")
        .says("3 passed");
    fs::remove_file(scratch.write(LEDGER, "").path(HEAD)).unwrap();
    scratch.run("report").exits(2);
}

#[test]
fn a_missing_or_wrong_key_denies_and_harms_nothing() {
    let scratch = project(2);
    let key = scratch.read(KEY);
    fs::remove_file(scratch.path(KEY)).unwrap();
    scratch.run("report").exits(3).complains("key");
    scratch
        .feed("serve --stdio", write("a"))
        .exits(3)
        .complains("restore it")
        .lacks("allow");
    scratch.write(KEY, "0".repeat(64));
    assert_eq!(add_one(&scratch)["outcome"], "fault");
    scratch
        .write(KEY, key)
        .run("report")
        .ok()
        .says("2 records")
        .lacks("loss");

    scratch
        .write("notes", "no ledger")
        .feed("serve --stdio --receipts notes", write("a"))
        .says("it is no ledger");
    assert_eq!(scratch.read("notes"), "no ledger");
}

#[cfg(unix)]
#[test]
fn a_failed_write_denies_and_shows_later() {
    let scratch = project(2);
    // A limit on the size of files stands in for a full disk. It falls within one of the next records.
    let answers = scratch
        .write("requests", write("a").repeat(9))
        .sh("trap '' XFSZ; ulimit -f 2; interlock serve --stdio < requests");
    let failed = answers.out.matches(r#""outcome":"fault""#).count();
    assert!(
        failed > 0 && answers.out.lines().count() == 9,
        "{answers:?}"
    );
    assert_eq!(scratch.run("report --json").ok().json()["lost"], failed);
    add_one(&scratch);
    assert!(kinds(&scratch).ends_with(&["loss".into(), "request".into()]));
    scratch
        .run("report")
        .ok()
        .says(&format!("{failed} records could not be written"));
}

#[test]
fn nothing_is_published_without_its_record() {
    let scratch = publishing::project();
    let publish = publishing::stage(&scratch, "candidate", "new", json!({}));
    fs::create_dir_all(scratch.path(HEAD)).unwrap();
    scratch.run(&publish).exits(3).complains("receipts.jsonl");
    assert!(!scratch.has(publishing::TARGET));
    fs::remove_dir(scratch.path(HEAD)).unwrap();
    scratch.run(&publish).ok();
    assert_eq!(kinds(&scratch), ["publish"]);
}

fn open(scratch: &Scratch) -> Ledger {
    let files = LedgerFiles {
        records: scratch.path(LEDGER),
        key: scratch.path(KEY),
    };
    Ledger::open(&files).unwrap()
}

fn call_by(agent: &str) -> Entry<'_> {
    let decided = Decided::new(Caller::agent(agent), Outcome::Allow, Enforced::Pass);
    Entry::now(Event::Call(decided))
}

fn append(ledger: &Ledger, count: usize) {
    for _ in 0..count {
        ledger
            .append(&call_by("codex"), Durability::Written)
            .unwrap();
    }
}

#[test]
fn rotation_keeps_the_chain_and_only_the_oldest_files_may_go() {
    let scratch = Scratch::new();
    append(&open(&scratch), 1);
    let mut follower = Reader::new(
        &scratch.path(LEDGER),
        Some(Key::read(&scratch.path(KEY)).unwrap()),
    );
    let mut calls = 0;
    let mut follow = || {
        follower
            .advance(|record| calls += usize::from(record.entry.kind() == Kind::Call))
            .unwrap()
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| append(&open(&scratch).rotating_at(4_000), 50));
        }
        for _ in 0..20 {
            assert!(matches!(follow(), Integrity::Intact { first: 1, .. }));
        }
    });
    let files = segments(&scratch.path(LEDGER)).unwrap();
    scratch.run("report").ok().says("ends at its head");
    follow();

    // New files may get the inodes of the removed ones.
    for file in &files[..3] {
        fs::remove_file(file).unwrap();
    }
    append(&open(&scratch).rotating_at(4_000), 50);
    assert!(matches!(follow(), Integrity::Intact { .. }));
    assert_eq!(calls, 251);
    scratch
        .run("report")
        .ok()
        .says("earliest files have been removed");
    fs::remove_file(&files[4]).unwrap();
    scratch.run("report").exits(2).says("does not follow");
}

#[test]
fn a_rotation_that_was_interrupted_keeps_the_chain() {
    let scratch = project(2);
    fs::rename(
        scratch.path(LEDGER),
        scratch.path(&format!("{LEDGER}.000000000002")),
    )
    .unwrap();
    scratch.run("report").ok().says("2 records");
    add_one(&scratch);
    scratch.run("report").ok().says("3 passed");
}

#[cfg(unix)]
#[test]
fn an_open_ledger_notices_that_its_head_is_gone() {
    let scratch = Scratch::new();
    let ledger = open(&scratch);
    append(&ledger, 1);
    fs::remove_file(scratch.path(HEAD)).unwrap();
    append(&ledger, 1);
    scratch.run("report").exits(2).says("head was missing");
}

#[test]
fn a_record_too_long_to_read_is_refused() {
    let scratch = Scratch::new();
    let ledger = open(&scratch);
    let refused = ledger.append(&call_by(&"x".repeat(16 << 20)), Durability::Written);
    assert!(matches!(refused, Err(LedgerError::Append { .. })));
    append(&ledger, 1);
    assert_eq!(scratch.run("report --json").ok().json()["lost"], 1);
}
