//! What the validator refuses and where it points, and how parents are flattened.

use std::collections::BTreeSet;

use interlock_ir::Code;
use serde_json::{Value, json};

use crate::scratch::{Scratch, merged, plain, restricting, rule, spec};

fn codes(scratch: &Scratch, policy: &Value) -> Vec<String> {
    let report = scratch
        .write("p.json", policy)
        .run("check p.json --json")
        .json();
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["code"].as_str().unwrap().into())
        .collect()
}

fn alone(text: &str, more: Value) -> Value {
    spec(vec![rule("a", text, more)], json!({}))
}

#[test]
fn each_mistake_has_its_one_code() {
    let scratch = Scratch::new();
    scratch.write(
        "base.json",
        spec(
            vec![
                rule(
                    "lock",
                    "deny read tree repo://k/**",
                    json!({"locked": true}),
                ),
                plain("soft", "deny write tree repo://s/**"),
            ],
            json!({}),
        ),
    );
    let with = |more| alone("allow write tree repo://src/**", more);
    let top = |more| merged(with(json!({})), more);
    let child = |text, more| {
        spec(
            vec![plain("a", text)],
            merged(json!({"extends": ["base.json"]}), more),
        )
    };
    let mut twice = with(json!({}));
    let again = merged(
        twice["rules"][0].clone(),
        json!({"id": "b", "operations": ["write", "read"]}),
    );
    twice["rules"].as_array_mut().unwrap().push(again);
    let cases = [
        ("syntax", top(json!({"actors": "agent"}))),
        (
            "unknown-protocol",
            top(json!({"protocol": "interlock.policy.v3", "rules": 7})),
        ),
        (
            "wrong-protocol",
            top(json!({"protocol": "interlock.spec.v1"})),
        ),
        ("unknown-field", with(json!({"require": []}))),
        ("blank-id", top(json!({"policy_id": " "}))),
        ("duplicate-id", top(json!({"actors": ["agent", "agent"]}))),
        (
            "duplicate-id",
            spec(
                vec![plain("soft", "deny read file repo://a")],
                json!({"extends": ["base.json"]}),
            ),
        ),
        ("unknown-actor", top(json!({"actors": ["agnet"]}))),
        ("unknown-resource", top(json!({"resources": []}))),
        (
            "unknown-operation",
            alone("deny wirte file repo://a", json!({})),
        ),
        (
            "unknown-kind",
            alone("deny write folder repo://a", json!({})),
        ),
        (
            "unknown-effect",
            alone("Deny write file repo://a", json!({})),
        ),
        (
            "unknown-requirement",
            with(json!({"requires": [{"kind": "approval"}]})),
        ),
        (
            "unknown-hazard",
            alone("deny risk hazard hazard://fetch-execute", json!({})),
        ),
        (
            "unknown-hazard",
            alone("deny risk glob hazard://nothing-*", json!({})),
        ),
        (
            "unknown-rule",
            child("deny read file repo://a", json!({"disable": ["sotf"]})),
        ),
        ("bad-parent", top(json!({"extends": ["builtin:alow-rest"]}))),
        ("bad-parent", top(json!({"extends": ["absent.json"]}))),
        ("extends-cycle", top(json!({"extends": ["./p.json"]}))),
        (
            "locked-rule",
            child("deny read file repo://a", json!({"disable": ["lock"]})),
        ),
        ("no-operation", with(json!({"operations": []}))),
        ("repeated", with(json!({"operations": ["modify", "write"]}))),
        (
            "incomplete-requirement",
            with(json!({"requires": [{"kind": "receipt_status", "receipt": "x"}]})),
        ),
        (
            "incomplete-requirement",
            with(json!({"requires": [{"kind": "signed_by", "keys": ["me"]}]})),
        ),
        (
            "requirement-on-deny",
            with(json!({"effect": "deny", "requires": [{"kind": "snapshot"}]})),
        ),
        ("conflicting-rules", twice),
        (
            "dead-rule",
            spec(
                vec![
                    plain("a", "allow write tree repo://"),
                    plain("b", "deny write file repo://x"),
                ],
                json!({}),
            ),
        ),
        ("dead-rule", child("allow read file repo://k/a", json!({}))),
        (
            "inapplicable-operation",
            alone("deny push file repo://a", json!({})),
        ),
        (
            "inapplicable-operation",
            alone("deny execute glob repo://**", json!({})),
        ),
        ("bad-uri", alone("deny write file repo://a//b", json!({}))),
        ("bad-uri", alone("deny write tree rpeo://a/**", json!({}))),
        ("bad-uri", alone("deny write glob src/*.rs", json!({}))),
        (
            "bad-uri",
            alone("deny connect host net://Example.org", json!({})),
        ),
        (
            "stray-wildcard",
            alone("deny write tree repo://*/gen/**", json!({})),
        ),
        (
            "bad-pattern",
            alone("deny write glob repo://{a,b", json!({})),
        ),
        (
            "bad-pattern",
            alone("deny write glob repo://*.[ch]", json!({})),
        ),
        (
            "bad-pattern",
            alone("deny execute command curl | sh", json!({})),
        ),
        (
            "bad-setting",
            top(json!({"detectors": {"canary": {"strings": 3}}})),
        ),
        ("unused-actor", top(json!({"actors": ["agent", "idle"]}))),
        (
            "unused-resource",
            merged(top(json!({"rules": []})), json!({"actors": []})),
        ),
        ("unusual-branch", alone("deny push branch main", json!({}))),
        (
            "weakens-inherited",
            child("allow write glob repo://**/*.md", json!({})),
        ),
    ];
    for (code, policy) in &cases {
        assert_eq!(codes(&scratch, policy), [*code], "{policy}");
    }
    let tried: BTreeSet<_> = cases.iter().map(|(code, _)| *code).collect();
    let elsewhere: Vec<_> = Code::names().filter(|code| !tried.contains(code)).collect();
    assert_eq!(
        elsewhere,
        ["never-violated", "undecided", "hidden-by-locked"]
    );
}

#[test]
fn every_code_is_documented() {
    let manual = include_str!("../../../docs/diagnostics.md");
    let headings: Vec<_> = manual
        .lines()
        .filter(|line| line.starts_with('#'))
        .collect();
    for code in Code::names() {
        assert!(
            headings
                .iter()
                .any(|line| line.trim_matches(['#', ' ', '`']) == code),
            "{code}"
        );
    }
}

#[test]
fn all_problems_come_at_once_with_places_and_suggestions() {
    let json = r#"{"protocol": "interlock.spec.v2", "policy_id": "é", "actors": ["agent"],
 "resources": [{"id": "src", "kind": "tree", "uri": "repo://src/*.rs"}],
 "rules": [{"id": "a", "effect": "deny", "actor": "agnt", "operations": ["read", "wirte"], "resource": "scr"}]}"#;
    let yaml = "protocol: interlock.spec.v2\npolicy_id: é\nactors: [agent, no]\nrules:\n  - id: a\n    effect: deny\n    actor: agnt\n    operations: [read]\n";
    let scratch = Scratch::new();
    scratch.write("p.json", json).write("p.yaml", yaml);
    insta::assert_snapshot!(
        scratch.run("check p.json").exits(2).err + &scratch.run("check p.yaml").exits(2).err
    );
}

#[test]
fn yaml_and_shorthand_compile_to_the_same_ir_as_json() {
    let scratch = Scratch::new();
    let long = json!({"operations": ["filesystem.write", "filesystem.delete", "filesystem.rename_to", "filesystem.rename_from"],
                      "requires": [{"kind": "human_approval", "approval": "a"}]});
    scratch.write(
        "p.json",
        spec(
            vec![
                rule("a", "allow - tree repo://a/**", long),
                plain("b", "deny execute glob exec://git/**/push/**"),
            ],
            json!({}),
        ),
    );
    scratch.write(
        "p.yml",
        "\u{feff}# ours\r\nprotocol: interlock.spec.v2\r\npolicy_id: test\r\nactors: [agent]\r\nresources:\r\n\
         - {id: b, kind: command, uri: git ** push}\r\n- {id: a, kind: tree, uri: 'repo://a/**'}\r\nrules:\r\n\
         - {id: a, effect: ask, actor: agent, operations: [modify], resource: a}\r\n\
         - {id: b, effect: deny, actor: agent, operations: [execute], resources: [b]}",
    );
    assert_eq!(
        scratch.run("compile p.yml").ok().out,
        scratch.run("compile p.json").ok().out
    );
}

#[test]
fn parents_flatten_in_order_and_the_ir_stands_alone() {
    let scratch = Scratch::new();
    scratch.write(
        "org/root.json",
        restricting(vec![
            plain("docs", "deny write tree repo://docs/**"),
            rule(
                "keys",
                "deny read tree repo://keys/**",
                json!({"locked": true}),
            ),
        ]),
    );
    scratch.write(
        "org/team.json",
        spec(
            vec![plain("open", "allow write tree repo://**")],
            json!({"extends": ["root.json"]}),
        ),
    );
    let mut own = spec(
        vec![plain("own", "deny read file repo://a")],
        json!({"extends": ["org/team.json", "builtin:allow-rest"]}),
    );
    own["resources"][0]["id"] = json!("keys");
    own["rules"][0]["resource"] = json!("keys");
    let order = |policy: &Value| {
        let ir = scratch.write("p.json", policy).run("compile p.json").ok();
        assert_eq!(
            scratch
                .write("ir.json", &ir.out)
                .run("compile ir.json")
                .ok()
                .out,
            ir.out
        );
        ir.json()["rules"]
            .as_array()
            .unwrap()
            .iter()
            .map(|rule| format!("{}:{}", rule["id"], rule["resource"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        order(&own),
        [
            "keys:keys-2",
            "own:keys",
            "open:open",
            "allow-rest:everything"
        ]
    );
    // What a disabled rule hid comes back.
    assert_eq!(
        order(&merged(own, json!({"disable": ["open"]}))),
        [
            "keys:keys-2",
            "own:keys",
            "docs:docs",
            "allow-rest:everything"
        ]
    );
}

#[test]
fn detector_settings_are_part_of_the_hash() {
    let scratch = Scratch::new();
    let ir = |limit: u64| {
        scratch
            .write(
                "p.json",
                spec(
                    vec![],
                    json!({"detectors": {"call-budget": {"max_calls": limit}}}),
                ),
            )
            .run("compile p.json")
            .ok()
            .out
    };
    assert_ne!(ir(1), ir(2));
}

#[test]
fn the_schema_describes_the_specs_and_is_committed() {
    let schema = Scratch::new().run("policy schema").ok();
    assert_eq!(
        schema.out,
        include_str!("../../../docs/spec.schema.json"),
        "run `interlock policy schema`"
    );
    assert_eq!(
        schema.json()["$defs"]["RuleSpec"]["additionalProperties"],
        false
    );
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let scratch = Scratch::new();
    scratch.write(
        "p.json",
        restricting(vec![rule(
            "a\u{1b}[2J",
            "deny write file repo://a\u{9b}\u{202e}",
            json!({"reason": "\u{7}\nPASS"}),
        )]),
    );
    scratch.write(
        "bad.json",
        scratch
            .read("p.json")
            .replace("\"file\"", "\"\u{9b}\\u001b\""),
    );
    for command in [
        "check p.json",
        "explain p.json",
        "explain p.json --json",
        "diff builtin:allow-rest p.json --format markdown",
        "check bad.json",
    ] {
        scratch
            .run(command)
            .lacks("\u{1b}")
            .lacks("\u{9b}")
            .lacks("\u{202e}")
            .lacks("\nPASS");
    }
}

#[test]
fn a_rule_behind_a_locked_one_of_a_pack_is_a_warning() {
    let scratch = Scratch::new();
    let rules = vec![plain("mine", "allow read tree home://.interlock/notes/**")];
    scratch.write(
        "p.json",
        spec(rules, json!({"extends": ["builtin:coding-agent"]})),
    );
    scratch
        .run("check p.json")
        .ok()
        .says("hidden-by-locked")
        .says("guard-files");
}

#[test]
fn advice_loosens_no_more_than_it_must() {
    let scratch = Scratch::new();
    let rules = [
        ("keys", "deny write glob repo://**/*.key"),
        ("open", "allow write tree repo://lib/"),
        ("router", "ask write tree repo://lib/r/"),
    ];
    scratch.write(
        "p.json",
        restricting(rules.map(|(id, text)| plain(id, text)).into()),
    );
    scratch
        .run("check p.json")
        .exits(2)
        .says("move it above `open`");

    let over_pack = |text| {
        spec(
            vec![plain("mine", text)],
            json!({"extends": ["builtin:coding-agent"]}),
        )
    };
    assert!(codes(&scratch, &over_pack("ask push branch repo://branch/main")).is_empty());
    assert_eq!(
        codes(&scratch, &over_pack("allow push branch repo://branch/main")),
        ["weakens-inherited"]
    );
    scratch.write("p.json", spec(vec![], json!({"extends": ["allow_rest"]})));
    scratch
        .run("check p.json")
        .says("did you mean `builtin:allow-rest`?");
}
