use interlock_store::ledger::Ledger;
use interlock_store::reviews::{Queue, Review, Ruling, Status, account};
use interlock_broker::{Error, Result};
use maud::{Markup, html};

use super::Visit;
use crate::App;
use crate::widgets::{self, code, heading};

const MOST_LISTED: usize = 200;

pub fn with_status(app: &App, status: Option<Status>) -> Result<Vec<Review>> {
    Queue::open_if_there(&app.config.reviews)?
        .map_or(Ok(Vec::new()), |queue| queue.list(status, MOST_LISTED))
}

pub fn screen(visit: &Visit) -> Result<Markup> {
    let (mut open, closed): (Vec<_>, Vec<_>) = with_status(&visit.app, None)?
        .into_iter()
        .partition(|review| matches!(review.status, Status::Pending | Status::Approved));
    // A new call goes last, so that it cannot slide under a click that was meant for another.
    open.sort_by_key(|review| (review.status != Status::Pending, review.filed_at));
    Ok(html! {
        (heading("Reviews", "Calls that wait for you. An approval lets one identical retry run.", html! { button.quiet type="button" data-keys { "Keys " kbd { "?" } } }))
        @if !visit.is_unlocked { (widgets::locked("see what each call would do, and to settle it")) }
        div #reviews .stack data-live {
            @if open.is_empty() {
                section.card { (widgets::empty("Nothing is waiting", html! { "A call is held here when a rule asks first and the agent cannot. To hold every ask here, give the hook " code { "--reviews always" } "." })) }
            }
            @for review in &open { (card(visit, review)) }
            @if !closed.is_empty() { h2 { "Settled" } }
            @for review in closed.iter().take(30) { (card(visit, review)) }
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
        Status::Pending => "warn",
        Status::Approved | Status::Executed => "good",
        Status::Rejected => "bad",
        Status::Revoked | Status::Expired => "plain",
    };
    let is_open = matches!(status, Status::Pending | Status::Approved);
    let form = |action: &str, fields: Markup| html! { form.row data-post={ "/api/reviews/" (action) } data-action=(action) { input type="hidden" name="id" value=(id); (fields) } };
    html! {
        article.card.review id=(id) tabindex="0" data-review[is_open] data-wanted[visit.get("id") == id] {
            header {
                h2 { (widgets::pill(tone, status.name())) " " (code(&question.rule)) }
                span.dim { @if is_open { b data-until=(review.expires_at) {} " · " } (id) }
            }
            @if visit.is_unlocked { (widgets::block(&question.preview)) }
            // The reason names the path or the host that the call was stopped for.
            @if is_open && visit.is_unlocked { p { (widgets::prose(&question.reason)) } }
            p.dim {
                (code(&question.agent)) " in " (code(&question.folder)) ", " (widgets::time(review.filed_at))
                @if !review.decided_by.is_empty() { " · settled by " (code(&review.decided_by)) @if !review.note.is_empty() { ": " (widgets::prose(&review.note)) } }
            }
            div.row {
                @if *status == Status::Pending {
                    (form("approve", html! { button.primary { "Approve" } }))
                    (form("reject", html! { input name="reason" id={ "reason-" (id) } placeholder="Why not, for the agent" aria-label="Reason" autocomplete="off"; button { "Reject" } }))
                } @else if *status == Status::Approved { (form("revoke", html! { button { "Revoke" } })) }
            }
        }
    }
}

fn settle(visit: &Visit, ruling: Ruling<'_>) -> Result<Markup> {
    let config = &visit.app.config;
    let queue = Queue::open_if_there(&config.reviews)?
        .ok_or_else(|| Error::Refused("there is no such review".into()))?;
    let ledger = config
        .key_file
        .as_ref()
        .filter(|key| key.exists())
        .map(|key| Ledger::open(&config.receipts, key))
        .transpose()?;
    let review = queue.settle(visit.get("id"), ruling, &account(), ledger.as_ref())?;
    Ok(html! { p.notice { (review.id) " is " (review.status) "." } })
}

pub fn approve(visit: &Visit) -> Result<Markup> {
    settle(
        visit,
        Ruling::Approve {
            four_eyes: visit.app.config.four_eyes,
        },
    )
}

pub fn reject(visit: &Visit) -> Result<Markup> {
    settle(visit, Ruling::Reject(visit.get("reason")))
}

pub fn revoke(visit: &Visit) -> Result<Markup> {
    settle(visit, Ruling::Revoke)
}
