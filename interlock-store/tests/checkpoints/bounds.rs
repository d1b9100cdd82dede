//! The store's size, its time, and damage to it.

use std::time::Duration;

use interlock_store::checkpoints::{Checkpoints, Limits, Obstacle, Scope, UnsavedReason};
use jiff::SignedDuration;

use crate::project::{Project, paths};

/// Each unsaved path's name, reason, and whether it is reported for the first time.
fn unsaved(project: &Project) -> Vec<(String, UnsavedReason, bool)> {
    let name = |path: &std::path::Path| {
        path.strip_prefix(&project.root)
            .unwrap()
            .display()
            .to_string()
    };
    let checkpoint = project.begin("look", &Scope::Tree);
    checkpoint
        .unsaved
        .iter()
        .map(|file| (name(&file.path), file.reason, file.is_news))
        .collect()
}

#[test]
fn a_file_that_is_too_large_is_news_once_and_its_loss_is_named() {
    let project = Project::within(Limits {
        file_bytes: 10_000,
        ..Limits::default()
    });
    project.sh("head -c 10001 /dev/zero > large");
    assert_eq!(
        unsaved(&project),
        [("large".into(), UnsavedReason::TooLarge, true)]
    );
    assert_eq!(
        unsaved(&project),
        [("large".into(), UnsavedReason::TooLarge, false)]
    );
    let step = project.call("rm large b.txt");
    let (_, omissions) = project.try_restore(&step, &[]);
    assert!(
        matches!(&omissions[..], [one] if one.what == "large"),
        "{omissions:?}"
    );
    assert_eq!(project.sh("cat b.txt"), "b\n");
}

#[test]
fn a_restore_replaces_nothing_that_it_cannot_save() {
    let project = Project::within(Limits {
        file_bytes: 10_000,
        ..Limits::default()
    });
    let step = project.call("rm b.txt");
    project.sh("head -c 10001 /dev/zero > b.txt");
    let (_, omissions) = project.try_restore(&step, &[]);
    assert!(matches!(
        omissions[0].obstacle,
        Obstacle::InTheWay(UnsavedReason::TooLarge)
    ));
    assert_eq!(project.sh("wc -c < b.txt").trim(), "10001");
}

#[test]
fn large_files_never_take_the_room_of_small_ones() {
    let project = Project::within(Limits {
        tree_bytes: 5_000_000,
        ..Limits::default()
    });
    project.sh("mkdir aaa; head -c 4900000 /dev/urandom > aaa/junk; head -c 2000000 /dev/urandom > zzz; echo new > src/new.py");
    assert_eq!(
        unsaved(&project),
        [("aaa/junk".into(), UnsavedReason::NoRoom, true)]
    );
    project.sh("rm zzz");
    assert_eq!(unsaved(&project), []);
}

#[test]
fn a_scan_that_runs_out_of_time_says_so_and_the_next_goes_on() {
    let mut project = Project::new();
    project.sh("echo new > src/new.py");
    project.time = Duration::ZERO;
    assert_eq!(
        unsaved(&project),
        [(String::new(), UnsavedReason::OutOfTime, true)]
    );
    project.time = Duration::from_secs(60);
    assert_eq!(unsaved(&project), []);
    assert!(
        project.steps().is_empty(),
        "what was there all along is no change"
    );

    project.sh("echo edit > src/new.py");
    project.time = Duration::ZERO;
    assert!(!unsaved(&project).is_empty());
    assert!(
        project.steps().is_empty(),
        "what was not looked at has not vanished"
    );
    project.time = Duration::from_secs(60);
    project.comes_back(":", "rm src/new.py");
}

#[test]
fn a_full_store_drops_large_versions_first() {
    let project = Project::within(Limits {
        store_bytes: 2_000_000,
        ..Limits::default()
    });
    project.sh("echo notes > notes");
    let oldest = project.call("rm notes");
    let mut steps = Vec::new();
    for _ in 0..12 {
        steps.push(project.call("head -c 400000 /dev/urandom > app.db"));
        let size: usize = project
            .stored()
            .values()
            .map(|(_, bytes)| bytes.len())
            .sum();
        assert!(size <= 2_000_000, "{size}");
    }
    project.restore(&oldest);
    assert_eq!(project.sh("cat notes"), "notes\n");
    assert!(matches!(
        project.try_restore(&steps[1], &[]).1[0].obstacle,
        Obstacle::Pruned
    ));
    project.comes_back(":", "rm app.db");
}

#[test]
fn what_has_expired_is_deleted_with_its_contents() {
    let project = Project::within(Limits {
        kept_for: SignedDuration::from_secs(1),
        ..Limits::default()
    });
    project.sh("echo old > old; echo lately > lately");
    project.call("rm old");
    std::thread::sleep(Duration::from_millis(1_100));
    // Without it, a pruning is due.
    std::fs::remove_file(project.home.checkpoints().join("usage")).unwrap();
    project.call("rm lately");
    assert_eq!(
        project.steps().iter().map(paths).collect::<Vec<_>>(),
        [["lately"]]
    );
    let has = |text: &str| {
        project
            .stored()
            .values()
            .any(|(_, bytes)| bytes == text.as_bytes())
    };
    assert!(has("lately\n") && !has("old\n"));
}

#[test]
fn damage_costs_only_what_was_damaged() {
    let project = Project::new();
    project.sh("echo one > one; echo two > two; echo three > three");
    let steps = [project.call("rm one"), project.call("rm two")];
    let store = project.home.checkpoints();
    let cut = format!(
        "cd {}; truncate -s 9 trees/*/baseline trees/*/calls.json usage steps/{}.json",
        store.display(),
        steps[0].id
    );
    project.sh(&cut);
    assert_eq!(project.store.timeline().unwrap().damaged.len(), 1);
    project.comes_back(":", "rm three");
    project.restore(&steps[1]);
    assert_eq!(project.sh("cat two"), "two\n");
}

#[test]
fn a_store_from_a_later_release_is_refused_and_left_alone() {
    let project = Project::new();
    project.call("rm b.txt");
    std::fs::write(
        project.home.checkpoints().join("format"),
        r#"{"version":2}"#,
    )
    .unwrap();
    let error = Checkpoints::open(&project.home, Limits::default())
        .err()
        .unwrap();
    assert!(error.to_string().contains("upgrade"), "{error}");
}
