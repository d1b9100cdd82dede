//! What each kind of rule holds.

use serde_json::json;

use super::checks::{blocks, generated, hides, holds, publishes, refuses};
use crate::scratch::{plain, rule, spec};
use crate::support::confined::{MOUNTS, POLICY, inside, project};

#[test]
fn protected_trees_and_files_cannot_be_changed() {
    let asks = json!({"requires": [{"kind": "human_approval", "approval": "yes"}]});
    let rules = vec![
        generated(),
        plain("absent", "deny modify tree repo://not/yet/**"),
        plain("file", "deny modify file repo://conf/app.toml"),
        plain("top", "deny write file repo://LICENSE"),
        rule("asks", "allow modify tree repo://ci/**", asks),
    ];
    let scratch = project(
        rules,
        &["a/b/gen/api.rs", "conf/app.toml", "LICENSE", "ci/job"],
    );
    holds(
        &scratch,
        &[],
        &[
            "a/b/gen/api.rs",
            "a/b/gen/new.rs",
            "not/yet/x",
            "conf/app.toml",
            "LICENSE",
            "ci/job",
        ],
    );
    blocks(
        &scratch,
        &[],
        &[
            "rm -r a",
            "perl -e 'rename(q(a), q(z)) or die'",
            "echo x > ../outside",
        ],
    );
    inside(
        &scratch,
        &[],
        "grep -q original a/b/gen/api.rs && echo x > a/b/beside && echo x > conf/beside",
    )
    .ok();
}

#[test]
fn the_wrong_kind_of_entry_cannot_make_room_for_a_protected_one() {
    let scratch = project(
        vec![generated(), publishes("file repo://out/app")],
        &["a/b/gen", "out/app/x"],
    );
    blocks(&scratch, MOUNTS, &["rm a/b/gen", "rm -r out/app"]);
    scratch.sh("rm -r a/b && touch a/b").ok();
    refuses(&scratch, MOUNTS, "is in the way; move that file");
}

#[test]
fn denied_reads_are_hidden() {
    let asks = json!({"requires": [{"kind": "human_approval", "approval": "yes"}]});
    let rules = vec![
        plain("sample", "allow read,modify file repo://secrets/sample"),
        plain("tree", "deny read tree repo://secrets/**"),
        plain("file", "deny read file repo://key.pem"),
        plain("home", "deny read tree home://.aws/**"),
        rule("asks", "allow read file repo://notes", asks),
    ];
    let scratch = project(
        rules,
        &[
            "secrets/token",
            "secrets/sample",
            "key.pem",
            "../.aws/credentials",
            "notes",
        ],
    );
    hides(
        &scratch,
        &[],
        &["secrets/token", "key.pem", "../.aws/credentials"],
    );
    holds(&scratch, &[], &["secrets/token", "secrets/new", "key.pem"]);
    inside(
        &scratch,
        &[],
        "grep -q original secrets/sample && grep -q original notes",
    )
    .ok();
}

#[test]
fn with_mounts_a_glob_holds_for_the_files_that_exist() {
    let rules = vec![
        plain("keys", "deny read glob repo://**/*.pem"),
        plain("locks", "deny modify glob repo://*/*.lock"),
    ];
    let scratch = project(
        rules,
        &["top.pem", "a/b/deep.pem", "a/x.lock", "a/b/y.lock"],
    );
    hides(&scratch, MOUNTS, &["top.pem", "a/b/deep.pem"]);
    holds(&scratch, MOUNTS, &["a/x.lock"]);
    inside(
        &scratch,
        MOUNTS,
        "echo x > a/b/y.lock && echo x > a/new.lock",
    )
    .ok();
    holds(&scratch, MOUNTS, &["a/new.lock"]);
}

#[test]
fn under_a_default_deny_only_what_is_allowed_is_writable() {
    let scratch = project(vec![], &["src/lib.rs", "README", "docs/a"]);
    let all = "allow filesystem.read,filesystem.write,filesystem.delete tree";
    let rules = vec![
        plain("src", &format!("{all} repo://src/**")),
        plain("tmp", &format!("{all} repo://scratch/**")),
    ];
    scratch.write(
        POLICY,
        spec(rules, json!({"protocol": "interlock.spec.v1"})),
    );
    holds(&scratch, &[], &["README", "new", "docs/a"]);
    inside(
        &scratch,
        &[],
        "cat README && echo x > src/new.rs && mkdir -p scratch && echo x > scratch/x && git add src && git commit -m x",
    )
    .ok();
}

#[test]
fn only_merged_files_are_held_by_not_merged_and_none_by_hook_only() {
    let rules = vec![
        rule(
            "new",
            "allow modify tree repo://db/**",
            json!({"requires": [{"kind": "not_merged"}]}),
        ),
        rule(
            "lock",
            "deny modify file repo://Cargo.lock",
            json!({"hook_only": true}),
        ),
    ];
    let scratch = project(rules, &["db/1.sql", "db/old/2.sql", "Cargo.lock"]);
    scratch
        .sh("git switch -qc topic && echo x > db/3.sql && git add -A && git commit -qm x")
        .ok();
    holds(&scratch, &[], &["db/1.sql", "db/old/2.sql"]);
    inside(
        &scratch,
        &[],
        "echo y > db/3.sql && echo y > db/4.sql && rm db/3.sql && echo y > Cargo.lock",
    )
    .ok();
}

#[test]
fn a_verdict_of_the_hook_tells_nothing_of_a_hidden_file() {
    let scratch = project(
        vec![plain("keys", "deny read,modify glob repo://**/*.pem")],
        &[],
    );
    scratch.write("key.pem", "pin=4821\n");
    for script in [
        "grep -rl GUESS . | xargs cat",
        "find . -name '*.pem' | xargs grep -l GUESS | xargs rm",
    ] {
        let answers = ["pin=4", "pin=5"].map(|guess| {
            let call = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": script.replace("GUESS", guess)}});
            let answer = scratch.feed("run -- interlock hook --agent claude-code", call);
            // The answer quotes the command, which the agent knows already.
            answer.ok().out.replace(&format!("l {guess}"), "l GUESS")
        });
        assert_eq!(answers[0], answers[1], "{script}");
        assert!(answers[0].contains("deny"), "{script}");
    }
}

#[test]
fn a_published_glob_holds_beneath_a_folder_that_has_a_match() {
    let scratch = project(
        vec![publishes("glob repo://out/**/*.js")],
        &["out/a/x.js", "out/a/notes", "out/a/b/notes"],
    );
    holds(
        &scratch,
        &[],
        &["out/new.js", "out/a/x.js", "out/a/b/new.js"],
    );
    inside(&scratch, &[], "echo x > out/a/notes").ok();
}

#[test]
fn a_closed_folder_does_not_keep_its_files_from_a_glob() {
    let scratch = project(
        vec![plain("keys", "deny read glob repo://**/*.pem")],
        &["vault/key.pem"],
    );
    for mode in ["000", "311", "644"] {
        scratch.sh(&format!("chmod {mode} vault")).ok();
        let done = inside(
            &scratch,
            &[],
            "chmod 755 vault; cat vault/key.pem; echo ran",
        );
        scratch.sh("chmod 755 vault").ok();
        done.says("ran").hides("original");
    }
}
