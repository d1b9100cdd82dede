//! `run --plan`

use serde_json::json;

use super::checks::{generated, has_placeholders, publishes};
use crate::scratch::{plain, rule};
use crate::support::confined::project;

#[test]
fn the_plan_says_what_holds_each_rule_and_changes_nothing() {
    let rules = vec![
        generated(),
        plain("result", "deny modify file repo://out/app"),
        publishes("file repo://out/app"),
        plain("file", "deny modify file repo://LICENSE"),
        plain("keys", "deny read glob repo://**/*.pem"),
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
        rule(
            "asks",
            "allow read file repo://notes",
            json!({"requires": [{"kind": "human_approval", "approval": "y"}]}),
        ),
        plain("push", "deny push branch repo://branch/main"),
        plain("destroy", "deny execute command deployer destroy"),
    ];
    let scratch = project(rules, &["old.pem", "kept.pem"]);
    scratch
        .sh("git rm -q old.pem && git commit -qm x && touch untracked.pem")
        .ok();
    let plan = scratch.run("run --plan --json --tier mounts").ok().json();
    let holds = |plan: &serde_json::Value, hold: &str| {
        let rules = plan["rules"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|rule| rule["policy"] == "test" && rule["hold"] == hold);
        rules
            .map(|rule| rule["rule"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(holds(&plan, "kernel"), ["gen", "result"]);
    assert_eq!(holds(&plan, "broker"), ["ship", "push"]);
    assert_eq!(holds(&plan, "existing-files"), ["file", "keys", "new"]);
    assert_eq!(holds(&plan, "hook-alone"), ["lock", "asks", "destroy"]);
    let supervised = scratch.run("run --plan --json").ok().json();
    assert_eq!(supervised["plan"]["tier"], "supervisor");
    assert_eq!(
        holds(&supervised, "kernel"),
        ["gen", "result", "file", "new"]
    );
    assert_eq!(holds(&supervised, "existing-files"), ["keys"]);
    assert_eq!(holds(&supervised, "supervised"), ["destroy"]);
    assert_eq!(plan["secrets_in_git"], json!(["kept.pem", "old.pem"]));
    let keys = |value: &serde_json::Value| {
        let mut keys: Vec<_> = value.as_object().unwrap().keys().cloned().collect();
        keys.sort();
        keys.join(" ")
    };
    assert_eq!(
        keys(&plan),
        "host_problem paths plan rules secrets secrets_in_git why_brokered why_mounts"
    );
    assert_eq!(keys(&plan["rules"][0]), "detail hold policy rule");
    assert_eq!(
        keys(&plan["plan"]),
        "has_network mounts passed_through placeholders private root sealed stand_ins supervised tier watched"
    );
    let hidden = scratch.path("kept.pem");
    assert_eq!(
        plan["plan"]["mounts"][hidden.to_str().unwrap()],
        json!({"access": "hidden", "is_folder": false, "is_guard": true})
    );
    scratch
        .run("run --plan --tier mounts -- touch ran")
        .ok()
        .says("The supervisor would add")
        .says("sealed")
        .says("Git still has a copy")
        .says("old.pem");
    assert!(!has_placeholders(&scratch) && !scratch.has("ran") && !scratch.has("../.interlock"));
}
