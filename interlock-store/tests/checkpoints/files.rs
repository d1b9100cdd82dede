//! Files of every kind come back, and folders that tools rebuild are left alone.

use crate::project::{Project, holds, paths};

/// A set-up and a call that loses some of it.
const LOSSES: &[(&str, &str)] = &[
    ("echo edit >> src/a.txt; echo new > src/new.py", "rm -rf src"),
    ("echo KEY=1 > .env; chmod 600 .env; mkdir -m 700 data; echo rows > data/app.db", "git clean -qfdx"),
    ("echo x > $'caf\\xe9\\n%41.txt'; mkdir $'\\xff'; echo y > $'\\xff/-f'", "git clean -qfd"),
    ("ln -s src/a.txt link; ln -s /nowhere out; mkdir empty", "rm link out; rmdir empty; echo file > link"),
    ("printf '#!/bin/sh' > run; chmod 750 run; chmod 640 b.txt", "chmod 644 run b.txt; chmod 700 src"),
    ("echo notes > notes", "rm notes; mkdir -p notes/deep; echo x > notes/deep/x"),
    ("mkdir docs; echo page > docs/page", "rm -r docs; echo file > docs"),
    ("mkdir docs ../elsewhere; echo page > docs/page", "rm -r docs; ln -s ../elsewhere docs"),
    ("head -c 3000000 /dev/urandom > large.bin; : > empty", "echo x > large.bin; echo x > empty"),
    ("git update-index --assume-unchanged b.txt; echo edit >> b.txt", "git checkout -- b.txt"),
    ("git update-index --skip-worktree b.txt; echo edit >> b.txt", "rm b.txt"),
    ("git update-index --split-index; echo edit >> b.txt", "rm -r src b.txt"),
    ("git sparse-checkout set --cone --sparse-index src; echo edit >> src/a.txt", "rm -r src"),
    ("git config core.autocrlf true; rm b.txt; git checkout -- b.txt; sleep 0.01; touch .git/index", "rm b.txt"),
    (
        "git config filter.turn.clean 'tr a-z n-za-m'; git config filter.turn.smudge 'tr a-z n-za-m'
         echo 'secret filter=turn' > .gitattributes; echo plain > secret; sleep 0.01; git add -A; git commit -qm turn",
        "rm secret",
    ),
    ("rm -rf .git; echo notes > notes.md", "rm -r notes.md src"),
    ("echo new > new.txt", "cd ..; rm -rf app"),
];

#[test]
fn what_a_call_changes_or_removes_comes_back() {
    for (setup, script) in LOSSES {
        Project::new().comes_back(setup, script);
    }
}

/// Files that have stood for a while are known by their stamps, which is another path through a scan.
#[test]
fn it_comes_back_when_the_baseline_is_old_too() {
    for (setup, script) in LOSSES {
        let project = Project::new();
        project.sh(setup);
        project.age();
        project.call(":");
        project.comes_back(":", script);
    }
}

#[test]
fn an_edit_in_the_same_tick_as_the_last_scan_is_seen() {
    let project = Project::new();
    let file = project.root.join("count");
    for count in 100..200 {
        std::fs::write(&file, count.to_string()).unwrap();
        project.begin("edit", &interlock_store::checkpoints::Scope::Tree);
        std::fs::write(&file, "999").unwrap();
        assert_eq!(paths(&project.finish("edit")), ["count"]);
    }
}

#[test]
fn an_edit_that_puts_the_time_back_is_seen() {
    let project = Project::new();
    project.sh("echo one > notes; touch -d 2020-01-01 notes");
    project.age();
    project.comes_back(":", "echo two > notes; touch -d 2020-01-01 notes");
}

#[test]
fn touching_or_committing_a_file_changes_nothing() {
    let project = Project::new();
    project.sh("echo edit >> b.txt; echo new > new.txt");
    for script in [
        "touch b.txt src/a.txt",
        "git add -A",
        "git commit -qm two",
        "git rm -q --cached src/a.txt",
        "git config a.b c",
    ] {
        project.age();
        let step = project.call(script);
        assert!(!step.has_loss(), "{script}: {step:?}");
    }
    assert!(project.steps().is_empty());
}

#[test]
fn folders_that_tools_rebuild_are_not_saved_unless_git_has_a_use_for_them() {
    let project = Project::new();
    project.sh("mkdir -p node_modules/x build out env2 lib/node_modules
        for dir in node_modules/x build out env2 lib/node_modules; do echo $dir > $dir/file; done
        touch env2/pyvenv.cfg; git add lib; git commit -qm vendored");
    let step =
        project.call("rm node_modules/x/file build/file out/file env2/file lib/node_modules/file");
    assert_eq!(paths(&step), ["lib/node_modules/file", "out/file"]);

    project.sh("echo mine > build/notes; sed -i /build/d .gitignore");
    project.comes_back(":", "rm build/notes");
}

#[test]
fn a_restore_touches_only_what_the_call_did_and_can_be_undone() {
    let project = Project::new();
    project.sh("echo one > one; echo two > two; mkdir dir; echo three > dir/three");
    let step = project.call("rm -r one dir; echo changed > two; echo made > made");
    project.sh("echo later > b.txt; mkdir one; echo inner > one/inner");
    let before = project.tree();

    let (undo, _) = project.try_restore(&step, &["dir/three"]);
    assert_eq!(project.sh("cat dir/three two"), "three\nchanged\n");
    project.restore(&undo.unwrap());
    assert_eq!(project.tree(), before);

    let undo = project.restore(&step).unwrap();
    assert_eq!(
        project.sh("cat one two dir/three made b.txt"),
        "one\ntwo\nthree\nmade\nlater\n"
    );
    let restored = project.tree();
    let redo = project.restore(&undo).unwrap();
    assert_eq!(project.tree(), before);
    project.restore(&redo);
    assert!(holds(&project.tree(), &restored));
}

#[test]
fn a_restore_writes_through_no_symlink() {
    let project = Project::new();
    project.sh("mkdir docs ../outside; echo page > docs/page; echo theirs > ../outside/page");
    let step = project.call("echo changed > docs/page");
    project.sh("rm -r docs; ln -s ../outside docs");
    project.restore(&step);
    assert_eq!(
        project.sh("cat docs/page ../outside/page"),
        "page\ntheirs\n"
    );
}
