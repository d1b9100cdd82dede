//! Detectors: the catalogue, and a sweep of all of them over real calls.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use interlock_agents::transcripts::RealCall;
use interlock_guard::detect::catalogue::{self, Category, Detector, Example};
use interlock_ir::Hazard;
use interlock_ir::text::counted;
use interlock_ops::backtest;
use maud::{Markup, html};
use serde_json::json;

use crate::error::Result;
use crate::visit::Visit;
use crate::widgets::{self, Tone, code, heading, link, pill};

const SWEPT_CALLS: usize = 1_000;
const CALLS_SHOWN_EACH: usize = 3;

fn category_title(category: Category) -> &'static str {
    match category {
        Category::Shell => "Shell",
        Category::Git => "Git",
        Category::Data => "Data",
        Category::Secrets => "Secrets",
        Category::Injection => "Injection",
        Category::Network => "Network",
        Category::Behaviour => "Behaviour",
    }
}

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    let mut detectors = catalogue::all();
    let categories: BTreeSet<_> = detectors
        .iter()
        .map(|each| category_title(each.category))
        .collect();
    if let Some(category) = visit.field("category") {
        detectors.retain(|each| category_title(each.category) == category);
    }
    let wanted = visit.text("q").to_lowercase();
    detectors.retain(|each| {
        format!("{} {}", each.name, each.about)
            .to_lowercase()
            .contains(&wanted)
    });

    let about = "What the guard can find. A rule on hazard://NAME says what to do about it.";
    let sweep = html! {
        form data-post="/api/detectors/sweep" data-into="swept" { button #sweep { "Sweep recent calls" } }
    };
    let categories = widgets::options_after("Every category", categories);
    Ok(html! {
        (heading("Detectors", about, sweep))
        div #swept aria-live="polite" data-own {}
        form.row data-filter="detectors" {
            input #search type="search" name="q" value=(visit.text("q"))
                placeholder="Search detectors" aria-label="Search";
            (widgets::select("category", "Category", categories, visit.text("category")))
        }
        div #catalogue .grid.thirds {
            @if detectors.is_empty() {
                (widgets::empty("No detector matches", html! { "Try fewer words." }))
            }
            @for detector in &detectors { (card(detector)) }
        }
    })
}

fn card(detector: &Detector) -> Markup {
    let name = detector.name.name();
    // The playground numbers the examples in this order too.
    let examples = detector.fires.iter().chain(detector.passes).enumerate();
    html! {
        article.card id={ "detector-" (name) } {
            header { h2 { (code(name)) } (pill(Tone::Plain, category_title(detector.category))) }
            p { (detector.about) }
            @for parameter in detector.parameters {
                p.dim {
                    (code(&format!("{} = {}", parameter.name, json!(parameter.default))))
                    ": " (parameter.about)
                }
            }
            ul.findings {
                @for (nth, example) in examples {
                    @let fields = [("detector", name), ("example", &nth.to_string())];
                    li { a.tagged href=(link("playground", &fields)) {
                        @if nth < detector.fires.len() {
                            (pill(Tone::Bad, "fires"))
                        } @else {
                            (pill(Tone::Good, "passes"))
                        }
                        " "
                        @match example {
                            Example::Command(text) | Example::Result(text) => (code(text)),
                            Example::Session(commands) => (code(&commands.join(", then "))),
                        }
                    } }
                }
            }
        }
    }
}

pub(crate) fn sweep(visit: &Visit) -> Result<Markup> {
    let calls = visit.real_calls(SWEPT_CALLS)?;
    if calls.is_empty() {
        return Ok(html! { section.card { (visit.no_real_calls()) } });
    }
    let mut fired = Vec::from_iter(backtest::sweep(&visit.app.config.home, &calls));
    fired.sort_by_key(|(_, calls)| Reverse(calls.len()));
    Ok(html! {
        section.card {
            h2 {
                (counted(fired.len(), "detector")) " would fire on your last "
                (counted(calls.len(), "call"))
            }
            @if !visit.is_unlocked() { (widgets::locked("see on which")) }
            dl.facts {
                @for (hazard, calls) in &fired {
                    dt { (code(hazard.name())) " " b { (calls.len()) } }
                    dd { @if visit.is_unlocked() { (newest_distinct(*hazard, calls)) } }
                }
            }
        }
    })
}

fn newest_distinct(hazard: Hazard, calls: &[Arc<RealCall>]) -> Markup {
    let mut seen = HashSet::new();
    let previews = calls
        .iter()
        .rev()
        .map(|real| (real.id(), widgets::call(&real.call)));
    let distinct = previews.filter(|(_, preview)| seen.insert(preview.clone()));
    html! {
        @for (id, preview) in distinct.take(CALLS_SHOWN_EACH) {
            @let fields = [("call", id), ("detector", hazard.name())];
            div { a href=(link("playground", &fields)) { (code(&preview)) } }
        }
    }
}
