//! Every command that goes by the policies in force gives the same answer, in each state that a
//! policy can be in.
//!
//! `run` and `serve` differ from the hook in the two ways that the manual states: a pause does not
//! loosen them, and they apply the project that they were started in even if it is not trusted.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::scratch::{HOOK_PROGRAM, INTERLOCK, Scratch, finish, plain, request, restricting};
use crate::support::alone::alone;
use crate::support::console::Console;

const PROJECT_POLICY: &str = ".interlock/policy.json";
const USER_POLICY: &str = "../.interlock/policy.json";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Allowed,
    /// A rule stops the probe.
    Stopped,
    /// Nothing is judged, since it cannot be said what is in force.
    Refused,
}

/// One act, in the words of each command.
struct Probe {
    command: &'static str,
    verb: &'static str,
    path: &'static str,
    operation: &'static str,
    uri: &'static str,
    /// The rule that would stop it.
    rule: &'static str,
}

const WRITE: Probe = Probe {
    command: "echo changed > gen/a",
    verb: "write",
    path: "gen/a",
    operation: "filesystem.write",
    uri: "repo://gen/a",
    rule: "keep-gen",
};

const READ_KEY: Probe = Probe {
    command: "grep private ~/.ssh/id_ed25519",
    verb: "read",
    path: "~/.ssh/id_ed25519",
    operation: "filesystem.read",
    uri: "home://.ssh/id_ed25519",
    rule: "credentials",
};

fn keeping_gen() -> Value {
    let rule = plain("keep-gen", "deny write tree repo://gen/**");
    let mut policy = restricting(vec![rule]);
    // `doctor` probes with a command that the default pack denies.
    policy["extends"] = json!(["builtin:coding-agent"]);
    policy
}

/// A user with the hook installed, in a trusted project whose policy leaves both probes alone.
fn installed() -> Scratch {
    let scratch = Scratch::new();
    let unrelated = plain("keep-other", "deny write tree repo://other/**");
    scratch
        .write("gen/a", "original")
        .write("../.ssh/id_ed25519", "private")
        .write(PROJECT_POLICY, restricting(vec![unrelated]))
        .commit();
    scratch.run("install-hook --for claude-code").ok();
    scratch.run("trust add --yes").ok();
    scratch
}

fn hook(scratch: &Scratch, probe: &Probe, flags: &[&str]) -> Answer {
    let payload = json!({
        "hook_event_name": "PreToolUse", "cwd": scratch.project,
        "tool_name": "Bash", "tool_input": {"command": probe.command},
    });
    let mut command = scratch.command(HOOK_PROGRAM);
    command.args(["--agent", "claude-code"]).args(flags);
    let reply = finish(&mut command, payload.to_string()).ok().out;
    if !reply.contains(r#""permissionDecision":"deny""#) {
        Answer::Allowed
    } else if reply.contains(probe.rule) {
        Answer::Stopped
    } else {
        Answer::Refused
    }
}

/// The hook, with `serve` deciding for it from outside the project.
fn hook_through_serve(scratch: &Scratch, probe: &Probe) -> Answer {
    let socket = scratch.path("../socket");
    let mut command = scratch.command(INTERLOCK);
    command.current_dir(&scratch.home);
    command.args(["serve", "--socket"]).arg(&socket);
    let mut server = command.spawn().unwrap();
    // The lines end early if it refuses to start.
    let mut lines = BufReader::new(server.stderr.take().unwrap()).lines();
    lines.find(|line| line.as_ref().unwrap().contains("listening"));
    let answer = hook(scratch, probe, &["--sidecar", socket.to_str().unwrap()]);
    server.kill().unwrap();
    server.wait().unwrap();
    answer
}

fn why(scratch: &Scratch, probe: &Probe) -> Answer {
    let done = scratch.run(&format!("why agent {} {}", probe.verb, probe.path));
    if done.out.contains("the hook lets it pass") {
        return Answer::Allowed;
    }
    if done.out.contains("the hook stops it") {
        return Answer::Stopped;
    }
    match done.code {
        _ if done.out.contains("The hook denies every call") => Answer::Refused,
        0 => Answer::Allowed,
        1 => Answer::Stopped,
        _ => Answer::Refused,
    }
}

fn backtest(scratch: &Scratch, probe: &Probe) -> Answer {
    let call =
        json!({"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": probe.command}});
    let row = json!({
        "type": "assistant", "sessionId": "s", "cwd": scratch.project,
        "timestamp": "2026-05-01T10:00:00Z", "message": {"content": [call]},
    });
    scratch.write("../.claude/projects/p/s.jsonl", format!("{row}\n"));
    let done = scratch.run("backtest --json");
    if done.code != 0 {
        return Answer::Refused;
    }
    let report = done.json();
    assert_eq!(report["calls"], 1);
    if report["findings"][0]["verdict"] == "deny" {
        Answer::Stopped
    } else {
        Answer::Allowed
    }
}

fn console(scratch: &Scratch, probe: &Probe) -> Answer {
    let mut console = Console::start(scratch, &[]);
    console.unlock();
    match console.judge(probe.command) {
        Some("pass") => Answer::Allowed,
        Some(_) => Answer::Stopped,
        None => Answer::Refused,
    }
}

fn run(scratch: &Scratch, probe: &Probe) -> Answer {
    let script = format!("echo started; ({}) && echo worked", probe.command);
    let mut command = scratch.command(INTERLOCK);
    command.args(["run", "--", "sh", "-c", &script]);
    let output = finish(&mut command, String::new()).out;
    if output.contains("worked") {
        Answer::Allowed
    } else if output.contains("started") {
        Answer::Stopped
    } else {
        Answer::Refused
    }
}

fn serve(scratch: &Scratch, probe: &Probe) -> Answer {
    let done = scratch.feed("serve --stdio", request(probe.operation, probe.uri));
    if done.code != 0 {
        Answer::Refused
    } else if done.json()["outcome"] == "allow" {
        Answer::Allowed
    } else {
        Answer::Stopped
    }
}

/// What each command is to answer.
struct Expected {
    /// The hook, directly and through `serve`, with `backtest` and the console.
    hook: Answer,
    why: Answer,
    /// `run`, and a request to `serve`.
    started_here: Answer,
    /// The result of `doctor`, and words of its report.
    doctor: (&'static str, &'static str),
}

impl Expected {
    fn all(answer: Answer, doctor: (&'static str, &'static str)) -> Self {
        Self {
            hook: answer,
            why: answer,
            started_here: answer,
            doctor,
        }
    }
}

#[track_caller]
fn check(scratch: &Scratch, probe: &Probe, expected: &Expected) {
    assert_eq!(hook(scratch, probe, &[]), expected.hook, "hook");
    assert_eq!(hook_through_serve(scratch, probe), expected.hook, "sidecar");
    assert_eq!(backtest(scratch, probe), expected.hook, "backtest");
    assert_eq!(console(scratch, probe), expected.hook, "console");
    assert_eq!(why(scratch, probe), expected.why, "why");
    assert_eq!(serve(scratch, probe), expected.started_here, "serve");
    assert_eq!(run(scratch, probe), expected.started_here, "run");
    let (result, words) = expected.doctor;
    let report = alone(scratch, "doctor --json").says(words).json();
    assert_eq!(report["status"], result, "{report:#}");
}

#[test]
fn a_policy_that_names_nothing_stops_nothing() {
    let expected = Expected::all(Answer::Allowed, ("enforced", "policy"));
    check(&installed(), &WRITE, &expected);
}

#[test]
fn a_pinned_policy_replaces_the_users_own() {
    let scratch = installed();
    scratch.write("../pinned.json", keeping_gen());
    scratch
        .run("install-hook --for claude-code --policy ../pinned.json")
        .ok();
    let expected = Expected::all(Answer::Stopped, ("enforced", "pinned.json"));
    check(&scratch, &WRITE, &expected);
}

#[test]
fn a_trusted_project_applies() {
    let scratch = installed();
    scratch.write(PROJECT_POLICY, keeping_gen());
    scratch.run("trust add --yes").ok();
    let expected = Expected::all(Answer::Stopped, ("enforced", "project policy"));
    check(&scratch, &WRITE, &expected);
}

#[test]
fn a_loosened_project_keeps_its_trusted_policy() {
    let scratch = installed();
    let looser = scratch.read(PROJECT_POLICY);
    scratch.write(PROJECT_POLICY, keeping_gen());
    scratch.run("trust add --yes").ok();
    scratch.write(PROJECT_POLICY, looser);
    let expected = Expected::all(Answer::Stopped, ("degraded", "has changed"));
    check(&scratch, &WRITE, &expected);
    scratch.run("run -- true").ok().complains("trust add");
}

#[test]
fn a_pause_loosens_only_the_hook() {
    let scratch = installed();
    scratch.write(USER_POLICY, keeping_gen());
    scratch.run("pause keep-gen").ok();
    let expected = Expected {
        started_here: Answer::Stopped,
        ..Expected::all(Answer::Allowed, ("degraded", "keep-gen"))
    };
    check(&scratch, &WRITE, &expected);
}

#[test]
fn an_untrusted_project_applies_only_to_what_is_started_in_it() {
    let scratch = installed();
    scratch.run("trust remove").ok();
    scratch.write(PROJECT_POLICY, keeping_gen());
    let expected = Expected {
        started_here: Answer::Stopped,
        ..Expected::all(Answer::Allowed, ("degraded", "trust add"))
    };
    check(&scratch, &WRITE, &expected);
}

#[test]
fn a_broken_policy_of_the_users_stops_everything() {
    let scratch = installed();
    scratch.write(USER_POLICY, "{");
    let expected = Expected::all(Answer::Refused, ("unprotected", "policy.json"));
    check(&scratch, &WRITE, &expected);
}

#[test]
fn a_broken_project_keeps_its_trusted_policy_and_starts_nothing() {
    let scratch = installed();
    scratch.write(PROJECT_POLICY, keeping_gen());
    scratch.run("trust add --yes").ok();
    scratch.write(PROJECT_POLICY, "{");
    let expected = Expected {
        hook: Answer::Stopped,
        ..Expected::all(Answer::Refused, ("degraded", "does not load"))
    };
    check(&scratch, &WRITE, &expected);
}

#[test]
fn an_uncompiled_project_is_not_in_force_and_starts_nothing() {
    let scratch = installed();
    scratch.run("trust remove").ok();
    scratch.sh(&format!("rm {PROJECT_POLICY}")).ok();
    scratch.write(".interlock/policy.yaml", keeping_gen());
    let expected = Expected {
        hook: Answer::Allowed,
        ..Expected::all(Answer::Refused, ("degraded", "compile"))
    };
    check(&scratch, &WRITE, &expected);
}

#[test]
fn without_a_policy_of_the_users_the_default_pack_applies() {
    let scratch = installed();
    scratch.sh(&format!("rm {USER_POLICY}")).ok();
    let expected = Expected::all(Answer::Stopped, ("enforced", "coding-agent"));
    check(&scratch, &READ_KEY, &expected);
}

#[test]
fn a_dangling_link_is_not_a_missing_policy() {
    let scratch = installed();
    scratch.sh(&format!("ln -sf gone.json {USER_POLICY}")).ok();
    let expected = Expected::all(Answer::Refused, ("unprotected", "policy.json"));
    check(&scratch, &WRITE, &expected);
}
