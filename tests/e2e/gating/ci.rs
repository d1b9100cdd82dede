//! The workflow that `init` writes, and the recipes in the manual.

use serde_json::{Value, json};

use super::project::{advance, change, team, team_rules, with_policy};
use crate::scratch::{Done, Scratch, merged, restricting, rule};
use crate::support::generating::{POLICY, generating};

/// The script of the step with this line, in a workflow that `init` writes.
fn script(workflow: &str, step: &str) -> String {
    let scratch = team();
    scratch.run("init --ci github").ok();
    let text = scratch.read(&format!(".github/workflows/{workflow}"));
    let (_, run) = text
        .split_once(step)
        .unwrap()
        .1
        .split_once("run: ")
        .unwrap();
    let Some(block) = run.strip_prefix("|\n") else {
        return run.lines().next().unwrap().into();
    };
    let lines = block
        .lines()
        .take_while(|line| line.is_empty() || line.starts_with("          "));
    lines.collect::<Vec<_>>().join("\n")
}

/// Answers each path of the API with the file of that name, less the query.
const GH: &str = r#"#!/bin/sh
    for path; do :; done
    case $path in orgs/*) [ "$GH_TOKEN" = members ] || exit 1 ;; esac
    name=$(echo "${path%%\?*}" | sed 's,repos/o/r/,,; s,/,.,g')
    cat ~/api/"$name""#;

/// Pull request 7, from `work` to `main`, on a mock of GitHub's API.
struct Forge {
    scratch: Scratch,
    regenerate: String,
    judge: String,
}

impl Forge {
    fn new() -> Self {
        let mut policy = generating("tree", "web/gen/**", team_rules());
        policy["actors"]
            .as_array_mut()
            .unwrap()
            .push("helper".into());
        let lets_helper = rule(
            "bumps",
            "allow modify tree repo://vendor/**",
            json!({"actor": "helper"}),
        );
        let mut policy_with_bot = restricting(vec![lets_helper]);
        for key in ["resources", "rules"] {
            policy[key]
                .as_array_mut()
                .unwrap()
                .append(policy_with_bot[key].as_array_mut().unwrap());
        }
        let scratch = with_policy(policy);
        advance(
            &scratch,
            "echo '/vendor/ @o/platform' > CODEOWNERS && git remote add origin .",
        );
        scratch
            .write("../bin/gh", GH)
            .sh("chmod +x ../bin/gh && git fetch -q origin")
            .ok();
        let forge = Self {
            scratch,
            regenerate: script("interlock.yml", "id: regenerate"),
            judge: script("interlock-gate.yml", "id: judge"),
        };
        for (name, permission) in [
            ("ada", "write"),
            ("author", "write"),
            ("root", "admin"),
            ("guest", "read"),
        ] {
            forge.answer(
                &format!("collaborators.{name}.permission"),
                json!({"permission": permission}),
            );
        }
        forge.answer(
            "orgs.o.teams.platform.memberships.root",
            json!({"state": "active"}),
        );
        forge.answer(
            "orgs.o.teams.platform.memberships.ada",
            json!({"state": "pending"}),
        );
        forge
    }

    fn answer(&self, path: &str, body: impl ToString) -> &Self {
        self.scratch.write(&format!("../api/{path}"), body);
        self
    }

    fn commit_of(&self, name: &str) -> String {
        self.scratch
            .sh(&format!("git rev-parse {name}"))
            .out
            .trim()
            .into()
    }

    fn step(&self, script: &str, variables: &str) -> Done {
        let line = format!("PATH=~/bin:$PATH {variables} bash -eo pipefail ../step.sh");
        self.scratch.write("../step.sh", script).sh(&line)
    }

    /// Pushes what a script does, and runs the first workflow on it.
    fn push(&self, script: &str) -> &Self {
        change(&self.scratch, script);
        let is_reproduced = self.step(&self.regenerate, "BASE=main").code == 0;
        self.scratch.sh("git checkout -q main").ok();
        let jobs = json!({"jobs": [
            {"name": "verify", "conclusion": "success"},
            {"name": "regenerate", "conclusion": if is_reproduced { "success" } else { "failure" }},
        ]});
        self.answer("actions.runs.5.jobs", jobs);
        self.checked(json!({"event": "pull_request", "status": "completed"}));
        self.opened_by("author", "author").reviewed(&[])
    }

    fn checked(&self, run: Value) -> &Self {
        let later = [
            json!({"id": 6, "event": "pull_request_review", "status": "completed"}),
            json!({"id": 7, "event": "pull_request", "status": "completed", "conclusion": "skipped"}),
        ];
        let runs = [&later[..], &[merged(json!({"id": 5}), run)]].concat();
        self.answer(
            "actions.workflows.interlock.yml.runs",
            json!({"workflow_runs": runs}),
        )
    }

    fn opened_by(&self, author: &str, committer: &str) -> &Self {
        let user = json!({"login": author, "type": if author.ends_with("[bot]") { "Bot" } else { "User" }});
        let head = json!({"sha": self.commit_of("work")});
        let pull =
            json!({"number": 7, "user": user, "commits": 1, "head": head, "base": {"ref": "main"}});
        let commit = json!({"author": user, "committer": {"login": committer}, "commit": {"verification": {"verified": true}}});
        self.answer("pulls", json!([pull]))
            .answer("pulls.7", pull)
            .answer("pulls.7.commits", json!([commit]))
    }

    /// Each review is "NAME STATE BRANCH", and comes on a page of its own.
    fn reviewed(&self, reviews: &[&str]) -> &Self {
        let pages = reviews.iter().enumerate().map(|(id, review)| {
            let words: Vec<_> = review.split(' ').collect();
            let user = (words[0] != "ghost").then(|| json!({"login": words[0]}));
            json!([{"id": id, "user": user, "state": words[1], "commit_id": self.commit_of(words[2])}]).to_string()
        });
        self.answer("pulls.7.reviews", pages.collect::<String>() + "[]")
    }

    /// The status that the second workflow gives.
    fn status(&self, variables: &str) -> String {
        let head = self.commit_of("work");
        let fixed = "GITHUB_REPOSITORY=o/r GITHUB_OUTPUT=../output GITHUB_STEP_SUMMARY=../summary";
        self.scratch.write("../output", "").write("../summary", "");
        if self
            .step(&self.judge, &format!("{fixed} HEAD={head} {variables}"))
            .code
            != 0
        {
            return "error".into();
        }
        let output = self.scratch.read("../output");
        output
            .strip_prefix("state=")
            .unwrap_or("pending")
            .trim()
            .into()
    }
}

#[test]
fn only_a_standing_approval_of_the_head_by_another_writer_counts() {
    let forge = Forge::new();
    forge.push("echo x >> db/migrations/1");
    let cases: [(&[&str], &str); 11] = [
        (&[], "failure"),
        (&["ada APPROVED work"], "success"),
        (&["ada APPROVED main"], "failure"),
        (&["author APPROVED work"], "failure"),
        (
            &[
                "guest APPROVED work",
                "unknown APPROVED work",
                "ghost APPROVED work",
            ],
            "failure",
        ),
        (&["guest APPROVED work", "root APPROVED work"], "success"),
        (
            &["ada APPROVED work", "ada CHANGES_REQUESTED work"],
            "failure",
        ),
        (
            &["ada CHANGES_REQUESTED work", "ada APPROVED work"],
            "success",
        ),
        (&["ada APPROVED work", "ada COMMENTED work"], "success"),
        (&["ada APPROVED main", "ada COMMENTED work"], "failure"),
        (&["ada DISMISSED work"], "failure"),
    ];
    for (reviews, status) in cases {
        assert_eq!(forge.reviewed(reviews).status(""), status, "{reviews:?}");
    }
    assert_eq!(forge.status("MODE=--monitor"), "success");
    assert!(
        forge
            .scratch
            .read("../summary")
            .contains("gate: WOULD FAIL")
    );
    forge.scratch.sh("rm ../api/pulls.7.reviews").ok();
    assert_eq!(forge.status(""), "error");
}

#[test]
fn a_teams_path_needs_a_member_or_the_bot_that_may_write_it() {
    let forge = Forge::new();
    forge.push("echo x >> vendor/lib");
    for (approver, token, status) in [
        ("root", "members", "success"),
        ("ada", "members", "failure"),
        ("root", "", "failure"),
    ] {
        forge.reviewed(&[&format!("{approver} APPROVED work")]);
        assert_eq!(
            forge.status(&format!("TEAMS_TOKEN={token}")),
            status,
            "{approver} {token}"
        );
    }
    forge.reviewed(&[]);
    for (author, committer, status) in [
        ("helper[bot]", "web-flow", "success"),
        ("helper[bot]", "ada", "failure"),
        ("other[bot]", "web-flow", "failure"),
        ("helper", "web-flow", "failure"),
    ] {
        assert_eq!(
            forge.opened_by(author, committer).status(""),
            status,
            "{author} {committer}"
        );
    }
}

#[test]
fn the_two_workflows_together_judge_everything() {
    let forge = Forge::new();
    let honest = "echo a c > names && interlock generate";
    assert_eq!(forge.push(honest).status(""), "success");
    forge.answer(
        "actions.runs.5.jobs",
        json!({"jobs": [{"name": "regenerate", "conclusion": "success"}]}),
    );
    assert_eq!(forge.reviewed(&["ada APPROVED work"]).status(""), "failure");
    assert_eq!(
        forge
            .checked(json!({"event": "pull_request", "status": "queued"}))
            .status(""),
        "pending"
    );
    for script in [
        format!("{honest} && echo x >> web/gen/a"),
        format!("{honest} && rm {POLICY}"),
        "echo a c > names".into(),
    ] {
        assert_eq!(forge.push(&script).status(""), "failure", "{script}");
        assert!(forge.scratch.read("../summary").contains("gate: FAIL"));
        assert_eq!(
            forge.reviewed(&["ada APPROVED work"]).status(""),
            "success",
            "{script}"
        );
    }
}

#[test]
fn a_merge_queue_judges_one_pull_request_by_the_approvals_of_its_head() {
    let forge = Forge::new();
    forge.push("echo x >> db/migrations/1");
    let ahead = "git checkout -qb ahead && echo x >> vendor/lib && git commit -qam ahead";
    let queued = format!(
        "{ahead} && git checkout -qb group && git merge -q --no-edit work && git checkout -q main"
    );
    forge.scratch.sh(&queued).ok();
    let branch = format!("gh-readonly-queue/main/pr-7-{}", forge.commit_of("ahead"));
    forge.checked(json!({"event": "merge_group", "status": "completed", "head_branch": branch}));
    let group = format!("HEAD={}", forge.commit_of("group"));
    assert_eq!(forge.status(&group), "failure");
    assert_eq!(
        forge.reviewed(&["ada APPROVED work"]).status(&group),
        "success"
    );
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
    let mut lines = documented("## GitLab").lines();
    let approvals = lines
        .find_map(|line| line.trim().strip_prefix("- set --"))
        .unwrap();
    let jobs: Vec<_> = scripts
        .map(|flags| format!("BASE=main; set --{approvals}; interlock gate{flags}"))
        .collect();
    let passes = |script| {
        jobs.iter()
            .map(|job| change(&scratch, script).sh(job).code == 0)
            .collect::<Vec<_>>()
    };
    assert_eq!(passes("echo c > names && interlock generate"), [true, true]);
    assert_eq!(passes("echo x >> web/gen/a"), [false, true]);
    assert_eq!(passes("echo c > names"), [false, true]);
    assert_eq!(passes("echo x >> vendor/lib"), [true, false]);
    scratch
        .sh(&format!("APPROVED_BY='ann bob'; {}", jobs[1]))
        .ok()
        .says("ann and bob");
}
