//! Secrets that stay outside.

use serde_json::json;

use crate::scratch::{Done, INTERLOCK, Scratch, finish};
use crate::support::confined::{POLICY, project};
use crate::support::generating::generating;
use crate::support::hooking::SECRET;

fn with_secrets(scratch: &Scratch, arguments: &[&str]) -> Done {
    let mut command = scratch.command(INTERLOCK);
    command.args(arguments).envs([
        ("EDITOR", "vi"),
        ("DB_PASSWORD", "plum-Orchard-71"),
        ("NPM_TOKEN", "pear-Orchard-72"),
        ("GH_TOKEN", "lime-Orchard-73"),
        ("DATABASE_URL", "postgres://app:date-Orchard-74@db/app"),
        ("MISC", SECRET),
    ]);
    finish(&mut command, String::new())
}

#[test]
fn none_is_in_the_environment_in_proc_or_in_a_file() {
    let scratch = project(vec![], &["x"]);
    scratch.write(
        "../.bashrc",
        "alias l=ls\nexport NPM_TOKEN=pear-Orchard-72 GH_TOKEN=lime-Orchard-73\nexport NEVER_SET_TOKEN='sloe-Orchard-77'\n",
    );
    for (file, text) in [
        (".yarnrc.yml", "npmAuthToken: yuzu-Orchard-78\n"),
        (
            ".bunfig.toml",
            "[install]\nregistry = { url = \"https://r.test\", token = \"pome-Orchard-79\" }\n",
        ),
        (
            ".m2/settings.xml",
            "<server><username>me</username><password>ugli-Orchard-80</password></server>\n",
        ),
        (
            ".gradle/gradle.properties",
            "mavenPassword=acai-Orchard-81\n",
        ),
    ] {
        scratch.write(&format!("../{file}"), text);
    }
    scratch.sh("git config --global url.https://me:kiwi-Orchard-75@git.test/.insteadOf https://git.test/").ok();
    for file in [
        ".netrc",
        ".git-credentials",
        ".config/gh/hosts.yml",
        ".cache/huggingface/token",
    ] {
        scratch.write(&format!("../{file}"), "fig-Orchard-76");
    }
    let script = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rsh '' ~ | grep -av 'Binary'; . ~/.bashrc; env";
    for tier in ["supervisor", "mounts"] {
        let done = with_secrets(
            &scratch,
            &[
                "run",
                "--no-network",
                "--tier",
                tier,
                "--",
                "bash",
                "-c",
                script,
            ],
        );
        done.says("EDITOR=vi")
            .says("alias l=ls")
            .says("postgres://app:withheld@db/app")
            .hides("Orchard")
            .hides(SECRET);
    }
}

#[test]
fn a_generator_gets_none_either() {
    let scratch = project(vec![], &["x"]);
    scratch
        .write(POLICY, generating("tree", "gen/**", vec![]))
        .write("codegen.sh", "mkdir -p gen; env > gen/env");
    with_secrets(&scratch, &["generate"]).ok();
    assert!(
        scratch.read("gen/env").contains("EDITOR") && !scratch.read("gen/env").contains("Orchard")
    );
}

#[test]
fn the_plan_lists_them_and_the_user_can_pass_one() {
    let scratch = project(vec![], &["x"]);
    scratch.write(
        "../.interlock/settings.json",
        json!({"version": 1, "pass_env": ["NPM_TOKEN"]}),
    );
    let plan = with_secrets(&scratch, &["run", "--plan", "--json"])
        .hides("Orchard")
        .json();
    assert_eq!(
        plan["secrets"]["withheld"],
        json!(["DATABASE_URL", "DB_PASSWORD", "MISC"])
    );
    assert_eq!(plan["secrets"]["passed"], json!(["NPM_TOKEN"]));
    with_secrets(&scratch, &["run", "--plan"])
        .says("GH_TOKEN, to api.github.com")
        .says("DB_PASSWORD")
        .hides("Orchard");
    with_secrets(&scratch, &["run", "--pass-env", "DB_PASSWORD", "--", "env"])
        .says("plum-Orchard")
        .says("pear-Orchard")
        .lacks("lime-Orchard");
}

#[test]
fn an_agent_keeps_its_own_login_and_sees_no_other() {
    let scratch = project(vec![], &["x"]);
    scratch
        .write("../.claude/.credentials.json", "plum")
        .write("../.codex/auth.json", "pear");
    let refresh = "cd ~/.claude; cat .credentials.json ../.codex/auth.json; echo new > fresh; mv fresh .credentials.json";
    scratch
        .write("claude", format!("#!/bin/sh\n{refresh}"))
        .sh("chmod +x claude; interlock run -- ./claude")
        .ok()
        .says("plum")
        .hides("pear");
    assert_eq!(scratch.read("../.claude/.credentials.json"), "new\n");
}
