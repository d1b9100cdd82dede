//! The organisation's layer. Each command runs in a namespace whose `/etc` also has the scratch `interlock` folder.
#![cfg(target_os = "linux")]

use serde_json::json;

use super::signed::{release, with_keys};
use crate::scratch::{Done, Scratch, finish, plain, restricting};
use crate::support::generating::generating;
use crate::support::hooking::{POLICY, USER_POLICY, bash, guarded, keeping};

pub(super) const SETTINGS: &str = "../../etc/interlock/settings.json";
const CEILING: &str = "../../etc/interlock/policy.json";

pub(super) fn governed(scratch: &Scratch, script: &str) -> Done {
    let mount = "chmod go-w ~/../etc/interlock; mount -t overlay overlay -o lowerdir=$(realpath ~/../etc):/etc /etc";
    let mut command = scratch.command("unshare");
    command.args(["-rm", "sh", "-ec", &format!("{mount}; {script}")]);
    finish(&mut command, String::new())
}

fn hook(scratch: &Scratch, flags: &str, command: &str) -> Done {
    scratch.write("../payload", bash(command));
    governed(
        scratch,
        &format!("interlock-hook --agent claude-code {flags} < ../payload"),
    )
    .answered()
}

#[test]
fn no_policy_pause_or_flag_of_the_users_lifts_it_in_the_hook() {
    let scratch = guarded();
    scratch
        .write(CEILING, keeping(&["infra"]))
        .write(USER_POLICY, keeping(&["infra", "mine"]));
    governed(&scratch, "interlock pause infra")
        .ok()
        .says("your own policy")
        .lacks("organisation");
    for flags in [
        "",
        "--no-overlay",
        "--policy builtin:allow-rest",
        "--monitor",
        "--no-receipts",
    ] {
        hook(&scratch, flags, "touch infra/a")
            .says(r#""deny""#)
            .says("organisation")
            .lacks("interlock pause");
        hook(&scratch, flags, "touch src/a").lacks("deny");
    }
    hook(&scratch, "--monitor", "touch mine/a").lacks("deny");
    scratch.write(USER_POLICY, keeping(&[]));
    governed(&scratch, "interlock pause infra")
        .exits(1)
        .complains("the organisation's rule");
    governed(&scratch, "interlock doctor").says("organisation policy");
}

#[test]
fn calls_are_denied_unless_it_loads_from_files_that_only_root_can_change() {
    let extending = json!({"protocol": "interlock.spec.v2", "policy_id": "o", "extends": ["base.json"], "actors": ["agent"], "resources": [], "rules": []});
    for (damage, why) in [
        ("echo '{' > policy.json", "policy.json"),
        ("ln -sf gone policy.json", "policy.json"),
        ("chmod o+w policy.json", "writable by nobody else"),
        ("chmod g+w base.json", "writable by nobody else"),
        (
            "echo '{\"version\":1,\"signer\":[]}' > settings.json",
            "unknown field",
        ),
        (
            "echo '{\"version\":1,\"signers\":[\"x\"]}' > settings.json",
            "no SSH public key",
        ),
    ] {
        let scratch = guarded();
        scratch
            .write(CEILING, &extending)
            .write("../../etc/interlock/base.json", keeping(&[]));
        scratch.write(POLICY, keeping(&[]));
        hook(&scratch, "", "ls").lacks("deny");
        scratch
            .sh(&format!("cd ../../etc/interlock && {damage}"))
            .ok();
        for flags in ["", "--monitor"] {
            hook(&scratch, flags, "ls")
                .says(r#""deny""#)
                .says("administrator")
                .says(why);
        }
        governed(&scratch, "interlock run -- true")
            .exits(3)
            .complains(why);
        governed(&scratch, "interlock doctor")
            .exits(2)
            .says("every call is denied");
    }
}

#[test]
fn no_flag_and_no_project_lifts_it_in_the_sandbox() {
    let scratch = guarded();
    let rules = vec![
        plain("infra", "deny modify tree repo://web/gen/**"),
        plain("keys", "deny read file repo://.env"),
        plain("deploy", "deny execute command deployer"),
    ];
    let mut project = generating("tree", "web/gen/**", vec![]);
    project["actors"] = json!(["agent", "bot"]);
    scratch
        .write(CEILING, restricting(rules))
        .write(POLICY, project)
        .write(".env", "DB_PASSWORD=real");
    scratch.write("codegen.sh", "mkdir -p web/gen; touch web/gen/a");
    scratch.write(
        SETTINGS,
        json!({"version": 1, "lend": {"MY_TOKEN": ["api.example"]}}),
    );
    scratch.write("../open.json", keeping(&[]));
    governed(&scratch, "interlock run --policy ../open.json -- sh -c 'touch src/a; mkdir -p web/gen; ! touch web/gen/a && ! grep real .env'").ok();
    for (flags, why) in [
        ("--pass-through .env", "rule `keys`"),
        ("--actor bot", "has no actor `bot`"),
        ("--tier mounts", "would not hold"),
        ("--pass-env MY_TOKEN", "says which hosts"),
    ] {
        governed(
            &scratch,
            &format!("MY_TOKEN=abcdefgh interlock run {flags} -- true"),
        )
        .exits(1)
        .complains(why);
    }
    governed(
        &scratch,
        "MY_TOKEN=abcdefgh interlock run --plan --lend MY_TOKEN=other.example",
    )
    .says("MY_TOKEN, to api.example")
    .lacks("other.example");
    governed(&scratch, "interlock generate")
        .exits(1)
        .complains("the organisation's rule `infra`");
    assert!(!scratch.has("web/gen/a"));
}

#[test]
fn its_signers_count_for_every_user() {
    let scratch = with_keys();
    release(&scratch, "team", &["a"]);
    scratch.write(
        SETTINGS,
        json!({"version": 1, "signers": [scratch.read("../team.pub")]}),
    );
    hook(&scratch, "", "touch a/x").says("Rule `a`");
    governed(&scratch, "interlock trust remove --signer ../team.pub").exits(1);
    governed(&scratch, "interlock trust remove")
        .ok()
        .says("still apply");
}

#[test]
fn a_user_who_set_nothing_up_is_recorded_and_told_of_it() {
    let scratch = Scratch::new();
    scratch
        .write(CEILING, keeping(&["infra"]))
        .write(POLICY, keeping(&[]));
    governed(&scratch, "interlock why agent write infra/a").says("the hook stops it");
    hook(&scratch, "", "touch infra/a").says(r#""deny""#);
    assert_eq!(
        crate::support::ledger::records(&scratch)[0]["rule"],
        "infra"
    );
}
