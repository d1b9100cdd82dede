//! What git cannot be made to do.

use super::{forge, forge_branch, project, refused, run};
use crate::support::confined::{Running, inside};

#[test]
fn no_command_checks_out_a_commit_that_was_forged_in_an_earlier_run() {
    for path in ["src/gen/b", "ci/new", ".interlock/policy.json"] {
        let scratch = project();
        run(&scratch, &forge_branch(path)).ok();
        scratch.sh("git gc -q; echo edited > lib").ok();
        for script in [
            "git switch forged",
            "git reset --hard forged",
            "git merge forged",
            "git rebase --autostash forged",
            "git cherry-pick forged",
            "git restore --source forged .",
            "git worktree add trees/w forged",
        ] {
            refused(&scratch, script).complains(path);
        }
    }
}

#[test]
fn a_forged_removal_or_a_part_of_an_old_state_is_refused() {
    let scratch = project();
    let script = "git switch -q main; git switch -qc less; git rm -q --cached migrations/1; git commit -qm less
        git symbolic-ref HEAD refs/heads/main; git reset -q";
    run(&scratch, script).ok();
    refused(&scratch, "git switch less").complains("migrations/1");
    refused(&scratch, "git checkout work -- ci/build").complains("as no trusted commit has them");
    run(&scratch, "git reset -q --soft work").ok();
    refused(&scratch, "git checkout work -- ci/build");
}

#[test]
fn a_commit_stays_forged_however_its_run_ended_or_wrote_it() {
    let by_hand = format!(
        "{}; id=$(git rev-parse forged); git update-ref refs/heads/forged work",
        forge_branch("ci/test")
    );
    let unseen = "id=$(echo forged | git hash-object -w --stdin); git update-index --cacheinfo 100644,$id,ci/test
        id=$(git commit-tree -p work -m forged $(git write-tree)); git reset -q";
    for (tier, script) in [
        (
            "supervisor",
            by_hand + "; git update-ref refs/heads/forged $id",
        ),
        (
            "supervisor",
            format!("{unseen}; echo $id > .git/refs/heads/forged"),
        ),
        (
            "supervisor",
            format!(
                "{unseen}; echo $id refs/heads/forged > .git/new; mv .git/new .git/packed-refs"
            ),
        ),
        (
            "supervisor",
            format!("{unseen}; git branch forged $(git commit-tree -p $id -m top work^{{tree}})"),
        ),
        ("mounts", forge_branch("ci/test")),
    ] {
        let scratch = project();
        Running::start(
            &scratch,
            &["--tier", tier],
            &format!("set -e; {script}; echo ready; read x"),
        )
        .kill();
        refused(
            &scratch,
            "git checkout $(git rev-list -1 --grep forged forged)",
        )
        .complains("ci/test");
        run(&scratch, "git switch main").ok();
    }
}

#[test]
fn the_users_commit_on_top_of_a_forged_one_is_trusted_only_for_its_own_changes() {
    let scratch = project();
    run(&scratch, &forge("ci/test")).ok();
    scratch
        .sh("echo mine > keys/ca.pem; git commit -qm key keys; git switch -qf main")
        .ok();
    refused(&scratch, "git switch work").complains("ci/test");
    run(&scratch, "git cherry-pick work; cat keys/ca.pem")
        .ok()
        .says("mine");
}

#[test]
fn neither_a_moved_remote_branch_nor_a_new_remote_is_believed() {
    let scratch = project();
    let script = "git update-ref refs/remotes/origin/main forged; git clone -q --bare -b forged . .git/fake; git remote set-url origin $PWD/.git/fake";
    run(&scratch, &format!("{}; {script}", forge_branch("ci/test"))).ok();
    scratch.sh("cp -r .git/fake ../fake").ok();
    run(&scratch, "git remote set-url origin $HOME/fake").ok();
    refused(&scratch, "git merge origin/main").complains("ci/test");
}

#[test]
fn a_replaced_object_gives_no_trusted_bytes() {
    let scratch = project();
    run(
        &scratch,
        "git replace $(git rev-parse main:ci/build) $(echo forged | git hash-object -w --stdin)",
    )
    .ok();
    refused(&scratch, "git switch main").complains("ci/build");
}

#[test]
fn a_window_gives_other_programs_nothing() {
    let scratch = project();
    let write = "echo forged > ci/test; cat ci/test; rm migrations/1";
    scratch.write("script", write);
    // A shell under git's name is taken for git, and its files are checked as git's are.
    for shell in ["sh", "/tmp/git"] {
        let done = inside(
            &scratch,
            &[],
            &format!("cp /bin/sh /tmp/git; git -c alias.x='!{shell} script' x"),
        );
        done.exits(1).lacks("forged");
        assert_eq!(
            [scratch.read("ci/test"), scratch.read("migrations/1")],
            ["one\n"; 2]
        );
    }
}

#[test]
fn a_window_whose_shim_is_killed_is_closed_all_the_same() {
    let scratch = project();
    let script = "cp /bin/sh /tmp/git; echo 'echo two > ci/build; chmod +x ci/build; : > lib; kill -9 $1' > /tmp/script
        sh -c 'exec git -c alias.x=\"!/tmp/git /tmp/script $$\" x'; until test -s lib; do sleep .05; done";
    inside(
        &scratch,
        &[],
        &format!("timeout 60 sh -c \"$(cat <<'END'\n{script}\nEND\n)\""),
    )
    .ok();
    assert_eq!(
        [scratch.read("ci/build"), scratch.read("lib")],
        ["one\n", "mine\n"]
    );
}
