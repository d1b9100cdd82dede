//! Reviews: the calls that wait for a person, and settling them.
//!
//! A click must never land on another card than the one it was aimed at. So while the screen is
//! open a card stays where it is, even once it is settled, and a new one goes last.

use std::collections::HashMap;

use interlock_host::paths::RealPath;
use interlock_ir::Hash;
use interlock_store::ledger::{Ledger, SANDBOX_TOOL};
use interlock_store::reviews::{Queue, Review, Ruling, Status};
use jiff::Timestamp;
use maud::{Markup, html};

use crate::error::{Refusal, Result};
use crate::visit::{AS_THE_HOOK, Visit};
use crate::widgets::{self, Tone, code, heading, pill};

const MAX_CARDS: usize = 200;
const MAX_EARLIER: usize = 30;

/// What filed a review.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Hook,
    Sandbox,
    Broker,
}

impl Holder {
    fn of(review: &Review) -> Self {
        match review.question.tool.as_str() {
            SANDBOX_TOOL => Self::Sandbox,
            // The hook gives a tool's URI, which may be an MCP server's. The broker gives an operation.
            tool if tool.contains("://") => Self::Hook,
            _ => Self::Broker,
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Hook => "held by the hook",
            Self::Sandbox => "held by the sandbox",
            Self::Broker => "held by the broker",
        }
    }
}

/// The hash of what is in force in each folder that has been asked about, if that loads.
pub(super) struct Epochs<'v> {
    visit: &'v Visit,
    by_dir: HashMap<String, Option<Hash>>,
}

impl<'v> Epochs<'v> {
    pub(super) fn new(visit: &'v Visit) -> Self {
        let by_dir = HashMap::new();
        Self { visit, by_dir }
    }

    /// Whether the hook filed a review under other policies than today's, and so would not accept its approval.
    pub(super) fn is_void(&mut self, review: &Review) -> bool {
        if Holder::of(review) != Holder::Hook || !review.status.is_open() {
            return false;
        }
        let dir = &review.question.dir;
        let epoch = self.by_dir.entry(dir.clone()).or_insert_with(|| {
            let found = self
                .visit
                .in_force_at(RealPath::resolve(dir.as_ref()), &AS_THE_HOOK);
            found.ok().map(|found| found.hash())
        });
        epoch.is_some_and(|epoch| epoch.as_str() != review.question.epoch)
    }
}

/// Looking makes no queue.
fn queue(visit: &Visit) -> Result<Option<Queue>> {
    Ok(Queue::open_if_there(&visit.app.settings()?.reviews)?)
}

pub(crate) fn with_status(visit: &Visit, status: Status) -> Result<Vec<Review>> {
    match queue(visit)? {
        Some(queue) => Ok(queue.list(Some(status), usize::MAX)?),
        None => Ok(Vec::new()),
    }
}

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    let since = visit.number("since").unwrap_or_else(Timestamp::now);
    let (mut current, mut earlier) = (Vec::new(), Vec::new());
    if let Some(queue) = queue(visit)? {
        current = queue.open_since(since)?;
        earlier = queue.list(None, current.len() + MAX_EARLIER)?;
        // A record may link to a review that is older than these.
        earlier.extend(
            queue
                .get(visit.text("id"))
                .ok()
                .filter(|wanted| !holds(&earlier, wanted)),
        );
    }
    current.sort_by(|a, b| (a.filed_at, &a.id).cmp(&(b.filed_at, &b.id)));
    earlier.retain(|review| !holds(&current, review));
    let mut epochs = Epochs::new(visit);
    let about = "Calls, writes, connections and pushes that wait for you, the oldest first.";
    let keys = html! { button.quiet type="button" data-keys { "Keys " kbd { "?" } } };
    Ok(html! {
        (heading("Reviews", about, keys))
        @if !visit.is_unlocked() { (widgets::locked("see what each would do, and to settle it")) }
        div #reviews .stack data-pin={ "since=" (since) } {
            @if current.is_empty() {
                section.card {
                    (widgets::empty("Nothing is waiting", html! {
                        "A call is held here when a rule asks first and the agent cannot. "
                        "To hold every ask here, give the hook " code { "--reviews always" } "."
                    }))
                }
            }
            @for review in current.iter().take(MAX_CARDS) { (card(visit, review, epochs.is_void(review))) }
            @if current.len() > MAX_CARDS {
                p #cut .notice {
                    "And " (current.len() - MAX_CARDS) " newer ones. Settle these, then load the page again."
                }
            }
        }
        @if !earlier.is_empty() {
            div #earlier .stack {
                h2 { "Settled earlier" }
                @for review in &earlier { (card(visit, review, false)) }
            }
        }
    })
}

fn holds(reviews: &[Review], wanted: &Review) -> bool {
    reviews.iter().any(|review| review.id == wanted.id)
}

fn card(visit: &Visit, review: &Review, is_void: bool) -> Markup {
    let Review {
        id,
        status,
        question,
        ..
    } = review;
    let state = match status {
        Status::Approved if is_void => pill(Tone::Plain, "void"),
        Status::Pending if is_void => pill(Tone::Plain, "outdated"),
        Status::Pending => pill(Tone::Warn, status.name()),
        Status::Approved | Status::Executed => pill(Tone::Good, status.name()),
        Status::Rejected => pill(Tone::Bad, status.name()),
        Status::Revoked | Status::Expired => pill(Tone::Plain, status.name()),
    };
    html! {
        article.card.review id=(id) tabindex="0" data-review data-wanted[visit.text("id") == id] {
            header {
                h2 { (state) " " (code(&question.rule)) }
                span.dim { b data-until=[status.is_open().then_some(review.expires_at)] {} " " (id) }
            }
            // The reason too names the path or the host that the call was stopped for.
            @if visit.is_unlocked() {
                (widgets::block(&question.preview))
                div { @for line in question.reason.lines() { p { (widgets::prose(line)) } } }
            }
            p.dim {
                (code(&question.agent))
                @if visit.is_unlocked() { " in " (code(&visit.short(question.dir.as_ref()))) }
                ", " (Holder::of(review).title()) " at " (widgets::time(review.filed_at))
            }
            div.row.actions {
                @if visit.is_unlocked() && *status == Status::Pending { (choices(review)) }
                span.dim {
                    @if is_void { "The policy has changed since, so a retry is judged afresh. " }
                    @if let Some(person) = &review.decided_by { "Settled by " (code(person)) }
                    @if let Some(note) = &review.note { ": " (widgets::prose(note)) }
                }
                @if visit.is_unlocked() && *status == Status::Approved {
                    (form(review, "revoke", html! { button { "Revoke" } }))
                }
            }
        }
    }
}

/// Stands for all that a card shows of a review.
fn fingerprint(review: &Review) -> Hash {
    Hash::of_value(&(&review.id, &review.question), &mut Vec::new())
}

fn form(review: &Review, action: &str, controls: Markup) -> Markup {
    html! {
        form.row id={ (action) "-" (review.id) } data-post={ "/api/reviews/" (action) } data-action=(action) {
            input type="hidden" name="id" value=(review.id);
            (controls)
        }
    }
}

fn choices(review: &Review) -> Markup {
    html! {
        (form(review, "approve", html! {
            input type="hidden" name="shown" value=(fingerprint(review));
            button.primary { "Approve" }
        }))
        (form(review, "reject", html! {
            input name="reason" id={ "reason-" (review.id) } placeholder="Why not, for the agent"
                aria-label="Reason" autocomplete="off";
            button { "Reject" }
        }))
    }
}

pub(crate) fn approve(visit: &Visit) -> Result<Markup> {
    let id = visit.text("id");
    let review = Queue::open_for(&visit.app.settings()?.reviews, id)?.get(id)?;
    if fingerprint(&review).as_str() != visit.text("shown") {
        return Err(Refusal::ReviewChanged(review.id).into());
    }
    settle(visit, Ruling::Approve(visit.app.config.approver))
}

pub(crate) fn reject(visit: &Visit) -> Result<Markup> {
    settle(visit, Ruling::Reject(visit.text("reason")))
}

pub(crate) fn revoke(visit: &Visit) -> Result<Markup> {
    settle(visit, Ruling::Revoke)
}

fn settle(visit: &Visit, ruling: Ruling<'_>) -> Result<Markup> {
    let settings = visit.app.settings()?;
    let id = visit.text("id");
    let queue = Queue::open_for(&settings.reviews, id)?;
    let ledger = Ledger::open_if_set_up(&settings.ledger)?;
    let review = queue.settle(id, ruling, None, ledger.as_ref())?;
    Ok(html! { p.notice { (review.id) " is " (review.status) "." } })
}
