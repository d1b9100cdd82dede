//! A scratch project whose calls go through the store.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use interlock_host::home::Home;
use interlock_host::paths::{RealPath, RepoPath};
use interlock_store::checkpoints::{
    CallInfo, Checkpoint, Checkpoints, ContentId, Limits, Omission, Scope, Step,
};

/// Longer than the tick within which the store reads a file again whatever its stamp says.
const TICK: Duration = Duration::from_millis(120);

pub(crate) struct Project {
    pub(crate) home: Home,
    pub(crate) root: RealPath,
    pub(crate) store: Checkpoints,
    pub(crate) time: Duration,
    _dir: tempfile::TempDir,
}

/// Each path outside `.git`, with its mode and its bytes or target.
pub(crate) type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

impl Project {
    /// A repository with one commit.
    pub(crate) fn new() -> Self {
        Self::within(Limits::default())
    }

    pub(crate) fn within(limits: Limits) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let user = RealPath::resolve(dir.path());
        let home = Home::at(&user).unwrap();
        let config = "[user]\nname = Dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n";
        std::fs::write(user.join(".gitconfig"), config).unwrap();
        std::fs::create_dir(user.join("app")).unwrap();
        let store = Checkpoints::open(&home, limits).unwrap();
        let project = Self {
            root: user.child("app"),
            home,
            store,
            time: Duration::from_secs(60),
            _dir: dir,
        };
        project.sh("git init -q; mkdir src; echo a > src/a.txt; echo b > b.txt; printf '.env\\ndata/\\nbuild/\\n' > .gitignore
            git add -A; git commit -qm one");
        project
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        let mut command = Command::new("bash");
        command
            .args(["-ec", script])
            .current_dir(&self.home.user)
            .env_clear();
        if self.root.exists() {
            command.current_dir(&self.root);
        }
        command
            .env("HOME", &*self.home.user)
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Lets the files' stamps become ones that the store relies on.
    pub(crate) fn age(&self) {
        std::thread::sleep(TICK);
    }

    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + self.time
    }

    pub(crate) fn begin(&self, name: &str, scope: &Scope) -> Checkpoint {
        let call = CallInfo {
            key: ContentId::of(name.as_bytes()),
            agent: "agent".into(),
            program: name.into(),
            cwd: self.root.to_path_buf(),
            asked: Vec::new(),
        };
        self.store
            .begin(
                &[(self.root.clone(), scope.clone())].into(),
                &call,
                self.deadline(),
            )
            .unwrap()
    }

    pub(crate) fn finish(&self, name: &str) -> Step {
        let finished = self
            .store
            .finish(ContentId::of(name.as_bytes()), self.deadline());
        finished.unwrap().remove(0).step
    }

    /// Runs a script as a call that may change anything.
    #[track_caller]
    pub(crate) fn call(&self, script: &str) -> Step {
        let checkpoint = self.begin(script, &Scope::Tree);
        assert!(checkpoint.git_errors.is_empty(), "{checkpoint:?}");
        self.sh(script);
        self.finish(script)
    }

    /// Restores a step, and gives the step that undoes that, with what was left out.
    pub(crate) fn try_restore(&self, step: &Step, paths: &[&str]) -> (Option<Step>, Vec<Omission>) {
        let paths: Vec<_> = paths
            .iter()
            .map(|path| RepoPath::new(path).unwrap())
            .collect();
        let plan = self.store.plan_restore(step, &paths).unwrap();
        let restored = self
            .store
            .restore(&plan, &self.root, self.deadline())
            .unwrap();
        let undo = self
            .steps()
            .into_iter()
            .find(|step| Some(&step.id) == restored.undo.as_ref());
        (undo, [plan.omissions, restored.omissions].concat())
    }

    #[track_caller]
    pub(crate) fn restore(&self, step: &Step) -> Option<Step> {
        let (undo, omissions) = self.try_restore(step, &[]);
        assert!(omissions.is_empty(), "{omissions:?}");
        undo
    }

    pub(crate) fn steps(&self) -> Vec<Step> {
        self.store.timeline().unwrap().steps
    }

    pub(crate) fn tree(&self) -> Tree {
        let mut tree = Tree::new();
        read_into(&self.root, &mut tree);
        tree.retain(|path, _| !path.iter().any(|name| name == ".git"));
        tree
    }

    /// The store's files, with their bytes.
    pub(crate) fn stored(&self) -> Tree {
        let mut tree = Tree::new();
        read_into(&self.home.checkpoints(), &mut tree);
        tree
    }

    /// Sets up, makes a call that must change the tree, restores it, and requires all to be as it was.
    #[track_caller]
    pub(crate) fn comes_back(&self, setup: &str, script: &str) {
        self.sh(setup);
        let before = self.tree();
        let step = self.call(script);
        assert!(!holds(&self.tree(), &before), "`{script}` loses nothing");
        self.restore(&step);
        let after = self.tree();
        assert!(holds(&after, &before), "`{script}`:\n{before:?}\n{after:?}");
    }
}

pub(crate) fn holds(tree: &Tree, part: &Tree) -> bool {
    part.iter()
        .all(|(path, content)| tree.get(path) == Some(content))
}

fn read_into(path: &Path, tree: &mut Tree) {
    let Ok(found) = path.symlink_metadata() else {
        return;
    };
    let mut bytes = Vec::new();
    if found.is_dir() {
        for entry in path.read_dir().unwrap() {
            read_into(&entry.unwrap().path(), tree);
        }
    } else if found.is_symlink() {
        bytes = path
            .read_link()
            .unwrap()
            .into_os_string()
            .into_encoded_bytes();
    } else if found.is_file() {
        bytes = std::fs::read(path).unwrap();
    }
    tree.insert(path.into(), (found.permissions().mode(), bytes));
}

/// The paths that a step changed, removed or made.
pub(crate) fn paths(step: &Step) -> Vec<String> {
    step.files.keys().map(ToString::to_string).collect()
}
