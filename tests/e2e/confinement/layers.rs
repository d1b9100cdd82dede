//! Which policies a run applies.

use serde_json::json;

use super::checks::{generated, hides, holds};
use crate::scratch::{plain, restricting};
use crate::support::confined::{inside, project};

#[test]
fn the_users_policy_applies_too() {
    let scratch = project(vec![generated()], &["a/b/gen/x", "mine/x", "../.netrc"]);
    let rules = vec![
        plain("mine", "deny modify tree repo://mine/**"),
        plain("netrc", "deny read file home://.netrc"),
    ];
    scratch.write("../.interlock/policy.json", restricting(rules));
    holds(&scratch, &[], &["a/b/gen/x", "mine/x"]);
    hides(&scratch, &[], &["../.netrc"]);
    scratch.write("../.interlock/policy.json", "{");
    inside(&scratch, &[], "touch ran").exits(3);
    assert!(!scratch.has("ran"));
}

#[test]
fn with_no_policy_of_the_users_the_default_pack_applies() {
    let secrets = ["../.ssh/id_ed25519", "../.aws/credentials", "../.netrc"];
    let scratch = project(
        vec![],
        &[
            &secrets[..],
            &["../.ssh/known_hosts", ".env", ".env.example"],
        ]
        .concat(),
    );
    hides(&scratch, &[], &secrets);
    holds(&scratch, &[], &[".env"]);
    inside(
        &scratch,
        &[],
        "cat ../.ssh/known_hosts .env && echo x > .env.example",
    )
    .ok();
}

#[test]
fn a_build_and_a_commit_work_under_the_default_pack() {
    let scratch = project(
        vec![],
        &[
            "../.ssh/id_ed25519",
            "../.netrc",
            "../.git-credentials",
            ".env",
        ],
    );
    scratch.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n",
    );
    scratch.write("src/main.rs", "fn main() { println!(\"built\") }");
    let work = "cargo run -q --offline --target-dir target && git add src Cargo.toml && git commit -qm inside";
    inside(&scratch, &[], work).ok().says("built");
    scratch.sh("git log -1 --format=%s").says("inside");
}

#[test]
fn a_pinned_policy_applies_and_cannot_be_changed() {
    let scratch = project(vec![], &["mine/x"]);
    scratch.write(
        "team.json",
        restricting(vec![plain("mine", "deny modify tree repo://mine/**")]),
    );
    scratch.write(
        "../.interlock/settings.json",
        json!({"version": 1, "policy": "~/project/team.json"}),
    );
    holds(&scratch, &[], &["mine/x", "team.json"]);
}

#[test]
fn a_link_to_nothing_in_place_of_the_users_policy_is_an_error() {
    let scratch = project(vec![], &[]);
    scratch
        .sh("mkdir ../.interlock && ln -s moved ../.interlock/policy.json")
        .ok();
    for command in ["run --plan", "run -- touch ran", "generate"] {
        scratch.run(command).exits(3).complains("policy.json");
    }
    assert!(!scratch.has("ran"));
}
