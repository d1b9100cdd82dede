//! `safe.directory`. Only root can give a repository away, so for anyone else these tests end early.

use interlock_host::git::{FileState, GitError, PathFilter};

use crate::scratch::{Project, isolated, status};

/// Whether another user's repository is read after this script, which git has to agree with.
#[track_caller]
fn check(script: &str, expected: bool) {
    let project = Project::new("");
    project.sh(&format!("echo x >> top; cp ~/.gitconfig ~/saved; {script}"));
    if !project.succeeds("chown -R 54321 .") {
        return;
    }
    assert_eq!(project.succeeds("git status"), expected, "{script}");
    match project.open() {
        Ok(repo) if expected => {
            assert_eq!(status(&repo, PathFilter::All, FileState::Unstaged), ["top"])
        }
        Err(GitError::ForeignOwner(_)) if !expected => {}
        other => panic!("{script}: {:?}", other.err()),
    }
    project.sh("mv ~/saved ~/.gitconfig");
}

fn listing(values: &str) -> String {
    format!("for value in {values}; do git config --global --add safe.directory \"$value\"; done")
}

#[test]
fn the_users_config_counts_and_the_repositorys_does_not() {
    isolated(&[], || {
        for (values, expected) in [
            ("$HOME/p", true),
            ("'~/p'", true),
            ("'*'", true),
            ("\"$HOME/*\"", true),
            ("'~/*'", true),
            ("'' '*'", true),
            ("'*' ''", false),
            ("$HOME", false),
            ("'~/p/*'", false),
            ("'~/p*'", false),
            ("p", false),
        ] {
            check(&listing(values), expected);
        }
        check("true", false);
        check("git config safe.directory '*'", false);
        check(
            "git config -f ~/more safe.directory '~/p'; git config --global include.path more",
            true,
        );
    });
}

#[test]
fn numbered_variables_count() {
    let variables = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "safe.Directory"),
        ("GIT_CONFIG_VALUE_0", "$HOME/p"),
    ];
    isolated(&variables, || check("true", true));
}

#[test]
fn the_parameters_of_a_calling_git_come_last() {
    isolated(
        &[(
            "GIT_CONFIG_PARAMETERS",
            "'safe.directory'='' 'safe.directory'='~/q'",
        )],
        || {
            check(&listing("'*'"), false);
        },
    );
}

#[test]
fn a_named_global_file_takes_the_place_of_the_usual_one() {
    isolated(&[("GIT_CONFIG_GLOBAL", "$HOME/named")], || {
        std::fs::copy(home().join(".gitconfig"), home().join("named")).unwrap();
        check("git config -f ~/.gitconfig safe.directory '*'", false);
        check(&listing("'*'"), true);
    });
}

fn home() -> std::path::PathBuf {
    std::env::home_dir().unwrap()
}
