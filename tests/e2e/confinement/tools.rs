//! Tools that are installed inside a run, and the caches that tools need.

use crate::scratch::{Done, INTERLOCK, Scratch, finish, plain};
use crate::support::confined::{inside, project};
use crate::support::generating::{POLICY, generating};

const TIERS: [[&str; 2]; 2] = [["--tier", "supervisor"], ["--tier", "mounts"]];
const INSTALL: &str = r#"for name in greet cat; do printf '#!/bin/sh\necho hello\n' > $GOBIN/$name; chmod +x $GOBIN/$name; done"#;

fn with_variable(scratch: &Scratch, name: &str, value: &str, flags: &[&str], script: &str) -> Done {
    let mut command = scratch.command(INTERLOCK);
    command
        .env(name, scratch.path(value))
        .arg("run")
        .args(flags);
    finish(command.args(["--", "sh", "-ec", script]), String::new())
}

#[test]
fn a_tool_stays_for_the_project_and_takes_the_place_of_none() {
    for tier in TIERS {
        let scratch = project(vec![], &["file"]);
        inside(&scratch, &tier, INSTALL).ok();
        assert_eq!(
            inside(&scratch, &tier, "greet; cat file").ok().out,
            "hello\noriginal"
        );
        let found = inside(&scratch, &tier, "command -v greet").ok().out;
        assert!(!std::path::Path::new(found.trim()).exists());
        scratch
            .sh("git clone -q . ../other && cd ../other && interlock run -- sh -c greet")
            .exits(127);
    }
}

#[test]
fn a_generator_finds_a_tool_and_a_verifier_does_not() {
    let scratch = project(vec![], &[]);
    let mut publish = plain("report", "allow publish file repo://out/report");
    publish["requires"] =
        serde_json::json!([{"kind": "receipt_status", "receipt": "check", "status": "ok"}]);
    scratch
        .write(POLICY, generating("tree", "gen/**", vec![publish]))
        .write("codegen.sh", "mkdir -p gen && greet > gen/a");
    let script = format!("{INSTALL}; interlock generate && interlock propose gen/a out/report");
    inside(&scratch, &["--verifier", "check:ok=greet"], &script)
        .exits(1)
        .complains("exited with 127");
    assert_eq!(scratch.read("gen/a"), "hello\n");
}

#[test]
fn cargo_installs_into_the_folder() {
    let scratch = project(vec![], &[]);
    scratch
        .write(
            "Cargo.toml",
            "[package]\nname = 'greet'\nversion = '0.1.0'\nedition = '2021'",
        )
        .write("src/main.rs", r#"fn main() { println!("hello") }"#);
    // The scratch home has none of cargo's files, and the toolchain is only read.
    let script = "cargo install -q --offline --debug --path . --target-dir target; greet";
    with_variable(&scratch, "CARGO_HOME", "../.cargo", &[], script)
        .ok()
        .says("hello");
    assert!(scratch.has("../.cargo/.package-cache") && !scratch.has("../.cargo/bin"));
}

#[test]
fn python_still_finds_the_users_packages() {
    let scratch = project(vec![], &[]);
    let put =
        |name| format!("dir=$(python3 -m site --user-site); mkdir -p $dir; touch $dir/{name}.py");
    scratch.sh(&put("old")).ok();
    inside(
        &scratch,
        &[],
        &format!("{}; python3 -c 'import old, new'", put("new")),
    )
    .ok();
    scratch.sh("python3 -c 'import new'").exits(1);
}

#[test]
fn a_variable_that_names_a_writable_folder_is_left_alone() {
    let scratch = project(vec![], &[]);
    with_variable(&scratch, "GOBIN", "bin", &[], "echo $GOBIN")
        .ok()
        .says("project/bin");
    with_variable(&scratch, "GOBIN", "../bin", &[], "echo $GOBIN")
        .ok()
        .says("tools/bin");
}

#[test]
fn a_missing_folder_of_caches_is_made() {
    for tier in TIERS {
        let scratch = project(vec![], &[]);
        inside(&scratch, &tier, "mkdir -p ~/.cache/tool").ok();
        let script = "mkdir -p $XDG_CACHE_HOME/tool";
        with_variable(&scratch, "XDG_CACHE_HOME", "../var/cache", &tier, script).ok();
        assert!(scratch.has("../.cache/tool") && scratch.has("../var/cache/tool"));
        with_variable(&scratch, "XDG_CACHE_HOME", "..", &tier, script).exits(1);
    }
}
