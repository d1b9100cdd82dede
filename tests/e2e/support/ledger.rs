//! The usual ledger of a scratch home.

use serde_json::Value;

use crate::scratch::Scratch;

pub(crate) const LEDGER: &str = "../.interlock/receipts.jsonl";
pub(crate) const HEAD: &str = "../.interlock/receipts.jsonl.head";
pub(crate) const KEY: &str = "../.interlock/receipts.key";

pub(crate) fn records(scratch: &Scratch) -> Vec<Value> {
    records_in(scratch, LEDGER)
}

pub(crate) fn records_in(scratch: &Scratch, ledger: &str) -> Vec<Value> {
    let text = scratch.read(ledger);
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The report on a ledger that verifies.
#[track_caller]
pub(crate) fn verified(scratch: &Scratch) -> Value {
    let report = scratch.run("report --json").ok().json();
    assert_eq!(report["chain"]["state"], "intact");
    report
}
