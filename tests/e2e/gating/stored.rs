//! Repositories as teams keep them: line ends, LFS, submodules, installed dependencies and partial clones.

use serde_json::json;

use super::project::{advance, change, findings, frozen, gate, saving, team, with_policy};
use crate::scratch::{Scratch, restricting};
use crate::support::generating::POLICY;

const GIT: &str = "git -c protocol.file.allow=always";

/// A script that adds a repository with these files as the submodule `path`.
fn submodule(scratch: &Scratch, path: &str, name: &str, content: impl ToString) -> String {
    scratch.write(&format!("../inner/{name}"), content);
    scratch
        .sh("cd ../inner && git init -q && git add -A && git commit -qm one")
        .ok();
    format!("{GIT} submodule add -q ~/inner {path}")
}

#[test]
fn a_source_that_changed_without_regenerating_fails() {
    let scratch = team();
    advance(
        &scratch,
        "echo '; echo cache > web/gen/a.pyc; echo made it' >> codegen.sh; echo '*.pyc' > .gitignore",
    );
    change(&scratch, "echo a c > names");
    gate(&scratch, "").ok();
    let expected = ["web/gen/b stale -", "web/gen/c stale -"];
    assert_eq!(
        findings(gate(&scratch, "--regenerate --json").exits(1)),
        expected
    );
    gate(&scratch, "--regenerate")
        .says("|   made it")
        .says("run `interlock generate`");

    advance(&scratch, "echo a c > names");
    change(&scratch, "touch src/other");
    gate(&scratch, "--regenerate").ok().says("as stale before");
    gate(change(&scratch, "echo a d > names"), "--regenerate")
        .exits(1)
        .says("FAIL web/gen/d");
    gate(
        change(&scratch, "echo 'echo sorry; exit 4' > codegen.sh"),
        "--regenerate",
    )
    .exits(1)
    .says("sorry");
}

#[test]
fn line_ends_are_those_that_git_gives_and_stores() {
    let scratch = team();
    let attributes = "printf '* text=auto\nnames eol=crlf\n' > .gitattributes";
    advance(
        &scratch,
        &format!(
            "{attributes} && echo 'cp names web/gen/a; wc -c < names > web/gen/b' > codegen.sh"
        ),
    );
    change(
        &scratch,
        "printf 'one\\r\\ntwo\\r\\n' > names && interlock generate",
    );
    assert_eq!(scratch.sh("git show HEAD:web/gen/a").out, "one\ntwo\n");
    gate(&scratch, "--regenerate").ok().says("2 protected");
    let unconverted = "echo 'web/gen/a -text' >> .gitattributes && echo one > web/gen/a && printf 'one\\r\\n' > names";
    gate(change(&scratch, unconverted), "--regenerate")
        .exits(1)
        .says("FAIL web/gen/a");
}

#[test]
fn sources_and_output_may_be_in_lfs() {
    let scratch = team();
    advance(
        &scratch,
        "git lfs install --local && git lfs track names web/gen/a && echo 'rev names > web/gen/a' > codegen.sh",
    );
    change(&scratch, "echo other > names && interlock generate");
    scratch.sh("git show HEAD:web/gen/a").says("oid sha256:");
    gate(&scratch, "--regenerate").ok().says("regenerated");
    scratch.sh("mv .git/lfs ../lfs").ok();
    gate(&scratch, "--regenerate")
        .exits(1)
        .says("git lfs fetch");
    scratch.sh("mv ../lfs .git/lfs").ok();
    gate(
        change(&scratch, "echo other > names && echo edited > web/gen/a"),
        "--regenerate",
    )
    .exits(1);
}

#[test]
fn a_source_may_be_in_a_submodule() {
    let scratch = team();
    let add = submodule(&scratch, "spec", "api", "one\n");
    change(
        &scratch,
        &format!("{add} && echo 'cp spec/api web/gen/a' > codegen.sh && interlock generate"),
    );
    gate(&scratch, "--regenerate").ok().says("regenerated");
    scratch.sh("git submodule deinit -q spec").ok();
    gate(&scratch, "--regenerate")
        .exits(1)
        .says("git submodule update --init spec");
}

#[test]
fn what_the_job_installed_is_there_and_stays_as_it_was() {
    let scratch = team();
    // As an editable install does, the tool names a source by its full path.
    let tool = format!(
        "cp {} web/gen/a; touch node_modules/cache",
        scratch.path("names").display()
    );
    scratch
        .write("node_modules/tool", tool)
        .write(".gitignore", "node_modules\n");
    advance(
        &scratch,
        "echo 'sh node_modules/tool' > codegen.sh && interlock generate",
    );
    change(
        &scratch,
        "echo new > names && interlock generate && rm node_modules/cache",
    );
    gate(&scratch, "--regenerate").ok().says("regenerated");
    assert!(!scratch.has("node_modules/cache"));
    gate(change(&scratch, "echo new > names"), "--regenerate")
        .exits(1)
        .says("(stale)");
    scratch.sh("git checkout -q main").ok();
    gate(&scratch, "--regenerate --head work")
        .exits(1)
        .says("work in a clean checkout");
}

#[test]
fn a_parent_policy_may_be_in_a_submodule() {
    let scratch = with_policy(restricting(vec![]));
    let add = submodule(
        &scratch,
        "org",
        "base.json",
        restricting(vec![frozen("vendor")]),
    );
    let mut child = restricting(vec![]);
    child["extends"] = json!(["../org/base.json"]);
    let extend = saving(&scratch, POLICY, child);
    advance(
        &scratch,
        &format!("{add} && {extend} && echo '/org/ @ann' > CODEOWNERS"),
    );
    gate(change(&scratch, "touch vendor/a"), "")
        .exits(1)
        .says("rule `vendor`");
    change(
        &scratch,
        "cd org && sed -i s,//vendor/,//none/, base.json && git commit -qam looser",
    );
    gate(&scratch, "--approved-by bob")
        .exits(1)
        .says("loosens")
        .says("@ann");
    gate(&scratch, "--approved-by ann").ok();
    scratch.sh("git submodule deinit -q -f org").ok();
    gate(&scratch, "--approved-by ann")
        .exits(3)
        .complains("git submodule update --init org");
}

#[test]
fn a_partial_clone_is_told_what_to_fetch_and_no_approval_stands_in() {
    let scratch = team();
    change(&scratch, "touch src/a");
    advance(
        &scratch,
        &format!("echo >> {POLICY} && git config uploadpack.allowFilter true"),
    );
    for filter in ["blob:none", "tree:0"] {
        let clone = format!(
            "git clone -qb work -c gc.auto=0 -c maintenance.auto=false --filter={filter} file://$PWD ../{filter}"
        );
        let gate = format!("cd ../{filter} && interlock gate --base origin/main --approved-by ada");
        let done = scratch.sh(&format!("{clone} && {gate}")).exits(3);
        let advice = done
            .err
            .split('`')
            .find(|part| part.starts_with("git fetch"))
            .unwrap();
        scratch
            .sh(&format!("(cd ../{filter} && {advice}) && {gate}"))
            .ok();
    }
}
