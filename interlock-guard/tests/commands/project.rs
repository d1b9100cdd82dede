//! A scratch home folder with a git project in it, in which calls are assessed as the hook would.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use interlock_agents::{Agent, Call};
use interlock_guard::{Assessment, Guard, Session, Site};
use interlock_host::home::Home;
use interlock_host::in_force::{ProjectPolicies, in_force};
use interlock_host::paths::{RealPath, normalize};
use interlock_host::places::Location;
use interlock_host::policy_file;
use interlock_host::settings::{Flags, Settings};
use interlock_host::trust::{Tightenings, TrustStore};
use serde_json::{Value, json};

/// Names the scratch home folder, in the process that runs a test's body.
const SCRATCH_HOME: &str = "INTERLOCK_TEST_HOME";
const GIT_CONFIG: &str =
    "[user]\nname = Dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n";

pub(crate) struct Project {
    pub home: Home,
    root: RealPath,
}

/// Runs a test's body in a new project.
///
/// libgit2 finds the user's configuration through the environment, which a test cannot change
/// safely. So the test starts itself once more, alone, with a scratch home and little else.
pub(crate) fn in_project<F: FnOnce(&Project)>(body: F) {
    if let Some(home) = env::var_os(SCRATCH_HOME) {
        return body(&Project::create(Path::new(&home)));
    }
    let closure = std::any::type_name::<F>();
    let (_crate, test) = closure
        .trim_end_matches("::{{closure}}")
        .split_once("::")
        .unwrap();
    let dir = tempfile::tempdir().unwrap();
    let home = dir.path().canonicalize().unwrap().join("dev");
    let is_kept = |name: &str| {
        ["PATH", "CI", "INTERLOCK_SEED", "INTERLOCK_FUZZ_SECONDS"].contains(&name)
            || name.starts_with("INSTA_")
    };
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", test, "--include-ignored"])
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| is_kept(&name.to_string_lossy())))
        .env(
            "INSTA_WORKSPACE_ROOT",
            Path::new(env!("CARGO_MANIFEST_DIR")).join(".."),
        )
        .env("HOME", &home)
        .env(SCRATCH_HOME, &home)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && report.contains(" 1 passed"),
        "{report}"
    );
}

impl Project {
    fn create(home: &Path) -> Self {
        fs::create_dir_all(home.join("project")).unwrap();
        let project = Self {
            home: Home::at(home).unwrap(),
            root: RealPath::resolve(&home.join("project")),
        };
        project.write("../.gitconfig", GIT_CONFIG);
        project.set_up("git init -q");
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        normalize(&self.root.join(name))
    }

    /// Writes the same text to each of these files.
    pub(crate) fn write(&self, names: &str, text: &str) {
        for name in names.split_whitespace() {
            let path = self.path(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    /// Runs a script that builds a scene.
    pub(crate) fn set_up(&self, script: &str) {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(&self.root)
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
    }

    pub(crate) fn commit(&self) {
        self.set_up("git add -A; git commit -qm change");
    }

    /// Gives the project a trusted policy that allows all but these rules.
    ///
    /// Each is `ID EFFECT OPERATION,… KIND URI`. One that allows does so only for files not yet merged,
    /// and one that asks does so once a person agrees.
    pub(crate) fn restrict(&self, lines: &[&str]) {
        let mut resources = Vec::new();
        let mut rules = Vec::new();
        for line in lines {
            let [id, effect, operations, kind, uri] = line.splitn(5, ' ').collect::<Vec<_>>()[..]
            else {
                panic!("{line}");
            };
            let operations: Vec<_> = operations.split(',').collect();
            let mut rule = json!({"id": id, "effect": effect, "actor": "agent", "operations": operations, "resource": id});
            if effect == "allow" {
                rule["requires"] = json!([{"kind": "not_merged"}]);
            }
            if effect == "ask" {
                rule["effect"] = json!("allow");
                rule["requires"] = json!([{"kind": "human_approval", "approval": id}]);
            }
            rules.push(rule);
            resources.push(json!({"id": id, "kind": kind, "uri": uri}));
        }
        let spec = json!({
            "protocol": "interlock.spec.v2", "policy_id": "test", "extends": ["builtin:allow-rest"],
            "actors": ["agent"], "resources": resources, "rules": rules,
        });
        let text = spec.to_string();
        self.write(".interlock/policy.json", &text);
        let loaded = policy_file::load(&self.path(".interlock/policy.json")).unwrap();
        let store = TrustStore::open(&self.home).unwrap();
        store.save(&self.root, loaded, &text).unwrap();
    }

    /// Assesses a call that is written as in the case files.
    pub(crate) fn assess(&self, dir: &str, call: &str) -> Assessment {
        self.assess_as(Agent::ClaudeCode, dir, call)
    }

    pub(crate) fn assess_as(&self, agent: Agent, dir: &str, call: &str) -> Assessment {
        let call = call.replace("<home>", &self.home.user.to_string_lossy());
        let (tool, input) = match call.strip_prefix('@').and_then(|call| call.split_once(' ')) {
            Some((tool, text)) if text.starts_with('{') => {
                (tool, serde_json::from_str(text).unwrap())
            }
            Some((tool, path)) => (tool, json!({"file_path": path})),
            None => match call.strip_prefix("PS> ") {
                Some(script) => ("PowerShell", json!({"command": script})),
                None => ("Bash", json!({"command": call})),
            },
        };
        self.assess_call(agent, dir, tool, input)
    }

    pub(crate) fn assess_tool(&self, dir: &str, tool: &str, input: Value) -> Assessment {
        self.assess_call(Agent::ClaudeCode, dir, tool, input)
    }

    fn assess_call(&self, agent: Agent, dir: &str, tool: &str, input: Value) -> Assessment {
        let cwd = RealPath::resolve(&self.path(dir));
        let call = Call::new(agent, tool, input, &cwd);
        let settings = Settings::load(self.home.clone(), Flags::default()).unwrap();
        let location = Location::new(&self.home, cwd, &[]);
        let projects = ProjectPolicies::Trusted(Tightenings::LookOnly);
        let in_force = in_force(&settings, &location, &projects).unwrap();
        let site = Site::new(&self.home, location);
        Guard::new(&site, &in_force)
            .assess(&call, &Session::first_call())
            .unwrap()
    }
}

/// An assessment as the case files label it.
pub(crate) fn label(assessment: &Assessment) -> String {
    let verdict = assessment.verdict.name();
    match &assessment.violation {
        Some(violation) => format!(
            "{verdict}({})",
            violation.rule.as_deref().unwrap_or("no-rule")
        ),
        None => verdict.into(),
    }
}
