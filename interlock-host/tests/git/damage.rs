//! What cannot be read is an error that names the part.

use interlock_host::git::{FileState, PathFilter, Repo, UntrackedDirs};
use interlock_host::paths::RealPath;

use crate::scratch::{Project, isolated, path};

const LOSE_OBJECT: &str = "lose() { rm -f .git/objects/$(git rev-parse $1 | sed 's,..,&/,'); }";

#[test]
fn what_git_refuses_is_an_error_that_says_why() {
    isolated(&[], || {
        let extended =
            "git config core.repositoryformatversion 1; git config extensions.partialClone origin";
        for (script, why) in [
            ("echo junk > .git/index", "index"),
            (": > .git/index", "index"),
            (
                "git update-index --split-index; rm .git/sharedindex.*",
                "index",
            ),
            (
                "git sparse-checkout set --sparse-index src; echo junk > .git/index",
                "index",
            ),
            ("echo '[' >> .git/config", "config"),
            ("git config core.repositoryformatversion 2", "version 2"),
            (
                &format!("{extended}; git config extensions.future x"),
                "`future`",
            ),
            (
                &format!("{extended}; git config extensions.objectFormat x"),
                "format",
            ),
            (&format!("{extended}; rm .git/HEAD"), "repository"),
            ("echo junk > .git/HEAD", "refs"),
            ("rm .git/HEAD", "repository"),
            ("rm -r .git/objects", "repository"),
            ("rm -rf .git; echo 'gitdir: ../gone' > .git", "repository"),
            ("lose HEAD", "history"),
            ("lose HEAD^{tree}", "not in this clone"),
        ] {
            let project = Project::new("");
            project.sh(&format!("{LOSE_OBJECT}; {script}"));
            assert!(!project.succeeds("git status"), "{script}");
            let outcome = project.open().and_then(|repo| repo.check_readable());
            let error = outcome.expect_err(script).to_string();
            assert!(error.contains(why), "{script}: {error}");
        }
    });
}

#[test]
fn no_answer_is_empty_for_want_of_the_index() {
    isolated(&[], || {
        let project = Project::new("");
        project.sh("echo junk > .git/index");
        let repo = project.repo();
        assert!(repo.tracks(&path("top")).is_err());
        assert!(repo.tracked_beneath(&path("src")).is_err());
        assert!(repo.staged_file(&path("top")).is_err());
        assert!(
            repo.status(
                PathFilter::All,
                FileState::UNCOMMITTED,
                UntrackedDirs::Entered
            )
            .is_err()
        );
    });
}

#[test]
fn a_missing_tree_is_not_an_absent_path() {
    isolated(&[], || {
        let project = Project::new("");
        project.sh(&format!("{LOSE_OBJECT}; lose HEAD:src"));
        let repo = project.repo();
        assert!(repo.merged().unwrap().contains(&path("src/a")).is_err());
        assert!(
            repo.revision("HEAD")
                .unwrap()
                .bytes("src/a".as_ref())
                .is_err()
        );
        assert!(repo.head().unwrap().unwrap().file(&path("src/a")).is_err());
        assert!(repo.visit_history_paths(9, |_| ()).is_err());
    });
}

#[test]
fn a_vacant_git_folder_is_passed_over() {
    isolated(&[], || {
        let project = Project::new("");
        project.sh("mkdir src/.git");
        let repo = Repo::require(&project.0.child("src")).unwrap();
        assert_eq!(*repo.root(), project.0);
        let elsewhere = RealPath::resolve(&std::env::temp_dir());
        assert!(Repo::discover(&elsewhere).unwrap().is_none());
    });
}
