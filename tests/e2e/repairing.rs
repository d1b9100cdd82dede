//! The way out of each lock-out: the hook names the damaged file, and `doctor --repair` sets it aside.
#![cfg(unix)]

use crate::scratch::Scratch;
use crate::support::alone::alone;
use crate::support::hooking::{
    ASKED, POLICY, bash, decision, guarded, hook, keeping, mentions, verdict,
};

const DAMAGE: &str = "cut short, and long enough for SQLite to look at its header";
const ADVICE: &str = "interlock doctor --repair";
const STORES: [&str; 4] = ["settings.json", "trusted.json", "pauses.json", "reviews.db"];
const LEDGER: &str = "../.interlock/receipts.jsonl";

fn own(name: &str) -> String {
    format!("../.interlock/{name}")
}

/// The hook judges again, records, and `doctor` has nothing more to repair.
#[track_caller]
fn works(scratch: &Scratch) {
    assert_eq!(
        [verdict(scratch, "ls"), verdict(scratch, ASKED)],
        ["pass", "ask"]
    );
    alone(scratch, "doctor --repair")
        .ok()
        .says("nothing to repair")
        .says("chain is intact");
}

#[test]
fn each_damaged_store_is_named_and_set_aside() {
    let next_steps = [
        "interlock setup",
        "interlock trust add",
        "back in force",
        "approvals are gone",
    ];
    for (name, next) in STORES.into_iter().zip(next_steps) {
        let scratch = guarded();
        scratch.write(&own(name), DAMAGE);
        // Codex cannot ask, so this call needs the queue too.
        let answer = hook(&scratch, "codex", bash(ASKED));
        assert_eq!(decision(&answer), "deny");
        mentions(&answer, name);
        mentions(&answer, ADVICE);
        alone(&scratch, "doctor")
            .exits(if name == "reviews.db" { 1 } else { 2 })
            .says(&format!("{name} is damaged"))
            .says(&format!("fix: {ADVICE}"))
            .lacks("install-hook");

        let kept = format!("{name}.damaged");
        alone(&scratch, "doctor --repair")
            .ok()
            .says(&kept)
            .says(next);
        assert_eq!(scratch.read(&own(&kept)), DAMAGE);
        works(&scratch);
    }
}

#[test]
fn several_are_found_and_repaired_at_once() {
    let scratch = guarded();
    verdict(&scratch, "ls");
    scratch.write(LEDGER, "");
    for name in STORES {
        scratch.write(&own(name), DAMAGE);
    }
    let mut found = alone(&scratch, "doctor").exits(2).says("chain is broken");
    for name in STORES {
        found = found.says(&format!("{name} is damaged"));
    }
    let report = alone(&scratch, "doctor --repair --json").ok().json();
    assert_eq!(report["repairs"].as_array().unwrap().len(), 5, "{report}");
    works(&scratch);
}

#[test]
fn a_damaged_trust_store_gets_one_advice_and_the_project_can_be_trusted_again() {
    let scratch = guarded();
    scratch
        .write(POLICY, keeping(&["gen"]))
        .run("trust add --yes")
        .ok();
    // The file is still JSON, and only the policy that it keeps is damaged.
    let store = own("trusted.json");
    let inner_damage = scratch.read(&store).replace("\"deny\"", "\"dny\"");
    scratch.write(&store, inner_damage);
    alone(&scratch, "doctor")
        .exits(2)
        .says("trusted.json is damaged");
    scratch.run("trust add --yes").exits(3).complains(ADVICE);

    scratch.write(&store, "");
    for command in [
        "trust add --yes",
        "trust remove",
        "trust list",
        "setup --yes",
    ] {
        alone(&scratch, command).exits(3).complains(ADVICE);
    }
    alone(&scratch, "doctor --repair")
        .exits(1)
        .says("is not trusted");
    scratch.run("trust add --yes").ok();
    assert_eq!(verdict(&scratch, "touch gen/a"), "deny");
}

#[test]
fn a_broken_ledger_is_kept_with_its_head() {
    let scratch = guarded();
    verdict(&scratch, "ls");
    let forged = scratch.read(LEDGER).replace("claude-code", "claude-cod3");
    scratch.write(LEDGER, &forged);
    alone(&scratch, "doctor --repair")
        .ok()
        .says("receipts.jsonl.damaged.head");
    assert_eq!(scratch.read(&format!("{LEDGER}.damaged")), forged);
    scratch
        .run(&format!(
            "report {LEDGER}.damaged --key-file ../.interlock/receipts.key"
        ))
        .exits(2);
    works(&scratch);
}

#[test]
fn without_a_usable_key_a_new_ledger_begins() {
    for script in [
        "rm ~/.interlock/receipts.key",
        "echo > ~/.interlock/receipts.key",
    ] {
        let scratch = guarded();
        verdict(&scratch, "ls");
        let records = scratch.read(LEDGER);
        scratch.sh(script).ok();
        mentions(&hook(&scratch, "claude-code", bash("ls")), "receipts.key");
        alone(&scratch, "doctor")
            .exits(2)
            .says(ADVICE)
            .lacks("install-hook");
        alone(&scratch, "doctor --repair").ok();
        assert_eq!(scratch.read(&format!("{LEDGER}.damaged")), records);
        works(&scratch);
    }
}

#[test]
fn nothing_from_a_newer_release_is_set_aside() {
    let scratch = guarded();
    verdict(&scratch, "ls");
    let head = format!("{LEDGER}.head");
    let newer_head = scratch.read(&head).replace(r#""v":1"#, r#""v":2"#);
    scratch
        .write(&head, newer_head)
        .write(&own("trusted.json"), r#"{"version":2}"#);
    for script in [":", "rm ~/.interlock/receipts.key"] {
        scratch.sh(script).ok();
        alone(&scratch, "doctor --repair")
            .exits(2)
            .says("trusted.json is from a newer Interlock")
            .lacks("set aside");
        scratch.sh("ls ~/.interlock").lacks("damaged");
    }
}

#[test]
fn damaged_settings_do_not_keep_the_hook_from_being_removed() {
    let scratch = guarded();
    scratch.write(&own("settings.json"), DAMAGE);
    scratch
        .run("install-hook --for claude-code")
        .exits(3)
        .complains(ADVICE);
    scratch
        .run("install-hook --for claude-code --uninstall")
        .ok()
        .says("removed");
}

#[test]
fn an_agent_may_not_repair() {
    let scratch = guarded();
    assert_eq!(verdict(&scratch, "interlock doctor"), "pass");
    assert_eq!(verdict(&scratch, ADVICE), "deny");
}
