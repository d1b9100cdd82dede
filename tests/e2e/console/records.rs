//! From a number to its records.

use std::borrow::Cow;

use interlock_engine::Outcome;
use interlock_host::settings::LedgerFiles;
use interlock_store::ledger::{Caller, Decided, Durability, Enforced, Entry, Event, Ledger};
use jiff::SignedDuration;

use super::{call, guarded, unlocked};
use crate::scratch::Scratch;
use crate::support::ledger::LEDGER;

/// Adds decisions that were made this many minutes ago. One with no rule is an error.
fn record(scratch: &Scratch, minutes: i64, count: usize, rule: Option<&str>, enforced: Enforced) {
    let files = LedgerFiles {
        records: scratch.path(LEDGER),
        key: scratch.path("../.interlock/receipts.key"),
    };
    let said = rule.map_or(Outcome::Fault, |_| Outcome::Deny);
    let mut decided = Decided::new(Caller::agent("codex"), said, enforced);
    match enforced {
        Enforced::Pass => decided.monitored.extend(rule.map(Cow::from)),
        _ => decided.rule = rule.map(Cow::from),
    }
    let mut entry = Entry::now(Event::Call(decided));
    entry.time -= SignedDuration::from_mins(minutes);
    let ledger = Ledger::open(&files).unwrap();
    ledger
        .append_all(&vec![entry; count], Durability::Written)
        .unwrap();
}

/// Each link of a page that shows a count, with that count.
fn counted_links(page: &str) -> Vec<(String, usize)> {
    let mut links = Vec::new();
    for link in page.split("<a href=\"#/").skip(1) {
        let (address, rest) = link.split_once('"').unwrap();
        let inside = rest.split_once("</a>").unwrap().0;
        if let Some((_, count)) = inside.split_once("<b>") {
            let count = count.split_once("</b>").unwrap().0.parse().unwrap();
            links.push((address.replace("&amp;", "&"), count));
        }
    }
    links
}

#[test]
fn every_count_on_activity_opens_exactly_its_records() {
    let scratch = guarded();
    record(&scratch, 600, 9, Some("rule-0"), Enforced::Deny);
    for nth in 0..7 {
        record(
            &scratch,
            20,
            nth + 1,
            Some(&format!("rule-{nth}")),
            Enforced::Deny,
        );
    }
    record(&scratch, 10, 2, Some("rule-0"), Enforced::Ask);
    record(&scratch, 10, 3, Some("rule-0"), Enforced::Pass);
    record(&scratch, 10, 4, None, Enforced::Deny);
    let console = unlocked(&scratch);
    // Doctor's probes are in the ledger by now, and must be in no count.
    let whole = console
        .once_it_says("activity", "checked at")
        .says("And 3 more")
        .says("(error)")
        .out;
    let bar = whole
        .rsplit("slot=")
        .next()
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    let narrowed = console
        .view(&format!("activity?slot={bar}"))
        .lacks("rule-6")
        .out;
    for (page, expected_total) in [(whole.as_str(), 74), (&narrowed, 18)] {
        let links = counted_links(page);
        assert_eq!(
            links.iter().map(|(_, count)| count).sum::<usize>(),
            expected_total
        );
        for (address, count) in links {
            assert_eq!(
                console.view(&address).out.matches("id=\"row-").count(),
                count,
                "{address}"
            );
        }
    }
}

#[test]
fn a_record_opens_on_a_page_that_holds_it_with_its_reason() {
    let scratch = guarded();
    call(&scratch, "git push --force origin main");
    record(&scratch, 0, 120, Some("other"), Enforced::Deny);
    let console = unlocked(&scratch);
    console
        .once_it_says("audit", "All 121 records")
        .lacks("id=\"row-1\"");
    let why = scratch
        .run("why agent risk unleased-force-push --policy builtin:coding-agent --json")
        .json();
    let reason = why["reason"]
        .as_str()
        .unwrap()
        .split(['`', '\''])
        .next()
        .unwrap();
    console
        .view("audit?record=1")
        .says("id=\"row-1\"")
        .says(reason);
}

#[test]
fn a_search_finds_what_rows_show() {
    let scratch = guarded();
    call(&scratch, "git push origin main");
    call(&scratch, "cat ~/.aws/credentials");
    record(&scratch, 0, 1, Some("only-watching"), Enforced::Pass);
    let console = unlocked(&scratch);
    console.once_it_says("audit", "All 3 records");
    for (words, seq) in [
        ("git+push+main", 1),
        ("~/.aws/credentials", 2),
        ("only-watching", 3),
    ] {
        let found = console
            .view(&format!("audit?q={words}"))
            .says(&format!("id=\"row-{seq}\""));
        assert_eq!(found.out.matches("id=\"row-").count(), 1, "{words}");
    }
    console
        .view("audit?q=zebra")
        .says("Widen the filter")
        .lacks("interlock setup");
}

#[test]
fn an_edited_record_shows_no_verdict_and_no_proof() {
    let scratch = guarded();
    call(&scratch, "cat ~/.aws/credentials");
    let console = unlocked(&scratch);
    console.once_it_says("audit?record=1", "Proven by its digest");
    scratch.write(
        LEDGER,
        scratch
            .read(LEDGER)
            .replace(r#""enforced":"deny""#, r#""enforced":"pass""#),
    );
    let page = console.view("audit?record=1").says("Altered");
    page.lacks("Proven").lacks("good\">Passed");
}
