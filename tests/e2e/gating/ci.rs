//! The workflow that `init` writes, and the recipes in the manual.

use serde_json::json;

use super::project::{change, team};
use crate::scratch::{Done, Scratch};
use crate::support::generating::POLICY;

/// The script of the step with this line, in the workflow that `init` writes.
fn script(step: &str) -> String {
    let scratch = team();
    scratch.run("init --ci github").ok();
    let text = scratch.read(".github/workflows/interlock.yml");
    let (_, run) = text
        .split_once(step)
        .unwrap()
        .1
        .split_once("run: ")
        .unwrap();
    let Some(block) = run.strip_prefix("|\n") else {
        return run.lines().next().unwrap().into();
    };
    block
        .lines()
        .map_while(|line| line.strip_prefix("          "))
        .collect::<Vec<_>>()
        .join("\n")
}

fn step(scratch: &Scratch, script: &str, variables: &str) -> Done {
    scratch
        .write("../step.sh", script)
        .sh(&format!("PATH=~/bin:$PATH {variables} bash -e ../step.sh"))
}

const GH: &str = r#"#!/bin/sh
    case "$*" in
      "api --paginate repos/o/r/pulls/7/reviews") cat ~/reviews ;;
      "api repos/o/r/collaborators/"*"/permission --jq .permission")
        case $2 in */ada/* | */author/*) echo write ;; */root/*) echo admin ;; */guest/*) echo read ;; *) exit 1 ;; esac ;;
      *) exit 2 ;;
    esac"#;

#[test]
fn only_a_standing_approval_of_the_head_by_another_writer_counts() {
    let (scratch, script) = (Scratch::new(), script("id: approval"));
    scratch.write("../bin/gh", GH).sh("chmod +x ../bin/gh").ok();
    let variables =
        "GITHUB_REPOSITORY=o/r NUMBER=7 AUTHOR=author HEAD=new RUNNER_TEMP=. GITHUB_OUTPUT=output";
    assert!(step(&scratch, &script, variables).code != 0 && !scratch.has("output"));
    let cases: [(&[&str], &str); 11] = [
        (&[], ""),
        (&["ada APPROVED new"], "name=ada\n"),
        (&["ada APPROVED old"], ""),
        (&["author APPROVED new"], ""),
        (
            &[
                "guest APPROVED new",
                "unknown APPROVED new",
                "ghost APPROVED new",
            ],
            "",
        ),
        (&["guest APPROVED new", "root APPROVED new"], "name=root\n"),
        (&["ada APPROVED new", "ada CHANGES_REQUESTED new"], ""),
        (
            &["ada CHANGES_REQUESTED new", "ada APPROVED new"],
            "name=ada\n",
        ),
        (&["ada APPROVED new", "ada COMMENTED new"], "name=ada\n"),
        (&["ada APPROVED old", "ada COMMENTED new"], ""),
        (&["ada DISMISSED new"], ""),
    ];
    for (reviews, output) in cases {
        // Each review comes on a page of its own.
        let pages = reviews.iter().enumerate().map(|(id, review)| {
            let words: Vec<_> = review.split(' ').collect();
            let user = (words[0] != "ghost").then(|| json!({"login": words[0]}));
            json!([{"id": id, "user": user, "state": words[1], "commit_id": words[2]}]).to_string()
        });
        scratch
            .write("../reviews", pages.collect::<String>() + "[]")
            .write("output", "");
        step(&scratch, &script, variables).ok();
        assert_eq!(scratch.read("output"), output, "{reviews:?}");
    }
}

#[test]
fn the_two_jobs_together_judge_everything() {
    let (scratch, regenerate, judge) = (
        team(),
        script("id: regenerate"),
        script("name: Judge the change"),
    );
    let honest = "echo a c > names && interlock generate";
    for (script, approver, passes) in [
        (honest.into(), "", true),
        (format!("{honest} && echo x >> web/gen/a"), "", false),
        (format!("{honest} && echo x >> web/gen/a"), "ada", true),
        (format!("{honest} && echo x >> vendor/lib"), "", false),
        (format!("{honest} && rm {POLICY}"), "", false),
    ] {
        let commits = "BASE=main HEAD=work GITHUB_STEP_SUMMARY=../summary";
        let reproduced = step(
            change(&scratch, &script).write("../summary", ""),
            &regenerate,
            commits,
        )
        .code
            == 0;
        let done = step(
            &scratch,
            &judge,
            &format!("{commits} REPRODUCED={reproduced} APPROVED_BY={approver}"),
        );
        done.exits(i32::from(!passes));
        assert!(scratch.read("../summary").contains(if passes {
            "gate: PASS"
        } else {
            "gate: FAIL"
        }));
    }
}

/// The first code block under a heading of the manual.
fn documented(heading: &str) -> &'static str {
    let section = include_str!("../../../docs/ci.md")
        .split_once(heading)
        .unwrap()
        .1;
    section
        .split("```")
        .nth(1)
        .unwrap()
        .split_once('\n')
        .unwrap()
        .1
}

#[test]
fn the_documented_pre_push_hook_stops_a_hand_edit() {
    let scratch = team();
    scratch.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main").ok();
    scratch
        .write(".git/hooks/pre-push", documented("## Before a push"))
        .sh("chmod +x .git/hooks/pre-push")
        .ok();
    change(&scratch, "echo x >> web/gen/a")
        .sh("git checkout -q main && git push origin work")
        .exits(1)
        .says("RESULT: FAIL");
    change(&scratch, "echo c > names && interlock generate")
        .sh("git push origin work && git push origin :work")
        .ok();
}

#[test]
fn the_documented_gitlab_jobs_judge_everything() {
    let scratch = team();
    let scripts = documented("## GitLab")
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- interlock gate"));
    let jobs: Vec<_> = scripts
        .map(|flags| format!("BASE=main; interlock gate{flags}"))
        .collect();
    let passes = |script| {
        jobs.iter()
            .map(|job| change(&scratch, script).sh(job).code == 0)
            .collect::<Vec<_>>()
    };
    assert_eq!(passes("echo c > names && interlock generate"), [true, true]);
    assert_eq!(passes("echo x >> web/gen/a"), [false, true]);
    assert_eq!(passes("echo x >> vendor/lib"), [true, false]);
}
