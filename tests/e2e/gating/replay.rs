//! `gate --replay`.

use serde_json::json;

use super::owners::owned;
use super::project::{advance, frozen, team};
use crate::scratch::restricting;

#[test]
fn past_commits_are_summed_up_by_rule() {
    let scratch = owned();
    for script in [
        "touch vendor/a vendor/b web/a",
        "touch src/a",
        "git checkout -qb side && touch vendor/c && git add -A && git commit -qm c && git checkout -q main && git merge -q --no-ff -m merge side && touch src/b",
        "mkdir legal docs && touch legal/a docs/a",
    ] {
        advance(&scratch, script);
    }
    let replay = scratch.run("gate --replay 5 --json").exits(1).json();
    assert_eq!(replay["failed"], 3);
    let keys = [
        "rule",
        "needed_anyone",
        "needed_an_owner",
        "locked",
        "monitored",
    ];
    let rules = replay["rules"].as_array().unwrap();
    let rows: Vec<_> = rules
        .iter()
        .map(|rule| keys.map(|key| &rule[key]))
        .collect();
    let expected = json!([
        ["vendor", 0, 2, 0, 0],
        ["legal", 0, 0, 1, 0],
        ["web", 1, 0, 0, 0],
        ["docs", 0, 0, 0, 1]
    ]);
    assert_eq!(json!(rows), expected);

    scratch.write("../draft.json", restricting(vec![frozen("src")]));
    scratch
        .run("gate --replay 99 --policy ../draft.json --monitor")
        .ok()
        .says("src/b (added)")
        .says("2 of 6 commits would have failed")
        .complains("only 6 commits");
    scratch
        .run("gate --replay 1 --policy missing.json")
        .exits(3);
}

#[test]
fn generated_files_are_reproduced_in_each_commit() {
    let scratch = team();
    advance(&scratch, "echo a c > names && interlock generate");
    scratch
        .run("gate --replay 1")
        .exits(1)
        .complains("--regenerate");
    advance(&scratch, "echo d > names");
    advance(&scratch, "touch src/a");
    scratch
        .run("gate --replay 3 --regenerate")
        .exits(1)
        .says("(stale)")
        .says("1 of 3 commits");
}
