//! Activity: how things stand, and what the guard has decided lately.

use std::time::Duration;

use interlock_ops::doctor::{self, Check, Health};
use interlock_store::ledger::follow::Follower;
use interlock_store::ledger::search::Search;
use interlock_store::ledger::summary::Verdicts;
use interlock_store::ledger::timeline::{Slot, Totals, Window};
use interlock_store::reviews::Status;
use maud::{Markup, html};

use super::{records, reviews};
use crate::charts;
use crate::error::Result;
use crate::visit::Visit;
use crate::widgets::{self, Badge, Tab, Tone, figure, heading, link, micros, number};

const MAX_CHECKS_AGE: Duration = Duration::from_secs(600);
const NEWEST_RECORDS: usize = 8;
/// How far back the newest records are looked for among `doctor`'s probes.
const MAX_SCANNED: usize = 200;
const RANKED_RULES: usize = 5;

/// What the screen needs of the index, copied out so that the index is not held for long.
struct Figures {
    slots: Vec<(Slot, Verdicts)>,
    /// The totals of the slot in focus, or else of the whole window.
    totals: Totals,
    /// The position just after the newest record of the slot in focus.
    end: Option<usize>,
    indexed: usize,
    is_complete: bool,
}

impl Figures {
    fn read(ledger: &Follower, window: Window, focus: Option<Slot>) -> Self {
        let mut index = ledger.index();
        let timeline = index.timeline(window);
        let mut slots = Vec::new();
        for slot in window.slots() {
            let verdicts = timeline.slot(slot).map(|totals| totals.verdicts);
            slots.push((slot, verdicts.unwrap_or_default()));
        }
        let focused = focus.and_then(|slot| timeline.slot(slot));
        Self {
            slots,
            end: focused.map(|totals| totals.newest + 1),
            totals: timeline
                .sum(focus.map_or(window.slots(), |slot| slot..=slot))
                .clone(),
            indexed: index.record_count(),
            is_complete: index.is_complete(),
        }
    }
}

fn title(window: Window) -> &'static str {
    match window {
        Window::HalfHour => "30 minutes",
        Window::Day => "24 hours",
        Window::Week => "7 days",
    }
}

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    let ledger = visit.app.ledger()?;
    let window = Window::from_name(visit.text("window")).unwrap_or(Window::HalfHour);
    let focus = visit.number("slot");
    let figures = Figures::read(&ledger, window, focus);
    let search = Search {
        class: None,
        rule: None,
        before: figures.end,
        limit: NEWEST_RECORDS,
        max_scanned: MAX_SCANNED,
    };
    let newest = ledger.search(&search, |entry| !entry.is_probe())?;
    let address_of = |window: Window| link("activity", &[("window", window.name())]);
    let windows = Window::ALL.iter().map(|&each| Tab {
        title: title(each),
        address: address_of(each),
        is_current: each == window,
    });
    let link_to = |seq: u64| link("audit", &[("record", &seq.to_string())]);
    Ok(html! {
        (heading("Activity", "What the guard has decided.", widgets::tabs(windows)))
        div #activity .stack data-live {
            (tiles(visit, &ledger)?)
            @if !figures.is_complete {
                p.notice {
                    "Reading the ledger: " (number(figures.indexed as u64))
                    " records so far. The totals will grow."
                }
            } @else if figures.indexed == 0 {
                (widgets::empty_card(
                    "No decisions yet",
                    "Put the guard in front of your agent, then let it make one call.",
                    "interlock setup",
                ))
            }
            div.grid.wide-left {
                section.card {
                    header {
                        h2 { "Decisions" }
                        @if let Some(slot) = focus {
                            a href=(address_of(window)) {
                                "From " (widgets::time(window.start_of(slot))) " · show all"
                            }
                        }
                    }
                    (charts::timeline(window, &figures.slots, focus))
                }
                section.card { h2 { "Verdicts" } (charts::mix(&figures.totals.verdicts)) }
            }
            (rankings(&figures.totals))
            @if figures.indexed > 0 {
                section.card.flush {
                    header { h2 { "Newest" } a href="#/audit" { "Audit log" } }
                    (records::table(visit, &newest, None, link_to))
                }
            }
        }
    })
}

fn rankings(totals: &Totals) -> Markup {
    let rules = totals.rules.top(RANKED_RULES);
    let monitored = totals.monitored.top(RANKED_RULES);
    let settled = totals.settled.top(usize::MAX);
    let latency = totals.latencies.percentiles();
    html! {
        div.grid.thirds {
            section.card {
                h2 { "Rules that stepped in" }
                @if rules.is_empty() { p.dim { "Nothing was stopped in this time." } }
                (charts::ranking(&rules, Tone::Bad))
            }
            section.card {
                h2 { "Monitor findings" }
                @if monitored.is_empty() { p.dim { "No monitor rule would have stopped a call." } }
                (charts::ranking(&monitored, Tone::Info))
            }
            section.card {
                h2 { "Time to decide" }
                @if totals.verdicts.total() == 0 {
                    p.dim { "No decision in this time." }
                } @else {
                    div.figures {
                        (figure(&micros(latency.p50), "median"))
                        (figure(&micros(latency.p95), "p95"))
                        (figure(&micros(latency.p99), "p99"))
                    }
                }
                h2 { "Reviews settled" }
                @if settled.is_empty() { p.dim { "None in this time." } }
                div.figures { @for row in &settled { (figure(&number(row.count), &row.name)) } }
            }
        }
    }
}

fn tiles(visit: &Visit, ledger: &Follower) -> Result<Markup> {
    let app = &visit.app;
    let chain = ledger.chain();
    let checks = app
        .checks
        .latest(&app.config, &app.settings()?, &chain, MAX_CHECKS_AGE);
    let tiles = [
        ("Protection", "ops", protection(&checks)),
        ("Ledger", "audit", Badge::of_chain(&chain)),
        ("Reviews", "reviews", queue(visit)),
    ];
    Ok(html! {
        div.grid.thirds {
            @for (title, screen, badge) in tiles {
                a.card.tile id={ "tile-" (screen) } href=(link(screen, &[])) {
                    span.dim { (title) }
                    strong { span class={ "dot " (badge.tone) } {} (badge.word) }
                    span.dim { (widgets::prose(&badge.detail)) }
                }
            }
        }
    })
}

fn protection(checks: &[Check]) -> Badge {
    let Some(worst) = checks.iter().max_by_key(|check| check.health) else {
        return Badge::new(Tone::Plain, "Checking", "Sending probes through the hook.");
    };
    let detail = match worst.health {
        Health::Enforced => "The hook stopped a forbidden probe.".into(),
        Health::Degraded | Health::Unprotected => format!("{}: {}.", worst.name, worst.detail),
    };
    match doctor::overall(checks) {
        Health::Enforced => Badge::new(Tone::Good, "On", detail),
        Health::Degraded => Badge::new(Tone::Warn, "Degraded", detail),
        Health::Unprotected => Badge::new(Tone::Bad, "Unprotected", detail),
    }
}

fn queue(visit: &Visit) -> Badge {
    match reviews::list(visit, Some(Status::Pending)) {
        Ok(pending) if pending.is_empty() => {
            Badge::new(Tone::Good, "Nothing waiting", "No call is held for you.")
        }
        Ok(pending) => {
            let count = format!("{} waiting", pending.len());
            Badge::new(Tone::Warn, count, "Held until you approve or reject.")
        }
        Err(error) => Badge::new(Tone::Bad, "Unusable", visit.describe(&error)),
    }
}
