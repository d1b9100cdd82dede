//! What git can do inside.

use super::{project, refused, run};
use crate::scratch::plain;
use crate::support::confined::Running;

/// Leaves out the ids of commits, which depend on the time.
const RESULT: &str = "git log --format='%s %T' --topo-order; git status --short --branch; git diff-files --name-only; git ls-files -s
    find . -name .git -prune -o -type f -exec cksum {} + -printf '%p %m\\n' -o -printf '%p %l\\n' | sort";

#[test]
fn each_command_ends_as_it_does_unconfined() {
    let own_commits =
        "echo a > schema/b; cp schema/b src/gen/b; echo a > ci/test; git commit -qam a
        echo b > schema/b; cp schema/b src/gen/b; echo b > ci/test; git commit -qam b";
    let edits = "echo edited | tee ci/test src/gen/b schema/b > ci/new";
    for (outside, script) in [
        ("", "git switch main"),
        ("", "git checkout main; git checkout work"),
        (
            "git config alias.go switch",
            "cd src; git -C .. -c advice.detachedHead=false go --detach main",
        ),
        ("", "git rebase -q origin/main"),
        ("", "git merge -q --no-edit main"),
        ("", "git merge -q --no-commit main; git merge --abort"),
        ("", "git pull -q --rebase origin main"),
        ("", "git reset -q --hard main"),
        ("", "git restore --source main ."),
        (
            "git switch -q main",
            "git revert --no-edit HEAD > /dev/null",
        ),
        (own_commits, "git rebase -q main"),
        (own_commits, "git merge -q --no-edit main"),
        (own_commits, "git cherry-pick main > /dev/null"),
        (
            own_commits,
            "git rebase -q --exec false main 2>/dev/null || git rebase --abort",
        ),
        (
            edits,
            "git stash -qu; git switch -q main; git switch -q work; git stash pop -q",
        ),
        (
            edits,
            "git stash push -q -- ci/test; cat ci/test; git stash pop -q",
        ),
        (edits, "git switch -q main"),
        (edits, "git rebase -q --autostash main > /dev/null"),
        (edits, "git merge -q --autostash --no-edit main > /dev/null"),
    ] {
        let (free, confined) = (project(), project());
        free.sh(outside).ok();
        confined.sh(outside).ok();
        let expected = free.sh(&format!("set -e; {script}")).ok();
        let found = run(&confined, script);
        assert_eq!(
            (found.code, &found.out),
            (0, &expected.out),
            "{script}: {}",
            found.err
        );
        free.sh("git status").ok();
        assert_eq!(confined.sh(RESULT).out, free.sh(RESULT).out, "{script}");
    }
}

#[test]
fn generated_files_that_both_sides_changed_are_generated_again() {
    let scratch = project();
    run(&scratch, "echo mine > schema/a; interlock generate; git commit -qam a; echo more > schema/b; interlock generate; git commit -qam b").ok();
    let done = run(&scratch, "git rebase main").exits(1);
    done.complains("run `interlock generate`")
        .never_complains("undone");
    assert_eq!(scratch.read("src/gen/a"), "two\n");
    let resolve = "echo both > schema/a; interlock generate; git add -A; GIT_EDITOR=true git rebase --continue";
    run(&scratch, &format!("git rebase --abort; cat src/gen/a; git rebase main > /dev/null || {{ {resolve}; }} > /dev/null")).ok().says("mine");
    let done = run(
        &scratch,
        "git switch -q main; git switch -q work; cat src/gen/*; git status --short",
    )
    .ok();
    assert_eq!(done.out, "both\nmore\n");
}

#[test]
fn a_clean_merge_of_generated_files_says_to_generate() {
    let scratch = project();
    run(
        &scratch,
        "echo mine > schema/b; interlock generate; git commit -qam b",
    )
    .ok();
    run(&scratch, "git rebase main")
        .ok()
        .complains("run `interlock generate`");
    run(&scratch, "git switch main; git switch work")
        .ok()
        .never_complains("interlock");
}

#[test]
fn a_protected_file_that_both_sides_changed_undoes_the_whole_command() {
    let scratch = project();
    scratch
        .sh("echo mine > ci/build; git commit -qam build; echo edited > lib; echo new > untracked")
        .ok();
    for script in [
        "git rebase --autostash main",
        "git merge main",
        "git pull --no-rebase origin main",
        "git cherry-pick main",
    ] {
        refused(&scratch, script).complains("\"ci/build\" is protected by rule \"workflows\"");
    }
}

#[test]
fn uncommitted_content_of_a_protected_file_is_not_discarded() {
    let scratch = project();
    scratch.sh("echo edited | tee ci/test > lib").ok();
    refused(&scratch, "git reset --hard main").complains("not committed");
}

#[test]
fn the_users_commits_are_trusted_while_the_run_goes_on() {
    let scratch = project();
    let script = "git switch -q main; git switch -q work; echo ready; read x; git switch -qc copy theirs; cat ci/test";
    let running = Running::start(&scratch, &[], script);
    scratch.sh("git switch -qc theirs; echo theirs > ci/test; git commit -qam theirs; git switch -q work").ok();
    running.resume().ok().says("theirs");
}

#[test]
fn what_is_pulled_is_trusted_once_the_remote_confirms_it() {
    let scratch = project();
    scratch.sh("git clone -q -b main ../origin ../other; cd ../other; echo three | tee ci/test > migrations/3; git add -A; git commit -qm three; git push -q; git -C ../origin symbolic-ref HEAD refs/heads/main").ok();
    run(
        &scratch,
        "git pull -q --rebase origin main; cat ci/test migrations/3",
    )
    .ok()
    .says("three\nthree");
    scratch.sh("rm -rf ../origin").ok();
    run(
        &scratch,
        "git switch -q main; git switch -q work; cat ci/test",
    )
    .ok()
    .says("three");
}

#[test]
fn a_migration_from_inside_can_be_checked_out_once_it_is_merged() {
    let scratch = project();
    run(
        &scratch,
        "echo new > migrations/3; git add -A; git commit -qm three",
    )
    .ok();
    scratch
        .sh("git switch -q main; git merge -q --no-edit work; git switch -q --detach main~2")
        .ok();
    run(&scratch, "git switch -q main; cat migrations/3")
        .ok()
        .says("new");
}

#[test]
fn other_repositories_are_left_alone() {
    let scratch = project();
    scratch
        .sh("git init -q ../dependency; cd ../dependency; echo x > x; git add x; git commit -qm x")
        .ok();
    let script = "git clone -q . /tmp/copy; git -C /tmp/copy switch -q main
        git -c protocol.file.allow=always submodule add -q $HOME/dependency dependency; git commit -qm submodule
        git submodule deinit -q dependency; git submodule update -q --init; cat dependency/x /tmp/copy/ci/build";
    run(&scratch, script).ok().says("x\ntwo");
}

#[test]
fn a_commits_hook_can_set_unstaged_changes_aside() {
    let scratch = project();
    let hook = "#!/bin/sh -e\ngit diff --binary > /tmp/aside; git checkout -- .; cat src/gen/a; git apply /tmp/aside\n";
    scratch.write(".git/hooks/pre-commit", hook);
    scratch.sh("chmod +x .git/hooks/pre-commit").ok();
    let script = "echo new > schema/a; interlock generate > /dev/null; echo x > lib; git add lib; git commit -qm lib; git status -s";
    run(&scratch, script)
        .ok()
        .complains("one")
        .says(" M schema/a\n M src/gen/a\n");
    assert_eq!(scratch.read("src/gen/a"), "new\n");
    refused(
        &scratch,
        "git diff src/gen | sed 's/^-one/-new/; s/^+new/+forged/' | git apply",
    );
}

#[test]
fn a_hidden_file_is_crossed_unless_it_has_been_edited() {
    let hide = plain(
        "env",
        "deny filesystem.read,filesystem.write,filesystem.delete file repo://.env",
    );
    let scratch = crate::support::confined::project(vec![hide], &[".env", "lib"]);
    let history = "git switch -qc work; echo mine > lib; git commit -qam mine; git switch -q main; echo A=2 > .env; git commit -qam two
        git switch -q work; git worktree add -q ../project/w main";
    scratch.sh(history).ok();
    run(&scratch, "git worktree remove w; git switch -q main; git switch -q work; git rebase -q main; git status -s; cat .env").ok().says("A=2\n").lacks(" M");

    let running = Running::start(
        &scratch,
        &[],
        "git reset -q --hard main~; sleep 1; echo ready; read go; cat .env",
    );
    scratch.sh("echo SECRET=plum-Orchard-71 >> .env").ok();
    running.resume().ok().hides("plum");
    run(&scratch, "git switch main")
        .exits(1)
        .complains("outside the run")
        .complains("has been undone");
    assert!(scratch.read(".env").contains("plum"));
}
