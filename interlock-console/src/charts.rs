//! Charts as SVG. Sizes are in percent, so that they stretch with the page and their text does not.

use interlock_ir::text::inert;
use interlock_store::ledger::Enforced;
use interlock_store::ledger::class::Class;
use interlock_store::ledger::summary::{Count, Verdicts};
use interlock_store::ledger::timeline::{Slot, Window};
use maud::{Markup, html};

use crate::filter::Filter;
use crate::widgets::{Tone, link, number, verdict_title, verdict_tone};

/// The share of a slot's width that is left empty on each side of its bar.
const BAR_MARGIN: f64 = 0.14;
const RANKED_RULES: usize = 5;
const MAX_FOLDED_RULES: usize = 50;

/// One verdict's part of a stack.
struct Band {
    verdict: Enforced,
    count: u64,
    /// The sum of the bands before it.
    below: u64,
}

fn percent(part: f64) -> String {
    format!("{:.3}%", part * 100.0)
}

/// The verdicts that occurred, from the mildest.
fn bands(verdicts: &Verdicts) -> Vec<Band> {
    let mut bands = Vec::new();
    let mut below = 0;
    for (verdict, count) in verdicts.iter().filter(|(_, count)| *count > 0) {
        bands.push(Band {
            verdict,
            count,
            below,
        });
        below += count;
    }
    bands
}

/// A round number for the top of an axis. It is even, so that the middle line is whole too.
fn axis_top(highest: u64) -> u64 {
    for power in 0..18 {
        for step in [2, 4, 6, 8, 10, 12, 16] {
            let top = step * 10u64.pow(power);
            if top >= highest {
                return top;
            }
        }
    }
    highest
}

/// A stacked bar for each slot. Clicking one narrows the screen to it, or widens it again.
pub(crate) fn timeline(window: Window, slots: &[(Slot, Verdicts)], focus: Option<Slot>) -> Markup {
    let totals = slots.iter().map(|(_, verdicts)| verdicts.total());
    let top = axis_top(totals.max().unwrap_or(0));
    let width = 1.0 / slots.len() as f64;
    html! {
        div.timeline {
            div.axis aria-hidden="true" {
                span { (number(top)) } span { (number(top / 2)) } span { "0" }
            }
            svg role="group" aria-label="Decisions over time" {
                @for level in ["0%", "50%", "100%"] {
                    line.grid x1="0" x2="100%" y1=(level) y2=(level) {}
                }
                @for (nth, (slot, verdicts)) in slots.iter().enumerate() {
                    @if verdicts.total() > 0 {
                        @let is_faded = focus.is_some_and(|focus| focus != *slot);
                        a id={ "slot-" (slot) } .faded[is_faded] href=(toggle(window, *slot, focus)) data-stay {
                            title data-from=(window.start_of(*slot)) { (in_words(verdicts)) }
                            (bar(verdicts, nth as f64 * width, width, top))
                        }
                    }
                }
            }
            div.ticks {
                @for (slot, _) in slots.iter().step_by(slots.len() / 3) {
                    time data-short=(window.name()) datetime=(window.start_of(*slot)) {}
                }
                span { "now" }
            }
        }
    }
}

fn toggle(window: Window, slot: Slot, focus: Option<Slot>) -> String {
    if focus == Some(slot) {
        return link("activity", &[("window", window.name())]);
    }
    link(
        "activity",
        &[("window", window.name()), ("slot", &slot.to_string())],
    )
}

fn in_words(verdicts: &Verdicts) -> String {
    let word = |band: &Band| format!("{} {}", band.count, verdict_title(band.verdict));
    let words: Vec<_> = bands(verdicts).iter().map(word).collect();
    words.join(", ").to_lowercase()
}

fn bar(verdicts: &Verdicts, left: f64, width: f64, top: u64) -> Markup {
    let height = |count: u64| count as f64 / top as f64;
    html! {
        rect.hit x=(percent(left)) width=(percent(width)) y="0" height="100%" {}
        @for band in bands(verdicts) {
            rect class=(verdict_tone(band.verdict))
                x=(percent(left + BAR_MARGIN * width))
                width=(percent((1.0 - 2.0 * BAR_MARGIN) * width))
                y=(percent(1.0 - height(band.below + band.count)))
                height=(percent(height(band.count))) {}
        }
    }
}

/// A ring of the verdicts' shares, with its legend.
pub(crate) fn mix(verdicts: &Verdicts, filter: Filter<'_>) -> Markup {
    let total = verdicts.total();
    let share = |count: u64| count as f64 * 100.0 / total.max(1) as f64;
    html! {
        div.mix {
            svg viewBox="0 0 42 42" role="img" aria-label="The mix of verdicts" {
                circle.track cx="21" cy="21" r="17" {}
                @for band in bands(verdicts) {
                    circle class=(verdict_tone(band.verdict))
                        cx="21" cy="21" r="17" pathLength="100" transform="rotate(-90 21 21)"
                        stroke-dasharray=(format!("{:.2} 100", share(band.count)))
                        stroke-dashoffset=(format!("{:.2}", -share(band.below))) {}
                }
                text.total x="21" y="22" { (number(total)) }
                text.unit x="21" y="27" { "decisions" }
            }
            ul.legend {
                @for (verdict, count) in verdicts.iter() {
                    li { a href=(filter.in_class(Class::Verdict(verdict)).address()) {
                        span class={ "dot " (verdict_tone(verdict)) } {}
                        (verdict_title(verdict))
                        b { (number(count)) }
                        span.dim { (format!("{:.0}%", share(count))) }
                    } }
                }
            }
        }
    }
}

/// The rules that fired most, each a link to its records under the filter. `all` is in order.
pub(crate) fn ranking(all: &[Count], filter: Filter<'_>, tone_of: impl Fn(&str) -> Tone) -> Markup {
    let highest = all.first().map_or(1, |row| row.count);
    let (shown, rest) = all.split_at(all.len().min(RANKED_RULES));
    let row = |row: &Count| {
        html! {
            li { a href=(filter.with_rule(&row.name).address()) {
                span { (inert(&row.name)) }
                b { (number(row.count)) }
                svg aria-hidden="true" {
                    rect.track width="100%" height="100%" rx="2" {}
                    rect class=(tone_of(&row.name)) width=(percent(row.count as f64 / highest as f64))
                        height="100%" rx="2" {}
                }
            } }
        }
    };
    html! {
        ul.ranking { @for each in shown { (row(each)) } }
        @if !rest.is_empty() {
            details {
                summary.dim { "And " (rest.len()) " more" }
                ul.ranking { @for each in rest.iter().take(MAX_FOLDED_RULES) { (row(each)) } }
                @if rest.len() > MAX_FOLDED_RULES { a href=(filter.address()) { "All their records" } }
            }
        }
    }
}
