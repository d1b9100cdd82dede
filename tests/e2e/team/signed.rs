//! Policies that apply for their signature, changes that wait for trust, and a fresh home.

use serde_json::Value;

use crate::scratch::{Scratch, finish};
use crate::support::hooking::{POLICY, bash, guarded, hook, keeping, mentions, verdict};
use crate::support::ledger::records;

const KEYS: &str = "for name in team other; do ssh-keygen -q -t ed25519 -N '' -f ../$name; done";

/// Commits a policy that keeps these folders, signed by a key.
pub(super) fn release(scratch: &Scratch, key: &str, dirs: &[&str]) {
    scratch
        .write(POLICY, keeping(dirs))
        .run(&format!("trust sign --key ../{key}"))
        .ok();
    scratch.commit();
}

pub(super) fn with_keys() -> Scratch {
    let scratch = guarded();
    scratch
        .sh(&format!(
            "{KEYS}; git remote add origin git@Forge.example:o/r.git"
        ))
        .ok();
    scratch
}

/// The folders in which the hook denies a write, in a clone.
fn kept(scratch: &Scratch, clone: &str) -> Vec<&'static str> {
    let mut dirs = vec!["a", "b", "c"];
    dirs.retain(|dir| {
        let mut command = scratch.command("interlock-hook");
        command
            .current_dir(scratch.path(clone))
            .args(["--agent", "claude-code"]);
        let payload = bash(&format!("touch {dir}/x")).to_string();
        finish(&mut command, payload)
            .answered()
            .out
            .contains(r#""deny""#)
    });
    dirs
}

#[test]
fn a_signed_policy_applies_in_any_clone_and_each_later_version_replaces_it() {
    let scratch = with_keys();
    release(&scratch, "team", &["a"]);
    assert!(kept(&scratch, ".").is_empty());
    scratch
        .run("trust add --signer ../team.pub")
        .exits(1)
        .complains("--yes");
    scratch
        .run("trust add --signer ../team --yes")
        .exits(3)
        .complains(".pub");
    scratch.run("trust add --signer ../team.pub --yes").ok();
    scratch
        .sh("git clone -q -c core.autocrlf=true . ../clone")
        .ok();
    assert_eq!(kept(&scratch, "../clone"), ["a"]);

    release(&scratch, "team", &["b"]);
    scratch.sh("git -C ../clone pull -q").ok();
    assert_eq!(kept(&scratch, "../clone"), ["b"]);
    scratch.sh("rm -r ../clone/.interlock").ok();
    assert_eq!(kept(&scratch, "../clone"), ["b"]);

    let fingerprint = scratch.sh("ssh-keygen -lf ../team.pub | cut -d' ' -f2").out;
    scratch.run("trust list").says(fingerprint.trim());
    let changes: Vec<_> = records(&scratch)
        .into_iter()
        .filter(|record| record["kind"] == "trust")
        .collect();
    assert_eq!(changes.len(), 3);
    mentions(
        &changes[2]["note"],
        &format!("trusted by {}", fingerprint.trim()),
    );
    mentions(&changes[2]["repo"], "clone");
    let verify = "tail -n +2 .interlock/policy.sig > ../sig; head -n 1 .interlock/policy.sig | ssh-keygen -Y check-novalidate -n interlock-policy -s ../sig";
    scratch.sh(verify).ok();
    assert_eq!(
        verdict(&scratch, "interlock trust sign --key ../team"),
        "deny"
    );
}

#[test]
fn nothing_else_loosens_it() {
    let scratch = with_keys();
    scratch.run("trust add --signer ../team.pub --yes").ok();
    release(&scratch, "team", &["a"]);
    assert_eq!(kept(&scratch, "."), ["a"]);
    let looser = format!("sed -i s,//a/,//b/, {POLICY}");
    for script in [
        "true",
        "interlock trust sign --key ../other",
        "interlock trust sign --key ../team --project another",
        "interlock trust sign --key ../team && sed -i 's/\"serial\":/&9/' .interlock/policy.sig",
        "interlock trust sign --key ../team && interlock trust remove --signer ../team.pub",
    ] {
        scratch
            .sh(&format!("git checkout -q . && {looser} && {script}"))
            .ok();
        assert_eq!(kept(&scratch, "."), ["a", "b"], "{script}");
        scratch.run("trust list").says("CHANGED");
    }
}

#[test]
fn an_older_signed_version_is_noticed_in_every_clone() {
    let scratch = with_keys();
    scratch.run("trust add --signer ../team.pub --yes").ok();
    release(&scratch, "team", &["a"]);
    scratch.sh("git clone -q . ../old").ok();
    release(&scratch, "team", &["b"]);
    assert_eq!(kept(&scratch, "."), ["b"]);
    assert_eq!(kept(&scratch, "../old"), ["a", "b"]);

    scratch.sh("git checkout -q HEAD~").ok();
    mentions(
        &hook(&scratch, "claude-code", bash("ls"))["systemMessage"],
        "is older than",
    );
    scratch.run("setup --yes");
    assert_eq!(kept(&scratch, "."), ["a", "b"]);
    scratch.run("trust list").says("OUTDATED");
    scratch.run("trust add --yes").ok().says("repo://b");
    assert_eq!(kept(&scratch, "."), ["a"]);
    assert_eq!(kept(&scratch, "../old"), ["a", "b"]);
}

#[test]
fn a_changes_restrictions_apply_at_once_and_its_permissions_wait() {
    let scratch = guarded();
    scratch
        .write(POLICY, keeping(&["a"]))
        .run("trust add --yes")
        .ok();
    scratch
        .write(POLICY, keeping(&["b"]))
        .sh("mkdir ../other")
        .ok();
    assert_eq!(kept(&scratch, "."), ["a", "b"]);
    let mut elsewhere = scratch.command("interlock-hook");
    elsewhere
        .current_dir(scratch.path("../other"))
        .args(["--agent", "claude-code"]);
    finish(&mut elsewhere, bash("touch ../project/b/x").to_string()).says("Rule `b`");
    scratch.run("trust add --yes").ok();
    assert_eq!(kept(&scratch, "."), ["b"]);
}

#[test]
fn the_documented_dev_container_sets_a_fresh_home_up_unattended() {
    let manual = include_str!("../../../docs/teams.md");
    let (_, section) = manual.split_once("## A dev container").unwrap();
    let recipe = section
        .split("```json")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let recipe: Value = serde_json::from_str(recipe).unwrap();

    let scratch = Scratch::new();
    scratch.write(POLICY, keeping(&["a"])).commit();
    scratch
        .write("../../bin/claude", "#!/bin/sh\n")
        .sh("chmod +x ../../bin/claude")
        .ok();
    let programs = std::path::Path::new(crate::scratch::INTERLOCK).with_file_name("");
    let path = format!("PATH={}:~/../bin:/usr/bin:/bin", programs.display());
    let command = recipe["postCreateCommand"].as_str().unwrap();
    scratch.sh(&format!("{path}; {command}")).ok();
    assert!(
        scratch
            .read("../.claude/settings.json")
            .contains("interlock")
    );
    assert_eq!(kept(&scratch, "."), ["a"]);
    scratch.sh(&format!("{path}; {command}")).ok();
    if cfg!(target_os = "linux") {
        scratch
            .sh("interlock run -- sh -c 'mkdir -p ~/.cache/tool && mkdir -p a && ! touch a/x'")
            .ok();
    }
}

#[test]
fn a_change_that_nobody_signed_still_restricts_a_fresh_clone() {
    let scratch = with_keys();
    release(&scratch, "team", &["a"]);
    scratch.write(POLICY, keeping(&["a", "b"]));
    scratch.run("verify").says("changed since it was signed");
    assert!(kept(&scratch, ".").is_empty());
    scratch.run("trust add --signer ../team.pub --yes").ok();
    assert_eq!(kept(&scratch, "."), ["a", "b"]);
    scratch
        .sh("interlock")
        .says("has changed since it was signed");
}
