//! Who may approve, and the trial period.

use serde_json::json;

use super::project::{advance, change, findings, frozen, gate, saving, with_policy};
use crate::scratch::{Scratch, restricting, rule};
use crate::support::generating::POLICY;

const OWNERS: &str =
    "/vendor/ @Ann @org/platform\n/legal/ @ann\n/.interlock/ @pat\n/ci/ @ann\n/shared/ @sam\n";

pub(super) fn owned() -> Scratch {
    let asks = json!({"requires": [{"kind": "human_approval", "approval": "ci"}], "locked": true});
    let unmerged = json!({"requires": [{"kind": "not_merged"}], "monitor": true});
    let mut policy = restricting(vec![
        rule(
            "docs",
            "deny modify tree repo://docs/**",
            json!({"monitor": true}),
        ),
        rule("new", "allow modify tree repo://db/**", unmerged),
        rule("terms", "deny modify glob repo://**/terms", json!({})),
        rule(
            "legal",
            "deny modify tree repo://legal/**",
            json!({"locked": true}),
        ),
        rule("ci", "allow modify tree repo://ci/**", asks),
        frozen("vendor"),
        frozen("web"),
    ]);
    policy["extends"] = json!(["../shared/base.json"]);
    let scratch = with_policy(policy);
    scratch
        .write("shared/base.json", restricting(vec![frozen("keys")]))
        .write(".github/CODEOWNERS", OWNERS)
        .write("CODEOWNERS", "* @bob\n")
        .commit();
    scratch
}

#[test]
fn each_finding_needs_its_own_approver() {
    let scratch = owned();
    let loosen = format!("sed -i s,//vendor/,//none/, {POLICY}");
    let cases: [(&str, &[&str]); 10] = [
        (
            "mkdir ci && touch ci/a",
            &["bob", "ann", "pat", "sam", "@org/platform"],
        ),
        (
            "touch web/a",
            &["bob", "ann", "pat", "sam", "@org/platform"],
        ),
        ("touch vendor/a", &["ann", "@org/platform"]),
        (
            "rm -r vendor && ln -s src vendor",
            &["ann", "@org/platform"],
        ),
        (
            "touch vendor/a && echo '* @bob' > .github/CODEOWNERS",
            &["ann", "@org/platform"],
        ),
        ("mkdir legal && touch legal/a", &[]),
        ("mkdir legal && touch legal/terms", &[]),
        (&loosen, &["pat"]),
        ("sed -i s,//keys/,//none/, shared/base.json", &["sam"]),
        (&format!("touch vendor/a && {loosen}"), &[]),
    ];
    for (script, expected) in cases {
        gate(change(&scratch, script), "").exits(1);
        let mut passing = vec!["bob", "ann", "pat", "sam", "@org/platform"];
        passing.retain(|name| gate(&scratch, &format!("--approved-by {name}")).code == 0);
        assert_eq!(passing, expected, "{script}");
    }
    gate(&scratch, "--approved-by ann --approved-by pat").ok();
    gate(&scratch, "")
        .says("or have @Ann or @org/platform approve this commit")
        .says("To pass, have @pat approve this commit");
    let approvers = json!({"who": "owners", "owners": [["@Ann", "@org/platform"]]});
    assert_eq!(
        gate(&scratch, "--json").json()["findings"][0]["approvers"],
        approvers
    );
}

#[test]
fn a_locked_rule_yields_only_to_a_merged_change_of_policy() {
    let scratch = owned();
    let unlock = saving(&scratch, POLICY, restricting(vec![frozen("vendor")]));
    change(
        &scratch,
        &format!("{unlock} && mkdir legal && touch legal/a"),
    );
    gate(&scratch, "--approved-by ann --approved-by pat")
        .exits(1)
        .says("no approval lifts a locked rule");
    advance(&scratch, &unlock);
    gate(&scratch, "--head work").ok();
}

#[test]
fn only_the_policys_owner_lets_a_change_past_a_broken_base() {
    let scratch = owned();
    advance(&scratch, &format!("echo broken > {POLICY}"));
    change(&scratch, "touch vendor/a");
    gate(&scratch, "--approved-by ann")
        .exits(3)
        .complains("have @pat approve");
    gate(&scratch, "--approved-by pat").ok();
}

#[test]
fn monitoring_reports_and_fails_nothing() {
    let scratch = owned();
    change(
        &scratch,
        "mkdir docs && touch docs/a db/migrations/2 && echo x >> db/migrations/1",
    );
    let expected = [
        "db/migrations/1 modified monitored",
        "docs/a added monitored",
    ];
    assert_eq!(findings(gate(&scratch, "--json").ok()), expected);
    gate(&scratch, "")
        .says("WOULD FAIL docs/a")
        .says("0 stopped, 2 monitored");
    change(&scratch, "touch vendor/a");
    gate(&scratch, "--monitor").ok().says("RESULT: WOULD FAIL");
    gate(&scratch, "--monitor --format github")
        .ok()
        .says("::warning file=vendor/a")
        .lacks("::error");
}

#[test]
fn owners_in_another_encoding_are_read_or_can_be_mended() {
    let scratch = owned();
    let on_base = |script: &str| advance(&scratch, &format!("{script} > .github/CODEOWNERS"));
    on_base(r"printf '# Ren\351\n/vendor/ @ann\n'");
    gate(change(&scratch, "touch vendor/a"), "--approved-by bob")
        .exits(1)
        .says("which is not enough");
    gate(&scratch, "--approved-by ann").ok();

    on_base("echo '/vendor/ @ann' | iconv -t UTF-16");
    gate(change(&scratch, "touch vendor/a"), "--approved-by bob")
        .exits(3)
        .complains("save it as UTF-8");
    gate(
        change(&scratch, "echo '/vendor/ @ann' > .github/CODEOWNERS"),
        "",
    )
    .exits(1)
    .says("who may approve");
    gate(&scratch, "--approved-by bob").ok();
}

#[test]
fn only_its_owner_can_change_or_outrank_the_file_that_names_the_owners() {
    let scratch = owned();
    advance(&scratch, "git rm -q .github/CODEOWNERS");
    for script in [
        "echo '* @eve' > CODEOWNERS",
        "rm CODEOWNERS",
        "mkdir -p .github && echo '* @eve' > .github/CODEOWNERS",
    ] {
        gate(change(&scratch, script), "--approved-by eve")
            .exits(1)
            .says("who may approve");
        gate(&scratch, "--approved-by bob").ok();
    }
}
