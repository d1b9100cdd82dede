//! Charts as SVG. Sizes are in percent, so that they stretch with the page and their text does not.

use interlock_store::ledger::Enforced;
use interlock_store::ledger::summary::Count;
use interlock_ir::text::inert;
use maud::{Markup, html};

use crate::index::Window;
use crate::widgets::{link, number, verdict_title, verdict_tone};

fn percent(part: f64) -> String {
    format!("{:.3}%", part * 100.0)
}

/// Each verdict with its count and the sum of those before it.
fn stacked(counts: [u64; 4]) -> impl Iterator<Item = (Enforced, u64, u64)> {
    Enforced::ALL
        .iter()
        .zip(counts)
        .scan(0, |sum, (verdict, count)| {
            Some((*verdict, count, std::mem::replace(sum, *sum + count)))
        })
        .filter(|(_, count, _)| *count > 0)
}

/// The least even round number that is no less than this.
fn axis_top(most: u64) -> u64 {
    (0..18)
        .flat_map(|power| [2, 4, 6, 8, 10, 12, 16].map(|step| step * 10u64.pow(power)))
        .find(|top| *top >= most)
        .unwrap_or(most)
}

pub fn timeline(window: Window, slots: &[(i64, [u64; 4])], focus: Option<i64>) -> Markup {
    let top = axis_top(
        slots
            .iter()
            .map(|(_, counts)| counts.iter().sum())
            .max()
            .unwrap_or(0),
    );
    let width = 1.0 / slots.len() as f64;
    html! {
        div.timeline {
            div.axis aria-hidden="true" { span { (number(top)) } span { (number(top / 2)) } span { "0" } }
            svg role="group" aria-label="Decisions over time" {
                @for level in ["0%", "50%", "100%"] { line.grid x1="0" x2="100%" y1=(level) y2=(level) {} }
                @for (at, (slot, counts)) in slots.iter().enumerate().filter(|(_, (_, counts))| counts.iter().any(|count| *count > 0)) {
                    @let words: Vec<_> = stacked(*counts).map(|(verdict, count, _)| format!("{count} {}", verdict_title(verdict).to_lowercase())).collect();
                    @let target = if focus == Some(*slot) { String::new() } else { slot.to_string() };
                    a id={ "slot-" (slot) } .faded[focus.is_some_and(|focus| focus != *slot)] href=(link("activity", &[("window", window.name), ("slot", &target)])) {
                        title { (words.join(", ")) }
                        rect.hit x=(percent(at as f64 * width)) width=(percent(width)) y="0" height="100%" {}
                        @for (verdict, count, below) in stacked(*counts) {
                            rect class=(verdict_tone(verdict)) x=(percent((at as f64 + 0.14) * width)) width=(percent(0.72 * width))
                                y=(percent(1.0 - (below + count) as f64 / top as f64)) height=(percent(count as f64 / top as f64)) {}
                        }
                    }
                }
            }
            div.ticks {
                @for (slot, _) in slots.iter().step_by(slots.len() / 3) { time data-short=(window.name) datetime=(window.start_of(*slot)) {} }
                span { "now" }
            }
        }
    }
}

pub fn mix(counts: [u64; 4]) -> Markup {
    let total: u64 = counts.iter().sum();
    let share = |count: u64| count as f64 * 100.0 / total.max(1) as f64;
    html! {
        div.mix {
            svg viewBox="0 0 42 42" role="img" aria-label="The mix of verdicts" {
                circle.track cx="21" cy="21" r="17" {}
                @for (verdict, count, below) in stacked(counts) {
                    circle class=(verdict_tone(verdict)) cx="21" cy="21" r="17" pathLength="100" transform="rotate(-90 21 21)"
                        stroke-dasharray=(format!("{:.2} 100", share(count))) stroke-dashoffset=(format!("{:.2}", -share(below))) {}
                }
                text.total x="21" y="22" { (number(total)) }
                text.unit x="21" y="27" { "decisions" }
            }
            ul.legend {
                @for (verdict, count) in Enforced::ALL.iter().zip(counts) {
                    li { a href=(link("audit", &[("show", verdict.name())])) {
                        span class={ "dot " (verdict_tone(*verdict)) } {} (verdict_title(*verdict)) b { (number(count)) } span.dim { (format!("{:.0}%", share(count))) }
                    } }
                }
            }
        }
    }
}

/// Rules by how often they fired, each a link to its records.
pub fn ranking(rows: &[Count], tone: &str) -> Markup {
    let most = rows.first().map_or(1, |row| row.count);
    html! { ul.ranking { @for row in rows { li { a href=(link("audit", &[("rule", &row.name)])) {
        span { (inert(&row.name)) } b { (number(row.count)) }
        svg aria-hidden="true" { rect.track width="100%" height="100%" rx="2" {} rect class=(tone) width=(percent(row.count as f64 / most as f64)) height="100%" rx="2" {} }
    } } } } }
}
