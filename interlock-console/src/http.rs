//! The routes, and the checks that every request passes first.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use interlock_broker::Error;
use maud::Markup;
use serde_json::json;

use crate::lock::Unlocking;
use crate::screens::{self, Visit};
use crate::{App, held, widgets};

const TOKEN: &str = "x-interlock-token";
const LARGEST_BODY: usize = 8 << 20;
const SECURITY_HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];
const ASSETS: [(&str, &str, &str); 3] = [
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

type Fields = HashMap<String, String>;
type Screen = fn(&Visit) -> interlock_broker::Result<Markup>;

/// Who may use a route.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    Nothing,
    Unlock,
}

pub fn router(app: Arc<App>) -> Router {
    let view = |screen: Screen| {
        get(move |State(app), headers, Query(fields)| {
            render(app, headers, fields, screen, Needs::Nothing)
        })
    };
    let act = |screen: Screen, needs| {
        post(move |State(app), headers, Json(fields)| render(app, headers, fields, screen, needs))
    };
    Router::new()
        .route("/", get(async || Html(widgets::page().into_string())))
        .route("/assets/{name}", get(asset))
        .route("/api/state", get(state))
        .route("/api/unlock", post(unlock))
        .route("/api/relock", post(relock))
        .route("/api/view/activity", view(screens::activity::screen))
        .route("/api/view/reviews", view(screens::reviews::screen))
        .route("/api/view/audit", view(screens::audit::screen))
        .route("/api/view/policy", view(screens::policy::screen))
        .route("/api/view/playground", view(screens::playground::screen))
        .route("/api/view/detectors", view(screens::detectors::screen))
        .route("/api/view/scopes", view(screens::scopes::screen))
        .route("/api/view/ops", view(screens::ops::screen))
        .route(
            "/api/playground",
            act(screens::playground::judge, Needs::Nothing),
        )
        .route(
            "/api/policy/check",
            act(screens::editor::check, Needs::Nothing),
        )
        // A draft that is tried on real calls could be written to spell their arguments out.
        .route(
            "/api/policy/backtest",
            act(screens::editor::backtest, Needs::Unlock),
        )
        .route(
            "/api/policy/save",
            act(screens::editor::save, Needs::Unlock),
        )
        .route(
            "/api/reviews/approve",
            act(screens::reviews::approve, Needs::Unlock),
        )
        .route(
            "/api/reviews/reject",
            act(screens::reviews::reject, Needs::Unlock),
        )
        .route(
            "/api/reviews/revoke",
            act(screens::reviews::revoke, Needs::Unlock),
        )
        .route(
            "/api/detectors/sweep",
            act(screens::detectors::sweep, Needs::Nothing),
        )
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::from_fn_with_state(Arc::clone(&app), admit))
        .with_state(app)
}

fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

/// A page elsewhere can make a browser send requests here, under its own name or its own origin.
async fn admit(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let is_ours = |host: &str| {
        ["127.0.0.1", "localhost", "[::1]"]
            .iter()
            .any(|name| host == format!("{name}:{}", app.address.port()))
    };
    let is_json = text(headers, "content-type").is_some_and(|kind| {
        kind.split(';')
            .next()
            .is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
    });
    let mut response = if !text(headers, "host").is_some_and(is_ours) {
        (
            StatusCode::MISDIRECTED_REQUEST,
            "The Host header does not name this console.",
        )
            .into_response()
    } else if text(headers, "origin")
        .is_some_and(|origin| !origin.strip_prefix("http://").is_some_and(is_ours))
    {
        (
            StatusCode::FORBIDDEN,
            "The console answers no other origin.",
        )
            .into_response()
    } else if request.method() == Method::POST && !is_json {
        (
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "A POST must be application/json.",
        )
            .into_response()
    } else {
        next.run(request).await
    };
    SECURITY_HEADERS.iter().for_each(|(name, value)| {
        _ = response
            .headers_mut()
            .insert(*name, HeaderValue::from_static(value))
    });
    response
}

async fn asset(State(app): State<Arc<App>>, Path(name): Path<String>) -> Response {
    let Some((name, kind, built_in)) = ASSETS.iter().find(|(known, ..)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let own = app
        .config
        .assets
        .as_ref()
        .and_then(|folder| std::fs::read_to_string(folder.join(name)).ok());
    (
        [(header::CONTENT_TYPE, *kind)],
        own.unwrap_or_else(|| (*built_in).into()),
    )
        .into_response()
}

fn visit(app: Arc<App>, headers: &HeaderMap, fields: Fields) -> Visit {
    let is_unlocked = text(headers, TOKEN).is_some_and(|token| held(&app.lock).accepts(token));
    Visit {
        app,
        is_unlocked,
        fields,
    }
}

async fn render(
    app: Arc<App>,
    headers: HeaderMap,
    fields: Fields,
    screen: Screen,
    needs: Needs,
) -> Response {
    let visit = visit(app, &headers, fields);
    if needs == Needs::Unlock && !visit.is_unlocked {
        return (
            StatusCode::FORBIDDEN,
            Html(widgets::locked("do this").into_string()),
        )
            .into_response();
    }
    let is_unlocked = visit.is_unlocked;
    let (status, why) = match tokio::task::spawn_blocking(move || screen(&visit)).await {
        Ok(Ok(markup)) => return Html(markup.into_string()).into_response(),
        Ok(Err(Error::Refused(why))) => (StatusCode::CONFLICT, why),
        // The findings quote the policy, which may hold a canary.
        Ok(Err(Error::Invalid(_))) if !is_unlocked => (
            StatusCode::CONFLICT,
            "A policy does not load. `interlock check` says why.".into(),
        ),
        Ok(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        Err(_) => (
            StatusCode::INTERNAL_SERVER_ERROR,
            "The console met a bug of its own.".into(),
        ),
    };
    (
        status,
        Html(widgets::problem(&interlock_guard::detect::mask_secrets(&why)).into_string()),
    )
        .into_response()
}

/// What the page needs on every screen: the lock, and the reviews that wait.
async fn state(State(app): State<Arc<App>>, headers: HeaderMap) -> Response {
    let visit = visit(app, &headers, Fields::new());
    let answer = tokio::task::spawn_blocking(move || {
        let pending = screens::reviews::with_status(
            &visit.app,
            Some(interlock_store::reviews::Status::Pending),
        )
        .unwrap_or_default();
        let pending: Vec<_> = pending
            .iter()
            .map(|review| json!({"id": review.id, "rule": review.question.rule}))
            .collect();
        Json(json!({"unlocked": visit.is_unlocked, "pending": pending}))
    });
    answer
        .await
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        .into_response()
}

async fn unlock(State(app): State<Arc<App>>, Json(fields): Json<Fields>) -> Response {
    let (status, error) =
        match held(&app.lock).unlock(fields.get("code").map_or("", String::as_str)) {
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
    held(&app.lock).relock(text(&headers, TOKEN).unwrap_or_default());
    StatusCode::NO_CONTENT
}
