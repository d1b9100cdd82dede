//! A scratch project, in a process that has a scratch home folder and a clean environment.

use std::env;
use std::fs;
use std::path::Path;
use std::process::Command;

use interlock_host::git::{FileState, GitError, PathFilter, Repo, UntrackedDirs};
use interlock_host::paths::{PathKind, RealPath, RepoPath};

const MARKER: &str = "INTERLOCK_TEST_IS_ISOLATED";

/// Runs the calling test again in a process of its own, since libgit2 reads the environment's git config.
///
/// `$HOME` in the values of `variables` stands for that process's home folder.
pub(crate) fn isolated(variables: &[(&str, &str)], test: impl FnOnce()) {
    if env::var_os(MARKER).is_some() {
        return test();
    }
    let dir = tempfile::tempdir().unwrap();
    let home = dir.path().canonicalize().unwrap();
    let config = "[user]\nname = Dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n";
    fs::write(home.join(".gitconfig"), config).unwrap();
    fs::create_dir(home.join("tmp")).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap()])
        .env_clear()
        .env(MARKER, "1")
        .env("HOME", &home)
        .env("TMPDIR", home.join("tmp"))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("PATH", env::var_os("PATH").unwrap());
    for (name, value) in variables {
        command.env(name, value.replace("$HOME", home.to_str().unwrap()));
    }
    let output = command.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && report.contains("1 passed"),
        "{report}"
    );
}

/// The folder `~/p`, made afresh.
pub(crate) struct Project(pub RealPath);

impl Project {
    /// A repository with one commit, made with these flags to `git init`.
    pub(crate) fn new(init_flags: &str) -> Self {
        let root = RealPath::resolve(&env::home_dir().unwrap().join("p"));
        for dir in [root.to_path_buf(), root.with_file_name("other")] {
            if dir.exists() {
                fs::remove_dir_all(dir).unwrap();
            }
        }
        fs::create_dir(&root).unwrap();
        let project = Self(root);
        project.sh(&format!(
            "git init -q {init_flags}; mkdir -p src/deep docs/deep
            for file in top src/a src/b src/deep/c src.txt docs/d docs/deep/e; do echo $file > $file; done
            printf '*.log\\nbuild/\\n' > .gitignore; git add -A; git commit -qm first"
        ));
        project
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> Vec<u8> {
        let output = self.shell(script).output().unwrap();
        assert!(
            output.status.success(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    pub(crate) fn succeeds(&self, script: &str) -> bool {
        self.shell(script).output().unwrap().status.success()
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.0);
        // Otherwise `git status` would repair the index that a test is about to read.
        command.env("GIT_OPTIONAL_LOCKS", "0");
        command
    }

    pub(crate) fn lines(&self, script: &str) -> Vec<String> {
        String::from_utf8(self.sh(script))
            .unwrap()
            .lines()
            .map(String::from)
            .collect()
    }

    pub(crate) fn open(&self) -> Result<Repo, GitError> {
        Repo::require(&self.0)
    }

    #[track_caller]
    pub(crate) fn repo(&self) -> Repo {
        self.open().unwrap()
    }
}

pub(crate) fn path(relative: impl AsRef<Path>) -> RepoPath {
    RepoPath::new(relative).unwrap()
}

pub(crate) fn tracked(repo: &Repo, dir: &str) -> Vec<String> {
    let files = repo.tracked_beneath(&path(dir)).unwrap();
    files.iter().map(RepoPath::to_slashed).collect()
}

/// As git prints them, with a `/` after each folder.
pub(crate) fn status(repo: &Repo, filter: PathFilter<'_>, state: FileState) -> Vec<String> {
    let mut names = Vec::new();
    for entry in repo
        .status(filter, &[state], UntrackedDirs::Entered)
        .unwrap()
    {
        let end = if entry.kind == PathKind::Dir { "/" } else { "" };
        names.push(entry.path.to_slashed() + end);
    }
    names
}
