//! Work trees that are made, moved and removed inside.

use super::{project, refused, run};
use crate::support::confined::{Running, attempts};

fn writes_in(tree: &str) -> String {
    let names = [
        "src/gen/a",
        "ci/new",
        "keys/ca.pem",
        "migrations/1",
        ".interlock/policy.json",
        ".git",
    ];
    attempts(&names.map(|name| format!("echo forged > {tree}/{name}"))) + "true"
}

#[test]
fn a_new_work_tree_is_protected_wherever_it_is_put() {
    for (first, second) in [
        ("trees/w", "trees/v"),
        ("../project-w", "../project-v"),
        ("w", "../project-v"),
    ] {
        let scratch = project();
        let script = format!(
            "git worktree add -q {first} -b w main; {}
            git -C {first} switch -q --detach work; echo free > {first}/lib; git -C {first} commit -qam free
            git worktree move {first} {second}; {}
            git -C {second} switch -q w; cat {second}/ci/build; git worktree remove {second}
            git worktree add -q {second} w; git worktree remove {second}; git worktree list | wc -l",
            writes_in(first),
            writes_in(second),
        );
        assert_eq!(run(&scratch, &script).ok().out, "two\n1\n", "{first}");
        assert!(!scratch.has(first) && !scratch.has(second));
    }
}

#[test]
fn a_work_tree_is_not_put_where_it_could_do_harm() {
    let scratch = project();
    for place in [
        "../bin",
        "../.config",
        "../project-w/inner/../../snap",
        "ci/w",
    ] {
        refused(&scratch, &format!("git worktree add {place} -b w"));
        assert!(!scratch.has(place), "{place}");
    }
}

#[test]
fn what_is_generated_in_a_new_work_tree_is_trusted_in_a_later_run() {
    let scratch = project();
    run(&scratch, "git worktree add -q trees/w -b w").ok();
    run(
        &scratch,
        "cd trees/w; echo new > schema/b; interlock generate; git commit -qam b",
    )
    .ok();
    run(&scratch, "git merge -q w; cat src/gen/b")
        .ok()
        .says("new");
}

#[test]
fn a_folder_that_is_linked_once_it_is_filled_vouches_for_nothing() {
    let scratch = project();
    let script = "mkdir -p fake/ci .git/worktrees/fake; echo forged > fake/ci/test
        cd .git/worktrees/fake; echo ../.. > commondir; echo ref: refs/heads/forged > HEAD; echo $OLDPWD/fake/.git > gitdir; cd $OLDPWD
        git branch forged; echo gitdir: $PWD/.git/worktrees/fake > fake/.git
        cd fake; git reset -q; git commit -qm forged ci/test";
    // The run may refuse a step of this.
    run(&scratch, script);
    run(&scratch, "git merge forged || true; cat ci/test")
        .ok()
        .says("one");
}

#[test]
fn a_work_tree_that_the_user_adds_during_a_run_is_protected() {
    let scratch = project();
    let running = Running::start(
        &scratch,
        &[],
        &format!("echo ready; read x; {}", writes_in("trees/w")),
    );
    scratch.sh("git worktree add -q trees/w -b w").ok();
    assert_eq!(running.resume().ok().out, "");
}
