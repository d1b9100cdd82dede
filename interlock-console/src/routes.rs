//! The routes, and who may use each.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use interlock_store::reviews::Status;
use maud::Markup;
use serde_json::json;

use crate::app::App;
use crate::error::Result;
use crate::lock::Unlocking;
use crate::screens::{
    activity, audit, checkpoints, detectors, editor, ops, playground, policy, reviews, scopes,
};
use crate::visit::{Fields, Visit};
use crate::{admission, page, widgets};

const TOKEN_HEADER: &str = "x-interlock-token";
const MAX_BODY_BYTES: usize = 8 << 20;
/// Each asset's name, media type and built-in text.
const ASSETS: [(&str, &str, &str); 5] = [
    (
        "morph.js",
        "text/javascript; charset=utf-8",
        include_str!("../assets/morph.js"),
    ),
    (
        "editor.js",
        "text/javascript; charset=utf-8",
        include_str!("../assets/editor.js"),
    ),
    (
        "console.js",
        "text/javascript; charset=utf-8",
        include_str!("../assets/console.js"),
    ),
    (
        "console.css",
        "text/css; charset=utf-8",
        include_str!("../assets/console.css"),
    ),
    (
        "icon.svg",
        "image/svg+xml",
        include_str!("../assets/icon.svg"),
    ),
];

type Handler = fn(&Visit) -> Result<Markup>;

/// Who may use a route.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Audience {
    AnyTab,
    UnlockedTab,
}

pub(crate) fn router(app: Arc<App>) -> Router {
    use Audience::{AnyTab, UnlockedTab};
    let view = |handler: Handler| {
        get(move |State(app), headers, Query(fields)| {
            respond(visit(app, &headers, fields), handler, AnyTab)
        })
    };
    let act = |handler: Handler, audience| {
        post(move |State(app), headers, Json(fields)| {
            respond(visit(app, &headers, fields), handler, audience)
        })
    };
    Router::new()
        .route("/", get(async || Html(page::page().into_string())))
        .route("/assets/{name}", get(asset))
        .route("/api/state", get(state))
        .route("/api/unlock", post(unlock))
        .route("/api/relock", post(relock))
        .route("/api/view/activity", view(activity::screen))
        .route("/api/view/reviews", view(reviews::screen))
        .route("/api/view/audit", view(audit::screen))
        .route("/api/view/checkpoints", view(checkpoints::screen))
        .route("/api/view/policy", view(policy::screen))
        .route("/api/view/playground", view(playground::screen))
        .route("/api/view/detectors", view(detectors::screen))
        .route("/api/view/scopes", view(scopes::screen))
        .route("/api/view/ops", view(ops::screen))
        .route("/api/playground", act(playground::judge, AnyTab))
        .route("/api/detectors/sweep", act(detectors::sweep, AnyTab))
        .route("/api/ops/check", act(ops::check_again, AnyTab))
        .route("/api/policy/check", act(editor::check, AnyTab))
        // The verdicts of a cleverly written draft could reveal the arguments of real calls.
        .route("/api/policy/backtest", act(editor::backtest, UnlockedTab))
        .route("/api/policy/save", act(editor::save, UnlockedTab))
        .route("/api/reviews/approve", act(reviews::approve, UnlockedTab))
        .route("/api/reviews/reject", act(reviews::reject, UnlockedTab))
        .route("/api/reviews/revoke", act(reviews::revoke, UnlockedTab))
        .route(
            "/api/checkpoints/restore",
            act(checkpoints::restore, UnlockedTab),
        )
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(
            Arc::clone(&app),
            admission::admit,
        ))
        .with_state(app)
}

fn token(headers: &HeaderMap) -> Option<&str> {
    headers.get(TOKEN_HEADER)?.to_str().ok()
}

fn visit(app: Arc<App>, headers: &HeaderMap, fields: Fields) -> Visit {
    Visit::new(app, token(headers), fields)
}

async fn respond(visit: Visit, handler: Handler, audience: Audience) -> Response {
    let (status, markup) = if audience == Audience::UnlockedTab && !visit.is_unlocked() {
        (StatusCode::FORBIDDEN, widgets::locked("do this"))
    } else {
        let rendered = tokio::task::spawn_blocking(move || render(&visit, handler)).await;
        rendered.unwrap_or_else(|_| {
            let problem = widgets::problem("The console met a bug of its own.");
            (StatusCode::INTERNAL_SERVER_ERROR, problem)
        })
    };
    (status, Html(markup.into_string())).into_response()
}

fn render(visit: &Visit, handler: Handler) -> (StatusCode, Markup) {
    let error = match handler(visit) {
        Ok(markup) => return (StatusCode::OK, markup),
        Err(error) => error,
    };
    let status = if error.is_refusal() || error.quotes_a_policy() {
        StatusCode::CONFLICT
    } else {
        StatusCode::INTERNAL_SERVER_ERROR
    };
    (status, widgets::problem(&visit.describe(&error)))
}

async fn asset(State(app): State<Arc<App>>, Path(name): Path<String>) -> Response {
    let Some((name, media_type, built_in)) = ASSETS.iter().find(|(known, ..)| *known == name)
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let headers = [(header::CONTENT_TYPE, *media_type)];
    // The user's folder need not replace every asset.
    if let Some(dir) = &app.config.assets
        && let Ok(own) = std::fs::read_to_string(dir.join(name))
    {
        return (headers, own).into_response();
    }
    (headers, *built_in).into_response()
}

/// What the page needs on every screen: the lock, and the reviews that wait.
async fn state(State(app): State<Arc<App>>, headers: HeaderMap) -> Response {
    let visit = visit(app, &headers, Fields::new());
    let answer = tokio::task::spawn_blocking(move || {
        // This only feeds a counter and the alerts. Activity and Reviews show the queue's errors.
        let pending = reviews::with_status(&visit, Status::Pending).unwrap_or_default();
        let pending: Vec<_> = pending
            .iter()
            .map(|review| json!({"id": review.id, "rule": review.question.rule}))
            .collect();
        Json(json!({"unlocked": visit.is_unlocked(), "pending": pending}))
    });
    match answer.await {
        Ok(answer) => answer.into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn unlock(State(app): State<Arc<App>>, Json(fields): Json<Fields>) -> Response {
    let code = fields.get("code").map_or("", String::as_str);
    let (status, error) = match app.lock().unlock(code) {
        Ok(Unlocking::Token(token)) => return Json(json!({"token": token})).into_response(),
        Ok(Unlocking::Wrong { tries_left }) => (
            StatusCode::FORBIDDEN,
            format!("That is not the code. Tries left: {tries_left}."),
        ),
        Ok(Unlocking::LockedOut) => (
            StatusCode::TOO_MANY_REQUESTS,
            "Too many wrong codes. Restart the console for a new one.".into(),
        ),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    };
    (status, Json(json!({"error": error}))).into_response()
}

async fn relock(State(app): State<Arc<App>>, headers: HeaderMap) -> StatusCode {
    if let Some(token) = token(&headers) {
        app.lock().relock(token);
    }
    StatusCode::NO_CONTENT
}
