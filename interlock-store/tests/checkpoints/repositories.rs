//! Staged files, branches, stashes, and repositories inside the project.

use crate::project::Project;

/// Leaves git nothing that is on no branch.
const COLLECT: &str = "git reflog expire --expire-unreachable=now --all; git gc -q --prune=now";
const STATE: &str =
    "git fsck --no-dangling 2>&1; git for-each-ref refs/heads; git stash list --format='%H %gs'
    git ls-files -s; git status --porcelain";

/// Requires git to report the same after a restore as before the call.
#[track_caller]
fn git_is_as_before(project: &Project, setup: &str, script: &str) {
    project.sh(setup);
    let before = project.sh(STATE);
    let step = project.call(&format!("{script}; {COLLECT}"));
    let after = project.sh(STATE);
    assert_ne!(after, before, "{script}");
    let undo = project.restore(&step).unwrap_or_else(|| project.call(":"));
    assert_eq!(project.sh(STATE), before, "{script}");
    if undo.has_loss() && !script.contains("stash") {
        project.restore(&undo);
        assert_eq!(project.sh(STATE), after, "undoing the restore of {script}");
    }
}

#[test]
fn staged_files_branches_and_stashes_outlive_a_collection() {
    let topic = "git switch -qc topic; echo t > t.txt; git add -A; git commit -qm t; echo u >> t.txt; git commit -qam u";
    for (setup, script) in [
        (
            "echo staged > b.txt; git add b.txt; echo unstaged > b.txt",
            "git reset -q --hard",
        ),
        (
            "echo staged > b.txt; git add b.txt; echo b > b.txt",
            "git reset -q --hard",
        ),
        (
            "echo new > new; chmod +x new; git add new; rm new",
            "git reset -q",
        ),
        (
            "echo staged > b.txt; git add b.txt; git update-index --split-index",
            "git reset -q --hard",
        ),
        (
            "git branch other; echo two > b.txt; git commit -qam two",
            "git checkout -q other -- b.txt",
        ),
        (
            &format!("{topic}; git switch -q main"),
            "git branch -qD topic",
        ),
        (topic, "git reset -q --hard HEAD~2"),
        (
            &format!("{topic}; echo more >> b.txt"),
            "git commit -qa --amend -m amended",
        ),
        (
            "echo 1 > b.txt; git stash -qm first; echo new > new; git stash -qum second",
            "git stash clear",
        ),
    ] {
        git_is_as_before(&Project::new(), setup, script);
    }
}

#[test]
fn other_hashes_and_ref_stores_work_too() {
    for format in ["--object-format=sha256", "--ref-format=reftable"] {
        let project = Project::new();
        let init = format!(
            "rm -rf .git; git init -q {format} 2>/dev/null || git init -q; git add -A; git commit -qm one"
        );
        project.sh(&init);
        let setup = "echo 2 > b.txt; git commit -qam two; echo staged > src/a.txt; git add src";
        git_is_as_before(&project, setup, "git reset -q --hard HEAD~");
    }
}

#[test]
fn a_branch_that_has_moved_on_stays_and_the_lost_commits_get_one_beside_it() {
    let project = Project::new();
    let tip = project.sh("echo 2 > b.txt; git commit -qam two; git rev-parse HEAD");
    let step = project.call("git reset -q --hard HEAD~");
    let later = project.sh("echo 3 > src/a.txt; git commit -qam three; git rev-parse HEAD");
    project.restore(&step);
    assert_eq!(
        project.sh(&format!("git rev-parse main main-before-{}", step.id)),
        later + &tip
    );
}

#[test]
fn a_file_whose_commit_is_dropped_is_saved_from_then_on() {
    let project = Project::new();
    project.sh("echo new > new.txt; git add -A; git commit -qm new");
    project.age();
    project.call(&format!("git reset -q HEAD~; {COLLECT}"));
    std::fs::remove_dir_all(project.home.checkpoints().join("steps")).unwrap();
    project.comes_back(":", "rm new.txt");
}

const LIBRARY: &str =
    "git init -q ../lib; (cd ../lib; echo l > l.txt; echo k > k.txt; git add -A; git commit -qm l)";

#[test]
fn work_in_submodules_and_linked_work_trees_comes_back() {
    let submodule = format!(
        "{LIBRARY}; git submodule add -q ../lib sub; git commit -qm sub; echo edit >> sub/l.txt"
    );
    let linked = "git worktree add -q .trees/w -b w; echo edit >> .trees/w/b.txt";
    for (setup, script) in [
        (
            submodule.as_str(),
            "git submodule foreach -q git reset -q --hard",
        ),
        (&submodule, "git submodule deinit -q -f sub"),
        (&submodule, "rm -rf sub"),
        (linked, "rm -rf .trees"),
        (linked, "git worktree remove -f w"),
    ] {
        let project = Project::new();
        project.comes_back(setup, script);
        project.sh("git status");
    }
}

#[test]
fn a_repository_that_no_remote_has_is_made_again() {
    let project = Project::new();
    let inner = "git init -q inner; cd inner; echo i > i.txt; git add -A; git commit -qm i; git branch other
        git config user.name Inner; echo staged > s.txt; git add s.txt; echo edit >> i.txt";
    project.sh(inner);
    let state = || project.sh(&format!("cd inner; {STATE}; git config user.name"));
    let before = state();
    project.comes_back(":", "rm -rf inner");
    assert_eq!(state(), before);
}

#[test]
fn of_a_deleted_clone_the_unpushed_work_comes_back_and_the_rest_is_named() {
    let project = Project::new();
    project.sh(&format!("{LIBRARY}; git clone -q ../lib inner; cd inner; echo mine > l.txt; git commit -qam mine; echo new > new"));
    project.age();
    let step = project.call("rm -rf inner");
    let (_, omissions) = project.try_restore(&step, &[]);
    assert_eq!(
        project.sh("cat inner/l.txt inner/new; ls -A inner"),
        "mine\nnew\n.git\nl.txt\nnew\n"
    );
    let named: Vec<_> = omissions
        .iter()
        .map(|omission| omission.what.as_str())
        .collect();
    assert_eq!(named, ["the branch main", "inner/k.txt"]);
}

#[test]
fn nothing_enters_the_repository_and_nothing_that_it_configures_runs() {
    let project = Project::new();
    project.sh("echo staged > b.txt; git add b.txt; echo private > notes; echo '* filter=x' > .gitattributes
        printf '#!/bin/sh\\ntouch \"$HOME/ran\"' > ../program; chmod +x ../program
        for hook in post-index-change reference-transaction; do cp ../program .git/hooks/$hook; done
        for key in filter.x.clean filter.x.smudge core.fsmonitor; do git config $key $HOME/program; done");
    let git_files = || project.sh("find .git -type f | sort | xargs cksum");
    let before = git_files();
    let step = project.call("rm notes b.txt");
    project.restore(&step);
    assert_eq!(git_files(), before);
    assert!(!project.home.user.join("ran").exists());
}

#[test]
fn the_files_of_a_repository_that_cannot_be_read_are_saved_all_the_same() {
    let project = Project::new();
    project.call(":");
    project.sh("echo damaged > .git/index");
    assert_eq!(
        project
            .begin("rm", &interlock_store::checkpoints::Scope::Tree)
            .git_errors
            .len(),
        1
    );
    project.sh("rm -r b.txt .git/objects/??");
    project.restore(&project.finish("rm"));
    assert_eq!(project.sh("cat b.txt"), "b\n");
}
