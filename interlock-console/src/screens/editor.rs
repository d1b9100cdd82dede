//! Editing a policy: the check as you type, the backtest, and the save.

use std::path::Path;
use std::sync::Arc;

use interlock_engine::diff::{Direction, diff};
use interlock_engine::explain;
use interlock_host::files;
use interlock_host::in_force::InForce;
use interlock_host::policy_file::{Diagnostics, LoadError, Loaded};
use interlock_host::settings::{Flags, Settings, UserPolicy};
use interlock_host::trust::{Tightenings, TrustStore};
use interlock_ir::regions::Budget;
use interlock_ir::text::counted;
use interlock_ir::{Hash, Hazard, Policy};
use interlock_ops::backtest::{self, Simulator};
use interlock_store::ledger::summary::Verdicts;
use interlock_store::reviews::Status;
use maud::{Markup, html};

use super::document::Document;
use super::reviews::{self, Epochs};
use crate::error::{Refusal, Result};
use crate::visit::{AS_THE_HOOK, Visit};
use crate::widgets::{self, Tone, code, pill, prose, verdict_title};

/// The most rows in a list of problems, changes or calls.
const MAX_ROWS: usize = 60;
const USUAL_BACKTEST_CALLS: usize = 500;
const MAX_BACKTEST_CALLS: usize = 2_000;
const BACKTEST_SIZES: [(&str, &str); 3] = [
    ("100", "Last 100"),
    ("500", "Last 500"),
    ("2000", "Last 2,000"),
];

pub(super) fn form(visit: &Visit, document: &Document) -> Markup {
    // A file that does not load is still shown, so that it can be mended here.
    let saved = document.saved().ok();
    if let Some(compiled) = saved.as_ref().filter(|saved| saved.is_compiled) {
        return read_only(visit, &compiled.policy);
    }
    // A canary is of no use once the agent knows it.
    let canary = Hazard::Canary.name();
    let may_hold_canaries = document.text().contains(canary)
        && saved.is_none_or(|saved| saved.policy.detectors().contains_key(canary));
    if may_hold_canaries && !visit.is_unlocked() {
        return widgets::locked("edit a policy that holds canary strings");
    }
    let usual_size = USUAL_BACKTEST_CALLS.to_string();
    html! {
        form #editor .grid.with-drawer data-post="/api/policy/check" data-into="draft" data-auto data-own {
            section.card {
                input type="hidden" name="file" value=(visit.text("file"));
                input type="hidden" name="version" value=(document.version());
                div.source {
                    pre #gutter aria-hidden="true" {}
                    // A browser drops one line break at the start of a text area.
                    textarea #text name="text" wrap="off" spellcheck="false" aria-label="The policy" {
                        "\n" (document.text())
                    }
                }
                div.row {
                    button #save .primary formaction="/api/policy/save" { "Save…" }
                    button #backtest formaction="/api/policy/backtest" { "Test on real calls" }
                    (widgets::select("calls", "How many calls", BACKTEST_SIZES, &usual_size))
                }
            }
            section #draft .card aria-live="polite" {}
        }
    }
}

fn read_only(visit: &Visit, policy: &Policy) -> Markup {
    let text = serde_json::to_string_pretty(policy).expect("a policy has string keys");
    html! {
        p.notice {
            "This is compiled IR, so it is read-only here. Edit its crate or YAML source, then run "
            code { "interlock compile" } "."
        }
        // The detectors' parameters may hold canary strings.
        @if visit.is_unlocked() || policy.detectors().is_empty() {
            section.card { (widgets::block(&text)) }
        }
    }
}

fn diagnostics(all: &Diagnostics) -> Markup {
    html! {
        ul.findings {
            @for found in all.list().iter().take(MAX_ROWS) {
                @let tone = if found.diagnostic.is_error() { Tone::Bad } else { Tone::Warn };
                li {
                    button.link type="button" data-line=(found.line) {
                        (pill(tone, &format!("line {}", found.line)))
                    }
                    " " (prose(&found.diagnostic.message))
                    div.dim { (prose(&found.diagnostic.help)) }
                }
            }
        }
        (widgets::more(all.list().len(), MAX_ROWS))
    }
}

pub(crate) fn check(visit: &Visit) -> Result<Markup> {
    let document = Document::open(visit)?;
    let draft = match document.draft(visit) {
        Err(LoadError::Invalid(found)) => {
            return Ok(html! { h2 { (pill(Tone::Bad, "Invalid")) } (diagnostics(&found)) });
        }
        draft => draft?,
    };
    let policy = Arc::new(draft.policy);
    let (hash_title, hash) = match document.project {
        Some(_) => ("hash ", *policy.hash()),
        None => (
            "epoch outside a project ",
            InForce::only(Arc::clone(&policy)).hash(),
        ),
    };
    Ok(html! {
        header {
            h2 { (pill(Tone::Good, "Valid")) " " (counted(policy.rules().len(), "rule")) }
            span.dim { (hash_title) (code(&hash.digits()[..12])) }
        }
        (diagnostics(&draft.warnings))
        @if let Ok(saved) = document.saved() { (changes(&saved.policy, &policy)) }
    })
}

fn changes(saved: &Policy, draft: &Policy) -> Markup {
    let found = match diff(saved, draft, &mut Budget::default()) {
        Ok(found) => found,
        Err(undecided) => return widgets::problem(&format!("What this changes is {undecided}.")),
    };
    html! {
        @if found.is_empty() { p.dim { "It decides every request as the saved policy does." } }
        @for group in found.changes.chunk_by(|a, b| a.change == b.change) {
            @let direction = group[0].change;
            @let tone = if direction == Direction::NewlyStopped { Tone::Info } else { Tone::Warn };
            h2 { (pill(tone, &direction.name().replace('-', " "))) " " (group.len()) }
            ul.findings {
                @for change in group.iter().take(MAX_ROWS) {
                    @let [before, after] = explain::changed_answers(change);
                    li {
                        (code(&explain::changed_request(change)))
                        @if let Some(extent) = explain::changed_extent(change) {
                            div.dim { "within " (code(&extent)) }
                        }
                        div.dim { (prose(&before)) " → " (prose(&after)) }
                    }
                }
            }
            (widgets::more(group.len(), MAX_ROWS))
        }
        @for (title, names) in explain::other_changes(&found) { p { (title) ": " (prose(&names)) } }
    }
}

/// Asks for a confirmation, or saves the draft if the form carries the one for these very bytes
/// over the file as it is now.
pub(crate) fn save(visit: &Visit) -> Result<Markup> {
    let _saving = visit.app.saving();
    let document = Document::open(visit)?;
    // A file that does not load may be replaced by a draft that does.
    let saved = document.saved().ok();
    if saved.as_ref().is_some_and(|saved| saved.is_compiled) {
        return Err(Refusal::FileIsCompiled.into());
    }
    let draft = document.draft(visit).map_err(Refusal::DraftNotSaved)?;
    let text = document.draft_text(visit);
    let version = Hash::of(text.as_bytes());
    let seal = Hash::of_value(&(&text, document.version()), &mut Vec::new());
    if visit.text("confirm") != seal.as_str() {
        let voided = voided_approvals(visit, &document, saved.as_ref(), &draft)?;
        return Ok(html! {
            @if document.version() != visit.text("version") {
                p.notice.bad {
                    "Nothing was saved: the file has changed since you opened it. "
                    "Saving now would change it as follows. Merge what you want to keep, or save over it."
                }
                (widgets::text_diff(document.text(), &text))
            }
            p.notice {
                "Saving voids " b { (counted(voided, "approval")) } " that no retry has used yet."
            }
            div.row {
                button #confirm .primary formaction="/api/policy/save" name="confirm" value=(seal) {
                    "Save it"
                }
            }
            @if let Some(saved) = &saved { (changes(&saved.policy, &draft.policy)) }
        });
    }
    files::write(&document.path, &text)?;
    Ok(
        html! { p.notice.good data-version=(version) { "Saved. " (prose(&effect_of_save(visit, &document)?)) } },
    )
}

fn effect_of_save(visit: &Visit, document: &Document) -> Result<String> {
    let applies = "It applies to the next call.";
    let Some(dir) = &document.project else {
        let hooks_own = Settings::load(visit.app.config.home.clone(), Flags::default())?;
        if Document::user_path(&hooks_own) == document.path {
            return Ok(applies.into());
        }
        return Ok("This console was started with `--policy`. The hook goes by another file, unless it has that flag too.".into());
    };
    let (status, _) =
        TrustStore::open(&visit.app.config.home)?.status(dir, Tightenings::LookOnly)?;
    Ok(status.warning().unwrap_or(applies.into()))
}

/// An approval holds only while the policies in force where it was filed stay the same.
fn voided_approvals(
    visit: &Visit,
    document: &Document,
    saved: Option<&Loaded>,
    draft: &Loaded,
) -> Result<usize> {
    if saved.is_some_and(|saved| saved.policy.hash() == draft.policy.hash()) {
        return Ok(0);
    }
    let mut approvals = reviews::with_status(visit, Status::Approved)?;
    let mut epochs = Epochs::new(visit);
    approvals.retain(|review| !epochs.is_void(review));
    if let Some(project) = &document.project {
        approvals.retain(|review| Path::new(&review.question.dir).starts_with(project));
    }
    Ok(approvals.len())
}

pub(crate) fn backtest(visit: &Visit) -> Result<Markup> {
    let document = Document::open(visit)?;
    let draft = Arc::new(
        document
            .draft(visit)
            .map_err(Refusal::DraftNotTested)?
            .policy,
    );
    let limit = visit.number("calls").unwrap_or(USUAL_BACKTEST_CALLS);
    let mut calls = visit.real_calls(limit.min(MAX_BACKTEST_CALLS))?;
    let mut settings = visit.app.settings()?;
    let mut in_force = Simulator::new(&settings, AS_THE_HOOK);
    let mut with_draft = if let Some(project) = &document.project {
        calls.retain(|real| real.call.cwd.starts_with(project));
        Simulator::with_project_draft(&settings, draft)
    } else {
        settings.policy = UserPolicy::Loaded(draft);
        Simulator::new(&settings, AS_THE_HOOK)
    };
    if calls.is_empty() {
        return Ok(visit.no_real_calls());
    }
    let mut verdicts = Verdicts::default();
    let mut changed = Vec::new();
    for real in &calls {
        let now = backtest::judge_with_result(&mut in_force, real);
        let drafted = backtest::judge_with_result(&mut with_draft, real);
        verdicts.add(drafted.verdict.into(), 1);
        if now.verdict != drafted.verdict {
            changed.push((real, now.verdict, drafted));
        }
    }
    Ok(html! {
        h2 { "The draft changes " (changed.len()) " of " (counted(calls.len(), "real call")) }
        div.figures {
            @for (verdict, count) in verdicts.iter() {
                (widgets::figure(&count.to_string(), verdict_title(verdict)))
            }
        }
        ul.findings {
            @for (real, now, drafted) in changed.iter().rev().take(MAX_ROWS) {
                li {
                    (widgets::verdict(drafted.verdict.into())) " " (code(&widgets::call(&real.call)))
                    div.dim {
                        @if let Some(rule) = &drafted.rule { (code(rule)) " · " }
                        "without the draft: " b { (verdict_title((*now).into()).to_lowercase()) }
                    }
                }
            }
        }
        (widgets::more(changed.len(), MAX_ROWS))
    })
}
