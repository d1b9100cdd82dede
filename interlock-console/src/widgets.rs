//! The small pieces that screens share. `html!` escapes every value.

use std::path::Path;
use std::time::Duration;

use interlock_agents::Call;
use interlock_engine::Outcome;
use interlock_guard::detect::mask_secrets;
use interlock_ir::text::inert;
use interlock_ir::{Requirement, Rule};
use interlock_store::ledger::follow::ChainState;
use interlock_store::ledger::{Enforced, Integrity};
use jiff::Timestamp;
use maud::{Markup, Render, html};
use similar::{ChangeTag, TextDiff};

const MAX_CALL_CHARS: usize = 120;
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);
const DIFF_CONTEXT_LINES: usize = 2;
const MAX_DIFF_LINES: usize = 2_000;

/// A colour by its meaning. It renders as its class in the style sheet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Warn,
    Bad,
    Info,
    Plain,
}

impl Render for Tone {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(match self {
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Info => "info",
            Self::Plain => "plain",
        });
    }
}

/// How something stands, in a word or two and in a sentence.
pub(crate) struct Badge {
    pub(crate) tone: Tone,
    pub(crate) word: String,
    pub(crate) detail: String,
}

impl Badge {
    pub(crate) fn new(tone: Tone, word: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            tone,
            word: word.into(),
            detail: detail.into(),
        }
    }

    pub(crate) fn of_chain(chain: &ChainState) -> Self {
        match chain {
            ChainState::NoLedger => Self::new(
                Tone::Plain,
                "No ledger yet",
                "The first guarded call makes it.",
            ),
            ChainState::Checking => {
                Self::new(Tone::Plain, "Checking", "Nothing has been verified yet.")
            }
            ChainState::Changed { last } => {
                let detail = format!("It held up to record {}.", number(*last));
                Self::new(Tone::Warn, "Changed since last check", detail)
            }
            ChainState::Known(Integrity::Intact {
                first: first @ 2..,
                last,
            }) => {
                let kept = format!("{} to {}", number(*first), number(*last));
                Self::new(
                    Tone::Good,
                    "Verified",
                    format!("Records {kept}; older files were removed."),
                )
            }
            ChainState::Known(Integrity::Intact { last, .. }) => {
                let detail = format!("All {} records, up to the head.", number(*last));
                Self::new(Tone::Good, "Verified", detail)
            }
            ChainState::Known(Integrity::Unverified) => Self::new(
                Tone::Warn,
                "Unverified",
                "Start the console with --key-file.",
            ),
            ChainState::Known(Integrity::Broken { why }) => {
                Self::new(Tone::Bad, "Broken", format!("{why}."))
            }
        }
    }
}

/// One of a row of links.
pub(crate) struct Tab {
    pub(crate) title: &'static str,
    pub(crate) address: String,
    pub(crate) is_current: bool,
}

/// The address of a screen. Empty values are left out.
pub(crate) fn link(screen: &str, fields: &[(&str, &str)]) -> String {
    let filled = fields.iter().filter(|(_, value)| !value.is_empty());
    let query = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(filled)
        .finish();
    if query.is_empty() {
        format!("#/{screen}")
    } else {
        format!("#/{screen}?{query}")
    }
}

pub(crate) fn heading(title: &str, about: &str, controls: Markup) -> Markup {
    html! {
        header.heading {
            div { h1 { (title) } p.dim { (about) } }
            div.row { (controls) }
        }
    }
}

pub(crate) fn tabs(tabs: impl IntoIterator<Item = Tab>) -> Markup {
    html! {
        nav.tabs {
            @for tab in tabs {
                a href=(tab.address) aria-current=[tab.is_current.then_some("page")] { (tab.title) }
            }
        }
    }
}

/// A drop-down list of values, each with its title.
pub(crate) fn select<'o>(
    name: &str,
    label: &str,
    options: impl IntoIterator<Item = (&'o str, &'o str)>,
    chosen: &str,
) -> Markup {
    html! {
        select name=(name) id={ "field-" (name) } aria-label=(label) {
            @for (value, title) in options {
                option value=(value) selected[value == chosen] { (inert(title)) }
            }
        }
    }
}

/// Options that are their own titles, after one with no value that is called `none`.
pub(crate) fn options_after<'o>(
    none: &'o str,
    names: impl IntoIterator<Item = &'o str>,
) -> impl Iterator<Item = (&'o str, &'o str)> {
    std::iter::once(("", none)).chain(names.into_iter().map(|name| (name, name)))
}

pub(crate) fn pill(tone: Tone, text: &str) -> Markup {
    html! { span class={ "pill " (tone) } { (inert(text)) } }
}

pub(crate) fn verdict_title(verdict: Enforced) -> &'static str {
    match verdict {
        Enforced::Pass => "Passed",
        Enforced::Rewrite => "Rewritten",
        Enforced::Ask => "Asked",
        Enforced::Deny => "Denied",
    }
}

pub(crate) fn verdict_tone(verdict: Enforced) -> Tone {
    match verdict {
        Enforced::Pass => Tone::Good,
        Enforced::Rewrite => Tone::Info,
        Enforced::Ask => Tone::Warn,
        Enforced::Deny => Tone::Bad,
    }
}

pub(crate) fn verdict(verdict: Enforced) -> Markup {
    pill(verdict_tone(verdict), verdict_title(verdict))
}

/// What a policy says, before anything is done about it.
pub(crate) fn outcome(outcome: Outcome) -> Markup {
    match outcome {
        Outcome::Allow => pill(Tone::Good, "allow"),
        Outcome::Require => pill(Tone::Warn, "allow on a condition"),
        Outcome::Deny => pill(Tone::Bad, "deny"),
        Outcome::Fault => pill(Tone::Bad, "error"),
    }
}

/// What a rule does to a request that it matches.
pub(crate) fn rule_outcome(rule: &Rule) -> Markup {
    let has = |is_it: fn(&Requirement) -> bool| rule.requires.iter().any(is_it);
    match Outcome::without_evidence(Some(rule)) {
        Outcome::Require if has(|one| matches!(one, Requirement::HumanApproval(_))) => {
            pill(Tone::Warn, "ask")
        }
        Outcome::Require if has(|one| *one == Requirement::Redacted) => pill(Tone::Info, "mask"),
        Outcome::Require if has(|one| *one == Requirement::Snapshot) => {
            pill(Tone::Info, "save first")
        }
        other => outcome(other),
    }
}

/// The end of a list that was cut, if it was.
pub(crate) fn more(total: usize, shown: usize) -> Markup {
    html! { @if total > shown { p.dim { "And " (number((total - shown) as u64)) " more." } } }
}

/// A number with what it counts.
pub(crate) fn figure(value: &str, label: &str) -> Markup {
    html! { div { b { (value) } span.dim { (label) } } }
}

/// Users' text on one line. A character that would reorder or hide the text around it is spelt out.
pub(crate) fn code(text: &str) -> Markup {
    html! { code { (inert(text)) } }
}

/// Users' text with its lines.
pub(crate) fn block(text: &str) -> Markup {
    html! { pre { @for line in text.lines() { (inert(&line.replace('\t', "    "))) "\n" } } }
}

/// A sentence of ours, in which backticks mark names.
pub(crate) fn prose(text: &str) -> Markup {
    html! {
        @for (nth, part) in text.split('`').enumerate() {
            @if nth % 2 == 1 { (code(part)) } @else { (inert(part)) }
        }
    }
}

/// A call on one line, with its secrets masked: its command, or the file that it is about.
pub(crate) fn call(call: &Call) -> String {
    let Some(file) = call.file().map(Path::new) else {
        return interlock_guard::preview(call, MAX_CALL_CHARS);
    };
    let relative = file.strip_prefix(&call.cwd).unwrap_or(file);
    mask_secrets(&relative.to_string_lossy())
}

/// A command for the user to copy.
pub(crate) fn command(text: &str) -> Markup {
    html! { div.command { (code(text)) button.quiet type="button" data-copy=(text) { "Copy" } } }
}

pub(crate) fn time(time: Timestamp) -> Markup {
    let text = format!("{time:.0}");
    html! { time datetime=(text) { (text) } }
}

/// A number with commas between its thousands.
pub(crate) fn number(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1_000), count % 1_000),
    }
}

pub(crate) fn micros(micros: u64) -> String {
    match micros {
        ..1_000 => format!("{micros} µs"),
        _ => format!("{:.1} ms", micros as f64 / 1e3),
    }
}

/// What a card shows when it has nothing, with what to do next.
pub(crate) fn empty(title: &str, next: Markup) -> Markup {
    html! { div.empty { strong { (title) } div.dim { (next) } } }
}

/// A card that has nothing, with the command that fills it.
pub(crate) fn empty_card(title: &str, advice: &str, next_command: &str) -> Markup {
    let next = html! { p { (advice) } (command(next_command)) };
    html! { section.card { (empty(title, next)) } }
}

pub(crate) fn problem(text: &str) -> Markup {
    html! { p.notice.bad role="alert" { (prose(text)) } }
}

pub(crate) fn locked(purpose: &str) -> Markup {
    html! {
        p.notice.locked {
            "Unlock this tab to " (purpose) ". " button.link type="button" data-unlock { "Unlock" }
        }
    }
}

pub(crate) fn text_diff(old: &str, new: &str) -> Markup {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(old, new);
    let hunks = diff.grouped_ops(DIFF_CONTEXT_LINES);
    let steps = hunks.iter().flatten();
    let changes: Vec<_> = steps.flat_map(|step| diff.iter_changes(step)).collect();
    let line_count = changes.len();
    let class = |tag| match tag {
        ChangeTag::Delete => "removed",
        ChangeTag::Insert => "added",
        ChangeTag::Equal => "same",
    };
    html! {
        pre.diff {
            @for change in changes.iter().take(MAX_DIFF_LINES) {
                span class=(class(change.tag())) {
                    (change.tag().to_string()) " " (inert(&change.value().trim_end().replace('\t', "    ")))
                }
            }
        }
        @if line_count > MAX_DIFF_LINES {
            p.dim { "And " (number((line_count - MAX_DIFF_LINES) as u64)) " more lines." }
        }
    }
}
