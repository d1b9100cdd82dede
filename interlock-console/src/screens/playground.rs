use std::collections::HashSet;

use interlock_broker::{Error, Result};
use interlock_agents::Call;
use interlock_guard::assess::Assessment;
use interlock_ops::backtest::{self, Rehearsal};
use interlock_guard::detect::catalogue::{self, Example};
use interlock_guard::detect::{mask_secrets, masked_value, strings};
use interlock_ir::{Hazard, Operation, Policy};
use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::Visit;
use crate::widgets::{self, code, heading, link, pill};

const SEARCHED: usize = 2_000;
/// Stands between the commands of one session.
const SEPARATOR: &str = "\n---\n";
const MOST_CALLS: usize = 50;

pub fn screen(visit: &Visit) -> Result<Markup> {
    let detector = Hazard::from_name(visit.get("detector")).map(catalogue::entry);
    let example = detector.and_then(|detector| {
        detector
            .fires
            .iter()
            .chain(detector.passes)
            .nth(visit.get("example").parse().unwrap_or(0))
    });
    let real = if visit.is_unlocked {
        visit.real_calls(SEARCHED)
    } else {
        Vec::new()
    };
    let chosen = real.iter().find(|real| real.call.id == visit.get("call"));
    let (input, result) = match example {
        Some(Example::Command(command)) => ((*command).into(), ""),
        Some(Example::Session(commands)) => (commands.join(SEPARATOR), ""),
        Some(Example::Result(text)) => ("make".into(), *text),
        None => ("git push --force origin main".into(), ""),
    };
    let wanted = visit.get("q").to_lowercase();
    let mut seen = HashSet::new();
    let listed = real
        .iter()
        .rev()
        .map(|real| (real, widgets::call(&real.call)))
        .filter(|(real, preview)| {
            format!("{} {preview}", real.call.tool)
                .to_lowercase()
                .contains(&wanted)
        })
        .filter(|(real, preview)| seen.insert((&real.call.tool, preview.clone())));
    let judges = [("", "The policies in force")]
        .into_iter()
        .chain(Hazard::names().map(|name| (name, name)));
    Ok(html! {
        (heading("Playground", "See what the guard makes of a call. Nothing is run, saved or recorded.", html! {}))
        div.grid.halves {
            div.stack {
                form #playground .card data-post="/api/playground" data-into="judged" data-auto {
                    @if !visit.get("call").is_empty() && chosen.is_none() { p.notice { "That call cannot be shown: it is too old, or this tab is locked." } }
                    @if let Some(real) = chosen {
                        input type="hidden" name="call" value=(real.call.id);
                        header { h2 { "A real " (code(&real.call.tool)) " call" } a href="#/playground" { "Type one instead" } }
                        (widgets::block(&real.call.preview(4_000)))
                    } @else {
                        label { "Tool" input name="tool" value="Bash" spellcheck="false"; }
                        label { "Command, or the tool's arguments as JSON" textarea #command name="input" rows="4" spellcheck="false" { (input) } }
                        label { "Its result, if you want that judged too" textarea #result name="result" rows="2" spellcheck="false" { (result) } }
                    }
                    label { "Judge with" (widgets::select("detector", "Judge with", judges, visit.get("detector"))) }
                    label.parameters { "That detector's parameters, as JSON" input name="settings" value=(detector.map_or("{}", |detector| detector.example_settings)) spellcheck="false"; }
                }
                section.card {
                    h2 { "Real calls" }
                    @if !visit.is_unlocked { (widgets::locked("pick one")) } @else if real.is_empty() { (visit.no_real_calls()) } @else {
                        form.row data-filter="playground" { input type="hidden" name="call" value=(visit.get("call")); input #search type="search" name="q" value=(visit.get("q")) placeholder="Filter by tool or text" aria-label="Filter"; }
                        ul #calls .findings data-live { @for (real, preview) in listed.take(12) {
                            li { a.tagged href=(link("playground", &[("call", &real.call.id), ("q", visit.get("q"))])) { (pill("plain", &real.call.tool)) " " (code(&preview)) } }
                        } }
                    }
                }
            }
            section #judged .stack aria-live="polite" {}
        }
    })
}

fn refused(why: impl std::fmt::Display) -> Error {
    Error::Refused(why.to_string())
}

/// The calls and results that the form describes, in order.
fn events(visit: &Visit) -> Result<Vec<Call>> {
    if !visit.get("call").is_empty() {
        let real = visit
            .real_calls(SEARCHED)
            .into_iter()
            .find(|real| visit.is_unlocked && real.call.id == visit.get("call"));
        return real
            .map(|real| {
                [real.call.clone()]
                    .into_iter()
                    .chain(real.after())
                    .collect()
            })
            .ok_or_else(|| refused("This call cannot be found."));
    }
    let (tool, folder, text) = (
        visit.get("tool").trim(),
        &visit.app.config.folder,
        visit.get("input").replace("\r\n", "\n"),
    );
    let arguments = |text: &str| {
        serde_json::from_str(text)
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| json!({"command": text}))
    };
    let mut calls = text
        .split(SEPARATOR)
        .take(MOST_CALLS)
        .map(|text| Call::of_claude(tool, arguments(text), None, folder))
        .collect::<Result<Vec<_>>>()?;
    if !visit.get("result").is_empty() {
        calls.push(Call::of_claude(
            tool,
            json!({}),
            Some(json!(visit.get("result"))),
            folder,
        )?);
    }
    Ok(calls)
}

fn detector_policy(hazard: Hazard, settings: &str) -> Result<Policy> {
    let values = serde_json::from_str(settings)
        .map_err(|error| refused(format!("The parameters cannot be read: {error}")))?;
    let masks = matches!(
        hazard,
        Hazard::SecretInResult
            | Hazard::SecretOutbound
            | Hazard::PersonalData
            | Hazard::HiddenUnicode
            | Hazard::OversizedResult
    );
    backtest::watching(&[hazard], [(hazard.name().into(), values)].into(), masks)
        .map_err(|problems| refused(&problems[0]))
}

pub fn judge(visit: &Visit) -> Result<Markup> {
    let detector = Hazard::from_name(visit.get("detector"));
    let policy = detector.map_or_else(
        || visit.user_policy(),
        |hazard| detector_policy(hazard, visit.get("settings")),
    )?;
    let mut rehearsal = Rehearsal::new(&visit.app.config.home, policy.into(), detector.is_none());
    let events = events(visit)?;
    Ok(
        html! { @for call in &events { (verdict(visit, call, rehearsal.assess(call, Timestamp::now())?)) } },
    )
}

fn verdict(visit: &Visit, call: &Call, mut found: Assessment) -> Markup {
    // A glob would list a folder for whoever typed it, and the agent can type here too.
    let typed = call.input.to_string();
    let may_show = |effect: &interlock_guard::assess::Seen| {
        let name = effect
            .resource
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or_default();
        visit.is_unlocked
            || effect.operation.domain() != interlock_ir::Domain::Path
            || typed.contains(name)
    };
    if let Some(stop) = found.stop.as_mut().filter(|stop| !may_show(&stop.effect)) {
        stop.effect.resource = "a path that it reaches".into();
    }
    let (hazards, effects): (Vec<_>, Vec<_>) = found
        .effects
        .iter()
        .filter(|effect| may_show(effect))
        .partition(|effect| effect.operation == Operation::Risk);
    let original = call.result.as_ref().unwrap_or(&call.input);
    // A real call's secrets stay masked on both sides. What was typed here is the user's own.
    let before = if visit.get("call").is_empty() {
        original.clone()
    } else {
        serde_json::from_str(
            &masked_value(original)
                .to_string()
                .replace(interlock_guard::detect::MASK, "[hidden here:"),
        )
        .unwrap_or_default()
    };
    let text = |value: &Value| strings(value).collect::<Vec<_>>().join("\n");
    html! { article.card {
        header { h2 { @if call.result.is_some() { "The result" } @else { "The call" } } (widgets::verdict(found.verdict)) }
        @match &found.stop {
            Some(stop) => p { (widgets::prose(&mask_secrets(&stop.describe()))) },
            None => p.dim { "No rule stops it." },
        }
        dl.facts {
            @if !hazards.is_empty() { dt { "Hazards" } dd.row { @for hazard in &hazards { (pill("bad", interlock_ir::uri::split(&hazard.resource).1)) } } }
            @if !effects.is_empty() { dt { "Effects" } dd { @for effect in effects.iter().take(40) { div { (code(&mask_secrets(&format!("{} {}", effect.operation.verb(), effect.resource)))) } } } }
            @if !found.monitored.is_empty() { dt { "Monitored" } dd.row { @for (rule, _) in &found.monitored { (pill("info", rule)) } } }
            @for saved in &found.saved { dt { "Saved first" } dd { (interlock_ir::text::counted(saved.files.len(), "file")) } }
        }
        @if let Some(rewritten) = &found.rewritten { (widgets::text_diff(&text(&before), &text(&if visit.get("call").is_empty() { rewritten.clone() } else { masked_value(rewritten) }))) }
    } }
}
