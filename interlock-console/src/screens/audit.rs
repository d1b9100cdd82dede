//! The audit log: pages of records under a filter.

use interlock_store::ledger::follow::Follower;
use interlock_store::ledger::search::{Page, Search};
use interlock_store::ledger::timeline::Period;
use maud::{Markup, html};

use super::{drawer, records};
use crate::error::Result;
use crate::filter::{CLASSES, Filter, Place, digits};
use crate::visit::Visit;
use crate::widgets::{self, Badge, heading, number, pill};

const PAGE_RECORDS: usize = 50;
const MAX_LISTED_RULES: usize = 500;

fn find_page(
    visit: &Visit,
    ledger: &Follower,
    filter: Filter<'_>,
    before: Option<u64>,
) -> Result<Page> {
    let lowercase = filter.words.to_lowercase();
    let words: Vec<_> = lowercase.split_whitespace().collect();
    let search = Search {
        before: before.map(|seq| ledger.index().position_of(seq)),
        ..filter.search(PAGE_RECORDS)
    };
    Ok(ledger.search(&search, |entry| {
        words.is_empty() || records::mentions(visit, entry, &words)
    })?)
}

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    let ledger = visit.app.ledger()?;
    let filter = Filter::of(visit);
    let mut place = Place {
        before: visit.number("before"),
        record: visit.number("record"),
    };
    let mut page = find_page(visit, &ledger, filter, place.before)?;
    if let Some(seq) = place.record
        && page.records().all(|record| record.seq != seq)
    {
        place.before = Some(seq.saturating_add(1));
        page = find_page(visit, &ledger, filter, place.before)?;
    }
    let with_record = |record| filter.address_at(Place { record, ..place });

    let is_complete = ledger.index().is_complete();
    let chain = Badge::of_chain(&ledger.chain());
    let badge = html! {
        div #chain .badge { (pill(chain.tone, &chain.word)) span.dim { (widgets::prose(&chain.detail)) } }
    };
    Ok(html! {
        (heading("Audit log", "Every record, the newest first.", badge))
        (form(&ledger, filter))
        @if !visit.is_unlocked() { (widgets::locked("see and search paths, hosts and the calls themselves")) }
        div #log .grid.with-drawer[place.record.is_some()] {
            section #records .card.flush {
                @if page.is_empty() {
                    (nothing_found(filter))
                } @else {
                    (records::table(visit, &page, place.record, |seq| with_record(Some(seq))))
                }
                footer.row {
                    @if !is_complete {
                        span.dim { "Older records appear once the ledger has been read." }
                    }
                    @if place.before.is_some() { a #newest .button href=(filter.address()) { "Newest" } }
                    @if let Some(seq) = page.stopped_at() {
                        span.dim { "Looked back to record " (number(seq)) }
                        a #older .button href=(filter.address_at(Place { before: Some(seq), record: None })) { "Older" }
                    }
                }
            }
            @if let Some(seq) = place.record {
                aside #drawer .card.drawer tabindex="-1" data-wanted data-opener={ "record-" (seq) } {
                    (drawer::record(visit, &ledger, seq, &with_record(None))?)
                }
            }
        }
    })
}

fn form(ledger: &Follower, filter: Filter<'_>) -> Markup {
    let index = ledger.index();
    let mut rules: Vec<_> = index.rules().take(MAX_LISTED_RULES).collect();
    // The list must show the rule in the address, even one that no record names.
    rules.extend(filter.rule.filter(|rule| !rules.contains(rule)));
    let rules = widgets::options_after("Any rule", rules);
    let classes = CLASSES.map(|(_, name, title)| (name, title));
    let classes = [("", "Every record")].into_iter().chain(classes);
    let Period { from, until } = filter.period;
    html! {
        form #filter .row data-filter="audit" {
            input #search type="search" name="q" value=(filter.words)
                placeholder="Search paths, programs, ids" aria-label="Search";
            (widgets::select("show", "Kind of record", classes, filter.class_name()))
            (widgets::select("rule", "Rule", rules, filter.rule.unwrap_or_default()))
            @for (name, label, second) in [("from", "From", from), ("until", "Until", until)] {
                label.inline {
                    (label)
                    input id={ "field-" (name) } type="datetime-local" name=(name) data-second=(digits(second));
                }
            }
            @if filter != Filter::default() { a #clear href=(Filter::default().address()) { "Clear" } }
        }
    }
}

fn nothing_found(filter: Filter<'_>) -> Markup {
    let advice = html! {
        @if filter == Filter::default() {
            "Let the agent make a guarded call. " code { "interlock setup" } " installs the hook."
        } @else {
            "Widen the filter. Of a command, the ledger keeps only the program and its subcommand."
        }
    };
    widgets::empty("No record to show", advice)
}
