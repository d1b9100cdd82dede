//! Each state of the files, and the layers that it gives.

use std::fs;
use std::path::Path;

use jiff::SignedDuration;

use super::*;
use crate::files::StateError;
use crate::home::Home;
use crate::paths::RealPath;
use crate::pauses::{self, Pause};
use crate::places::Location;
use crate::policy_file::{self, Disk};
use crate::settings::{Flags, Settings};
use crate::trust::{Tightenings, TrustStore};

const HOOK: ProjectPolicies = ProjectPolicies::Trusted(Tightenings::LookOnly);
const RUN: ProjectPolicies = ProjectPolicies::Nearest;
const USERS: &str = ".interlock/policy.json";
const PROJECTS: &str = "app/.interlock/policy.json";

struct Machine {
    home: Home,
    project: RealPath,
    _dir: tempfile::TempDir,
}

/// A policy with this id, which denies writes to one tree by a rule with the tree's name.
fn keeping(id: &str, tree: &str) -> String {
    serde_json::json!({
        "protocol": "interlock.spec.v2", "policy_id": id, "extends": ["builtin:allow-rest"], "actors": ["agent"],
        "resources": [{"id": "kept", "kind": "tree", "uri": format!("repo://{tree}/**")}],
        "rules": [{"id": tree, "effect": "deny", "actor": "agent", "operations": ["modify"], "resource": "kept"}],
    })
    .to_string()
}

impl Machine {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let user = RealPath::resolve(dir.path());
        fs::create_dir_all(user.join("app/.git")).unwrap();
        Self {
            home: Home::at(&user).unwrap(),
            project: user.child("app"),
            _dir: dir,
        }
    }

    fn write(&self, name: &str, text: &str) -> &Self {
        crate::files::write(&self.home.user.join(name), text).unwrap();
        self
    }

    fn trust(&self, text: &str) {
        self.write(PROJECTS, text);
        let loaded = policy_file::parse(&Disk, Path::new("policy.json"), text).unwrap();
        let store = TrustStore::open(&self.home).unwrap();
        store.save(&self.project, loaded, text).unwrap();
    }

    fn location(&self) -> Location {
        Location::new(&self.home, self.project.clone(), &[])
    }

    fn load(&self, projects: &ProjectPolicies) -> Result<InForce, InForceError> {
        in_force(
            &Settings::load(self.home.clone(), Flags::default())?,
            &self.location(),
            projects,
        )
    }

    /// The layers' ids and the unsettled states, or the error.
    #[track_caller]
    fn check(&self, projects: &ProjectPolicies, expected: &str) {
        match self.load(projects) {
            Ok(found) => {
                let ids = found.layers().iter().map(|layer| layer.policy.id());
                let states = found.unsettled.iter().map(|status| status.state.name());
                assert_eq!(ids.chain(states).collect::<Vec<_>>().join(" "), expected);
            }
            Err(error) => {
                let cause = expected
                    .strip_prefix("error: ")
                    .unwrap_or_else(|| panic!("{error}"));
                assert!(error.to_string().contains(cause), "{error}");
            }
        }
    }
}

#[test]
fn the_users_policy_is_the_pinned_file_or_their_own_or_the_pack() {
    let machine = Machine::new();
    machine.check(
        &HOOK,
        interlock_ir::packs::CODING_AGENT.compile().policy.id(),
    );
    machine
        .write(USERS, &keeping("own", "gen"))
        .check(&HOOK, "own");
    machine.write(
        ".interlock/settings.json",
        r#"{"version":1,"policy":"~/team.json"}"#,
    );
    machine.check(&HOOK, "error: team.json");
    machine
        .write("team.json", &keeping("team", "gen"))
        .check(&HOOK, "team");
    machine
        .write(".interlock/settings.json", "{")
        .check(&HOOK, "error: settings.json is damaged");
}

#[cfg(unix)]
#[test]
fn a_link_to_nothing_is_never_taken_for_a_missing_file() {
    for name in [
        USERS,
        ".interlock/settings.json",
        ".interlock/trusted.json",
        PROJECTS,
    ] {
        let machine = Machine::new();
        let link = machine.home.user.join(name);
        fs::create_dir_all(link.with_file_name("")).unwrap();
        std::os::unix::fs::symlink("gone", link).unwrap();
        machine.check(&RUN, &format!("error: {name}"));
    }
}

#[test]
fn the_hook_goes_by_trust_and_a_run_by_the_file() {
    let machine = Machine::new();
    machine.write(USERS, &keeping("own", "gen"));
    let both = |hook, run| {
        machine.check(&HOOK, hook);
        machine.check(&RUN, run);
    };
    both("own", "own");
    machine.write("app/.interlock/policy.yaml", &keeping("first", "gen"));
    both("own UNCOMPILED", "error: run `interlock compile`");
    fs::remove_file(machine.project.join(".interlock/policy.yaml")).unwrap();
    machine.write(PROJECTS, &keeping("first", "gen"));
    both("own UNTRUSTED", "own first");
    machine.trust(&keeping("first", "gen"));
    both("own first", "own first");
    machine.write(PROJECTS, &keeping("looser", "other"));
    both("own first looser CHANGED", "own looser first CHANGED");
    machine.write(PROJECTS, "{");
    both("own first CHANGED", "error: policy.json:1:1");
    fs::remove_file(machine.home.user.join(PROJECTS)).unwrap();
    both("own first MISSING", "own first MISSING");
}

#[test]
fn a_policy_crate_that_was_never_compiled_is_not_taken_for_no_policy() {
    let machine = Machine::new();
    machine.write(USERS, &keeping("own", "gen"));
    machine.write("app/policy/Cargo.toml", "[package.metadata.interlock]");
    machine.check(&HOOK, "own UNCOMPILED");
    machine.check(&RUN, "error: run `interlock compile`");
}

#[test]
fn a_pause_takes_a_rule_from_one_layer_and_leaves_the_whole_policy_beside_it() {
    let machine = Machine::new();
    machine
        .write(USERS, &keeping("own", "gen"))
        .trust(&keeping("project", "gen"));
    let pause = Pause::starting_now("gen", None, SignedDuration::from_mins(1));
    pauses::replace(&machine.home, "gen", &[pause], || Ok::<_, StateError>(())).unwrap();
    let found = machine.load(&HOOK).unwrap();
    let has_rule =
        |policy: &interlock_ir::Policy| policy.rules().iter().any(|rule| rule.id == "gen");
    let rules: Vec<_> = found
        .layers()
        .iter()
        .map(|layer| [has_rule(&layer.policy), has_rule(&layer.unpaused)])
        .collect();
    assert_eq!(rules, [[false, true], [true, true]]);
}

#[test]
fn an_actor_is_never_left_without_a_layer() {
    let machine = Machine::new();
    let ids = |actor| {
        let found = machine.load(&RUN).unwrap();
        found
            .layers_for(actor)
            .map(|layer| layer.policy.id().to_owned())
            .collect::<Vec<_>>()
    };
    machine.write(USERS, &keeping("own", "gen"));
    assert_eq!(ids("ci"), ["own"]);
    machine.write(PROJECTS, &keeping("project", "gen"));
    assert_eq!(ids("ci"), ["project"]);
    assert_eq!(ids("agent"), ["own", "project"]);
}

#[test]
fn a_server_follows_its_files_and_keeps_the_last_good_ones() {
    let machine = Machine::new();
    machine.write(USERS, &keeping("own", "gen"));
    let live = LiveInForce::following(
        machine.home.clone(),
        Flags::default(),
        machine.location(),
        RUN,
    )
    .unwrap();
    let ids = || {
        live.current()
            .layers()
            .iter()
            .map(|layer| layer.policy.id().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(ids(), ["own"]);
    machine.write(PROJECTS, &keeping("new", "gen"));
    assert_eq!(ids(), ["own", "new"]);
    machine.write(USERS, "{");
    assert_eq!(ids(), ["own", "new"]);
    assert!(live.error().is_some());
    machine.write(USERS, &keeping("mended", "gen"));
    assert_eq!(ids(), ["mended", "new"]);
    assert_eq!((live.error(), live.reloads()), (None, 2));
}
