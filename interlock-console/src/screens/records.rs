//! Records of the ledger, as rows of a table.

use interlock_guard::detect::mask_secrets;
use interlock_ir::text::inert;
use interlock_ir::{Domain, uri};
use interlock_store::ledger::class::deciding_rule;
use interlock_store::ledger::search::Page;
use interlock_store::ledger::{Entry, Kind, Record, RecordedEffect, SANDBOX_TOOL};
use maud::{Markup, html};

use crate::visit::Visit;
use crate::widgets::{self, Tone, code, pill};

/// A page of records. `link_to` gives the address that opens the record with a number.
pub(super) fn table(
    visit: &Visit,
    page: &Page,
    chosen: Option<u64>,
    link_to: impl Fn(u64) -> String,
) -> Markup {
    html! {
        div.scroll { table.records {
            thead { tr {
                th { "Time" } th { "Verdict" } th { "What" } th.rule { "Rule" } th.optional { "Agent" }
            } }
            tbody {
                @for Record { seq, entry, .. } in page.records() {
                    tr.chosen[chosen == Some(seq)] id={ "row-" (seq) } {
                        td.nowrap {
                            a id={ "record-" (seq) } href=(link_to(seq)) data-stay { (widgets::time(entry.time)) }
                        }
                        td { (label(page, seq, &entry)) }
                        td.what { (summary(visit, &entry)) }
                        td.rule { (rules(&entry)) }
                        td.optional.dim.nowrap {
                            @if let Some(caller) = entry.caller() { (inert(&caller.agent)) }
                        }
                    }
                }
            }
        } }
    }
}

/// The verdict, or the kind of a record that has none.
pub(super) fn label(page: &Page, seq: u64, entry: &Entry<'_>) -> Markup {
    if page.is_altered(seq) {
        return pill(Tone::Bad, "Altered");
    }
    match entry.decided() {
        Some(decided) => widgets::verdict(decided.enforced),
        None => pill(Tone::Plain, entry.kind().name()),
    }
}

/// An effect as this tab may see it.
///
/// A path, a host or a branch is the value of an argument. The policy keeps the ledger from the
/// agent, so a locked tab does not get them.
pub(super) fn effect_text(visit: &Visit, effect: &RecordedEffect<'_>) -> String {
    let verb = effect.operation.verb();
    let (root, body) = uri::split(&effect.resource);
    let is_locked = !visit.is_unlocked();
    match effect.operation.domain() {
        Domain::Process => format!("$ {}", body.replace('/', " ").trim_end()),
        Domain::Hazard => body.into(),
        Domain::Path if is_locked => format!("{verb} a path"),
        Domain::Host if is_locked => format!("{verb} a host"),
        Domain::Branch if is_locked => format!("{verb} a branch"),
        Domain::Path if root == uri::HOME => mask_secrets(&format!("{verb} ~/{body}")),
        _ => mask_secrets(&format!("{verb} {}", effect.resource)),
    }
}

/// Whether each of some lowercase words occurs in a record. Only what this tab may see is searched,
/// or a series of searches would reveal the rest.
pub(super) fn mentions(visit: &Visit, entry: &Entry<'_>, words: &[&str]) -> bool {
    let caller = entry.caller();
    let decided = entry.decided();
    let remark = entry.remark();
    let fields = [
        caller.map(|caller| &*caller.agent),
        caller.and_then(|caller| caller.call.as_deref()),
        caller.and_then(|caller| caller.session.as_deref()),
        decided.and_then(|decided| decided.tool.as_deref()),
        deciding_rule(entry),
        entry.review(),
        remark.as_deref(),
    ];
    let mut text = Vec::from_iter(fields.into_iter().flatten().map(String::from));
    if let Some(decided) = decided {
        text.extend(decided.monitored.iter().map(ToString::to_string));
        text.extend(
            decided
                .effects
                .iter()
                .map(|effect| effect_text(visit, effect)),
        );
    }
    let text = text.join(" ").to_lowercase();
    words.iter().all(|word| text.contains(word))
}

fn rules(entry: &Entry<'_>) -> Markup {
    html! {
        @if let Some(rule) = deciding_rule(entry) { (code(rule)) " " }
        @for rule in entry.decided().iter().flat_map(|decided| &decided.monitored) {
            (pill(Tone::Plain, &format!("monitor: {rule}")))
        }
    }
}

/// The command or the tool, and then the effect that decided if that is another.
fn summary(visit: &Visit, entry: &Entry<'_>) -> Markup {
    let decided = entry.decided();
    let effects = decided.map_or(&[][..], |decided| &decided.effects);
    let deciding = effects.first();
    let command = effects
        .iter()
        .find(|effect| effect.operation.domain() == Domain::Process);
    let lead = command.or(deciding.filter(|effect| effect.operation.domain() != Domain::Hazard));
    let tool = decided.and_then(|decided| decided.tool.as_deref());
    html! {
        @if let Some(effect) = lead {
            (code(&effect_text(visit, effect)))
        } @else if let Some(tool) = tool {
            @if entry.kind() == Kind::Result { "the result of " }
            (code(tool.trim_start_matches("tool://")))
        } @else if let Some(remark) = entry.remark() {
            (widgets::prose(&remark))
        }
        @if let Some(effect) = deciding {
            @if deciding != lead { span.dim { " · " (code(&effect_text(visit, effect))) } }
        }
        @if tool == Some(SANDBOX_TOOL) { " " (pill(Tone::Plain, "sandbox")) }
        @if entry.is_probe() { " " (pill(Tone::Plain, "doctor's probe")) }
    }
}
