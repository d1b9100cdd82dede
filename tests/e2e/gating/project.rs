//! A project with protected folders, and changes to it.

use serde_json::{Value, json};

use crate::scratch::{Done, Scratch, plain, rule};
use crate::support::generating::{CODEGEN, POLICY, generating};

pub(super) const MODIFY: &str = "write,delete,rename_from,rename_to";

pub(super) fn frozen(dir: &str) -> Value {
    plain(dir, &format!("deny {MODIFY} tree repo://{dir}/**"))
}

pub(super) fn with_policy(policy: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write(POLICY, policy)
        .write("codegen.sh", CODEGEN)
        .write("names", "a b");
    for name in [
        "web/gen/a",
        "web/gen/b",
        "vendor/lib",
        "db/migrations/1",
        "src/main",
    ] {
        scratch.write(name, format!("{}\n", name.rsplit('/').next().unwrap()));
    }
    scratch.commit();
    scratch
}

pub(super) fn team_rules() -> Vec<Value> {
    let unmerged = json!({"requires": [{"kind": "not_merged"}]});
    vec![
        frozen("vendor"),
        rule(
            "new",
            &format!("allow {MODIFY} tree repo://db/migrations/**"),
            unmerged,
        ),
    ]
}

pub(super) fn team() -> Scratch {
    with_policy(generating("tree", "web/gen/**", team_rules()))
}

/// Commits what a script does, on a new branch from `main`.
pub(super) fn change<'s>(scratch: &'s Scratch, script: &str) -> &'s Scratch {
    change_from(scratch, "main", script)
}

pub(super) fn change_from<'s>(scratch: &'s Scratch, start: &str, script: &str) -> &'s Scratch {
    scratch
        .sh(&format!("git checkout -qB work {start} && {script}"))
        .ok();
    scratch.commit();
    scratch
}

/// Commits what a script does on `main`.
pub(super) fn advance(scratch: &Scratch, script: &str) {
    scratch
        .sh(&format!("git checkout -q main && {script}"))
        .ok();
    scratch.commit();
}

/// A script that writes a file. It is kept outside the project until then.
pub(super) fn saving(scratch: &Scratch, path: &str, content: impl ToString) -> String {
    scratch.write("../saved", content);
    format!("cp ../saved {path}")
}

pub(super) fn gate(scratch: &Scratch, flags: &str) -> Done {
    scratch.run(&format!("gate --base main {flags}"))
}

/// Each finding, as "PATH CHANGE WAY".
pub(super) fn findings(done: Done) -> Vec<String> {
    let line = |found: &Value| {
        ["path", "change", "passed_by"]
            .map(|key| found[key].as_str().unwrap_or("-"))
            .join(" ")
    };
    done.json()["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}
