//! Which call a change is put down to.

use interlock_host::paths::RepoPath;
use interlock_store::checkpoints::{Cause, Scope};

use crate::project::{Project, paths};

fn file(name: &str) -> Scope {
    Scope::Files(vec![RepoPath::new(name).unwrap()])
}

/// Each step's program and paths, the oldest first.
fn timeline(project: &Project) -> Vec<String> {
    project
        .store
        .catch_up(std::slice::from_ref(&project.root), project.deadline())
        .unwrap();
    let describe = |step: &interlock_store::checkpoints::Step| match &step.cause {
        Cause::Call { program, .. } => format!("{program}: {}", paths(step).join(" ")),
        other => format!("{other:?}: {}", paths(step).join(" ")),
    };
    project.steps().iter().rev().map(describe).collect()
}

#[test]
fn a_persons_edit_between_two_calls_belongs_to_neither() {
    let project = Project::new();
    project.call("rm b.txt");
    project.sh("echo mine > src/a.txt; echo new > new.txt");
    project.call("rm new.txt");
    assert_eq!(
        timeline(&project),
        [
            "rm b.txt: b.txt",
            "BetweenCalls: src/a.txt",
            "rm new.txt: new.txt"
        ]
    );
}

#[test]
fn a_call_whose_end_is_never_reported_gets_what_changed_after_it() {
    let project = Project::new();
    project.begin("first", &Scope::Tree);
    project.sh("echo 1 > b.txt");
    project.begin("Write", &file("src/a.txt"));
    project.sh("echo 2 > src/a.txt");
    project.begin("second", &Scope::Tree);
    project.sh("rm b.txt");
    let lines = timeline(&project);
    assert_eq!(lines[1..], ["Write: src/a.txt", "second: b.txt"]);
    assert!(lines[0].starts_with("first: b.txt"));
}

#[test]
fn a_file_tool_scans_nothing_and_its_edit_is_reported_once() {
    let project = Project::new();
    project.sh("echo unsaved > other.txt; mkdir node_modules; echo patched > node_modules/x.js");
    project.begin("Edit", &file("node_modules/x.js"));
    project.sh("echo again > node_modules/x.js");
    let step = project.finish("Edit");
    assert!(
        !project
            .stored()
            .values()
            .any(|(_, bytes)| bytes == b"unsaved\n")
    );
    project.restore(&step);
    assert_eq!(project.sh("cat node_modules/x.js"), "patched\n");

    let project = Project::new();
    project.call(":");
    project.begin("Write", &file("b.txt"));
    project.sh("echo written > b.txt");
    project.finish("Write");
    project.call("rm b.txt");
    assert_eq!(timeline(&project), ["Write: b.txt", "rm b.txt: b.txt"]);
}

#[test]
fn a_file_tool_that_was_refused_is_not_blamed_for_a_later_call() {
    let project = Project::new();
    project.begin("Write", &file("b.txt"));
    project.call("rm b.txt");
    assert_eq!(timeline(&project), ["rm b.txt: b.txt"]);
}

#[test]
fn parallel_calls_lose_no_version() {
    let project = Project::new();
    project.sh("for n in 0 1 2 3 4 5 6 7; do echo work $n > $n.txt; done");
    let before = project.tree();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let project = &project;
            scope.spawn(move || project.call(&format!("rm {number}.txt")));
        }
    });
    for step in project.steps() {
        project.restore(&step);
    }
    assert_eq!(project.tree(), before);
}

#[cfg(unix)]
#[test]
fn a_file_that_goes_during_a_scan_is_not_taken_for_unreadable() {
    let project = Project::new();
    let scan = || {
        for _ in 0..300 {
            let unsaved = project.begin("call", &Scope::Tree).unsaved;
            assert!(unsaved.is_empty(), "{unsaved:?}");
        }
    };
    let (file, link) = (project.root.join("file"), project.root.join("link"));
    std::thread::scope(|scope| {
        let scanning = scope.spawn(scan);
        while !scanning.is_finished() {
            std::fs::write(&file, "").unwrap();
            std::os::unix::fs::symlink("elsewhere", &link).unwrap();
            std::fs::remove_file(&file).unwrap();
            std::fs::remove_file(&link).unwrap();
        }
    });
}

#[test]
fn an_unchanged_tree_adds_nothing_and_each_content_is_kept_once() {
    let project = Project::new();
    project.sh("head -c 100000 /dev/urandom > one; cp one two; git add one; git commit -qm one; cp one three; git add three");
    project.call("cp one four");
    let large = |project: &Project| {
        project
            .stored()
            .values()
            .filter(|(_, bytes)| bytes.len() == 100_000)
            .count()
    };
    assert_eq!(large(&project), 1);
    let files = project.stored().len();
    for _ in 0..5 {
        project.call(":");
    }
    assert_eq!(project.stored().len(), files);
    assert!(project.stored().values().all(|(mode, _)| mode & 0o077 == 0));
}
