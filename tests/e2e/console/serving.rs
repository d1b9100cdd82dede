//! Who is answered, what a locked tab sees, and what each screen reads.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::{POLICY, PROJECT_POLICY, SETTINGS, call, guarded};
use crate::scratch::{INTERLOCK, Scratch, plain, restricting};
use crate::support::console::{Console, value_of};
use crate::support::ledger::{LEDGER, records_in};

#[test]
fn only_its_own_name_and_origin_are_answered() {
    let scratch = Scratch::new();
    scratch
        .run("console --host 0.0.0.0")
        .exits(64)
        .complains("loopback");
    let console = Console::start(&scratch, &[]);
    let host = format!("Host: {}", console.host);
    console
        .send("GET /", &host, "")
        .exits(200)
        .complains("default-src 'self'")
        .complains("DENY")
        .hides("access-control");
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
    console
        .once_it_says("ops", "no agent was found here")
        .lacks("--for AGENT");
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
    console
        .view("reviews")
        .says("pending")
        .lacks("Approve")
        .lacks("project");
    console.unlock();
    let review = console.first_review();
    console.token.clear();
    let refuses_all = |console: &Console| {
        for route in [
            "reviews/approve",
            "reviews/reject",
            "reviews/revoke",
            "policy/save",
            "policy/backtest",
            "checkpoints/restore",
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
    for screen in screens {
        console.view(screen).lacks("zebra");
    }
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
    for screen in screens {
        console.view(screen).says("zebra").lacks(&secret);
    }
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
    save(&draft, &seal).says("has changed").lacks("Saved.");
    assert_eq!(scratch.read(POLICY), format!("{before}\n"));
    let over_theirs = value_of("confirm", &save(&draft, &seal));
    save(&draft, &over_theirs).says("Saved.");
    assert_eq!(scratch.read(POLICY), draft);
}

#[test]
fn the_demo_fills_its_own_folder_with_a_ledger_that_verifies() {
    let (scratch, visitor) = (Scratch::new(), Scratch::new());
    visitor
        .run("demo --no-console --dir .")
        .exits(1)
        .complains("not empty");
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
        "pass", "rewrite", "ask", "deny", "observed", "publish", "review",
    ] {
        console
            .view(&format!("audit?show={class}"))
            .lacks("No record to show");
    }

    let dir = scratch.path("demo/storefront");
    let mut process = scratch.command(INTERLOCK);
    process.current_dir(dir).env("HOME", scratch.path("demo"));
    let mut console = Console::start_as(process, &[]);
    console.unlock();
    console
        .view("checkpoints")
        .says("docs/discounts.md")
        .says("src/prices.ts");
    if cfg!(target_os = "linux") {
        for class in ["files", "commands", "hosts", "pushes"] {
            console.once_it_says(&format!("audit?show={class}"), ">sandbox<");
        }
        let reviews = console.view("reviews").says("held by the sandbox");
        reviews
            .says("ci.yml")
            .says("payments.example.org")
            .says("Round discounts once");
    }
}

#[test]
fn four_eyes_refuses_the_account_that_filed_the_review() {
    let scratch = guarded();
    call(&scratch, "git push --force origin main");
    let mut console = Console::start(&scratch, &["--four-eyes"]);
    console.unlock();
    let review = console.first_review();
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

#[test]
fn it_follows_the_ledger_that_the_settings_name_and_records_approvals_there() {
    let scratch = guarded();
    call(&scratch, "git status");
    let mut console = Console::start(&scratch, &[]);
    console.once_it_says("audit", "All 1 records");
    scratch.write(SETTINGS, json!({"version": 1, "receipts": "~/audit.jsonl"}));
    call(&scratch, "git push --force origin main");
    console.unlock();
    let review = console.first_review();
    console.post("reviews/approve", review).exits(200);
    assert_eq!(records_in(&scratch, "../audit.jsonl")[1]["kind"], "review");
    console
        .once_it_says("audit", "All 2 records")
        .lacks("git status");
}

#[test]
fn the_policy_screen_and_the_playground_go_by_what_is_in_force() {
    let scratch = guarded();
    let keeping = |dir: &str| {
        restricting(vec![plain(
            &format!("keep-{dir}"),
            &format!("deny write tree repo://{dir}/**"),
        )])
    };
    let console = Console::start(scratch.write(PROJECT_POLICY, keeping("gen")), &[]);
    console
        .view("policy?file=project")
        .says("is not trusted")
        .says("not in force");
    assert_eq!(console.judge("touch gen/a"), Some("pass"));

    scratch.run("trust add --yes").ok();
    scratch.write(PROJECT_POLICY, keeping("docs"));
    let rules = console.view("policy?file=project").says("has changed");
    rules
        .says("keep-gen")
        .says("only its restrictions apply")
        .says("keep-docs")
        .lacks("paused");
    assert_eq!(console.judge("touch gen/a"), Some("deny"));

    scratch.run("pause keep-gen").ok();
    console.view("policy?file=project").says("paused");
    assert_eq!(console.judge("touch gen/a"), Some("pass"));

    scratch.write("../pinned.json", keeping("pinned"));
    scratch.write(SETTINGS, json!({"version": 1, "policy": "~/pinned.json"}));
    console.view("policy").says("keep-pinned");
    assert_eq!(console.judge("touch pinned/a"), Some("deny"));

    std::fs::remove_file(scratch.path("../pinned.json")).unwrap();
    console.view("policy").says("The hook denies every call");
    assert_eq!(console.judge("ls"), None);
}

#[test]
fn a_locked_tab_is_not_shown_the_text_of_a_broken_policy() {
    let scratch = guarded();
    let broken = restricting(vec![plain("keep", "deny zebra tree repo://gen/**")]);
    let mut console = Console::start(scratch.write(POLICY, broken), &[]);
    let answers = |console: &Console| {
        [
            console.view("policy"),
            console.send("GET /api/view/scopes", &console.headers(), ""),
            console.post("playground", json!({"tool": "Bash", "input": "ls"})),
        ]
    };
    for answer in answers(&console) {
        answer.says("does not load").lacks("zebra");
    }
    console.unlock();
    for answer in answers(&console) {
        answer.says("zebra");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_scopes_screen_shows_the_plan_or_the_refusal_of_run() {
    let scratch = Scratch::new();
    let policy = restricting(vec![plain("keep", "deny write tree repo://gen/**")]);
    scratch
        .write(PROJECT_POLICY, policy)
        .write("gen/a", "")
        .write("../.ssh/id_rsa", "key");
    let mut console = Console::start(&scratch, &[]);
    console
        .view("scopes")
        .says("~/project/gen")
        .lacks("~/.ssh<");
    console.unlock();
    console.view("scopes").says("~/.ssh<");

    // The work tree now holds the home folder.
    scratch.sh("mv .git ../.git").ok();
    let refusal = scratch.run("run --plan").exits(1).err;
    let words = refusal
        .rsplit('/')
        .next()
        .unwrap()
        .split(['`', '\n'])
        .next()
        .unwrap();
    assert!(words.len() > 20, "{refusal}");
    console.view("scopes").says(words).lacks("Paths");
}

#[test]
fn a_damaged_queue_is_named_and_activity_still_shows() {
    let scratch = guarded();
    scratch.write("../.interlock/reviews.db", "cut short, and no database");
    let console = Console::start(&scratch, &[]);
    let activity = console.view("activity").says("Verdicts");
    activity
        .says("reviews.db is damaged")
        .says("doctor --repair")
        .lacks("Nothing waiting");
}
