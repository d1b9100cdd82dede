//! Ordinary work that only the write supervisor lets through, or stops.

use serde_json::json;

use super::checks::{SUPERVISOR, generated, hides, holds, publishes};
use crate::scratch::{plain, rule, spec};
use crate::support::confined::{POLICY, Running, inside, project};

#[test]
fn files_move_between_folders_and_nothing_is_sealed() {
    let rules = vec![generated(), publishes("file repo://report.csv")];
    let scratch = project(rules, &["a/b/gen/x", "a/mine", "lib/x", "README"]);
    let work = "set -e; git mv a/mine lib/mine; sed -i s/original/new/ README; echo x > new
        interlock propose new report.csv; git add -A; git commit -qm x
        mkdir /tmp/d; echo x > /tmp/d/x; perl -e 'rename(q(/tmp/d), q(lib/d)) or die'; test ! -e /tmp/d";
    inside(&scratch, &[], work).ok();
    assert_eq!(
        [scratch.read("report.csv"), scratch.read("lib/d/x")],
        ["x\n", "x\n"]
    );
    holds(&scratch, SUPERVISOR, &["report.csv"]);
}

#[test]
fn a_glob_holds_for_new_files_but_not_for_those_of_dependencies() {
    for verbs in ["modify", "read"] {
        let rules = vec![
            plain("keys", &format!("deny {verbs} glob repo://**/*.pem")),
            plain("patched", "deny modify tree repo://node_modules/patched/**"),
            generated(),
        ];
        let scratch = project(rules, &["vendor/own.pem"]);
        let install = "set -e; for dir in node_modules/a web/.venv/lib/site-packages/b vendor/c target/d ../.cache/e; do
            mkdir -p $dir; echo x > $dir/ca.pem; cat $dir/ca.pem; mv $dir $dir.2; rm -r $dir.2; done; git branch fix.pem";
        inside(&scratch, &[], install).ok();
        let held = [
            "new.pem",
            "certs/new.pem",
            "vendor/own.pem",
            "node_modules/patched/x",
            "a/b/gen/node_modules/x",
        ];
        holds(&scratch, SUPERVISOR, &held);
        inside(
            &scratch,
            &[],
            "echo x > node_modules/x.pem && ! mv node_modules/x.pem . && ! mv node_modules mine",
        )
        .ok();
    }
}

#[test]
fn a_secret_in_a_folder_that_is_only_usually_a_tools_stays_hidden() {
    let scratch = project(vec![plain("keys", "deny read glob repo://**/*.pem")], &[]);
    scratch.write("target/mine.pem", "secret");
    hides(&scratch, &[], &["target/mine.pem"]);
    inside(
        &scratch,
        &[],
        "! mv target/mine.pem target/x && ! mv target/mine.pem x && ! mv target vendor",
    )
    .ok();
}

#[test]
fn only_the_operations_that_a_rule_names_are_stopped() {
    let scratch = project(vec![plain("log", "deny delete file repo://log")], &["log"]);
    inside(&scratch, &[], "echo x >> log && ! rm log && ! mv log other").ok();
}

#[test]
fn under_a_default_deny_the_folders_of_an_allowed_file_can_be_made() {
    let scratch = project(vec![], &["README"]);
    let rules = vec![
        plain("deep", "allow read,modify tree repo://a/b/**"),
        plain("docs", "allow read,modify glob repo://docs/**/*.md"),
    ];
    scratch.write(POLICY, spec(rules, json!({})));
    let work = "mkdir -p a/b docs/c && touch a/b/x docs/c/x.md && ! touch docs/c/x.sh && ! touch a/x && ! mkdir other";
    inside(&scratch, &[], work).ok();
}

#[test]
fn a_missing_cache_is_made_and_cannot_be_turned_into_another_folder() {
    let scratch = project(vec![], &[]);
    let work = "! ln -s .ssh ~/.npm && ! ln -s .ssh ~/.m2 && ! mkdir ~/.other &&
        mkdir -p ~/.m2/repository ~/.npm && touch ~/.npm/x && ! touch ~/.m2/settings.xml &&
        ln ~/.npm/x linked && ! rmdir ~/.m2/repository";
    inside(&scratch, &[], work).ok();
}

#[test]
fn a_person_changes_protected_files_while_the_run_goes_on() {
    let unmerged = json!({"requires": [{"kind": "not_merged"}]});
    let rules = vec![
        generated(),
        rule("db", "allow modify tree repo://db/**", unmerged),
    ];
    let scratch = project(rules, &["a/b/gen/x", "db/1.sql"]);
    let script = "touch db/2.sql; echo ready; read go; sleep 0.1
        for name in a/b/gen/x db/1.sql db/2.sql; do touch $name 2> /dev/null && echo $name; done; touch db/3.sql";
    let running = Running::start(&scratch, &[], script);
    scratch
        .sh("sed -i s/o/0/ db/1.sql && mv a z && git checkout -- a")
        .ok();
    scratch.commit();
    assert_eq!(running.resume().ok().out, "");
}

#[test]
fn a_file_can_be_run_as_soon_as_it_is_written() {
    let scratch = project(vec![], &[]);
    let work =
        "for n in $(seq 200); do cp /bin/true program && ./program && rm program || exit; done";
    inside(&scratch, &[], work).ok();
}

#[test]
fn a_signal_does_not_make_a_call_happen_twice() {
    let scratch = project(vec![], &[]);
    let work = "import os, signal
signal.signal(signal.SIGALRM, lambda *_: None); signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
for _ in range(1000): os.mkdir('d'); os.rmdir('d')
signal.setitimer(signal.ITIMER_REAL, 0)";
    scratch.write("work", work);
    inside(&scratch, &[], "python3 work").ok();
}

#[test]
fn a_caller_with_no_room_for_a_descriptor_leaves_no_file() {
    let scratch = project(vec![], &[]);
    let work = "import os, resource; resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3)); os.open('new', os.O_CREAT | os.O_WRONLY)";
    scratch.write("work", work);
    inside(&scratch, &[], "python3 work")
        .exits(1)
        .complains("Too many open files");
    assert!(!scratch.has("new"));
}
