use std::collections::{BTreeSet, HashSet};
use std::ops::Deref;

use interlock_broker::Result;
use interlock_ops::backtest;
use interlock_guard::detect::catalogue::{self, Detector, Example};
use interlock_guard::transcripts::RealCall;
use interlock_ir::text::counted;
use maud::{Markup, html};

use super::Visit;
use crate::widgets::{self, code, heading, link, pill};

const SWEPT: usize = 1_000;

fn category(detector: &Detector) -> String {
    format!("{:?}", detector.category)
}

pub fn screen(visit: &Visit) -> Result<Markup> {
    let (all, wanted, chosen) = (
        catalogue::all(),
        visit.get("q").to_lowercase(),
        visit.get("category"),
    );
    let categories: BTreeSet<_> = all.iter().map(category).collect();
    let is_listed = |detector: &&Detector| {
        (chosen.is_empty() || category(detector) == chosen)
            && format!("{} {}", detector.name, detector.about)
                .to_lowercase()
                .contains(&wanted)
    };
    let listed: Vec<_> = all.iter().filter(is_listed).collect();
    let sweep = html! { form data-post="/api/detectors/sweep" data-into="swept" { button #sweep { "Sweep recent calls" } } };
    Ok(html! {
        (heading("Detectors", "What the guard can find. A rule on hazard://NAME says what to do about it.", sweep))
        div #swept aria-live="polite" {}
        form.row data-filter="detectors" {
            input #search type="search" name="q" value=(visit.get("q")) placeholder="Search detectors" aria-label="Search";
            (widgets::select("category", "Category", [("", "Every category")].into_iter().chain(categories.iter().map(|name| (name.as_str(), name.as_str()))), chosen))
        }
        div #catalogue .grid.thirds data-live {
            @if listed.is_empty() { (widgets::empty("No detector matches", html! { "Try fewer words." })) }
            @for detector in listed { (card(detector)) }
        }
    })
}

fn card(detector: &Detector) -> Markup {
    let examples = detector
        .fires
        .iter()
        .map(|example| (example, true))
        .chain(detector.passes.iter().map(|example| (example, false)));
    html! { article.card {
        header { h2 { (code(detector.name.name())) } (pill("plain", &category(detector))) }
        p { (detector.about) }
        @for parameter in detector.parameters { p.dim { (code(&format!("{} = {}", parameter.name, serde_json::json!(parameter.default)))) ": " (parameter.about) } }
        ul.findings { @for (at, (example, fires)) in examples.enumerate() { li {
            a.tagged href=(link("playground", &[("detector", detector.name.name()), ("example", &at.to_string())])) {
                @if fires { (pill("bad", "fires")) } @else { (pill("good", "passes")) } " "
                @match example { Example::Command(text) | Example::Result(text) => (code(text)), Example::Session(commands) => (code(&commands.join(", then "))) }
            }
        } } }
    } }
}

/// The newest few that differ.
fn examples<C: Deref<Target = RealCall>>(calls: &[C]) -> impl Iterator<Item = &C> {
    let mut seen = HashSet::new();
    calls
        .iter()
        .rev()
        .filter(move |real| seen.insert(widgets::call(&real.call)))
        .take(3)
}

pub fn sweep(visit: &Visit) -> Result<Markup> {
    let calls = visit.real_calls(SWEPT);
    let mut fired: Vec<_> = backtest::sweep(&visit.app.config.home, &calls)
        .into_iter()
        .collect();
    fired.sort_by_key(|(_, found)| std::cmp::Reverse(found.len()));
    Ok(html! { section.card {
        @if calls.is_empty() { (visit.no_real_calls()) } @else {
            h2 { (counted(fired.len(), "detector")) " would fire on your last " (counted(calls.len(), "call")) }
            @if !visit.is_unlocked { (widgets::locked("see on which")) }
            dl.facts { @for (hazard, found) in &fired {
                dt { (code(hazard.name())) " " b { (found.len()) } }
                dd { @for real in examples(found).filter(|_| visit.is_unlocked) {
                    div { a href=(link("playground", &[("call", &real.call.id), ("detector", hazard.name())])) { (code(&widgets::call(&real.call))) } }
                } }
            } }
        }
    } })
}
