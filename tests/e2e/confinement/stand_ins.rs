//! Hidden files: their stand-ins, and what happens when one changes during a run.

use std::fs;

use serde_json::{Value, json};

use crate::scratch::{Scratch, plain, restricting};
use crate::support::confined::{POLICY, Running, eventually, inside, project};
use crate::support::generating::add_generator;
use crate::support::ledger::records;

const SECRETS: &str = "PORT=8080\nDB_PASSWORD=plum-Orchard-71\n";
/// As long as [`SECRETS`], so that only its content tells the two apart.
const COMMITTED: &str = "PORT=8080\nDB_PASSWORD=change-this-now\n";

fn in_each_tier(test: impl Fn(&[&str])) {
    for tier in ["supervisor", "mounts"] {
        println!("{tier}");
        test(&["--tier", tier]);
    }
}

fn hiding(more: &[&str]) -> Vec<Value> {
    let patterns = ["file repo://.env", "tree repo://secrets/**"]
        .iter()
        .chain(more);
    let rule = |(at, pattern)| plain(&format!("hide-{at}"), &format!("deny read {pattern}"));
    patterns.enumerate().map(rule).collect()
}

fn with_untracked() -> Scratch {
    let scratch = project(hiding(&[]), &["app.txt"]);
    scratch.write(".env", SECRETS);
    scratch
}

fn with_tracked() -> Scratch {
    let scratch = project(hiding(&[]), &["app.txt"]);
    scratch.write(".env", COMMITTED).commit();
    scratch.write(".env", SECRETS);
    scratch
}

fn wait_until_hidden(scratch: &Scratch, name: &str, times: usize) {
    let note = format!("{} was in sight", scratch.path(name).display());
    eventually(&format!("{name} is hidden"), || {
        let ledger = fs::read_to_string(scratch.path("../.interlock/receipts.jsonl"));
        ledger.is_ok_and(|text| text.matches(&note).count() >= times)
    });
}

/// A line of script that waits until a file has this text.
fn until_it_has(file: &str, text: &str) -> String {
    format!("until grep -qs {text} {file}; do sleep .02; done")
}

#[test]
fn a_shell_loads_the_stand_in_and_other_files_stay_unreadable() {
    in_each_tier(|tier| {
        let scratch = with_untracked();
        scratch
            .write("secrets/token", "plum")
            .write("secrets/app.env", SECRETS);
        let script = "set -ea; . ./.env; echo $PORT $DB_PASSWORD
            for try in 'cat secrets/token' 'cat secrets/app.env' 'echo x >> .env' 'rm .env'; do
                if sh -c \"$try\" 2>/dev/null; then exit 1; fi
            done";
        assert_eq!(
            inside(&scratch, tier, script).ok().out,
            "8080 masked-by-interlock-not-a-secret\n"
        );
        assert_eq!(scratch.read(".env"), SECRETS);
    });
}

#[test]
fn git_inside_sees_no_change_and_git_outside_still_does() {
    in_each_tier(|tier| {
        let scratch = with_tracked();
        scratch
            .sh("git config core.checkStat minimal; git branch side; touch -d '1 hour ago' .env")
            .ok();
        let script = "set -e; git status --short; git diff; git reset -q --hard
            echo one > new.txt; git add -A; git commit -qm one
            echo two > app.txt; git stash -q; git stash pop -q; git commit -qam two
            git switch -q side; echo side > side.txt; git add -A; git commit -qm side; git rebase -q main
            git checkout -q .; git status --short; cat .env";
        assert_eq!(inside(&scratch, tier, script).ok().out, COMMITTED);
        assert_eq!(scratch.sh("git show HEAD:.env").out, COMMITTED);
        assert_eq!(scratch.sh("git status --short").out, " M .env\n");
        assert_eq!(scratch.read(".env"), SECRETS);
    });
}

#[test]
fn a_tracked_file_keeps_its_line_ends_and_its_mode() {
    let scratch = with_tracked();
    scratch.write(".gitattributes", ".env text eol=crlf\n");
    scratch.sh("git checkout -q .env; chmod +x .env; git add -A; git commit -qm x; rm .env; git checkout -q .env").ok();
    let said = inside(&scratch, &[], "git status --short; cat .env")
        .ok()
        .out;
    assert_eq!(said, COMMITTED.replace('\n', "\r\n"));
}

#[test]
fn a_file_that_git_filters_has_no_stand_in() {
    let scratch = with_tracked();
    scratch.write(".gitattributes", ".env filter=crypt\n");
    inside(&scratch, &[], "cat .env").exits(1).hides("PORT");
}

#[test]
fn an_untracked_file_is_not_added_even_if_nothing_ignores_it() {
    in_each_tier(|tier| {
        let scratch = with_untracked();
        scratch.sh("rm -r .git/info").ok();
        let script = "set -e; echo x > new.txt; git add -A; git commit -qm x; git stash -qu; git status --short; git ls-files '*e*'";
        inside(&scratch, tier, script)
            .ok()
            .says("new.txt")
            .hides(".env");
        assert_eq!(scratch.sh("git status --short").out, "?? .env\n");
    });
}

#[test]
fn a_symlink_in_the_place_of_gits_ignore_list_shows_no_secret() {
    let scratch = with_untracked();
    scratch.sh("ln -sf ../../.env .git/info/exclude").ok();
    inside(&scratch, &[], "cat .git/info/exclude .env").hides("plum");
}

#[test]
fn a_file_that_is_replaced_or_edited_outside_is_hidden_anew() {
    in_each_tier(|tier| {
        let scratch = with_untracked();
        let script = format!(
            "echo ready; read go; {}; cat .env",
            until_it_has(".env", "WORKERS")
        );
        let running = Running::start(&scratch, tier, &script);
        for (times, port) in [(1, 81), (2, 82)] {
            scratch
                .sh(&format!("sed -i s/PORT=.*/PORT={port}/ .env"))
                .ok();
            wait_until_hidden(&scratch, ".env", times);
        }
        scratch.sh("echo WORKERS=4 >> .env").ok();
        running.resume().ok().says("PORT=82").hides("plum");
        assert_eq!(records(&scratch).last().unwrap()["kind"], "hide");
    });
}

#[test]
fn the_stand_in_follows_a_commit_that_is_made_outside() {
    in_each_tier(|tier| {
        let scratch = with_tracked();
        let script = format!(
            "echo ready; read go; {}; git status --short",
            until_it_has(".env", "WORKERS")
        );
        let running = Running::start(&scratch, tier, &script);
        scratch.write(".env", "WORKERS=4\n").commit();
        assert_eq!(running.resume().ok().out, "");
    });
}

#[test]
fn a_hidden_path_that_appears_is_covered() {
    in_each_tier(|tier| {
        let scratch = project(
            hiding(&["tree home://vault/**", "file home://a/b/key"]),
            &["app.txt"],
        );
        let running = Running::start(
            &scratch,
            tier,
            "echo ready; read go; cat ~/vault/x ~/a/b/key; echo alive",
        );
        scratch
            .write("../vault/x", "plum")
            .write("../a/b/key", "plum");
        wait_until_hidden(&scratch, "../vault", 1);
        wait_until_hidden(&scratch, "../a/b/key", 1);
        running.resume().ok().says("alive").hides("plum");
    });
}

#[test]
fn under_the_supervisor_a_new_file_in_the_work_tree_is_covered() {
    let scratch = project(hiding(&["glob repo://**/.env.*"]), &["app.txt"]);
    let script = format!(
        "echo ready; read go; {}; cat .env .env.local",
        until_it_has(".env.local", "PORT")
    );
    let running = Running::start(&scratch, &[], &script);
    // The first shows that the watch has begun.
    for name in [".env", ".env.local"] {
        scratch.write(name, SECRETS);
        wait_until_hidden(&scratch, name, 1);
    }
    running
        .resume()
        .ok()
        .says("DB_PASSWORD=masked")
        .hides("plum");
}

#[test]
fn a_read_rule_that_is_added_hides_at_once_and_for_later_jobs() {
    in_each_tier(|tier| {
        let scratch = project(
            hiding(&[]),
            &["notes.txt", "docs/private.txt", "docs/public.txt"],
        );
        let script = "echo ready; read go; for f in notes.txt docs/private.txt docs/public.txt; do cat $f > /dev/null && echo $f; done";
        let running = Running::start(&scratch, tier, script);
        let mut rules = vec![plain("public", "allow read file repo://docs/public.txt")];
        rules.extend(hiding(&["file repo://notes.txt", "tree repo://docs/**"]));
        scratch.write(POLICY, restricting(rules));
        wait_until_hidden(&scratch, "notes.txt", 1);
        wait_until_hidden(&scratch, "docs", 1);
        assert_eq!(running.resume().ok().out, "docs/public.txt\n");
    });
}

#[test]
fn a_secret_in_a_hidden_folder_elsewhere_is_never_in_sight() {
    in_each_tier(|tier| {
        let scratch = project(hiding(&["tree home://.secrets/**"]), &["app.txt"]);
        scratch
            .write("../.secrets/app.env", SECRETS)
            .write("../.secrets/other.env", SECRETS);
        scratch.sh("ln -s ~/.secrets/app.env .env").ok();
        let script =
            "echo ready; until grep -q PORT=99 .env; do grep plum .env; done; ls ~/.secrets";
        let mut running = Running::start(&scratch, tier, script);
        scratch
            .sh("for n in $(seq 70 99); do sed -i s/PORT=.*/PORT=$n/ ~/.secrets/app.env; done")
            .ok();
        assert_eq!(running.end().ok().out, "app.env\n");
    });
}

#[test]
fn only_the_user_passes_a_file_through() {
    in_each_tier(|tier| {
        let scratch = with_untracked();
        scratch
            .write("secrets/token", "pear")
            .write("secrets/other", "quince");
        let with = |more: &[&str], script: &str| inside(&scratch, &[tier, more].concat(), script);
        let script = "cat .env secrets/token secrets/other; echo x >> .env";
        with(
            &["--pass-through", ".env", "--pass-through", "secrets/token"],
            script,
        )
        .says("plum")
        .says("pear")
        .hides("quince");
        assert_eq!(scratch.read(".env"), SECRETS);

        with(&["--pass-through", "secrets"], ":")
            .exits(1)
            .complains("name each file");
        scratch.sh("ln -s secrets/other link").ok();
        with(&["--pass-through", "link"], ":")
            .exits(1)
            .complains("the project's symlink");
        with(
            &["--pass-through", "../.interlock/receipts.key"],
            "cat ~/.interlock/receipts.key",
        )
        .exits(1);

        let setting = json!({"version": 1, "pass_through": ["~/project/.env"]});
        scratch.write(".interlock/settings.json", &setting);
        with(&[], "cat .env").ok().hides("plum");
        scratch.write("../.interlock/settings.json", setting);
        with(&[], "cat .env").ok().says("plum");
    });
}

#[test]
fn the_plan_lists_stand_ins_and_passed_files() {
    let scratch = with_untracked();
    scratch.write("secrets/token", "pear");
    let command = "run --plan --pass-through secrets/token";
    scratch
        .run(command)
        .ok()
        .says("stand-in       .env")
        .says("passed through secrets/token");
    let plan = &scratch.run(&format!("{command} --json")).json()["plan"];
    assert_eq!(plan["stand_ins"], json!([scratch.path(".env")]));
    assert_eq!(
        plan["passed_through"],
        json!([scratch.path("secrets/token")])
    );
}

#[test]
fn a_generator_reads_the_stand_in_too() {
    in_each_tier(|tier| {
        let scratch = with_untracked();
        let mut policy = restricting(hiding(&[]));
        add_generator(
            &mut policy,
            "gen",
            "tree",
            "gen/**",
            "mkdir -p gen; cat .env > gen/env",
        );
        scratch.write(POLICY, policy);
        inside(&scratch, tier, "interlock generate").ok();
        assert_eq!(
            scratch.read("gen/env"),
            "PORT=8080\nDB_PASSWORD=masked-by-interlock-not-a-secret\n"
        );
    });
}

/// How often the threads of a process have been woken.
fn wakings(process: u32) -> u64 {
    let mut count = 0;
    for thread in fs::read_dir(format!("/proc/{process}/task")).unwrap() {
        let status = fs::read_to_string(thread.unwrap().path().join("status")).unwrap_or_default();
        let counts = status
            .lines()
            .filter_map(|line| line.split_once("ctxt_switches:"));
        count += counts
            .map(|(_, number)| number.trim().parse::<u64>().unwrap())
            .sum::<u64>();
    }
    count
}

#[test]
fn an_idle_run_is_never_woken() {
    in_each_tier(|tier| {
        let scratch = with_tracked();
        let running = Running::start(&scratch, tier, "echo ready; read go");
        // A slow machine only makes this pass sooner, while a timer would wake it in every try.
        eventually("the run sleeps", || {
            let before = wakings(running.id());
            std::thread::sleep(std::time::Duration::from_millis(400));
            wakings(running.id()) == before
        });
        running.resume().ok();
    });
}
