//! SIGKILL at random moments. The seed fixes the delays as shares of a run; the scheduler does the rest.

use std::fs;
use std::io::{Read, Write};
use std::process::Child;
use std::time::Duration;

use interlock_fuzz::{Rng, seeded};
use serde_json::json;

use super::{HOOK, SETTINGS, held, size, status, verified};
use crate::scratch::{INTERLOCK, Scratch};
use crate::support::agent::ended;
use crate::support::console::Console;
use crate::support::hooking::{ASKED, DENIED, USER_POLICY, bash, guarded, hook, keeping, verdict};
use crate::support::ledger::records;
use crate::support::publishing::{self, TARGET, replacing, stage};

struct Killer {
    rng: Rng,
    /// Follows the length of a run, so that kills gather near its end, where files are written.
    window: Duration,
    killed: usize,
}

impl Killer {
    /// Says whether the command ended before the kill.
    fn run(&mut self, scratch: &Scratch, arguments: &str, input: &str) -> bool {
        let mut child = scratch
            .command(INTERLOCK)
            .args(arguments.split_whitespace())
            .spawn()
            .unwrap();
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        self.kill(&mut child);
        let output = child.wait_with_output().unwrap();
        let has_ended = output.status.code().is_some();
        assert!(!has_ended || output.status.success(), "{output:?}");
        self.note(has_ended)
    }

    fn kill(&mut self, child: &mut Child) {
        std::thread::sleep(self.window.mul_f64(0.3 + 0.7 * self.rng.f64()));
        child.kill().unwrap();
    }

    fn note(&mut self, has_ended: bool) -> bool {
        self.window = self.window.mul_f64(if has_ended { 0.6 } else { 1.2 });
        self.killed += usize::from(!has_ended);
        has_ended
    }
}

fn until_enough_are_killed(mut round: impl FnMut(&mut Killer, usize)) {
    let mut killer = Killer {
        rng: seeded(),
        window: Duration::from_millis(20),
        killed: 0,
    };
    let mut rounds = 0;
    while killer.killed < size(8, 200) {
        round(&mut killer, rounds);
        rounds += 1;
    }
    println!("{} of {rounds} runs were killed", killer.killed);
}

#[test]
fn publishing_leaves_the_old_file_or_a_recorded_new_one() {
    let scratch = publishing::project();
    scratch
        .run(&stage(&scratch, "candidate", "first", json!({})))
        .ok();
    until_enough_are_killed(|killer, round| {
        let (old, new) = (scratch.read(TARGET), round.to_string().repeat(200_000));
        let recorded = verified(&scratch)["enforced"]["pass"].as_u64();
        let has_ended = killer.run(
            &scratch,
            &stage(&scratch, "candidate", &new, replacing(&old)),
            "",
        );
        let (found, recorded_now) = (
            scratch.read(TARGET),
            verified(&scratch)["enforced"]["pass"].as_u64(),
        );
        assert!(
            found == new && recorded_now > recorded || found == old && !has_ended,
            "round {round}"
        );
    });
}

#[test]
fn appending_loses_no_answered_call() {
    let (scratch, mut answered) = (guarded(), Vec::new());
    verdict(&scratch, "ls");
    until_enough_are_killed(|killer, round| {
        let mut payload = bash(DENIED);
        payload["tool_use_id"] = round.to_string().into();
        if killer.run(&scratch, HOOK, &payload.to_string()) {
            answered.push(payload["tool_use_id"].take());
        }
        verified(&scratch);
    });
    assert_eq!(verdict(&scratch, "ls"), "pass");
    let found = records(&scratch);
    assert!(
        answered
            .iter()
            .all(|id| found.iter().any(|record| record["call"] == *id))
    );
    assert_eq!(verified(&scratch)["chain"]["last"], found.len());
}

#[test]
fn approving_is_recorded_or_has_no_effect() {
    let scratch = guarded();
    until_enough_are_killed(|killer, round| {
        let command = format!("{ASKED}-{round}");
        let id = held(&scratch, &command);
        let has_ended = killer.run(&scratch, &format!("reviews approve {id}"), "");
        verified(&scratch);
        let (found, runs) = (
            status(&scratch, &id),
            hook(&scratch, "codex", bash(&command)).is_null(),
        );
        let is_recorded = records(&scratch)
            .iter()
            .any(|record| record["kind"] == "review" && record["review"] == id);
        assert!(
            found == "approved" && runs && is_recorded || found == "pending" && !runs && !has_ended,
            "{found}"
        );
    });
}

#[test]
fn installing_leaves_whole_settings_and_a_home_that_works() {
    let (scratch, install) = (Scratch::new(), "install-hook --for claude-code");
    let old = json!({"model": "x".repeat(20_000)}).to_string();
    scratch.write(SETTINGS, &old).run(install).ok();
    let (new, backup) = (scratch.read(SETTINGS), format!("{SETTINGS}.interlock-bak"));
    until_enough_are_killed(|killer, round| {
        for dir in ["../.interlock", "../.claude"] {
            // The last round may have been killed before it made the folder.
            let _ = fs::remove_dir_all(scratch.path(dir));
        }
        let has_ended = killer.run(scratch.write(SETTINGS, &old), install, "");
        let found = scratch.read(SETTINGS);
        assert!(
            found == new && scratch.has(&backup) || found == old && !has_ended,
            "round {round}"
        );
        assert!(!scratch.has(&backup) || scratch.read(&backup) == old);
        assert_eq!(verdict(&scratch, "ls"), "pass");
    });
}

#[test]
fn saving_a_policy_leaves_the_old_one_or_the_new() {
    let scratch = guarded();
    let [old, new] = ["old", "new"].map(|name| keeping(&[name]).to_string() + &" ".repeat(200_000));
    until_enough_are_killed(|killer, _| {
        let mut console = Console::start(scratch.write(USER_POLICY, &old), &[]);
        console.unlock();
        let (mut stream, mut answer) = (console.begin_save(&new), String::new());
        killer.kill(&mut console.process);
        _ = stream.read_to_string(&mut answer);
        let has_ended = killer.note(answer.contains("Saved."));
        let found = scratch.read(USER_POLICY);
        assert!(
            found == new || found == old && !has_ended,
            "{}",
            found.trim()
        );
    });
}

#[test]
fn a_checkpoint_is_whole_or_is_made_by_the_next_call() {
    let scratch = guarded();
    until_enough_are_killed(|killer, round| {
        let names: Vec<_> = (0..40)
            .map(|file| format!("work/{}/{file}", file % 4))
            .collect();
        let content = |name: &str| format!("{round} {name} ").repeat(500);
        for name in &names {
            scratch.write(name, content(name));
        }
        let call = bash("make clean");
        // An agent runs no call whose hook was killed.
        if !killer.run(&scratch, HOOK, &call.to_string()) {
            assert_eq!(verdict(&scratch, "make clean"), "pass");
        }
        fs::remove_dir_all(scratch.path("work")).unwrap();
        killer.run(&scratch, HOOK, &ended(call).to_string());
        let steps = scratch.run("restore --json").ok().hides("gaps").json();
        let restore = format!("restore {} --yes", steps[0]["id"].as_str().unwrap());
        if !killer.run(&scratch, &restore, "") {
            scratch.run(&restore).ok();
        }
        for name in &names {
            assert!(
                scratch.read(name) == content(name),
                "{name} in round {round}"
            );
        }
    });
}
