//! Activity: how things stand, and what the guard has decided lately.

use std::time::Duration;

use interlock_ir::Domain;
use interlock_ops::doctor::{self, Health};
use interlock_store::ledger::class::Class;
use interlock_store::ledger::follow::Follower;
use interlock_store::ledger::summary::Verdicts;
use interlock_store::ledger::timeline::{Period, Slot, Totals, Window};
use interlock_store::reviews::Status;
use maud::{Markup, html};

use super::{records, reviews};
use crate::charts;
use crate::checks::Findings;
use crate::error::Result;
use crate::filter::{Filter, Place};
use crate::visit::Visit;
use crate::widgets::{self, Badge, Tab, Tone, figure, heading, link, micros, number};

const MAX_CHECKS_AGE: Duration = Duration::from_secs(600);
const NEWEST_RECORDS: usize = 8;
const REFUSALS: [(Class, &str); 4] = [
    (Class::Refused(Domain::Path), "files"),
    (Class::Refused(Domain::Process), "commands"),
    (Class::Refused(Domain::Host), "hosts"),
    (Class::Refused(Domain::Branch), "pushes"),
];
const SETTLEMENTS: [(Class, &str); 3] = [
    (Class::Settled(Status::Approved), "approved"),
    (Class::Settled(Status::Rejected), "rejected"),
    (Class::Settled(Status::Revoked), "revoked"),
];

/// What the screen needs of the index, copied out so that the index is not held for long.
struct Figures {
    slots: Vec<(Slot, Verdicts)>,
    /// The totals of the slot in focus, or else of the whole window.
    totals: Totals,
    /// The time that the totals cover.
    period: Period,
    indexed: usize,
    is_complete: bool,
}

impl Figures {
    fn read(ledger: &Follower, window: Window, focus: Option<Slot>) -> Self {
        let mut index = ledger.index();
        let timeline = index.timeline(window);
        let mut slots = Vec::new();
        for slot in window.slots() {
            let verdicts = timeline.slot(slot).map(|totals| totals.verdicts());
            slots.push((slot, verdicts.unwrap_or_default()));
        }
        let summed = focus.map_or(window.slots(), |slot| slot..=slot);
        Self {
            slots,
            period: window.period(&summed),
            totals: timeline.sum(summed).clone(),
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
    let filter = Filter::default().during(figures.period);
    let listed = if focus.is_some() {
        filter
    } else {
        Filter::default()
    };
    let newest = ledger.search(&listed.search(NEWEST_RECORDS), |entry| !entry.is_probe())?;
    let address_of = |window: Window| link("activity", &[("window", window.name())]);
    let windows = Window::ALL.iter().map(|&each| Tab {
        title: title(each),
        address: address_of(each),
        is_current: each == window,
    });
    let link_to = |seq| {
        listed.address_at(Place {
            before: None,
            record: Some(seq),
        })
    };
    Ok(html! {
        (heading("Activity", "What the guard has decided.", widgets::tabs(windows)))
        div #activity .stack {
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
            div #charts .grid.wide-left {
                section.card {
                    header {
                        h2 { "Decisions" }
                        @if let Some(slot) = focus {
                            a href=(address_of(window)) data-stay {
                                "From " (widgets::time(window.start_of(slot))) " · show all"
                            }
                        }
                    }
                    (charts::timeline(window, &figures.slots, focus))
                }
                section.card { h2 { "Verdicts" } (charts::mix(&figures.totals.verdicts(), filter)) }
            }
            (rankings(&figures.totals, filter))
            @if figures.indexed > 0 {
                section #newest .card.flush {
                    header {
                        h2 { "Newest" @if focus.is_some() { " in this bar" } }
                        a href=(listed.address()) { "See all in the audit log" }
                    }
                    (records::table(visit, &newest, None, link_to))
                }
            }
        }
    })
}

fn rankings(totals: &Totals, filter: Filter<'_>) -> Markup {
    let rules = totals.rules.top(usize::MAX);
    let monitored = totals.monitored.top(usize::MAX);
    let latency = totals.latencies.percentiles();
    let tone_of = |rule: &str| widgets::verdict_tone(totals.strictest(rule));
    let counts = |classes: &[(Class, &str)]| {
        html! {
            div.figures {
                @for (class, label) in classes {
                    a href=(filter.in_class(*class).address()) { (figure(&number(totals.count(*class)), label)) }
                }
            }
        }
    };
    html! {
        div #rankings .grid.thirds {
            section.card {
                h2 { "Rules that stepped in" }
                @if rules.is_empty() { p.dim { "Nothing was stopped in this time." } }
                (charts::ranking(&rules, filter.in_class(Class::Stopped), tone_of))
            }
            section.card {
                h2 { "Refused by the sandbox" }
                (counts(&REFUSALS))
                h2 { "Monitor findings" }
                @if monitored.is_empty() { p.dim { "No monitor rule would have stopped a call." } }
                (charts::ranking(&monitored, filter.in_class(Class::Monitored), |_| Tone::Info))
            }
            section.card {
                h2 { "Reviews settled" }
                (counts(&SETTLEMENTS))
                h2 { "Time to decide" }
                @if totals.verdicts().total() == 0 {
                    p.dim { "No decision in this time." }
                } @else {
                    div.figures {
                        (figure(&micros(latency.p50), "median"))
                        (figure(&micros(latency.p95), "p95"))
                        (figure(&micros(latency.p99), "p99"))
                    }
                }
            }
        }
    }
}

fn tiles(visit: &Visit, ledger: &Follower) -> Result<Markup> {
    let chain = ledger.chain();
    let findings = visit.app.checks.latest(visit, &chain, MAX_CHECKS_AGE)?;
    let checked = findings.as_ref().map(|findings| findings.time);
    let tiles = [
        ("Protection", "ops", protection(findings.as_ref()), checked),
        ("Ledger", "audit", Badge::of_chain(&chain), None),
        ("Reviews", "reviews", queue(visit), None),
    ];
    Ok(html! {
        div #tiles .grid.thirds {
            @for (title, screen, badge, checked) in tiles {
                a.card.tile id={ "tile-" (screen) } href=(link(screen, &[])) {
                    span.dim { (title) @if let Some(time) = checked { ", checked at " (widgets::time(time)) } }
                    strong { span class={ "dot " (badge.tone) } {} (badge.word) }
                    span.dim { (widgets::prose(&badge.detail)) }
                }
            }
        }
    })
}

fn protection(findings: Option<&Findings>) -> Badge {
    let checks = findings.map_or(&[][..], |findings| &findings.checks);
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
    match reviews::with_status(visit, Status::Pending) {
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
