//! Many hooks at once.

use serde_json::json;

use super::{size, verified};
use crate::scratch::merged;
use crate::support::hooking::{DENIED, bash, decision, guarded, hook};
use crate::support::ledger::records;

const AT_ONCE: usize = 32;

#[test]
fn each_call_gets_one_record_in_one_chain() {
    let (scratch, calls) = (&guarded(), size(2 * AT_ONCE, 10_000));
    let make = |nth: usize| {
        let (command, expected) = [("ls", "pass"), (DENIED, "deny")][nth % 2];
        let answer = hook(
            scratch,
            "claude-code",
            merged(bash(command), json!({"tool_use_id": nth.to_string()})),
        );
        assert_eq!(decision(&answer), expected, "{answer}");
    };
    std::thread::scope(|scope| {
        for first in 0..AT_ONCE {
            scope.spawn(move || {
                for nth in (first..calls).step_by(AT_ONCE) {
                    make(nth);
                }
            });
        }
    });
    assert_eq!(
        verified(scratch)["chain"],
        json!({"state": "intact", "first": 1, "last": calls})
    );
    let mut found: Vec<usize> = records(scratch)
        .iter()
        .map(|record| record["call"].as_str().unwrap().parse().unwrap())
        .collect();
    found.sort_unstable();
    assert!(found.into_iter().eq(0..calls));
}
