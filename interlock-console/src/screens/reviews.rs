//! Reviews: the calls that wait for a person, and settling them.

use interlock_store::ledger::Ledger;
use interlock_store::reviews::{Queue, Review, Ruling, Status};
use maud::{Markup, html};

use crate::error::Result;
use crate::visit::Visit;
use crate::widgets::{self, Tone, code, heading};

const MAX_LISTED: usize = 200;
const MAX_SETTLED_SHOWN: usize = 30;

/// The newest reviews with this status, or with any. Looking makes no queue.
pub(crate) fn list(visit: &Visit, status: Option<Status>) -> Result<Vec<Review>> {
    match Queue::open_if_there(&visit.app.settings()?.reviews)? {
        Some(queue) => Ok(queue.list(status, MAX_LISTED)?),
        None => Ok(Vec::new()),
    }
}

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    let all = list(visit, None)?.into_iter();
    let (mut open, settled): (Vec<_>, Vec<_>) = all.partition(|review| review.status.is_open());
    // A new call goes last, so that it cannot slide under a click that was meant for another.
    open.sort_by_key(|review| (review.status != Status::Pending, review.filed_at));
    let about = "Calls that wait for you. An approval lets one identical retry run.";
    let keys = html! { button.quiet type="button" data-keys { "Keys " kbd { "?" } } };
    Ok(html! {
        (heading("Reviews", about, keys))
        @if !visit.is_unlocked() { (widgets::locked("see what each call would do, and to settle it")) }
        div #reviews .stack data-live {
            @if open.is_empty() {
                section.card {
                    (widgets::empty("Nothing is waiting", html! {
                        "A call is held here when a rule asks first and the agent cannot. "
                        "To hold every ask here, give the hook " code { "--reviews always" } "."
                    }))
                }
            }
            @for review in &open { (card(visit, review)) }
            @if !settled.is_empty() { h2 { "Settled" } }
            @for review in settled.iter().take(MAX_SETTLED_SHOWN) { (card(visit, review)) }
        }
    })
}

fn card(visit: &Visit, review: &Review) -> Markup {
    let Review {
        id,
        status,
        question,
        ..
    } = review;
    let tone = match status {
        Status::Pending => Tone::Warn,
        Status::Approved | Status::Executed => Tone::Good,
        Status::Rejected => Tone::Bad,
        Status::Revoked | Status::Expired => Tone::Plain,
    };
    let is_open = status.is_open();
    let is_wanted = visit.text("id") == id;
    html! {
        article.card.review id=(id) tabindex="0" data-review[is_open] data-wanted[is_wanted] {
            header {
                h2 { (widgets::pill(tone, status.name())) " " (code(&question.rule)) }
                span.dim { @if is_open { b data-until=(review.expires_at) {} " · " } (id) }
            }
            // The reason too names the path or the host that the call was stopped for.
            @if visit.is_unlocked() {
                (widgets::block(&question.preview))
                @if is_open { @for line in question.reason.lines() { p { (widgets::prose(line)) } } }
            }
            p.dim {
                (code(&question.agent)) " in " (code(&question.dir)) ", "
                (widgets::time(review.filed_at))
                @if let Some(person) = &review.decided_by { " · settled by " (code(person)) }
                @if let Some(note) = &review.note { ": " (widgets::prose(note)) }
            }
            div.row { (actions(review)) }
        }
    }
}

fn actions(Review { id, status, .. }: &Review) -> Markup {
    let form = |action: &str, controls: Markup| {
        html! {
            form.row data-post={ "/api/reviews/" (action) } data-action=(action) {
                input type="hidden" name="id" value=(id);
                (controls)
            }
        }
    };
    html! {
        @if *status == Status::Pending {
            (form("approve", html! { button.primary { "Approve" } }))
            (form("reject", html! {
                input name="reason" id={ "reason-" (id) } placeholder="Why not, for the agent"
                    aria-label="Reason" autocomplete="off";
                button { "Reject" }
            }))
        } @else if *status == Status::Approved {
            (form("revoke", html! { button { "Revoke" } }))
        }
    }
}

pub(crate) fn approve(visit: &Visit) -> Result<Markup> {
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
