//! `diff`.

use serde_json::{Value, json};

use crate::scratch::{Done, Scratch, merged, plain, restricting, rule};

const POLICY: &str = ".interlock/policy.json";

fn keeping(dirs: &[&str]) -> Value {
    let keep = |dir: &&str| plain(dir, &format!("deny write tree repo://{dir}/**"));
    restricting(dirs.iter().map(keep).collect())
}

fn diff(old: Vec<Value>, new: Vec<Value>, flags: &str) -> Done {
    Scratch::new()
        .write("a.json", restricting(old))
        .write("b.json", restricting(new))
        .run(&format!("diff a.json b.json {flags}"))
}

#[test]
fn each_direction_has_a_readable_example() {
    let needs = |status| json!({"requires": [{"kind": "receipt_status", "receipt": "ci", "status": status}]});
    let old = || {
        vec![
            plain("keys", "deny read glob repo://**/*.{pem,key}"),
            rule("ship", "allow publish file repo://a|b", needs("passed")),
        ]
    };
    let new = || {
        vec![
            plain("keys", "deny read glob repo://**/*.pem"),
            rule("ship", "allow publish file repo://a|b", needs("ran")),
            plain("infra", "ask execute command terraform ** apply"),
            plain("gen", "deny modify tree repo://gen/**"),
        ]
    };
    insta::assert_snapshot!(
        diff(old(), new(), "").exits(1).out + &diff(old(), new(), "--format markdown").exits(1).out
    );
}

#[test]
fn wording_order_and_spelling_are_no_change() {
    let old = vec![
        plain("a", "deny write tree repo://a/**"),
        plain("b", "deny read,write glob repo://{b,c}/*"),
    ];
    let new = vec![
        rule(
            "x",
            "deny read,write glob repo://c/*",
            json!({"reason": "new", "locked": true}),
        ),
        plain("y", "deny write,read glob repo://b/*"),
        plain("z", "deny write glob repo://a/**"),
        rule("m", "deny read file repo://m", json!({"monitor": true})),
    ];
    assert_eq!(diff(old, new, "--json").ok().json()["changes"], json!([]));
}

#[test]
fn making_a_rule_hook_only_loosens_the_sandbox_and_the_gate() {
    let lock = plain("lock", "deny write file repo://Cargo.lock");
    let changes = diff(
        vec![lock.clone()],
        vec![merged(lock, json!({"hook_only": true}))],
        "--json",
    )
    .exits(1)
    .json();
    assert_eq!(changes["changes"][0]["view"], "sandbox-and-gate");
    assert_eq!(changes["changes"][0]["loosens"], true);
}

#[test]
fn the_base_is_read_from_git_with_its_own_parents() {
    let scratch = Scratch::new();
    scratch.write(
        "org.json",
        restricting(vec![plain("gen", "deny write tree repo://gen/**")]),
    );
    scratch
        .write(
            ".interlock/policy.json",
            merged(restricting(vec![]), json!({"extends": ["../org.json"]})),
        )
        .commit();
    scratch.run("diff --base main").ok();
    scratch.write("org.json", restricting(vec![]));
    scratch
        .run("diff --base main")
        .exits(1)
        .says("Newly allowed")
        .says("repo://gen/x");
    scratch
        .run("diff --base origin/trunk")
        .exits(3)
        .complains("git fetch");
}

#[test]
fn a_change_names_every_pattern_that_it_reaches_and_no_other() {
    let keys = |ends: &str, more| {
        rule(
            "keys",
            &format!("deny read glob repo://**/*.{{{ends}}}"),
            more,
        )
    };
    let old = || vec![keys("pem,key,p12", json!({}))];
    let within = |new| diff(old(), new, "--json").exits(1).json()["changes"][0]["within"].clone();
    assert_eq!(
        within(vec![keys("pem,p12", json!({}))]),
        json!(["repo://**/*.key"])
    );
    assert_eq!(
        within(vec![keys("key", json!({}))]),
        json!(["repo://**/*.pem", "repo://**/*.p12"])
    );
    diff(old(), vec![], "")
        .says("repo://**/*.pem, repo://**/*.key, repo://**/*.p12")
        .says("`keys`, which is gone");
    diff(
        old(),
        vec![keys("pem,key,p12", json!({"monitor": true}))],
        "",
    )
    .says("which now only monitors");

    let scratch = Scratch::new();
    scratch.write(
        "p.json",
        merged(
            restricting(vec![]),
            json!({"extends": ["builtin:coding-agent"], "disable": ["credentials"]}),
        ),
    );
    scratch
        .run("diff builtin:coding-agent p.json --format markdown")
        .says("home://.ssh/**")
        .says("home://.npmrc");
}

#[test]
fn unlocking_a_rule_is_told_and_needs_approval_unless_it_is_only_renamed() {
    let keep = |id, locked| {
        restricting(vec![rule(
            id,
            "deny write tree repo://gen/**",
            json!({"locked": locked}),
        )])
    };
    let scratch = Scratch::new();
    scratch.write(POLICY, keep("gen", true)).commit();
    scratch.sh("git checkout -qb topic").ok();
    scratch.write(POLICY, keep("gen", false)).commit();
    scratch
        .run("diff --base main")
        .ok()
        .says("No longer locked: `gen`");
    scratch
        .run("gate --base main")
        .exits(1)
        .says("No longer locked");
    scratch.write(POLICY, keep("renamed", true)).commit();
    scratch.run("gate --base main").ok().hides("locked");
}

#[test]
fn a_reviewer_is_told_what_the_comparison_leaves_out() {
    let scratch = Scratch::new();
    scratch
        .write(POLICY, keeping(&["a"]))
        .write("policy/Cargo.toml", "[package.metadata.interlock]")
        .write("policy/src/main.rs", "")
        .commit();
    scratch
        .sh("git branch behind && git checkout -qb looser")
        .ok();
    scratch.write(POLICY, keeping(&[])).commit();
    scratch.sh("git checkout -q main").ok();
    scratch.write(POLICY, keeping(&["a", "b"])).commit();
    scratch.run("diff --base main").ok().hides("note");

    scratch
        .run("diff --base main --head looser")
        .exits(1)
        .says("repo://a/x")
        .hides("repo://b/x");
    scratch.run("diff --base main --head behind").ok();
    scratch.write("policy/src/main.rs", "// edited");
    scratch
        .run("diff --base main")
        .ok()
        .complains("its source has changed");
    scratch.sh("git checkout -qf behind").ok();
    scratch
        .run("diff --base main")
        .ok()
        .complains("has changed its policy since");
}
