//! Each kind of repository gives the answers that git gives.

use std::env;

use interlock_host::git::{FileState, HistorySearch, ObjectKind, PathFilter};

use crate::scratch::{Project, isolated, path, status, tracked};

const SHA256: &str = "--object-format=sha256";
const REFTABLE: &str = "--ref-format=reftable";
const SPLIT: &str = "git config splitIndex.maxPercentChange 100; git update-index --split-index";
const SPARSE_INDEX: &str = "git sparse-checkout set --sparse-index src";
const PARTIAL: &str =
    "git config core.repositoryformatversion 1; git config extensions.partialClone origin";
const LINKED: &str = "git checkout -q --detach; mv ../p ../other; git -C ../other worktree add -q ../p main; cd ../p";
const EDITS: &str =
    "echo staged > src/b; echo new > src/new; git add src/b src/new; git rm -q src/deep/c
    echo SRC/A > src/a; echo again >> src/new; echo later > src/later; git add -N src/later
    mkdir src/loose build; touch src/loose/file src/x.log build/out";

/// Makes a repository, and compares it with git while it is clean and after some edits.
#[track_caller]
fn check(init_flags: &str, scripts: &[&str]) {
    isolated(&[], || {
        let project = Project::new(init_flags);
        project.sh(&scripts.join("\n"));
        agrees(&project);
        project.sh(EDITS);
        agrees(&project);
        writes_where_git_reads(&project);
        assert_eq!(env::temp_dir().read_dir().unwrap().count(), 0);
    });
}

fn agrees(project: &Project) {
    let stored =
        || project.sh("cat $(git rev-parse --git-path index) $(git rev-parse --git-path config)");
    let before = stored();
    let repo = project.repo();
    repo.check_readable().unwrap();
    assert_eq!(tracked(&repo, ""), project.lines("git ls-files | uniq"));
    assert_eq!(tracked(&repo, "docs"), project.lines("git ls-files docs"));
    for (state, codes) in [
        (FileState::Edited, ".[MTA]"),
        (FileState::Unstaged, ".[MTAU]"),
        (FileState::Staged, "[MTA]."),
        (FileState::Untracked, "??"),
        (FileState::Ignored, "!!"),
    ] {
        let listing = "git status --porcelain --no-renames -uall --ignored=matching";
        let mut expected = project.lines(&format!("{listing} | sed -n 's/^{codes} //p'"));
        // An entry that is only meant to be added is in the index all the same.
        if state == FileState::Staged && repo.tracks(&path("src/later")).unwrap() {
            expected.push("src/later".into());
            expected.sort();
        }
        assert_eq!(status(&repo, PathFilter::All, state), expected, "{state:?}");
    }
    assert_eq!(repo.current_branch().unwrap().unwrap(), "main");
    assert_eq!(repo.local_branches().unwrap(), ["main"]);
    assert!(
        repo.merged()
            .unwrap()
            .contains(&path("docs/deep/e"))
            .unwrap()
    );
    assert_eq!(
        repo.visit_history_paths(9, |_| ()).unwrap(),
        HistorySearch::Complete
    );
    let head = repo.revision("HEAD").unwrap();
    assert_eq!(head.bytes("top".as_ref()).unwrap().unwrap(), b"top\n");
    let has_changed = !project.succeeds("git diff --quiet HEAD -- docs");
    assert_eq!(head.differs_at(&path("docs"), None).unwrap(), has_changed);
    assert_eq!(stored(), before);
}

fn writes_where_git_reads(project: &Project) {
    let repo = project.repo();
    repo.write_object(ObjectKind::Blob, b"kept").unwrap();
    let read_back = "git cat-file blob $(printf kept | git hash-object --stdin)";
    assert_eq!(project.sh(read_back), b"kept");
    repo.set_branch("again", repo.head_commit().unwrap().unwrap())
        .unwrap();
    assert_eq!(
        project.sh("git rev-parse again"),
        project.sh("git rev-parse HEAD")
    );
}

macro_rules! kinds {
    ($($name:ident: $flags:expr, $scripts:expr;)+) => {$(
        #[test]
        fn $name() {
            check($flags, &$scripts);
        }
    )+};
}

kinds! {
    ordinary: "", [];
    many_files: "", ["git config feature.manyFiles true; git update-index --index-version 4"];
    split_index: "", [SPLIT];
    split_index_of_version_4: "", ["git update-index --index-version 4", SPLIT];
    split_index_with_a_conflict: "", [SPLIT, "echo 1 > src.txt; git stash -q; echo 2 > src.txt; git commit -qam 2; ! git stash pop"];
    sparse_checkout: "", ["git sparse-checkout set --no-sparse-index src"];
    sparse_checkout_with_a_file_outside: "", ["git sparse-checkout set src; mkdir docs; echo mine > docs/d"];
    sparse_index: "", [SPARSE_INDEX];
    sparse_index_with_a_file_outside: "", [SPARSE_INDEX, "mkdir -p docs/deep; echo mine > docs/deep/e"];
    partial_clone_extension: "", [PARTIAL];
    blobless_sparse_clone: "", ["git config uploadpack.allowFilter true; cd; mv p other
        git clone -q --filter=blob:none --sparse file://$HOME/other p; cd p", SPARSE_INDEX, PARTIAL];
    shallow_with_an_extension: "", ["git commit -q --allow-empty -m second; cd; mv p other
        git clone -q --depth 1 file://$HOME/other p; cd p", PARTIAL];
    packed_with_an_extension: "", ["git gc -q", PARTIAL];
    sha256: SHA256, [];
    sha256_with_a_split_index: SHA256, [SPLIT];
    sha256_sparse_with_an_extension: SHA256, [SPARSE_INDEX, PARTIAL];
    reftable: REFTABLE, [];
    reftable_with_an_extension: REFTABLE, [PARTIAL];
    linked_with_a_split_index: "", [LINKED, SPLIT];
    linked_sparse_with_an_extension: "", [LINKED, SPARSE_INDEX, PARTIAL];
    linked_reftable_with_an_extension: REFTABLE, [LINKED, PARTIAL];
    separate_git_dir_with_an_extension: "--separate-git-dir ../other", [PARTIAL];
}

/// Only some builds of git know these, so its answer is taken before they are set.
#[test]
fn the_newer_harmless_extensions_change_nothing() {
    isolated(&[], || {
        for setting in [
            "compatObjectFormat sha256",
            "submodulePathConfig true",
            "noop-v1 true",
        ] {
            let project = Project::new("");
            let files = project.lines("git ls-files");
            project.sh(&format!(
                "echo x >> top; git config core.repositoryformatversion 1; git config extensions.{setting}"
            ));
            let repo = project.repo();
            assert_eq!(tracked(&repo, ""), files);
            assert_eq!(status(&repo, PathFilter::All, FileState::Unstaged), ["top"]);
        }
    });
}

#[test]
fn an_edit_in_the_tick_that_wrote_a_split_index_is_seen() {
    isolated(&[], || {
        let project = Project::new("");
        project.sh(&format!(
            "git config core.trustCtime false; touch -t 200101010000 top; git add top; {SPLIT}
            echo TOP > top; touch -t 200101010000 top .git/index"
        ));
        assert_eq!(project.lines("git status --porcelain"), [" M top"]);
        assert_eq!(
            status(&project.repo(), PathFilter::All, FileState::Unstaged),
            ["top"]
        );
    });
}
