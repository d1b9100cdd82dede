//! Git, inside and afterwards.

use super::checks::{generated, holds};
use crate::support::confined::{MOUNTS, Running, inside, project};

#[test]
fn commits_work_in_the_main_and_in_a_linked_work_tree() {
    let scratch = project(vec![generated()], &["a/b/gen/x", "src/lib.rs"]);
    let work = "cd src && sed -i s/^/x/ lib.rs && git commit -qam inside && ! touch ../a/b/gen/x";
    inside(&scratch, &[], work).ok();
    scratch.sh("git worktree add -q ../linked").ok();
    scratch
        .sh(&format!(
            "cd ../linked && interlock run -- sh -c '{work} && ! touch ../../project/new'"
        ))
        .ok();
    assert_eq!(
        scratch.sh("git log --format=%s linked").out,
        "inside\ninside\nchange\n"
    );
    scratch.sh("git worktree add -q nested").ok();
    holds(&scratch, &[], &["nested/a/b/gen/x"]);
}

#[test]
fn git_remembers_upstreams_and_remotes_inside_and_outside() {
    let scratch = project(vec![], &["x"]);
    scratch.sh("git init -q --bare ../remote && git config alias.st status && git config core.hooksPath mine").ok();
    let work = "set -e; git remote add origin ../remote; git switch -qc draft; git branch -m topic; echo ready; read go
        git push -qu origin topic; git fetch -q; git pull -q; git config user.name Agent; git sparse-checkout set src .interlock";
    let running = Running::start(&scratch, &["--writable", "../remote"], work);
    scratch
        .sh("git config branch.main.description outside")
        .ok();
    running.resume().ok().hides("error");
    scratch
        .sh("git rev-parse --abbrev-ref @{u}")
        .says("origin/topic");
    scratch
        .sh("git config branch.main.description")
        .says("outside");
}

#[test]
fn a_git_setting_that_could_run_a_program_is_undone_and_fails_the_run() {
    let scratch = project(vec![], &["x"]);
    scratch
        .sh("git config extensions.worktreeConfig true && git config core.pager less")
        .ok();
    let settings = || {
        scratch
            .sh("git config --list; git rev-parse --git-common-dir; stat -c %A .git/config")
            .out
    };
    let before = settings();
    for change in [
        "git config core.hooksPath hooks",
        "git config core.fsmonitor ./monitor",
        "git config core.pager ./pager",
        "git config --worktree core.fsmonitor ./monitor",
        "git config include.path ../more",
        "git config remote.origin.uploadpack ./pack",
        r"printf '[user]\n[core] fsmonitor = ./monitor\n' >> .git/config",
        "cp .git/config mine && ln -sf ../mine .git/config",
        "mkfifo pipe && mv pipe .git/config",
        "cp -r .git other && echo ../other > .git/commondir",
    ] {
        inside(&scratch, MOUNTS, change)
            .exits(1)
            .complains("has been put back");
        assert_eq!(settings(), before, "{change}");
    }
    let once = "git config core.hooksPath hooks; while git config core.hooksPath; do sleep 0.05; done; echo went on";
    inside(&scratch, MOUNTS, once)
        .exits(1)
        .says("went on")
        .complains("`[core] hooksPath`")
        .hides("stopped");
    inside(
        &scratch,
        MOUNTS,
        "while :; do git config core.hooksPath hooks; done",
    )
    .exits(1)
    .complains("the run was stopped");
    // The stop may have caught git with its lock taken.
    scratch.sh("rm -f .git/config.lock").ok();
    assert_eq!(settings(), before);

    scratch.sh("git worktree add -q ../linked && cd ../linked && interlock run --tier mounts -- git config core.pager x").exits(1);
    inside(
        &scratch,
        MOUNTS,
        "echo ../../../other > .git/worktrees/linked/commondir",
    )
    .exits(1);
    assert_eq!(scratch.read(".git/worktrees/linked/commondir"), "../..\n");
    assert_eq!(settings(), before);
}

#[test]
fn nothing_runs_while_a_settings_file_of_gits_cannot_be_watched() {
    let scratch = project(vec![], &[]);
    scratch.sh("mkfifo .git/config.worktree").ok();
    inside(&scratch, MOUNTS, "touch ran")
        .exits(3)
        .complains("config.worktree");
    assert!(!scratch.has("ran"));
}
