//! `decide`, `why`, `explain`, `simulate` and `replay`.

use serde_json::json;

use crate::scratch::{Scratch, merged, plain, request, restricting, rule};
use crate::support::help::commands;

fn project() -> Scratch {
    let scratch = Scratch::new();
    let rules = vec![
        rule(
            "watch",
            "deny write glob repo://**/*.sql",
            json!({"monitor": true}),
        ),
        rule(
            "gen",
            "deny modify tree repo://src/gen/**",
            json!({"reason": "run the generator"}),
        ),
        plain("main", "ask push branch repo://branch/main"),
        plain("drop", "deny execute command dropdb"),
    ];
    scratch.write(".interlock/policy.json", restricting(rules));
    scratch
}

#[test]
fn decide_exits_zero_only_on_allow() {
    let scratch = project();
    let write = |uri| request("filesystem.write", uri);
    let push = merged(
        request("vcs.push", ""),
        json!({"resource": {"kind": "branch", "uri": "repo://branch/main"}}),
    );
    let cases = [
        (write("repo://a.sql"), "allow"),
        (write("repo://src/gen/a"), "deny"),
        (push.clone(), "require"),
        (
            merged(
                push,
                json!({"evidence": [{"kind": "human_approval", "value": "main"}]}),
            ),
            "allow",
        ),
        (request("vcs.push", "repo://branch/other"), "deny"),
        (write("repo://src/x/../gen/a"), "fault"),
        (write("REPO://src/gen/a"), "fault"),
        (write("src/gen/a"), "fault"),
        (
            merged(
                write("repo://a"),
                json!({"protocol": "interlock.effect.v2"}),
            ),
            "fault",
        ),
    ];
    for (request, outcome) in cases {
        let done = scratch
            .feed("decide .interlock/policy.json -", &request)
            .exits(i32::from(outcome != "allow"));
        assert_eq!(done.json()["outcome"], outcome, "{request}");
    }
}

#[test]
fn bad_input_names_the_file_and_line_and_changes_nothing() {
    let scratch = project();
    scratch.write("out", "kept").write(
        "q.jsonl",
        format!(
            "{}\n\n{{\"actr\": 1}}\n",
            request("filesystem.read", "repo://a")
        ),
    );
    scratch
        .run("simulate .interlock/policy.json q.jsonl run -o out")
        .exits(3)
        .complains("q.jsonl:3:")
        .complains("actr");
    scratch
        .run("simulate .interlock/policy.json q.jsonl run -o q.jsonl")
        .exits(64);
    scratch
        .run("decide absent.json q.jsonl")
        .exits(3)
        .complains("absent.json");
    scratch.run("decide").exits(64);
    assert_eq!(scratch.read("out"), "kept");
    assert_eq!(scratch.sh("ls -A").out, ".git\n.interlock\nout\nq.jsonl\n");
}

#[test]
fn a_chain_replays_as_people_save_it_and_not_once_changed() {
    let scratch = project();
    let requests = ["repo://a", "repo://src/gen/a", "repo://<b>"]
        .map(|uri| request("filesystem.write", uri).to_string());
    scratch.write(
        "q",
        format!("\u{feff}# mine\r\n{}", requests.join("\r\n\r\n")),
    );
    let head = scratch
        .run("simulate .interlock/policy.json q run -o c --json")
        .ok()
        .json()["head"]
        .as_str()
        .unwrap()
        .to_owned();
    let chain = scratch.read("c");
    let replay = |text: &str, flags: &str| {
        scratch
            .write("c", text)
            .run(&format!("replay .interlock/policy.json q c {flags}"))
    };
    replay(
        &format!(
            "\u{feff}{}",
            chain.replace("\":", "\": ").replace('\n', "\r\n")
        ),
        &format!("--head {head}"),
    )
    .ok();
    replay(&chain.replace("\"deny\"", "\"allow\""), "")
        .exits(1)
        .complains("c:2: the outcome differs");
    replay(&chain[..chain.len() - 9], "")
        .exits(3)
        .complains("c:3:");

    let cut: String = chain.split_inclusive('\n').take(2).collect();
    replay(&cut, "").exits(1).complains("has no receipt");
    scratch.write("q", requests[..2].join("\n"));
    replay(&cut, &format!("--head {head}"))
        .exits(1)
        .complains("cut or replaced");
    scratch.write(".interlock/policy.json", restricting(vec![]));
    replay(&cut, "")
        .exits(1)
        .complains("the policy is not the one that decided");
}

#[test]
fn why_gives_the_rule_the_missing_evidence_and_near_misses() {
    let scratch = project();
    scratch.write("src/gen/a.sql", "");
    let answers = [
        "cd src && interlock why agent modify gen/a.sql",
        "interlock why agent push main",
        "interlock why agent read src/gen/a.sql",
        "interlock why agent execute 'dropdb prod'",
        "interlock why agnet write README.md",
        "interlock explain --actor agent",
    ];
    insta::assert_snapshot!(answers.map(|script| scratch.sh(script).out).join("----\n"));
    assert_eq!(
        scratch.run("why agent write b.sql --json").ok().json()["monitors"],
        json!(["watch"])
    );
    scratch
        .run("why agent wrte a")
        .exits(64)
        .complains("did you mean `write`?");
}

#[test]
fn every_command_shows_an_example_under_both_names() {
    let scratch = Scratch::new();
    for command in commands(&scratch) {
        scratch
            .run(&format!("{command} --help"))
            .ok()
            .says("Example:");
    }
    scratch
        .sh("cargo-interlock interlock compile --help")
        .ok()
        .says("Usage: cargo interlock compile");
    scratch.run("completions bash").ok().says("simulate");
    scratch
        .run("policy show builtin:alow-rest")
        .exits(3)
        .complains("did you mean `builtin:allow-rest`?");
}
