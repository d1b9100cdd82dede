//! Reading and comparing commits.

use std::collections::BTreeSet;

use interlock_host::git::{GitError, HistorySearch, Repo};

use crate::scratch::{Project, isolated};

#[test]
fn a_search_of_history_says_when_it_was_cut_short() {
    isolated(&[], || {
        let project = Project::new("");
        project.sh(
            "git rm -q top; git commit -qm second; git tag blob HEAD:src/a
            git checkout -q --detach; touch loose; git add loose; git commit -qm third",
        );
        let repo = project.repo();
        let search = |max_commits| {
            let mut seen = BTreeSet::new();
            let end = repo.visit_history_paths(max_commits, |path| {
                seen.insert(path.to_slashed());
            });
            (end.unwrap(), seen.contains("top") && seen.contains("loose"))
        };
        assert_eq!(search(3), (HistorySearch::Complete, true));
        assert_eq!(search(1), (HistorySearch::CutShort, false));
    });
}

#[test]
fn the_changed_paths_are_those_that_git_lists() {
    isolated(&[], || {
        let project = Project::new("");
        project.sh("rm -r top docs; mkdir top; echo x > top/x; ln -s src docs; chmod +x src/a; echo x > src/deep/c
            git add -A; git commit -qm second");
        let repo = project.repo();
        let changes = repo
            .revision("HEAD~")
            .unwrap()
            .changes_to(&repo.revision("HEAD").unwrap())
            .unwrap();
        let mut paths: Vec<_> = changes
            .iter()
            .map(|change| change.path.to_slashed())
            .collect();
        paths.sort();
        assert_eq!(
            paths,
            project.lines("git diff --no-renames --name-only HEAD~ HEAD")
        );
    });
}

#[test]
fn symlinks_are_followed_within_a_commit() {
    isolated(&[], || {
        let project = Project::new("");
        project.sh("ln -s src/deep dir; ln -s ../a src/deep/up; ln -s ../x out; ln -s loop loop; git add -A; git commit -qm links");
        let repo = project.repo();
        let head = repo.revision("HEAD").unwrap();
        let read = |name: &str| head.bytes(name.as_ref());
        assert_eq!(read("dir/up").unwrap().unwrap(), b"src/a\n");
        assert_eq!(read("top/x").unwrap(), None);
        assert!(matches!(read("out"), Err(GitError::LinkLeadsOut(_))));
        assert!(matches!(read("loop"), Err(GitError::LinkLoop(_))));
        assert!(matches!(read("dir"), Err(GitError::File(_))));
    });
}

#[test]
fn a_forged_name_is_not_taken_for_another_path() {
    isolated(&[], || {
        let project = Project::new("");
        project.sh(
            "tree=$(printf '040000 tree %s\t.\n' $(git rev-parse HEAD:src) | git mktree)
            git tag forged $(git commit-tree -m forged $tree)",
        );
        let repo = project.repo();
        let files = repo.revision("forged").unwrap().files();
        assert!(matches!(files, Err(GitError::InvalidPath(_))));
    });
}

#[test]
fn a_new_repository_has_all_its_files_committed() {
    isolated(&[], || {
        let project = Project::new("");
        let files = project.lines("git ls-files; rm -rf .git");
        Repo::create_with_commit(&project.0, "Demo", "Start").unwrap();
        assert_eq!(
            project.lines("git ls-tree -r --name-only main; git status --porcelain"),
            files
        );
    });
}
