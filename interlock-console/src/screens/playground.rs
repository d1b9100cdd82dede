//! The playground: what the guard makes of a typed or a real call.

use std::collections::HashSet;
use std::sync::Arc;

use interlock_agents::transcripts::RealCall;
use interlock_agents::{Agent, Call};
use interlock_guard::detect::catalogue::{self, Detector, Example};
use interlock_guard::detect::{MASK, mask_secrets, masked_value, strings};
use interlock_guard::{Assessment, RecordedEffect, preview};
use interlock_ir::{Domain, Hazard, Operation, Policy, Uri};
use interlock_ops::backtest::{self, OnFinding, Simulator};
use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::{Value, json};

use crate::error::{Refusal, Result};
use crate::visit::{AS_THE_HOOK, Visit};
use crate::widgets::{self, Tone, code, heading, link, pill};

/// How many of the newest real calls can be picked from.
const SEARCHED_CALLS: usize = 2_000;
const LISTED_CALLS: usize = 12;
/// Stands between the commands of one session.
const SEPARATOR: &str = "\n---\n";
const MAX_TYPED_CALLS: usize = 50;
const MAX_CALL_CHARS: usize = 4_000;
const MAX_EFFECTS_SHOWN: usize = 40;

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    let detector = Hazard::from_name(visit.text("detector")).map(catalogue::entry);
    let real_calls = real_calls(visit)?;
    let chosen = real_calls
        .iter()
        .find(|real| real.id() == visit.text("call"));
    let judges = widgets::options_after("The policies in force", Hazard::names());
    let parameters = detector
        .as_ref()
        .map_or("{}", |detector| detector.example_settings);
    let about = "See what the guard makes of a call. Nothing is run, saved or recorded.";
    Ok(html! {
        (heading("Playground", about, html! {}))
        div.grid.halves {
            div.stack {
                form #playground .card data-post="/api/playground" data-into="judged" data-auto {
                    @if let Some(real) = chosen {
                        input type="hidden" name="call" value=(real.id());
                        header {
                            h2 { "A real " (code(&real.call.tool)) " call" }
                            a href="#/playground" { "Type one instead" }
                        }
                        (widgets::block(&preview(&real.call, MAX_CALL_CHARS)))
                    } @else {
                        @if visit.field("call").is_some() {
                            p.notice { "That call cannot be shown: it is too old, or this tab is locked." }
                        }
                        (typed_fields(visit, detector.as_ref()))
                    }
                    label {
                        "Judge with"
                        (widgets::select("detector", "Judge with", judges, visit.text("detector")))
                    }
                    label.parameters {
                        "That detector's parameters, as JSON"
                        input name="settings" value=(parameters) spellcheck="false";
                    }
                }
                section.card { h2 { "Real calls" } (picker(visit, &real_calls)) }
            }
            section #judged .stack aria-live="polite" {}
        }
    })
}

/// The real calls that this tab may see.
fn real_calls(visit: &Visit) -> Result<Vec<Arc<RealCall>>> {
    if !visit.is_unlocked() {
        return Ok(Vec::new());
    }
    Ok(visit.real_calls(SEARCHED_CALLS)?)
}

/// The fields to type a call into, filled with the detector's example if the address names one.
fn typed_fields(visit: &Visit, detector: Option<&Detector>) -> Markup {
    let nth = visit.number("example").unwrap_or(0);
    let example =
        detector.and_then(|detector| detector.fires.iter().chain(detector.passes).nth(nth));
    let (input, result) = match example {
        Some(Example::Command(command)) => ((*command).into(), ""),
        Some(Example::Session(commands)) => (commands.join(SEPARATOR), ""),
        Some(Example::Result(text)) => ("make".into(), *text),
        None => ("git push --force origin main".into(), ""),
    };
    html! {
        label { "Tool" input name="tool" value="Bash" spellcheck="false"; }
        label {
            "Command, or the tool's arguments as JSON"
            textarea #command name="input" rows="4" spellcheck="false" { (input) }
        }
        label {
            "Its result, if you want that judged too"
            textarea #result name="result" rows="2" spellcheck="false" { (result) }
        }
    }
}

fn picker(visit: &Visit, real_calls: &[Arc<RealCall>]) -> Markup {
    if !visit.is_unlocked() {
        return widgets::locked("pick one");
    }
    if real_calls.is_empty() {
        return visit.no_real_calls();
    }
    let wanted = visit.text("q").to_lowercase();
    let mut seen = HashSet::new();
    let mut listed = Vec::new();
    for real in real_calls.iter().rev() {
        let preview = widgets::call(&real.call);
        let text = format!("{} {preview}", real.call.tool);
        if text.to_lowercase().contains(&wanted) && seen.insert(text) {
            listed.push((real, preview));
        }
        if listed.len() == LISTED_CALLS {
            break;
        }
    }
    html! {
        form.row data-filter="playground" {
            input type="hidden" name="call" value=(visit.text("call"));
            input #search type="search" name="q" value=(visit.text("q"))
                placeholder="Filter by tool or text" aria-label="Filter";
        }
        ul #calls .findings data-live {
            @for (real, preview) in listed {
                @let fields = [("call", real.id()), ("q", visit.text("q"))];
                li { a.tagged href=(link("playground", &fields)) {
                    (pill(Tone::Plain, &real.call.tool)) " " (code(&preview))
                } }
            }
        }
    }
}

pub(crate) fn judge(visit: &Visit) -> Result<Markup> {
    let mut simulator = match Hazard::from_name(visit.text("detector")) {
        Some(hazard) => {
            let policy = detector_policy(hazard, visit.text("settings"))?;
            Simulator::only(&visit.app.config.home, policy.into())
        }
        None => Simulator::new(&visit.app.settings()?, AS_THE_HOOK),
    };
    let calls = match visit.field("call") {
        Some(id) => real_call_and_result(visit, id)?,
        None => typed_calls(visit),
    };
    Ok(html! {
        @for call in &calls { (card(visit, call, simulator.assess(call, Timestamp::now())?)) }
    })
}

/// A policy that only watches for one hazard, and masks what it finds where that is possible.
fn detector_policy(hazard: Hazard, parameters: &str) -> Result<Policy, Refusal> {
    let values = serde_json::from_str(parameters).map_err(Refusal::UnreadableParameters)?;
    let on_finding = match hazard {
        Hazard::SecretInResult
        | Hazard::SecretOutbound
        | Hazard::PersonalData
        | Hazard::HiddenUnicode
        | Hazard::OversizedResult => OnFinding::Mask,
        _ => OnFinding::Record,
    };
    let settings = [(hazard.name().into(), values)].into();
    backtest::watching(&[hazard], settings, on_finding)
        .map_err(|mut problems| Refusal::InvalidParameters(problems.swap_remove(0).into()))
}

fn real_call_and_result(visit: &Visit, id: &str) -> Result<Vec<Call>> {
    let real_calls = real_calls(visit)?;
    let real = real_calls
        .iter()
        .find(|real| real.id() == id)
        .ok_or(Refusal::NoSuchCall)?;
    let mut calls = vec![real.call.clone()];
    calls.extend(real.after());
    Ok(calls)
}

/// The calls that were typed, and then the result if one was.
fn typed_calls(visit: &Visit) -> Vec<Call> {
    let tool = visit.text("tool").trim();
    let call = |input| Call::new(Agent::ClaudeCode, tool, input, &visit.app.config.dir);
    let typed = visit.text("input").replace("\r\n", "\n");
    let mut calls = Vec::new();
    for text in typed.split(SEPARATOR).take(MAX_TYPED_CALLS) {
        calls.push(match serde_json::from_str(text) {
            Ok(arguments @ Value::Object(_)) => call(arguments),
            _ => call(json!({"command": text})),
        });
    }
    if let Some(result) = visit.field("result") {
        calls.push(call(json!({})).with_result(result.into()));
    }
    calls
}

fn card(visit: &Visit, call: &Call, mut assessment: Assessment) -> Markup {
    // The agent can type here too, and a glob would list a folder for it. So a locked tab is shown
    // only the paths whose names it typed.
    let typed = call.input.to_string();
    let may_show = |effect: &RecordedEffect| {
        let name = effect
            .resource
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or_default();
        visit.is_unlocked() || effect.operation.domain() != Domain::Path || typed.contains(name)
    };
    if let Some(violation) = &mut assessment.violation
        && !may_show(&violation.effect)
    {
        violation.effect.resource = Uri::new("a path that it reaches");
    }
    let shown = assessment.effects.iter().filter(|effect| may_show(effect));
    let (hazards, effects): (Vec<_>, Vec<_>) =
        shown.partition(|effect| effect.operation == Operation::Risk);
    html! {
        article.card {
            header {
                h2 { @if call.result.is_some() { "The result" } @else { "The call" } }
                (widgets::verdict(assessment.verdict.into()))
            }
            @match &assessment.violation {
                Some(violation) => p { (widgets::prose(&mask_secrets(&violation.describe()))) },
                None => p.dim { "No rule stops it." },
            }
            dl.facts {
                @if !hazards.is_empty() {
                    dt { "Hazards" }
                    dd.row { @for hazard in hazards { (pill(Tone::Bad, hazard.resource.body())) } }
                }
                @if !effects.is_empty() {
                    dt { "Effects" }
                    dd {
                        @for effect in effects.iter().take(MAX_EFFECTS_SHOWN) {
                            @let text = format!("{} {}", effect.operation.verb(), effect.resource);
                            div { (code(&mask_secrets(&text))) }
                        }
                    }
                }
                @if !assessment.monitored.is_empty() {
                    dt { "Monitored" }
                    dd.row { @for (rule, _) in &assessment.monitored { (pill(Tone::Info, rule)) } }
                }
                @for remark in &assessment.remarks {
                    dt { "Note" } dd { (remark) }
                }
            }
            @if let Some(rewritten) = &assessment.rewritten { (rewrite(visit, call, rewritten)) }
        }
    }
}

/// How the arguments or the result would be changed.
fn rewrite(visit: &Visit, call: &Call, rewritten: &Value) -> Markup {
    let original = call.result.as_ref().unwrap_or(&call.input);
    let text = |value: &Value| strings(value).collect::<Vec<_>>().join("\n");
    if visit.field("call").is_none() {
        // What was typed here is the user's own, secrets and all.
        return widgets::text_diff(&text(original), &text(rewritten));
    }
    // A real call's secrets are masked on both sides. The old side gets another label, so that the
    // lines still differ.
    let before = text(&masked_value(original)).replace(MASK, "[hidden here:");
    widgets::text_diff(&before, &text(&masked_value(rewritten)))
}
