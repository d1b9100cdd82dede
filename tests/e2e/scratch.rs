//! A scratch home folder with a git project in it, and builders for the documents that tests feed in.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::{Value, json};

pub const INTERLOCK: &str = env!("CARGO_BIN_EXE_interlock");
pub const HOOK_PROGRAM: &str = env!("CARGO_BIN_EXE_interlock-hook");

pub struct Scratch {
    pub home: PathBuf,
    pub project: PathBuf,
    _folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Done {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, project) = (root.join("dev"), root.join("dev/project"));
        fs::create_dir_all(&project).unwrap();
        let scratch = Self {
            home,
            project,
            _folder: folder,
        };
        scratch.write(
            "../.gitconfig",
            "[user]\nname = Dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        scratch.sh("git init -q").ok();
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        interlock_host::project::normalize(&self.project.join(name))
    }

    pub fn write(&self, name: &str, content: impl ToString) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let real_home = env::home_dir().unwrap_or_default();
        let or_in_home =
            |name, folder| env::var_os(name).unwrap_or_else(|| real_home.join(folder).into());
        let folders = env::split_paths(&env::var_os("PATH").unwrap()).collect::<Vec<_>>();
        let path: OsString = env::join_paths(
            [Path::new(INTERLOCK).with_file_name("")]
                .into_iter()
                .chain(folders),
        )
        .unwrap();
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(&self.project)
            .env("HOME", &self.home)
            .env("USER", "dev")
            .env("PATH", path);
        command
            .env("CARGO_HOME", or_in_home("CARGO_HOME", ".cargo"))
            .env("RUSTUP_HOME", or_in_home("RUSTUP_HOME", ".rustup"));
        command.env(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("policies"),
        );
        command.envs(env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SSL_")));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Runs `interlock` with these arguments, which are split at spaces.
    pub fn run(&self, arguments: &str) -> Done {
        self.feed(arguments, "")
    }

    pub fn feed(&self, arguments: &str, input: impl ToString) -> Done {
        finish(
            self.command(INTERLOCK).args(arguments.split_whitespace()),
            input.to_string(),
        )
    }

    pub fn sh(&self, script: &str) -> Done {
        finish(self.command("sh").args(["-c", script]), String::new())
    }

    pub fn commit(&self) {
        self.sh("git add -A && git commit -qm change").ok();
    }
}

pub fn finish(command: &mut Command, input: String) -> Done {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // The program may exit without reading.
    let feeder = std::thread::spawn(move || _ = stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    feeder.join().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Done {
        code: output.status.code().unwrap_or(-1),
        out: text(&output.stdout),
        err: text(&output.stderr),
    }
}

impl Done {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "`{text}` is not in:\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(
            !self.out.contains(text) && !self.err.contains(text),
            "`{text}` is in:\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.out, self.err))
    }
}

/// A rule from `"EFFECT VERB,VERB KIND URI"`, with `more` keys. [`spec`] declares its resource.
pub fn rule(id: &str, text: &str, more: Value) -> Value {
    let [effect, verbs, kind, uri] = text.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        panic!("{text}")
    };
    let operations: Vec<_> = verbs.split(',').collect();
    let resource = json!({"id": id, "kind": kind, "uri": uri});
    merged(
        json!({"id": id, "effect": effect, "actor": "agent", "operations": operations, "resource": resource}),
        more,
    )
}

pub fn plain(id: &str, text: &str) -> Value {
    rule(id, text, json!({}))
}

pub fn spec(mut rules: Vec<Value>, more: Value) -> Value {
    let mut actors = vec![json!("agent")];
    let mut resources = Vec::new();
    for rule in &mut rules {
        let id = rule["resource"]["id"].clone();
        resources.push(std::mem::replace(&mut rule["resource"], id));
        if !actors.contains(&rule["actor"]) {
            actors.push(rule["actor"].clone());
        }
    }
    merged(
        json!({"protocol": "interlock.spec.v2", "policy_id": "test", "actors": actors, "resources": resources, "rules": rules}),
        more,
    )
}

/// A policy that restricts what it names and allows the rest.
pub fn restricting(rules: Vec<Value>) -> Value {
    spec(rules, json!({"extends": ["builtin:allow-rest"]}))
}

pub fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    base
}

pub fn request(operation: &str, uri: &str) -> Value {
    json!({"protocol": "interlock.effect.v1", "actor": "agent", "operation": operation, "resource": {"kind": "file", "uri": uri}})
}
