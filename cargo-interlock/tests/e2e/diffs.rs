//! `diff`.

use serde_json::{Value, json};

use crate::scratch::{Done, Scratch, merged, plain, restricting, rule};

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
    let old = vec![plain("a", "deny write tree repo://a/**"), plain("b", "deny read,write glob repo://{b,c}/*")];
    let new = vec![
        rule("x", "deny read,write glob repo://c/*", json!({"reason": "new", "locked": true})),
        plain("y", "deny write,read glob repo://b/*"),
        plain("z", "deny write glob repo://a/**"),
        rule("m", "deny read file repo://m", json!({"monitor": true})),
    ];
    assert_eq!(diff(old, new, "--json").ok().json()["changes"], json!([]));
}

#[test]
fn making_a_rule_hook_only_loosens_the_sandbox_and_the_gate() {
    let lock = plain("lock", "deny write file repo://Cargo.lock");
    let changes = diff(vec![lock.clone()], vec![merged(lock, json!({"hook_only": true}))], "--json").exits(1).json();
    assert_eq!(changes["changes"][0]["view"], "sandbox-and-gate");
    assert_eq!(changes["changes"][0]["loosens"], true);
}

#[test]
fn the_base_is_read_from_git_with_its_own_parents() {
    let scratch = Scratch::new();
    scratch.write("org.json", restricting(vec![plain("gen", "deny write tree repo://gen/**")]));
    scratch.write(".interlock/policy.json", merged(restricting(vec![]), json!({"extends": ["../org.json"]}))).commit();
    scratch.run("diff --base main").ok();
    scratch.write("org.json", restricting(vec![]));
    scratch.run("diff --base main").exits(1).says("Newly allowed").says("repo://gen/x");
    scratch.run("diff --base origin/trunk").exits(3).says("git fetch");
}
