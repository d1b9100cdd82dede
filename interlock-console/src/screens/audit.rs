use interlock_broker::Result;
use interlock_store::ledger::{Effect, Entry, Kind, Record};
use interlock_guard::detect::{mask_secrets, strings};
use interlock_ops::doctor;
use interlock_ir::{Domain, uri};
use maud::{Markup, html};

use super::Visit;
use crate::index::{Shelf, classes};
use crate::widgets::{self, code, heading, link, number};
use crate::{chain, held};

const PAGE: usize = 50;
/// The most records that one page looks through.
const MOST_SEARCHED: usize = 10_000;
/// How far from a record the others of its call are looked for.
const NEARBY: usize = 200;
const CLASSES: [(&str, &str); 10] = [
    ("", "Every record"),
    ("pass", "Passed"),
    ("rewrite", "Rewritten"),
    ("ask", "Asked"),
    ("deny", "Denied"),
    ("observed", "Monitor findings"),
    ("publish", "Publishes"),
    ("snapshot", "Snapshots"),
    ("review", "Reviews"),
    ("pause", "Pauses"),
];

#[derive(Clone, Copy, Default)]
pub struct Filter<'f> {
    pub class: &'f str,
    pub rule: &'f str,
    pub text: &'f str,
    /// The position that the page ends before.
    pub end: Option<usize>,
    /// The same as a record's number, as it is in the address.
    pub before: &'f str,
    pub hides_probes: bool,
}

impl Filter<'_> {
    fn link(&self, before: &str, record: &str) -> String {
        link(
            "audit",
            &[
                ("show", self.class),
                ("rule", self.rule),
                ("q", self.text),
                ("before", before),
                ("record", record),
            ],
        )
    }

    /// Only what a tab may see is searched, or a search would spell out the rest.
    fn admits(&self, entry: &Entry<'_>, is_unlocked: bool) -> bool {
        let named = [
            &entry.agent,
            &entry.tool,
            &entry.rule,
            &entry.call,
            &entry.session,
            &entry.review,
            &entry.note,
        ]
        .into_iter()
        .map(|text| text.to_string());
        let mut texts = named.chain(
            entry
                .effects
                .iter()
                .map(|effect| shown(effect, is_unlocked)),
        );
        !(self.hides_probes && entry.session == doctor::SESSION)
            && (self.class.is_empty() || classes(entry).any(|class| class == self.class))
            && (self.rule.is_empty()
                || entry.rule == self.rule
                || entry.monitored.iter().any(|rule| rule == self.rule))
            && (self.text.is_empty()
                || texts.any(|text| text.to_lowercase().contains(&self.text.to_lowercase())))
    }
}

pub struct Page {
    lines: Vec<Vec<u8>>,
    /// The oldest record that was looked at, if there are older ones.
    stopped_at: Option<u64>,
    is_unlocked: bool,
}

impl Page {
    pub fn read(visit: &Visit, filter: &Filter<'_>, most: usize) -> Self {
        let mut shelf = Shelf::new(&visit.app.config.receipts);
        let is_unlocked = visit.is_unlocked;
        let is_wanted = |line: &Vec<u8>| {
            Record::parse(line).is_some_and(|record| filter.admits(&record.entry, is_unlocked))
        };
        let index = held(&visit.app.index);
        if !index.is_complete && filter.end.is_none() {
            drop(index);
            return Self {
                lines: shelf
                    .tail()
                    .into_iter()
                    .filter(is_wanted)
                    .take(most)
                    .collect(),
                stopped_at: None,
                is_unlocked,
            };
        }
        let is_sieved =
            !filter.text.is_empty() || !filter.class.is_empty() && !filter.rule.is_empty();
        let searched = if is_sieved {
            MOST_SEARCHED
        } else if filter.hides_probes {
            NEARBY
        } else {
            most
        };
        let places = index.before(
            filter.end.unwrap_or(usize::MAX),
            filter.class,
            filter.rule,
            searched + 1,
        );
        drop(index);
        let mut page = Self {
            lines: Vec::new(),
            stopped_at: None,
            is_unlocked,
        };
        for (at, place) in places.iter().enumerate().take(searched) {
            page.lines.extend(shelf.line(*place).filter(is_wanted));
            page.stopped_at = (at + 1 < places.len()).then_some(place.0);
            if page.lines.len() == most {
                break;
            }
        }
        page
    }

    fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.lines.iter().filter_map(|line| Record::parse(line))
    }

    pub fn table(&self, filter: &Filter<'_>, chosen: Option<u64>) -> Markup {
        html! { div.scroll { table.records {
            thead { tr { th { "Time" } th { "Verdict" } th { "What" } th.rule { "Rule" } th.optional { "Agent" } } }
            tbody { @for Record { seq, entry, .. } in self.records() {
                tr.chosen[chosen == Some(seq)] {
                    td.nowrap { a id={ "record-" (seq) } href=(filter.link(filter.before, &seq.to_string())) { (widgets::time(entry.time)) } }
                    td { (label(&entry)) }
                    td.what { (summary(&entry, self.is_unlocked)) }
                    td.rule { @if entry.rule.is_empty() { @for rule in &entry.monitored { (widgets::pill("plain", &format!("monitor: {rule}"))) } } @else { (code(&entry.rule)) } }
                    td.optional.dim.nowrap { (interlock_ir::text::inert(&entry.agent)) }
                }
            } }
        } } }
    }
}

/// A path, a host or a branch is the value of an argument, and the policy keeps the ledger from the agent.
fn shown(effect: &Effect<'_>, is_unlocked: bool) -> String {
    let (verb, body) = (effect.operation.verb(), uri::split(&effect.resource).1);
    match effect.operation.domain() {
        Domain::Process => format!("$ {}", body.replace('/', " ").trim_end()),
        Domain::Hazard => body.into(),
        Domain::Path if !is_unlocked => format!("{verb} a path"),
        Domain::Host if !is_unlocked => format!("{verb} a host"),
        Domain::Branch if !is_unlocked => format!("{verb} a branch"),
        _ => mask_secrets(&format!("{verb} {}", effect.resource)),
    }
}

/// The command or the tool, and then the effect that decided if that is another.
fn summary(entry: &Entry<'_>, is_unlocked: bool) -> Markup {
    let is_in = |effect: &Effect<'_>, domain| effect.operation.domain() == domain;
    let first = entry.effects.first();
    let lead = entry
        .effects
        .iter()
        .find(|effect| is_in(effect, Domain::Process));
    let lead = lead.or(first.filter(|effect| !is_in(effect, Domain::Hazard)));
    let tool = entry.tool.trim_start_matches("tool://");
    html! {
        @match lead {
            Some(effect) => (code(&shown(effect, is_unlocked))),
            None if tool.is_empty() => (widgets::prose(&entry.note)),
            None => { @if entry.kind == Kind::Result { "the result of " } (code(tool)) }
        }
        @if let Some(effect) = first.filter(|_| first != lead) { span.dim { " · " (code(&shown(effect, is_unlocked))) } }
        @if entry.session == doctor::SESSION { " " (widgets::pill("plain", "doctor's probe")) }
    }
}

fn label(entry: &Entry<'_>) -> Markup {
    entry.enforced.map_or_else(
        || widgets::pill("plain", entry.kind.name()),
        widgets::verdict,
    )
}

pub fn screen(visit: &Visit) -> Result<Markup> {
    let (before, chosen) = (visit.get("before"), visit.get("record").parse::<u64>().ok());
    let (end, rules, is_complete) = {
        let index = held(&visit.app.index);
        (
            before.parse().ok().map(|seq| index.position_of(seq)),
            index.rules(),
            index.is_complete,
        )
    };
    let filter = Filter {
        class: visit.get("show"),
        rule: visit.get("rule"),
        text: visit.get("q").trim(),
        end,
        before,
        hides_probes: false,
    };
    let page = Page::read(visit, &filter, PAGE);
    let (tone, word, detail) = widgets::chain(&chain::badge(&visit.app));
    let badge = html! { div #chain .badge data-live { (widgets::pill(tone, word)) span.dim { (widgets::prose(&detail)) } } };
    let rules = [("", "Any rule")]
        .into_iter()
        .chain(rules.iter().map(|rule| (rule.as_str(), rule.as_str())));
    Ok(html! {
        (heading("Audit log", "Every record, the newest first.", badge))
        form.row data-filter="audit" {
            input #search type="search" name="q" value=(filter.text) placeholder="Search paths, programs, ids" aria-label="Search";
            (widgets::select("show", "Kind of record", CLASSES, filter.class))
            (widgets::select("rule", "Rule", rules, filter.rule))
        }
        @if !visit.is_unlocked { (widgets::locked("see paths, hosts and the calls themselves")) }
        div.grid.with-drawer[chosen.is_some()] {
            section #records .card.flush data-live {
                @if page.lines.is_empty() {
                    (widgets::empty("No record to show", html! { "Change the filters, or let the agent make a guarded call. " code { "interlock setup" } " installs the hook." }))
                } @else { (page.table(&filter, chosen)) }
                footer.row {
                    @if !is_complete { span.dim { "Older records appear once the ledger has been read." } }
                    @if end.is_some() { a.button href=(filter.link("", "")) { "Newest" } }
                    @if let Some(seq) = page.stopped_at { span.dim { "Looked back to record " (number(seq)) } a #older .button href=(filter.link(&seq.to_string(), "")) { "Older" } }
                }
            }
            @if let Some(seq) = chosen { aside #drawer .card.drawer { (drawer(visit, &filter, seq)) } }
        }
    })
}

fn drawer(visit: &Visit, filter: &Filter<'_>, seq: u64) -> Markup {
    let end = held(&visit.app.index).position_of(seq) + NEARBY;
    let nearby = Page::read(
        visit,
        &Filter {
            end: Some(end),
            ..Filter::default()
        },
        2 * NEARBY,
    );
    let Some(Record { entry, mac, .. }) = nearby.records().find(|record| record.seq == seq) else {
        return widgets::problem("This record is not in the index.");
    };
    let facts = [
        ("Tool", &entry.tool),
        ("Rule", &entry.rule),
        ("Agent", &entry.agent),
        ("Note", &entry.note),
        ("Call", &entry.call),
        ("Epoch", &entry.epoch),
        ("Digest", &entry.digest),
    ];
    let is_related = |other: &Entry<'_>| {
        !entry.call.is_empty() && other.call == entry.call
            || !entry.review.is_empty() && other.review == entry.review
    };
    html! {
        header { h2 { "Record " (number(seq)) " " (label(&entry)) } a #close href=(filter.link(filter.before, "")) { "Close" } }
        dl.facts {
            dt { "Time" } dd { (widgets::time(entry.time)) @if entry.micros > 0 { span.dim { ", decided in " (widgets::micros(entry.micros)) } } }
            @if let Some(said) = entry.said { dt { "Policy said" } dd { (widgets::outcome(said)) } }
            @if !entry.effects.is_empty() { dt { "Effects" } dd { @for effect in &entry.effects { div { (code(&shown(effect, visit.is_unlocked))) } } } }
            @if !entry.monitored.is_empty() { dt { "Monitored" } dd { (code(&entry.monitored.join(", "))) } }
            @if !entry.review.is_empty() { dt { "Review" } dd { a href=(link("reviews", &[("id", &entry.review)])) { (code(&entry.review)) } } }
            @for (name, value) in facts.iter().filter(|(_, value)| !value.is_empty()) { dt { (name) } dd { (code(value)) } }
            dt { "MAC" } dd { (code(mac)) }
            @for other in nearby.records().filter(|other| other.seq != seq && is_related(&other.entry)) {
                dt { "See also" } dd { a href=(filter.link(filter.before, &other.seq.to_string())) { "Record " (number(other.seq)) } " " (label(&other.entry)) }
            }
        }
        @if !entry.tool.is_empty() { h2 { "The call" } (call_behind(visit, &entry)) }
    }
}

fn call_behind(visit: &Visit, entry: &Entry<'_>) -> Markup {
    const MOST_SHOWN: usize = 6_000;
    if !visit.is_unlocked {
        return widgets::locked("see its arguments");
    }
    let Ok(Some(real)) = held(&visit.app.transcripts).find(&entry.session, &entry.call) else {
        return html! { p.dim { "No transcript has this call. Only Claude Code's are read, and it deletes old ones." } };
    };
    let is_proven = visit
        .app
        .key()
        .is_some_and(|key| real.is_proven_by(&key, &entry.digest));
    let output = mask_secrets(
        &real
            .result
            .iter()
            .flat_map(strings)
            .collect::<Vec<_>>()
            .join("\n"),
    );
    html! {
        p { @if is_proven { (widgets::pill("good", "Proven by its digest")) } @else { (widgets::pill("warn", "Same id, but the digest does not prove it")) } }
        (widgets::block(&real.call.preview(MOST_SHOWN)))
        @if !output.is_empty() { h2 { "What the model got" } (widgets::block(&output[..output.floor_char_boundary(MOST_SHOWN)])) }
        p { a href=(link("playground", &[("call", &real.call.id)])) { "Open in the playground" } }
    }
}
