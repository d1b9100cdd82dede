//! Single cases that the properties' random policies do not reach.

use interlock_engine::diff::{self, Diff};
use interlock_engine::draft::{Draft, Never};
use interlock_engine::publishers::reserving_rule;
use interlock_engine::receipt::{Chain, Replay};
use interlock_engine::{Outcome, Request, decide, explain, monitors};
use interlock_ir::regions::Budget;
use interlock_ir::{
    Code, Compiled, Diagnostic, Operation, Parent, Policy, Spec, builtin_parent, packs, suggest,
    text,
};
use serde_json::{Value, json};

/// A spec with these keys, and a few resources unless they give their own.
fn spec(keys: Value) -> Spec {
    let mut spec = json!({"protocol": "interlock.spec.v2", "policy_id": "p", "resources": [
        {"id": "sdk", "kind": "tree", "uri": "repo://sdk/**"},
        {"id": "project", "kind": "tree", "uri": "repo://**"},
        {"id": "main", "kind": "branch", "uri": "repo://branch/main"},
    ]});
    spec.as_object_mut()
        .unwrap()
        .extend(keys.as_object().unwrap().clone());
    serde_json::from_value(spec).unwrap()
}

fn compile(keys: Value) -> Result<Compiled, Vec<Diagnostic>> {
    interlock_ir::compile(&spec(keys), &mut builtin_parent)
}

fn errors(keys: Value) -> Vec<(Code, String)> {
    compile(keys)
        .err()
        .unwrap_or_default()
        .into_iter()
        .map(|problem| (problem.code, problem.pointer))
        .collect()
}

/// A rule from `ID EFFECT ACTOR VERBS RESOURCES [FLAG]`, with commas inside the lists.
fn rule(text: &str) -> Value {
    let words: Vec<_> = text.split(' ').collect();
    let list = |at: usize| Vec::from_iter(words[at].split(','));
    let mut rule = json!({"id": words[0], "effect": words[1], "actor": words[2], "operations": list(3), "resource": list(4)});
    for flag in &words[5..] {
        rule[flag] = json!(true);
    }
    rule
}

fn generated(resource: &str) -> Value {
    json!({"generated": resource, "by": "make"})
}

#[test]
fn generated_declares_its_actors_for_earlier_rules_too() {
    let rules = [
        rule("a deny agent read sdk"),
        rule("b allow generator read project"),
        generated("sdk"),
    ];
    assert_eq!(errors(json!({"rules": rules})), []);
}

#[test]
fn generated_on_a_misspelt_resource_is_one_error() {
    let rules = [generated("skd"), rule("a deny agent read sdk")];
    assert_eq!(
        errors(json!({"rules": rules})),
        [(Code::UnknownResource, "/rules/0/generated".into())]
    );
}

#[test]
fn an_exception_to_generated_does_not_open_its_other_operations() {
    let check = |before: &[&str], after: &[&str]| {
        let rules = before
            .iter()
            .map(|text| rule(text))
            .chain([generated("sdk")])
            .chain(after.iter().map(|t| rule(t)));
        errors(json!({"actors": ["bot"], "rules": rules.collect::<Value>()}))
    };
    let (hotfix, work) = (
        "hotfix allow bot publish sdk",
        "work allow bot modify project",
    );
    let refused = [(Code::ConflictingRules, "/rules/1/id".into())];
    assert_eq!(check(&[hotfix], &[work]), refused);
    assert_eq!(
        check(&[hotfix], &["keep deny bot modify sdk hook_only", work]),
        refused
    );

    assert_eq!(check(&[hotfix], &[]), []);
    assert_eq!(check(&[hotfix], &["keep deny bot modify sdk", work]), []);
    assert_eq!(check(&[hotfix, work], &[]), []);
    assert_eq!(check(&["hotfix allow bot modify,publish sdk"], &[work]), []);
}

#[test]
fn a_packs_locked_rule_stays_the_packs_when_its_resource_is_renamed() {
    let resources = json!([{"id": "wipe", "kind": "hazard", "uri": "hazard://wipe-system"}]);
    let parent = json!({"extends": ["builtin:coding-agent"], "resources": resources});
    let child = spec(
        json!({"extends": ["parent"], "resources": resources, "rules": [rule("a ask agent risk wipe")]}),
    );
    let compiled = interlock_ir::compile(&child, &mut |_| {
        Ok(Parent::file(compile(parent.clone()).unwrap()))
    })
    .unwrap();
    assert_eq!(
        Vec::from_iter(compiled.warnings.iter().map(|warning| warning.code)),
        [Code::HiddenByLocked]
    );
}

/// Each tree weakens the pack's rule on `.env` files, and finding that costs a fixed share of the budget.
#[test]
fn the_search_for_warnings_never_fails_a_valid_policy() {
    let trees = (0..1000).map(
        |at| json!({"id": format!("t{at}"), "kind": "tree", "uri": format!("repo://t{at}/**")}),
    );
    let rules = (0..1000).map(|at| rule(&format!("r{at} allow agent write t{at}")));
    let (trees, rules) = (trees.collect::<Value>(), rules.collect::<Value>());
    let compiled =
        compile(json!({"extends": ["builtin:coding-agent"], "resources": trees, "rules": rules}))
            .unwrap();
    assert!(
        compiled
            .warnings
            .iter()
            .all(|warning| warning.code == Code::WeakensInherited)
    );
    let gives_up = compiled
        .warnings
        .iter()
        .position(|warning| warning.message.contains("may weaken"));
    assert_eq!(gives_up, Some(compiled.warnings.len() - 1));
}

#[test]
fn a_command_whose_braces_leave_an_empty_word_is_refused() {
    let check =
        |words: &str| errors(json!({"resources": [{"id": "c", "kind": "command", "uri": words}]}));
    for words in ["git {push, pull}", "git {,-C} push", "find . -exec rm {}"] {
        assert_eq!(
            check(words),
            [(Code::BadPattern, "/resources/0/uri".into())],
            "{words}"
        );
    }
    for words in [
        "git {push,pull}",
        "git {push origin,pull}",
        "python{,3}",
        "curl https://example.org",
    ] {
        assert_eq!(check(words), [], "{words}");
    }
}

#[test]
fn a_bad_item_of_a_setting_is_not_told_to_be_a_list() {
    let help = |detectors: Value| {
        compile(json!({"detectors": detectors}))
            .unwrap_err()
            .remove(0)
            .help
    };
    assert!(
        help(json!({"canary": {"strings": [""]}})).starts_with("give strings that are not empty")
    );
    assert!(
        help(json!({"forbidden-order": {"then": ["example.org"]}})).starts_with("give valid globs")
    );
}

#[test]
fn very_long_names_are_not_compared_letter_by_letter() {
    let name = "a".repeat(1000);
    assert!(suggest("actor", &format!("{name}b"), [name.as_str()]).starts_with("use `"));
}

#[test]
fn every_direction_mark_is_shown_as_an_escape() {
    assert_eq!(
        text::inert("\u{61c}\u{200e}\u{200f}"),
        r"\u{61c}\u{200e}\u{200f}"
    );
}

#[test]
fn a_tree_is_no_near_miss_for_a_branch() {
    let rules = [rule("both allow agent read,push project,main")];
    let policy = compile(json!({"actors": ["agent"], "rules": rules}))
        .unwrap()
        .policy;
    let request = Request::new("agent", Operation::Push, "repo://branch/other");
    let misses = explain::near_misses(&decide(&policy, &request));
    assert_eq!(
        Vec::from_iter(misses.iter().map(|miss| miss.why_not)),
        ["it names something nearby"]
    );
}

#[test]
fn a_request_of_the_wrong_kind_matches_no_monitor() {
    let rules = [
        rule("watch deny agent read project monitor"),
        rule("open allow agent read project"),
    ];
    let policy = compile(json!({"actors": ["agent"], "rules": rules}))
        .unwrap()
        .policy;
    let mut request = Request::new("agent", Operation::Read, "repo://a");
    assert_eq!(monitors(&decide(&policy, &request)).len(), 1);

    request.resource.kind = "branch".into();
    let decision = decide(&policy, &request);
    assert_eq!(
        (decision.outcome, monitors(&decision).len()),
        (Outcome::Deny, 0)
    );
    assert_eq!(explain::near_misses(&decision).len(), 0);
}

#[test]
fn a_receipt_with_altered_evidence_hashes_does_not_replay() {
    let policy = packs::ALLOW_REST.compile().policy;
    let request = Request::new("agent", Operation::Read, "repo://a");
    let mut receipt: Value =
        serde_json::from_slice(Chain::new("run").decide(&policy, request.clone())).unwrap();
    let replay = |receipt: &Value| {
        Replay::new(&policy).check(request.clone(), receipt.to_string().as_bytes())
    };
    replay(&receipt).unwrap();

    receipt["evidence_hashes"] = json!([""]);
    assert!(
        replay(&receipt)
            .unwrap_err()
            .to_string()
            .starts_with("the evidence differs")
    );
}

fn compare<'p>(old: &'p Policy, new: &'p Policy) -> Diff<'p> {
    diff::diff(old, new, &mut Budget::default()).unwrap()
}

#[test]
fn renaming_allow_rest_opens_the_published_paths() {
    let keys = json!({"extends": ["builtin:allow-rest"], "actors": ["bot"], "rules": [rule("ship allow bot publish sdk")]});
    let old = compile(keys).unwrap().policy;
    let renamed = old
        .canonical()
        .replace(r#""id":"allow-rest""#, r#""id":"rest""#);
    let new = compile(serde_json::from_str(&renamed).unwrap())
        .unwrap()
        .policy;

    assert!(reserving_rule(&old, "agent", "repo://sdk/a").is_some());
    assert!(reserving_rule(&new, "agent", "repo://sdk/a").is_none());
    assert_eq!(compare(&old, &new).unreserved, Some("ship"));
    assert!(diff::is_within(&new, &old));
}

#[test]
fn a_lock_is_kept_only_if_locked_rules_still_stop_as_much() {
    let unlocked = |old: &[&str], new: &[&str]| {
        let [old, new] = [old, new].map(|rules| {
            let rules: Value = rules.iter().map(|text| rule(text)).collect();
            compile(json!({"extends": ["builtin:allow-rest"], "rules": rules}))
                .unwrap()
                .policy
        });
        compare(&old, &new).unlocked.join(",")
    };
    let wide = "keep deny agent modify project locked";
    let narrow = "keep deny agent modify sdk locked";
    assert_eq!(
        unlocked(&[wide], &[narrow, "rest deny agent modify project"]),
        "keep"
    );
    assert_eq!(
        unlocked(&[wide], &["keep deny agent modify project"]),
        "keep"
    );

    assert_eq!(
        unlocked(&[wide], &[narrow, "rest deny agent modify project locked"]),
        ""
    );
    assert_eq!(unlocked(&[narrow], &[wide]), "");
    // This one is reported as newly allowed instead.
    assert_eq!(unlocked(&[wide], &[narrow]), "");
}

#[test]
fn a_never_about_no_resource_is_refused_and_not_proved() {
    let draft = Draft {
        spec: spec(json!({"extends": ["builtin:allow-rest"]})),
        never: vec![Never {
            actor: "agent".into(),
            operations: vec!["write".into()],
            resource: Vec::new(),
        }],
        ..Draft::default()
    };
    let problems = draft.check().unwrap_err();
    let found: Vec<_> = problems
        .iter()
        .map(|problem| (problem.code, problem.pointer.as_str()))
        .collect();
    assert_eq!(found, [(Code::UnknownResource, "/never/0/resource")]);
}
