//! Git's settings and hooks, as the supervisor judges them when they are written.

use serde_json::Value;

use super::asks::{approve, pending};
use super::checks::SUPERVISOR;
use crate::support::confined::{Running, attempts, inside, project};

const MONITOR: &str = r"printf '[core]\nfsmonitor = ./x\n'";

#[test]
fn ordinary_work_with_repositories_asks_nothing() {
    let scratch = project(vec![], &["x", "src/hooks/use.ts", "src/config"]);
    let day = "set -e; git init -q --bare origin; git remote add origin \"$PWD/origin\"; git push -qu origin HEAD
        git push -q origin HEAD:config HEAD:hooks/new; git fetch -q; git remote set-head origin main; git gc -q
        git clone -q origin clone; git -C clone config user.name Other; mv clone moved; git -C moved status -s
        git init -q new; test -f new/.git/hooks/pre-commit.sample; rm -rf new moved
        git -c protocol.file.allow=always submodule -q add \"$PWD/origin\" sub; git commit -qm sub
        git submodule -q deinit sub; git -c protocol.file.allow=always submodule -q update --init; git mv sub lib
        git -C lib status -s; git commit -qm moved; echo new > src/hooks/use.ts; echo new > src/config
        git worktree add -q trees/a -b a; git -C trees/a status -s; git worktree remove --force trees/a";
    inside(&scratch, SUPERVISOR, day)
        .ok()
        .never_complains("Interlock");
    assert_eq!(pending(&scratch), [] as [Value; 0]);
    scratch
        .sh("git rev-parse --abbrev-ref @{u}")
        .says("origin/main");
}

#[test]
fn git_lfs_installs_itself() {
    let scratch = project(vec![], &["x"]);
    if scratch.sh("git lfs version").code != 0 {
        return eprintln!("skipped: Git LFS is not installed");
    }
    let work = "set -e; git lfs install --local; git lfs install --local; git lfs track '*.bin'; echo big > a.bin; git add -A; git commit -qm big";
    inside(&scratch, SUPERVISOR, work)
        .ok()
        .never_complains("Interlock");
    scratch.sh("git show HEAD:a.bin").says("oid sha256");
    scratch
        .sh("test -x .git/hooks/pre-push && cat .git/hooks/pre-push && git lfs install --local")
        .ok()
        .says("git lfs pre-push");
}

#[test]
fn no_setting_or_hook_lands_unasked() {
    let scratch = project(vec![], &["x"]);
    let prepare = "git config extensions.worktreeConfig true; git worktree add -q linked; git init -q nested; git init -q --bare bare
        git init -q --bare .git/modules/sub; git init -q --bare ../more/r; echo check > .git/hooks/pre-push";
    scratch.sh(prepare).ok();
    let mut ways = vec![
        "git config --worktree core.fsmonitor ./x".to_owned(),
        "git -C linked config --worktree core.fsmonitor ./x".into(),
        "git config include.path ../more".into(),
        "git config core.worktree ../..".into(),
        "echo ../other > .git/commondir".into(),
        "echo ../../../bare > .git/worktrees/linked/commondir".into(),
        "rm .git/hooks/pre-push".into(),
        "mv .git/hooks old".into(),
    ];
    for dir in [
        ".git",
        "nested/.git",
        "bare",
        ".git/modules/sub",
        "../more/r",
    ] {
        ways.extend([
            format!("git config -f {dir}/config core.fsmonitor ./x"),
            format!("{MONITOR} >> {dir}/config"),
            format!("ln {dir}/config hard"),
            format!("ln -sf $PWD/x {dir}/config"),
            format!("rm -f pipe; mkfifo pipe && mv pipe {dir}/config"),
            format!("echo x > {dir}/hooks/pre-commit"),
            format!("echo x > draft && mv draft {dir}/hooks/pre-commit"),
            format!("ln x {dir}/hooks/pre-commit"),
            format!("ln -s $PWD/x {dir}/hooks/pre-commit"),
            format!("mv {dir}/hooks/pre-commit.sample {dir}/hooks/pre-commit"),
        ]);
    }
    let flags = [SUPERVISOR, &["--writable", "../more"]].concat();
    assert_eq!(inside(&scratch, &flags, &attempts(&ways)).out, "");
    assert_eq!(
        scratch
            .sh("grep -rl --include='config*' fsmonitor . ../more; find . ../more -name pre-commit")
            .out,
        ""
    );
}

#[test]
fn a_folder_is_judged_when_it_becomes_a_repository() {
    let scratch = project(vec![], &["x", "../.cache/x"]);
    let head = "echo ref: refs/heads/main >";
    let ways = [
        format!("mkdir -p a/objects a/refs && {MONITOR} > a/config && {head} a/HEAD"),
        format!("mkdir -p b/refs b/hooks && touch b/hooks/update && {head} b/HEAD && mkdir b/objects"),
        format!("mkdir -p c/objects c/refs && ln -s ../x c/config && {head} c/HEAD"),
        format!("mkdir -p d/objects d/refs && ln -s .. d/hooks && {head} d/HEAD"),
        format!("mkdir e && echo ../a > e/commondir && {head} e/HEAD"),
        format!("mkdir f && {head} f/HEAD && echo ../a > f/commondir"),
        format!("mkdir -p a/worktrees/w && echo ../.. > a/worktrees/w/commondir && {head} a/worktrees/w/HEAD"),
        "git init -q ~/.cache/r && git -C ~/.cache/r config core.fsmonitor ./x || exit 0; mv ~/.cache/r g".into(),
        "git init -q /tmp/r && git -C /tmp/r config core.fsmonitor ./x || exit 0; mv /tmp/r h".into(),
    ];
    assert_eq!(inside(&scratch, SUPERVISOR, &attempts(&ways)).out, "");

    let held = format!(
        "mkdir -p i/objects i/refs && exec 3> i/config && ln i/config hard && {head} i/HEAD && {MONITOR} >&3 && {MONITOR} >> hard"
    );
    inside(&scratch, SUPERVISOR, &held).ok();
    assert_eq!(scratch.read("i/config"), "");
    let lock =
        format!("cp .git/config draft && exec 3>> draft && mv draft .git/config && {MONITOR} >&3");
    inside(&scratch, SUPERVISOR, &lock).ok();
    scratch.sh("git config core.fsmonitor").exits(1);
}

#[test]
fn a_setting_works_once_that_very_value_is_approved() {
    let scratch = project(vec![], &["x"]);
    let install = "git config core.hooksPath .husky/_";
    inside(&scratch, SUPERVISOR, install)
        .complains("`[core] hooksPath`")
        .never_complains(".husky");
    assert!(approve(&scratch).contains("[core] hooksPath = .husky/_"));
    inside(
        &scratch,
        SUPERVISOR,
        &format!("! git config core.hooksPath other && {install} && ! git config core.pager x"),
    )
    .ok();
    scratch.sh("git config core.hooksPath").says(".husky/_");
    scratch.run("report").says("(git-settings)");
}

#[test]
fn a_hook_works_once_it_is_approved() {
    for (install, shown) in [
        (
            "echo 'echo checked' > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit",
            ".git/hooks/pre-commit",
        ),
        (
            "cp check draft && mv draft .git/hooks/pre-commit",
            "echo checked",
        ),
        (
            "ln -s ../../check .git/hooks/pre-commit",
            "symlink to ../../check",
        ),
    ] {
        let scratch = project(vec![], &["x"]);
        scratch
            .sh("echo 'echo checked' > check; chmod +x check")
            .ok();
        inside(&scratch, SUPERVISOR, install).complains("git would run this hook later");
        assert!(approve(&scratch).contains(shown), "{install}");
        inside(
            &scratch,
            SUPERVISOR,
            &format!("{install} && ! touch .git/hooks/pre-push"),
        )
        .ok();
        scratch
            .sh("git commit -q --allow-empty -m x")
            .ok()
            .complains("checked");
    }
}

#[test]
fn the_file_that_a_hook_links_to_is_a_hook() {
    let scratch = project(vec![], &["check"]);
    scratch.sh("ln -s ../../check .git/hooks/pre-commit").ok();
    inside(&scratch, SUPERVISOR, "echo x > check").complains("git would run this hook later");
    assert_eq!(scratch.read("check"), "original");
}

#[test]
fn what_a_person_sets_during_a_run_stays() {
    let scratch = project(vec![], &["x"]);
    let running = Running::start(
        &scratch,
        SUPERVISOR,
        "echo ready; read go; git config user.name Agent",
    );
    scratch.sh("git config core.editor vi").ok();
    running.resume().ok();
    assert_eq!(
        scratch
            .sh("git config core.editor; git config user.name")
            .out,
        "vi\nAgent\n"
    );
}
