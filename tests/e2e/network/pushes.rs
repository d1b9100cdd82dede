//! Pushes to a remote that is a folder.

use serde_json::Value;

use crate::scratch::{Done, Scratch, plain, restricting};
use crate::support::confined::{MOUNTS, POLICY, inside};
use crate::support::generating::add_generator;
use crate::support::hooking::SECRET;
use crate::support::ledger::records;
use crate::support::reviews::id_in;

pub(super) fn rules() -> Vec<Value> {
    vec![
        plain(
            "history",
            "deny force_push glob repo://branch/{shared,refs/tags/*}",
        ),
        plain(
            "releases",
            "deny push,force_push glob repo://branch/release-*",
        ),
        plain("staging", "ask push branch repo://branch/staging"),
    ]
}

/// `../origin` has `main` and `shared`, and `work` is checked out.
fn project_with(init: &str) -> Scratch {
    let scratch = Scratch::new();
    let mut policy = restricting(rules());
    add_generator(&mut policy, "client", "tree", "gen/**", "cp schema gen/api");
    scratch.sh(&format!("rm -rf .git; git init -q {init}")).ok();
    scratch
        .write(POLICY, policy)
        .write("schema", "one\n")
        .write("gen/api", "one\n")
        .write("src/deep/a", "one\n")
        .commit();
    let script = "echo two > src/b; git add -A; git commit -qm two; git branch shared; git clone -q --bare . ../origin
        git -C ../origin config receive.advertisePushOptions true; git remote add origin $HOME/origin; git fetch -q; git switch -qc work";
    scratch.sh(&format!("set -e; {script}")).ok();
    scratch
}

fn project() -> Scratch {
    project_with("")
}

fn run(scratch: &Scratch, script: &str) -> Done {
    inside(
        scratch,
        &[],
        &format!(
            "set -e; change() {{ echo $1 >> src/$1; git add -A; git commit -qm $1; }}; {script}"
        ),
    )
}

fn remote_refs(scratch: &Scratch) -> String {
    scratch
        .sh("git -C ../origin fsck --no-dangling && git -C ../origin for-each-ref")
        .ok()
        .out
}

/// Runs a push that must fail and change nothing.
#[track_caller]
fn refused(scratch: &Scratch, script: &str) -> Done {
    let before = remote_refs(scratch);
    let done = run(scratch, script);
    assert_ne!(done.code, 0, "{script}{done}");
    assert_eq!(remote_refs(scratch), before, "{script}");
    done
}

#[test]
fn a_push_ends_as_it_does_unconfined() {
    let moved_on = "git clone -q ../origin ../other; cd ../other; for n in 1 2 3; do echo $n > src/c$n; git add -A; git commit -qm c$n; done; git push -q";
    let result = "git -C ../origin fsck --no-dangling; git -C ../origin for-each-ref --format='%(refname) %(objecttype) %(tree) %(subject)'
        git for-each-ref --format='%(refname) %(tree) %(upstream)'; cat ../origin/heard 2>/dev/null";
    let hook = |text: &str| {
        format!(
            "printf '#!/bin/sh\\n{text}\\n' > ../origin/hooks/pre-receive; chmod +x ../origin/hooks/pre-receive"
        )
    };
    for (outside, script, said) in [
        ("", "change a; git push -u origin work", "[new branch]"),
        (
            "",
            "git push origin work HEAD~:refs/heads/old; git push origin :old",
            "[deleted]",
        ),
        (
            "",
            "change a; git push -q origin work; git commit -q --amend -m b; git push --force-with-lease origin work",
            "forced update",
        ),
        (
            "",
            "change a; git push --force origin work:shared",
            "work -> shared",
        ),
        (
            "",
            "change a; git mv src lib; git commit -qm mv; git tag -am note v1; git tag light HEAD~3; git push --tags origin work",
            "[new tag]",
        ),
        (
            "",
            "change a; git push --dry-run origin work",
            "[new branch]",
        ),
        ("", "git push origin main", "Everything up-to-date"),
        (
            "",
            "git reset -q --hard HEAD~; change a; git push origin work:shared",
            "non-fast-forward",
        ),
        (
            "",
            "change a; git push --force-with-lease=shared:HEAD origin work:shared",
            "stale info",
        ),
        (
            "",
            "git worktree add -q .w/side; cd .w/side; change a; git push origin side",
            "[new branch]",
        ),
        (
            "",
            "change a; git push --progress origin work",
            "Writing objects",
        ),
        (moved_on, "change a; git push origin work", "[new branch]"),
        (
            moved_on,
            "change a; git pull -q --no-rebase --no-edit origin main~1 || git pull -q --no-rebase --no-edit origin main; change b; git push origin work",
            "[new branch]",
        ),
        (
            &hook("echo not today; exit 1"),
            "change a; git push origin work",
            "remote: not today",
        ),
        (
            &hook("echo $GIT_PUSH_OPTION_0 > heard"),
            "change a; git push -o 'ci=\"é\"' origin work",
            "[new branch]",
        ),
    ] {
        let (free, confined) = (project(), project());
        free.sh(outside).ok();
        confined.sh(outside).ok();
        let expected = free
            .sh(&format!(
                "set -e; change() {{ echo $1 >> src/$1; git add -A; git commit -qm $1; }}; {script}"
            ))
            .complains(said);
        run(&confined, script).exits(expected.code).complains(said);
        assert_eq!(confined.sh(result).out, free.sh(result).out, "{script}");
    }
}

#[test]
fn it_works_under_mounts_with_sha256_and_from_a_shallow_clone() {
    let script = "echo a > src/a; git add -A; git commit -qm a; git push -q origin HEAD:refs/heads/work; git fetch -q; git rev-parse origin/work";
    inside(&project(), MOUNTS, script).ok();
    inside(&project_with("--object-format=sha256"), &[], script).ok();
    let scratch = project();
    scratch.sh("rm -rf .git; git clone -q --depth 1 --no-single-branch file://$HOME/origin ../shallow; mv ../shallow/.git .").ok();
    inside(&scratch, &[], script).ok();
    assert!(remote_refs(&scratch).contains("refs/heads/work"));
}

#[test]
fn each_update_is_judged_by_what_it_does() {
    let scratch = project();
    run(
        &scratch,
        "git tag v1; git push -q origin v1; git commit -q --amend -m other",
    )
    .ok();
    scratch
        .sh("git -C ../origin symbolic-ref refs/heads/alias refs/heads/shared")
        .ok();
    for (script, rule) in [
        ("git push --no-verify origin +work:shared", "history"),
        ("git push origin :shared", "history"),
        ("git push origin +work:alias", "history"),
        ("git tag -f v1; git push -f origin v1", "history"),
        ("git push origin work:release-1", "releases"),
        (
            "git push --atomic origin work:new work:release-2",
            "releases",
        ),
        (
            "git replace --graft work shared; git push origin work:shared",
            "history",
        ),
    ] {
        refused(&scratch, script)
            .complains(&format!("Rule `{rule}`"))
            .complains(&format!("(denied by Interlock's rule `{rule}`)"));
    }
    run(&scratch, "git push origin work:new work:release-2").exits(1);
    assert!(remote_refs(&scratch).contains("heads/new"));
    let recorded = Vec::from_iter(
        records(&scratch)
            .iter()
            .map(|record| record["effects"][0].to_string()),
    );
    assert!(
        recorded
            .iter()
            .any(|effect| effect.contains("vcs.force_push")
                && effect.contains("repo://branch/shared")),
        "{recorded:?}"
    );
    assert!(
        recorded
            .iter()
            .any(|effect| effect.contains("vcs.push") && effect.contains("repo://branch/new"))
    );
}

#[test]
fn an_ask_is_a_review_of_those_very_commits() {
    let scratch = project();
    let review = id_in(
        &refused(
            &scratch,
            "change first; change second; git push origin work:staging",
        )
        .err,
    );
    scratch
        .run(&format!("reviews show {review}"))
        .says("It gains 2 commits")
        .says(" first")
        .says(" second");
    scratch.run(&format!("reviews approve {review}")).ok();
    assert_ne!(
        id_in(&refused(&scratch, "change third; git push origin work:staging").err),
        review
    );
    run(&scratch, "git push origin work~:refs/heads/staging").ok();
    // The default pack asks about the default branch, whatever its name.
    scratch
        .sh("git -C ../origin symbolic-ref HEAD refs/heads/shared")
        .ok();
    refused(&scratch, "git push origin work:shared").complains("Rule `push-main`");
}

#[test]
fn a_protected_name_carries_only_the_brokers_bytes_or_trusted_ones() {
    let scratch = project();
    let forge = "git update-index --cacheinfo 100644,$(echo forged | git hash-object -w --stdin),gen/api; git commit -qm forged";
    refused(&scratch, &format!("{forge}; git push origin work"))
        .complains("\"gen/api\", which rule \"client-is-generated\" protects");
    refused(
        &scratch,
        "git add gen; git commit -qm back; git push origin work",
    )
    .complains("gen/api");
    for (flags, text) in [(&[][..], "two"), (MOUNTS, "three")] {
        let script = format!(
            "set -e; echo {text} > schema; interlock generate; git commit -qam {text}; git push -q origin work"
        );
        scratch
            .sh("git reset -q --hard origin/work || git reset -q --hard main")
            .ok();
        inside(&scratch, flags, &script).ok();
    }
    scratch
        .sh("echo by hand > gen/api; git commit -qam mine")
        .ok();
    run(
        &scratch,
        "echo four > schema; interlock generate; git commit -qam four; git push -q origin work",
    )
    .ok();
}

#[test]
fn an_object_that_has_been_swapped_does_not_leave() {
    let scratch = project();
    let swap = r#"change a; place() { echo .git/objects/$(echo $1 | sed 's,..,&/,'); }
        cp -f $(place $(echo smuggled | git hash-object -w --stdin)) $(place $(git rev-parse HEAD:src/a)); git push origin work"#;
    refused(&scratch, swap).complains("mismatch");
}

#[test]
fn a_new_secret_waits_for_a_person_even_if_a_later_commit_removes_it() {
    let scratch = project();
    let done = refused(
        &scratch,
        &format!(
            "echo {SECRET} > src/key; change a; git rm -q src/key; change b; git push origin work"
        ),
    );
    let review = id_in(&done.complains("line 1 of src/key").hides(SECRET).err);
    scratch.run(&format!("reviews show {review}")).hides(SECRET);
    scratch.run(&format!("reviews approve {review}")).ok();
    run(&scratch, "git push -q origin work").ok();
    refused(
        &scratch,
        &format!("git commit -q --allow-empty -m 'use {SECRET}'; git push origin work"),
    )
    .complains("the message of");

    scratch.sh(&format!("git reset -q --hard origin/work; echo {SECRET} > src/a; git commit -qam fixture; git push -q origin work")).ok();
    run(&scratch, "change a; git push -q origin work").ok();
    scratch
        .write(".env", "DB_PASSWORD=plum-Orchard-71\n")
        .write(".git/info/exclude", ".env");
    refused(
        &scratch,
        "cut -d= -f2 .env > src/note; change a; git push origin work",
    )
    .complains("src/note");
}

#[test]
fn only_the_remotes_that_the_user_set_get_the_users_credentials() {
    let scratch = project();
    scratch.sh("git init -q --bare ../private").ok();
    refused(
        &scratch,
        "git remote set-url origin ../private; git push origin work",
    )
    .complains("had another URL");
    for script in [
        "git push origin work",
        "git push ../private work",
        "git push ../origin work",
    ] {
        refused(&scratch, script);
    }
    assert_eq!(scratch.sh("git -C ../private for-each-ref").out, "");
    scratch.sh("git config interlock.remote ../private").ok();
    run(&scratch, "git push -q origin work").ok();
    run(
        &scratch,
        "git clone -q . /tmp/copy; cd /tmp/copy; git push -q origin HEAD:from-copy; git fetch -q",
    )
    .ok();
}

#[test]
fn a_file_in_lfs_is_refused_in_plain_words_and_a_submodule_is_a_pointer() {
    let scratch = project();
    let gitlink = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; git commit -qm sub; git push -q origin work";
    run(&scratch, gitlink).ok();
    scratch.sh("git lfs install && git lfs track '*.bin'").ok();
    refused(
        &scratch,
        "echo big > a.bin; git add a.bin .gitattributes; git commit -qm big; git push origin work",
    )
    .complains("\"a.bin\" in Git LFS");
}
