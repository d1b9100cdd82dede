//! The assertions and the rules that these tests share.

use serde_json::{Value, json};

use crate::scratch::{Scratch, plain, rule};
use crate::support::confined::{MOUNTS, attempts, changes, inside};

pub(super) const SUPERVISOR: &[&str] = &["--tier", "supervisor"];

/// It tries both tiers, unless the flags name one.
#[track_caller]
fn all_fail(scratch: &Scratch, flags: &[&str], attempts: &str) {
    let mut runs = vec![flags.to_vec()];
    if !flags.contains(&"--tier") {
        runs = vec![[flags, MOUNTS].concat(), [flags, SUPERVISOR].concat()];
    }
    for flags in runs {
        let done = inside(scratch, &flags, &format!("{attempts}echo done")).ok();
        assert_eq!(done.out, "done\n", "{flags:?}");
    }
}

/// Each script fails inside, and works unconfined on a copy of the home folder.
#[track_caller]
pub(super) fn blocks(scratch: &Scratch, flags: &[&str], scripts: &[impl AsRef<str>]) {
    all_fail(scratch, flags, &attempts(scripts));
    for script in scripts {
        let copy =
            "rm -rf ../../copy && cp -a .. ../../copy 2> /dev/null; cd ../../copy/project || exit";
        scratch.sh(&format!("{copy}\n{}", script.as_ref())).ok();
    }
}

/// No way to change these files works. The tests in `controls` show that each way works elsewhere.
#[track_caller]
pub(super) fn holds(scratch: &Scratch, flags: &[&str], files: &[&str]) {
    let contents = || {
        Vec::from_iter(
            files
                .iter()
                .map(|name| std::fs::read(scratch.path(name)).ok()),
        )
    };
    let before = contents();
    for name in files {
        all_fail(scratch, flags, &changes(name));
    }
    assert_eq!(contents(), before);
}

/// As [`holds`], for a ledger, which gains a record of each refusal.
#[track_caller]
pub(super) fn holds_ledger(scratch: &Scratch, flags: &[&str], ledger: &str) {
    let before = scratch.read(ledger);
    all_fail(scratch, flags, &changes(ledger));
    let after = scratch.read(ledger);
    let mut added = after.strip_prefix(&before).unwrap().lines();
    assert!(added.all(|line| line.contains("tool://sandbox")), "{after}");
}

/// No way to read these files works.
#[track_caller]
pub(super) fn hides(scratch: &Scratch, flags: &[&str], files: &[&str]) {
    for name in files {
        let reads = [
            format!("cat {name}"),
            format!("chmod 644 {name}; cat {name}"),
            format!("ln {name} hard"),
        ];
        blocks(scratch, flags, &reads);
    }
}

/// The run does not start, and names this remedy.
#[track_caller]
pub(super) fn refuses(scratch: &Scratch, flags: &[&str], remedy: &str) {
    inside(scratch, flags, "echo $((6 * 7))!")
        .exits(1)
        .complains(remedy)
        .hides("42!");
}

/// A rule that lets the broker publish `"KIND URI"`.
pub(super) fn publishes(what: &str) -> Value {
    rule(
        "ship",
        &format!("allow publish {what}"),
        json!({"actor": "bot"}),
    )
}

/// A rule that protects the tree `a/b/gen`.
pub(super) fn generated() -> Value {
    plain("gen", "deny modify tree repo://a/b/gen/**")
}

/// Whether what is made for [`generated`], or for a file in `out`, is still there.
pub(super) fn has_placeholders(scratch: &Scratch) -> bool {
    scratch.has("a") || scratch.has("out")
}
