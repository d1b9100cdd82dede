//! The playground: what the guard makes of a typed or a real call.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use interlock_agents::transcripts::RealCall;
use interlock_agents::{Agent, Call, ToolUse};
use interlock_guard::detect::catalogue::{self, Detector, Example};
use interlock_guard::detect::{MASK, mask_secrets, masked_value, strings};
use interlock_guard::{Assessment, RecordedEffect, Verdict, preview};
use interlock_ir::{Domain, Hazard, Operation, Policy, Uri};
use interlock_ops::backtest::{self, ExampleProject, OnFinding, Simulator};
use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::{Value, json};

use crate::error::{Refusal, Result};
use crate::visit::{AS_THE_HOOK, Visit};
use crate::widgets::{self, Tone, code, heading, link, pill, prose};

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
                        input #settings name="settings" spellcheck="false" data-cleared-by="detector"
                            placeholder="Leave this empty for those of its examples";
                    }
                }
                section.card { h2 { "Real calls" } (picker(visit, &real_calls)) }
            }
            section #judged .stack aria-live="polite" data-own {}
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
        label { "Tool" input #tool name="tool" value="Bash" spellcheck="false"; }
        label {
            "Command, or the tool's arguments as JSON"
            textarea #command name="input" rows="4" spellcheck="false" { (input) }
        }
        label {
            "Its result, if you want that judged too"
            textarea #result name="result" rows="2" spellcheck="false" { (result) }
        }
        label.inline {
            input #in-example type="checkbox" name="in_example" checked[example.is_some()];
            "Judge it in a throwaway project that has the files which the examples name"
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
            input type="hidden" name="detector" value=(visit.text("detector"));
            input type="hidden" name="example" value=(visit.text("example"));
            input #search type="search" name="q" value=(visit.text("q"))
                placeholder="Filter by tool or text" aria-label="Filter";
        }
        ul #calls .findings {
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
    let detector = Hazard::from_name(visit.text("detector"));
    let mut simulator = match detector {
        Some(hazard) => {
            let policy = detector_policy(hazard, visit.text("settings"))?;
            Simulator::only(&visit.app.config.home, policy.into())
        }
        None => Simulator::new(&visit.app.settings()?, AS_THE_HOOK),
    };
    let example_project = visit
        .field("in_example")
        .map(|_| ExampleProject::create())
        .transpose()?;
    let (calls, time) = match (visit.field("call"), &example_project) {
        (Some(id), _) => real_call_and_result(visit, id, &mut simulator)?,
        (None, Some(project)) => (typed_calls(visit, &project.root())?, Timestamp::now()),
        (None, None) => (typed_calls(visit, &visit.app.config.dir)?, Timestamp::now()),
    };
    Ok(html! {
        @for call in &calls { (card(visit, call, simulator.assess(call, time)?, detector)) }
    })
}

/// A policy that only watches for one hazard, and masks what it finds where that is possible.
fn detector_policy(hazard: Hazard, parameters: &str) -> Result<Policy, Refusal> {
    let parameters = match parameters.trim() {
        "" => catalogue::entry(hazard).example_settings,
        given => given,
    };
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

/// A real call and its result, with their time. The simulator is first shown the earlier calls of
/// its session, which some detectors go by.
fn real_call_and_result(
    visit: &Visit,
    id: &str,
    simulator: &mut Simulator,
) -> Result<(Vec<Call>, Timestamp)> {
    let real_calls = real_calls(visit)?;
    let position = real_calls.iter().position(|real| real.id() == id);
    let (earlier, rest) = real_calls.split_at(position.ok_or(Refusal::NoSuchCall)?);
    let real = &rest[0];
    for before in earlier
        .iter()
        .filter(|before| before.call.session == real.call.session)
    {
        backtest::judge_with_result(simulator, before);
    }
    let mut calls = vec![real.call.clone()];
    calls.extend(real.after());
    Ok((calls, real.time))
}

/// The calls that were typed, and then the result if one was.
fn typed_calls(visit: &Visit, cwd: &Path) -> Result<Vec<Call>, Refusal> {
    let tool = visit.text("tool").trim();
    let call = |input| Call::new(Agent::ClaudeCode, tool, input, cwd);
    let typed = visit.text("input").replace("\r\n", "\n");
    let texts: Vec<_> = typed.split(SEPARATOR).collect();
    if texts.len() > MAX_TYPED_CALLS {
        return Err(Refusal::TooManyCalls(texts.len(), MAX_TYPED_CALLS));
    }
    let mut calls = Vec::new();
    for text in texts {
        let as_command = call(json!({"command": text}));
        // A shell's group opens with a brace too, but no quote follows it.
        let after_brace = text.trim_start().strip_prefix('{');
        let is_json = after_brace.is_some_and(|rest| rest.trim_start().starts_with(['"', '}']));
        if !is_json && matches!(as_command.tool_use(), Ok(ToolUse::Shell { .. })) {
            calls.push(as_command);
            continue;
        }
        let arguments = serde_json::from_str(text)
            .map_err(|error| Refusal::UnreadableArguments(tool.into(), error))?;
        calls.push(call(Value::Object(arguments)));
    }
    if let Some(result) = visit.field("result") {
        calls.push(call(json!({})).with_result(result.into()));
    }
    Ok(calls)
}

/// Whether the one detector of the policy found its hazard.
fn has_fired(assessment: &Assessment) -> bool {
    assessment.verdict != Verdict::Pass || !assessment.monitored.is_empty()
}

fn card(
    visit: &Visit,
    call: &Call,
    mut assessment: Assessment,
    detector: Option<Hazard>,
) -> Markup {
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
                @match detector {
                    None => (widgets::verdict(assessment.verdict.into())),
                    Some(_) if has_fired(&assessment) => (pill(Tone::Bad, "Fires")),
                    Some(_) => (pill(Tone::Good, "Does not fire")),
                }
            }
            @match (detector, &assessment.violation) {
                (Some(hazard), _) => p.dim { (prose(catalogue::entry(hazard).about)) },
                (None, Some(violation)) => p { (prose(&mask_secrets(&violation.describe()))) },
                (None, None) => p.dim { "No rule stops it." },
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
                        (widgets::more(effects.len(), MAX_EFFECTS_SHOWN))
                    }
                }
                @if detector.is_none() && !assessment.monitored.is_empty() {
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
