//! Which changed paths are stopped, and how they are reported.

use serde_json::json;

use super::project::{
    MODIFY, advance, change, change_from, findings, frozen, gate, team, with_policy,
};
use crate::scratch::{merged, plain, restricting, rule};
use crate::support::generating::without_bubblewrap;

#[test]
fn every_kind_of_change_is_judged_and_an_approval_passes_it() {
    let scratch = team();
    gate(&scratch, "").ok().says("0 paths changed");
    gate(
        change(
            &scratch,
            "echo x >> src/main && ln -s main src/link && touch vendored",
        ),
        "",
    )
    .ok();
    for (script, finding) in [
        ("echo x >> vendor/lib", "vendor/lib modified"),
        ("mkdir vendor/a && touch vendor/a/b", "vendor/a/b added"),
        ("rm vendor/lib", "vendor/lib deleted"),
        ("chmod +x vendor/lib", "vendor/lib re-moded"),
        ("mv vendor/lib src", "vendor/lib deleted"),
        ("mv src/main vendor", "vendor/main added"),
        ("ln -sf ../src/main vendor/lib", "vendor/lib modified"),
        ("touch 'vendor/é \"q\" *%\\'", "vendor/é \"q\" *%\\ added"),
    ] {
        change(&scratch, script);
        assert_eq!(
            findings(gate(&scratch, "--json").exits(1)),
            [format!("{finding} -")]
        );
        assert_eq!(
            findings(gate(&scratch, "--json --approved-by ada").ok()),
            [format!("{finding} approved")]
        );
    }
    scratch
        .sh("interlock gate --base main --approved-by ' '")
        .exits(1)
        .says("to pass: revert it");
    scratch
        .sh("git checkout -q main && cd src && interlock gate --base main --head work")
        .exits(1);
}

#[test]
fn a_link_cannot_take_the_place_of_a_protected_folder() {
    let scratch = with_policy(restricting(vec![frozen("later/on")]));
    let submodule =
        "mkdir later && git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),later";
    for script in [
        "ln -s src later",
        "mkdir later && ln -s ../src later/on",
        submodule,
    ] {
        gate(change(&scratch, script), "")
            .exits(1)
            .says("rule `later/on`");
    }
}

#[test]
fn a_rule_on_renames_alone_stops_renames_alone() {
    let scratch = with_policy(restricting(vec![plain(
        "stay",
        "deny rename_from tree repo://src/**",
    )]));
    gate(change(&scratch, "rm src/main"), "").ok();
    assert_eq!(
        findings(gate(change(&scratch, "mv src/main ."), "--json").exits(1)),
        ["src/main renamed-away -"]
    );
}

#[test]
fn only_what_is_not_on_the_base_passes_as_not_merged() {
    let scratch = team();
    let added = change(&scratch, "echo 2 > db/migrations/2");
    assert_eq!(
        findings(gate(added, "--json").ok()),
        ["db/migrations/2 added not-merged"]
    );
    for script in [
        "echo x >> 1",
        "rm 1",
        "mv 1 0",
        "chmod +x 1",
        "ln -s ../../src/main 2",
    ] {
        gate(
            change(&scratch, &format!("cd db/migrations && {script}")),
            "",
        )
        .exits(1);
    }
    advance(&scratch, "echo applied > db/migrations/2");
    gate(
        change_from(&scratch, "main~", "echo other > db/migrations/2"),
        "",
    )
    .exits(1)
    .says("add a new one");
}

#[test]
fn another_actor_has_its_own_rules() {
    let bot = rule(
        "update",
        &format!("allow {MODIFY} tree repo://vendor/**"),
        json!({"actor": "bot"}),
    );
    let scratch = with_policy(restricting(vec![frozen("vendor"), bot]));
    gate(change(&scratch, "echo x >> vendor/lib"), "").exits(1);
    gate(&scratch, "--actor bot").ok();
    gate(&scratch, "--actor bott").exits(3).complains("`bot`");
    gate(change(&scratch, "echo x >> src/main"), "--actor bot")
        .exits(1)
        .says("no rule matches");
}

#[test]
fn nothing_is_regenerated_unasked_or_unconfined() {
    let scratch = team();
    change(
        &scratch,
        "echo 'touch ~/ran' > codegen.sh && echo x > web/gen/a",
    );
    gate(&scratch, "").exits(1).says("--regenerate");
    without_bubblewrap(&scratch, "gate --base main --regenerate")
        .exits(1)
        .says("confine");
    gate(&scratch, "--regenerate").exits(1);
    assert!(!scratch.has("../ran"));
}

#[test]
fn a_second_merge_base_hides_nothing() {
    for (older, newer) in [("vendor/lib", "src/main"), ("src/main", "vendor/lib")] {
        let scratch = team();
        let script = format!(
            "set -e; git tag start
            git checkout -qb side; echo x >> {older}; GIT_COMMITTER_DATE='2001-01-01 0:00Z' git commit -qam side
            git checkout -q main; echo x >> {newer}; git commit -qam main
            git checkout -qb work; git merge -q side -m work
            git checkout -q main; git merge -q side -m again; git checkout -q work"
        );
        scratch.sh(&script).ok();
        gate(&scratch, "").ok().says("0 paths changed");
        gate(
            change_from(&scratch, "work", "git checkout -q start vendor"),
            "",
        )
        .exits(1)
        .says("vendor/lib");
    }
}

#[test]
fn a_shallow_clone_is_told_what_to_fetch() {
    let scratch = team();
    change(&scratch, "touch a");
    let clone = |flags: &str| {
        let gate = "interlock gate --base refs/remotes/origin/main";
        scratch
            .sh(&format!(
                "rm -rf ../c; git clone -q --depth 1 {flags} file://$PWD ../c && cd ../c && {gate}"
            ))
            .exits(3)
    };
    clone("--no-single-branch").complains("`git fetch --unshallow`");
    let fetch = "git fetch --unshallow origin main:refs/remotes/origin/main";
    clone("").complains(fetch);
    scratch
        .sh(&format!(
            "cd ../c && {fetch} && interlock gate --base origin/main"
        ))
        .ok();
    scratch
        .sh("cd .. && interlock gate --base main")
        .exits(3)
        .complains("not in a git repository");
}

#[test]
fn hostile_text_is_only_text_in_every_format() {
    let hostile = "\u{1b}[2J\r\n::stop-commands::x,`|<b>@team %0A\u{202e}";
    let scratch = with_policy(restricting(vec![merged(
        frozen("vendor"),
        json!({"reason": hostile}),
    )]));
    let path = format!("vendor/{hostile}");
    scratch.sh("git checkout -qb work").ok();
    scratch.write(&path, "").commit();
    let report = |format| {
        let done = gate(&scratch, &format!("--format {format}")).exits(1);
        done.hides("\u{1b}")
            .hides("\r")
            .hides("\u{202e}")
            .hides("\n::stop")
    };
    assert_eq!(report("json").json()["findings"][0]["path"], path);
    assert_eq!(report("text").out.lines().count(), 3);
    let shown = r"\u{1b}[2J\r\n::stop-commands::x,`\|<b>@team %0A\u{202e}";
    let why = shown.replace('`', "\"");
    report("markdown").says(&format!(
        "| FAIL | `` vendor/{shown} `` | added | `rule \"vendor\": {why}` |"
    ));
    let file = r"vendor/\u{1b}[2J\r\n%3A%3Astop-commands%3A%3Ax%2C`|<b>@team %250A\u{202e}";
    assert_eq!(
        report("github")
            .says(&format!("::error file={file},title=Interlock::"))
            .out
            .lines()
            .count(),
        2
    );
}
