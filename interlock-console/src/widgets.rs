//! The page, and the small pieces that screens share. `html!` escapes every value.

use interlock_store::ledger::{Enforced, Integrity};
use interlock_agents::Call;
use interlock_guard::detect::mask_secrets;
use interlock_ir::text::inert;
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, html};

use crate::chain::Badge;

const SCREENS: [(&str, &str, &str); 8] = [
    ("activity", "Activity", "M2 12h4l3-8 6 16 3-8h4"),
    (
        "reviews",
        "Reviews",
        "M4 13l2-8h12l2 8v6H4zM4 13h5l1 2h4l1-2h5",
    ),
    (
        "audit",
        "Audit log",
        "M8 6h12M8 12h12M8 18h12M4 6h.01M4 12h.01M4 18h.01",
    ),
    ("policy", "Policy", "M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6z"),
    ("playground", "Playground", "M5 7l5 5-5 5M13 17h6"),
    (
        "detectors",
        "Detectors",
        "M11 4a7 7 0 100 14 7 7 0 000-14zM16 16l5 5",
    ),
    (
        "scopes",
        "Scopes and sandbox",
        "M12 3l8 4.500v9L12 21l-8-4.500v-9zM4 7.500l8 4.500 8-4.500M12 12v9",
    ),
    ("ops", "Ops", "M4 7h9M17 7h3M4 17h3M11 17h9M15 5v4M9 15v4"),
];

const KEYS: [(&str, &str); 6] = [
    ("j / k", "Next or previous review"),
    ("a", "Approve it"),
    ("r", "Reject it"),
    ("Esc", "Leave its reason"),
    ("1 to 8", "Go to a screen"),
    ("?", "This list"),
];

pub fn page() -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Interlock" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/console.css";
                script type="module" src="/assets/console.js" {}
            }
            body {
                aside.sidebar {
                    a.brand href="#/activity" { img src="/assets/icon.svg" alt="" width="26" height="26"; "Interlock" }
                    nav aria-label="Screens" {
                        @for (name, title, shape) in SCREENS {
                            a href={ "#/" (name) } data-screen=(name) {
                                svg viewBox="0 0 24 24" aria-hidden="true" { path d=(shape) {} }
                                span { (title) }
                                @if name == "reviews" { span #waiting .count hidden {} }
                            }
                        }
                    }
                    div.tools {
                        button #lock type="button" { "Unlock writes" }
                        button #alerts .quiet type="button" aria-pressed="false" title="A notification for each call that is held" { "Alerts" }
                        button #theme .quiet type="button" title="Switch between light and dark" { "Theme" }
                    }
                }
                div.content {
                    p #offline .notice.bad role="alert" hidden { "The console is not answering. What you see may be out of date." }
                    main #main tabindex="-1" { noscript { "The console needs JavaScript." } }
                }
                div #toast role="status" {}
                dialog #unlock {
                    form #unlock-form {
                        h2 { "Unlock this tab" }
                        p.dim { "Paste the link or the code that the console printed in its terminal. Your agent cannot see it there." }
                        label { "Link or code" input name="code" autocomplete="off" spellcheck="false" required; }
                        p #unlock-error .error role="alert" {}
                        div.row.end { button.quiet type="button" data-close { "Cancel" } button.primary { "Unlock" } }
                    }
                }
                dialog #keys {
                    h2 { "Keys" }
                    dl.facts { @for (key, what) in KEYS { dt { kbd { (key) } } dd { (what) } } }
                    div.row.end { button type="button" data-close { "Close" } }
                }
            }
        }
    }
}

/// The address of a screen. Empty values are left out.
pub fn link(screen: &str, fields: &[(&str, &str)]) -> String {
    let query = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty()))
        .finish();
    format!(
        "#/{screen}{}{query}",
        if query.is_empty() { "" } else { "?" }
    )
}

pub fn heading(title: &str, about: &str, controls: Markup) -> Markup {
    html! { header.heading { div { h1 { (title) } p.dim { (about) } } div.row { (controls) } } }
}

/// Links of which one is the current.
pub fn tabs(items: impl IntoIterator<Item = (String, String, bool)>) -> Markup {
    html! { nav.tabs { @for (title, address, is_current) in items { a href=(address) aria-current=[is_current.then_some("page")] { (title) } } } }
}

pub fn select<'o>(
    name: &str,
    label: &str,
    options: impl IntoIterator<Item = (&'o str, &'o str)>,
    chosen: &str,
) -> Markup {
    html! { select name=(name) id={ "field-" (name) } aria-label=(label) { @for (value, title) in options { option value=(value) selected[value == chosen] { (inert(title)) } } } }
}

/// `tone` is `good`, `warn`, `bad`, `info` or `plain`.
pub fn pill(tone: &str, text: &str) -> Markup {
    html! { span class={ "pill " (tone) } { (inert(text)) } }
}

pub fn verdict_title(verdict: Enforced) -> &'static str {
    ["Passed", "Rewritten", "Asked", "Denied"][verdict as usize]
}

pub fn verdict_tone(verdict: Enforced) -> &'static str {
    ["good", "info", "warn", "bad"][verdict as usize]
}

pub fn verdict(verdict: Enforced) -> Markup {
    pill(verdict_tone(verdict), verdict_title(verdict))
}

pub fn outcome(outcome: interlock_engine::Outcome) -> Markup {
    pill(
        ["good", "warn", "bad", "bad"][outcome as usize],
        outcome.name(),
    )
}

/// Users' text on one line. A character that would reorder or hide the text around it is spelt out.
pub fn code(text: &str) -> Markup {
    html! { code { (inert(text)) } }
}

/// Users' text with its lines.
pub fn block(text: &str) -> Markup {
    html! { pre { @for line in text.lines() { (inert(&line.replace('\t', "    "))) "\n" } } }
}

/// A sentence of ours, in which backticks mark names.
pub fn prose(text: &str) -> Markup {
    html! { @for (at, part) in text.split('`').enumerate() { @if at % 2 == 1 { (code(part)) } @else { (inert(part)) } } }
}

/// A call on one line, with its secrets masked: its command, or the file that it is about.
pub fn call(call: &Call) -> String {
    const LONGEST: usize = 120;
    let file = call.input["file_path"].as_str().map(std::path::Path::new);
    match file.map(|file| file.strip_prefix(&call.cwd).unwrap_or(file)) {
        Some(file) => mask_secrets(&file.to_string_lossy()),
        None => call.preview(LONGEST),
    }
}

pub fn command(text: &str) -> Markup {
    html! { div.command { (code(text)) button.quiet type="button" data-copy=(text) { "Copy" } } }
}

pub fn time(time: Timestamp) -> Markup {
    html! { time datetime=(format!("{time:.0}")) { (format!("{time:.0}")) } }
}

pub fn number(count: u64) -> String {
    let digits = count.to_string();
    digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect::<Vec<_>>()
        .join(",")
}

pub fn micros(micros: u64) -> String {
    if micros < 1_000 {
        format!("{micros} µs")
    } else {
        format!("{:.1} ms", micros as f64 / 1e3)
    }
}

pub fn empty(title: &str, next: Markup) -> Markup {
    html! { div.empty { strong { (title) } div.dim { (next) } } }
}

pub fn problem(text: &str) -> Markup {
    html! { p.notice.bad role="alert" { (prose(text)) } }
}

pub fn locked(purpose: &str) -> Markup {
    html! { p.notice.locked { "Unlock this tab to " (purpose) ". " button.link type="button" data-unlock { "Unlock" } } }
}

/// The badge's tone, its word, and what exactly is known.
pub fn chain(badge: &Badge) -> (&'static str, &'static str, String) {
    match badge {
        Badge::NoLedger => (
            "plain",
            "No ledger yet",
            "The first guarded call makes it.".into(),
        ),
        Badge::Checking => ("plain", "Checking", "Nothing has been verified yet.".into()),
        Badge::Changed(last) => (
            "warn",
            "Changed since last check",
            format!("It held up to record {}.", number(*last)),
        ),
        Badge::Known(Integrity::Intact {
            first: first @ 2..,
            last,
        }) => (
            "good",
            "Verified",
            format!(
                "Records {} to {}; older files were removed.",
                number(*first),
                number(*last)
            ),
        ),
        Badge::Known(Integrity::Intact { last, .. }) => (
            "good",
            "Verified",
            format!("All {} records, up to the head.", number(*last)),
        ),
        Badge::Known(Integrity::Unverified) => (
            "warn",
            "Unverified",
            "Start the console with --key-file.".into(),
        ),
        Badge::Known(Integrity::Broken { why }) => ("bad", "Broken", format!("{why}.")),
    }
}

pub fn text_diff(old: &str, new: &str) -> Markup {
    let compared = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(old, new);
    html! { pre.diff { @for change in compared.grouped_ops(2).iter().flatten().flat_map(|step| compared.iter_changes(step)) {
        @let class = match change.tag() { similar::ChangeTag::Delete => "removed", similar::ChangeTag::Insert => "added", similar::ChangeTag::Equal => "same" };
        span class=(class) { (change.tag().to_string()) " " (inert(change.value().trim_end())) }
    } } }
}
