//! One record in full, with the call behind it.

use interlock_guard::detect::{mask_secrets, strings};
use interlock_store::ledger::class::deciding_rule;
use interlock_store::ledger::follow::Follower;
use interlock_store::ledger::search::Search;
use interlock_store::ledger::{Decided, Entry, Record, SANDBOX_TOOL};
use maud::{Markup, html};

use super::records::{effect_text, label};
use crate::error::Result;
use crate::filter::{Filter, Place};
use crate::visit::{AS_THE_HOOK, Visit};
use crate::widgets::{self, Tone, code, link, number, pill};

/// How far from a record the others of its call are looked for.
const NEARBY_RECORDS: usize = 200;
const MAX_CALL_CHARS: usize = 6_000;

/// The record with this number. `close` is the address of the page without it.
pub(super) fn record(visit: &Visit, ledger: &Follower, seq: u64, close: &str) -> Result<Markup> {
    let around = Search {
        before: Some(ledger.index().position_of(seq) + NEARBY_RECORDS),
        ..Search::newest(2 * NEARBY_RECORDS)
    };
    let nearby = ledger.search(&around, |_| true)?;
    let close = html! { a #close href=(close) data-stay { "Close" } };
    let Some(Record { entry, mac, .. }) = nearby.records().find(|record| record.seq == seq) else {
        return Ok(
            html! { header { h2 { "There is no record " (number(seq)) " in this ledger" } (close) } },
        );
    };
    let related = nearby
        .records()
        .filter(|other| other.seq != seq && are_related(&entry, &other.entry));
    let is_altered = nearby.is_altered(seq);
    let is_a_call = |decided: &&Decided<'_>| {
        decided
            .tool
            .as_deref()
            .is_some_and(|tool| tool != SANDBOX_TOOL)
    };
    Ok(html! {
        header { h2 { "Record " (number(seq)) " " (label(&nearby, seq, &entry)) } (close) }
        @if is_altered {
            (widgets::problem("This record fails its MAC: it was changed after it was written. Do not rely on what it says."))
        }
        dl.facts {
            (facts(visit, &entry))
            dt { "MAC" } dd { (code(mac)) }
            @for other in related {
                @let place = Place { before: None, record: Some(other.seq) };
                dt { "See also" }
                dd {
                    a href=(Filter::default().address_at(place)) { "Record " (number(other.seq)) }
                    " " (label(&nearby, other.seq, &other.entry))
                }
            }
        }
        @if !is_altered {
            @if let Some(decided) = entry.decided().filter(is_a_call) {
                h2 { "The call" }
                (call_behind(visit, ledger, decided))
            }
        }
    })
}

/// Why a rule exists, if one of this name is in force here now. The ledger keeps no reasons.
fn reason_of(visit: &Visit, id: &str) -> Option<String> {
    let in_force = visit.in_force(&AS_THE_HOOK).ok()?;
    let mut rules = in_force
        .layers()
        .iter()
        .flat_map(|layer| layer.unpaused.rules());
    let rule = rules.find(|rule| rule.id == id)?;
    if rule.reason.is_empty() {
        return Some(interlock_engine::explain::rule(rule));
    }
    Some(rule.reason.clone())
}

fn call_of<'e>(entry: &'e Entry<'_>) -> Option<&'e str> {
    entry.caller()?.call.as_deref()
}

fn are_related(one: &Entry<'_>, other: &Entry<'_>) -> bool {
    let same_call = call_of(one).is_some() && call_of(one) == call_of(other);
    let same_review = one.review().is_some() && one.review() == other.review();
    same_call || same_review
}

fn facts(visit: &Visit, entry: &Entry<'_>) -> Markup {
    let decided = entry.decided();
    let remark = entry.remark();
    let texts = [
        ("Tool", decided.and_then(|decided| decided.tool.as_deref())),
        ("Agent", entry.caller().map(|caller| &*caller.agent)),
        ("Note", remark.as_deref()),
        ("Call", call_of(entry)),
        (
            "Policies' hash",
            decided.and_then(|decided| decided.epoch.as_deref()),
        ),
        (
            "Digest",
            decided.and_then(|decided| decided.digest.as_deref()),
        ),
    ];
    html! {
        dt { "Time" }
        dd {
            (widgets::time(entry.time))
            @if let Some(micros @ 1..) = decided.map(|decided| decided.micros) {
                span.dim { ", decided in " (widgets::micros(micros)) }
            }
        }
        @if let Some(decided) = decided {
            dt { "Policy said" } dd { (widgets::outcome(decided.said)) }
            @if !decided.effects.is_empty() {
                dt { "Effects" }
                dd { @for effect in &decided.effects { div { (code(&effect_text(visit, effect))) } } }
            }
            @if !decided.monitored.is_empty() {
                dt { "Monitored" } dd { (code(&decided.monitored.join(", "))) }
            }
        }
        @if let Some(rule) = deciding_rule(entry) {
            dt { "Rule" }
            dd {
                (code(rule))
                @if let Some(reason) = reason_of(visit, rule) { div { (widgets::prose(&reason)) } }
            }
        }
        @if let Some(review) = entry.review() {
            dt { "Review" } dd { a href=(link("reviews", &[("id", review)])) { (code(review)) } }
        }
        @for (name, text) in texts {
            @if let Some(text) = text { dt { (name) } dd { (code(text)) } }
        }
    }
}

/// The call as its transcript has it.
fn call_behind(visit: &Visit, ledger: &Follower, decided: &Decided<'_>) -> Markup {
    if !visit.is_unlocked() {
        return widgets::locked("see its arguments");
    }
    let found = match (&decided.caller.session, &decided.caller.call) {
        (Some(session), Some(call)) => visit.app.transcripts().find(session, call),
        _ => Ok(None),
    };
    // Most often the error is that there are no transcripts at all.
    let Ok(Some(real)) = found else {
        return html! {
            p.dim { "No transcript has this call. Only those of Claude Code and Codex are read, and old ones may be gone." }
        };
    };
    let is_proven = match (ledger.key(), &decided.digest) {
        (Ok(Some(key)), Some(digest)) => real
            .digested_forms()
            .iter()
            .any(|form| key.digest(form) == *digest),
        _ => false,
    };
    let texts: Vec<_> = real.result.iter().flat_map(strings).collect();
    let output = mask_secrets(&texts.join("\n"));
    html! {
        p {
            @if is_proven {
                (pill(Tone::Good, "Proven by its digest"))
            } @else {
                (pill(Tone::Warn, "Same id, but the digest does not prove it"))
            }
        }
        (widgets::block(&interlock_guard::preview(&real.call, MAX_CALL_CHARS)))
        @if !output.is_empty() {
            h2 { "What the model got" }
            (widgets::block(&output[..output.floor_char_boundary(MAX_CALL_CHARS)]))
        }
        p { a href=(link("playground", &[("call", real.id())])) { "Open in the playground" } }
    }
}
