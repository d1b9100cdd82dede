use interlock_broker::Result;
use interlock_store::reviews::Status;
use interlock_ops::doctor::{self, Health};
use maud::{Markup, html};

use super::{Visit, audit, ops, reviews};
use crate::index::WINDOWS;
use crate::widgets::{self, heading, link, micros, number};
use crate::{chain, charts, held};

pub fn screen(visit: &Visit) -> Result<Markup> {
    let window = WINDOWS
        .into_iter()
        .find(|window| window.name == visit.get("window"))
        .unwrap_or(WINDOWS[0]);
    let focus = visit.get("slot").parse::<i64>().ok();
    let mut index = held(&visit.app.index);
    let verdicts = |slot| {
        index
            .totals(window, slot)
            .map_or([0; 4], |found| found.verdicts)
    };
    let slots: Vec<_> = window.range().map(|slot| (slot, verdicts(slot))).collect();
    let totals = index
        .sum(window, focus.map_or(window.range(), |slot| slot..=slot))
        .clone();
    let end = focus
        .and_then(|slot| index.totals(window, slot))
        .map(|found| found.newest + 1);
    let (indexed, is_complete) = (index.len(), index.is_complete);
    drop(index);

    let newest = audit::Page::read(
        visit,
        &audit::Filter {
            end,
            hides_probes: true,
            ..audit::Filter::default()
        },
        8,
    );
    let (latency, rules, monitored) = (
        totals.latencies.percentiles(),
        totals.rules.top(5),
        totals.monitored.top(5),
    );
    let windows = WINDOWS.map(|each| {
        (
            each.title.into(),
            link("activity", &[("window", each.name)]),
            each == window,
        )
    });
    Ok(html! {
        (heading("Activity", "What the guard has decided.", widgets::tabs(windows)))
        div #activity .stack data-live {
            (glance(visit)?)
            @if !is_complete { p.notice { "Reading the ledger: " (number(indexed as u64)) " records so far. The totals will grow." } }
            @if indexed == 0 && is_complete {
                section.card { (widgets::empty("No decisions yet", html! { p { "Put the guard in front of your agent, then let it make one call." } (widgets::command("interlock setup")) })) }
            }
            div.grid.wide-left {
                section.card {
                    header { h2 { "Decisions" } @if let Some(slot) = focus { a href=(link("activity", &[("window", window.name)])) { "From " (widgets::time(window.start_of(slot))) " · show all" } } }
                    (charts::timeline(window, &slots, focus))
                }
                section.card { h2 { "Verdicts" } (charts::mix(totals.verdicts)) }
            }
            div.grid.thirds {
                section.card { h2 { "Rules that stepped in" } @if rules.is_empty() { p.dim { "Nothing was stopped in this time." } } (charts::ranking(&rules, "bad")) }
                section.card { h2 { "Monitor findings" } @if monitored.is_empty() { p.dim { "No monitor rule would have stopped a call." } } (charts::ranking(&monitored, "info")) }
                section.card {
                    h2 { "Time to decide" }
                    @if totals.verdicts == [0; 4] { p.dim { "No decision in this time." } } @else { div.figures { @for (label, value) in [("median", latency.p50), ("p95", latency.p95), ("p99", latency.p99)] { div { b { (micros(value)) } span.dim { (label) } } } } }
                    h2 { "Reviews settled" }
                    @let settled = totals.settled.top(3);
                    @if settled.is_empty() { p.dim { "None in this time." } }
                    div.figures { @for row in &settled { div { b { (number(row.count)) } span.dim { (row.name) } } } }
                }
            }
            @if indexed > 0 { section.card.flush { header { h2 { "Newest" } a href="#/audit" { "Audit log" } } (newest.table(&audit::Filter::default(), None)) } }
        }
    })
}

fn glance(visit: &Visit) -> Result<Markup> {
    let checks = ops::checks(visit, false);
    let worst = checks
        .iter()
        .filter(|check| check.health != Health::Enforced)
        .max_by_key(|check| check.health);
    let detail = worst.map_or("The hook stopped a forbidden probe.".into(), |check| {
        format!("{}: {}.", check.name, check.detail)
    });
    let protection = match doctor::overall(&checks) {
        _ if checks.is_empty() => (
            "plain",
            "Checking",
            "Sending probes through the hook.".into(),
        ),
        Health::Enforced => ("good", "On", detail),
        Health::Degraded => ("warn", "Degraded", detail),
        Health::Unprotected => ("bad", "Unprotected", detail),
    };
    let waiting = reviews::with_status(&visit.app, Some(Status::Pending))?.len();
    let count = format!("{waiting} waiting");
    let queue = if waiting == 0 {
        ("good", "Nothing waiting", "No call is held for you.".into())
    } else {
        ("warn", &*count, "Held until you approve or reject.".into())
    };
    let tiles = [
        ("Protection", "ops", protection),
        ("Ledger", "audit", widgets::chain(&chain::badge(&visit.app))),
        ("Reviews", "reviews", queue),
    ];
    Ok(
        html! { div.grid.thirds { @for (title, screen, (tone, word, detail)) in tiles {
            a.card.tile id={ "tile-" (screen) } href=(link(screen, &[])) { span.dim { (title) } strong { span class={ "dot " (tone) } {} (word) } span.dim { (widgets::prose(&detail)) } }
        } } },
    )
}
